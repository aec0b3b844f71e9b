//! What the mock does as the process ends, or replaces its program.

use hsalab_formats::truth::EndReason;
use hsalab_os::exit_hooks::ExitCall;
use hsalab_os::{side_stack, signal};

use crate::process::state::process_if_used;
use crate::process::{calling_thread, truth_file};
use crate::runtime::{census, complete_at_exit};

/// Runs after every `atexit` handler and static destructor, since those still make calls.
pub extern "C" fn at_exit() {
    side_stack::with_room(finish);
}

fn finish() {
    let Some(process) = process_if_used() else { return };
    // A handler that could not be delayed has interrupted the runtime, which may hold any lock.
    if !calling_thread::gate().is_closed() {
        complete_at_exit::last_step();
        process.report_unused_settings();
        process.misuse.summarise();
        census::take_at_exit();
    }
    truth_file::close(EndReason::Exit, &process.truth);
    if process.misuse.has_failed() {
        hsalab_os::process::fail_at_exit();
    }
}

/// Ends the ground truth before `exec`, `_exit`, or a `raise` that asks the program to stop and is not handled.
pub fn on_exit_call(call: ExitCall, proceed: &mut dyn FnMut()) {
    let reason = match call {
        ExitCall::Exit => EndReason::Exit,
        ExitCall::Exec => EndReason::Exec,
        ExitCall::Raise(signal @ (libc::SIGHUP | libc::SIGINT | libc::SIGTERM))
            if signal::handler(signal) == libc::SIG_DFL =>
        {
            EndReason::Signal
        }
        ExitCall::Raise(_) => return proceed(),
    };
    match process_if_used() {
        Some(process) => truth_file::end_during(reason, &process.truth, proceed),
        None => proceed(),
    }
}
