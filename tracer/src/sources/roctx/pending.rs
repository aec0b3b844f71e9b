//! A marker on its way: begun, ended, and handed to its contexts' buffers.

use crate::core::clock::{self, Timeline};
use crate::core::route::{ContextSet, Route};
use crate::core::thread::ThreadState;
use crate::lifecycle::session::Session;
use crate::{Marker, MarkerKind, Times, Timestamp};

/// When a marker began or ended.
#[derive(Clone, Copy, Debug)]
pub(super) enum Stamp {
    /// A [`clock::read`]ing, as calls have, so that the two keep their order.
    Reading(u64),
    /// A time from before there was a runtime to ask: the host's, until [`PendingMarker::adopt`] converts it.
    Early(Timestamp),
}

/// A marker whose times the delivery thread is yet to convert.
#[derive(Debug)]
pub(crate) struct RawMarker {
    marker: Marker,
    start: Stamp,
    end: Stamp,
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

/// A marker, and who wants it.
#[derive(Debug)]
pub(super) struct PendingMarker {
    pub(super) marker: Marker,
    pub(super) start: Stamp,
    pub(super) end: Stamp,
    /// Each context, with its external id.
    pub(super) recipients: Vec<(usize, u64)>,
}

impl PendingMarker {
    pub(super) fn recipients(kind: MarkerKind, local: &ThreadState) -> Vec<(usize, u64)> {
        contexts(kind).map(|context| (context, local.external(context))).collect()
    }

    /// Gives a marker from before the runtime to the contexts that want its kind now.
    pub(super) fn adopt(&mut self, convert: impl Fn(Timestamp) -> Timestamp) {
        self.recipients = contexts(self.marker.kind).map(|context| (context, 0)).collect();
        for stamp in [&mut self.start, &mut self.end] {
            if let Stamp::Early(time) = stamp {
                *time = convert(*time);
            }
        }
    }

    /// May wait for the delivery thread, so its caller must hold no lock.
    pub(super) fn deliver(self) {
        let Some(session) = Session::current() else { return };
        let Self { marker, start, end, recipients } = self;
        for (context, external) in recipients {
            session
                .add_marker(context, RawMarker { marker: Marker { external, ..marker.clone() }, start, end });
        }
    }
}

/// The contexts that want a kind of marker now.
pub(super) fn contexts(kind: MarkerKind) -> ContextSet {
    Route::of(kind.into()).recorders()
}

/// Turns the host's times into those of the runtime that has just been attached. A clock that does not follow the
/// host's says nothing of the past, so all of that becomes the present moment.
pub(super) fn early_clock() -> impl Fn(Timestamp) -> Timestamp {
    let (before, now) = (clock::host_time(), clock::now());
    let follows_host = (before..=clock::host_time()).contains(&now);
    move |time| if follows_host { time } else { now }
}
