//! What the application holds of the resources that a fault limits.

use std::collections::BTreeMap;

use super::injection::{self, Injection};
use crate::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Resource {
    Memory,
    Signals,
    Queues,
}

impl Resource {
    /// The faults that limit it, each with its limit.
    pub(crate) fn limits(self) -> impl Iterator<Item = (&'static Injection, u64)> {
        injection::configured().iter().filter_map(move |injection| match (self, injection.fault) {
            (Self::Memory, &Fault::OutOfMemory { limit }) => Some((injection, limit)),
            (Self::Signals, &Fault::OutOfSignals { limit })
            | (Self::Queues, &Fault::OutOfQueues { limit }) => Some((injection, limit.into())),
            _ => None,
        })
    }

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::Memory => "bytes",
            Self::Signals => "signals",
            Self::Queues => "queues",
        }
    }
}

/// A limit that a request would pass.
pub(crate) struct Exhausted {
    pub(crate) injection: &'static Injection,
    pub(crate) limit: u64,
    pub(crate) held: u64,
}

#[derive(Default)]
pub(crate) struct Quotas {
    /// It includes what calls in progress have reserved, so that threads cannot pass a limit together.
    held: [u64; 3],
    /// What each of the application's objects takes, by its handle, and once for each time that it was given out.
    shares: BTreeMap<(Resource, u64), Vec<u64>>,
}

impl Quotas {
    pub(crate) fn reserve(&mut self, resource: Resource, amount: u64) -> Result<(), Exhausted> {
        let held = self.held[resource as usize];
        let wanted = held.checked_add(amount);
        match resource.limits().find(|&(_, limit)| wanted.is_none_or(|wanted| wanted > limit)) {
            Some((injection, limit)) => Err(Exhausted { injection, limit, held }),
            None => {
                self.held[resource as usize] += amount;
                Ok(())
            }
        }
    }

    /// Gives a reserved amount to an object, or back if no object lives to take it.
    pub(crate) fn settle(&mut self, resource: Resource, amount: u64, object: Option<u64>) {
        match object {
            Some(handle) => self.shares.entry((resource, handle)).or_default().push(amount),
            None => self.held[resource as usize] = self.held[resource as usize].saturating_sub(amount),
        }
    }

    /// Turns an object's share into a reservation again, unless the object is not the application's.
    pub(crate) fn withdraw(&mut self, resource: Resource, handle: u64) -> Option<u64> {
        let mut shares = self.shares.remove(&(resource, handle))?;
        let amount = shares.pop();
        if !shares.is_empty() {
            self.shares.insert((resource, handle), shares);
        }
        amount
    }
}
