//! What a program sets going: packets, copies, handlers and waits. None of it moves the clock.

use hsalab_formats::QueueId;
use hsalab_formats::truth::PacketRaced;
use hsalab_sanitizer::Ticket;

use super::Model;
use crate::copies::AsyncCopy;
use crate::events::{Dependency, Need, SignalId, WatchId};
use crate::handlers::{Handler, ReadyHandler};
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::misuse::Caller;
use crate::packet_processor::HandlerCall;

/// What is left to do about a doorbell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Doorbell {
    Done,
    /// The queue is an intercept queue, whose handlers the model's owner must call.
    Intercepted,
}

impl<M: HostMemory> Model<M> {
    /// Reacts to a store to a queue's doorbell.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn ring_doorbell(&mut self, caller: &Caller, queue: u64) -> Doorbell {
        let Some(mut processor) = self.packet_processor(queue) else { return Doorbell::Done };
        processor.check_doorbell(caller);
        if processor.queue.interception.is_some() {
            return Doorbell::Intercepted;
        }
        processor.submit_published(caller.site);
        Doorbell::Done
    }

    /// Notes that the intercept handlers have returned, and empties the slots of their packets.
    pub fn end_handler_call(&mut self, call: &HandlerCall) {
        // A tool may credit a store that began after the packets were submitted. Such a store is still in progress, since
        // it waits for its turn to ring.
        if self
            .queues
            .get(call.queue)
            .is_some_and(|queue| self.signals.memory.is_doorbell_raced(queue.doorbell))
        {
            for submission in call.submissions.iter().filter(|submission| submission.is_applications()) {
                self.process
                    .truth
                    .record(|| PacketRaced::default().queue(QueueId(call.queue)).index(submission.index));
            }
        }
        self.queues.vacate(call.queue, call.submissions.len() as u64);
    }

    /// Looks for what a program can do with no call: write to a signal's memory, or publish a packet after its doorbell.
    /// Hardware keeps looking for both.
    pub fn find_unannounced_changes(&mut self, caller: &Caller) {
        self.events.reread_signals();
        let rung = self.queues.on_gpus.values().filter(|queue| {
            queue.interception.is_none()
                && self.signals.memory.value(queue.doorbell) >= queue.next_packet as i64
        });
        for queue in Vec::from_iter(rung.map(|queue| queue.id)) {
            self.packet_processor(queue).into_iter().for_each(|mut it| it.submit_published(caller.site));
        }
    }

    /// Schedules a copy. Memory on either side that the runtime does not manage must stay valid until it completes.
    pub fn submit_copy(&mut self, caller: &Caller, copy: &AsyncCopy) {
        let now = self.now();
        let (channel, work) = self.copy_processor().submit(caller, copy, now);
        if let Some(sanitizing) = &mut self.sanitizing {
            let awaits = copy.signals.after.iter().map(|signal| signal.0).collect();
            let completes =
                self.signals.find(work.job.submitted_with).iter().map(|signal| signal.0).collect();
            let ticket = Ticket { awaits, completes, ..Ticket::default() };
            sanitizing.submit_copy(work.job.id, &work.job.transfers(), ticket, &self.platform);
        }
        self.events.submit(channel, work.map(|job| Job::Copy(Box::new(job))));
    }

    /// Lets whatever waits for a signal see its new value.
    pub fn signal_changed(&mut self, signal: SignalId) {
        self.events.signal_changed(signal);
    }

    /// Asks for an [`Effect::Wake`](crate::Effect::Wake) once signals have met their conditions.
    pub fn watch(&mut self, dependencies: Vec<Dependency>, need: Need) -> WatchId {
        self.events.watch(dependencies, need)
    }

    pub fn unwatch(&mut self, watch: WatchId) {
        self.events.unwatch(watch);
    }

    /// Asks for an [`Effect::CallBack`](crate::Effect::CallBack) once a handler's signal has met its condition.
    pub fn add_handler(&mut self, handler: Handler) {
        let watch = self.events.watch(Vec::from_iter(handler.trigger), Need::All);
        self.handlers.armed.insert(watch, handler);
    }

    /// Registers a handler again that has asked to stay, unless its signal has been destroyed since it was triggered.
    pub fn rearm_handler(&mut self, ReadyHandler { handler, generation, .. }: ReadyHandler) {
        if self.generation_of(&handler) == generation {
            self.add_handler(handler);
        }
    }

    pub(super) fn generation_of(&self, handler: &Handler) -> Option<u32> {
        handler.trigger.map(|trigger| self.signals[trigger.signal].generation)
    }
}
