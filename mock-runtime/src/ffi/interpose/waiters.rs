//! Which addresses threads wait for in the scheduler. Nobody waits for most, and a release of those needs no lock.

use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering};

use super::scheduled;
use crate::process::calling_thread::CallingThread;
use crate::runtime::lock::{self, Locked};
use crate::runtime::steps;
use crate::scheduler::{Blocker, Primitive};

/// Addresses share counters, which costs only time.
static COUNTERS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; _];

#[inline]
fn counter(object: *const c_void) -> &'static AtomicU32 {
    let hash = (object.addr() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    &COUNTERS[(hash >> (u64::BITS - COUNTERS.len().ilog2())) as usize]
}

pub(super) fn blocker(primitive: Primitive, object: *const c_void) -> Blocker {
    Blocker::Object(primitive, object.expose_provenance())
}

/// Runs code that may block on an object. It must look at the object again before it does.
pub(super) fn wait<T>(
    thread: &CallingThread,
    object: *const c_void,
    body: impl FnOnce(&mut Locked) -> T,
) -> T {
    thread.end_loops();
    counter(object).fetch_add(1, Ordering::SeqCst);
    let result = steps::with_scheduler(body);
    counter(object).fetch_sub(1, Ordering::SeqCst);
    result
}

/// Wakes up to `most` of the threads that wait for an object that the caller has changed, and gives their number.
#[inline]
pub(super) fn wake(primitive: Primitive, object: *const c_void, most: usize) -> usize {
    if counter(object).load(Ordering::SeqCst) == 0 {
        0
    } else {
        wake_under_lock(blocker(primitive, object), most)
    }
}

#[inline(never)]
fn wake_under_lock(blocker: Blocker, most: usize) -> usize {
    // A signal handler may post a semaphore while its thread holds the lock. The watchdog then finds the change.
    let may_hold_lock = scheduled().is_none() && CallingThread::current().gate.is_closed();
    steps::guarded(|| {
        let scheduler = if may_hold_lock { lock::scheduler_unless_held() } else { Some(lock::scheduler()) };
        scheduler.map_or(0, |mut scheduler| scheduler.wake(blocker, most))
    })
}
