//! Compares a record of any device work with what really happened.

use std::fmt::Debug;

use hsalab_formats::trace::{Activity, Direction, Record};
use hsalab_formats::truth::CallRef;
use hsalab_formats::{AgentId, Nanos, NodeId, Span};

use super::coverage::Moment;
use super::enablement::{Expectation, Switch};
use super::file::{CommonFields, TraceFile, times};
use super::{Rule, Verdict};

/// What the ground truth says of a packet or a copy.
pub(super) struct Fact {
    pub(super) activity: Activity,
    pub(super) submitted: Nanos,
    pub(super) call: Option<CallRef>,
    /// How long the call lasted that submitted it.
    pub(super) during: Span,
    /// When it ran, if it finished.
    pub(super) ran: Option<Span>,
}

impl Fact {
    fn expectation(&self, file: &TraceFile) -> Expectation {
        let moment = match self.call {
            Some(call) => Moment::in_call(call.thread, self.during, self.during),
            None => Moment::within(None, self.during),
        };
        let submitted = Span { start: self.submitted, end: self.submitted };
        file.timeline.expectation(Switch::Activity(self.activity), submitted, moment)
    }

    pub(super) fn may_be_recorded(&self, file: &TraceFile) -> bool {
        self.expectation(file) != Expectation::Forbidden
    }

    /// Reports that the trace has no record of this work, unless it need not have one.
    pub(super) fn unrecorded(&self, file: &TraceFile, verdict: &mut Verdict, describe: impl Fn() -> String) {
        let races_the_end =
            file.truth.as_ref().zip(self.call).is_some_and(|(truth, call)| truth.races_the_end(call));
        if self.expectation(file) == Expectation::Required
            && !file.is_past_cut(self.submitted)
            && !races_the_end
        {
            verdict.note(Rule::Missing, || match self.ran {
                Some(span) => format!("{} ran {}, and has no record", describe(), times(span)),
                None => format!("{} never finished, and the trace does not name it", describe()),
            });
        }
    }
}

/// Collects what is wrong with one record.
pub(super) struct Comparison<'a> {
    pub(super) record: &'a Record,
    pub(super) file: &'a TraceFile,
    pub(super) verdict: &'a mut Verdict,
}

impl Comparison<'_> {
    pub(super) fn note(&mut self, rule: Rule, fault: String) {
        self.verdict.note(rule, || format!("{} {fault}", self.file.describe(self.record)));
    }

    /// Reports that the ground truth has nothing like the record.
    pub(super) fn invented(&mut self) {
        if self.file.truth_is_whole() && !self.may_outlast_truth() {
            self.note(Rule::Unexpected, "is nothing that the program submitted".into());
        }
    }

    /// Whether the work is another thread's, which ran on between the ends of the ground truth and of the trace.
    fn may_outlast_truth(&self) -> bool {
        let Some((work, truth)) = CommonFields::of(self.record).zip(self.file.truth.as_ref()) else {
            return false;
        };
        truth.may_end_before(work.thread, self.record.work().map_or(Nanos(u64::MAX), |work| work.span.end))
    }

    pub(super) fn with(&mut self, fact: &Fact) {
        if fact.expectation(self.file) == Expectation::Forbidden {
            self.note(Rule::NotEnabled, "was submitted while such work was not enabled".into());
        }
        match (self.record.work(), fact.ran) {
            (Some(work), Some(ran)) if work.span != ran && !is_untimed_host_copy(self.record) => {
                self.note(Rule::WrongTime, format!("really ran {}", times(ran)))
            }
            (Some(_), None) if self.file.truth_is_whole() && !self.may_outlast_truth() => {
                self.note(Rule::Unexpected, "never finished".into())
            }
            (None, Some(ran)) if self.file.outlasted(ran) => {
                self.note(Rule::Missing, format!("did finish while the tracer was there, {}", times(ran)));
            }
            _ => {}
        }
        if let Some((lineage, call)) = CommonFields::of(self.record).zip(fact.call) {
            self.detail("thread", &lineage.thread.0, &call.thread.0);
        }
    }

    pub(super) fn detail<T: Debug + PartialEq>(&mut self, what: &str, recorded: &T, real: &T) {
        if recorded != real {
            self.note(Rule::WrongDetail, format!("has the {what} {recorded:?}, which was really {real:?}"));
        }
    }

    pub(super) fn agent(&mut self, what: &str, recorded: AgentId, real: NodeId) {
        if let Some(agent) = self.file.catalogue.agent(recorded) {
            self.detail(what, &agent.node.0, &real.0);
        }
    }
}

/// ROCr 5.2 gives no times for these, so zero is all that a tracer can record.
fn is_untimed_host_copy(record: &Record) -> bool {
    matches!(record, Record::Copy(copy) if copy.direction == Direction::HostToHost && copy.work.span == Span::default())
}
