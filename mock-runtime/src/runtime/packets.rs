//! What each kind of AQL packet waits for, costs and does.

use std::fmt::Display;
use std::sync::Once;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;
use hsalab_formats::truth::{CallRef, PacketExecuted, PacketKind, PacketSubmitted};
use hsalab_formats::{Handle, QueueId, Span};

use super::{Job, Runtime};
use crate::boundary::stores;
use crate::os::queue_block::QueueBlock;
use crate::os::signal_block::{self, Stamps, block};
use crate::platform::Kernel;
use crate::sim::{Comparison, Condition, Dependency, Draw, Lane, Need, Order, SignalId, Times, Timing, Work};
use crate::{Kernels, message, truth};

/// A packet as its producer wrote it.
pub(super) struct Submission {
    pub(super) block: &'static QueueBlock,
    pub(super) index: u64,
    pub(super) packet: Packet,
    /// Only the application's packets have one.
    pub(super) draw: Option<Draw>,
}

pub(super) struct PacketJob {
    block: &'static QueueBlock,
    packet: Packet,
    /// The index of the application's packet that it stands for.
    index: Option<u64>,
    completion: Option<SignalId>,
}

impl Submission {
    /// Stops the program over a packet that would fault a real queue.
    fn fault(&self, problem: impl Display) -> ! {
        message::stop(format_args!("packet {} of queue {} {problem}", self.index, self.block.id()))
    }

    fn signal(&self, handle: hsa_signal_t) -> SignalId {
        signal_block::find(handle)
            .unwrap_or_else(|why| self.fault(format_args!("names {:#x}, {why}", handle.handle)))
    }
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
fn awaited(body: &Body) -> impl Iterator<Item = (hsa_signal_t, Condition)> {
    let mut handles = [hsa_signal_t::default(); 5];
    let mut condition = Condition::ZERO;
    match body {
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

fn grid(dispatch: &hsa_kernel_dispatch_packet_t) -> [u32; 3] {
    [dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z]
}

impl Runtime {
    /// Gives the device the submitted packet, or what a tool made of it.
    pub(super) fn launch_as(&mut self, submission: &Submission, packet: Packet) {
        self.launch(submission, packet, submission.draw, submission.index + 1);
    }

    /// Gives the device a packet that a tool added. It takes no time and frees no slot.
    pub(super) fn launch_beside(&mut self, submission: &Submission, packet: Packet) {
        self.launch(submission, packet, None, submission.index);
    }

    /// Frees the slot of a packet that no interceptor passed on, after those before it.
    pub(super) fn skip_slot(&mut self, submission: &Submission) {
        let (job, slot, timing) = (Job::Nothing, submission.index + 1, Timing::default());
        let work = Work { job, slot, order: Order::FREE, dependencies: Vec::new(), need: Need::All, timing };
        self.sim.submit(Lane::Queue(submission.block.id()), work);
    }

    fn launch(&mut self, submission: &Submission, packet: Packet, draw: Option<Draw>, slot: u64) {
        let queue = submission.block.id();
        if self.queues.active(queue).is_none() {
            return;
        }
        let body = packet.body();
        self.check_packet(submission, &body);
        let completion = Some(packet.completion_signal()).filter(|handle| handle.handle != 0);
        let job = PacketJob {
            block: submission.block,
            packet,
            index: draw.map(|_| submission.index),
            completion: completion.map(|handle| submission.signal(handle)),
        };
        let dependency = |(handle, condition)| Dependency { signal: submission.signal(handle), condition };
        let work = Work {
            job: Job::Packet(job),
            slot,
            order: Order {
                after_earlier: packet.header().has_barrier(),
                before_later: !matches!(body, Body::Dispatch(_)),
            },
            dependencies: awaited(&body).map(dependency).collect(),
            need: if matches!(body, Body::BarrierOr(_)) { Need::Any } else { Need::All },
            timing: draw.map(|draw| self.timing(&body, draw)).unwrap_or_default(),
        };
        self.sim.submit(Lane::Queue(queue), work);
    }

    fn check_packet(&self, submission: &Submission, body: &Body) {
        match body {
            Body::Dispatch(dispatch) => _ = self.kernel_of(submission, dispatch),
            Body::BarrierAnd(_) | Body::BarrierOr(_) | Body::BarrierValue(_) | Body::Vendor(_) => {}
            _ => submission.fault("has a type that a GPU does not process"),
        }
    }

    fn kernel_of(&self, submission: &Submission, dispatch: &hsa_kernel_dispatch_packet_t) -> &Kernel {
        self.platform.kernel(dispatch.kernel_object).unwrap_or_else(|| {
            submission
                .fault(format_args!("dispatches {:#x}, which is no loaded kernel", dispatch.kernel_object))
        })
    }

    fn timing(&self, body: &Body, draw: Draw) -> Timing {
        match body {
            Body::Dispatch(dispatch) => {
                let sizes = grid(dispatch).map(|size| u64::from(size.max(1)));
                self.costs.kernel(draw, sizes.into_iter().fold(1, u64::saturating_mul))
            }
            _ => self.costs.barrier(draw),
        }
    }

    pub(super) fn finish_packet(&mut self, job: &PacketJob, times: Times) {
        self.execute(&job.packet);
        let span = Span::new(times.launched.0, times.ended.0);
        truth::record(|| {
            PacketExecuted::default().queue(QueueId(job.block.id())).index(job.index).span(span)
        });
        if let Some(signal) = job.completion {
            if job.block.is_profiled() {
                block(signal).stamp(Stamps::Public, times.launched, times.ended);
            }
            self.complete(signal);
        }
    }

    /// Gives a packet its effect on memory. None has any, so this says which were meant to.
    fn execute(&self, packet: &Packet) {
        static KERNELS: Once = Once::new();
        static VENDOR_PACKETS: Once = Once::new();
        match packet.body() {
            Body::Dispatch(_) if self.machine.kernels != Kernels::Skip => KERNELS.call_once(|| {
                message::say("kernels take time but do not execute; --kernels skip accepts this");
            }),
            Body::Vendor(format) => VENDOR_PACKETS.call_once(|| {
                message::say(format_args!("vendor packets of format {format} complete without any effect"));
            }),
            _ => {}
        }
    }

    pub(super) fn record_submission(&self, submission: &Submission, batch: u64, call: CallRef) {
        truth::record(|| {
            let (packet, body) = (submission.packet, submission.packet.body());
            let record = PacketSubmitted::default()
                .queue(QueueId(submission.block.id()))
                .index(submission.index)
                .batch(batch)
                .time(self.sim.now().into())
                .call(Some(call))
                .raced(stores::are_racing(submission.block.doorbell().handle))
                .completion(truth::optional_signal(packet.completion_signal()))
                .dependencies(awaited(&body).map(|(signal, _)| Handle(signal.handle)).collect())
                .barrier_bit(packet.header().has_barrier());
            match body {
                Body::Dispatch(dispatch) => record
                    .kind(PacketKind::Dispatch)
                    .kernel(self.kernel_of(submission, &dispatch).name.as_ref().into())
                    .grid(grid(&dispatch))
                    .workgroup(
                        [dispatch.workgroup_size_x, dispatch.workgroup_size_y, dispatch.workgroup_size_z]
                            .map(u32::from),
                    )
                    .lds_size(dispatch.group_segment_size)
                    .scratch_size(dispatch.private_segment_size),
                Body::BarrierAnd(_) => record.kind(PacketKind::BarrierAnd),
                Body::BarrierOr(_) => record.kind(PacketKind::BarrierOr),
                Body::BarrierValue(_) => record.kind(PacketKind::BarrierValue),
                _ => record.kind(PacketKind::Other),
            }
        });
    }
}
