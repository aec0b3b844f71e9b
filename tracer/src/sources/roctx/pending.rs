//! A marker on its way: begun, ended, and handed to its contexts' buffers.

use crate::core::raw::{RawMarker, Stamp};
use crate::core::route::{ContextSet, Route};
use crate::core::thread::ThreadState;
use crate::core::{clock, recorder};
use crate::{Marker, MarkerKind, Timestamp};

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
        let Some(recorder) = recorder::CURRENT.get() else { return };
        let Self { marker, start, end, recipients } = self;
        for (context, external) in recipients {
            recorder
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
