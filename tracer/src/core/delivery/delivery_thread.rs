//! The delivery thread's work.

use std::sync::Arc;
use std::time::Duration;

use hsalab_os::time::host_now;

use super::call_reader::CallReader;
use super::{Mailbox, Message};
use crate::core::Store;
use crate::core::clock::{SharedTimeline, Timeline};
use crate::core::failure::contain;
use crate::core::raw::RawCall;
use crate::{
    AbandonedCall, Abandonment, Activity, Batch, Call, CorrelationId, Sink, ThreadId, Times, Timestamp,
};

/// How often records below the watermark are delivered.
const PERIOD: Duration = Duration::from_millis(250);

/// The most calls in one batch: few enough to stay in the first-level cache between conversion and the sink.
const BATCH_CALLS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Nothing,
    Delivery,
    Flush,
}

/// A buffer, as the delivery thread sees it.
struct BufferState {
    store: Arc<Store>,
    sink: GuardedSink,
    readers: Vec<CallReader>,
    /// Empty between deliveries. It takes turns with the store's vector.
    activities: Vec<Activity>,
    due: Due,
    /// The latest end of a call or a marker. Once the runtime has shut down, nobody can ask it for the time.
    latest: Timestamp,
    /// The calls that were in progress when the process began to end. They may still return.
    ended: Vec<CorrelationId>,
}

/// A sink, until it panics.
struct GuardedSink(Option<Box<dyn Sink>>);

impl GuardedSink {
    fn deliver(&mut self, batch: &Batch<'_>, store: &Store) {
        self.run(|sink| sink.deliver(batch));
        if self.0.is_none() {
            store.forfeit(
                batch.calls.len() + batch.abandoned.len() + batch.activities.len() + batch.markers.len(),
            );
        }
    }

    fn run(&mut self, code: impl FnOnce(&mut dyn Sink)) {
        if let Some(sink) = &mut self.0
            && contain("a sink panicked and gets no more records", || code(&mut **sink)).is_none()
        {
            // Its destructor could panic too.
            std::mem::forget(self.0.take());
        }
    }
}

pub(crate) struct DeliveryThread {
    buffers: Vec<BufferState>,
    timeline: SharedTimeline,
    calls: Vec<Call>,
}

impl DeliveryThread {
    pub(crate) fn new(
        buffers: impl Iterator<Item = (Arc<Store>, Box<dyn Sink>)>,
        timeline: SharedTimeline,
    ) -> Self {
        let state = |(store, sink)| BufferState {
            store,
            sink: GuardedSink(Some(sink)),
            readers: Vec::new(),
            activities: Vec::new(),
            due: Due::Nothing,
            latest: Timestamp(0),
            ended: Vec::new(),
        };
        Self { buffers: buffers.map(state).collect(), timeline, calls: Vec::with_capacity(BATCH_CALLS) }
    }

    /// Delivers for as long as the process lives. `collect` runs before each periodic delivery.
    pub(crate) fn run(mut self, mailbox: &Mailbox, collect: impl Fn()) {
        // Records must reach the file by the host's clock, even in a process whose own is virtual.
        let mut next_round = host_now() + PERIOD;
        loop {
            if host_now() >= next_round {
                collect();
                self.flush_all();
                next_round = host_now() + PERIOD;
            }
            self.serve(mailbox, PERIOD / 2);
        }
    }

    pub(super) fn serve(&mut self, mailbox: &Mailbox, timeout: Duration) {
        mailbox.serve(timeout, |messages| {
            messages.for_each(|message| self.accept(message));
            self.deliver_due();
        });
    }

    pub(super) fn flush_all(&mut self) {
        // An idle program's next call must not be converted across a long uncalibrated stretch.
        self.timeline.lock().calibrate();
        self.buffers.iter_mut().for_each(|state| state.due = Due::Flush);
        self.deliver_due();
    }

    #[cfg(test)]
    pub(super) fn has_every_sink(&self) -> bool {
        self.buffers.iter().all(|state| state.sink.0.is_some())
    }

    fn accept(&mut self, message: Message) {
        let (buffer, due) = match message {
            Message::Deliver(buffer) => (buffer, Due::Delivery),
            Message::Flush(buffer) => (buffer, Due::Flush),
            Message::Unwound(buffer, call) => {
                return self.buffers[buffer].deliver_unwound(call, &self.timeline, &mut self.calls);
            }
            Message::EndCalls(buffer, list) => {
                self.buffers[buffer].deliver_ended(&list, &self.timeline, &mut self.calls);
                (buffer, Due::Flush)
            }
            Message::Opened(reader) => {
                // As threads come and go, each new ring retires the old ones, which keeps memory flat.
                let (buffer, BufferState { readers, store, .. }) =
                    (reader.buffer, &mut self.buffers[reader.buffer]);
                let any_closed = readers.iter().any(|reader| reader.calls.is_closed());
                // The ring may have counted on a delivery that began before it arrived.
                let at_watermark = reader.calls.len() >= store.options.watermark;
                readers.push(reader);
                (buffer, if any_closed || at_watermark { Due::Delivery } else { Due::Nothing })
            }
        };
        self.buffers[buffer].due = self.buffers[buffer].due.max(due);
    }

    fn deliver_due(&mut self) {
        for state in &mut self.buffers {
            let due = std::mem::replace(&mut state.due, Due::Nothing);
            if due >= Due::Delivery {
                state.store.begin_delivery();
                state.deliver_calls(&self.timeline, &mut self.calls);
                state.deliver_markers(&self.timeline);
                state.deliver_rest();
            }
            if due == Due::Flush {
                state.sink.run(|sink| sink.flush());
            }
        }
    }
}

impl BufferState {
    /// Delivers a call that its thread has left, after the thread's earlier ones.
    fn deliver_unwound(&mut self, call: RawCall, timeline: &SharedTimeline, calls: &mut Vec<Call>) {
        self.deliver_calls(timeline, calls);
        if !self.ended.contains(&call.id) {
            self.readers
                .iter_mut()
                .filter(|reader| reader.thread == call.thread)
                .for_each(|reader| reader.last = Some(call.id));
            let call = Call { times: timeline.calibrated().converter()(call.times), ..call };
            self.deliver_abandoned(&[AbandonedCall { call, cause: Abandonment::Unwound }]);
        }
    }

    /// Delivers the calls that are in progress as the process ends, after all that have returned.
    fn deliver_ended(
        &mut self,
        list: &dyn Fn() -> Vec<RawCall>,
        timeline: &SharedTimeline,
        calls: &mut Vec<Call>,
    ) {
        let (mut open, latest) =
            self.store.journal.get().map_or_else(|| (list(), self.latest), |it| it.close(list));
        self.latest = self.latest.max(latest);
        open.retain(|call| self.readers.iter().all(|reader| reader.last != Some(call.id)));
        self.ended.extend(open.iter().map(|call| call.id));
        self.deliver_calls(timeline, calls);
        let finish = |call: RawCall| {
            let Times { start, end } = timeline.calibrated().converter()(call.times);
            let times = Times { start, end: end.max(start).max(self.latest) };
            AbandonedCall { call: Call { times, ..call }, cause: Abandonment::ProcessEnded }
        };
        let abandoned = Vec::from_iter(open.into_iter().map(finish));
        self.deliver_abandoned(&abandoned);
    }

    fn deliver_abandoned(&mut self, abandoned: &[AbandonedCall]) {
        if !abandoned.is_empty() {
            self.sink.deliver(&Batch { abandoned, ..Batch::default() }, &self.store);
        }
    }

    fn deliver_calls(&mut self, timeline: &SharedTimeline, calls: &mut Vec<Call>) {
        for CallReader { calls: waiting, thread, last, .. } in &mut self.readers {
            // Counted first, so that the calibration covers every reading.
            let mut left = waiting.len();
            if left > 0 {
                timeline.lock().calibrate();
            }
            while left > 0 {
                calls.clear();
                waiting.take(left.min(BATCH_CALLS), |raw| finish(raw, *thread, &timeline.lock(), calls));
                left -= calls.len();
                if !self.ended.is_empty() {
                    calls.retain(|call| !self.ended.contains(&call.id));
                }
                let Some(call) = calls.last() else { continue };
                (*last, self.latest) = (Some(call.id), self.latest.max(call.times.end));
                self.sink.deliver(&Batch { calls, ..Batch::default() }, &self.store);
            }
        }
        self.readers.retain(|reader| !reader.calls.is_finished());
    }

    fn deliver_markers(&mut self, timeline: &SharedTimeline) {
        let raw = self.store.take_markers();
        if !raw.is_empty() {
            timeline.lock().calibrate();
            let markers = Vec::from_iter(raw.into_iter().map(|marker| marker.convert(&timeline.lock())));
            self.latest = markers.iter().map(|marker| marker.times.end).fold(self.latest, Ord::max);
            self.sink.deliver(&Batch { markers: &markers, ..Batch::default() }, &self.store);
        }
    }

    fn deliver_rest(&mut self) {
        let activities = &mut self.activities;
        self.store.take_activities(activities);
        let (dropped, blind_spots) = self.store.take_losses();
        if !activities.is_empty() || dropped > 0 {
            self.sink.deliver(
                &Batch { activities, dropped, blind_spots: &blind_spots, ..Batch::default() },
                &self.store,
            );
        }
        activities.clear();
    }
}

/// Appends raw calls with their thread and times. The wait for another core's cache lines hides the arithmetic.
#[inline(never)]
fn finish(raw: &[RawCall], thread: ThreadId, timeline: &Timeline, calls: &mut Vec<Call>) {
    let mut convert = timeline.converter();
    calls.extend(raw.iter().map(move |call| Call { thread, times: convert(call.times), ..*call }));
}
