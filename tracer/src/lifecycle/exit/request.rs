//! How a thread asks the exit thread to save the records. A signal handler may do all of it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// The longest that saving the records may put off the end.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(5);

// What `REQUEST` holds, if not a signal's number.
pub(super) const IDLE: i32 = 0;
pub(super) const EXEC: i32 = -1;
pub(super) const EXIT: i32 = -2;
pub(super) const WITHDRAWN: i32 = -3;
pub(super) const BEGIN_EXIT: i32 = -4;
pub(super) const FINISH_EXIT: i32 = -5;

pub(super) static REQUEST: AtomicI32 = AtomicI32::new(IDLE);
/// Whether the records are safe, so that the thread that asked may go ahead.
pub(super) static SAVED: AtomicBool = AtomicBool::new(false);
/// The process that has the thread. A `vfork` child shares this memory, and must leave it alone.
static OWNER: AtomicU32 = AtomicU32::new(0);
static WAKEUP: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: only the C library's semaphore functions touch it.
unsafe impl Sync for Semaphore {}

/// Forgets what a parent process had asked. No exit thread may be running.
pub(super) fn reset() {
    REQUEST.store(IDLE, SeqCst);
    SAVED.store(false, SeqCst);
    // SAFETY: no thread of this process uses the semaphore yet.
    unsafe { libc::sem_init(WAKEUP.0.get().cast(), 0, 0) };
}

/// Sleeps until the next request, and says whether one has come. It must follow a [`reset`].
pub(super) fn await_request() -> bool {
    // SAFETY: the semaphore is initialised.
    unsafe { libc::sem_wait(WAKEUP.0.get().cast()) == 0 }
}

/// Notes that this process has an exit thread.
pub(super) fn set_watched() {
    OWNER.store(std::process::id(), SeqCst);
}

pub(super) fn is_watched() -> bool {
    OWNER.load(SeqCst) == std::process::id()
}

/// Wakes the thread, unless it is already at work.
pub(super) fn ask(request: i32) -> bool {
    // SAFETY: the semaphore of a watched process is initialised.
    REQUEST.compare_exchange(IDLE, request, SeqCst, SeqCst).is_ok()
        && unsafe { libc::sem_post(WAKEUP.0.get().cast()) } == 0
}

/// Polls, which a signal handler may do. Gives whether the condition came true in time.
pub(super) fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        hsalab_os::time::pause(Duration::from_micros(200));
    }
    true
}
