//! The kernel's futexes, on which the scheduler's threads sleep.

use std::ptr::null;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use libc::{FUTEX_CMP_REQUEUE, FUTEX_PRIVATE_FLAG, FUTEX_WAIT, FUTEX_WAKE, SYS_futex, syscall, timespec};

/// A signal's handler has run.
pub(crate) struct Interrupted;

/// Sleeps while the word is `seen`. The kernel restarts a wait after a handler with `SA_RESTART` unless it is timed.
pub(crate) fn wait(word: &AtomicU32, seen: u32, is_timed: bool) -> Result<(), Interrupted> {
    static DAY: timespec = timespec { tv_sec: 24 * 60 * 60, tv_nsec: 0 };
    let timeout = if is_timed { &raw const DAY } else { null() };
    // SAFETY: the word and the timeout are readable.
    let has_failed =
        unsafe { syscall(SYS_futex, word.as_ptr(), FUTEX_WAIT | FUTEX_PRIVATE_FLAG, seen, timeout) } < 0;
    if has_failed && hsalab_os::errno::get() == libc::EINTR { Err(Interrupted) } else { Ok(()) }
}

static PAUSE: AtomicU32 = AtomicU32::new(0);

/// Sleeps for less than a second, in a way that [`is_pause`] can tell from a sleep of the program's.
pub(crate) fn pause(span: Duration) {
    let span = timespec { tv_sec: 0, tv_nsec: span.as_nanos().min(999_999_999) as _ };
    // SAFETY: the word and the span are readable.
    unsafe { syscall(SYS_futex, PAUSE.as_ptr(), FUTEX_WAIT | FUTEX_PRIVATE_FLAG, 0, &raw const span) };
}

pub(crate) fn is_pause(futex: usize) -> bool {
    futex == PAUSE.as_ptr().addr()
}

pub(crate) fn wake(word: &AtomicU32) {
    // SAFETY: the kernel uses the address only as a key.
    unsafe { syscall(SYS_futex, word.as_ptr(), FUTEX_WAKE | FUTEX_PRIVATE_FLAG, 1) };
}

/// Whether the word at an address is `word`, or cannot be read. The kernel compares it, since the program may have unmapped it.
pub(crate) fn still_holds(address: usize, word: u32) -> bool {
    // SAFETY: the kernel checks the address, and is asked to wake and to move no thread.
    let has_failed = unsafe {
        syscall(SYS_futex, address, FUTEX_CMP_REQUEUE | FUTEX_PRIVATE_FLAG, 0, 0usize, address, word)
    } < 0;
    !has_failed || hsalab_os::errno::get() != libc::EAGAIN
}
