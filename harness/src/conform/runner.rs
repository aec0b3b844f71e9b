//! Plays one case, and judges it.

use std::fs;
use std::path::Path;

use hsalab_formats::truth::{Census, ToolOutcome};

use super::case::Case;
use super::catalogue::Program;
use super::check::{Check, Finding};
use super::ground_truth::{GroundTruth, LoadedTool};
use super::judge::{FinishedRun, Growth, ROUNDS, leak};
use super::records_command::RecordsResult;
use super::{Delivery, Suite, SuiteError};
use crate::child::Cancel;
use crate::scenario::Scenario;
use crate::scenario::report::Report;
use crate::{Fault, Kernels, Libraries, Machine, Outcome, Player};

/// More than any scenario submits on one doorbell.
const LARGEST_BATCH: u32 = 1024;
const SHOWN_LINES: usize = 12;
/// What the mock says when a thread escapes its scheduler, before the reason.
const ESCAPE: &str = "hsalab: this run may not replay: ";

/// An entry's programs, and what each does without any tool on one release.
pub(super) struct Baseline(Vec<BaselineRun>);

struct BaselineRun {
    scenario: Scenario,
    report: Report,
    census: Census,
}

/// What came of a case.
#[derive(Default)]
pub(super) struct CaseResult {
    pub(super) tools: Vec<LoadedTool>,
    /// It counts what went through the tools, unless the process died first.
    pub(super) census: Option<Census>,
    pub(super) findings: Vec<Finding>,
    /// The defects of ROCr that the tools set off.
    pub(super) exposures: Vec<Finding>,
    /// The kinds of record that passed, each with how it was timed.
    pub(super) timings: Vec<String>,
    /// The end of what the process wrote.
    pub(super) output_tail: Vec<String>,
    /// Why the run may not replay, if the host had a say in it.
    pub(super) replay_doubt: Option<String>,
    pub(super) timed_out: bool,
    pub(super) stalled: bool,
}

pub(super) struct Runner<'a> {
    pub(super) suite: &'a Suite,
    pub(super) cancel: Cancel,
}

impl Runner<'_> {
    pub(super) fn baseline(&self, case: &Case) -> Result<Baseline, SuiteError> {
        let entry = case.entry;
        let scenarios = match entry.program {
            Program::Fixed(program) => vec![program()],
            Program::Rounds(program) => ROUNDS.map(program).into(),
        };
        let refer = |scenario| {
            let outcome = self.player(case, &scenario).play(&scenario)?;
            if !outcome.is_success() {
                let account =
                    [outcome.summary()].into_iter().chain(output_tail(&outcome)).collect::<Vec<_>>();
                return Err(SuiteError::Standard { scenario: entry.name(), account: account.join("; ") });
            }
            let GroundTruth { census, exposures, .. } = GroundTruth::of(&outcome)?;
            // So whatever defect a run shows is the tools' doing.
            if let Some(Finding { message, .. }) = exposures.into_iter().next() {
                return Err(SuiteError::Standard { scenario: entry.name(), account: message });
            }
            let census = census.unwrap_or_default();
            Ok(BaselineRun { scenario, report: outcome.report().clone(), census })
        };
        scenarios.into_iter().map(refer).collect::<Result<_, _>>().map(Baseline)
    }

    pub(super) fn run_case(&self, case: &Case, baseline: &Baseline) -> Result<CaseResult, SuiteError> {
        let folder = self.suite.output.as_ref().map(|output| output.join(case.folder()));
        let [few, many] = match &baseline.0[..] {
            [few, many] => [few, many],
            references => return self.run_and_judge(case, &references[0], folder.as_deref()),
        };
        let first = self.run_and_judge(
            case,
            few,
            folder.as_ref().map(|folder| folder.join("few-rounds")).as_deref(),
        )?;
        let Some(before) = first.census.filter(|_| !first.timed_out && !first.stalled) else {
            return Ok(first);
        };
        let mut second = self.run_and_judge(case, many, folder.as_deref())?;
        let growth = second.census.map(|after| Growth::between(before, after));
        let baseline = Growth::between(few.census, many.census);
        second.findings.extend(growth.and_then(|growth| leak(growth, baseline, self.suite.heap_per_round)));
        Ok(if second.findings.is_empty() && !first.findings.is_empty() { first } else { second })
    }

    fn run_and_judge(
        &self,
        case: &Case,
        reference: &BaselineRun,
        folder: Option<&Path>,
    ) -> Result<CaseResult, SuiteError> {
        let outcome = self.play(case, &reference.scenario, folder)?;
        let ground_truth = GroundTruth::of(&outcome)?;
        self.require_loading(&outcome, &ground_truth)?;
        let abandons_work = case.entry.abandons_work();
        let run = FinishedRun {
            outcome: &outcome,
            ground_truth: &ground_truth,
            baseline: &reference.report,
            abandons_work,
        };
        let mut findings = run.findings();
        let mut records = RecordsResult::default();
        if let Some(records_command) = &self.suite.records_command
            && outcome.is_success()
            && case.entry.owes_records()
            && (!ground_truth.work.is_empty() || records_command.wants_calls())
            && ground_truth.tools.iter().all(|tool| tool.outcome == ToolOutcome::Loaded)
        {
            records =
                records_command.judge(&self.suite.env, self.suite.time_limit, &outcome, &self.cancel)?;
        }
        findings.extend(records.finding);
        Ok(CaseResult {
            tools: ground_truth.tools,
            census: ground_truth.census,
            findings,
            exposures: ground_truth.exposures,
            timings: records.timings,
            output_tail: output_tail(&outcome),
            replay_doubt: self.suite.replay_doubt().or_else(|| escape(&outcome)).map(String::from),
            timed_out: outcome.status().is_none(),
            stalled: ground_truth.stalled,
        })
    }

    /// Fails if a tool could not be loaded. A tool whose `OnLoad` returns false is left to the session, since it may
    /// refuse one release only.
    fn require_loading(&self, outcome: &Outcome, ground_truth: &GroundTruth) -> Result<(), SuiteError> {
        const LOADER_GAVE_UP: i32 = 127;
        let is_unusable =
            |tool: &&LoadedTool| !matches!(tool.outcome, ToolOutcome::Loaded | ToolOutcome::Refused);
        if let Some(tool) = ground_truth.tools.iter().find(is_unusable) {
            return Err(SuiteError::Load(tool.to_string()));
        }
        let code = outcome.status().and_then(|status| status.code());
        if code == Some(LOADER_GAVE_UP) && outcome.report().events.is_empty() {
            return Err(SuiteError::Load(format!(
                "a tool cannot be preloaded: {}",
                output_tail(outcome).join("; ")
            )));
        }
        Ok(())
    }

    fn play(&self, case: &Case, scenario: &Scenario, folder: Option<&Path>) -> Result<Outcome, SuiteError> {
        let mut player = self.player(case, scenario).seed(case.seed).time_limit(self.suite.time_limit);
        if case.delivery != Delivery::of(case.rocm) {
            let packets = if case.delivery == Delivery::Batched { LARGEST_BATCH } else { 1 };
            player = player.fault(Fault::BatchedInterception { packets });
        }
        player = self.suite.env.iter().fold(player, |player, (name, value)| player.env(name, value));
        let tracer = self.suite.has_tracer.then_some(Libraries::unpack()?.tracer());
        for library in self.suite.tools.iter().chain(&tracer) {
            player = if self.suite.is_preloaded { player.preload(library) } else { player }.tool(library);
        }
        let Some(folder) = folder else { return Ok(player.play(scenario)?) };

        let unwritable = |cause| crate::Error::Output { path: folder.to_owned(), cause };
        let working = folder.join("working");
        fs::create_dir_all(&working).map_err(unwritable)?;
        let outcome = player.working_folder(working).output(folder.join("truth")).play(scenario)?;
        fs::write(folder.join("messages.txt"), outcome.messages()).map_err(unwritable)?;
        Ok(outcome)
    }

    /// What the runs with tools and the one without have in common.
    fn player(&self, case: &Case, scenario: &Scenario) -> Player {
        let mut machine = Machine::default();
        (machine.gpu, machine.clock, machine.kernels) = (self.suite.gpu, self.suite.clock, Kernels::Skip);
        let player = Player::mock(machine)
            .threads(self.suite.threads)
            .rocm(case.rocm)
            .gpus(scenario.gpus() as u32)
            .env("HSALAB_INTERNAL_AUDIT", "1");
        case.entry.fault.iter().cloned().fold(player, Player::fault).cancelled_by(&self.cancel)
    }
}

/// How a thread of the process, or of a child, escaped the scheduler.
fn escape(outcome: &Outcome) -> Option<&str> {
    outcome.stderr().lines().find_map(|line| Some(line.split_once(ESCAPE)?.1))
}

/// Some of the mock's remarks are left out: its replay command names the run's temporary files, and it was the suite
/// that asked for skipped kernels and for a fault that never fired, not the user. Defects and escapes are shown apart.
fn output_tail(outcome: &Outcome) -> Vec<String> {
    let names_defect = |line: &str| {
        let mut defects = Check::ALL.iter().filter_map(|check| check.defect());
        line.starts_with("hsalab: ") && defects.any(|defect| line.contains(defect.name()))
    };
    let is_noise = |line: &str| {
        names_defect(line)
            || line.starts_with(ESCAPE)
            || line.trim_start().starts_with("replay: hsalab ")
            || (line.starts_with("hsalab: ") && line.contains("--kernels skip"))
            || (line.starts_with("hsalab: fault ") && line.contains(" never fired "))
    };
    let lines = outcome.messages().lines().rev().filter(|line| !is_noise(line));
    let mut lines = Vec::from_iter(lines.take(SHOWN_LINES).map(String::from));
    lines.reverse();
    lines
}
