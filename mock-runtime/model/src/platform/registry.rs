//! Objects of one kind, by handle.

use std::collections::BTreeMap;

use crate::Result;
use crate::misuse::Caller;
use crate::object::ObjectKind;

/// Objects that come and go. No handle is given out twice, so a stale one stays invalid. A look-up that
/// fails is reported as a misuse by its caller.
#[derive(Debug)]
pub struct Registry<T> {
    kind: ObjectKind,
    created: usize,
    live: BTreeMap<u64, T>,
}

impl<T> Registry<T> {
    pub(super) const fn new(kind: ObjectKind) -> Self {
        Self { kind, created: 0, live: BTreeMap::new() }
    }

    pub fn insert(&mut self, caller: &Caller, object: T) -> u64 {
        let handle = self.kind.handle(self.created);
        self.created += 1;
        self.live.insert(handle, object);
        caller.created(self.kind.object(handle));
        handle
    }

    pub fn get(&self, caller: &Caller, handle: u64) -> Result<&T> {
        self.live.get(&handle).ok_or_else(|| caller.refuse(self.kind.object(handle)))
    }

    pub(super) fn get_mut(&mut self, caller: &Caller, handle: u64) -> Result<&mut T> {
        self.live.get_mut(&handle).ok_or_else(|| caller.refuse(self.kind.object(handle)))
    }

    pub fn remove(&mut self, caller: &Caller, handle: u64) -> Result<T> {
        let object = self.kind.object(handle);
        self.live
            .remove(&handle)
            .inspect(|_| caller.destroyed(object))
            .ok_or_else(|| caller.refuse_to_destroy(object))
    }

    /// The live objects, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &T)> {
        self.live.iter().map(|(&handle, object)| (handle, object))
    }
}
