//! Ends that run no exit handler: a fatal signal, `exec` and `_exit`.
//!
//! Each may come in a signal handler, on a thread that holds any lock. So that thread only asks, and waits for a
//! bounded time. The thread `hsalab-ending` does the work, also for an `exit` in a signal handler.

mod exit_thread;
pub(crate) mod interposers;
mod request;
pub(crate) mod signals;
mod step;

pub(super) use exit_thread::watch;
pub(super) use step::ExitStep;
