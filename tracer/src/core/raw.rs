//! Records whose times are still readings of the clock. The delivery thread converts them.

use super::clock::Timeline;
use crate::{Call, CorrelationId, Marker, Operation, ThreadId, Times, Timestamp};

/// A call on its way to the delivery thread, which copies it as it is and then finishes it in place. Until then
/// its times are raw [readings](crate::core::clock::read), and it has no thread.
pub(crate) type RawCall = Call;

/// A call's record, as yet without an external id.
#[inline(always)]
pub(crate) fn raw_call(
    id: CorrelationId,
    parent: Option<CorrelationId>,
    operation: Operation,
    [start, end]: [u64; 2],
    result: u64,
) -> RawCall {
    let times = Times { start: Timestamp(start), end: Timestamp(end) };
    RawCall { id, parent, external: 0, thread: ThreadId(0), operation, times, result }
}

/// When a marker began or ended.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stamp {
    /// A [reading](super::clock::read), as calls have, so that the two keep their order.
    Reading(u64),
    /// A time from before there was a runtime to ask: it needs no conversion.
    Early(Timestamp),
}

/// A marker whose times the delivery thread is yet to convert.
#[derive(Debug)]
pub(crate) struct RawMarker {
    pub(crate) marker: Marker,
    pub(crate) start: Stamp,
    pub(crate) end: Stamp,
}

impl RawMarker {
    pub(crate) fn convert(self, timeline: &Timeline) -> Marker {
        let [start, end] = [self.start, self.end].map(|stamp| match stamp {
            Stamp::Reading(reading) => timeline.convert(reading),
            Stamp::Early(time) => time,
        });
        Marker { times: Times { start, end: end.max(start) }, ..self.marker }
    }
}
