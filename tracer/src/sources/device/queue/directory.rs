//! Finds a traced queue by the address of a handle or of its doorbell, nearly always without a lock.

use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use crate::sources::device::locking::lock;

const BITS: u32 = 10;

/// A map from addresses to values that live elsewhere. An entry may not be removed while it is being looked up.
pub(super) struct Directory<T> {
    slots: Box<[Slot<T>; 1 << BITS]>,
    /// The entries whose slot was taken. Its lock also guards changes of the slots.
    displaced: Mutex<FxHashMap<u64, AtomicPtr<T>>>,
}

struct Slot<T> {
    /// 0 while the slot is free.
    key: AtomicU64,
    value: AtomicPtr<T>,
    /// How many other entries hash to this slot.
    displaced: AtomicU32,
}

impl<T> Default for Directory<T> {
    fn default() -> Self {
        let free =
            |_| Slot { key: AtomicU64::new(0), value: AtomicPtr::default(), displaced: AtomicU32::new(0) };
        Self { slots: Box::new(std::array::from_fn(free)), displaced: Mutex::default() }
    }
}

impl<T> Directory<T> {
    #[inline(always)]
    fn slot(&self, key: u64) -> &Slot<T> {
        &self.slots[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - BITS)) as usize]
    }

    /// Null if there is no such entry.
    #[inline(always)]
    pub(super) fn find(&self, key: u64) -> *const T {
        let slot = self.slot(key);
        if slot.key.load(Ordering::Acquire) == key && key != 0 {
            slot.value.load(Ordering::Relaxed)
        } else if slot.displaced.load(Ordering::Relaxed) == 0 {
            ptr::null()
        } else {
            self.find_displaced(key)
        }
    }

    #[inline(never)]
    fn find_displaced(&self, key: u64) -> *const T {
        lock(&self.displaced).get(&key).map_or(ptr::null(), |value| value.load(Ordering::Relaxed))
    }

    /// The key must not be 0, nor have an entry.
    pub(super) fn insert(&self, key: u64, value: *const T) {
        let (slot, mut displaced) = (self.slot(key), lock(&self.displaced));
        if slot.key.load(Ordering::Relaxed) == 0 {
            slot.value.store(value.cast_mut(), Ordering::Relaxed);
            slot.key.store(key, Ordering::Release);
        } else {
            displaced.insert(key, AtomicPtr::new(value.cast_mut()));
            slot.displaced.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub(super) fn remove(&self, key: u64) {
        let (slot, mut displaced) = (self.slot(key), lock(&self.displaced));
        if displaced.remove(&key).is_some() {
            slot.displaced.fetch_sub(1, Ordering::Relaxed);
        } else if slot.key.load(Ordering::Relaxed) == key {
            slot.key.store(0, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_entries_than_slots_are_each_found_until_they_are_removed() {
        let (directory, values) = (Directory::default(), [0_u8; 3 << BITS]);
        let entries = || (1..).map(|index| index * 4096).zip(values.iter().map(ptr::from_ref));
        entries().for_each(|(key, value)| directory.insert(key, value));
        entries().step_by(2).for_each(|(key, _)| directory.remove(key));
        for (index, (key, value)) in entries().enumerate() {
            assert_eq!(directory.find(key), if index % 2 == 0 { ptr::null() } else { value });
        }
        assert!(directory.find(0).is_null());
    }
}
