//! The faults `out-of-memory`, `out-of-signals` and `out-of-queues`, and the count of what the application holds.

use hsalab_mock_config::Fault;
use rustc_hash::FxHashMap;

use super::{Faults, Injection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Memory,
    Signals,
    Queues,
}

impl Faults {
    /// Whether any fault limits a resource.
    pub fn limits(&self, resource: Resource) -> bool {
        self.limits_on(resource).next().is_some()
    }

    fn limits_on(&self, resource: Resource) -> impl Iterator<Item = (&Injection, u64)> {
        self.iter().filter_map(move |injection| match (resource, &injection.fault) {
            (Resource::Memory, &Fault::OutOfMemory { limit }) => Some((injection, limit)),
            (Resource::Signals, &Fault::OutOfSignals { limit })
            | (Resource::Queues, &Fault::OutOfQueues { limit }) => Some((injection, limit.into())),
            _ => None,
        })
    }
}

impl Resource {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Memory => "bytes",
            Self::Signals => "signals",
            Self::Queues => "queues",
        }
    }
}

/// A limit that a request would pass.
pub struct Exhausted<'a> {
    pub injection: &'a Injection,
    pub limit: u64,
    pub held: u64,
}

#[derive(Default)]
pub struct Quotas {
    /// It includes what calls in progress have reserved, so that threads cannot pass a limit together.
    held: [u64; 3],
    /// What each of the application's objects takes, by its handle, and once for each time that it was given out.
    shares: FxHashMap<(Resource, u64), Vec<u64>>,
}

impl Quotas {
    /// Counts an amount as held before the call that takes it is served, unless that would pass a limit.
    pub fn reserve<'a>(
        &mut self,
        faults: &'a Faults,
        resource: Resource,
        amount: u64,
    ) -> Result<(), Exhausted<'a>> {
        let held = self.held[resource as usize];
        let wanted = held.checked_add(amount);
        match faults.limits_on(resource).find(|&(_, limit)| wanted.is_none_or(|wanted| wanted > limit)) {
            Some((injection, limit)) => Err(Exhausted { injection, limit, held }),
            None => {
                self.held[resource as usize] += amount;
                Ok(())
            }
        }
    }

    /// Gives a reserved amount to an object, or back if no object lives to take it.
    pub fn settle(&mut self, resource: Resource, amount: u64, object: Option<u64>) {
        match object {
            Some(handle) => self.shares.entry((resource, handle)).or_default().push(amount),
            None => self.held[resource as usize] = self.held[resource as usize].saturating_sub(amount),
        }
    }

    /// Gives back the share of an object that is gone.
    pub(crate) fn release(&mut self, resource: Resource, handle: u64) {
        if let Some(amount) = self.withdraw(resource, handle) {
            self.settle(resource, amount, None);
        }
    }

    /// Turns an object's share into a reservation again, unless the object is not the application's.
    pub fn withdraw(&mut self, resource: Resource, handle: u64) -> Option<u64> {
        let mut shares = self.shares.remove(&(resource, handle))?;
        let amount = shares.pop();
        if !shares.is_empty() {
            self.shares.insert((resource, handle), shares);
        }
        amount
    }
}
