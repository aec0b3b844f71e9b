//! Names what went wrong in a run.
//!
//! One mistake has many effects: a dropped packet leaves a signal as it was, and the program then hangs. So the
//! checks on the program's course are tried from cause to effect, and only the first that fails is reported.

mod execution;
mod growth;
mod program;

pub(super) use self::growth::{Growth, ROUNDS, leak};
use super::check::{Check, Finding};
use super::ground_truth::{GroundTruth, WAIT};
use crate::Outcome;
use crate::scenario::report::{Actor, Fact, Report};

/// A run that has ended.
pub(super) struct FinishedRun<'a> {
    pub(super) outcome: &'a Outcome,
    pub(super) ground_truth: &'a GroundTruth,
    /// What the program reports without any tool.
    pub(super) baseline: &'a Report,
    /// The program does not wait for all of its work.
    pub(super) abandons_work: bool,
}

impl FinishedRun<'_> {
    pub(super) fn findings(&self) -> Vec<Finding> {
        let overrun = self.overrun();
        if overrun.is_some() && !self.outcome.is_success() {
            return Vec::from_iter(overrun);
        }
        let disturbance = self.disturbance().or_else(|| self.wrong_times());
        overrun.into_iter().chain(disturbance).collect()
    }

    fn disturbance(&self) -> Option<Finding> {
        let work = &self.ground_truth.work;
        execution::passed_over(work)
            .or_else(|| execution::repeated(work))
            .or_else(|| execution::altered(work))
            .or_else(|| execution::out_of_order(work))
            .or_else(|| self.early_waking())
            .or_else(|| self.changed_observation())
            .or_else(|| self.never_ran())
            .or_else(|| self.bad_end())
    }

    fn overrun(&self) -> Option<Finding> {
        let overruns = &self.ground_truth.overruns;
        let overrun = overruns.iter().find(|overrun| overrun.is_write).or(overruns.first())?;
        let who = if overrun.tool.is_empty() { "a tool".to_owned() } else { overrun.tool.to_string() };
        let verb = if overrun.is_write { "wrote to" } else { "reached for" };
        Some(Check::TableOverrun.failed(format!(
            "{who} {verb} byte {} of the {} table, which has {} bytes in this release",
            overrun.offset, overrun.table, overrun.size
        )))
    }

    /// Work that has not run is lost only if the devices had every chance to run it.
    fn never_ran(&self) -> Option<Finding> {
        let GroundTruth { work, returned, stalled, .. } = self.ground_truth;
        if self.outcome.is_success() && !self.abandons_work {
            execution::missing(work)
        } else if *stalled || (self.outcome.status().is_none() && self.is_waiting()) {
            execution::missing_though_free(work, returned)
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
        let place = self.place();
        Some(match (self.outcome.status(), self.outcome.report().failure()) {
            _ if self.outcome.is_success() => return None,
            (None, _) => Check::Hang.failed(format!("the process was killed at the time limit, {place}")),
            _ if self.ground_truth.stalled => Check::Hang.failed(format!("the program deadlocked {place}")),
            // Only a forked child's diagnosis is missing from the ground truth.
            _ if self.outcome.stderr().contains("hsalab: deadlock: ") => {
                Check::Hang.failed(format!("a child of the program deadlocked {place}"))
            }
            (_, Some(failure)) => Check::Crash.failed(failure),
            (Some(status), None) => Check::Crash.failed(format!("the process ended ({status}) {place}")),
        })
    }

    /// How far the main thread came.
    fn place(&self) -> String {
        let events = self.outcome.report().events.iter().rev().filter(|event| event.actor == Actor::Main);
        let latest = events.into_iter().find_map(|event| match &event.fact {
            Fact::Finished => Some("while it was exiting".to_owned()),
            Fact::Calling(function) => Some(format!("in or after {function}")),
            Fact::Step(number) => Some(format!("in step {number}")),
            _ => None,
        });
        latest.unwrap_or_else(|| "before hsa_init".to_owned())
    }
}
