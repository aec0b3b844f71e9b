//! What each kind of packet waits for and costs, once it has reached the device.

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::{hsa_kernel_dispatch_packet_t, hsa_signal_t};
use hsalab_sanitizer::Ticket;

use super::PacketProcessor;
use crate::costs::CostKey;
use crate::events::{Condition, Dependency, Need, Order, SignalId, Timing, Work};
use crate::faults::kernels::Failure;
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::packet::fields::{awaited, decode, dispatch_dependency, grid};
use crate::packet::{DevicePacket, PacketError, PacketJob, Submission, validate};
use crate::platform::loader::NAME_COLUMNS;
use crate::queues::scratch::Demand;
use crate::work_id::WorkId;

impl<M: HostMemory> PacketProcessor<'_, M> {
    /// Gives the device a packet, which takes the next slot of the device's ring.
    pub(super) fn launch(&mut self, device_packet: &DevicePacket) {
        let &DevicePacket { ref submission, packet, is_added } = device_packet;
        let (cost_key, arrival) = (submission.cost_key.filter(|_| !is_added), self.queue.arrivals);
        self.queue.arrivals += 1;
        let job = PacketJob {
            queue: self.queue.id,
            packet,
            submitted_with: if cost_key.is_some() { &submission.packet } else { &packet }.completion_signal(),
            index: submission.index,
            is_applications: cost_key.is_some(),
            arrival,
            completion: None,
            hold: self.hold_needs(device_packet),
            timestamp_fault: None,
        };
        if let Err(error) = self.start_job(submission, job, cost_key) {
            self.report_packet(submission, &packet);
            // Earlier packets complete, and the read index stays on this one.
            let work = Work::instant(self.error_job(submission.index, error), arrival, Order::ALONE);
            let timing = cost_key.map(|key| self.costs.barrier(key)).unwrap_or_default();
            self.events.submit(self.channel(), Work { timing, ..work });
        }
    }

    /// Makes work of a packet, unless the device refuses it.
    #[inline]
    fn start_job(
        &mut self,
        submission: &Submission,
        mut job: PacketJob,
        cost_key: Option<CostKey>,
    ) -> Result<(), PacketError> {
        let (packet, arrival) = (job.packet, job.arrival);
        let body = decode(&packet, self.release());
        validate::check(&body, &self.queue.agent, &self.platform.loader)?;
        if packet.completion_signal().handle != 0 {
            job.completion = Some(self.signal(packet.completion_signal())?);
        }
        let dispatch = if let Body::Dispatch(dispatch) = &body { Some(dispatch) } else { None };
        let may_be_hit = cost_key.is_some() && !self.process.faults.is_empty();
        if may_be_hit && let Some(dispatch) = dispatch {
            job.timestamp_fault = self.process.faults.hit_timestamps(self.kernel_name(dispatch));
        }
        let order = Order { after_earlier: packet.header().has_barrier(), before_later: dispatch.is_none() };
        let mut work = Work {
            slot: arrival + 1,
            order,
            dependencies: if dispatch.is_some() { Vec::new() } else { self.dependencies(&packet)? },
            need: if matches!(body, Body::BarrierOr(_)) { Need::Any } else { Need::All },
            timing: cost_key.map(|key| self.timing(dispatch, key)).unwrap_or_default(),
            job: Job::Packet(job),
        };
        if let Some(signal) = dispatch_dependency(&packet, self.release()) {
            self.await_dependency(submission.index, signal, &work)?;
        }
        if may_be_hit {
            self.inject_fault(submission, &mut work)?;
        }
        if let Some(demand) =
            dispatch.and_then(|it| Demand::of(&self.platform.loader, &self.queue.agent, submission.index, it))
        {
            let job = Job::Scratch { queue: self.queue.id, demand };
            self.events
                .submit(self.channel(), Work::instant(job, arrival, Order { before_later: true, ..order }));
        }
        if self.sanitizing.is_some() {
            self.tell_sanitizer(submission, &work);
        }
        self.events.submit(self.channel(), work);
        Ok(())
    }

    #[cold]
    fn tell_sanitizer(&mut self, submission: &Submission, work: &Work<Job>) {
        let (Job::Packet(job), release) = (&work.job, self.release()) else { return };
        let number = |handle| self.signals.find(handle).map(|signal| signal.0);
        let ticket = Ticket {
            origin: None,
            follows: Vec::new(),
            is_after_earlier: work.order.after_earlier,
            is_before_later: work.order.before_later,
            awaits: awaited(&job.packet, release).filter_map(|(handle, _)| number(handle)).collect(),
            completes: number(job.submitted_with).into_iter().collect(),
        };
        self.sanitizing
            .iter_mut()
            .for_each(|it| it.submit_packet(job, submission.by, ticket.clone(), self.platform));
    }

    /// A GPU would fault on a handle that is no signal's address.
    #[inline]
    fn signal(&self, signal: hsa_signal_t) -> Result<SignalId, PacketError> {
        let handle = signal.handle;
        let unmapped =
            |why| PacketError::new(Failure::Unmapped(handle), format_args!("names {handle:#x}, {why}"));
        self.signals.memory.find_signal(signal).map_err(unmapped)
    }

    fn dependencies(&self, packet: &Packet) -> Result<Vec<Dependency>, PacketError> {
        let dependency = |(handle, condition)| Ok(Dependency { signal: self.signal(handle)?, condition });
        awaited(packet, self.release()).map(dependency).collect()
    }

    fn kernel_name(&self, dispatch: &hsa_kernel_dispatch_packet_t) -> &[u8] {
        self.platform.loader.kernel_name(dispatch.kernel_object)
    }

    /// Any packet but a dispatch takes as long as a barrier.
    #[inline]
    fn timing(&self, dispatch: Option<&hsa_kernel_dispatch_packet_t>, key: CostKey) -> Timing {
        let Some(dispatch) = dispatch else { return self.costs.barrier(key) };
        let work_items =
            grid(dispatch).map(|size| u64::from(size.max(1))).into_iter().fold(1, u64::saturating_mul);
        let symbol = self.costs.depend_on_names().then(|| self.kernel_name(dispatch));
        let symbol = symbol.inspect(|symbol| self.process.cost_patterns.note_dispatch(symbol));
        self.costs.kernel(key, symbol.unwrap_or_default(), work_items)
    }

    /// Makes the queue wait for a signal before the extended `dispatch`, which is to be submitted next. As on hardware,
    /// that holds later packets back too, and is no part of the kernel's time.
    #[cold]
    fn await_dependency(
        &mut self,
        index: u64,
        signal: hsa_signal_t,
        dispatch: &Work<Job>,
    ) -> Result<(), PacketError> {
        let dependencies = vec![Dependency { signal: self.signal(signal)?, condition: Condition::ZERO }];
        let timing = Timing { latency: dispatch.timing.latency, ..Timing::default() };
        let job = Job::Dependency(WorkId::Packet { queue: self.queue.id, index });
        // The packet keeps its slot until the kernel is launched.
        let step = Work::instant(
            job,
            dispatch.slot.saturating_sub(1),
            Order { before_later: true, ..dispatch.order },
        );
        self.events.submit(self.channel(), Work { dependencies, timing, ..step });
        Ok(())
    }

    /// Gives one of the application's dispatches the first configured fault that hits it. A fault goes by the name of
    /// the kernel that the application submitted, even if a tool has put another in its place.
    #[cold]
    fn inject_fault(&mut self, submission: &Submission, work: &mut Work<Job>) -> Result<(), PacketError> {
        let Body::Dispatch(dispatch) = decode(&submission.packet, self.release()) else { return Ok(()) };
        let symbol = self.kernel_name(&dispatch);
        let Some((injection, failure)) = self.process.faults.hit_kernel(symbol) else { return Ok(()) };
        let name = self.platform.loader.readable_kernel_name(dispatch.kernel_object, NAME_COLUMNS);
        let problem = format!("runs {name} into the injected fault {}", injection.fault.name());
        let error =
            PacketError { failure, problem, injected: Some((injection.id, submission.by.reference())) };
        let Failure::Endless = error.failure else { return Err(error) };
        // This step logs the fault if, and when, the queue comes to the kernel.
        let order = Order { before_later: true, ..work.order };
        let step = Work::instant(self.error_job(submission.index, error), work.slot - 1, order);
        self.events.submit(self.channel(), step);
        // Work that needs any one of no dependencies never starts.
        (work.dependencies, work.need) = (Vec::new(), Need::Any);
        Ok(())
    }

    fn error_job(&self, index: u64, error: PacketError) -> Job {
        Job::Error { queue: self.queue.id, index, error: Box::new(error) }
    }
}
