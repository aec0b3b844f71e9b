//! The library's own threads.
//!
//! They are plain pthreads. A thread from `std::thread` registers thread-local destructors, which takes the
//! dynamic loader's lock, so it could not start while a library's constructor is using HSA or calling `exit`.
//! For the same reason, code on these threads blocks on condition variables and not in a channel.

use std::ffi::CStr;
use std::io;

use super::tool::Lifecycle;
use crate::core::failure::contain;
use crate::core::thread;

/// Starts a thread that runs for as long as the process does, and tells the tool of it. Its HSA calls are not traced,
/// it takes none of the program's signals, and it may run on any core.
pub(super) fn spawn(
    tool: &dyn Lifecycle,
    name: &'static CStr,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let guarded = || _ = contain("one of the tracer's threads panicked", || thread::as_tool(body));
    let text = name.to_string_lossy();
    thread::as_tool(|| tool.thread_starting(&text));
    let started = hsalab_os::thread::spawn(name, Box::new(guarded));
    thread::as_tool(|| tool.thread_started(&text));
    started
}
