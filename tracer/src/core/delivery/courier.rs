//! The delivery thread's work.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lane::Lane;
use super::{Mailbox, Message};
use crate::core::buffer::Store;
use crate::core::clock::Timeline;
use crate::core::failure::contain;
use crate::sources::hsa::RawCall;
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
struct Outlet {
    store: Arc<Store>,
    sink: GuardedSink,
    lanes: Vec<Lane>,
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

pub(crate) struct Courier {
    outlets: Vec<Outlet>,
    timeline: Timeline,
    calls: Vec<Call>,
}

impl Courier {
    pub(crate) fn new(
        buffers: impl Iterator<Item = (Arc<Store>, Box<dyn Sink>)>,
        timeline: Timeline,
    ) -> Self {
        let outlet = |(store, sink)| Outlet {
            store,
            sink: GuardedSink(Some(sink)),
            lanes: Vec::new(),
            activities: Vec::new(),
            due: Due::Nothing,
            latest: Timestamp(0),
            ended: Vec::new(),
        };
        Self { outlets: buffers.map(outlet).collect(), timeline, calls: Vec::with_capacity(BATCH_CALLS) }
    }

    /// Delivers for as long as the process lives. `collect` runs before each periodic delivery.
    pub(crate) fn run(mut self, mailbox: &Mailbox, collect: impl Fn()) {
        let mut next_round = Instant::now() + PERIOD;
        loop {
            if Instant::now() >= next_round {
                collect();
                self.flush_all();
                next_round = Instant::now() + PERIOD;
            }
            self.serve(mailbox, next_round.saturating_duration_since(Instant::now()));
        }
    }

    pub(super) fn serve(&mut self, mailbox: &Mailbox, patience: Duration) {
        mailbox.serve(patience, |messages| {
            messages.for_each(|message| self.accept(message));
            self.deliver_due();
        });
    }

    pub(super) fn flush_all(&mut self) {
        // An idle program's next call must not be converted across a long uncalibrated stretch.
        self.timeline.calibrate();
        self.outlets.iter_mut().for_each(|outlet| outlet.due = Due::Flush);
        self.deliver_due();
    }

    #[cfg(test)]
    pub(super) fn has_every_sink(&self) -> bool {
        self.outlets.iter().all(|outlet| outlet.sink.0.is_some())
    }

    fn accept(&mut self, message: Message) {
        let (buffer, due) = match message {
            Message::Deliver(buffer) => (buffer, Due::Delivery),
            Message::Flush(buffer) => (buffer, Due::Flush),
            Message::Unwound(buffer, call) => {
                return self.outlets[buffer].deliver_unwound(call, &mut self.timeline, &mut self.calls);
            }
            Message::EndCalls(buffer, list) => {
                self.outlets[buffer].deliver_ended(list(), &mut self.timeline, &mut self.calls);
                (buffer, Due::Flush)
            }
            Message::Opened(lane) => {
                // As threads come and go, each new lane retires the old ones, which keeps memory flat.
                let (buffer, Outlet { lanes, store, .. }) = (lane.buffer, &mut self.outlets[lane.buffer]);
                let any_closed = lanes.iter().any(|lane| lane.calls.is_closed());
                // The lane may have counted on a delivery that began before it arrived.
                let at_watermark = lane.calls.len() >= store.options.watermark;
                lanes.push(lane);
                (buffer, if any_closed || at_watermark { Due::Delivery } else { Due::Nothing })
            }
        };
        self.outlets[buffer].due = self.outlets[buffer].due.max(due);
    }

    fn deliver_due(&mut self) {
        for outlet in &mut self.outlets {
            let due = std::mem::replace(&mut outlet.due, Due::Nothing);
            if due >= Due::Delivery {
                outlet.store.begin_delivery();
                outlet.deliver_calls(&mut self.timeline, &mut self.calls);
                outlet.deliver_markers(&mut self.timeline);
                outlet.deliver_rest();
            }
            if due == Due::Flush {
                outlet.sink.run(|sink| sink.flush());
            }
        }
    }
}

impl Outlet {
    /// Delivers a call that its thread has left, after the thread's earlier ones.
    fn deliver_unwound(&mut self, call: RawCall, timeline: &mut Timeline, calls: &mut Vec<Call>) {
        self.deliver_calls(timeline, calls);
        if !self.ended.contains(&call.id) {
            self.lanes
                .iter_mut()
                .filter(|lane| lane.thread == call.thread)
                .for_each(|lane| lane.last = Some(call.id));
            timeline.calibrate();
            let call = Call { times: timeline.converter()(call.times), ..call };
            self.deliver_abandoned(&[AbandonedCall { call, cause: Abandonment::Unwound }]);
        }
    }

    /// Delivers the calls that are in progress as the process ends, after all that have returned.
    fn deliver_ended(&mut self, mut open: Vec<RawCall>, timeline: &mut Timeline, calls: &mut Vec<Call>) {
        open.retain(|call| self.lanes.iter().all(|lane| lane.last != Some(call.id)));
        self.ended.extend(open.iter().map(|call| call.id));
        self.deliver_calls(timeline, calls);
        timeline.calibrate();
        let (mut convert, latest) = (timeline.converter(), self.latest);
        let finish = |call: RawCall| {
            let Times { start, end } = convert(call.times);
            let times = Times { start, end: end.max(start).max(latest) };
            AbandonedCall { call: Call { times, ..call }, cause: Abandonment::ProcessEnded }
        };
        self.deliver_abandoned(&Vec::from_iter(open.into_iter().map(finish)));
    }

    fn deliver_abandoned(&mut self, abandoned: &[AbandonedCall]) {
        if !abandoned.is_empty() {
            self.sink.deliver(&Batch { abandoned, ..Batch::default() }, &self.store);
        }
    }

    fn deliver_calls(&mut self, timeline: &mut Timeline, calls: &mut Vec<Call>) {
        for Lane { calls: waiting, thread, last, .. } in &mut self.lanes {
            // Counted first, so that the calibration covers every reading.
            let mut left = waiting.len();
            if left > 0 {
                timeline.calibrate();
            }
            while left > 0 {
                calls.clear();
                waiting.take(left.min(BATCH_CALLS), |raw| finish(raw, *thread, timeline, calls));
                left -= calls.len();
                if !self.ended.is_empty() {
                    calls.retain(|call| !self.ended.contains(&call.id));
                }
                let Some(call) = calls.last() else { continue };
                (*last, self.latest) = (Some(call.id), self.latest.max(call.times.end));
                self.sink.deliver(&Batch { calls, ..Batch::default() }, &self.store);
            }
        }
        self.lanes.retain(|lane| !lane.calls.is_finished());
    }

    fn deliver_markers(&mut self, timeline: &mut Timeline) {
        let raw = self.store.take_markers();
        if !raw.is_empty() {
            timeline.calibrate();
            let markers = Vec::from_iter(raw.into_iter().map(|marker| marker.convert(timeline)));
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
