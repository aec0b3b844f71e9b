//! The end of a packet: its record, its times and its completion signal.

use hsalab_abi::aql::Body;
use hsalab_formats::truth::PacketExecuted;
use hsalab_formats::{Handle, QueueId, Span};
use hsalab_sanitizer::WorkKey;

use super::PacketProcessor;
use crate::events::Times;
use crate::host_memory::{HostMemory, Ring, Stamps};
use crate::packet::fields::{acquire_scope, decode, grid, kind, release_scope};
use crate::packet::{PacketJob, digest};

impl<M: HostMemory> PacketProcessor<'_, M> {
    /// The signal comes last, since the program may act on it at once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn complete(&mut self, job: &PacketJob, times: Times) {
        self.in_flight.release(job.hold);
        let process = self.process;
        if self.queue.ring.is_profiled() || !process.faults.is_empty() || process.truth.log.wants_records() {
            self.report_times(job, times);
        }
        if let Some(sanitizing) = self.sanitizing {
            sanitizing.end(WorkKey::Packet { queue: job.queue, arrival: job.arrival }, self.platform);
        }
        self.signals.note_completed(job.id(), job.submitted_with);
        if let Some(signal) = job.completion {
            self.signals.memory.decrement(signal);
            self.events.signal_changed(signal);
        }
    }

    #[inline(never)]
    fn report_times(&mut self, job: &PacketJob, times: Times) {
        let (process, body) = (self.process, decode(&job.packet, self.release()));
        let mut span = process.truth.span(times.launched, times.ended);
        if job.is_applications && matches!(body, Body::Dispatch(_)) {
            let fault = job.timestamp_fault.map(|id| &process.faults[id]);
            span = self.queue.previous_kernel.report(job.queue, job.index, span, fault);
        }
        process.truth.record(|| {
            let record = PacketExecuted::default()
                .queue(QueueId(job.queue))
                .index(job.is_applications.then_some(job.index))
                .kind(kind(&body))
                .digest(digest::of_packet(&job.packet, self.release()))
                .barrier_bit(job.packet.header().has_barrier())
                .acquire(acquire_scope(&job.packet))
                .release(release_scope(&job.packet))
                .arrival(job.arrival)
                .span(span);
            let Body::Dispatch(dispatch) = &body else { return record };
            record.kernel_object(Some(Handle(dispatch.kernel_object))).grid(grid(dispatch))
        });
        if let Some(signal) = job.completion.filter(|_| self.queue.ring.is_profiled()) {
            self.signals.memory.stamp(signal, Stamps::Public, span);
            self.signals[signal].has_zero_times = span == Span::default();
        }
    }
}
