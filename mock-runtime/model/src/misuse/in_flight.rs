//! What pending work still needs, so that destroying it is noticed without a search.
//!
//! Most work ends before the program next destroys anything. So needs are only listed when work is submitted,
//! and are counted, once, when something is destroyed.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;

use hsalab_mock_config::Misuse;
use slab::Slab;

use super::caller::Caller;
use crate::call_site::CallSite;
use crate::object::{Object, ObjectKind};

/// Names the needs of one piece of pending work.
#[derive(Clone, Copy)]
pub(crate) struct HoldId {
    key: usize,
    serial: u64,
}

/// A piece of work, as reports name it.
#[derive(Clone, Copy)]
pub(crate) struct Submitted {
    pub(crate) work: WorkName,
    pub(crate) by: CallSite,
}

#[derive(Clone, Copy)]
pub(crate) enum WorkName {
    Packet {
        queue: u64,
        index: u64,
    },
    /// What an interceptor wrote for, or beside, the packet with this index.
    AddedPacket {
        queue: u64,
        index: u64,
    },
    Copy(u64),
    Prefetch(u64),
}

impl WorkName {
    fn queue(self) -> Option<u64> {
        match self {
            Self::Packet { queue, .. } | Self::AddedPacket { queue, .. } => Some(queue),
            Self::Copy(_) | Self::Prefetch(_) => None,
        }
    }
}

struct Hold {
    /// Tells it from others that have had its key, and orders them all by age.
    serial: u64,
    submitted: Submitted,
    objects: Vec<Object>,
    /// Its position in [`InFlight::uncounted`], while it is there.
    uncounted_at: Option<usize>,
}

#[derive(Default)]
pub(crate) struct InFlight {
    pending: Slab<Hold>,
    /// The keys of the holds that are not in `counts`.
    uncounted: Vec<usize>,
    /// How often the other holds name each object. No count is zero.
    counts: BTreeMap<Object, usize>,
    /// Empty lists, kept for their memory.
    spare_lists: Vec<Vec<Object>>,
    issued: u64,
}

impl InFlight {
    /// An empty list to give to [`hold`](Self::hold).
    #[inline]
    pub(crate) fn new_list(&mut self) -> Vec<Object> {
        self.spare_lists.pop().unwrap_or_default()
    }

    /// Notes that work needs some objects until it is released.
    #[inline]
    pub(crate) fn hold(&mut self, submitted: Submitted, objects: Vec<Object>) -> HoldId {
        self.issued += 1;
        let (serial, uncounted_at) = (self.issued, Some(self.uncounted.len()));
        let key = self.pending.insert(Hold { serial, submitted, objects, uncounted_at });
        self.uncounted.push(key);
        HoldId { key, serial }
    }

    #[inline]
    pub(crate) fn release(&mut self, HoldId { key, serial }: HoldId) {
        if self.pending.get(key).is_none_or(|hold| hold.serial != serial) {
            return;
        }
        let Hold { mut objects, uncounted_at, .. } = self.pending.remove(key);
        if let Some(position) = uncounted_at {
            self.uncounted.swap_remove(position);
            if let Some(&moved) = self.uncounted.get(position) {
                self.pending[moved].uncounted_at = Some(position);
            }
        } else {
            objects.iter().for_each(|&object| self.count_down(object));
        }
        objects.clear();
        self.spare_lists.push(objects);
    }

    fn count_down(&mut self, object: Object) {
        if let Entry::Occupied(count) = self.counts.entry(object).and_modify(|count| *count -= 1)
            && *count.get() == 0
        {
            count.remove();
        }
    }

    /// Releases the work that a stopped queue abandons.
    pub(crate) fn release_queue(&mut self, id: u64) {
        // A slab is searched to its greatest size ever, unless the search knows when to stop.
        let pending = self.pending.iter().take(self.pending.len());
        let abandoned = pending.filter(|(_, hold)| hold.submitted.work.queue() == Some(id));
        for hold_id in Vec::from_iter(abandoned.map(|(key, hold)| HoldId { key, serial: hold.serial })) {
            self.release(hold_id);
        }
    }

    /// The work that needs an object, oldest first. The needs go with the object, whose handle may be given
    /// out again.
    fn take_users(&mut self, object: Object) -> Vec<Submitted> {
        for key in self.uncounted.drain(..) {
            let hold = &mut self.pending[key];
            hold.uncounted_at = None;
            hold.objects.iter().for_each(|&object| *self.counts.entry(object).or_default() += 1);
        }
        if self.counts.remove(&object).is_none() {
            return Vec::new();
        }
        let mut users = BTreeMap::new();
        for (_, hold) in self.pending.iter_mut().filter(|(_, hold)| hold.objects.contains(&object)) {
            hold.objects.retain(|&other| other != object);
            users.insert(hold.serial, hold.submitted);
        }
        users.into_values().collect()
    }

    /// Reports a call that frees or destroys an object, if pending work needs that.
    pub(crate) fn check_unused(&mut self, caller: &Caller, object: Object) {
        let users = self.take_users(object);
        let (site, Some(user)) = (caller.site, users.first()) else { return };
        let (check, verb) = match object.kind {
            ObjectKind::Mapping => (Misuse::FreeInFlight, "unmaps"),
            ObjectKind::Attachment => (Misuse::FreeInFlight, "detaches"),
            kind if kind.is_memory() => (Misuse::FreeInFlight, "frees"),
            _ => (Misuse::DestroyInFlight, "destroys"),
        };
        let others = match users.len() - 1 {
            0 => String::new(),
            more => format!(", and for {more} more"),
        };
        let object = caller.reports.name(object);
        let what = format_args!("{site} {verb} {object}, while it is needed for {user}{others}");
        caller.report(check, what);
    }
}

impl fmt::Display for Submitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.work {
            WorkName::Packet { queue, index } => write!(f, "packet {index} of queue {queue}"),
            WorkName::AddedPacket { queue, index } => {
                write!(f, "a tool's packet for packet {index} of queue {queue}")
            }
            WorkName::Copy(id) => write!(f, "copy {id}"),
            WorkName::Prefetch(id) => write!(f, "prefetch {id}"),
        }?;
        write!(f, ", submitted by {}", self.by)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hold(in_flight: &mut InFlight, queue: u64, index: u64, signals: &[u64]) -> HoldId {
        let objects = signals.iter().map(|&signal| ObjectKind::Signal.object(signal)).collect();
        in_flight.hold(Submitted { work: WorkName::Packet { queue, index }, by: CallSite::Runtime }, objects)
    }

    fn users(in_flight: &mut InFlight, signal: u64) -> Vec<u64> {
        let index = |user: Submitted| match user.work {
            WorkName::Packet { index, .. }
            | WorkName::AddedPacket { index, .. }
            | WorkName::Copy(index)
            | WorkName::Prefetch(index) => index,
        };
        in_flight.take_users(ObjectKind::Signal.object(signal)).into_iter().map(index).collect()
    }

    #[test]
    fn an_objects_users_are_named_once_and_oldest_first_whenever_they_were_counted() {
        let mut in_flight = InFlight::default();
        let [first, second, _] = [0, 1, 2].map(|index| hold(&mut in_flight, 1, index, &[7, 7, 8]));
        in_flight.release(first);
        assert!(users(&mut in_flight, 9).is_empty());
        in_flight.release(second);
        hold(&mut in_flight, 1, 3, &[7]);
        assert_eq!([7, 7, 8].map(|signal| users(&mut in_flight, signal)), [vec![2, 3], vec![], vec![2]]);
    }

    #[test]
    fn a_stopped_queue_needs_nothing_and_its_holds_release_nothing_else() {
        let mut in_flight = InFlight::default();
        let abandoned = hold(&mut in_flight, 1, 0, &[7]);
        hold(&mut in_flight, 2, 1, &[7]);
        in_flight.release_queue(1);
        hold(&mut in_flight, 2, 2, &[7]);
        in_flight.release(abandoned);
        assert_eq!(users(&mut in_flight, 7), [1, 2]);
    }
}
