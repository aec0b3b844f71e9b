//! The calls of one thread follow one another or nest; they never merely overlap.

use std::collections::BTreeMap;

use hsalab_formats::ThreadId;
use hsalab_formats::trace::{Call, Catalogue};

use super::file::times;
use super::{Rule, Verdict};

/// Sees each thread's calls in the order in which they returned.
#[derive(Default)]
pub(super) struct Threads(BTreeMap<ThreadId, Latest>);

#[derive(Default)]
struct Latest {
    call: Option<Call>,
    outermost: Option<Call>,
}

impl Threads {
    pub(super) fn check(&mut self, call: &Call, catalogue: &Catalogue, verdict: &mut Verdict) {
        let describe = |call: &Call| {
            format!(
                "call {} (id {}, {})",
                catalogue.operation_name(call.operation),
                call.id,
                times(call.span)
            )
        };
        if call.span.duration().is_none() {
            return verdict.note(Rule::OutOfOrder, || format!("{} ends before it starts", describe(call)));
        }
        let latest = self.0.entry(call.thread).or_default();
        let fits = |earlier: &Call| {
            let is_inside = earlier.parent.is_some() && call.span.contains(earlier.span);
            earlier.span.end <= call.span.start || is_inside || earlier.id == call.id
        };
        if let Some(earlier) = latest.call.iter().chain(&latest.outermost).find(|earlier| !fits(earlier)) {
            verdict.note(Rule::OutOfOrder, || {
                let (call, thread, earlier) = (describe(call), call.thread, describe(earlier));
                format!(
                    "{call} on thread {thread} neither follows nor encloses {earlier}, which returned first"
                )
            });
        }
        latest.call = Some(*call);
        if call.parent.is_none() {
            latest.outermost = Some(*call);
        }
    }
}
