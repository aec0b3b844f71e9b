//! Queues of our own, on which a device passes the end of some work from its proxy to the program's signal.
//!
//! A signal holds one pair of times, so work that shares its signal with other work in flight needs a proxy. A
//! barrier packet on a relay queue waits for that proxy, and has the program's signal as its completion signal. No
//! host thread takes part. A second barrier then counts down the queue's progress signal, which shows that the proxy
//! is free again.
//!
//! A relay queue works in order. So while it is busy it serves one [`Sequence`], whose work ends in that order anyway.

use std::cell::Cell;
use std::ptr::{self, NonNull};

use super::work_list::WorkListId;
use crate::abi::Operation;
use crate::abi::aql::{Header, Packet};
use crate::abi::sys::*;
use crate::core::functions::DIRECT;
use crate::core::thread;
use crate::sources::device::SUCCESS;
use crate::sources::device::ring::Ring;
use crate::sources::device::signals::{RuntimeSignals, Signals};
use crate::{CorrelationId, NodeId};

/// The functions that this module calls.
pub(in crate::sources::device) const FUNCTIONS: &[Operation] = &[
    Operation::hsa_queue_create,
    Operation::hsa_queue_destroy,
    Operation::hsa_queue_inactivate,
    Operation::hsa_queue_add_write_index_screlease,
    Operation::hsa_signal_store_screlease,
    Operation::hsa_signal_wait_scacquire,
];

/// The slots of a sequence's first queue, and of the largest that ROCr makes. A full queue is followed by a larger one.
const SIZES: [u32; 3] = [1 << 10, 1 << 14, 1 << 17];

/// The most relay queues in a process. A GPU that has more queues than it has slots for takes turns among them.
const MAX_QUEUES: usize = 64;

/// Slots that stay free: for one more step, for the one that hands over to the next queue, and because the read index may lag.
const SPARE_SLOTS: u64 = 8;

/// How long to wait for a barrier whose proxy has fallen, in the runtime's ticks: a second at 1 GHz.
const TIME_LIMIT: u64 = 1_000_000_000;

thread_local! {
    static IS_CREATING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is making a relay queue. A tool beneath may do that through the table, and so through us.
pub(in crate::sources::device) fn is_creating() -> bool {
    IS_CREATING.get()
}

/// Work that ends in the order of its submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::sources::device) enum Sequence {
    Queue(WorkListId),
    /// The copies that one engine does.
    Engine {
        source: NodeId,
        destination: NodeId,
        engine: Option<u32>,
        is_rectangular: bool,
    },
    /// The copies within the host that wait for this signal alone.
    After(hsa_signal_t),
    /// The copies of one call, which become ready together.
    Call(CorrelationId),
}

/// Room on a relay queue, which must be [used](Relays::pass_on) or [given back](Relays::cancel).
#[derive(Debug)]
pub(in crate::sources::device) struct Reservation(usize);

/// A place on a relay queue.
#[derive(Clone, Copy, Debug)]
pub(super) struct RelayPosition {
    pub(super) progress: hsa_signal_t,
    /// What the progress signal falls to as the place is passed.
    pub(super) value: i64,
}

impl RelayPosition {
    #[inline]
    pub(super) fn is_passed(self, signals: &impl Signals) -> bool {
        signals.value(self.progress) <= self.value
    }

    /// Waits for a place that nothing holds up any longer.
    pub(super) fn wait(self) {
        if !self.is_passed(&RuntimeSignals) {
            let (below, state) =
                (hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT, hsa_wait_state_t::HSA_WAIT_STATE_ACTIVE);
            // SAFETY: a progress signal lives as long as any job that names it.
            unsafe {
                DIRECT.hsa_signal_wait_scacquire(self.progress, below, self.value + 1, TIME_LIMIT, state)
            };
        }
    }
}

/// Relay queues that are no longer in use.
#[must_use]
pub(super) struct Retired(Vec<NonNull<hsa_queue_t>>);

impl Retired {
    /// No lock may be held: ROCr waits for its handler thread here, on which the program may be calling us.
    pub(super) fn destroy(self) {
        // SAFETY: the queues are ours, and are not used again.
        self.0.into_iter().for_each(|queue| _ = unsafe { DIRECT.hsa_queue_destroy(queue.as_ptr()) });
    }
}

#[derive(Default)]
pub(super) struct Relays {
    /// `None` in the place of one that has been destroyed.
    queues: Vec<Option<Relay>>,
    /// The signals of those, which jobs may still name.
    leftovers: Vec<hsa_signal_t>,
}

struct Relay {
    queue: NonNull<hsa_queue_t>,
    ring: Ring,
    agent: hsa_agent_t,
    /// The one that it serves, or served last.
    sequence: Sequence,
    /// Whether a larger queue has taken over its sequence.
    is_full: bool,
    /// The place after its last step. The progress signal falls by one with each.
    end: RelayPosition,
    /// Steps that are promised and not yet written.
    reserved: u64,
    /// Falls when the queue that this one took over from is done.
    handover: Option<hsa_signal_t>,
}

// SAFETY: any thread may use a queue.
unsafe impl Send for Relay {}

impl Relays {
    /// Whether a signal of the sequence's work may not have been passed on yet.
    #[inline]
    pub(super) fn is_busy(&self, sequence: Sequence) -> bool {
        self.queues.iter().flatten().any(|relay| relay.sequence == sequence && !relay.is_idle())
    }

    /// Makes room to count a signal down, after the sequence's earlier work. `agent` must be a GPU.
    pub(super) fn reserve(&mut self, sequence: Sequence, agent: hsa_agent_t) -> Option<Reservation> {
        let current = self.position(|relay| relay.sequence == sequence && !relay.is_full && !relay.is_idle());
        let index = match current {
            Some(index) if self.at(index).has_room() => index,
            _ => self.take_over(current, sequence, agent)?,
        };
        self.at(index).reserved += 1;
        Some(Reservation(index))
    }

    pub(super) fn cancel(&mut self, Reservation(index): Reservation) {
        self.at(index).reserved -= 1;
    }

    /// Has the device count `signal` down once `proxy` is 0. Gives the place from which it needs neither.
    pub(super) fn pass_on(
        &mut self,
        Reservation(index): Reservation,
        proxy: hsa_signal_t,
        signal: hsa_signal_t,
    ) -> RelayPosition {
        let relay = self.at(index);
        relay.reserved -= 1;
        relay.add_step(Some(proxy), Some(signal));
        relay.end
    }

    /// Stops the queues that are left waiting for a sequence whose work will never finish.
    pub(super) fn abandon(&mut self, sequence: Sequence) -> Retired {
        let retired = self.retire(|relay| relay.sequence == sequence && !relay.is_idle());
        // SAFETY: the queues are live.
        retired.0.iter().for_each(|queue| _ = unsafe { DIRECT.hsa_queue_inactivate(queue.as_ptr()) });
        retired
    }

    /// Lets go of the queues that have nothing to do. No job may name their signals.
    pub(super) fn retire_idle(&mut self) -> Retired {
        let retired = self.retire(Relay::is_idle);
        if self.queues.iter().all(Option::is_none) {
            self.leftovers.drain(..).for_each(|signal| RuntimeSignals.destroy(signal));
        }
        retired
    }

    fn retire(&mut self, wanted: impl Fn(&Relay) -> bool) -> Retired {
        let relays = self.queues.iter_mut().filter_map(|relay| relay.take_if(|relay| wanted(relay)));
        let queues = relays.map(|relay| {
            self.leftovers.extend(relay.handover.into_iter().chain([relay.end.progress]));
            relay.queue
        });
        Retired(queues.collect())
    }

    /// Gives a sequence an idle or a new queue, which goes on where a `full` one ends.
    fn take_over(&mut self, full: Option<usize>, sequence: Sequence, agent: hsa_agent_t) -> Option<usize> {
        let smallest = full.map_or(0, |full| self.at(full).ring.size() + 1).min(SIZES[SIZES.len() - 1]);
        let fits = |size: u32| size >= smallest;
        let idle = self.position(|relay| relay.agent == agent && relay.is_idle() && fits(relay.ring.size()));
        let index =
            idle.or_else(|| self.create(sequence, agent, SIZES.into_iter().find(|&size| fits(size))?))?;
        let handover = match full {
            Some(_) => Some(RuntimeSignals.create(1)?),
            None => None,
        };
        if let Some(full) = full.map(|full| self.at(full)) {
            full.is_full = true;
            full.add_step(None, handover);
        }
        let relay = self.at(index);
        (relay.sequence, relay.is_full) = (sequence, false);
        if handover.is_some() {
            relay.add_step(handover, None);
            std::mem::replace(&mut relay.handover, handover).inspect(|&used| RuntimeSignals.destroy(used));
        }
        Some(index)
    }

    fn create(&mut self, sequence: Sequence, agent: hsa_agent_t, size: u32) -> Option<usize> {
        if self.queues.iter().flatten().count() >= MAX_QUEUES {
            return None;
        }
        let progress = RuntimeSignals.create(0)?;
        let (kind, mut queue) = (hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0, ptr::null_mut());
        IS_CREATING.set(true);
        // SAFETY: there is no callback, and `queue` is writable.
        let status = thread::as_tool(|| unsafe {
            DIRECT.hsa_queue_create(agent, size, kind, None, ptr::null_mut(), 0, 0, &mut queue)
        });
        IS_CREATING.set(false);
        let Some(queue) = NonNull::new(queue).filter(|_| status == SUCCESS) else {
            RuntimeSignals.destroy(progress);
            return None;
        };
        let index = self.queues.iter().position(Option::is_none).unwrap_or(self.queues.len());
        self.queues.resize_with(self.queues.len().max(index + 1), || None);
        self.queues[index] = Some(Relay {
            queue,
            // SAFETY: the ring is dropped as the queue is destroyed.
            ring: unsafe { Ring::of(queue.as_ref()) },
            agent,
            sequence,
            is_full: false,
            end: RelayPosition { progress, value: 0 },
            reserved: 0,
            handover: None,
        });
        Some(index)
    }

    fn position(&self, wanted: impl Fn(&Relay) -> bool) -> Option<usize> {
        self.queues.iter().position(|relay| relay.as_ref().is_some_and(&wanted))
    }

    fn at(&mut self, index: usize) -> &mut Relay {
        self.queues[index].as_mut().expect("a queue that is in use is not destroyed")
    }
}

impl Relay {
    fn is_idle(&self) -> bool {
        self.reserved == 0 && self.end.is_passed(&RuntimeSignals)
    }

    fn has_room(&self) -> bool {
        let steps_left = (RuntimeSignals.value(self.end.progress) - self.end.value).unsigned_abs();
        2 * (steps_left + self.reserved) + SPARE_SLOTS <= self.ring.size().into()
    }

    /// Submits a barrier that waits for `after` and counts `then` down, and one that counts the progress down.
    fn add_step(&mut self, after: Option<hsa_signal_t>, then: Option<hsa_signal_t>) {
        let barrier = |after: Option<hsa_signal_t>, then: Option<hsa_signal_t>| {
            let mut packet = hsa_barrier_and_packet_t::default();
            (packet.dep_signal[0], packet.completion_signal) =
                (after.unwrap_or_default(), then.unwrap_or_default());
            let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier();
            let scope = hsa_fence_scope_t::HSA_FENCE_SCOPE_NONE;
            Packet::from(packet).with_header(header.with_fences(scope, scope))
        };
        self.end.value -= 1;
        // SAFETY: the queue is live, we are its only producer, and the caller has made sure of room.
        unsafe {
            let index = DIRECT.hsa_queue_add_write_index_screlease(self.queue.as_ptr(), 2);
            self.ring.publish(index, barrier(after, then));
            self.ring.publish(index + 1, barrier(None, Some(self.end.progress)));
            DIRECT.hsa_signal_store_screlease(self.queue.as_ref().doorbell_signal, index as i64 + 1);
        }
    }
}
