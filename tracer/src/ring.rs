//! A lock-free ring with one writer and one reader.
//!
//! Each side owns one cursor and only reads the other's. The writer works within a quota that it was granted
//! earlier, so a push neither reads the reader's cursor nor writes a cache line that another writer uses.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// Invariant: `read <= written <= read + capacity`. The slots from `read` to `written` hold values and belong
/// to the reader. The others belong to the writer.
struct Shared<T> {
    /// The length is a power of two, and at least `capacity`.
    slots: Box<[UnsafeCell<MaybeUninit<T>>]>,
    capacity: usize,
    written: Cursor,
    read: Cursor,
    closed: AtomicBool,
}

// SAFETY: the cursors give each slot to one side at a time, and hand it over with release and acquire.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    #[inline(always)]
    fn slot(&self, position: usize) -> *mut MaybeUninit<T> {
        // SAFETY: the length is a power of two, so the masked position is below it.
        unsafe { self.slots.get_unchecked(position & (self.slots.len() - 1)) }.get()
    }
}

/// Makes a ring with room for `capacity` values. The writer starts with no quota.
pub(crate) fn ring<T: Copy>(capacity: usize) -> (Writer<T>, Reader<T>) {
    // SAFETY: a cell of `MaybeUninit` needs no initialisation, so pages stay untouched until they are used.
    let slots = unsafe { Box::new_uninit_slice(capacity.next_power_of_two()).assume_init() };
    let (written, read, closed) = Default::default();
    let shared = Arc::new(Shared { slots, capacity, written, read, closed });
    (Writer { shared: shared.clone(), position: 0, limit: 0 }, Reader { shared, position: 0 })
}

pub(crate) struct Writer<T> {
    shared: Arc<Shared<T>>,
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
        unsafe { self.shared.slot(position).write(MaybeUninit::new(value)) };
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
    shared: Arc<Shared<T>>,
    position: usize,
}

impl<T: Copy> Reader<T> {
    /// How many values wait.
    pub(crate) fn len(&self) -> usize {
        self.shared.written.0.load(Ordering::Acquire) - self.position
    }

    /// Moves up to `most` values into `output`, and gives their room back to the writer.
    pub(crate) fn take<U>(&mut self, most: usize, output: &mut Vec<U>, mut convert: impl FnMut(T) -> U) {
        let end = self.position + self.len().min(most);
        // SAFETY: the slots from `read` to `written` hold values and belong to the reader.
        let value = |position| unsafe { self.shared.slot(position).read().assume_init() };
        output.extend((self.position..end).map(|position| convert(value(position))));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(reader: &mut Reader<u32>) -> Vec<u32> {
        let mut values = Vec::new();
        reader.take(usize::MAX, &mut values, |value| value);
        values
    }

    #[test]
    fn a_quota_never_exceeds_the_room() {
        let (mut writer, mut reader) = ring(3);
        writer.grant(10);
        assert_eq!([1, 2, 3, 4].map(|value| writer.push(value)), [true, true, true, false]);
        assert_eq!(take_all(&mut reader), [1, 2, 3]);
        writer.grant(2);
        assert_eq!([5, 6, 7].map(|value| writer.push(value)), [true, true, false]);
        assert_eq!(take_all(&mut reader), [5, 6]);
    }

    #[test]
    fn a_reader_gets_every_value_of_a_busy_writer_once_and_in_order() {
        let (mut writer, mut reader) = ring(50);
        let thread = std::thread::spawn(move || {
            for value in 0..5000 {
                while !writer.push(value) {
                    std::thread::yield_now();
                    writer.grant(20);
                }
            }
        });
        let mut values = Vec::new();
        while !reader.is_finished() {
            values.extend(take_all(&mut reader));
            std::thread::yield_now();
        }
        thread.join().unwrap();
        assert!(values.into_iter().eq(0..5000));
    }
}
