//! Ending a run that cannot go on.

use std::ffi::c_int;
use std::fmt::Display;

use hsalab_formats::truth::EndReason;
use hsalab_mock_config::tool_lists::SDK_VARIABLE;
use hsalab_os::process::{Exit, flush_stdout};

use super::state::process;
use super::{log, tool_list, truth_file};
use crate::message;

const DEADLOCK_STATUS: c_int = 3;

/// Whether [`end_if_failed`] would end the program.
pub(crate) fn has_failed() -> bool {
    log::has_this_thread_failed()
}

/// Ends the program if this thread has failed a misuse check. That waits until the runtime's lock is free, at the
/// latest until the call returns, because a tracer makes calls to save its records.
#[inline]
pub(crate) fn end_if_failed() {
    if log::has_any_thread_failed() {
        end_if_this_thread_failed();
    }
}

#[cold]
fn end_if_this_thread_failed() {
    if log::take_failure() {
        give_up(format_args!("replay with: {}", replay_command()), EndReason::Misuse, &Exit::find(), 1);
    }
}

/// The command that repeats this run.
fn replay_command() -> String {
    let sdk = std::env::var_os(SDK_VARIABLE).filter(|sdk| !sdk.is_empty());
    process().machine.replay_command(
        &tool_list::for_replay(),
        sdk.as_deref(),
        &Vec::from_iter(std::env::args_os()),
    )
}

/// Ends a deadlocked program.
pub(crate) fn end_in_deadlock(diagnosis: &str, exit: &Exit) -> ! {
    give_up(
        format_args!("{diagnosis}\n  replay: {}", replay_command()),
        EndReason::Stall,
        exit,
        DEADLOCK_STATUS,
    )
}

/// Ends the program. No exit handler runs, since a call is unfinished or work never will be. Call it without the
/// runtime's lock, because a tracer makes calls while it saves its records.
fn give_up(last_words: impl Display, reason: EndReason, exit: &Exit, status: c_int) -> ! {
    flush_stdout();
    process().misuse.summarise();
    message::say(last_words);
    truth_file::close(reason, &process().truth);
    exit.with(status)
}
