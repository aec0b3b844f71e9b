//! What each kind of AQL packet waits for, costs and does.

use std::fmt::Display;
use std::sync::Once;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;
use hsalab_formats::truth::{CallRef, PacketExecuted, PacketKind, PacketSubmitted};
use hsalab_formats::{Handle, QueueId, Span};

use super::deadlock::WorkId;
use super::extended_dispatch::{self, Decode};
use super::faults::PacketFault;
use super::in_flight::Ticket;
use super::injection::{self, Injection};
use super::{Job, Locked, Runtime, digest, distortion};
use crate::boundary::stores;
use crate::misuse::Site;
use crate::os::queue_block::QueueBlock;
use crate::os::signal_block::{self, Stamps, block};
use crate::platform::Agent;
use crate::sim::{
    Comparison, Condition, Dependency, Draw, Lane, Nanos, Need, Order, SignalId, Times, Timing, Work,
};
use crate::{Kernels, message, truth};

/// A packet as its producer wrote it.
#[derive(Clone, Copy)]
pub(super) struct Submission {
    pub(super) block: &'static QueueBlock,
    pub(super) index: u64,
    pub(super) packet: Packet,
    /// Only the application's packets have one.
    pub(super) draw: Option<Draw>,
    /// The call that rang for it.
    pub(super) by: Site,
}

/// A packet as it reaches the device.
pub(super) struct Arrival {
    /// What it stands for, or beside.
    pub(super) submission: Submission,
    pub(super) packet: Packet,
    /// A tool has added it, so it takes no time.
    pub(super) is_added: bool,
}

pub(super) struct PacketJob {
    pub(super) block: &'static QueueBlock,
    pub(super) packet: Packet,
    /// The completion signal of the application's packet that it stands for, which a tool may have swapped.
    pub(super) submitted_with: hsa_signal_t,
    /// The index of the application's packet that it stands for.
    pub(super) index: Option<u64>,
    /// The index of the packet that it stands for or beside.
    pub(super) position: u64,
    /// How many packets reached the device before it.
    pub(super) arrival: u64,
    completion: Option<SignalId>,
    ticket: Ticket,
    /// The fault that falsifies its times.
    distortion: Option<&'static Injection>,
}

impl PacketJob {
    pub(super) fn id(&self) -> WorkId {
        WorkId::Packet { queue: self.block.id(), index: self.position }
    }

    fn record(&self) -> PacketExecuted {
        let body = self.packet.decode();
        let record = PacketExecuted::default()
            .queue(QueueId(self.block.id()))
            .index(self.index)
            .kind(kind(&body))
            .digest(digest::of_packet(&self.packet))
            .barrier_bit(self.packet.header().has_barrier())
            .arrival(self.arrival);
        let Body::Dispatch(dispatch) = body else { return record };
        record.kernel_object(Some(Handle(dispatch.kernel_object))).grid(grid(&dispatch))
    }
}

/// A GPU would fault on a handle that is no signal's address.
pub(super) fn signal(handle: hsa_signal_t) -> Result<SignalId, PacketFault> {
    signal_block::find(handle).map_err(|why| {
        PacketFault::unmapped(handle.handle, format_args!("names {:#x}, {why}", handle.handle))
    })
}

/// A step of a queue that takes no time and waits for no signal.
pub(super) fn instant(job: Job, slot: u64, order: Order) -> Work<Job> {
    Work { job, slot, order, dependencies: Vec::new(), need: Need::All, timing: Timing::default() }
}

/// The comparison behind an `hsa_signal_condition_t`.
impl From<hsa_signal_condition_t> for Comparison {
    fn from(condition: hsa_signal_condition_t) -> Self {
        match condition {
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_EQ => Self::Equal,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_NE => Self::NotEqual,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT => Self::Less,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_GTE => Self::AtLeast,
            _ => Self::Never,
        }
    }
}

/// The signals that a packet waits for.
pub(super) fn awaited(packet: &Packet) -> impl Iterator<Item = (hsa_signal_t, Condition)> + use<> {
    let mut handles = [hsa_signal_t::default(); 5];
    let mut condition = Condition::ZERO;
    match packet.body() {
        Body::ExtendedDispatch(_) => handles[0] = extended_dispatch::dependency(packet).unwrap_or_default(),
        Body::BarrierAnd(barrier) => handles = barrier.dep_signal,
        Body::BarrierOr(barrier) => handles = barrier.dep_signal,
        Body::BarrierValue(barrier) => {
            handles[0] = barrier.signal;
            let comparison = hsa_signal_condition_t(barrier.cond).into();
            condition = Condition { comparison, value: barrier.value, mask: barrier.mask };
        }
        _ => {}
    }
    handles.into_iter().filter(|handle| handle.handle != 0).map(move |handle| (handle, condition))
}

#[inline]
fn dependencies(packet: &Packet, body: &Body) -> Result<Vec<Dependency>, PacketFault> {
    let dependency = |(handle, condition)| Ok(Dependency { signal: signal(handle)?, condition });
    if let Body::Dispatch(_) = body { Ok(Vec::new()) } else { awaited(packet).map(dependency).collect() }
}

pub(super) fn grid(dispatch: &hsa_kernel_dispatch_packet_t) -> [u32; 3] {
    [dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z]
}

pub(super) fn workgroup(dispatch: &hsa_kernel_dispatch_packet_t) -> [u32; 3] {
    [dispatch.workgroup_size_x, dispatch.workgroup_size_y, dispatch.workgroup_size_z].map(u32::from)
}

fn kind(body: &Body) -> PacketKind {
    match body {
        Body::Dispatch(_) => PacketKind::Dispatch,
        Body::BarrierAnd(_) => PacketKind::BarrierAnd,
        Body::BarrierOr(_) => PacketKind::BarrierOr,
        Body::BarrierValue(_) => PacketKind::BarrierValue,
        _ => PacketKind::Other,
    }
}

impl Runtime {
    /// Gives the device a packet, which takes the next slot of the device's ring.
    pub(super) fn launch(&mut self, &Arrival { ref submission, packet, is_added }: &Arrival) {
        let (draw, by) = (submission.draw.filter(|_| !is_added), submission.by);
        let (queue, index) = (submission.block.id(), submission.index);
        let Some(processor) = self.queues.active(queue) else { return };
        let (agent, arrival) = (processor.agent, processor.written);
        processor.written += 1;
        let ticket = if is_added {
            self.hold_for_added_packet(submission, &packet, by)
        } else {
            self.hold_for_packet(submission, &packet, by)
        };
        let job = PacketJob {
            block: submission.block,
            packet,
            submitted_with: draw.map_or(packet, |_| submission.packet).completion_signal(),
            index: draw.map(|_| index),
            position: index,
            arrival,
            completion: None,
            ticket,
            distortion: None,
        };
        if let Err(fault) = self.start_job(submission, job, agent, draw) {
            self.report_packet(submission, &packet, by);
            // Earlier packets complete, and the read index stays on this one.
            let work = instant(fault.at(queue, index), arrival, Order::ALONE);
            let timing = draw.map(|draw| self.costs.barrier(draw)).unwrap_or_default();
            self.sim.submit(Lane::Queue(queue), Work { timing, ..work });
        }
    }

    /// Makes work of a packet, unless the device refuses it.
    #[inline]
    fn start_job(
        &mut self,
        submission: &Submission,
        mut job: PacketJob,
        agent: Agent,
        draw: Option<Draw>,
    ) -> Result<(), PacketFault> {
        let (lane, packet, body) = (Lane::Queue(job.block.id()), job.packet, job.packet.decode());
        let may_be_hit = draw.is_some() && !injection::configured().is_empty();
        self.check_packet(&body)?;
        if packet.completion_signal().handle != 0 {
            job.completion = Some(signal(packet.completion_signal())?);
        }
        if may_be_hit && let Body::Dispatch(dispatch) = &body {
            job.distortion = distortion::choose(self.kernel_name(dispatch));
        }
        let order = Order {
            after_earlier: packet.header().has_barrier(),
            before_later: !matches!(body, Body::Dispatch(_)),
        };
        let arrival = job.arrival;
        let mut work = Work {
            slot: arrival + 1,
            order,
            dependencies: dependencies(&packet, &body)?,
            need: if matches!(body, Body::BarrierOr(_)) { Need::Any } else { Need::All },
            timing: draw.map(|draw| self.timing(&body, draw)).unwrap_or_default(),
            job: Job::Packet(job),
        };
        if let Some(signal) = extended_dispatch::dependency(&packet) {
            let id = WorkId::Packet { queue: submission.block.id(), index: submission.index };
            self.await_dependency(lane, id, signal, &work)?;
        }
        if may_be_hit {
            self.afflict(submission, &mut work)?;
        }
        if let Body::Dispatch(dispatch) = &body
            && let Some(demand) = self.scratch_demand(agent, submission.index, dispatch)
        {
            let job = Job::Scratch { queue: submission.block, demand };
            self.sim.submit(lane, instant(job, arrival, Order { before_later: true, ..order }));
        }
        self.sim.submit(lane, work);
        Ok(())
    }

    /// Empty for a kernel that is not loaded.
    pub(super) fn kernel_name(&self, dispatch: &hsa_kernel_dispatch_packet_t) -> &[u8] {
        self.platform.kernel(dispatch.kernel_object).map_or(&[], |kernel| &kernel.name)
    }

    #[inline]
    fn timing(&self, body: &Body, draw: Draw) -> Timing {
        match body {
            Body::Dispatch(dispatch) => {
                let sizes = grid(dispatch).map(|size| u64::from(size.max(1)));
                let symbol = self.costs.depend_on_names().then(|| self.kernel_name(dispatch));
                let symbol =
                    symbol.inspect(|symbol| super::cost_patterns::note_dispatch(symbol)).unwrap_or_default();
                self.costs.kernel(draw, symbol, sizes.into_iter().fold(1, u64::saturating_mul))
            }
            _ => self.costs.barrier(draw),
        }
    }

    #[inline]
    pub(super) fn record_submission(&self, submission: &Submission, batch: u64, call: CallRef) {
        truth::record(|| {
            let (packet, body) = (submission.packet, submission.packet.decode());
            let record = PacketSubmitted::default()
                .queue(QueueId(submission.block.id()))
                .index(submission.index)
                .batch(batch)
                .time(self.sim.now().into())
                .call(Some(call))
                .raced(stores::are_racing(submission.block.doorbell().handle))
                .completion(truth::optional_signal(packet.completion_signal()))
                .dependencies(awaited(&packet).map(|(signal, _)| Handle(signal.handle)).collect())
                .barrier_bit(packet.header().has_barrier())
                .kind(kind(&body))
                .digest(digest::of_packet(&packet));
            match body {
                Body::Dispatch(dispatch) => record
                    .kernel_object(Some(Handle(dispatch.kernel_object)))
                    .kernel(self.kernel_name(&dispatch).into())
                    .grid(grid(&dispatch))
                    .workgroup(workgroup(&dispatch))
                    .lds_size(dispatch.group_segment_size)
                    .scratch_size(dispatch.private_segment_size),
                _ => record,
            }
        });
    }
}

fn note_vendor_packet(format: impl Display) {
    static SAID: Once = Once::new();
    SAID.call_once(|| {
        message::say(format_args!("vendor packets of format {format} complete without any effect"))
    });
}

impl Locked {
    #[inline]
    pub(super) fn finish_packet(&mut self, job: &PacketJob, times: Times) {
        match job.packet.decode() {
            Body::Dispatch(_) => self.finish_dispatch(job),
            Body::Vendor(format) => note_vendor_packet(format),
            _ => {}
        }
        self.complete_packet(job, times);
    }

    #[inline]
    fn finish_dispatch(&mut self, job: &PacketJob) {
        let runtime = &mut **self;
        runtime.is_skipping = runtime.machine.kernels == Kernels::Skip;
        if runtime.executor.any_is_suspended() {
            self.wake_kernels();
        }
        self.release_scratch(job.block, |index| index == job.position);
    }
}

impl Runtime {
    #[inline]
    fn complete_packet(&mut self, job: &PacketJob, times: Times) {
        self.in_flight.release(job.ticket);
        if truth::is_kept() || job.block.is_profiled() || !injection::configured().is_empty() {
            self.report_times(job, times);
        }
        self.note_completed(job.id(), job.submitted_with);
        job.completion.into_iter().for_each(|signal| self.complete(signal));
    }

    fn report_times(&mut self, job: &PacketJob, times: Times) {
        let mut span = truth::span(times.launched, times.ended);
        if let (Body::Dispatch(_), Some(index)) = (job.packet.decode(), job.index)
            && !injection::configured().is_empty()
        {
            span = self.predecessors.report(job.block.id(), index, span, job.distortion);
        }
        truth::record(|| job.record().span(span));
        if let Some(signal) = job.completion.filter(|_| job.block.is_profiled()) {
            block(signal).stamp(Stamps::Public, Nanos(span.start.0), Nanos(span.end.0));
            self.signals[signal].has_zero_times = span == Span::default();
        }
    }
}
