//! Threads that a library starts inside a program.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::{io, ptr};

/// The kernel's id of the calling thread.
#[inline]
pub fn id() -> u32 {
    // SAFETY: `gettid` takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Lets a thread run on every core that its control group allows. A new thread inherits its creator's affinity, so in
/// an MPI rank it would otherwise share one core with a thread that spins.
///
/// # Safety
/// The thread must still be running.
pub unsafe fn allow_every_core(thread: libc::pthread_t) {
    /// One bit for each of the 8192 cores that Linux can be built for. It ignores those that the machine lacks.
    const EVERY_CORE: [u64; 8192 / 64] = [u64::MAX; _];
    // SAFETY: the mask has this size. If a sandbox refuses, the thread keeps its cores.
    unsafe { libc::pthread_setaffinity_np(thread, size_of_val(&EVERY_CORE), EVERY_CORE.as_ptr().cast()) };
}

struct Start {
    name: &'static CStr,
    body: Box<dyn FnOnce() + Send>,
    /// The creator holds this while it sets the thread's affinity, and the thread takes it before it ends. glibc would
    /// apply the affinity of a thread that has ended to the caller.
    setup: Arc<Mutex<()>>,
}

/// Starts a detached thread that blocks every signal and may use every core. A panic in `body` aborts the process.
///
/// It is a plain pthread. One of `std`'s takes the dynamic loader's lock as it starts, and would wait for ever if the
/// caller is in a library's constructor.
pub fn spawn(name: &'static CStr, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let setup = Arc::new(Mutex::new(()));
    let _setting_up = setup.lock();
    let start = Box::into_raw(Box::new(Start { name, body, setup: setup.clone() }));
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let mut thread = 0;
    // SAFETY: each signal set is written before it is read. The box goes to the thread, if one starts, and that is
    // still running until this function returns.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let error = libc::pthread_create(&mut thread, ptr::null(), run, start.cast());
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        if error != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(error));
        }
        allow_every_core(thread);
        libc::pthread_detach(thread);
    }
    Ok(())
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` passed this box.
    let Start { name, body, setup } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    // SAFETY: the name is a C string.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
    body();
    drop(setup.lock());
    ptr::null_mut()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_spawned_thread_has_its_name_and_blocks_signals() {
        let (send, receive) = mpsc::channel();
        let report =
            move || send.send(fs::read_to_string(format!("/proc/self/task/{}/status", id()))).unwrap();
        spawn(c"hsalab-test", Box::new(report)).unwrap();
        let status = receive.recv().unwrap().unwrap();
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
        assert_eq!(field("Name:"), "hsalab-test");
        assert_eq!(u64::from_str_radix(field("SigBlk:"), 16).unwrap() >> (libc::SIGTERM - 1) & 1, 1);
    }
}
