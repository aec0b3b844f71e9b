//! Matches a trace's calls with those that the application really made.
//!
//! Both files give each thread's calls in the order in which they returned. The two sequences are walked
//! side by side, and a look one call ahead tells a dropped record from an added or an altered one.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use hsalab_abi::Operation;
use hsalab_formats::trace::{Abandonment, Call, CallDetails, Catalogue, Domain, Record};
use hsalab_formats::truth::{self, CallRef};
use hsalab_formats::{CorrelationId, Error, Name, OperationId, Span, ThreadId};

use super::causes::Causes;
use super::coverage::Moment;
use super::enablement::{Expectation, Switch};
use super::file::{TraceFile, TruthFile, times, widen};
use super::identity::Identity;
use super::join::{Sorted, Sorter, least};
use super::{Rule, Verdict};

#[derive(Default)]
pub(super) struct Calls {
    traced: Sorter<ThreadId, Call>,
    /// The calls that the program really made, each with whether it submitted work or enclosed another call.
    made: Sorter<ThreadId, (bool, truth::Call)>,
    /// Calls that have caused something and have not returned yet.
    parents: BTreeSet<CallRef>,
    /// The recorded calls that never returned.
    abandoned: BTreeMap<CorrelationId, Abandonment>,
}

impl Calls {
    pub(super) fn expect_parent(&mut self, call: Option<CallRef>) {
        self.parents.extend(call);
    }

    pub(super) fn made(&mut self, call: truth::Call) -> Result<(), Error> {
        self.expect_parent(enclosing(&call));
        let is_parent = self.parents.remove(&call.reference());
        if call.tools_loaded { self.made.push(call.thread, &(is_parent, call)) } else { Ok(()) }
    }

    pub(super) fn detailed(&mut self, details: &CallDetails) {
        self.abandoned.extend(details.abandoned.map(|cause| (details.call, cause)));
    }

    pub(super) fn traced(&mut self, call: &Call, catalogue: &Catalogue) -> Result<(), Error> {
        match catalogue.operation(call.operation).map(|operation| operation.domain) {
            Some(Domain::Hsa) | None => self.traced.push(call.thread, call),
            Some(_) => Ok(()),
        }
    }

    pub(super) fn check(
        self,
        file: &TraceFile,
        truth: &TruthFile,
        causes: &mut Causes,
        identity: &mut Identity,
        verdict: &mut Verdict,
    ) -> Result<(), Error> {
        let (mut traced, mut made) = (self.traced.sorted()?, self.made.sorted()?);
        let operations = file.catalogue.operations().map(|operation| (operation.name.clone(), operation.id));
        let calling_back =
            Operation::ALL.iter().filter(|it| it.calls_back() && !file.timeline.coverage.is_whole());
        let mut matcher = Matcher {
            file,
            truth,
            ids: operations.collect(),
            calling_back: calling_back.map(|function| function.name().into()).collect(),
            abandoned: self.abandoned,
            causes,
            identity,
            verdict,
        };
        while let Some(thread) = least([traced.key(), made.key()]) {
            matcher.walk(thread, &mut traced, &mut made)?;
        }
        Ok(())
    }
}

fn enclosing(call: &truth::Call) -> Option<CallRef> {
    call.enclosing.map(|ordinal| call.reference().ordinal(ordinal))
}

/// A call in the trace.
#[derive(Clone, Copy)]
struct Traced {
    call: Call,
    abandoned: Option<Abandonment>,
}

/// The two files do not end at the same moment, so a call that is in progress at the end of one may return in the other.
fn is_cut_off(abandoned: Option<Abandonment>) -> bool {
    abandoned == Some(Abandonment::ProcessEnded)
}

/// A true call that the trace may or must have.
struct ActualCall {
    call: truth::Call,
    name: Name,
    /// Its function's id in the trace.
    operation: Option<OperationId>,
    is_required: bool,
    is_parent: bool,
    /// How far the recorded times may be off.
    slack: u64,
}

impl ActualCall {
    fn has_times_of(&self, traced: &Traced) -> bool {
        let (mut outer, mut span) = (widen(self.call.outer, self.slack), traced.call.span);
        if is_cut_off(self.call.abandoned) {
            outer.end = outer.end.max(span.end);
        } else if is_cut_off(traced.abandoned) {
            span.end = outer.end;
        }
        span.duration().is_some()
            && outer.contains(span)
            && self.call.inner.is_none_or(|inner| widen(span, self.slack).contains(inner))
    }

    fn has_name_of(&self, traced: &Traced) -> bool {
        self.operation == Some(traced.call.operation)
    }

    fn is(&self, call: &Traced) -> bool {
        self.has_name_of(call) && self.has_times_of(call)
    }

    /// By how many nanoseconds a recorded call lies outside this one.
    fn distance_to(&self, Traced { call, .. }: &Traced) -> u64 {
        let Span { start, end } = self.call.outer;
        start.0.saturating_sub(call.span.start.0).max(call.span.end.0.saturating_sub(end.0))
    }
}

/// How the next recorded call relates to the next true call.
#[derive(Debug, PartialEq, Eq)]
enum Step {
    Pair,
    Unrecorded,
    Invented,
}

fn step(traced: &VecDeque<Traced>, made: &VecDeque<ActualCall>) -> Option<Step> {
    let (Some(call), Some(fact)) = (traced.front(), made.front()) else {
        return made.front().map(|_| Step::Unrecorded).or(traced.front().map(|_| Step::Invented));
    };
    let (next_call, next_fact) = (traced.get(1), made.get(1));
    let next_agree = match (next_call, next_fact) {
        (Some(call), Some(fact)) => fact.is(call),
        (call, fact) => call.is_none() && fact.is_none(),
    };
    let is_altered = next_agree && fact.is_required && (fact.has_name_of(call) || fact.has_times_of(call));
    // Within the slack of the host's clock, a call that was left out can pass for the next one of its function.
    let is_left_out = !fact.is_required
        && match fact.is(call) {
            true => {
                next_fact.is_some_and(|next| next.is(call) && next.distance_to(call) < fact.distance_to(call))
            }
            false => fact.call.outer.end < call.call.span.start,
        };
    Some(if is_left_out {
        Step::Unrecorded
    } else if fact.is(call) || is_altered {
        Step::Pair
    } else if next_fact.is_some_and(|next| next.is(call)) {
        Step::Unrecorded
    } else if next_call.is_some_and(|next| fact.is(next)) {
        Step::Invented
    } else if fact.call.outer.end <= call.call.span.end || is_cut_off(call.abandoned) {
        Step::Unrecorded
    } else {
        Step::Invented
    })
}

struct Matcher<'a> {
    file: &'a TraceFile,
    truth: &'a TruthFile,
    ids: HashMap<Name, OperationId>,
    /// The functions that call the program back, if there are pauses that it could make there.
    calling_back: BTreeSet<Name>,
    abandoned: BTreeMap<CorrelationId, Abandonment>,
    causes: &'a mut Causes,
    identity: &'a mut Identity,
    verdict: &'a mut Verdict,
}

impl Matcher<'_> {
    fn walk(
        &mut self,
        thread: ThreadId,
        all_traced: &mut Sorted<ThreadId, Call>,
        all_made: &mut Sorted<ThreadId, (bool, truth::Call)>,
    ) -> Result<(), Error> {
        let (mut traced, mut made) = (VecDeque::new(), VecDeque::new());
        let mut latest_id = None;
        loop {
            while traced.len() < 2
                && let Some(call) = all_traced.next_at(thread)?
            {
                // A repeated record is reported with the ids.
                if latest_id.replace(call.id) != Some(call.id) {
                    traced.push_back(Traced { call, abandoned: self.abandoned.get(&call.id).copied() });
                }
            }
            while made.len() < 2
                && let Some((is_parent, call)) = all_made.next_at(thread)?
            {
                made.extend(self.expected(call, is_parent));
            }
            let Some(step) = step(&traced, &made) else { return Ok(()) };
            let call = traced.pop_front_if(|_| step != Step::Unrecorded);
            match (call, made.pop_front_if(|_| step != Step::Invented)) {
                (Some(call), Some(fact)) => self.compare(call, &fact)?,
                // The tracer records a call just before the mock does.
                (Some(_), None) if self.file.cut.is_some() && made.is_empty() && traced.is_empty() => {}
                (Some(Traced { call, .. }), None)
                    if made.iter().all(|fact| is_cut_off(fact.call.abandoned))
                        && self.truth.may_end_before(thread, widen(call.span, self.file.slack()).end) => {}
                (Some(Traced { call, .. }), None) if self.truth.is_whole => {
                    self.verdict.note(Rule::Unexpected, || {
                        format!("{} is no call that the program made", self.file.describe(&call.into()))
                    })
                }
                (None, Some(ActualCall { call, name, is_required: true, .. })) => {
                    self.verdict.note(Rule::Missing, || {
                        format!("call {name} (thread {thread}, {}) has no record", times(call.outer))
                    })
                }
                _ => {}
            }
        }
    }

    fn expected(&self, mut call: truth::Call, is_parent: bool) -> Option<ActualCall> {
        let name = self.truth.catalogue.operation_name(call.operation);
        let operation = self.ids.get(&name).copied();
        let is_late = call.inner.is_some_and(|inner| inner.start > call.outer.start);
        if (self.truth.on_host_clock || is_late) && name == Operation::hsa_shut_down.name() {
            // The clock may have run on after the last moment at which a tool could ask the runtime for the time.
            call.inner = None;
        }
        let entry =
            Span { start: call.outer.start, end: call.inner.map_or(call.outer.end, |inner| inner.start) };
        // No enablement can name a function that the trace does not define.
        let switch = Switch::Operation(operation.unwrap_or(OperationId(u32::MAX)));
        let may_run_program = call.abandoned.is_some() || self.calling_back.contains(&name);
        let moment = match may_run_program {
            true => Moment::within(Some(call.thread), entry),
            false => Moment::in_call(call.thread, entry, call.outer),
        };
        let expectation = self.file.timeline.expectation(switch, entry, moment);
        let is_required = expectation == Expectation::Required
            && !self.file.is_past_cut(call.outer.end)
            && !self.truth.races_the_end(call.reference());
        (expectation != Expectation::Forbidden).then_some(ActualCall {
            call,
            name,
            operation,
            is_required,
            is_parent,
            slack: self.file.slack(),
        })
    }

    fn compare(&mut self, traced: Traced, fact: &ActualCall) -> Result<(), Error> {
        let (call, record) = (traced.call, Record::Call(traced.call));
        let mut note = |rule, fault: String| {
            self.verdict.note(rule, || format!("{} {fault}", self.file.describe(&record)))
        };
        if !fact.has_name_of(&traced) {
            note(Rule::WrongName, format!("was really {}", fact.name));
        }
        if !fact.has_times_of(&traced) {
            note(
                Rule::WrongTime,
                format!("really took {}", times(fact.call.inner.unwrap_or(fact.call.outer))),
            );
        }
        match (traced.abandoned, fact.call.abandoned) {
            (None, None) if call.result != fact.call.result => note(
                Rule::WrongDetail,
                format!("has the result {:#x}, but returned {:#x}", call.result, fact.call.result),
            ),
            (None, Some(Abandonment::Unwound)) => {
                note(Rule::WrongDetail, "has a result, but never returned".into())
            }
            (Some(Abandonment::Unwound), None) => {
                note(Rule::WrongDetail, "is said to be unwound, but returned".into())
            }
            _ => {}
        }
        if let Some(parent) = call.parent.filter(|_| fact.call.enclosing.is_none()) {
            self.identity.expect_scope(parent, &record)?;
        }
        if fact.is_parent {
            self.causes.identify(fact.call.reference(), call.id)?;
        }
        self.causes.attribute(&record, enclosing(&fact.call), call.span.start)
    }
}
