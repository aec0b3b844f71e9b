//! Which call created each object, and which destroyed it.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use rustc_hash::FxHashMap;

use crate::call_site::CallSite;
use crate::object::{Object, ObjectKind};

/// How many destroyed objects are remembered, of the kinds whose handles are never used again.
pub(crate) const REMEMBERED: usize = 1 << 16;

/// What is known of an object. It displays as its name and the call that created it.
#[derive(Clone, Copy)]
pub(super) struct ObjectRecord {
    object: Object,
    /// Tools' objects count apart, so that tracing does not renumber the application's.
    pub(super) number: u64,
    pub(super) bytes: Option<usize>,
    created: CallSite,
    pub(super) destroyed: Option<CallSite>,
    /// Whether it is the runtime's job to destroy it.
    is_internal: bool,
}

#[derive(Default)]
pub(super) struct History {
    records: BTreeMap<Object, ObjectRecord>,
    /// The last number given out, by kind and by whether a tool got it.
    numbers: FxHashMap<(ObjectKind, bool), u64>,
    /// Oldest first.
    destroyed: VecDeque<Object>,
}

impl History {
    pub(super) fn create(&mut self, object: Object, created: CallSite) -> &mut ObjectRecord {
        let number = self.numbers.entry((object.kind, created.is_tool())).or_default();
        *number += 1;
        let record = ObjectRecord {
            object,
            number: *number,
            bytes: None,
            created,
            destroyed: None,
            is_internal: false,
        };
        self.records.entry(object).and_modify(|earlier| *earlier = record).or_insert(record)
    }

    pub(super) fn destroy(&mut self, object: Object, by: CallSite) {
        let Some(record) = self.records.get_mut(&object) else { return };
        record.destroyed = Some(by);
        // The handles of signals and queues are used again, which bounds their number.
        if !matches!(object.kind, ObjectKind::Signal | ObjectKind::Queue) {
            self.destroyed.push_back(object);
        }
        if self.destroyed.len() > REMEMBERED
            && let Some(oldest) = self.destroyed.pop_front()
            && self.records.get(&oldest).is_some_and(|record| record.destroyed.is_some())
        {
            self.records.remove(&oldest);
        }
    }

    /// Forgets the mappings and reservations that used to start among the addresses of a new one.
    pub(super) fn forget_earlier(&mut self, Object { kind, handle }: Object, bytes: usize) {
        let kinds: &[_] = match kind {
            ObjectKind::Reservation => &[ObjectKind::Reservation, ObjectKind::Mapping],
            ObjectKind::Mapping => &[ObjectKind::Mapping],
            _ => &[],
        };
        for kind in kinds {
            let range = kind.object(handle)..kind.object(handle + bytes as u64);
            self.records.extract_if(range, |_, _| true).for_each(drop);
        }
    }

    pub(super) fn make_internal(&mut self, object: Object) {
        self.records.entry(object).and_modify(|record| record.is_internal = true);
    }

    pub(super) fn get(&self, object: Object) -> Option<ObjectRecord> {
        self.records.get(&object).copied()
    }

    /// The memory, now freed, unlocked, unmapped or detached, that held an address.
    pub(super) fn freed_memory_at(&self, address: u64) -> Option<Object> {
        let kinds = [
            ObjectKind::Mapping,
            ObjectKind::Reservation,
            ObjectKind::Allocation,
            ObjectKind::Lock,
            ObjectKind::Attachment,
        ];
        let holder = |kind: ObjectKind| {
            let (&object, record) = self.records.range(kind.object(0)..=kind.object(address)).next_back()?;
            (address - object.handle < record.bytes? as u64).then_some((object, record.destroyed.is_some()))
        };
        // A live reservation hides what was there before it, but not the mappings that it has had.
        kinds.into_iter().find_map(holder).and_then(|(object, is_gone)| is_gone.then_some(object))
    }

    /// How many live objects of a kind tools have created.
    pub(super) fn held_by_tools(&self, kind: ObjectKind) -> u64 {
        let is_held = |record: &ObjectRecord| {
            record.created.is_tool() && record.destroyed.is_none() && !record.is_internal
        };
        self.records
            .range(kind.object(0)..=kind.object(u64::MAX))
            .filter(|(_, record)| is_held(record))
            .count() as u64
    }

    /// Notes that a call has destroyed everything, and gives the objects that the program should have destroyed first.
    pub(super) fn destroy_all(&mut self, by: CallSite) -> Vec<ObjectRecord> {
        let mut alive =
            Vec::from_iter(self.records.values().filter(|record| record.destroyed.is_none()).copied());
        alive.iter().for_each(|record| self.destroy(record.object, by));
        alive.retain(|record| {
            !record.is_internal
                && matches!(
                    record.object.kind,
                    ObjectKind::Signal
                        | ObjectKind::Queue
                        | ObjectKind::Allocation
                        | ObjectKind::Executable
                        | ObjectKind::Reservation
                        | ObjectKind::MemoryHandle
                        | ObjectKind::Attachment
                )
        });
        alive.sort_by_key(|record| (record.created.is_tool(), record.object.kind, record.number));
        alive
    }
}

impl fmt::Display for ObjectRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.object.kind.noun(), self.number)?;
        if let Some(bytes) = self.bytes {
            write!(f, " of {bytes} bytes")?;
        }
        write!(f, ", created by {}", self.created)
    }
}
