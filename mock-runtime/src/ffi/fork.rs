//! Keeping the runtime whole across a `fork`.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::MutexGuard;

use crate::process::calling_thread;
use crate::process::state::process_if_used;
use crate::process::truth_file::{self, TruthFile};
use crate::runtime::lock::{self, Shared};

type Locks = (MutexGuard<'static, Shared>, MutexGuard<'static, TruthFile>);

thread_local! {
    /// Held across a fork, so that the child gets neither half-changed nor locked for ever.
    static HELD: Cell<Option<ManuallyDrop<Locks>>> = const { Cell::new(None) };
}

pub(super) fn watch() {
    hsalab_os::process::around_fork(before_fork, in_parent, in_child);
}

extern "C" fn before_fork() {
    HELD.set(Some(ManuallyDrop::new((lock::shared(), truth_file::lock()))));
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    calling_thread::forget_id();
    process_if_used().into_iter().for_each(|process| process.note_fork());
    if let Some((mut shared, mut file)) = HELD.take().map(ManuallyDrop::into_inner) {
        shared.forget_threads();
        file.disown();
    }
}
