//! Keeping the runtime whole across a `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering;
use std::sync::{MutexGuard, Once};

use super::lock::{self, Locked};
use crate::host::shared_pages::{self, SharedPages};
use crate::host::threads;
use crate::process::calling_thread;
use crate::process::state::process_if_used;
use crate::process::truth_file::{self, TruthFile};

struct Held {
    scheduler: Locked,
    file: MutexGuard<'static, TruthFile>,
    pages: MutexGuard<'static, SharedPages>,
    parent: u32,
}

thread_local! {
    /// Held across a fork, so that the child gets neither half-changed nor locked for ever.
    static HELD: Cell<Option<ManuallyDrop<Held>>> = const { Cell::new(None) };
}

pub(crate) fn watch() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| hsalab_os::process::around_fork(before_fork, after_fork, after_fork));
}

/// Runs code that needs the scheduler. Other libraries' fork handlers do, as they take and free their own locks.
#[inline]
pub(super) fn without_locks<T>(body: impl FnOnce() -> T) -> T {
    let is_before_fork_or_in_parent = release();
    let result = body();
    if is_before_fork_or_in_parent {
        before_fork();
    }
    result
}

extern "C" fn before_fork() {
    let mut scheduler = lock::scheduler();
    // The child would inherit the affinity, if this is that thread in a signal's handler.
    scheduler.host.shared_mut().waking = None;
    let held =
        Held { scheduler, file: truth_file::lock(), pages: shared_pages::lock(), parent: std::process::id() };
    HELD.set(Some(ManuallyDrop::new(held)));
}

extern "C" fn after_fork() {
    release();
}

/// Tells whether the locks were held, in the process that took them.
fn release() -> bool {
    let Some(Held { mut scheduler, mut file, mut pages, parent }) = HELD.take().map(ManuallyDrop::into_inner)
    else {
        return false;
    };
    scheduler.forget_last_look();
    if parent == std::process::id() {
        return true;
    }
    calling_thread::forget_identity();
    process_if_used().into_iter().for_each(|process| process.note_fork());
    file.disown();
    pages.leave_to_parent();
    scheduler.host.shared_mut().has_watchdog = false;
    threads::WATCHDOG.store(0, Ordering::Relaxed);
    scheduler.forget_threads();
    false
}
