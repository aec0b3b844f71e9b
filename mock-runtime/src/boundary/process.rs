//! What happens once in a process: reading the settings, forking and exiting.

use std::cell::Cell;
use std::ffi::c_int;
use std::fmt::Display;
use std::mem::ManuallyDrop;
use std::sync::{MutexGuard, OnceLock};

use hsalab_formats::truth::EndReason;
use hsalab_os::exit_hooks::ExitCall;
use hsalab_os::process::{self, Exit};
use hsalab_os::signal;
use hsalab_os::signal_gate::{self, Library};

use super::{caller, finale, tools};
use crate::runtime::lock::{self, State};
use crate::runtime::{census, clock, cost_patterns, injection};
use crate::truth::{self, Log};
use crate::{InvalidSetting, Machine, message, misuse};

/// The settings, as they were at the first call into the library.
pub(crate) fn machine() -> Result<&'static Machine, &'static InvalidSetting> {
    static MACHINE: OnceLock<Result<Machine, InvalidSetting>> = OnceLock::new();
    let machine = MACHINE.get_or_init(|| {
        process::around_fork(before_fork, in_parent, in_child);
        signal_gate::enable(Library { gate: caller::gate, on_handler_left: || {} });
        Machine::from_env().inspect(|machine| clock::choose(machine.clock))
    });
    machine.as_ref()
}

/// Runs after every `atexit` handler and static destructor, since those still make calls.
pub extern "C" fn at_exit() {
    // A handler that could not be delayed has interrupted the runtime, which may hold any lock.
    if !caller::gate().is_closed() {
        finale::last_step();
        injection::report_unfired();
        cost_patterns::report_unused();
        misuse::summarise();
        census::take_at_exit();
    }
    truth::close(EndReason::Exit);
}

/// The command that repeats this run.
pub(crate) fn replay_command(machine: &Machine) -> String {
    machine.replay_command(&tools::for_replay(), &Vec::from_iter(std::env::args_os()))
}

/// Ends a run that cannot go on. No exit handler runs, since a call is unfinished or work never will be. Call it
/// without the runtime's lock, because a tracer makes calls while it saves its records.
pub(crate) fn give_up(last_words: impl Display, reason: EndReason, exit: &Exit, status: c_int) -> ! {
    process::flush_stdout();
    misuse::summarise();
    message::say(last_words);
    truth::close(reason);
    exit.with(status)
}

/// Ends the ground truth before `exec`, `_exit`, or a `raise` that asks the program to stop and is not handled.
pub fn on_departure(departure: ExitCall, depart: &mut dyn FnMut()) {
    let reason = match departure {
        ExitCall::Exit => EndReason::Exit,
        ExitCall::Exec => EndReason::Exec,
        ExitCall::Raise(signal @ (libc::SIGHUP | libc::SIGINT | libc::SIGTERM))
            if signal::handler(signal) == libc::SIG_DFL =>
        {
            EndReason::Signal
        }
        ExitCall::Raise(_) => return depart(),
    };
    truth::end_during(reason, depart);
}

type Locks = (MutexGuard<'static, State>, MutexGuard<'static, Log>);

thread_local! {
    /// Held across a fork, so that the child gets neither half-changed nor locked for ever.
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

extern "C" fn before_fork() {
    HELD.set(Some(ManuallyDrop::new((lock::state(), truth::lock()))));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    caller::forget_thread();
    injection::disown();
    misuse::forget_counts();
    census::forget_counts();
    if let Some((mut state, mut log)) = HELD.take().map(ManuallyDrop::into_inner) {
        state.forget_threads();
        log.disown();
    }
}
