//! Threads that a library starts inside a program.

mod stack;

use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};
use std::{io, ptr};

use stack::Stack;

use crate::pages::Area;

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
    name: CString,
    body: Box<dyn FnOnce() + Send>,
    stack: Stack,
    /// The creator holds this while it sets the thread's name and affinity, and the thread takes it before it ends.
    /// glibc would apply the affinity of a thread that has ended to the caller.
    setup: Arc<Mutex<()>>,
}

/// Starts a detached thread that blocks every signal and may use every core. Its stack of 8 MiB lies apart from the
/// program's mappings. A panic in `body` aborts the process.
///
/// It is a plain pthread. One of `std`'s takes the dynamic loader's lock as it starts, and would wait for ever if the
/// caller is in a library's constructor.
pub fn spawn(name: &CStr, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each signal set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let result = start(name, Area::Stacks, body);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        result
    }
}

/// As [`spawn`], for a thread that runs the program's code. It blocks only the signals that the caller does, and the
/// address of its stack does not depend on the threads that `spawn` has started.
pub fn spawn_for_callbacks(name: &CStr, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    start(name, Area::CallbackStacks, body)
}

fn start(name: &CStr, stacks: Area, body: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let (setup, stack) = (Arc::new(Mutex::new(())), Stack::take(stacks)?);
    let _setting_up = setup.lock();
    let (lowest, bytes) = stack.usable();
    let start = Box::into_raw(Box::new(Start { name: name.into(), body, stack, setup: setup.clone() }));
    let (mut thread, mut attributes) = (0, MaybeUninit::uninit());
    // SAFETY: the attributes are initialised before they are read, and no other thread has the stack. The box goes to
    // the thread, if one starts, and that is still running until this function returns.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstack(attributes.as_mut_ptr(), lowest.cast(), bytes);
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let mut error = libc::pthread_create(&mut thread, attributes.as_ptr(), run, start.cast());
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error == libc::EINVAL {
            // The program's thread-locals do not fit in the stack, so glibc must size one.
            error = libc::pthread_create(&mut thread, ptr::null(), run, start.cast());
            if error == 0 {
                libc::pthread_detach(thread);
            }
        }
        if error != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(error));
        }
        // The thread names itself too, but it may not run for a long time, and has the creator's name until then.
        libc::pthread_setname_np(thread, name.as_ptr());
        allow_every_core(thread);
    }
    Ok(())
}

extern "C" fn run(start: *mut c_void) -> *mut c_void {
    // SAFETY: `start` passed this box.
    let Start { name, body, stack, setup } = *unsafe { Box::from_raw(start.cast::<Start>()) };
    // SAFETY: the name is a C string.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
    body();
    drop(setup.lock());
    stack.retire(id());
    ptr::null_mut()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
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

    #[test]
    fn a_thread_has_its_name_as_soon_as_spawn_returns() {
        let name_of =
            |task: io::Result<fs::DirEntry>| fs::read_to_string(task.ok()?.path().join("comm")).ok();
        let mut running = Vec::new();
        for started in 1..=20 {
            let (send, receive) = mpsc::channel::<()>();
            spawn(c"hsalab-named", Box::new(move || _ = receive.recv())).unwrap();
            running.push(send);
            let names = fs::read_dir("/proc/self/task").unwrap().filter_map(name_of);
            assert_eq!(names.filter(|name| name == "hsalab-named\n").count(), started);
        }
    }

    #[test]
    fn threads_that_follow_each_other_share_a_few_stacks_in_this_librarys_zone() {
        let stack_of_new_thread = |_| {
            let (send, receive) = mpsc::channel();
            let report = move || {
                let thread = id();
                send.send((thread, (&raw const thread).addr())).unwrap();
            };
            spawn(c"hsalab-test", Box::new(report)).unwrap();
            let (thread, local) = receive.recv().unwrap();
            while fs::exists(format!("/proc/self/task/{thread}")).unwrap() {
                std::thread::yield_now();
            }
            local
        };
        let stacks = BTreeSet::from_iter((0..20).map(stack_of_new_thread));
        assert!(
            stacks.len() < 10 && stacks.iter().all(|&local| crate::pages::is_in_zone(local)),
            "{stacks:x?}"
        );
    }
}
