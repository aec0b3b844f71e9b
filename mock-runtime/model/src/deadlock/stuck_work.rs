//! The packets and copies that have not completed, and what holds each.

use std::collections::BTreeMap;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_signal_t;

use super::Deadlock;
use crate::events::{Channel, Dependency, Need, SignalId, Stage};
use crate::host_memory::{HostMemory, Ring};
use crate::job::Job;
use crate::kernels::KernelKey;
use crate::packet::Submission;
use crate::packet::fields::decode;
use crate::platform::loader::NAME_COLUMNS;
use crate::queues::Queue;
use crate::work_id::WorkId;

pub(super) struct Stuck {
    pub(super) name: String,
    /// Its completion signal, and the one that it was submitted with if a tool has swapped that.
    pub(super) changes: Vec<SignalId>,
    pub(super) hold: Hold,
    pub(super) is_tools: bool,
}

pub(super) enum Hold {
    Signals(Vec<Dependency>, Need),
    /// The work at this position in the list.
    Behind(usize),
    /// Ends a sentence about the work, and the chain.
    Because(String),
}

impl<M: HostMemory> Deadlock<'_, M> {
    fn live(&self, signals: &[hsa_signal_t]) -> Vec<SignalId> {
        let mut live = Vec::from_iter(signals.iter().filter_map(|&signal| self.signals.find(signal)));
        live.dedup();
        live
    }

    pub(super) fn stuck_work(&self) -> Vec<Stuck> {
        let mut stuck = Vec::new();
        let mut holders = BTreeMap::new();
        for work in self.events.pending() {
            let Some((name, signals)) = self.identify(work.job) else { continue };
            if !matches!(work.stage, Stage::Queued) {
                // A channel is held by its barrier, or else by its oldest work.
                let holder = holders.entry(work.channel).or_insert(stuck.len());
                *holder = if work.order.before_later { stuck.len() } else { *holder };
            }
            let hold = match (work.stage, holders.get(&work.channel)) {
                (Stage::Queued, Some(&holder)) => Hold::Behind(holder),
                (Stage::Queued, None) => Hold::Because("is never launched".to_owned()),
                (Stage::Waiting(unmet, need), _) if !unmet.is_empty() => Hold::Signals(unmet, need),
                _ if matches!(work.job, Job::Packet(job) if self.kernels.suspended.contains_key(&KernelKey::of(job))) => {
                    Hold::Because("spins on memory that nothing changes".to_owned())
                }
                _ => Hold::Because("never ends".to_owned()),
            };
            stuck.push(Stuck { name, changes: self.live(&signals), hold, is_tools: is_tools(work.job) });
        }
        for (id, queue) in self.queues.on_gpus.iter() {
            stuck.extend(self.held_back(queue, holders.get(&Channel::Queue(id)).copied()));
            stuck.extend(self.left_in_ring(queue));
        }
        stuck
    }

    /// Why work that was submitted is neither pending nor complete.
    pub(super) fn fate(&self, work: WorkId) -> String {
        match work {
            WorkId::Copy(_) | WorkId::Prefetch(_) => "was abandoned at a fault".to_owned(),
            WorkId::Packet { queue, .. } => match self.queues.on_gpus.get(queue).map(stoppage) {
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
                let name = if job.is_applications { name } else { format!("a tool's packet at {name}") };
                Some((name, [job.packet.completion_signal(), job.submitted_with]))
            }
            Job::Dependency(id) => Some((format!("the launch of {id}"), Default::default())),
            Job::Prefetch(job) => {
                let signal =
                    job.completion.map(|it| self.signals.memory.signal_handle(it)).unwrap_or_default();
                Some((WorkId::Prefetch(job.id).to_string(), [signal; 2]))
            }
            Job::Copy(job) => {
                let name = format!("{} ({} bytes)", WorkId::Copy(job.id), job.bytes());
                Some((name, [self.signals.memory.signal_handle(job.completion), job.submitted_with]))
            }
            _ => None,
        }
    }

    fn packet_name(&self, id: WorkId, packet: &Packet) -> String {
        match decode(packet, self.platform.release) {
            Body::Dispatch(dispatch) => {
                match self.platform.loader.readable_kernel_name(dispatch.kernel_object, NAME_COLUMNS) {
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
    fn held_back(&self, queue: &Queue<M::Ring>, holder: Option<usize>) -> Vec<Stuck> {
        let stuck = |submission: &Submission, holder: Option<usize>, reason: &str| {
            let id = WorkId::Packet { queue: queue.id, index: submission.index };
            let because = || Hold::Because(stoppage(queue).unwrap_or_else(|| reason.to_owned()));
            Stuck {
                name: self.packet_name(id, &submission.packet),
                changes: self.live(&[submission.packet.completion_signal()]),
                hold: holder.map_or_else(because, Hold::Behind),
                is_tools: !submission.is_applications(),
            }
        };
        let intercepted = queue.interception.iter().flat_map(|interception| {
            let written = interception.device.waiting().filter(|packet| !packet.is_added);
            written.map(|packet| &packet.submission).chain(&interception.rung)
        });
        let unfetched = queue.originals.unfetched.iter();
        (intercepted.map(|it| stuck(it, holder, "waits for the handler thread to pass it on")))
            .chain(unfetched.map(|it| stuck(it, None, "was rung for, but a tool has not passed it on")))
            .collect()
    }

    /// The packets that were written to a ring, and that no doorbell has submitted.
    fn left_in_ring(&self, queue: &Queue<M::Ring>) -> Vec<Stuck> {
        let next = queue.originals.unfetched.back().map_or(queue.next_packet, |last| last.index + 1);
        let slots = next..queue.end_of_ring();
        let gap = slots.clone().find(|&index| queue.ring.peek(index).is_none());
        let left = |index| {
            let packet = queue.ring.peek(index)?;
            let reason = stoppage(queue).unwrap_or_else(|| match gap.filter(|&gap| gap < index) {
                Some(gap) => format!("is behind packet {gap}, whose header was never written"),
                None => "was written, but the doorbell was not rung for it".to_owned(),
            });
            Some(Stuck {
                name: self.packet_name(WorkId::Packet { queue: queue.id, index }, &packet),
                changes: self.live(&[packet.completion_signal()]),
                hold: Hold::Because(reason),
                is_tools: false,
            })
        };
        slots.filter_map(left).collect()
    }
}

fn is_tools(job: &Job) -> bool {
    match job {
        Job::Packet(job) => !job.is_applications,
        Job::Copy(job) => job.is_tools(),
        Job::Prefetch(job) => job.is_tools,
        _ => false,
    }
}

/// What to say of a packet on this queue, if the queue has stopped.
fn stoppage<R>(queue: &Queue<R>) -> Option<String> {
    (!queue.is_active).then(|| match queue.error {
        Some(status) => format!("is on a queue that stopped with {}", status.name().unwrap_or("an error")),
        None => "is on a queue that a memory fault or hsa_queue_inactivate stopped".to_owned(),
    })
}
