//! Moving the clock: what each event does, and the effects that follow from it.

use hsalab_abi::aql::Body;

use super::Model;
use crate::call_site::CallerKind;
use crate::copies::{CopyEngine, CopyJob, Overrun};
use crate::effect::{Effect, Notice, RingReason};
use crate::events::{Channel, Observed, Outcome, Times};
use crate::faults::delays::Late;
use crate::faults::kernels::Failure;
use crate::handlers::{Handler, ReadyHandler};
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::packet::fields::decode;
use crate::packet::{PacketError, PacketJob};
use crate::queues::MemoryFault;
use crate::queues::scratch::Demand;
use crate::time::Nanos;

impl<M: HostMemory> Model<M> {
    /// The true virtual time.
    #[inline]
    pub fn now(&self) -> Nanos {
        self.events.now()
    }

    /// When the next event is due. With none, only the program can make anything happen.
    #[inline]
    pub fn next_event(&self) -> Option<Nanos> {
        self.events.next_event()
    }

    /// How long one of the application's calls takes.
    #[inline]
    pub fn call_cost(&self) -> Nanos {
        self.costs.call()
    }

    /// Moves the clock towards `time`, but never past an event.
    #[inline]
    pub fn idle_until(&mut self, time: Nanos) {
        self.events.idle_until(time);
    }

    /// Jumps to the next event and runs it. Where kernels execute, ask for a [due one](Self::due_kernel) first.
    #[inline]
    pub fn run_event(&mut self) {
        match self.events.step() {
            Some(Outcome::Freed { channel: Channel::Queue(queue), slot }) => self.free_slots(queue, slot),
            Some(Outcome::Alarm) => self.effects.extend(self.handlers.release_oldest().map(Effect::CallBack)),
            Some(Outcome::Finished { job, times }) => match job {
                Job::Packet(job) => self.finish_packet(&job, times),
                Job::Copy(job) => self.finish_copy(&job, times),
                Job::Prefetch(job) => self.finish_prefetch(&job),
                Job::Dependency(_) => {}
                Job::Scratch { queue, demand } => self.provide_scratch(queue, demand),
                Job::Error { queue, index, error } => self.reach_error(queue, index, *error),
                Job::Retry { queue } => self.notify(Notice::RingDoorbell(queue, RingReason::RetryBarrier)),
            },
            _ => {}
        }
    }

    /// Whether [`next_effect`](Self::next_effect) has anything to look at.
    #[inline]
    pub fn may_have_effects(&self) -> bool {
        self.events.has_woken() || !self.effects.is_empty()
    }

    /// The oldest effect that has not been taken. Take them all before the clock moves, since a handler's delay counts
    /// from here.
    pub fn next_effect(&mut self) -> Option<Effect> {
        while self.effects.is_empty() {
            let (watch, values) = self.events.take_woken()?;
            match self.handlers.armed.remove(&watch) {
                Some(handler) => self.trigger_handler(handler, &values),
                None => return Some(Effect::Wake(watch, values)),
            }
        }
        self.effects.pop_front()
    }

    fn notify(&mut self, notice: Notice) {
        self.effects.push_back(Effect::Notify(notice));
    }

    fn trigger_handler(&mut self, handler: Handler, values: &Observed) {
        let value = values.first().copied().flatten().unwrap_or_default();
        let (generation, delay) = (self.generation_of(&handler), self.delay_of(&handler));
        let ready = ReadyHandler { handler, value, generation };
        if delay == Nanos(0) {
            self.effects.push_back(Effect::CallBack(ready));
        } else {
            let time = self.handlers.delay(ready, self.events.now() + delay);
            self.events.set_alarm(time);
        }
    }

    /// How long after its signal a handler runs. A tool's costs nothing, unless a fault makes it late.
    fn delay_of(&mut self, handler: &Handler) -> Nanos {
        if handler.trigger.is_none() {
            return Nanos(0);
        }
        self.process.faults.record_delay(Late::Handlers);
        let injected = self.process.faults.delay(Late::Handlers).unwrap_or_default();
        match handler.owner {
            CallerKind::Tool => injected,
            CallerKind::Application => injected + self.costs.handler(self.handlers.count_run()),
        }
    }

    #[inline]
    fn free_slots(&mut self, id: u64, before: u64) {
        if !self.process.faults.is_empty() {
            self.process.faults.record_delay(Late::ReadIndex);
        }
        if self.queues.on_gpus.get_mut(id).is_some_and(|queue| queue.free_slots_before(before)) {
            self.notify(Notice::RingDoorbell(id, RingReason::Other));
        }
    }

    #[inline]
    fn finish_packet(&mut self, job: &PacketJob, times: Times) {
        let body = decode(&job.packet, self.platform.release);
        match body {
            Body::Dispatch(_) if self.kernels.any_is_suspended() => self.wake_kernels(),
            Body::Vendor(format) => self.process.say_once(
                &self.process.has_mentioned_vendor_packets,
                format_args!("vendor packets of format {format} complete without any effect"),
            ),
            _ => {}
        }
        let Some(mut processor) = self.packet_processor(job.queue) else { return };
        let freed =
            processor.queue.scratch.release(|index| index == job.index && matches!(body, Body::Dispatch(_)));
        processor.complete(job, times);
        if let Some(event) = freed {
            let queue = processor.queue.reference();
            self.notify(Notice::Scratch(queue, event));
        }
    }

    fn finish_copy(&mut self, job: &CopyJob, times: Times) {
        if let Some(sanitizing) = &mut self.sanitizing {
            sanitizing.end_copy(job.id, &job.transfers(), job.mode, &self.platform);
        }
        let Err(Overrun { address, extent }) = self.copy_processor().complete(job, times) else {
            self.events.signal_changed(job.completion);
            return self.wake_kernels();
        };
        let cause =
            format!("an async copy of {extent} bytes at {address:#x} overruns its memory, or that was freed");
        match job.engine {
            CopyEngine::Host => self.notify(Notice::HostCopyOverrun(cause)),
            CopyEngine::Kernel(gpu) | CopyEngine::Dma(gpu, _) => {
                self.report_memory_fault(MemoryFault::unmapped(gpu, address as u64), &cause);
            }
        }
    }

    fn provide_scratch(&mut self, id: u64, demand: Demand) {
        let Some(queue) = self.queues.active(id) else { return };
        let Some(gpu) = queue.agent.gpu() else { return };
        let freed = queue.scratch.release(|_| true);
        let provided = queue.scratch.provide(gpu.profile, demand, self.scratch_limits.get(queue.agent));
        let queue = queue.reference();
        freed.into_iter().chain(provided).for_each(|event| self.notify(Notice::Scratch(queue, event)));
    }

    /// Stops a queue that has come to a packet that it cannot go past.
    fn reach_error(&mut self, queue: u64, index: u64, error: PacketError) {
        let cause = format!("packet {index} of queue {queue} {}", error.problem);
        if let Some((injection, call)) = error.injected {
            self.process.faults[injection].record(&cause, call);
            // The program may be about to abort, or to be killed.
            self.process.truth.log.flush();
        }
        self.fail_queue(queue, error.failure, &cause);
    }

    /// Stops a queue for good, and has the program told as ROCr would. An endless kernel stops nothing: it never ends.
    pub(super) fn fail_queue(&mut self, id: u64, failure: Failure, cause: &str) {
        let Some(queue) = self.queues.active(id) else { return };
        match failure {
            Failure::Endless => return,
            Failure::Refused(status) => {
                queue.error = Some(status);
                let (callback, name) = (queue.on_error.clone(), status.name().unwrap_or("an error"));
                self.process.truth.say(format_args!("{cause}; the queue stops with {name}"));
                self.notify(Notice::QueueError { queue: id, status, callback });
            }
            Failure::Unmapped(address) => {
                let fault = *queue.memory_fault.insert(MemoryFault::unmapped(queue.agent, address));
                self.report_memory_fault(fault, cause);
            }
            Failure::ReadOnly(address) => {
                let fault = *queue.memory_fault.insert(MemoryFault::read_only(queue.agent, address));
                self.report_memory_fault(fault, cause);
            }
        }
        self.halt_queue(id);
    }

    fn report_memory_fault(&mut self, fault: MemoryFault, cause: &str) {
        let (node, address) = (fault.agent.node, fault.address);
        let report = format!("memory access fault by GPU node {node} on address {address:#x}: {cause}");
        self.notify(Notice::MemoryFault { fault, report });
    }
}
