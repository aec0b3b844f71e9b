//! The faults that falsify a kernel's reported times. It still runs, and completes, just when it would without them.

use hsalab_formats::Span;
use hsalab_mock_config::Fault;

use super::{Faults, Injection, InjectionId};
use crate::time::Nanos;

impl Faults {
    /// Counts one of the application's dispatches, and gives the first fault that hits its times. Every fault counts it.
    pub(crate) fn hit_timestamps(&self, symbol: &[u8]) -> Option<InjectionId> {
        let hits = |injection: &&Injection| match &injection.fault {
            Fault::TiedTimes { kernel, when }
            | Fault::OverlappingTimes { kernel, when, .. }
            | Fault::NestedTimes { kernel, when }
            | Fault::InvertedTimes { kernel, when }
            | Fault::ZeroTimes { kernel, when } => injection.hits_kernel(kernel, *when, symbol),
            _ => false,
        };
        self.iter().filter(hits).reduce(|first, _| first).map(|injection| injection.id)
    }
}

/// The times that a queue's next kernel ties with, overlaps or is nested in.
#[derive(Default)]
pub(crate) struct PreviousKernel(Option<Span>);

impl PreviousKernel {
    /// The times to report for the application's kernel that has just run in `real`.
    pub(crate) fn report(&mut self, queue: u64, index: u64, real: Span, hit: Option<&Injection>) -> Span {
        let falsified = hit.and_then(|hit| Some((hit, falsify(&hit.fault, real, self.0)?)));
        let Some((hit, reported)) = falsified else {
            self.0 = Some(real);
            return real;
        };
        // Kernels that were nested in each other would soon shrink to nothing.
        if !matches!(hit.fault, Fault::NestedTimes { .. }) {
            self.0 = Some(real);
        }
        hit.record(
            format_args!(
                "packet {index} of queue {queue} ran {}..{} ns, and is reported as {}..{} ns",
                real.start, real.end, reported.start, reported.end
            ),
            None,
        );
        reported
    }
}

/// `None` if the fault needs an earlier kernel, and there is none.
fn falsify(fault: &Fault, real: Span, previous: Option<Span>) -> Option<Span> {
    let (start, end) = (real.start.0, real.end.0);
    let previous = previous.map(|span| (span.start.0, span.end.0));
    let (start, end) = match fault {
        Fault::TiedTimes { .. } => (previous?.1, end),
        Fault::OverlappingTimes { by, .. } => (previous?.1.saturating_sub(Nanos::from(*by).0).max(1), end),
        Fault::NestedTimes { .. } => {
            let (start, end) = previous?;
            let margin = (end - start) / 3;
            (start + margin, end - margin)
        }
        Fault::InvertedTimes { .. } => (end.max(start.saturating_add(1)), start),
        Fault::ZeroTimes { .. } => (0, 0),
        _ => return None,
    };
    Some(Span::new(start, end))
}
