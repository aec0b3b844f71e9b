//! What a library needs that offers another interface on top of this crate, as `hsalab-sdk` does.

use super::session;
use crate::core::clock;
pub use crate::core::failure::{contain, lock, report};
pub use crate::core::thread::as_tool;
use crate::core::thread::{self, ThreadState};
pub use crate::types::arguments::peek::{fill as peek, text as peek_text};
use crate::{CorrelationId, ThreadId, Timestamp};

/// Whether the thread is running a tool's code.
pub fn is_in_tool() -> bool {
    thread::with(|local| local.in_tool.get())
}

/// The calling thread.
pub fn this_thread() -> ThreadId {
    thread::with(ThreadState::thread)
}

/// Makes the thread of a forked child forget its id and its rings.
pub fn forget_parent_thread() {
    thread::with(ThreadState::forget_parent);
}

/// An id that no call or work has.
pub fn new_id() -> CorrelationId {
    thread::with(ThreadState::new_id)
}

/// The thread's innermost traced call in progress.
pub fn innermost_call() -> Option<CorrelationId> {
    thread::with(ThreadState::parent)
}

/// As [`now`](crate::now), but the host's boot clock until there has been a runtime to ask.
pub fn time() -> Timestamp {
    if session::CURRENT.get().is_some() { clock::now() } else { clock::host_time() }
}

/// Gives work in flight the time to finish that `exit` does.
pub fn await_work() {
    as_tool(|| session::CURRENT.get().into_iter().for_each(|session| session.await_work()));
}
