//! The library's own threads.
//!
//! They are plain pthreads. A thread from `std::thread` registers thread-local destructors, which takes the
//! dynamic loader's lock, so it could not start while a library's constructor is using HSA or calling `exit`.
//! For the same reason, code on these threads blocks on condition variables and not in a channel.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::{io, ptr};

use crate::failure::contain;
use crate::session::Session;
use crate::thread;

type Job = (&'static CStr, Box<dyn FnOnce() + Send>);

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
        let job = Box::into_raw(Box::<Job>::new((name, Box::new(body))));
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let mut thread = 0;
        // SAFETY: each signal set is written before it is read. The job goes to the thread, if one starts.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
            let error = libc::pthread_create(&mut thread, ptr::null(), run, job.cast());
            libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
            if error != 0 {
                drop(Box::from_raw(job));
                return Err(io::Error::from_raw_os_error(error));
            }
            hsalab_formats::affinity::allow_every_core(thread);
        }
        Ok(Self)
    }
}

extern "C" fn run(job: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` passed a boxed job.
    let (name, body) = *unsafe { Box::from_raw(job.cast::<Job>()) };
    // SAFETY: the name is a C string.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
    contain("one of the tracer's threads panicked", || thread::as_tool(body));
    ptr::null_mut()
}
