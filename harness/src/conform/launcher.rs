//! Starts a case's process with the tools or without, and does the judging that all programs share.

use std::fs;
use std::path::{Path, PathBuf};

use hsalab_driver::report::TRIAL_VARIABLE;
use hsalab_formats::truth::ToolOutcome;

use super::case::Case;
use super::check::Finding;
use super::ground_truth::{GroundTruth, LoadedTool};
use super::result::CaseResult;
use super::{Delivery, Suite, SuiteError, output};
use crate::child::Cancel;
use crate::scenario::Scenario;
use crate::scenario::report::Fact;
use crate::{Fault, Kernels, Machine, Outcome, PlayError, Player};

/// More than any scenario submits on one doorbell.
const LARGEST_BATCH: u32 = 1024;
const AUDIT_VARIABLE: &str = "HSALAB_INTERNAL_AUDIT";

/// Whether the mock guards its tables, and writes each record of the ground truth at once in case the tool crashes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Audit {
    On,
    /// For a long run that repeats an audited one. The writes would take most of its time.
    Off,
}

pub(super) struct Launcher {
    pub(super) suite: Suite,
    pub(super) cancel: Cancel,
}

impl Launcher {
    fn machine(&self) -> Machine {
        let mut machine = Machine::default();
        (machine.gpu, machine.clock) = (self.suite.gpu, self.suite.clock);
        machine
    }

    /// What the runs with tools and those without have in common.
    pub(super) fn without_tools(&self, case: &Case, gpus: u32) -> Player {
        let mut machine = self.machine();
        if !case.entry.is_command() {
            machine.kernels = Kernels::Skip;
        }
        let player = Player::mock(machine).threads(self.suite.threads).rocm(case.rocm).gpus(gpus);
        case.entry.fault.iter().cloned().fold(player, Player::fault).cancelled_by(&self.cancel)
    }

    pub(super) fn with_tools(&self, case: &Case, gpus: u32, audit: Audit) -> Result<Player, SuiteError> {
        let mut player = self.without_tools(case, gpus).seed(case.seed).time_limit(self.suite.time_limit);
        if audit == Audit::On {
            player = player.env(AUDIT_VARIABLE, "1");
        }
        if case.delivery != Delivery::of(case.rocm) {
            let packets = if case.delivery == Delivery::Batched { LARGEST_BATCH } else { 1 };
            player = player.fault(Fault::BatchedInterception { packets });
        }
        Ok(self.suite.equip(player)?)
    }

    /// Makes a run, and keeps its files in `folder` if there is one.
    pub(super) fn keeping(
        player: Player,
        folder: Option<&Path>,
        run: impl FnOnce(Player) -> Result<Outcome, PlayError>,
    ) -> Result<Outcome, SuiteError> {
        let Some(folder) = folder else { return Ok(run(player)?) };
        let unwritable = |cause| crate::Error::Output { path: folder.to_owned(), cause };
        let working = folder.join("working");
        fs::create_dir_all(&working).map_err(unwritable)?;
        let outcome = run(player.working_folder(working).output(folder.join("truth")))?;
        fs::write(folder.join("messages.txt"), outcome.messages()).map_err(unwritable)?;
        Ok(outcome)
    }

    pub(super) fn folder(&self, case: &Case) -> Option<PathBuf> {
        self.suite.output.as_ref().map(|output| output.join(case.folder()))
    }

    /// Fails if one of the SDK's tools will not run. An SDK goes on without it, and every scenario would pass.
    pub(super) fn try_sdk_tools(&self) -> Result<(), SuiteError> {
        let Some(sdk) = &self.suite.sdk_in_use else { return Ok(()) };
        let player = Player::mock(self.machine()).sdk(sdk.name()).time_limit(self.suite.time_limit);
        let player = self.suite.env.iter().fold(player, |player, (name, value)| player.env(name, value));
        for tool in &self.suite.sdk_tools {
            let outcome = player.clone().env(TRIAL_VARIABLE, tool).play(&Scenario::new())?;
            if let Some(Fact::ToolDeclined(reason)) = outcome.report().facts().next_back() {
                let words = output::excerpt(&outcome).pop().map(|line| format!("; it last wrote {line:?}"));
                let words = words.unwrap_or_default();
                return Err(SuiteError::Load(format!(
                    "the tool {tool:?} did not start on {sdk}: {reason}{words}"
                )));
            }
        }
        Ok(())
    }

    /// Fails if a tool could not be loaded. A tool whose `OnLoad` returns false is left to the session, since it may
    /// refuse one release only.
    pub(super) fn require_loading(
        &self,
        case: &Case,
        outcome: &Outcome,
        tools: &[LoadedTool],
    ) -> Result<(), SuiteError> {
        const LOADER_GAVE_UP: i32 = 127;
        let is_unusable = |tool: &&LoadedTool| match tool.outcome {
            ToolOutcome::Loaded | ToolOutcome::Refused => false,
            // It may hook HIP, which the scenarios do not use.
            ToolOutcome::NoOnLoad => !(self.suite.is_preloaded && case.entry.is_command()),
            _ => true,
        };
        if let Some(tool) = tools.iter().find(is_unusable) {
            return Err(SuiteError::Load(tool.to_string()));
        }
        let code = outcome.status().and_then(|status| status.code());
        if code == Some(LOADER_GAVE_UP) && outcome.report().events.is_empty() && tools.is_empty() {
            let words = output::excerpt(outcome).join("; ");
            return Err(SuiteError::Load(format!("a tool cannot be preloaded: {words}")));
        }
        Ok(())
    }

    /// Adds the verdict on the records to what a run has already shown.
    pub(super) fn conclude(
        &self,
        case: &Case,
        outcome: &Outcome,
        ground_truth: GroundTruth,
        mut findings: Vec<Finding>,
    ) -> Result<CaseResult, SuiteError> {
        let GroundTruth { tools, census, work, exposures, stalled, .. } = ground_truth;
        let mut timings = Vec::new();
        if let Some(records_command) = &self.suite.records_command
            && outcome.is_success()
            && case.entry.owes_records()
            && (!work.is_empty() || records_command.wants_calls())
            && tools.iter().all(|tool| tool.outcome != ToolOutcome::Refused)
            // The records of such a run would only tell of the same fault again.
            && !findings.iter().any(|finding| finding.check.upsets_work())
        {
            let records =
                records_command.judge(&self.suite.env, self.suite.time_limit, outcome, &self.cancel)?;
            findings.extend(records.findings);
            timings = records.timings;
        }
        Ok(CaseResult {
            tools,
            census,
            findings,
            exposures,
            timings,
            excerpt: output::excerpt(outcome),
            fatal_message: output::fatal_message(outcome).map(String::from),
            replay_doubt: self.suite.replay_doubt().or_else(|| output::escape(outcome)).map(String::from),
            has_unflushed_records: output::has_unflushed_records(outcome),
            timed_out: outcome.status().is_none(),
            stalled,
        })
    }
}
