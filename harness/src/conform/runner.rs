//! Plays one case of a scenario, and judges it.

use std::path::Path;

use hsalab_formats::truth::Census;

use super::case::Case;
use super::check::Finding;
use super::ground_truth::GroundTruth;
use super::judge::{FinishedRun, Holdings, LeakSearch, ROUNDS, heap_growth, leak, sudden_leak};
use super::launcher::{Audit, Launcher};
use super::result::CaseResult;
use super::{SuiteError, output};
use crate::scenario::Scenario;
use crate::scenario::report::Report;

/// A scenario, and what it does without any tool on one release.
pub(super) struct ScenarioBaseline {
    scenario: Scenario,
    report: Report,
    census: Census,
}

impl ScenarioBaseline {
    pub(super) fn new(launcher: &Launcher, case: &Case, scenario: Scenario) -> Result<Self, SuiteError> {
        let failure = |account| SuiteError::Standard { scenario: case.entry.name(), account };
        let outcome = launcher.without_tools(case, scenario.gpus() as u32).play(&scenario)?;
        if !outcome.is_success() {
            return Err(failure([vec![outcome.summary()], output::excerpt(&outcome)].concat().join("; ")));
        }
        let GroundTruth { census, exposures, .. } = GroundTruth::of(&outcome)?;
        // So whatever defect a run shows is the tools' doing.
        if let Some(Finding { message, .. }) = exposures.into_iter().next() {
            return Err(failure(message));
        }
        Ok(Self { scenario, report: outcome.report().clone(), census: census.unwrap_or_default() })
    }

    /// Plays it under the tools. Also gives the driver's report.
    pub(super) fn judge(
        &self,
        launcher: &Launcher,
        case: &Case,
        audit: Audit,
        folder: Option<&Path>,
    ) -> Result<(CaseResult, Report), SuiteError> {
        let scenario = &self.scenario;
        let player = launcher.with_tools(case, scenario.gpus() as u32, audit)?;
        let outcome = Launcher::keeping(player, folder, |player| player.play(scenario))?;
        let ground_truth = GroundTruth::of(&outcome)?;
        launcher.require_loading(case, &outcome, &ground_truth.tools)?;
        let run = FinishedRun {
            scenario,
            outcome: &outcome,
            ground_truth: &ground_truth,
            baseline: &self.report,
            abandons_work: case.entry.abandons_work(),
        };
        let findings = run.findings();
        Ok((launcher.conclude(case, &outcome, ground_truth, findings)?, outcome.report().clone()))
    }
}

/// A scenario that is played for several numbers of rounds, to see what grows with them.
pub(super) struct RoundsBaseline {
    program: fn(u64) -> Scenario,
    few: ScenarioBaseline,
    many: ScenarioBaseline,
}

impl RoundsBaseline {
    pub(super) fn new(
        launcher: &Launcher,
        case: &Case,
        program: fn(u64) -> Scenario,
    ) -> Result<Self, SuiteError> {
        let [few, many] = ROUNDS.map(|rounds| ScenarioBaseline::new(launcher, case, program(rounds)));
        Ok(Self { program, few: few?, many: many? })
    }

    pub(super) fn judge(
        &self,
        launcher: &Launcher,
        case: &Case,
        folder: Option<&Path>,
    ) -> Result<CaseResult, SuiteError> {
        let few_folder = folder.map(|folder| folder.join("few-rounds"));
        let (mut first, short) = self.few.judge(launcher, case, Audit::On, few_folder.as_deref())?;
        let sudden = sudden_leak(ROUNDS[0], &short);
        let Some(before) = first.census.filter(|_| !first.is_stuck() && sudden.is_none()) else {
            first.findings.extend(sudden);
            return Ok(first);
        };
        let (mut second, long) = self.many.judge(launcher, case, Audit::Off, folder)?;
        // Work that went astray leaves the tools' objects behind too.
        let went_astray = second.findings.iter().any(|finding| finding.check.upsets_work());
        if let Some(after) = second.census.filter(|_| !went_astray) {
            let baseline = [self.few.census, self.many.census];
            let heap = heap_growth([before, after], baseline, launcher.suite.heap_per_round);
            let held = [holdings(ROUNDS[0], before, &short), holdings(ROUNDS[1], after, &long)];
            let mut search = LeakSearch(held.into_iter().flatten().collect());
            // A longer run that fails has probably run out of what leaks.
            while let Some(rounds) = search.next_rounds()
                && let Some(held) = self.measure(launcher, case, rounds)?
            {
                search.0.push(held);
            }
            second.findings.extend(leak(&search, heap));
        }
        Ok(if second.findings.is_empty() && !first.findings.is_empty() { first } else { second })
    }

    /// Plays a long run, of which only the end is looked at.
    fn measure(&self, launcher: &Launcher, case: &Case, rounds: u64) -> Result<Option<Holdings>, SuiteError> {
        let scenario = (self.program)(rounds);
        let time_limit = launcher.suite.time_limit.saturating_mul((rounds / ROUNDS[1]) as u32);
        let player = launcher.with_tools(case, scenario.gpus() as u32, Audit::Off)?;
        let outcome = player.time_limit(time_limit).play(&scenario)?;
        Ok(GroundTruth::last_census(&outcome)?.and_then(|census| holdings(rounds, census, outcome.report())))
    }
}

fn holdings(rounds: u64, census: Census, report: &Report) -> Option<Holdings> {
    let usage = report.measurements().last().filter(|_| report.is_finished())?;
    Some(Holdings::new(rounds, census, usage))
}
