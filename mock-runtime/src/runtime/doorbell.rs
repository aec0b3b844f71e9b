//! Taking packets from a ring. A doorbell only schedules them: their effects come at completion.

use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_formats::QueueId;
use hsalab_formats::truth::PacketRaced;

use super::deadlock::WorkId;
use super::packets::{Arrival, Submission};
use super::queues::Kind;
use super::{Cause, Locked, Runtime};
use crate::api::Result;
use crate::boundary::stores;
use crate::misuse::Site;
use crate::os::signal_block::block;
use crate::sim::Draw;
use crate::{misuse, truth};

/// Numbers go on across a shutdown. The caller holds the lock.
pub(super) fn next_batch() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.store(LAST.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
    LAST.load(Ordering::Relaxed)
}

fn record_race(submission: &Submission) {
    truth::record(|| PacketRaced::default().queue(QueueId(submission.block.id())).index(submission.index));
}

/// A tool may credit a store that began after the packet was submitted. Such a store is still in progress, since it
/// waits for its turn to ring.
pub(super) fn record_if_racing(submission: &Submission) {
    if stores::are_racing(submission.block.doorbell().handle) {
        record_race(submission);
    }
}

/// The same where the runtime fetches the packet, which may also happen in another call than the one that rang for it.
pub(super) fn record_if_overtaken(submission: &Submission) {
    if submission.by.reference() == Site::current().reference() {
        record_if_racing(submission);
    } else {
        record_race(submission);
    }
}

impl Locked {
    /// Submits a queue's published packets, up to the write index or the first slot that is not published. The
    /// doorbell's value plays no part, so producers may ring out of order.
    #[inline]
    pub(crate) fn ring(&mut self, queue: u64) -> Result {
        let runtime = &mut **self;
        let Some(processor) = runtime.queues.active(queue) else { return Ok(()) };
        if processor.interception.is_some() {
            return self.ring_intercept_queue(queue);
        }
        runtime.submit_published(queue);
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
        if self.queues.active(queue).is_some_and(|processor| processor.originals.are_in_use()) {
            return self.fetch(queue).iter().for_each(|arrival| self.launch(arrival));
        }
        let batch = next_batch();
        while let Some(submission) = self.take_packet(queue) {
            let submission = self.accept(submission, batch);
            self.launch(&Arrival { submission, packet: submission.packet, is_added: false });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_packet(&mut self, id: u64) -> Option<Submission> {
        let queue = self.queues.by_id.get_mut(id)?;
        let processor = queue.processor.as_mut().filter(|processor| processor.active)?;
        let index = processor.next_packet;
        if index >= queue.block.write_index().load(Ordering::Acquire) {
            return None;
        }
        let packet = queue.ring.take(index)?;
        processor.next_packet += 1;
        Some(Submission { block: queue.block, index, packet, draw: None, by: processor.rung_by })
    }

    /// Notes that a packet has been submitted. One of the application's is also logged, and gets its draw.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn accept(&mut self, mut submission: Submission, batch: u64) -> Submission {
        let (queue, index) = (submission.block.id(), submission.index);
        self.note_submitted(WorkId::Packet { queue, index }, submission.packet.completion_signal());
        if let Some(call) = submission.by.reference()
            && let Some(processor) = self.queues.by_id.get_mut(queue).and_then(|it| it.processor.as_mut())
        {
            let ordinal = processor.ordinal.get_or_insert_with(|| {
                self.queues.used += 1;
                self.queues.used
            });
            submission.draw = Some(Draw::Packet { queue: *ordinal, index });
            self.record_submission(&submission, batch, call);
        }
        submission
    }
}
