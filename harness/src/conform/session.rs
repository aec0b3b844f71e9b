//! Hands out a suite's cases, and gathers what came of them.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use hsalab_formats::truth::ToolOutcome;

use super::case::{Case, listed};
use super::catalogue::Program;
use super::ground_truth::LoadedTool;
use super::launcher::{Audit, Launcher};
use super::result::CaseResult;
use super::runner::{RoundsBaseline, ScenarioBaseline};
use super::user_program::ProgramBaseline;
use super::{Suite, SuiteError, Summary};
use crate::child::Cancel;
use crate::{Error, PlayError, Release};

/// A [`Suite`] that is being played. Any number of threads may call [`play_next`](Self::play_next).
///
/// ```
/// use hsalab::Cancel;
/// use hsalab::conform::Suite;
///
/// let suite = Suite::new().tracer().scenarios("exit")?.seeds(0, 1);
/// let session = suite.start(&Cancel::new())?;
/// std::thread::scope(|scope| {
///     for _ in 0..2 {
///         scope.spawn(|| while session.play_next().unwrap() {});
///     }
/// });
/// assert!(session.finish().is_success());
/// # Ok::<(), hsalab::conform::SuiteError>(())
/// ```
pub struct Session<'a> {
    launcher: Launcher,
    next: AtomicU64,
    ended: AtomicU64,
    /// By scenario and release, each made when it is first needed.
    baselines: Mutex<BTreeMap<(&'static str, Release), Arc<Baseline>>>,
    summary: Mutex<Summary>,
    suite: PhantomData<&'a Suite>,
}

/// What an entry does without any tool on one release.
enum Baseline {
    Scenario(ScenarioBaseline),
    Rounds(Box<RoundsBaseline>),
    Program(ProgramBaseline),
}

impl Suite {
    /// Plays every run, one after another.
    pub fn run(&self) -> Result<Summary, SuiteError> {
        let session = self.start(&Cancel::new())?;
        while session.play_next()? {}
        Ok(session.finish())
    }

    /// Prepares the runs for several threads to share.
    pub fn start(&self, cancel: &Cancel) -> Result<Session<'_>, SuiteError> {
        Session::new(self, cancel)
    }
}

impl<'a> Session<'a> {
    fn new(suite: &'a Suite, cancel: &Cancel) -> Result<Self, SuiteError> {
        let launcher = Launcher { suite: suite.prepared()?, cancel: cancel.clone() };
        suite.output.as_deref().map_or(Ok(()), require_empty)?;
        launcher.try_sdk_tools()?;
        Ok(Self {
            next: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            baselines: Mutex::default(),
            summary: Mutex::new(Summary::new(&launcher.suite)),
            launcher,
            suite: PhantomData,
        })
    }

    /// How many times [`play_next`](Self::play_next) gives `true`, unless the session is cancelled.
    pub fn runs(&self) -> u64 {
        self.launcher.suite.case_count()
    }

    /// How many scenarios have failed so far, against expectation.
    pub fn failures(&self) -> usize {
        lock(&self.summary).failures()
    }

    /// Plays the next run, or passes over it if it could tell nothing new. Gives `false` once there is none
    /// left, or the session is cancelled.
    pub fn play_next(&self) -> Result<bool, SuiteError> {
        let Some(case) = self.launcher.suite.case(self.next.fetch_add(1, Ordering::Relaxed)) else {
            return Ok(false);
        };
        let is_last = || self.ended.fetch_add(1, Ordering::AcqRel) + 1 == self.runs();
        match self.play(&case).and_then(|()| if is_last() { self.seek_other_releases() } else { Ok(()) }) {
            Err(SuiteError::Play(PlayError::Cancelled)) => {
                lock(&self.summary).interrupt();
                Ok(false)
            }
            played => played.map(|()| true),
        }
    }

    /// What has been found.
    pub fn finish(self) -> Summary {
        let is_cut_short = self.next.load(Ordering::Relaxed) < self.runs();
        let mut summary = self.summary.into_inner().unwrap_or_else(PoisonError::into_inner);
        if is_cut_short {
            summary.interrupt();
        }
        summary
    }

    fn play(&self, case: &Case) -> Result<(), SuiteError> {
        let suite = &self.launcher.suite;
        if suite.is_redundant(case) || !lock(&self.summary).needs(case) {
            return Ok(());
        }
        let result = self.judge(case, self.launcher.folder(case).as_deref())?;
        let Some(tool) = refusal(&result) else {
            lock(&self.summary).add(case, result, || suite.replay_command(case));
            return Ok(());
        };
        if !suite.releases.is_empty() {
            return Err(SuiteError::Load(format!("on ROCm {} {tool}", case.rocm)));
        }
        if lock(&self.summary).leave_out(case.rocm, tool) < suite.chosen_releases().len() {
            return Ok(());
        }
        let accepts = |result: &CaseResult| result.tools.iter().all(|it| it.outcome != ToolOutcome::Refused);
        let others = suite.plausible_releases().filter(|release| !suite.chosen_releases().contains(release));
        Err(SuiteError::Load(match &self.releases_where(&[*case], others, accepts)?[..] {
            [] => tool.to_string(),
            found => format!("{tool}; it accepts ROCm {}, so name its release with --rocm", listed(found)),
        }))
    }

    /// A tool that is built for one release fails on the others in all manner of ways. So the runs that failed are tried
    /// on the other default release, and on every release if no scenario has passed.
    fn seek_other_releases(&self) -> Result<(), SuiteError> {
        let suite = &self.launcher.suite;
        let (cases, is_hopeless) = {
            let summary = lock(&self.summary);
            (summary.first_failing_cases(), summary.fails_quickly_everywhere())
        };
        if cases.is_empty() || cases.iter().any(|case| case.entry.is_command()) {
            return Ok(());
        }
        let untried =
            suite.plausible_releases().filter(|&release| cases.iter().all(|case| case.rocm != release));
        let (usual, others): (Vec<_>, _) =
            untried.partition(|release| suite.chosen_releases().contains(release));
        let passes = |result: &CaseResult| result.findings.is_empty() && refusal(result).is_none();
        let mut found = self.releases_where(&cases, usual.into_iter(), passes)?;
        if found.is_empty() && is_hopeless {
            found = self.releases_where(&cases, others.into_iter(), passes)?;
        }
        lock(&self.summary).suggest(found);
        Ok(())
    }

    /// Those of `releases` on which all the cases come out well. The summary does not count these runs.
    fn releases_where(
        &self,
        cases: &[Case],
        releases: impl Iterator<Item = Release>,
        is_good: impl Fn(&CaseResult) -> bool,
    ) -> Result<Vec<Release>, SuiteError> {
        let mut found = Vec::new();
        'releases: for rocm in releases {
            for case in cases {
                match self.judge(&Case { rocm, ..*case }, None) {
                    Ok(result) if is_good(&result) => {}
                    Err(cancelled @ SuiteError::Play(PlayError::Cancelled)) => return Err(cancelled),
                    // That includes a release that lacks the GPU.
                    _ => continue 'releases,
                }
            }
            found.push(rocm);
        }
        Ok(found)
    }

    fn judge(&self, case: &Case, folder: Option<&Path>) -> Result<CaseResult, SuiteError> {
        match &*self.baseline(case)? {
            Baseline::Scenario(scenario) => Ok(scenario.judge(&self.launcher, case, Audit::On, folder)?.0),
            Baseline::Rounds(rounds) => rounds.judge(&self.launcher, case, folder),
            Baseline::Program(program) => program.judge(&self.launcher, case, folder),
        }
    }

    fn baseline(&self, case: &Case) -> Result<Arc<Baseline>, SuiteError> {
        let key = (case.entry.name(), case.rocm);
        if let Some(baseline) = lock(&self.baselines).get(&key) {
            return Ok(baseline.clone());
        }
        // Two threads may both make it, which is cheaper than having all others wait.
        let launcher = &self.launcher;
        let baseline = Arc::new(match case.entry.program {
            Program::Fixed(program) => Baseline::Scenario(ScenarioBaseline::new(launcher, case, program())?),
            Program::Rounds(program) => {
                Baseline::Rounds(RoundsBaseline::new(launcher, case, program)?.into())
            }
            Program::Command(words) => Baseline::Program(ProgramBaseline::new(launcher, case, words)?),
        });
        lock(&self.baselines).insert(key, baseline.clone());
        Ok(baseline)
    }
}

/// The tool that declined the release. One that has overrun an old table has not declined it properly.
fn refusal(result: &CaseResult) -> Option<&LoadedTool> {
    result.tools.iter().find(|tool| tool.outcome == ToolOutcome::Refused && result.findings.is_empty())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn require_empty(folder: &Path) -> Result<(), Error> {
    match fs::read_dir(folder).map(|mut entries| entries.next()) {
        Ok(Some(_)) => Err(Error::OtherRun(folder.to_owned())),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Error::Output { path: folder.to_owned(), cause })
        }
        _ => Ok(()),
    }
}
