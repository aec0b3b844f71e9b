//! The objects of one kind that clients have made, by handle.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::Status;

/// It only grows, and is read without a lock. Handles count from 1.
pub(crate) struct List<T: 'static, const CAPACITY: usize> {
    taken: AtomicUsize,
    items: [OnceLock<&'static T>; CAPACITY],
}

impl<T, const CAPACITY: usize> List<T, CAPACITY> {
    pub(crate) const fn new() -> Self {
        Self { taken: AtomicUsize::new(0), items: [const { OnceLock::new() }; _] }
    }

    /// Adds what `make` makes of the next handle, and gives that handle.
    pub(crate) fn add(&self, make: impl FnOnce(u64) -> T) -> Result<u64, Status> {
        let index = self.taken.fetch_add(1, Ordering::Relaxed);
        let handle = index as u64 + 1;
        self.items
            .get(index)
            .ok_or(Status::OutOfResources)?
            .get_or_init(|| Box::leak(Box::new(make(handle))));
        Ok(handle)
    }

    pub(crate) fn get(&self, handle: u64) -> Option<&'static T> {
        self.items.get(usize::try_from(handle).ok()?.checked_sub(1)?)?.get().copied()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &'static T> {
        self.items.iter().map_while(|item| item.get().copied())
    }
}
