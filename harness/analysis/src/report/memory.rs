//! The most memory that a process held on each agent.

use std::collections::BTreeMap;

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{AllocationKind, Record};
use hsalab_formats::{AgentId, Error};

use super::SORT_BUDGET;

const NO_AGENT: u64 = u64::MAX;

/// One process's allocations on one agent, in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Memory {
    pub(crate) allocations: u64,
    pub(crate) peak: u128,
    /// What was never freed.
    pub(crate) held: u128,
}

/// One process's allocations and frees. Threads' records are not in order of time, so it sorts them.
pub(crate) struct AllocationLog {
    /// Address, time, place in the file, whether it is a free, agent and bytes.
    events: Sorter<6>,
    count: u64,
}

impl AllocationLog {
    pub(crate) fn new() -> Self {
        Self { events: Sorter::with_budget(SORT_BUDGET), count: 0 }
    }

    pub(crate) fn observe(&mut self, record: &Record) -> Result<(), Error> {
        let Record::Allocation(event) = record else { return Ok(()) };
        // Between these two times the block is surely held, whatever other threads do with its address.
        let (time, is_free) = match event.kind {
            AllocationKind::Allocate => (event.span.end, false),
            AllocationKind::Free => (event.span.start, true),
            _ => return Ok(()),
        };
        self.count += 1;
        let agent = event.agent.map_or(NO_AGENT, |agent| agent.0.into());
        self.events.push([event.address.0, time.0, self.count, is_free.into(), agent, event.bytes], &())
    }

    pub(crate) fn finish(self) -> Result<BTreeMap<Option<AgentId>, Memory>, Error> {
        let mut agents = BTreeMap::<_, Memory>::new();
        for entry in self.changes()?.finish()? {
            let ([_, _, is_free, agent, bytes], ()) = entry?;
            let memory = agents.entry(u32::try_from(agent).ok().map(AgentId)).or_default();
            if is_free == 1 {
                memory.held -= u128::from(bytes);
            } else {
                memory.allocations += 1;
                memory.held += u128::from(bytes);
                memory.peak = memory.peak.max(memory.held);
            }
        }
        Ok(agents)
    }

    /// The events by time. A free takes the agent and size of its block, and without one is dropped.
    fn changes(self) -> Result<Sorter<5>, Error> {
        let (mut changes, mut block) = (Sorter::with_budget(SORT_BUDGET), None);
        for entry in self.events.finish()? {
            let ([address, time, place, is_free, agent, bytes], ()) = entry?;
            if is_free == 0 {
                block = Some((address, agent, bytes));
                changes.push([time, place, is_free, agent, bytes], &())?;
            } else if let Some((_, agent, bytes)) = block.take().filter(|&(start, ..)| start == address) {
                changes.push([time, place, is_free, agent, bytes], &())?;
            }
        }
        Ok(changes)
    }
}
