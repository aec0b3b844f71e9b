//! The packets and copies that have not completed, and what holds each.

use std::collections::BTreeMap;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::Name;

use super::WorkId;
use crate::os::signal_block::{self, block};
use crate::runtime::extended_dispatch::Decode;
use crate::runtime::queues::Queue;
use crate::runtime::{Job, Runtime};
use crate::sim::{Dependency, Need, SignalId, Stage};

pub(super) struct Stuck {
    pub(super) name: String,
    /// Its completion signal, and the one that it was submitted with if a tool has swapped that.
    pub(super) changes: Vec<SignalId>,
    pub(super) hold: Hold,
}

pub(super) enum Hold {
    Signals(Vec<Dependency>, Need),
    /// The work at this position in the list.
    Behind(usize),
    /// Ends a sentence about the work, and the chain.
    Because(String),
}

impl Runtime {
    /// Call it when no event is pending, so that all work in flight is stuck.
    pub(super) fn stuck_work(&self) -> Vec<Stuck> {
        let mut stuck = Vec::new();
        let mut holders = BTreeMap::new();
        for work in self.sim.pending() {
            let Some((name, signals)) = self.identify(work.job) else { continue };
            if !matches!(work.stage, Stage::Queued) {
                // A lane is held by its barrier, or else by its oldest work.
                let holder = holders.entry(work.lane).or_insert(stuck.len());
                *holder = if work.order.before_later { stuck.len() } else { *holder };
            }
            let hold = match (work.stage, holders.get(&work.lane)) {
                (Stage::Queued, Some(&holder)) => Hold::Behind(holder),
                (Stage::Queued, None) => Hold::Because("is never launched".to_owned()),
                (Stage::Gated(unmet, need), _) if !unmet.is_empty() => Hold::Signals(unmet, need),
                _ if matches!(work.job, Job::Packet(job) if self.executor.is_suspended(job)) => {
                    Hold::Because("spins on memory that nothing changes".to_owned())
                }
                _ => Hold::Because("never ends".to_owned()),
            };
            stuck.push(Stuck { name, changes: live(&signals), hold });
        }
        stuck.extend(self.queues.by_id.values().flat_map(|queue| self.left_in_ring(queue)));
        stuck
    }

    /// Why work that was submitted is neither pending nor complete.
    pub(super) fn fate(&self, work: WorkId) -> String {
        match work {
            WorkId::Copy(_) => "was abandoned at a fault".to_owned(),
            WorkId::Packet { queue, .. } => match self.queues.by_id.get(queue).map(stoppage) {
                None => "was abandoned when its queue was destroyed".to_owned(),
                Some(Some(stoppage)) => stoppage,
                Some(None) => "was not passed on by a tool that intercepts the queue".to_owned(),
            },
        }
    }

    fn identify(&self, job: &Job) -> Option<(String, [hsa_signal_t; 2])> {
        match job {
            Job::Packet(job) => {
                let name = self.packet_name(job.id(), &job.packet);
                let name = if job.index.is_some() { name } else { format!("a tool's packet at {name}") };
                Some((name, [job.packet.completion_signal(), job.submitted_with]))
            }
            Job::Dependency(id) => Some((format!("the launch of {id}"), Default::default())),
            Job::Copy(job) => {
                let name = format!("{} ({} bytes)", WorkId::Copy(job.id), job.bytes());
                Some((name, [block(job.completion).handle(), job.submitted_with]))
            }
            _ => None,
        }
    }

    fn packet_name(&self, id: WorkId, packet: &Packet) -> String {
        match packet.decode() {
            Body::Dispatch(dispatch) => {
                let symbol = self.kernel_name(&dispatch);
                match Name::from(symbol.strip_suffix(b".kd").unwrap_or(symbol)) {
                    name if name.is_empty() => format!("{id} (a kernel)"),
                    name => format!("{id} (kernel {name})"),
                }
            }
            Body::BarrierAnd(_) => format!("{id} (barrier-AND)"),
            Body::BarrierOr(_) => format!("{id} (barrier-OR)"),
            Body::BarrierValue(_) => format!("{id} (barrier-value)"),
            _ => id.to_string(),
        }
    }

    /// The packets that were written to a ring, and that the device has not taken.
    fn left_in_ring(&self, queue: &Queue) -> Vec<Stuck> {
        let Some(next) = queue.processor.as_ref().map(|processor| processor.next_packet) else {
            return Vec::new();
        };
        let slots = next..next + u64::from(queue.ring.size());
        let gap = slots.clone().find(|&index| queue.ring.peek(index).is_none());
        let left = |index| {
            let packet = queue.ring.peek(index)?;
            let reason = stoppage(queue).unwrap_or_else(|| match gap.filter(|&gap| gap < index) {
                Some(gap) => format!("is behind packet {gap}, whose header was never written"),
                None => "was written, but the doorbell was not rung for it".to_owned(),
            });
            Some(Stuck {
                name: self.packet_name(WorkId::Packet { queue: queue.block.id(), index }, &packet),
                changes: live(&[packet.completion_signal()]),
                hold: Hold::Because(reason),
            })
        };
        slots.filter_map(left).collect()
    }
}

/// What to say of a packet on this queue, if the queue has stopped.
fn stoppage(queue: &Queue) -> Option<String> {
    let processor = queue.processor.as_ref().filter(|processor| !processor.active)?;
    Some(match processor.error {
        Some(status) => format!("is on a queue that stopped with {}", status.name().unwrap_or("an error")),
        None => "is on a queue that a memory fault or hsa_queue_inactivate stopped".to_owned(),
    })
}

fn live(signals: &[hsa_signal_t]) -> Vec<SignalId> {
    let mut live = Vec::from_iter(signals.iter().filter_map(|&signal| signal_block::find(signal).ok()));
    live.dedup();
    live
}
