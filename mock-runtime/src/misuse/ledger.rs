//! Which call created each object, and which destroyed it.
//!
//! The ledger outlasts a shutdown, as stale handles do. No other lock is taken while its own is held.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Site;
use crate::platform::handle::Kind;

/// How many destroyed objects are remembered, of the kinds whose handles are never used again.
pub(crate) const REMEMBERED: usize = 1 << 16;

/// A handle, or for memory the address at which agents see it, and what it is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) handle: u64,
}

/// What is known of an object. It displays as its name and the call that created it.
#[derive(Clone, Copy)]
pub(crate) struct Life {
    object: Object,
    /// Tools' objects count apart, so that tracing does not renumber the application's.
    number: u64,
    bytes: Option<usize>,
    created: Site,
    pub(super) destroyed: Option<Site>,
    /// Whether it is the runtime's job to destroy it.
    is_internal: bool,
}

struct Ledger {
    lives: BTreeMap<Object, Life>,
    /// The last number given out, by kind and by whether a tool got it.
    numbers: BTreeMap<(Kind, bool), u64>,
    /// Oldest first.
    destroyed: VecDeque<Object>,
}

fn ledger() -> MutexGuard<'static, Ledger> {
    static LEDGER: Mutex<Ledger> =
        Mutex::new(Ledger { lives: BTreeMap::new(), numbers: BTreeMap::new(), destroyed: VecDeque::new() });
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    fn create(&mut self, object: Object) -> &mut Life {
        let created = Site::current();
        let number = self.numbers.entry((object.kind, created.is_a_tools())).or_default();
        *number += 1;
        let life =
            Life { object, number: *number, bytes: None, created, destroyed: None, is_internal: false };
        self.lives.entry(object).and_modify(|earlier| *earlier = life).or_insert(life)
    }

    fn destroy(&mut self, object: Object) {
        let Some(life) = self.lives.get_mut(&object) else { return };
        life.destroyed = Some(Site::current());
        // These come from arenas, which bound their number.
        if !matches!(object.kind, Kind::Signal | Kind::Queue) {
            self.destroyed.push_back(object);
        }
        if self.destroyed.len() > REMEMBERED
            && let Some(oldest) = self.destroyed.pop_front()
            && self.lives.get(&oldest).is_some_and(|life| life.destroyed.is_some())
        {
            self.lives.remove(&oldest);
        }
    }
}

impl Object {
    /// Notes that the current call has created it.
    pub(crate) fn created(self) {
        ledger().create(self);
    }

    /// Notes the creation of an object that has a number already, as a queue has its id.
    pub(crate) fn created_as(self, number: u64) {
        ledger().create(self).number = number;
    }

    /// Notes the creation of memory.
    pub(crate) fn created_with(self, bytes: usize) {
        ledger().create(self).bytes = Some(bytes);
    }

    /// Notes that it belongs to the runtime, so that it is no leak.
    pub(crate) fn make_internal(self) {
        ledger().lives.entry(self).and_modify(|life| life.is_internal = true);
    }

    /// Notes that the current call has destroyed it.
    pub(crate) fn destroyed(self) {
        ledger().destroy(self);
    }

    pub(super) fn life(self) -> Option<Life> {
        ledger().lives.get(&self).copied()
    }
}

/// The memory, now freed or unlocked, that held an address.
pub(super) fn freed_memory_at(address: u64) -> Option<Object> {
    let ledger = ledger();
    [Kind::Allocation, Kind::Lock].into_iter().find_map(|kind| {
        let (&object, life) = ledger.lives.range(kind.object(0)..=kind.object(address)).next_back()?;
        (life.destroyed.is_some() && address - object.handle < life.bytes? as u64).then_some(object)
    })
}

/// How many live objects of a kind tools have created.
pub(crate) fn held_by_tools(kind: Kind) -> u64 {
    let is_held = |life: &Life| life.created.is_a_tools() && life.destroyed.is_none() && !life.is_internal;
    ledger().lives.range(kind.object(0)..=kind.object(u64::MAX)).filter(|(_, life)| is_held(life)).count()
        as u64
}

/// Notes that the current call has destroyed everything, and gives what the program should have.
pub(super) fn destroy_all() -> Vec<Life> {
    let mut ledger = ledger();
    let mut alive = Vec::from_iter(ledger.lives.values().filter(|life| life.destroyed.is_none()).copied());
    alive.iter().for_each(|life| ledger.destroy(life.object));
    alive.retain(|life| {
        !life.is_internal
            && matches!(life.object.kind, Kind::Signal | Kind::Queue | Kind::Allocation | Kind::Executable)
    });
    alive.sort_by_key(|life| (life.created.is_a_tools(), life.object.kind, life.number));
    alive
}

impl fmt::Display for Life {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.object.kind.noun(), self.number)?;
        if let Some(bytes) = self.bytes {
            write!(f, " of {bytes} bytes")?;
        }
        write!(f, ", created by {}", self.created)
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.life() {
            Some(life) => life.fmt(f),
            None => write!(f, "{} {:#x}", self.kind.noun(), self.handle),
        }
    }
}
