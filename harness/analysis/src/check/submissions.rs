//! Holds each true submission until the call that made it has ended.
//!
//! The tracer decided whether to record the work at some time during that call.

use std::collections::BTreeMap;

use hsalab_formats::truth::{CallRef, CopySubmitted, PacketSubmitted};
use hsalab_formats::{Nanos, Span};

/// A packet or a copy.
pub(super) enum Submission {
    Packet(PacketSubmitted),
    Copy(CopySubmitted),
}

impl Submission {
    fn origin(&self) -> (Option<CallRef>, Nanos) {
        match self {
            Self::Packet(PacketSubmitted { call, time, .. })
            | Self::Copy(CopySubmitted { call, time, .. }) => (*call, *time),
        }
    }
}

#[derive(Default)]
pub(super) struct Submissions(BTreeMap<CallRef, Vec<Submission>>);

impl Submissions {
    /// Gives a submission back at once, with its time, if no call made it.
    pub(super) fn hold(&mut self, submission: Submission) -> Option<(Span, Submission)> {
        match submission.origin() {
            (Some(call), _) => self.0.entry(call).or_default().push(submission),
            (None, time) => return Some((Span { start: time, end: time }, submission)),
        }
        None
    }

    pub(super) fn made_by(&mut self, call: CallRef) -> Vec<Submission> {
        self.0.remove(&call).unwrap_or_default()
    }

    /// Those whose calls the ground truth never ends.
    pub(super) fn rest(self) -> impl Iterator<Item = (Span, Submission)> {
        self.0.into_values().flatten().map(|it| (Span { start: it.origin().1, end: Nanos(u64::MAX) }, it))
    }
}
