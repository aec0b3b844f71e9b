//! What a suite found.

mod junit;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use hsalab_formats::Name;

use super::case::Case;
use super::check::{Check, Finding};
use super::ground_truth::LoadedTool;
use super::result::CaseResult;
use super::{Entry, Suite};
use crate::{Release, Sdk};

/// After this many unexpected timeouts the tool hangs wherever it runs, and more would only cost time.
const MOST_TIMEOUTS: usize = 3;
const SHOWN_WIDTH: usize = 400;
/// AMD's SDK swaps these slots even for a tool that asks for nothing.
const ALWAYS_WRAPPED: [&str; 4] =
    ["hsa_init", "hsa_shut_down", "hsa_executable_freeze", "hsa_executable_destroy"];
/// How many verdicts' runs are tried on other releases.
const RETRIED_VERDICTS: usize = 3;

/// The verdict on a tool. It displays as a table with a replay command for each failure, in ANSI colours under
/// `{:#}`.
#[derive(Debug)]
#[must_use]
pub struct Summary {
    /// In load order, with every slot that each swapped in any release.
    tools: Vec<(Name, BTreeSet<Name>)>,
    /// The rocprofiler-sdk, which swaps slots for these tools.
    sdk: Option<(Sdk, Vec<PathBuf>)>,
    /// Releases on which the runs that failed pass.
    suggested: Vec<Release>,
    /// The default releases that a tool declined, with its reason.
    left_out: BTreeMap<Release, String>,
    releases: BTreeSet<Release>,
    rows: Vec<Row>,
    /// In how many runs each kind of record passed with each way of timing, if records are judged.
    timings: Option<BTreeMap<String, u64>>,
    /// In how many runs a tool ended with records in a buffer.
    unflushed: u64,
    expected: Vec<&'static str>,
    denies_defects: bool,
    timeouts: usize,
    is_interrupted: bool,
}

/// One scenario.
#[derive(Debug)]
struct Row {
    entry: &'static Entry,
    runs: u64,
    /// The most that went through the tools in one run, unless no run lived to tell.
    traffic: Option<Traffic>,
    /// Some of its runs had records that were judged.
    has_records: bool,
    /// The first expected failure of each check, and the unexpected ones of the first run that had any.
    failures: Vec<Failure>,
    /// The first run to set off each defect of ROCr. Denied ones are failures too, but cut no scenario short.
    exposures: Vec<Failure>,
    /// It has failed in a way that takes seconds each time.
    is_stuck: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Traffic {
    calls: u64,
    packets: u64,
    copies: u64,
}

#[derive(Debug)]
struct Failure {
    case: Case,
    finding: Finding,
    severity: Severity,
    excerpt: Vec<String>,
    fatal_message: Option<String>,
    replay: String,
    replay_doubt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Severity {
    Unexpected,
    Expected,
    /// A defect of ROCr, in a suite that does not deny them.
    Tolerated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Passed,
    Exposed,
    Failed,
    FailedAsExpected,
    NotExercised,
    NotRun,
}

impl Summary {
    /// Whether every run was played, the tools took part in at least one, and just the expected failures occurred.
    pub fn is_success(&self) -> bool {
        self.objection().is_none()
    }

    /// The name of the scenario and the check for each failure that was not expected.
    pub fn failed_checks(&self) -> impl Iterator<Item = (&'static str, Check)> {
        let unexpected = self.rows.iter().flat_map(Row::unexpected);
        unexpected.map(|failure| (failure.case.entry.name(), failure.finding.check))
    }

    /// The name of the scenario and the check for each defect of ROCr that the tools set off, denied or not.
    pub fn exposures(&self) -> impl Iterator<Item = (&'static str, Check)> {
        let all = self.rows.iter().flat_map(|row| &row.exposures);
        all.map(|exposure| (exposure.case.entry.name(), exposure.finding.check))
    }

    pub(super) fn new(suite: &Suite) -> Self {
        let row = |entry| Row {
            entry,
            runs: 0,
            traffic: None,
            has_records: false,
            failures: Vec::new(),
            exposures: Vec::new(),
            is_stuck: false,
        };
        let is_in_play = |name: &&str| {
            Check::ALL.iter().any(|check| check.name() == *name)
                || suite.entries().any(|entry| entry.name() == *name)
        };
        Self {
            tools: Vec::new(),
            sdk: suite.sdk_in_use.clone().map(|sdk| (sdk, suite.sdk_tools.clone())),
            suggested: Vec::new(),
            left_out: BTreeMap::new(),
            releases: BTreeSet::new(),
            rows: suite.entries().map(row).collect(),
            expected: suite.expected.iter().copied().filter(is_in_play).collect(),
            denies_defects: suite.denies_defects,
            timings: suite.records_command.is_some().then(BTreeMap::new),
            unflushed: 0,
            timeouts: 0,
            is_interrupted: false,
        }
    }

    /// Whether the case could tell anything new.
    pub(super) fn needs(&self, case: &Case) -> bool {
        let settles = |failure: &Failure| failure.is_unexpected() && failure.case.number < case.number;
        let is_settled = |row: &Row| row.is_stuck || row.failures.iter().any(settles);
        !self.has_given_up()
            && !self.left_out.contains_key(&case.rocm)
            && !self.rows.iter().any(|row| row.is_of(case) && is_settled(row))
    }

    /// Gives the number of releases that are left out.
    pub(super) fn leave_out(&mut self, release: Release, tool: &LoadedTool) -> usize {
        self.left_out.insert(release, tool.to_string());
        self.left_out.len()
    }

    /// The runs that the first few verdicts show.
    pub(super) fn first_failing_cases(&self) -> Vec<Case> {
        self.verdicts().iter().take(RETRIED_VERDICTS).map(|verdict| verdict[0].case).collect()
    }

    /// Whether the tool failed in nearly all the scenarios that it took part in, and hung in none.
    pub(super) fn fails_quickly_everywhere(&self) -> bool {
        let passed = self.count(Status::Passed) + self.count(Status::Exposed);
        passed * 4 <= self.failures() && !self.rows.iter().any(|row| row.is_stuck)
    }

    pub(super) fn suggest(&mut self, releases: Vec<Release>) {
        self.suggested = releases;
    }

    pub(super) fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    pub(super) fn add(&mut self, case: &Case, result: CaseResult, replay: impl Fn() -> String) {
        self.releases.insert(case.rocm);
        for LoadedTool { path, swapped, .. } in result.tools.iter().cloned() {
            match self.tools.iter_mut().find(|(known, _)| *known == path) {
                Some((_, slots)) => slots.extend(swapped),
                None => self.tools.push((path, swapped.into_iter().collect())),
            }
        }
        self.unflushed += u64::from(result.has_unflushed_records);
        if let Some(timings) = &mut self.timings {
            result.timings.iter().for_each(|timing| *timings.entry(timing.clone()).or_default() += 1);
        }
        let Some(row) = self.rows.iter_mut().find(|row| row.is_of(case)) else { return };
        row.runs += 1;
        row.is_stuck |= result.is_stuck();
        row.has_records |= !result.timings.is_empty();
        let is_always_wrapped = |slot: &Name| ALWAYS_WRAPPED.iter().any(|name| *slot == *name);
        let is_idle = self.sdk.as_ref().is_some_and(|(sdk, _)| !sdk.is_ours())
            && result.tools.iter().flat_map(|tool| &tool.swapped).all(is_always_wrapped);
        if let Some(census) = result.census.map(|census| if is_idle { census.calls(0) } else { census }) {
            let Traffic { calls, packets, copies } = row.traffic.get_or_insert_default();
            for (most, count) in [(calls, census.calls), (packets, census.packets), (copies, census.copies)] {
                *most = count.max(*most);
            }
        }
        let failure = |finding: Finding, excerpt| {
            let is_expected = |&name: &&str| name == case.entry.name() || finding.check.answers_to(name);
            let severity = match self.expected.iter().any(is_expected) {
                _ if finding.check.defect().is_some() && !self.denies_defects => Severity::Tolerated,
                true => Severity::Expected,
                false => Severity::Unexpected,
            };
            let replay_doubt = result.replay_doubt.clone();
            let fatal_message = result.fatal_message.clone().filter(|_| finding.check == Check::Crash);
            Failure { case: *case, finding, severity, excerpt, fatal_message, replay: replay(), replay_doubt }
        };
        for finding in result.findings {
            let failure = failure(finding, result.excerpt.clone());
            self.timeouts += usize::from(result.timed_out && failure.is_unexpected());
            keep_first(&mut row.failures, failure, |a, b| a.is_unexpected() && b.is_unexpected());
        }
        for finding in result.exposures {
            keep_first(&mut row.exposures, failure(finding, Vec::new()), |_, _| false);
        }
    }

    pub(super) fn failures(&self) -> usize {
        self.count(Status::Failed)
    }

    fn count(&self, status: Status) -> usize {
        self.rows.iter().filter(|row| row.status() == status).count()
    }

    /// The unexpected failures, gathered by their causes.
    fn verdicts(&self) -> Vec<Vec<&Failure>> {
        let mut verdicts = Vec::<Vec<&Failure>>::new();
        for failure in self.rows.iter().flat_map(|row| &row.failures).filter(|it| it.is_unexpected()) {
            match verdicts.iter_mut().find(|same| same[0].finding.has_cause_of(&failure.finding)) {
                Some(same) => same.push(failure),
                None => verdicts.push(vec![failure]),
            }
        }
        verdicts
    }

    /// What to call a library that the runtime loaded.
    fn label(&self, library: &Name) -> String {
        let sdk = self.sdk.as_ref().filter(|(sdk, _)| Name::from(sdk.path()) == *library);
        sdk.map_or_else(|| library.to_string(), |_| "The SDK".to_owned())
    }

    fn has_given_up(&self) -> bool {
        self.timeouts >= MOST_TIMEOUTS
    }

    /// The names of the expected failures that did not occur, although every run had its chance.
    fn unmet_expectations(&self) -> impl Iterator<Item = &'static str> {
        let is_met = |name: &str| {
            self.rows.iter().flat_map(Row::findings).any(|found| {
                found.finding.check.answers_to(name)
                    || (found.case.entry.name() == name && found.severity != Severity::Tolerated)
            })
        };
        let is_complete = !self.is_interrupted && !self.has_given_up();
        self.expected.iter().copied().filter(move |name| is_complete && !is_met(name))
    }

    /// Why it is no success.
    fn objection(&self) -> Option<&'static str> {
        let touched = [Status::Passed, Status::Exposed, Status::FailedAsExpected].map(|it| self.count(it));
        if self.failures() > 0 || self.unmet_expectations().next().is_some() {
            Some("conform failed")
        } else if self.is_interrupted {
            Some("conform was interrupted")
        } else {
            (touched == [0; 3])
                .then_some("conform judged nothing, because no call or packet went through the tool")
        }
    }
}

impl Row {
    fn is_of(&self, case: &Case) -> bool {
        std::ptr::eq(self.entry, case.entry)
    }

    fn findings(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter().chain(&self.exposures)
    }

    fn with(&self, severity: Severity) -> impl Iterator<Item = &Failure> {
        self.findings().filter(move |found| found.severity == severity)
    }

    fn unexpected(&self) -> impl Iterator<Item = &Failure> {
        self.with(Severity::Unexpected)
    }

    /// The status, and the checks that it is due to.
    fn result(&self) -> String {
        let status = self.status();
        let relevant = self.with(match status {
            Status::Failed => Severity::Unexpected,
            Status::FailedAsExpected => Severity::Expected,
            _ => Severity::Tolerated,
        });
        match Vec::from_iter(relevant.map(|failure| failure.finding.check.name())).join(", ") {
            checks if checks.is_empty() => status.name().to_owned(),
            checks => format!("{}: {checks}", status.name()),
        }
    }

    fn status(&self) -> Status {
        match self {
            _ if self.unexpected().next().is_some() => Status::Failed,
            _ if self.with(Severity::Expected).next().is_some() => Status::FailedAsExpected,
            _ if !self.exposures.is_empty() => Status::Exposed,
            Self { runs: 0, .. } => Status::NotRun,
            _ if self.traffic == Some(Traffic::default()) && !self.has_records => Status::NotExercised,
            _ => Status::Passed,
        }
    }
}

impl Status {
    const ALL: [Self; 6] =
        [Self::Passed, Self::Exposed, Self::Failed, Self::FailedAsExpected, Self::NotExercised, Self::NotRun];

    fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Exposed => "exposed",
            Self::Failed => "failed",
            Self::FailedAsExpected => "failed as expected",
            Self::NotExercised => "not exercised",
            Self::NotRun => "not run",
        }
    }
}

impl Failure {
    fn is_unexpected(&self) -> bool {
        self.severity == Severity::Unexpected
    }
}

/// Of those of one check, and of `rivals`, keeps what the earliest run found, in whatever order parallel runs end.
fn keep_first(kept: &mut Vec<Failure>, new: Failure, rivals: fn(&Failure, &Failure) -> bool) {
    let supersedes = |first: &Failure, later: &Failure| {
        (first.finding.check == later.finding.check || rivals(first, later))
            && first.case.number < later.case.number
    };
    if !kept.iter().any(|old| supersedes(old, &new)) {
        kept.retain(|old| !supersedes(&new, old));
        kept.push(new);
        kept.sort_by_key(|failure| failure.finding.check);
    }
}

/// The lines below a failure's heading.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.finding.message.lines().try_for_each(|line| writeln!(f, "  {}", printable(line)))?;
        self.excerpt.iter().try_for_each(|line| writeln!(f, "  | {}", printable(line)))?;
        if let Some(doubt) = &self.replay_doubt {
            writeln!(f, "  This run may not replay: {}", printable(doubt))?;
        }
        writeln!(f, "  Replay it with:\n    {}", self.replay)
    }
}

/// A tool's words, unable to drive a terminal or to fill it.
fn printable(line: &str) -> Name {
    Name::from(line.chars().take(SHOWN_WIDTH).collect::<String>().replace('\t', " "))
}
