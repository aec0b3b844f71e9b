//! Keeps failures inside the library: messages, panics and poisoned locks.

use std::any::Any;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Says something on stderr, in one write. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn report(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("hsalab: {message}\n").as_bytes());
}

/// Runs code whose panic must not reach C. After a panic, reports the `consequence` and gives `None`.
#[inline(always)]
pub fn contain<T>(consequence: &str, code: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|payload| dismiss(payload, consequence)).ok()
}

#[cold]
fn dismiss(payload: Box<dyn Any + Send>, consequence: &str) {
    report(consequence);
    // What was thrown may panic in its turn when it is dropped.
    std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
}

/// Guards a piece of a tool's code: after its first panic, it is never run again.
#[derive(Debug, Default)]
pub(crate) struct PanicGuard {
    /// The run that panicked, and each that has been skipped since.
    missed: AtomicU64,
}

impl PanicGuard {
    #[inline(always)]
    pub(crate) fn run(&self, consequence: &str, code: impl FnOnce()) {
        if self.missed() > 0 || contain(consequence, code).is_none() {
            std::hint::cold_path();
            self.missed.fetch_add(1, Ordering::Relaxed);
        }
    }

    #[inline]
    pub(crate) fn missed(&self) -> u64 {
        self.missed.load(Ordering::Relaxed)
    }
}

/// Locks even after a panic, which has been reported. The program must go on.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As [`lock`], but `None` at once if the mutex is held.
pub(crate) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_whose_payload_panics_when_dropped_is_contained() {
        struct Spiteful;

        impl Drop for Spiteful {
            fn drop(&mut self) {
                std::panic::panic_any(Self);
            }
        }

        assert_eq!(contain("on purpose", || -> u8 { std::panic::panic_any(Spiteful) }), None);
    }
}
