//! A tool's code for the events by which a program steers it.

use crate::core::failure::PanicGuard;
use crate::core::thread;
use crate::{Marker, RangeEdge, Request};

/// See [`Setup::on_request`](crate::Setup::on_request).
pub(crate) type RequestHandler = Box<dyn Fn(&Request) + Send + Sync>;

/// See [`Setup::on_range`](crate::Setup::on_range).
pub(crate) type RangeHandler = Box<dyn Fn(RangeEdge, &Marker) + Send + Sync>;

/// They belong to no context, so they run whatever is started.
#[derive(Default)]
pub(crate) struct Handlers {
    pub(crate) request: Option<RequestHandler>,
    pub(crate) range: Option<RangeHandler>,
    request_guard: PanicGuard,
    range_guard: PanicGuard,
}

impl Handlers {
    pub(crate) fn tell_request(&self, request: &Request) {
        let Some(handler) = &self.request else { return };
        thread::as_tool(|| {
            self.request_guard.run("a request handler panicked and is disabled", || handler(request))
        });
    }

    pub(crate) fn tell_range(&self, edge: RangeEdge, range: &Marker) {
        let Some(handler) = &self.range else { return };
        thread::as_tool(|| {
            self.range_guard.run("a range handler panicked and is disabled", || handler(edge, range))
        });
    }
}
