//! Taking packets from the ring. A doorbell only schedules them: their effects come at completion.

use hsalab_abi::aql::{Body, Header};
use hsalab_formats::truth::{CallRef, PacketRaced, PacketSubmitted};
use hsalab_formats::{Handle, QueueId};

use super::PacketProcessor;
use crate::call_site::CallSite;
use crate::costs::CostKey;
use crate::host_memory::{HostMemory, Ring};
use crate::packet::fields::{acquire_scope, awaited, decode, grid, kind, release_scope, workgroup};
use crate::packet::{DevicePacket, Matcher, Submission, digest};
use crate::truth;
use crate::work_id::WorkId;

impl<M: HostMemory> PacketProcessor<'_, M> {
    /// Submits a plain queue's published packets, up to the write index or the first slot that is not published. The
    /// doorbell's value plays no part, so producers may ring out of order. `site` is the call that has the device look.
    #[inline]
    pub(crate) fn submit_published(&mut self, site: CallSite) {
        if self.queue.originals.are_in_use() {
            return self.fetch(site).iter().for_each(|packet| self.launch(packet));
        }
        let batch = self.process.batches.next();
        while let Some(submission) = self.take_packet() {
            let submission = self.accept(submission, batch);
            self.launch(&DevicePacket { submission, packet: submission.packet, is_added: false });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_packet(&mut self) -> Option<Submission> {
        let index = self.queue.next_packet;
        if index >= self.queue.ring.write_index() {
            return None;
        }
        let packet = self.queue.ring.peek(index)?;
        self.queue.ring.set_header(index, Header::INVALID);
        self.queue.next_packet += 1;
        Some(Submission::new(index, packet, self.queue.rung_by))
    }

    /// Notes that a packet has been submitted. One of the application's is also logged, and gets the key to its costs.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accept(&mut self, mut submission: Submission, batch: u64) -> Submission {
        let (queue, index) = (self.queue.id, submission.index);
        self.signals.note_submitted(WorkId::Packet { queue, index }, submission.packet.completion_signal());
        if let Some(call) = submission.by.reference() {
            let ordinal = self.queue.ordinal.get_or_insert_with(|| {
                *self.queues_used += 1;
                *self.queues_used
            });
            submission.cost_key = Some(CostKey::Packet { queue: *ordinal, index });
            self.process.truth.record(|| self.submission_record(&submission, batch, call));
        }
        submission
    }

    #[inline(never)]
    fn submission_record(&self, submission: &Submission, batch: u64, call: CallRef) -> PacketSubmitted {
        let (packet, release) = (&submission.packet, self.release());
        let body = decode(packet, release);
        let record = PacketSubmitted::default()
            .queue(QueueId(self.queue.id))
            .index(submission.index)
            .batch(batch)
            .time(self.process.truth.shown(self.events.now()))
            .call(Some(call))
            .raced(self.signals.memory.is_doorbell_raced(self.queue.doorbell))
            .completion(truth::optional_signal(packet.completion_signal()))
            .dependencies(awaited(packet, release).map(|(signal, _)| Handle(signal.handle)).collect())
            .barrier_bit(packet.header().has_barrier())
            .acquire(acquire_scope(packet))
            .release(release_scope(packet))
            .kind(kind(&body))
            .digest(digest::of_packet(packet, release));
        match body {
            Body::Dispatch(dispatch) => record
                .kernel_object(Some(Handle(dispatch.kernel_object)))
                .kernel(self.platform.loader.kernel_name(dispatch.kernel_object).into())
                .grid(grid(&dispatch))
                .workgroup(workgroup(&dispatch))
                .lds_size(dispatch.group_segment_size)
                .scratch_size(dispatch.private_segment_size),
            _ => record,
        }
    }

    /// Copies the packets that the application's call at `site` is about to ring for, before any tool sees the call.
    pub fn note_doorbell(&mut self, site: CallSite) {
        let mut end = self.queue.ring.write_index();
        self.queue.originals.rung_by = Some(site);
        if let Some(wrapping) = &self.queue.originals.wrapping {
            end = end.max(wrapping.write_index);
        }
        self.copy_originals(end, site);
    }

    /// Submits the program's published packets before `end`, as far as that has not been done, and keeps their copies.
    fn copy_originals(&mut self, end: u64, by: CallSite) {
        let (batch, mut copied) = (self.process.batches.next(), 0);
        for index in self.queue.originals.end.max(self.queue.next_packet)..end.min(self.queue.end_of_ring()) {
            let Some(packet) = self.queue.ring.peek(index) else { break };
            self.queue.originals.end = index + 1;
            if self.queue.originals.is_programs(index) {
                let submission = self.accept(Submission::new(index, packet, by), batch);
                self.queue.originals.unfetched.push_back(submission);
                copied += 1;
            }
        }
        // Intercept handlers count what they are offered.
        if copied > 0 && self.queue.originals.wrapping.is_some() && self.queue.interceptors.is_empty() {
            self.process.tool_usage.count_batch(copied);
        }
    }

    /// Takes the published packets up to the write index, and tells which of the program's each stands for. Those of
    /// an intercept queue stay in their slots.
    pub(super) fn fetch(&mut self, site: CallSite) -> Vec<DevicePacket> {
        let (queue, first) = (&*self.queue, self.queue.next_packet);
        let limit = queue.ring.write_index().min(queue.end_of_ring());
        let packets = Vec::from_iter((first..limit).map_while(|index| queue.ring.peek(index)));
        let end = first + packets.len() as u64;
        let through_wrapper = queue.originals.rung_by.filter(|_| queue.originals.wrapping.is_some());
        self.copy_originals(end, through_wrapper.unwrap_or(queue.rung_by));

        let queue = &mut *self.queue;
        queue.next_packet = end;
        if queue.interception.is_none() {
            queue.empty_slots(first..end);
        }
        queue.originals.wrapping.iter_mut().for_each(|it| it.reserved.retain(|slots| slots.end > end));
        let unfetched = &mut queue.originals.unfetched;
        let originals = Vec::from_iter(std::iter::from_fn(|| unfetched.pop_front_if(|it| it.index < end)));
        for original in originals.iter().filter(|original| original.is_applications()) {
            // Another call than the one that rang for the packet may be fetching it.
            if original.by.reference() != site.reference()
                || self.signals.memory.is_doorbell_raced(queue.doorbell)
            {
                self.process
                    .truth
                    .record(|| PacketRaced::default().queue(QueueId(queue.id)).index(original.index));
            }
        }

        let matcher = Matcher::new(&originals, self.platform.release);
        let fetched = Vec::from_iter((first..).zip(packets).map(|(index, packet)| {
            let added = DevicePacket {
                submission: Submission::new(index, packet, queue.rung_by),
                packet,
                is_added: true,
            };
            (!originals.is_empty())
                .then(|| matcher.identify(packet))
                .filter(|it| !it.is_added)
                .unwrap_or(added)
        }));
        // A tool can rewrite packets at the doorbell without wrapping the write index.
        let rewritten = fetched.iter().filter(|it| it.is_added || it.packet != it.submission.packet).count();
        if rewritten > 0 && queue.originals.wrapping.is_none() && queue.interceptors.is_empty() {
            self.process.tool_usage.count_batch(rewritten);
        }
        fetched
    }
}
