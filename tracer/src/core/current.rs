//! How a function that C calls, and that has no argument of ours, finds its state.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

/// The `T` of the tool that is configured in this process, if there is one.
pub(crate) struct Current<T>(AtomicPtr<T>);

impl<T: Sync> Current<T> {
    pub(crate) const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or came from a static reference.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// It takes no lock, so a forked child may call it.
    pub(crate) fn set(&self, value: Option<&'static T>) {
        self.0.store(value.map_or(ptr::null(), ptr::from_ref).cast_mut(), Ordering::Release);
    }
}
