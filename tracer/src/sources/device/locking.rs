//! Locks under which the program's signal handlers wait.
//!
//! These locks are held across calls of the runtime and of `malloc`. A handler that ran there and called `exit` or
//! HSA would wait for its own thread.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard};

use hsalab_os::signal_gate::Restore;

use crate::core::failure;
use crate::core::thread;

/// The fields are dropped in this order.
pub(super) struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    _closed: Restore<'static>,
}

#[inline(always)]
pub(super) fn lock<T>(mutex: &Mutex<T>) -> Guard<'_, T> {
    let _closed = thread::gate().close();
    Guard { value: failure::lock(mutex), _closed }
}

/// `None` at once if the mutex is held.
pub(super) fn try_lock<T>(mutex: &Mutex<T>) -> Option<Guard<'_, T>> {
    let _closed = thread::gate().close();
    Some(Guard { value: failure::try_lock(mutex)?, _closed })
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
