//! Faults in the times reported for a kernel. It still runs, and completes, just when it would without them.

use std::collections::BTreeMap;

use hsalab_formats::Span;

use super::injection::{self, Injection};
use crate::Fault;
use crate::sim::Nanos;

/// The first fault that hits one of the application's dispatches. Every fault counts the dispatch.
pub(super) fn choose(symbol: &[u8]) -> Option<&'static Injection> {
    let hits = |injection: &&Injection| match injection.fault {
        Fault::TiedTimes { kernel, when }
        | Fault::OverlappingTimes { kernel, when, .. }
        | Fault::NestedTimes { kernel, when }
        | Fault::InvertedTimes { kernel, when }
        | Fault::ZeroTimes { kernel, when } => injection.hits_kernel(kernel, *when, symbol),
        _ => false,
    };
    injection::configured().iter().filter(hits).reduce(|first, _| first)
}

/// For each queue, the times that its next kernel ties with, overlaps or is nested in.
#[derive(Default)]
pub(super) struct Predecessors(BTreeMap<u64, Span>);

impl Predecessors {
    /// The times to report for the application's kernel that has just run in `real`.
    pub(super) fn report(&mut self, queue: u64, index: u64, real: Span, hit: Option<&Injection>) -> Span {
        let previous = self.0.get(&queue).copied();
        let distorted = hit.and_then(|hit| Some((hit, distort(hit.fault, real, previous)?)));
        let Some((hit, reported)) = distorted else {
            self.0.insert(queue, real);
            return real;
        };
        // Kernels that were nested in each other would soon shrink to nothing.
        if !matches!(hit.fault, Fault::NestedTimes { .. }) {
            self.0.insert(queue, real);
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

    pub(super) fn forget(&mut self, queue: u64) {
        self.0.remove(&queue);
    }
}

/// `None` if the fault needs an earlier kernel, and there is none.
fn distort(fault: &Fault, real: Span, previous: Option<Span>) -> Option<Span> {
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
