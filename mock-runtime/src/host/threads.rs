//! The process's threads, as `/proc` shows them.

use std::ffi::CStr;
use std::fs;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_os::time;

/// A thread's name. It is empty if `/proc` cannot tell.
pub(crate) fn name(thread: ThreadId) -> Vec<u8> {
    let mut name = fs::read(format!("/proc/self/task/{}/comm", thread.0)).unwrap_or_default();
    name.pop();
    name
}

/// Whether a thread blocks a signal. Where `/proc` cannot tell, it counts as doing so.
pub(crate) fn blocks(thread: ThreadId, signal: std::ffi::c_int) -> bool {
    let status = fs::read(format!("/proc/self/task/{}/status", thread.0)).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigBlk:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
}

/// What a thread is doing. Where `/proc` cannot tell, it counts as running.
pub(crate) fn state(thread: ThreadId) -> ThreadState {
    let read = |file| fs::read_to_string(format!("/proc/self/task/{}/{file}", thread.0));
    let syscall = read("syscall").unwrap_or_default();
    if syscall.starts_with("running") {
        return ThreadState::Running;
    }
    if let Some(state) = futex_wait(&syscall) {
        return state;
    }
    match read("stat") {
        // The state follows the thread's name, which can hold anything.
        Ok(stat) => match stat.rsplit_once(") ").and_then(|(_, rest)| rest.chars().next()) {
            // It may have left that call, and be asleep on a lock by now.
            Some('S') if read("syscall").is_ok_and(|again| again == syscall) => ThreadState::Sleeping,
            Some('Z' | 'X') => ThreadState::Gone,
            _ => ThreadState::Running,
        },
        Err(_) if all().is_some_and(|threads| !threads.contains(&thread)) => ThreadState::Gone,
        Err(_) => ThreadState::Running,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ThreadState {
    Running,
    /// Waiting on the futex at this address.
    Futex {
        address: usize,
        timed: bool,
    },
    /// In any other system call that waits.
    Sleeping,
    Gone,
}

/// The thread that writes the ground truth's file, or 0. It only ever works while another waits for it.
pub(crate) static FILE_THREAD: AtomicU32 = AtomicU32::new(0);

/// The watchdog's thread, [`STARTING`] or 0.
pub(crate) static WATCHDOG: AtomicU32 = AtomicU32::new(0);

pub(crate) const STARTING: u32 = u32::MAX;

/// The name of the threads that help to run kernels, and whether there has been one. They too work only while another waits.
pub(crate) const KERNEL_THREAD: &CStr = c"hsalab-kernel";
pub(crate) static HAS_KERNEL_THREADS: AtomicBool = AtomicBool::new(false);

/// Every thread but those, in the order of creation, if `/proc` can tell.
pub(crate) fn all() -> Option<Vec<ThreadId>> {
    while WATCHDOG.load(Ordering::Relaxed) == STARTING {
        time::pause(Duration::from_micros(20));
    }
    let own = [&FILE_THREAD, &WATCHDOG].map(|thread| thread.load(Ordering::Relaxed));
    let entries = fs::read_dir("/proc/self/task").ok()?;
    let threads = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let runs_kernels =
        |thread| HAS_KERNEL_THREADS.load(Ordering::Relaxed) && name(thread) == KERNEL_THREAD.to_bytes();
    Some(
        threads
            .filter(|thread| !own.contains(thread))
            .map(ThreadId)
            .filter(|&thread| !runs_kernels(thread))
            .collect(),
    )
}

/// Waits for at most `limit` until a thread that is ending has gone. The main thread never goes.
pub(crate) fn await_exit(thread: ThreadId, limit: Duration) {
    let (process, start) = (std::process::id(), time::host_now());
    // SAFETY: the call takes no pointer, and signal 0 is not sent.
    unsafe {
        while thread.0 != process
            && libc::syscall(libc::SYS_tgkill, process, thread.0, 0) == 0
            && time::host_now() - start < limit
        {
            // It is usually gone within microseconds. A yield would give a busy machine's whole time slice away.
            if time::host_now() - start > Duration::from_micros(30) {
                time::pause(Duration::from_micros(20));
            }
        }
    }
}

/// The processor time that a thread has used, or zero if it has gone.
pub(crate) fn cpu_time(thread: ThreadId) -> Duration {
    /// The low bits of the id of a thread's clock, which the kernel's `MAKE_THREAD_CPUCLOCK` builds.
    const PER_THREAD_BY_SCHEDULER: libc::clockid_t = 6;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    let clock = !(thread.0 as libc::clockid_t) << 3 | PER_THREAD_BY_SCHEDULER;
    // SAFETY: `time` is writable.
    unsafe { libc::syscall(libc::SYS_clock_gettime, clock, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// How often the process has touched a page for the first time.
pub(crate) fn page_faults() -> u64 {
    // SAFETY: zeros are a valid `rusage`, and it is writable.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        (usage.ru_minflt + usage.ru_majflt) as u64
    }
}

/// Reads a `syscall` file: the call's number, then its arguments in hexadecimal.
fn futex_wait(syscall: &str) -> Option<ThreadState> {
    let mut words = syscall.split_whitespace();
    words.next()?.parse().ok().filter(|number: &libc::c_long| *number == libc::SYS_futex)?;
    let mut argument = || usize::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
    let (address, operation, _, timeout) = (argument()?, argument()?, argument()?, argument()?);
    let command = operation as i32 & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME);
    matches!(command, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET | libc::FUTEX_LOCK_PI)
        .then_some(ThreadState::Futex { address, timed: timeout != 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_futex_wait_is_told_from_a_wake_and_from_other_calls() {
        let futex =
            |arguments| futex_wait(&format!("{} {arguments} 0x0 0x0 0x7ffc 0x7fd1\n", libc::SYS_futex));
        assert_eq!(futex("0x1000 0x189 0x0 0x0"), Some(ThreadState::Futex { address: 0x1000, timed: false }));
        assert_eq!(
            futex("0x1000 0x80 0x2 0x7ffe"),
            Some(ThreadState::Futex { address: 0x1000, timed: true })
        );
        assert_eq!(futex("0x1000 0x81 0x1 0x0"), None);
        assert_eq!(futex_wait("-1 0x7ffc 0x7fd1\n"), None);
    }
}
