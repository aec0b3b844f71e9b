//! What pending work still needs, so that destroying it is noticed without a search.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::Misuse;
use crate::misuse::{self, Object, Site};

/// A piece of pending work. Those of one queue sort together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    queue: Option<u64>,
    serial: u64,
}

/// A piece of work, as reports name it.
#[derive(Clone, Copy)]
pub(super) struct Submitted {
    pub(super) work: Work,
    pub(super) by: Site,
}

#[derive(Clone, Copy)]
pub(super) enum Work {
    Packet {
        queue: u64,
        index: u64,
    },
    /// What an interceptor wrote for, or beside, the packet with this index.
    ToolsPacket {
        queue: u64,
        index: u64,
    },
    Copy(u64),
}

#[derive(Default)]
pub(crate) struct InFlight {
    pending: BTreeMap<Ticket, (Submitted, Vec<Object>)>,
    needs: BTreeSet<(Object, Ticket)>,
    issued: u64,
}

impl Ticket {
    const FIRST: Self = Self { queue: None, serial: 0 };
    const LAST: Self = Self { queue: Some(u64::MAX), serial: u64::MAX };
}

impl InFlight {
    /// Notes that work needs some objects until it is released.
    pub(super) fn hold(&mut self, submitted: Submitted, objects: Vec<Object>) -> Ticket {
        let queue = match submitted.work {
            Work::Packet { queue, .. } | Work::ToolsPacket { queue, .. } => Some(queue),
            Work::Copy(_) => None,
        };
        self.issued += 1;
        let ticket = Ticket { queue, serial: self.issued };
        self.needs.extend(objects.iter().map(|&object| (object, ticket)));
        self.pending.insert(ticket, (submitted, objects));
        ticket
    }

    pub(super) fn release(&mut self, ticket: Ticket) {
        for object in self.pending.remove(&ticket).into_iter().flat_map(|(_, objects)| objects) {
            self.needs.remove(&(object, ticket));
        }
    }

    /// Releases the work that a stopped queue abandons.
    pub(super) fn release_queue(&mut self, id: u64) {
        let [first, last] = [0, u64::MAX].map(|serial| Ticket { queue: Some(id), serial });
        while let Some((&ticket, _)) = self.pending.range(first..=last).next() {
            self.release(ticket);
        }
    }

    /// Reports the current call, which frees or destroys an object, if pending work needs that.
    pub(crate) fn check_unused(&mut self, object: Object) {
        // The needs go with the object, whose handle may be given out again.
        let needs = self.needs.extract_if((object, Ticket::FIRST)..=(object, Ticket::LAST), |_| true);
        let tickets = Vec::from_iter(needs.map(|(_, ticket)| ticket));
        let Some(oldest) = tickets.iter().min_by_key(|ticket| ticket.serial) else { return };
        let (site, (user, _)) = (Site::current(), &self.pending[oldest]);
        let (check, verb) = if object.kind.is_memory() {
            (Misuse::FreeInFlight, "frees")
        } else {
            (Misuse::DestroyInFlight, "destroys")
        };
        let others = match tickets.len() - 1 {
            0 => String::new(),
            more => format!(", and for {more} more"),
        };
        let what = format_args!("{site} {verb} {object}, while it is needed for {user}{others}");
        misuse::report(check, site, what);
    }
}

impl fmt::Display for Submitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.work {
            Work::Packet { queue, index } => write!(f, "packet {index} of queue {queue}"),
            Work::ToolsPacket { queue, index } => {
                write!(f, "a tool's packet for packet {index} of queue {queue}")
            }
            Work::Copy(id) => write!(f, "copy {id}"),
        }?;
        write!(f, ", submitted by {}", self.by)
    }
}
