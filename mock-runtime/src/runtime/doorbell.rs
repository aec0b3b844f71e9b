//! Taking packets from a ring. A doorbell only schedules them: their effects come at completion.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hsalab_abi::aql::Header;
use hsalab_formats::QueueId;
use hsalab_formats::truth::{CallRef, PacketRaced};

use super::deadlock::WorkId;
use super::lock::Bell;
use super::packets::Submission;
use super::queues::Kind;
use super::{Cause, Locked, Runtime, injection, intercept};
use crate::Fault;
use crate::api::Result;
use crate::boundary::{caller, stores};
use crate::os::signal_block::block;
use crate::sim::Draw;
use crate::{misuse, truth};

/// How long a thread sleeps before it checks that a queue which it waits for still exists.
const NAP: Duration = Duration::from_millis(10);

/// Numbers go on across a shutdown. The caller holds the lock.
fn next_batch() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.store(LAST.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    LAST.load(Ordering::Relaxed)
}

/// An interceptor may credit a store that began after the packet was taken. Such a store is still in progress, since it
/// waits for its turn to ring.
fn record_race(submission: &Submission) {
    if stores::are_racing(submission.block.doorbell().handle) {
        truth::record(|| {
            PacketRaced::default().queue(QueueId(submission.block.id())).index(submission.index)
        });
    }
}

impl Locked {
    /// Submits a queue's published packets, up to the write index or the first slot that is not published. The
    /// doorbell's value plays no part, so producers may ring out of order. `call` is the application's, unless a
    /// tool rings.
    #[inline]
    pub(crate) fn ring(&mut self, queue: u64, call: Option<CallRef>) -> Result {
        let runtime = &mut **self;
        let Some(processor) = runtime.queues.active(queue) else { return Ok(()) };
        if !processor.interceptors.is_empty() {
            return self.ring_interceptors(queue, call);
        }
        processor.last_call = call;
        runtime.submit_published(queue);
        self.wake(Cause::Application);
        Ok(())
    }

    fn ring_interceptors(&mut self, queue: u64, call: Option<CallRef>) -> Result {
        let me = caller::thread();
        while let Some(ringer) = self.queues.active(queue).and_then(|processor| processor.ringer) {
            if ringer == me {
                // An interceptor rang its own queue. The loop below, further up the stack, will go on.
                return Ok(());
            }
            self.turns.end_callers();
            self.sleep(Bell::Turns, NAP)?;
        }
        let Some(processor) = self.queues.active(queue) else { return Ok(()) };
        (processor.last_call, processor.ringer) = (call, Some(me));
        let (interceptors, batch) = (processor.interceptors.clone(), next_batch());
        while let packets @ [_, ..] = &self.take_for_interceptors(queue, batch, call)[..] {
            let dropped = self.unlocked(|| intercept::offer(&interceptors, packets))?;
            packets.iter().filter(|_| call.is_some()).for_each(record_race);
            packets[packets.len() - dropped..].iter().for_each(|packet| self.skip_slot(packet));
        }
        self.queues.active(queue).into_iter().for_each(|processor| processor.ringer = None);
        Bell::Turns.ring();
        self.wake(Cause::Application);
        Ok(())
    }
}

impl Runtime {
    /// Submits packets that were published after their doorbell, for which hardware keeps looking.
    pub(super) fn fetch_late_packets(&mut self) {
        let rung = self.queues.by_id.iter().filter(|(_, queue)| {
            queue.processor.as_ref().is_some_and(|processor| {
                processor.kind == Kind::Plain
                    && block(processor.doorbell).load() >= processor.next_packet as i64
            })
        });
        for queue in Vec::from_iter(rung.map(|(id, _)| id)) {
            self.submit_published(queue);
        }
        // No call may be about to return.
        misuse::end_if_failed();
    }

    fn submit_published(&mut self, queue: u64) {
        let batch = next_batch();
        while let Some(submission) = self.take_packet(queue, batch) {
            self.launch_as(&submission, submission.packet);
        }
    }

    /// What the interceptors get in one call: a single packet, unless a fault batches the application's.
    fn take_for_interceptors(&mut self, queue: u64, batch: u64, call: Option<CallRef>) -> Vec<Submission> {
        let batching = injection::configured().iter().find_map(|injection| match *injection.fault {
            Fault::BatchedInterception { packets } if call.is_some() => Some((injection, packets as usize)),
            _ => None,
        });
        let most = batching.map_or(1, |(_, packets)| packets);
        let taken = Vec::from_iter(std::iter::from_fn(|| self.take_packet(queue, batch)).take(most));
        if let (Some((injection, _)), [first, .., last]) = (batching, &taken[..]) {
            let (first, last) = (first.index, last.index);
            injection
                .record(format_args!("packets {first} to {last} of queue {queue} come in one call"), call);
        }
        // As in ROCr, a handler still finds its packets published in the ring.
        taken.iter().for_each(|submission| self.show_header(submission, submission.packet.header()));
        taken
    }

    /// Empties the slot of an intercepted packet, which must come before the read index can pass it.
    pub(super) fn vacate(&self, submission: &Submission) {
        self.show_header(submission, Header::INVALID);
    }

    fn show_header(&self, submission: &Submission, header: Header) {
        if let Some(queue) = self.queues.by_id.get(submission.block.id()) {
            queue.ring.set_header(submission.index, header);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_packet(&mut self, id: u64, batch: u64) -> Option<Submission> {
        let queue = self.queues.by_id.get_mut(id)?;
        let processor = queue.processor.as_mut().filter(|processor| processor.active)?;
        let index = processor.next_packet;
        if index >= queue.block.write_index().load(Ordering::Acquire) {
            return None;
        }
        let packet = queue.ring.take(index)?;
        processor.next_packet += 1;
        let call = processor.last_call;
        let draw = call.map(|_| {
            let ordinal = processor.ordinal.get_or_insert_with(|| {
                self.queues.used += 1;
                self.queues.used
            });
            Draw::Packet { queue: *ordinal, index }
        });
        let submission = Submission { block: queue.block, index, packet, draw };
        self.note_submitted(WorkId::Packet { queue: id, index }, packet.completion_signal());
        if let Some(call) = call {
            self.record_submission(&submission, batch, call);
        }
        Some(submission)
    }
}
