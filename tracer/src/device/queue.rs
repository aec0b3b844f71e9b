//! Intercept queues: which call submitted each packet, and putting proxies into packets.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once};
use std::{ptr, slice};

use rustc_hash::FxHashMap;

use super::claims::Claims;
use super::in_flight::{Job, StreamId};
use super::kernels::LastKernel;
use super::origin::{self, Origin, PendingRecord};
use super::signals::{Engine, Notice};
use super::untraced::UntracedQueues;
use super::{SUCCESS, copy};
use crate::abi::Operation;
use crate::abi::aql::{Body, Header, Packet};
use crate::abi::sys::*;
use crate::buffer::Store;
use crate::failure::{contain, lock, report};
use crate::session::Session;
use crate::table::{BELOW, DIRECT};
use crate::{ActivityKind, Barrier, BarrierKind, Dispatch, NodeId, QueueSlot, Transfer, Work, hip, thread};

/// The functions that ring a doorbell.
pub(super) const DOORBELL_STORES: &[Operation] = &[
    Operation::hsa_signal_store_relaxed,
    Operation::hsa_signal_store_screlease,
    Operation::hsa_signal_silent_store_relaxed,
    Operation::hsa_signal_silent_store_screlease,
];

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] = &[
    Operation::hsa_amd_queue_intercept_create,
    Operation::hsa_amd_queue_intercept_register,
    Operation::hsa_amd_profiling_set_profiler_enabled,
    Operation::hsa_amd_profiling_get_dispatch_time,
    Operation::hsa_queue_load_read_index_scacquire,
    Operation::hsa_queue_load_write_index_scacquire,
];

const FILTER_BITS: u32 = 12;

/// How many doorbells hash to each entry. It spares stores to other signals all further work.
static FILTER: [AtomicU32; 1 << FILTER_BITS] = [const { AtomicU32::new(0) }; _];

/// How often the intercepted queues have been changed.
static EDITION: AtomicU64 = AtomicU64::new(0);

/// The queue that a thread last rang. With it, threads that submit to queues of their own share no lock here.
#[derive(Clone, Copy)]
pub(crate) struct LastDoorbell {
    /// The signal, and the edition then. None has been a doorbell in the first.
    question: (hsa_signal_t, u64),
    queue: *const Queue,
}

impl LastDoorbell {
    pub(crate) const NONE: Self = Self { question: (hsa_signal_t { handle: 0 }, 0), queue: ptr::null() };
}

/// The intercepted queues.
#[derive(Default)]
pub(super) struct Queues {
    by_doorbell: Mutex<FxHashMap<hsa_signal_t, Arc<Queue>>>,
    untraced: UntracedQueues,
}

pub(super) struct Queue {
    /// The address of the application's `hsa_queue_t`.
    address: usize,
    id: u64,
    size: u32,
    agent: hsa_agent_t,
    node: NodeId,
    submission: Mutex<Submission>,
    /// Where a batch of packets is changed.
    rewritten: Mutex<Vec<Packet>>,
}

#[derive(Default)]
struct Submission {
    claims: Claims,
    /// For the next packet's record. It is fetched with the last packet's proxy, under the same lock.
    spare: Option<Box<PendingRecord>>,
    last_kernel: LastKernel,
}

impl Queues {
    /// Starts to trace a queue, and says whether it could: only an intercept queue takes a handler.
    ///
    /// # Safety
    /// `queue` must be a new queue of `agent`.
    pub(super) unsafe fn try_add(
        &self,
        queue: *mut hsa_queue_t,
        agent: hsa_agent_t,
        session: &Session,
    ) -> bool {
        // A tool beneath may have made it through the table, and so through us.
        if self.contains(queue) {
            return true;
        }
        let Some((node, _)) = session.devices.agent(agent) else { return false };
        // SAFETY: the caller's promise.
        let hsa_queue_t { id, size, doorbell_signal, .. } = unsafe { *queue };
        let (submission, rewritten) = Default::default();
        let traced =
            Arc::new(Queue { address: queue as usize, id, size, agent, node, submission, rewritten });
        // SAFETY: the handler's data is kept until the queue is destroyed.
        let intercepted = unsafe {
            let data = Arc::as_ptr(&traced).cast_mut().cast();
            BELOW.hsa_amd_profiling_set_profiler_enabled(queue, 1) == SUCCESS
                && DIRECT.hsa_amd_queue_intercept_register(queue, Some(intercept), data) == SUCCESS
        };
        if intercepted {
            filter_entry(doorbell_signal).fetch_add(1, Ordering::Relaxed);
            self.edit().insert(doorbell_signal, traced);
        }
        intercepted
    }

    /// Starts to count a queue's packets as lost.
    ///
    /// # Safety
    /// The runtime must have just given out `queue`.
    pub(super) unsafe fn add_untraced(&self, queue: *mut hsa_queue_t) {
        static SAID: Once = Once::new();
        SAID.call_once(|| {
            report("a queue is cooperative or cannot be intercepted; its packets count as lost")
        });
        // SAFETY: the queue is removed before it is destroyed.
        let doorbell = unsafe { self.untraced.add(queue) };
        filter_entry(doorbell).fetch_add(1, Ordering::Relaxed);
    }

    /// Stops tracing a queue, around the call that destroys it.
    pub(super) fn destroy(
        &self,
        queue: *mut hsa_queue_t,
        session: &Session,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        if let Some(doorbell) = self.untraced.remove(queue) {
            filter_entry(doorbell).fetch_sub(1, Ordering::Relaxed);
        }
        // Taken out first, since another thread's new queue may get the same doorbell at once.
        let removed = self.edit().extract_if(|_, traced| traced.address == queue as usize).next();
        let status = forward();
        match removed {
            Some((doorbell, traced)) if status == SUCCESS => {
                filter_entry(doorbell).fetch_sub(1, Ordering::Relaxed);
                session.devices.completions.close_stream(traced.stream(), session);
            }
            kept => self.edit().extend(kept),
        }
        status
    }

    pub(super) fn contains(&self, queue: *mut hsa_queue_t) -> bool {
        lock(&self.by_doorbell).values().any(|traced| traced.address == queue as usize)
    }

    /// Forgets the queues that the application left open in an earlier runtime.
    pub(super) fn forget(&self) {
        self.edit().clear();
        self.untraced.forget();
        FILTER.iter().for_each(|entry| entry.store(0, Ordering::Relaxed));
    }

    /// Whether a store to a signal must go through [`ring`](Self::ring).
    #[inline(always)]
    pub(super) fn may_be_doorbell(signal: hsa_signal_t) -> bool {
        filter_entry(signal).load(Ordering::Relaxed) != 0
    }

    #[inline(never)]
    fn find(&self, doorbell: hsa_signal_t) -> *const Queue {
        lock(&self.by_doorbell).get(&doorbell).map_or(ptr::null(), Arc::as_ptr)
    }

    fn edit(&self) -> MutexGuard<'_, FxHashMap<hsa_signal_t, Arc<Queue>>> {
        let queues = lock(&self.by_doorbell);
        EDITION.fetch_add(1, Ordering::Release);
        queues
    }

    /// Makes a store to any signal through `forward`.
    #[inline]
    pub(super) fn ring(&self, signal: hsa_signal_t, session: &Session, forward: impl FnOnce()) {
        thread::with(|local| {
            let question = (signal, EDITION.load(Ordering::Acquire));
            if local.last_doorbell.get().question != question {
                local.last_doorbell.set(LastDoorbell { question, queue: self.find(signal) });
            }
            // SAFETY: no queue has been removed since this was found, and nobody may destroy one while it is rung.
            match unsafe { local.last_doorbell.get().queue.as_ref() } {
                Some(queue) => queue.claim_published(session),
                None => self.untraced.count_lost(signal, session),
            }
            let was_ringing = local.ringing.replace(true);
            forward();
            local.ringing.set(was_ringing);
        });
    }
}

#[inline(always)]
fn filter_entry(signal: hsa_signal_t) -> &'static AtomicU32 {
    &FILTER[((signal.handle as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - FILTER_BITS)) as usize]
}

impl Queue {
    fn stream(&self) -> StreamId {
        StreamId::queue(self.id)
    }

    /// The end of the published run with which `indices` begins.
    #[inline]
    fn end_of_published(&self, indices: Range<u64>) -> u64 {
        // SAFETY: this is asked only while the queue's doorbell is rung or its handler runs, so it is live.
        let ring = unsafe { (*(self.address as *const hsa_queue_t)).base_address.cast::<Packet>() };
        let is_published = |index: u64| {
            // A queue's size is a power of two.
            let slot = (index & u64::from(self.size - 1)) as usize;
            // SAFETY: the slot lies in the ring, and producers write its header atomically.
            let header = unsafe { AtomicU16::from_ptr(ring.add(slot).cast()) };
            Header(header.load(Ordering::Acquire)).is_valid()
        };
        let (mut end, limit) = (indices.start, indices.end.min(indices.start + u64::from(self.size)));
        while end < limit && is_published(end) {
            end += 1;
        }
        end
    }

    /// Credits the calling doorbell store with the packets that it is about to submit.
    #[inline]
    fn claim_published(&self, session: &Session) {
        let kinds = [ActivityKind::KernelDispatch, ActivityKind::Barrier, ActivityKind::MemoryCopy];
        if Store::may_any_hold_up() {
            session.wait_for_room(origin::wanting_any(kinds));
        }
        // SAFETY: the application is ringing the queue's doorbell, so the queue is live.
        let read = unsafe { DIRECT.hsa_queue_load_read_index_scacquire(self.address as *const _) };
        let claims = &mut lock(&self.submission).claims;
        let first = claims.end().max(read);
        let end = self.end_of_published(first..read + u64::from(self.size));
        claims.add(first..end, read);
    }

    /// Puts proxies into packets, and says whether the watcher must look again.
    fn rewrite(&self, packets: &mut [Packet], first_index: u64, session: &Session) -> bool {
        let Submission { claims, spare, last_kernel } = &mut *lock(&self.submission);
        let mut alert = false;
        claims.forget_before(first_index);
        // Another tool may have added packets. They must not take indices that the application has yet to use.
        let last = self.end_of_published(first_index + 1..first_index + packets.len() as u64) - 1;
        for (packet, index) in packets.iter_mut().zip((first_index..).map(|index| index.min(last))) {
            let (batch_start, origin) = claims.of(index);
            let batch_ordinal = index.saturating_sub(batch_start) as u32;
            let slot =
                QueueSlot { agent: self.node, queue: self.id, queue_size: self.size, index, batch_ordinal };
            let mut record = Self::record(packet, slot, origin, spare, last_kernel, session);
            record.iter_mut().for_each(|record| record.announce(session));
            alert |= self.track(packet, record, spare, session);
        }
        alert
    }

    fn record(
        packet: &Packet,
        slot: QueueSlot,
        origin: &Origin,
        spare: &mut Option<Box<PendingRecord>>,
        last_kernel: &mut LastKernel,
        session: &Session,
    ) -> Option<Box<PendingRecord>> {
        let mut barrier =
            |kind| origin.record(ActivityKind::Barrier, spare, || Work::Barrier(Barrier { slot, kind }));
        match packet.body() {
            Body::Dispatch(packet) => {
                Self::record_dispatch(&packet, slot, origin, spare, last_kernel, session)
            }
            Body::BarrierAnd(_) => barrier(BarrierKind::And),
            Body::BarrierOr(_) => barrier(BarrierKind::Or),
            Body::BarrierValue(_) => barrier(BarrierKind::Value),
            _ => None,
        }
    }

    /// Those who want copies also get the dispatches that make one.
    fn record_dispatch(
        packet: &hsa_kernel_dispatch_packet_t,
        slot: QueueSlot,
        origin: &Origin,
        spare: &mut Option<Box<PendingRecord>>,
        last_kernel: &mut LastKernel,
        session: &Session,
    ) -> Option<Box<PendingRecord>> {
        let of_dispatches = origin.contexts(ActivityKind::KernelDispatch);
        let of_either = of_dispatches.union(origin.contexts(ActivityKind::MemoryCopy));
        if of_either.is_empty() {
            return None;
        }
        let kernel = session.devices.kernels.find_again(packet.kernel_object, last_kernel);
        // SAFETY: the packet is being submitted.
        let operands =
            kernel.as_ref().and_then(|kernel| unsafe { hip::operands(kernel, packet.kernarg_address) });
        let transfer = operands.and_then(|operands| copy::by_kernel(&session.devices, operands));
        let is_copy = matches!(transfer, Some(Transfer::Copy(_)));
        let contexts = if is_copy { of_either } else { of_dispatches };
        origin.record_for(contexts, ActivityKind::KernelDispatch, spare, || {
            Work::Dispatch(Dispatch {
                slot,
                kernel,
                transfer,
                kernel_object: packet.kernel_object,
                grid: [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z],
                workgroup: [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z],
                group_segment_size: packet.group_segment_size,
                private_segment_size: packet.private_segment_size,
            })
        })
    }

    /// Gives a packet a proxy if it is recorded, or if its signal could otherwise overtake one that has.
    fn track(
        &self,
        packet: &mut Packet,
        record: Option<Box<PendingRecord>>,
        spare: &mut Option<Box<PendingRecord>>,
        session: &Session,
    ) -> bool {
        let has_signal = !matches!(packet.body(), Body::Invalid | Body::Vendor(_) | Body::Unknown(_));
        let application = Some(packet.completion_signal()).filter(|signal| has_signal && signal.handle != 0);
        if record.is_none() && application.is_none() {
            return false;
        }
        let (stream, notice) = (self.stream(), application.map_or(Notice::Polling, |_| Notice::Interrupt));
        let mut state = session.devices.completions.state();
        if spare.is_none() {
            *spare = state.spare_records.pop();
        }
        let needs_proxy = record.is_some() || state.in_flight.holds_signals(stream);
        let Some(proxy) = needs_proxy.then(|| state.proxy(notice, session)).flatten() else {
            application.inspect(|&signal| state.forget_times(signal));
            record.inspect(|record| session.lose_activity(record.contexts));
            return false;
        };
        packet.set_completion_signal(proxy);
        let (engine, fenced) = (Engine::PacketProcessor(self.agent), packet.header().has_barrier());
        state.in_flight.add(Job { stream, proxy, application, notice, engine, fenced, record })
    }
}

unsafe extern "C" fn intercept(
    packets: *const c_void,
    count: u64,
    first_index: u64,
    queue: *mut c_void,
    writer: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = writer else { return };
    let Some(session) = Session::current().filter(|_| count > 0) else {
        // SAFETY: these are the runtime's own packets.
        return unsafe { write(packets, count) };
    };
    // SAFETY: the runtime passes `count` packets, and the data that was registered with this handler.
    let (queue, packets) =
        unsafe { (&*queue.cast::<Queue>(), slice::from_raw_parts(packets.cast::<Packet>(), count as usize)) };
    let (mut lone, mut batch);
    let rewritten = if let [packet] = packets {
        lone = [*packet];
        &mut lone[..]
    } else {
        batch = lock(&queue.rewritten);
        batch.clear();
        batch.extend_from_slice(packets);
        &mut batch[..]
    };
    let alert = contain("the tracer panicked on a packet", || queue.rewrite(rewritten, first_index, session));
    // SAFETY: there are `count` packets. ROCr 5.2 allows only one write for each call of a handler.
    unsafe { write(rewritten.as_ptr().cast(), count) };
    if alert != Some(false) {
        session.devices.completions.alert();
    }
}
