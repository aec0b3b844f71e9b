//! What happens when device work goes wrong: queue errors, and memory faults.
//!
//! Whatever finds a fault calls [`Locked::fail_queue`] or [`Locked::report_memory_fault`]. Both tell the
//! program on the handler thread, and abort it as ROCr does if it has not asked to be told.

use std::fmt::Display;
use std::time::Duration;

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;
use hsalab_formats::Name;
use hsalab_formats::truth::CallRef;
use hsalab_os::time;

use super::extended_dispatch::Decode;
use super::handlers::Handler;
use super::injection::{self, Injection};
use super::packets::{Submission, instant};
use super::{Job, Locked, Runtime};
use crate::api::Status;
use crate::boundary::callback::{SystemEvent, SystemEventHandler};
use crate::boundary::caller::Origin;
use crate::boundary::tools;
use crate::platform::Agent;
use crate::platform::profile::limits::{GROUP_SEGMENT_SIZE, WORKGROUP_SIZE};
use crate::sim::{Lane, Need, Order, Work};
use crate::{Fault, message, truth};

/// The most scratch memory that a work-item can have.
pub(crate) const MAX_PRIVATE_SEGMENT: u32 = 262_128;

/// What an injected memory fault says that the kernel touched.
const WILD_ADDRESS: u64 = 0xdead_0000;

/// Why a queue cannot go past a packet.
pub(super) struct PacketFault {
    kind: FaultKind,
    /// Ends the sentence "packet 3 of queue 1 ...".
    pub(super) problem: String,
    /// The configured fault behind it, and the call that submitted the packet.
    injected: Option<(&'static Injection, Option<CallRef>)>,
}

enum FaultKind {
    /// The packet processor refuses the packet, and ROCr reports that with this status.
    Refused(Status),
    /// The packet makes the GPU touch this address, where nothing is.
    Unmapped(u64),
    /// The kernel starts and never ends.
    Endless,
}

impl PacketFault {
    /// The job that stands for it at a packet.
    pub(super) fn at(self, queue: u64, index: u64) -> Job {
        Job::Fault { queue, index, fault: Box::new(self) }
    }

    fn refused(status: Status, problem: impl Display) -> Self {
        Self { kind: FaultKind::Refused(status), problem: problem.to_string(), injected: None }
    }

    pub(super) fn unmapped(address: u64, problem: impl Display) -> Self {
        Self { kind: FaultKind::Unmapped(address), problem: problem.to_string(), injected: None }
    }
}

/// An access that a GPU's page tables do not allow.
#[derive(Clone, Copy)]
pub(crate) struct MemoryFault {
    pub(crate) agent: Agent,
    pub(crate) address: u64,
    pub(crate) reason: hsa_amd_memory_fault_reason_t,
}

impl MemoryFault {
    pub(crate) fn unmapped(agent: Agent, address: u64) -> Self {
        Self { agent, address, reason: hsa_amd_memory_fault_reason_t::HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT }
    }
}

impl Runtime {
    /// Gives one of the application's dispatches the first configured fault that hits it.
    pub(super) fn afflict(
        &mut self,
        submission: &Submission,
        work: &mut Work<Job>,
    ) -> Result<(), PacketFault> {
        let Some(fault) = self.choose_fault(submission) else { return Ok(()) };
        let FaultKind::Endless = fault.kind else { return Err(fault) };
        // This step logs the fault if, and when, the queue comes to the kernel.
        let (queue, index) = (submission.block.id(), submission.index);
        let order = Order { before_later: true, ..work.order };
        self.sim.submit(Lane::Queue(queue), instant(fault.at(queue, index), work.slot - 1, order));
        // Of no dependencies, none is ever met.
        (work.dependencies, work.need) = (Vec::new(), Need::Any);
        Ok(())
    }

    fn choose_fault(&mut self, submission: &Submission) -> Option<PacketFault> {
        let Body::Dispatch(dispatch) = submission.packet.decode() else { return None };
        let call = submission.by.reference();
        let symbol = self.kernel_name(&dispatch);
        let hits = injection::configured().iter().filter_map(|injection| {
            let (kernels, when, kind) = match injection.fault {
                Fault::EndlessKernel { kernel, when } => (kernel, when, FaultKind::Endless),
                Fault::QueueError { kernel, status, when } => (kernel, when, FaultKind::Refused(*status)),
                Fault::MemoryFault { kernel, when } => (kernel, when, FaultKind::Unmapped(WILD_ADDRESS)),
                _ => return None,
            };
            injection.hits_kernel(kernels, *when, symbol).then_some((injection, kind))
        });
        // Every fault counts the dispatch, whichever wins.
        let (injection, kind) = hits.reduce(|first, _| first)?;
        let problem =
            format!("runs {} into the injected fault {}", Name::from(symbol), injection.fault.name());
        Some(PacketFault { kind, problem, injected: Some((injection, call)) })
    }

    /// Makes the checks of a GPU's packet processor.
    #[inline]
    pub(super) fn check_packet(&self, body: &Body) -> Result<(), PacketFault> {
        match body {
            Body::Dispatch(dispatch) => self.check_dispatch(dispatch),
            Body::ExtendedDispatch(dispatch) => Err(PacketFault::refused(
                Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS,
                format_args!(
                    "has a grid of {:?} work-items, and no side may exceed {}",
                    dispatch.grid_size(),
                    u32::MAX
                ),
            )),
            Body::BarrierAnd(_) | Body::BarrierOr(_) | Body::BarrierValue(_) | Body::Vendor(1..) => Ok(()),
            _ => Err(PacketFault::refused(
                Status::HSA_STATUS_ERROR_INVALID_PACKET_FORMAT,
                "has a type that a GPU does not process",
            )),
        }
    }

    /// Of several faults, the one that comes first here is the one that ROCr reports.
    fn check_dispatch(&self, dispatch: &hsa_kernel_dispatch_packet_t) -> Result<(), PacketFault> {
        let dimensions = usize::from(Packet::from(*dispatch).setup() & 0b11);
        let workgroup = [dispatch.workgroup_size_x, dispatch.workgroup_size_y, dispatch.workgroup_size_z];
        let work_items: u64 = workgroup[..dimensions].iter().copied().map(u64::from).product();
        let (lds, scratch) = (dispatch.group_segment_size, dispatch.private_segment_size);
        let (status, problem) = if dimensions == 0 {
            (Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "has a grid of no dimensions".to_owned())
        } else if lds as usize > GROUP_SEGMENT_SIZE {
            let problem = format!("asks for {lds} bytes of LDS, and there are {GROUP_SEGMENT_SIZE}");
            (Status::HSA_STATUS_ERROR_INVALID_ALLOCATION, problem)
        } else if self.platform.kernel(dispatch.kernel_object).is_none() {
            let problem = format!("dispatches {:#x}, which is no loaded kernel", dispatch.kernel_object);
            (Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT, problem)
        } else if !(1..=WORKGROUP_SIZE.into()).contains(&work_items) {
            let problem = format!("has workgroups of {work_items} work-items, not 1 to {WORKGROUP_SIZE}");
            (Status::HSA_STATUS_ERROR_INVALID_ARGUMENT, problem)
        } else if scratch > MAX_PRIVATE_SEGMENT {
            let problem = format!("asks for {scratch} bytes of scratch, more than {MAX_PRIVATE_SEGMENT}");
            (Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES, problem)
        } else {
            return Ok(());
        };
        Err(PacketFault::refused(status, problem))
    }
}

impl Locked {
    /// Stops a queue that has come to a faulty packet.
    pub(super) fn reach_fault(&mut self, queue: u64, index: u64, fault: PacketFault) {
        let cause = format!("packet {index} of queue {queue} {}", fault.problem);
        if let Some((injection, call)) = fault.injected {
            injection.record(&cause, call);
            // The program may be about to abort, or to be killed.
            truth::flush();
        }
        match fault.kind {
            FaultKind::Endless => {}
            FaultKind::Refused(status) => self.fail_queue(queue, status, cause),
            FaultKind::Unmapped(address) => self.fail_queue_at_address(queue, address, cause),
        }
    }

    /// Stops a queue whose work has touched an address where nothing is, and reports the memory fault.
    pub(super) fn fail_queue_at_address(&mut self, queue: u64, address: u64, cause: impl Display) {
        let Some(processor) = self.queues.active(queue) else { return };
        let fault = *processor.memory_fault.insert(MemoryFault::unmapped(processor.agent, address));
        self.halt_queue(queue);
        self.report_memory_fault(fault, cause);
    }

    /// Stops a queue for good, and calls its error callback.
    pub(crate) fn fail_queue(&mut self, queue: u64, status: Status, cause: impl Display) {
        let Some(processor) = self.queues.active(queue) else { return };
        let on_error = processor.on_error;
        processor.error = Some(status);
        self.halt_queue(queue);
        let report = format!("{cause}; the queue stops with {}", status.name().unwrap_or("an error"));
        message::say(report);
        if on_error.is_none() && aborts_on_queue_errors() {
            _ = self.unlocked(abort_when_traced_so_far);
            std::process::abort();
        }
        let Some(on_error) = on_error else { return };
        self.add_handler(Handler::once(on_error.origin, move || {
            // An earlier handler may have destroyed the queue.
            let block = super::lock().ok().and_then(|runtime| Some(runtime.queues.by_id.get(queue)?.block));
            block.into_iter().for_each(|block| on_error.call(status, block));
        }));
    }

    /// Offers a fault to every system event handler, and aborts the program unless one accepts it. The
    /// caller abandons the work that faulted.
    pub(crate) fn report_memory_fault(&mut self, fault: MemoryFault, cause: impl Display) {
        let MemoryFault { agent, address, reason } = fault;
        let report =
            format!("memory access fault by GPU node {} on address {address:#x}: {cause}", agent.node);
        let handlers = self.system_event_handlers.clone();
        let event = SystemEvent::MemoryFault(hsa_amd_gpu_memory_fault_info_t {
            agent: agent.handle,
            virtual_address: address,
            fault_reason_mask: reason.0,
        });
        self.add_handler(Handler::once(Origin::Application, move || {
            // First, since a handler may end the program, as OpenMP's does.
            message::say(&report);
            if SystemEventHandler::offer(&handlers, event).is_err() {
                abort_when_traced_so_far();
            }
        }));
    }

    /// Tells the system event handlers, on this thread, that the last `hsa_shut_down` has begun.
    pub(crate) fn announce_shutdown(self) {
        if self.machine.rocm >= hsalab_abi::Release::V7_2 {
            let handlers = self.system_event_handlers.clone();
            drop(self);
            // No answer can stop a shutdown.
            let _ = SystemEventHandler::offer(&handlers, SystemEvent::Shutdown);
        }
    }
}

/// Aborts as ROCr does, after time for a tracer's periodic flush: a short run would otherwise leave an empty
/// trace. The lock must be free, since that flush makes calls.
fn abort_when_traced_so_far() {
    const GRACE: Duration = Duration::from_millis(750);
    if tools::are_loaded() {
        time::pause(GRACE);
    }
    truth::flush();
    std::process::abort()
}

/// With its message turned off, ROCr's default handler does not abort either.
fn aborts_on_queue_errors() -> bool {
    std::env::var_os("HSA_ENABLE_QUEUE_FAULT_MESSAGE").is_none_or(|value| value != "0")
}
