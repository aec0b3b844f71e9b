//! Keeps failures inside the library: messages, panics and poisoned locks.

use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Says something on stderr, in one write. Unlike `eprintln!`, it does not panic if stderr is closed.
pub(crate) fn report(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("hsalab: {message}\n").as_bytes());
}

/// Runs code whose panic must not reach C. After a panic, reports the `consequence` and gives `None`.
#[inline]
pub(crate) fn contain<T>(consequence: &str, code: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|_| report(consequence)).ok()
}

/// Locks even after a panic, which has been reported. The program must go on.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
