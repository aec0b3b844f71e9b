//! Runs one of the user's own programs, and judges it against runs without any tool.
//!
//! Nothing is known of such a program. So it is held only to what it does twice without the tools, under two seeds, and
//! a check that it fails even then is not applied.

use std::collections::BTreeMap;
use std::path::Path;

use hsalab_formats::Name;
use hsalab_formats::truth::{Census, PacketKind};

use super::case::Case;
use super::check::{Check, Finding};
use super::ground_truth::GroundTruth;
use super::judge::{self, DISTURBANCES};
use super::launcher::{Audit, Launcher};
use super::result::CaseResult;
use super::{SuiteError, output};
use crate::Outcome;

pub(super) struct ProgramBaseline {
    words: &'static [String],
    /// The lines that both runs printed.
    lines: BTreeMap<String, usize>,
    /// How often each kernel was submitted, where both runs agree.
    kernels: BTreeMap<Name, usize>,
    /// What the program itself fails, and the defects that it sets off.
    excused: Vec<Check>,
}

impl ProgramBaseline {
    pub(super) fn new(
        launcher: &Launcher,
        case: &Case,
        words: &'static [String],
    ) -> Result<Self, SuiteError> {
        let [mut one, other] =
            [Self::under(0, launcher, case, words)?, Self::under(1, launcher, case, words)?];
        one.lines.retain(|line, count| other.lines.get(line) == Some(count));
        one.kernels.retain(|kernel, count| other.kernels.get(kernel) == Some(count));
        one.excused.extend(other.excused);
        Ok(one)
    }

    fn under(
        seed: u64,
        launcher: &Launcher,
        case: &Case,
        words: &'static [String],
    ) -> Result<Self, SuiteError> {
        let unfit = |account| SuiteError::Program { name: case.entry.name(), account };
        let player = launcher.without_tools(case, launcher.suite.gpus).seed(seed);
        let outcome = player.time_limit(launcher.suite.time_limit).run(words)?;
        if !outcome.is_success() {
            let advice = match outcome.status() {
                Some(_) => "it starts in a fresh folder, so name its files by absolute paths",
                None => "give it more time with --timeout",
            };
            let account = [vec![outcome.summary()], output::excerpt(&outcome), vec![advice.to_owned()]];
            return Err(unfit(account.concat().join("; ")));
        }
        let Ok(processes) = GroundTruth::of_each_process(&outcome) else {
            return Err(unfit("it does not use HSA".to_owned()));
        };
        let found = processes.iter().flat_map(|process| {
            DISTURBANCES.iter().filter_map(|check| check(&process.work)).chain(process.exposures.clone())
        });
        let excused = found.map(|finding| finding.check).collect();
        Ok(Self {
            words,
            lines: tally(outcome.stdout().lines().map(String::from)),
            kernels: kernels(&processes),
            excused,
        })
    }

    pub(super) fn judge(
        &self,
        launcher: &Launcher,
        case: &Case,
        folder: Option<&Path>,
    ) -> Result<CaseResult, SuiteError> {
        let player = launcher.with_tools(case, launcher.suite.gpus, Audit::On)?;
        let outcome = Launcher::keeping(player, folder, |player| player.run(self.words))?;
        let processes = GroundTruth::of_each_process(&outcome)?;
        let findings = self.findings(&outcome, &processes);
        let mut all = processes.into_iter().reduce(merged).unwrap_or_default();
        all.exposures.retain(|exposure| !self.excused.contains(&exposure.check));
        launcher.require_loading(case, &outcome, &all.tools)?;
        launcher.conclude(case, &outcome, all, findings)
    }

    /// As for a scenario, the checks on the program's course are tried from cause to effect.
    fn findings(&self, outcome: &Outcome, processes: &[GroundTruth]) -> Vec<Finding> {
        let overrun = processes.iter().find_map(judge::overrun);
        if overrun.is_some() && !outcome.is_success() {
            return Vec::from_iter(overrun);
        }
        let in_work = processes.iter().flat_map(|process| {
            let stuck = || judge::missing_though_free(&process.work, &process.returned);
            DISTURBANCES
                .iter()
                .filter_map(|check| check(&process.work))
                .chain(process.stalled.then(stuck).flatten())
        });
        let disturbance = (in_work.into_iter().find(|finding| !self.excused.contains(&finding.check)))
            .or_else(|| bad_end(outcome, processes))
            .or_else(|| self.other_kernels(processes))
            .or_else(|| self.other_output(outcome));
        let fence = processes.iter().find_map(|process| judge::weakened_fence(&process.work));
        overrun.into_iter().chain(disturbance).chain(fence).collect()
    }

    /// A tool above HSA can drop or repeat a launch before the mock sees it.
    fn other_kernels(&self, processes: &[GroundTruth]) -> Option<Finding> {
        let found = kernels(processes);
        self.kernels.iter().find_map(|(kernel, &expected)| {
            let count = found.get(kernel).copied().unwrap_or(0);
            let check = if count < expected { Check::LostWork } else { Check::DuplicateWork };
            let message =
                || format!("kernel {kernel:.200} ran {count} times, and without the tool {expected}");
            (count != expected).then(|| check.failed(message()))
        })
    }

    /// A tool may print lines of its own.
    fn other_output(&self, outcome: &Outcome) -> Option<Finding> {
        let found = tally(outcome.stdout().lines());
        let mut lines = self.lines.iter();
        let (line, _) =
            lines.find(|(line, count)| found.get(line.as_str()).is_none_or(|found| found < count))?;
        Some(
            Check::Output
                .failed(format!("the program did not print {line:?}, which it does without the tool")),
        )
    }
}

fn bad_end(outcome: &Outcome, processes: &[GroundTruth]) -> Option<Finding> {
    let whereabouts = |process: &GroundTruth| match &process.last_call {
        Some(function) => {
            format!("the process of {}, whose last finished call was {function}", process.program)
        }
        None => format!("the process of {}, in its first call", process.program),
    };
    let unended = Vec::from_iter(processes.iter().filter(|it| it.stalled || !it.has_ended).map(whereabouts));
    let place = match (&unended[..], processes) {
        (_, []) => "before any call of HSA".to_owned(),
        ([], _) => "after each process that used HSA had begun to exit".to_owned(),
        _ => format!("in {}", unended.join(", and in ")),
    };
    Some(match outcome.status() {
        _ if processes.iter().any(|process| process.stalled) => {
            Check::Hang.failed(format!("the program deadlocked {place}"))
        }
        _ if outcome.is_success() => return None,
        None => Check::Hang.failed(format!("the program was killed at the time limit, {place}")),
        Some(status) => {
            let cause = output::fatal_message(outcome).map_or(status.to_string(), output::without_numbers);
            Check::Crash.failed(format!("the program ended ({status}), {place}")).because(cause)
        }
    })
}

/// HIP's own are left out, since it may work otherwise for a profiler.
fn kernels(processes: &[GroundTruth]) -> BTreeMap<Name, usize> {
    let packets = processes.iter().flat_map(|process| &process.work).filter_map(|work| work.packet());
    let names =
        packets.filter(|packet| packet.kind == PacketKind::Dispatch).map(|packet| packet.kernel.clone());
    tally(names.filter(|name| !name.as_bytes().starts_with(b"__amd_rocclr_")))
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// What the summary tells of two processes together.
fn merged(mut one: GroundTruth, other: GroundTruth) -> GroundTruth {
    let sum = |a: Census, b: Census| {
        a.calls(a.calls + b.calls).packets(a.packets + b.packets).copies(a.copies + b.copies)
    };
    one.census = one.census.into_iter().chain(other.census).reduce(sum);
    one.stalled |= other.stalled;
    one.tools.extend(other.tools);
    one.work.extend(other.work);
    let is_new = |new: &Finding| one.exposures.iter().all(|known| known.check != new.check);
    let exposures = Vec::from_iter(other.exposures.into_iter().filter(is_new));
    one.exposures.extend(exposures);
    one
}
