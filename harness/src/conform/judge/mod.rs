//! Names what went wrong in a run.
//!
//! One mistake has many effects: a dropped packet leaves a signal as it was, and the program then hangs. So the
//! checks on the program's course are tried from cause to effect, and only the first that fails is reported.

mod execution;
mod growth;
mod place;
mod program;

pub(super) use self::execution::{DISTURBANCES, missing_though_free, weakened_fence};
pub(super) use self::growth::{Holdings, LeakSearch, ROUNDS, heap_growth, leak, sudden_leak};
use self::place::Place;
use super::check::{Check, Finding};
use super::ground_truth::{GroundTruth, WAIT};
use super::output;
use crate::Outcome;
use crate::scenario::Scenario;
use crate::scenario::report::{Actor, Fact, Report};

/// How the driver begins its account of a child that ended wrongly.
const CHILD: &str = "the forked child ";

/// A run that has ended.
pub(super) struct FinishedRun<'a> {
    pub(super) scenario: &'a Scenario,
    pub(super) outcome: &'a Outcome,
    pub(super) ground_truth: &'a GroundTruth,
    /// What the program reports without any tool.
    pub(super) baseline: &'a Report,
    /// The program does not wait for all of its work.
    pub(super) abandons_work: bool,
}

impl FinishedRun<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let overrun = overrun(self.ground_truth);
        if overrun.is_some() && !self.outcome.is_success() {
            return Vec::from_iter(overrun);
        }
        let disturbance = self.disturbance().or_else(|| self.wrong_times());
        overrun.into_iter().chain(disturbance).chain(weakened_fence(&self.ground_truth.work)).collect()
    }

    fn disturbance(&self) -> Option<Finding> {
        let work = &self.ground_truth.work;
        (DISTURBANCES.iter().find_map(|check| check(work)))
            .or_else(|| self.early_waking())
            .or_else(|| self.changed_observation())
            .or_else(|| self.never_ran())
            .or_else(|| self.bad_end())
    }

    /// Work that has not run is lost only if the devices had every chance to run it.
    fn never_ran(&self) -> Option<Finding> {
        let GroundTruth { work, returned, stalled, .. } = self.ground_truth;
        if self.outcome.is_success() && !self.abandons_work {
            execution::missing(work)
        } else if *stalled || (self.outcome.status().is_none() && self.is_waiting()) {
            missing_though_free(work, returned)
        } else {
            None
        }
    }

    fn is_waiting(&self) -> bool {
        let mut events = self.outcome.report().events.iter();
        events
            .rfind(|event| event.actor == Actor::Main)
            .is_some_and(|last| last.fact == Fact::Calling(WAIT.into()))
    }

    fn bad_end(&self) -> Option<Finding> {
        let (outcome, place) = (self.outcome, Place::of(self.scenario, self.outcome.report()));
        let process = place.process();
        let hang = |what: &str| Check::Hang.failed(format!("{process} {what}, {place}")).because(place.phase);
        let crash = |what: &str| {
            let fatal = output::fatal_message(outcome);
            let cause = fatal.map_or_else(|| format!("{process} {what}"), output::without_numbers);
            Check::Crash.failed(format!("{process} {what}, {place}")).because(cause)
        };
        Some(match (outcome.status(), outcome.report().failure()) {
            _ if outcome.is_success() => return None,
            // A forked child's diagnosis is missing from the ground truth.
            _ if self.ground_truth.stalled || outcome.stderr().contains(output::DEADLOCK) => {
                hang("deadlocked")
            }
            (_, Some(failure)) => {
                crash(failure.strip_prefix(CHILD).unwrap_or(&format!("gave up ({failure})")))
            }
            (None, None) => hang("was killed at the time limit"),
            (Some(status), None) => crash(&format!("ended ({status})")),
        })
    }
}

pub(super) fn overrun(ground_truth: &GroundTruth) -> Option<Finding> {
    let overruns = &ground_truth.overruns;
    let overrun = overruns.iter().find(|overrun| overrun.is_write).or(overruns.first())?;
    let who = if overrun.tool.is_empty() { "a tool".to_owned() } else { overrun.tool.to_string() };
    let verb = if overrun.is_write { "wrote to" } else { "reached for" };
    Some(Check::TableOverrun.failed(format!(
        "{who} {verb} byte {} of the {} table, which has {} bytes in this release",
        overrun.offset, overrun.table, overrun.size
    )))
}
