//! How the two ends hand slots to each other.
//!
//! `tracer/model` compiles this file over a `memory` of its own, and checks it under every interleaving.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::memory::{AtomicBool, AtomicUsize, Slots};

#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// Invariant: `read <= written <= read + capacity`. The slots from `read` to `written` hold values and belong
/// to the reader. The others belong to the writer.
struct Shared {
    capacity: usize,
    written: Cursor,
    read: Cursor,
    closed: AtomicBool,
}

// SAFETY: the cursors give each slot to one side at a time, and hand it over with release and acquire.
unsafe impl<T: Send> Send for Writer<T> {}
// SAFETY: as above.
unsafe impl<T: Send> Send for Reader<T> {}

/// Makes a ring with room for `capacity` values. The writer starts with no quota.
pub(crate) fn ring<T: Copy>(capacity: usize) -> (Writer<T>, Reader<T>) {
    let slots = Slots::new(capacity);
    let (written, read, closed) = Default::default();
    let shared = Arc::new(Shared { capacity, written, read, closed });
    (
        Writer { slots: slots.clone(), shared: shared.clone(), position: 0, limit: 0 },
        Reader { slots, shared, position: 0 },
    )
}

pub(crate) struct Writer<T> {
    slots: Slots<T>,
    shared: Arc<Shared>,
    position: usize,
    /// Invariant: `position <= limit <= read + capacity`.
    limit: usize,
}

impl<T: Copy> Writer<T> {
    /// Adds a value, unless the quota is used up.
    #[inline(always)]
    pub(crate) fn push(&mut self, value: T) -> bool {
        let position = self.position;
        if position == self.limit {
            return false;
        }
        // SAFETY: a slot below the limit and past `written` belongs to the writer.
        unsafe { self.slots.write(position, value) };
        self.position = position + 1;
        self.shared.written.0.store(position + 1, Ordering::Release);
        true
    }

    /// Sets the quota to `values`, or to as many as there is room for.
    pub(crate) fn grant(&mut self, values: usize) {
        let end_of_room = self.shared.read.0.load(Ordering::Acquire) + self.shared.capacity;
        self.limit = end_of_room.min(self.position + values);
    }
}

impl<T> Drop for Writer<T> {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::Release);
    }
}

pub(crate) struct Reader<T> {
    slots: Slots<T>,
    shared: Arc<Shared>,
    position: usize,
}

impl<T: Copy> Reader<T> {
    /// How many values wait.
    pub(crate) fn len(&self) -> usize {
        self.shared.written.0.load(Ordering::Acquire) - self.position
    }

    /// Shows `visit` up to `most` values, in order, and gives their room back to the writer.
    pub(crate) fn take(&mut self, most: usize, visit: impl FnMut(&[T])) {
        let end = self.position + self.len().min(most);
        // SAFETY: the slots from `read` to `written` hold values and belong to the reader.
        unsafe { self.slots.read(self.position..end, visit) };
        self.position = end;
        self.shared.read.0.store(end, Ordering::Release);
    }

    /// Whether the writer is gone.
    pub(crate) fn is_closed(&self) -> bool {
        self.shared.closed.load(Ordering::Acquire)
    }

    /// Whether the writer is gone and all its values have been taken.
    pub(crate) fn is_finished(&self) -> bool {
        self.is_closed() && self.len() == 0
    }
}
