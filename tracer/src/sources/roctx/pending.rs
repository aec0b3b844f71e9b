//! A marker on its way: announced to the tool, ended, and handed to its contexts' buffers.

use crate::core::raw::{RawMarker, Stamp};
use crate::core::route::{ContextSet, Route};
use crate::core::{admission, recorder, thread};
use crate::sources::callback::Callback;
use crate::sources::calls::{self, Calls};
use crate::{Arguments, CallInfo, Marker, MarkerKind, RangeEdge};

/// A marker, and who wants it.
#[derive(Debug)]
pub(super) struct PendingMarker {
    pub(super) marker: Marker,
    pub(super) start: Stamp,
    pub(super) end: Stamp,
    /// Each context that records it, with its external id.
    pub(super) recipients: Vec<(usize, u64)>,
    /// Each context whose callback has been entered, with its user data.
    listeners: Vec<(usize, u64)>,
}

impl PendingMarker {
    pub(super) fn new(marker: Marker, start: Stamp) -> Self {
        Self { marker, start, end: start, recipients: Vec::new(), listeners: Vec::new() }
    }

    /// Tells the range handler that the marker begins, and then gives the contexts that want it.
    pub(super) fn announce(&self) -> Route {
        self.tell_handler(RangeEdge::Begin);
        admission::route_for(self.marker.kind.into(), self.marker.thread)
    }

    /// Runs the route's enter callbacks, and settles who records the marker.
    pub(super) fn enter(&mut self, route: Route) {
        for context in route.listeners() {
            let mut user_data = 0;
            self.call_back(context, None, &mut |callback, info| callback.enter(info, &mut user_data));
            self.listeners.push((context, user_data));
        }
        self.recipients = thread::with(|local| {
            let is_own = local.thread() == self.marker.thread;
            let external = |context| if is_own { local.external(context) } else { 0 };
            route.recorders().map(|context| (context, external(context))).collect()
        });
    }

    /// Whether any context has heard of the marker or will.
    pub(super) fn is_traced(&self) -> bool {
        !self.recipients.is_empty() || !self.listeners.is_empty()
    }

    /// Runs the exit callbacks in reverse, and tells the range handler.
    pub(super) fn exit(&self) {
        for &(context, user_data) in self.listeners.iter().rev() {
            self.call_back(context, Some(0), &mut |callback, info| callback.exit(info, 0, user_data));
        }
        self.tell_handler(RangeEdge::End);
    }

    fn tell_handler(&self, edge: RangeEdge) {
        if let Some(calls) = calls::CURRENT.get().filter(|_| self.marker.kind != MarkerKind::Mark) {
            calls.handlers.tell_range(edge, &self.marker);
        }
    }

    fn call_back(
        &self,
        context: usize,
        result: Option<u64>,
        phase: &mut dyn FnMut(&dyn Callback, &CallInfo<'_>),
    ) {
        let Some(listener) = calls::CURRENT.get().and_then(|calls: &Calls| calls.listeners[context]) else {
            return;
        };
        let info = CallInfo {
            context: listener.context(),
            id: self.marker.id,
            parent: self.marker.parent,
            operation: self.marker.kind.into(),
            arguments: &Arguments::Marker,
            hip: None,
            marker: Some(&self.marker),
            result,
        };
        thread::as_tool(|| listener.run(|callback| phase(callback, &info)));
    }

    /// A copy that is cut off at `end`, and that takes over the recipients.
    pub(super) fn cut(&mut self, end: Stamp) -> Self {
        let marker = Marker { left_open: true, ..self.marker.clone() };
        Self { end, recipients: std::mem::take(&mut self.recipients), ..Self::new(marker, self.start) }
    }

    /// May wait for the delivery thread, so its caller must hold no lock.
    pub(super) fn deliver(self) {
        let Some(recorder) = recorder::CURRENT.get() else { return };
        let Self { marker, start, end, recipients, .. } = self;
        for (context, external) in recipients {
            recorder
                .add_marker(context, RawMarker { marker: Marker { external, ..marker.clone() }, start, end });
        }
    }
}

/// The contexts that record a kind of marker, unless they are held back.
pub(super) fn recorders(kind: MarkerKind) -> ContextSet {
    Route::enabled(kind.into()).recorders()
}

/// Whether the configured tool may want to hear of a kind of marker.
pub(super) fn is_wanted(kind: MarkerKind) -> bool {
    let has_handler = || calls::CURRENT.get().is_some_and(|calls| calls.handlers.range.is_some());
    !Route::of(kind.into()).is_empty() || (kind != MarkerKind::Mark && has_handler())
}
