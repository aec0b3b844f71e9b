//! The library's own threads.
//!
//! They are plain pthreads. A thread from `std::thread` registers thread-local destructors, which takes the
//! dynamic loader's lock, so it could not start while a library's constructor is using HSA or calling `exit`.
//! For the same reason, code on these threads blocks on condition variables and not in a channel.

use std::ffi::CStr;
use std::io;

use crate::core::failure::contain;
use crate::core::thread;
use crate::lifecycle::session::Session;

/// A thread that runs for as long as the process does.
pub(crate) struct Worker;

impl Worker {
    /// Starts a thread whose HSA calls are not traced, which takes none of the program's signals, and which may run
    /// on any core.
    pub(crate) fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        match Session::current().and_then(Session::tool) {
            Some(tool) => tool.announce(name, || Self::create(name, body)),
            None => Self::create(name, body),
        }
    }

    fn create(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let guarded = || _ = contain("one of the tracer's threads panicked", || thread::as_tool(body));
        hsalab_os::thread::spawn(name, Box::new(guarded)).map(|()| Self)
    }
}
