//! A thread's steps, which need the scheduler's lock only when the baton is to pass.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use hsalab_os::{cancellation, errno, long_jump, side_stack};

use super::fork;
use super::lock::{self, Locked};
use crate::message;
use crate::process::calling_thread::CallingThread;
use crate::scheduler::Step;

/// The slot of the thread that may run on without asking, or 0.
pub(super) static RUNNER: AtomicU64 = AtomicU64::new(0);
/// Only the runner writes these two, so it needs no atomic arithmetic.
pub(super) static STEPS_LEFT: AtomicU32 = AtomicU32::new(0);
pub(super) static CALLS: AtomicU64 = AtomicU64::new(0);
pub(super) static IS_SEEDED: AtomicBool = AtomicBool::new(false);

/// Whether one thread runs at a time.
#[inline]
pub(crate) fn is_seeded() -> bool {
    IS_SEEDED.load(Relaxed)
}

/// A step at the start of an HSA call.
#[inline]
pub(crate) fn before_call(thread: &CallingThread) {
    if give_way(thread, Step::Call) {
        CALLS.store(CALLS.load(Relaxed) + 1, Relaxed);
        count();
    }
}

/// A step at any other point.
#[inline]
pub(crate) fn take(thread: &CallingThread) {
    if give_way(thread, Step::Other) {
        count();
    }
}

/// Lets a thread that the caller has woken go first, if that outranks it. It counts as no step.
#[inline]
pub(crate) fn after_waking(thread: &CallingThread) {
    give_way(thread, Step::Other);
}

/// Tells whether the thread holds the baton.
#[inline]
fn give_way(thread: &CallingThread, step: Step) -> bool {
    RUNNER.load(Relaxed) == thread.slot.get() || ask_to_run(thread, step)
}

#[inline(never)]
fn ask_to_run(thread: &CallingThread, step: Step) -> bool {
    let is_in_table = thread.slot.get() != CallingThread::NO_SLOT;
    if !thread.is_free.get() || step == Step::Call && (is_seeded() || !is_in_table) {
        with_scheduler(|scheduler| scheduler.give_way(step));
    }
    !thread.is_free.get()
}

#[inline]
fn count() {
    match STEPS_LEFT.load(Relaxed) {
        0 | 1 => demote(),
        left => STEPS_LEFT.store(left - 1, Relaxed),
    }
}

#[cold]
fn demote() {
    with_scheduler(Locked::demote);
}

/// Uses the scheduler from outside an HSA function, and leaves the thread's `errno` alone.
#[inline]
pub(crate) fn with_scheduler<T>(body: impl FnOnce(&mut Locked) -> T) -> T {
    guarded(|| body(&mut lock::scheduler()))
}

/// Runs code that takes the scheduler's lock. No signal handler and no cancellation may leave that half changed.
#[inline]
pub(crate) fn guarded<T>(body: impl FnOnce() -> T) -> T {
    let (mut body, mut result) = (Some(body), None);
    run_guarded(&mut || result = body.take().map(|body| body()));
    result.expect("the body has run")
}

#[inline(never)]
fn run_guarded(body: &mut dyn FnMut()) {
    let _closed = CallingThread::current().gate.close();
    let stop_at_bug = || {
        if std::thread::panicking() {
            message::stop("the scheduler hit a bug in the mock runtime; please report it");
        }
    };
    errno::preserve(|| {
        cancellation::put_off(|| {
            fork::without_locks(|| long_jump::watch_unwinding(stop_at_bug, || side_stack::with_room(body)))
        })
    })
}
