//! The packets and copies that have not completed, and what holds each.

use std::collections::BTreeMap;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::Name;

use super::WorkId;
use crate::os::signal_block::{self, block};
use crate::runtime::extended_dispatch::Decode;
use crate::runtime::packets::Submission;
use crate::runtime::queues::Queue;
use crate::runtime::{Job, Runtime};
use crate::sim::{Dependency, Lane, Need, SignalId, Stage};

pub(super) struct Stuck {
    pub(super) name: String,
    /// Its completion signal, and the one that it was submitted with if a tool has swapped that.
    pub(super) changes: Vec<SignalId>,
    pub(super) hold: Hold,
    pub(super) is_a_tools: bool,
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
            stuck.push(Stuck { name, changes: live(&signals), hold, is_a_tools: is_a_tools(work.job) });
        }
        for (id, queue) in self.queues.by_id.iter() {
            stuck.extend(self.held_back(queue, holders.get(&Lane::Queue(id)).copied()));
            stuck.extend(self.left_in_ring(queue));
        }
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

    /// The packets that were rung for, and that a full ring or a tool keeps from the device. `holder` holds the device.
    fn held_back(&self, queue: &Queue, holder: Option<usize>) -> Vec<Stuck> {
        let Some(processor) = &queue.processor else { return Vec::new() };
        let stuck = |submission: &Submission, holder: Option<usize>, reason: &str| {
            let id = WorkId::Packet { queue: queue.block.id(), index: submission.index };
            let because = || Hold::Because(stoppage(queue).unwrap_or_else(|| reason.to_owned()));
            Stuck {
                name: self.packet_name(id, &submission.packet),
                changes: live(&[submission.packet.completion_signal()]),
                hold: holder.map_or_else(because, Hold::Behind),
                is_a_tools: submission.draw.is_none(),
            }
        };
        let intercepted = processor.interception.iter().flat_map(|interception| {
            let written = interception.device.waiting().filter(|arrival| !arrival.is_added);
            written.map(|arrival| &arrival.submission).chain(&interception.rung)
        });
        let unfetched = processor.originals.unfetched.iter();
        (intercepted.map(|it| stuck(it, holder, "waits for the handler thread to pass it on")))
            .chain(unfetched.map(|it| stuck(it, None, "was rung for, but a tool has not passed it on")))
            .collect()
    }

    /// The packets that were written to a ring, and that no doorbell has submitted.
    fn left_in_ring(&self, queue: &Queue) -> Vec<Stuck> {
        let Some(processor) = &queue.processor else { return Vec::new() };
        let next = processor.originals.unfetched.back().map_or(processor.next_packet, |last| last.index + 1);
        let slots = next..processor.oldest_in_ring() + u64::from(queue.ring.size());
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
                is_a_tools: false,
            })
        };
        slots.filter_map(left).collect()
    }
}

fn is_a_tools(job: &Job) -> bool {
    match job {
        Job::Packet(job) => job.index.is_none(),
        Job::Copy(job) => job.is_a_tools(),
        _ => false,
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
