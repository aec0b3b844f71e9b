//! Hands out a suite's cases, and gathers what came of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use hsalab_formats::truth::ToolOutcome;

use super::case::Case;
use super::catalogue::Program;
use super::runner::{Baseline, Runner};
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
    runner: Runner<'a>,
    next: AtomicU64,
    /// By scenario and release, each made when it is first needed.
    baselines: Mutex<BTreeMap<(&'static str, Release), Arc<Baseline>>>,
    summary: Mutex<Summary>,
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
        if suite.tools.is_empty() && !suite.has_tracer {
            return Err(SuiteError::NoTool);
        }
        suite.output.as_deref().map_or(Ok(()), require_empty)?;
        Ok(Self {
            runner: Runner { suite, cancel: cancel.clone() },
            next: AtomicU64::new(0),
            baselines: Mutex::default(),
            summary: Mutex::new(Summary::new(suite)),
        })
    }

    /// How many times [`play_next`](Self::play_next) gives `true`, unless the session is cancelled.
    pub fn runs(&self) -> u64 {
        self.runner.suite.case_count()
    }

    /// How many scenarios have failed so far, against expectation.
    pub fn failures(&self) -> usize {
        lock(&self.summary).failures()
    }

    /// Plays the next run, or passes over it if it could tell nothing new. Gives `false` once there is none
    /// left, or the session is cancelled.
    pub fn play_next(&self) -> Result<bool, SuiteError> {
        let Some(case) = self.runner.suite.case(self.next.fetch_add(1, Ordering::Relaxed)) else {
            return Ok(false);
        };
        match self.play(&case) {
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
        let suite = self.runner.suite;
        // These are long, and the seed does not change what piles up in them.
        let is_redundant = matches!(case.entry.program, Program::Rounds(_)) && case.seed != suite.first_seed;
        if is_redundant || !lock(&self.summary).needs(case) {
            return Ok(());
        }
        let result = self.runner.run_case(case, &*self.baseline(case)?)?;
        let mut summary = lock(&self.summary);
        // A tool that has overrun an old table has not declined it properly.
        let refusal = result
            .tools
            .iter()
            .find(|tool| tool.outcome == ToolOutcome::Refused && result.findings.is_empty());
        match refusal {
            None => summary.add(case, result, || suite.replay_command(case)),
            Some(tool) if !suite.releases.is_empty() => {
                return Err(SuiteError::Load(format!("on ROCm {} {tool}", case.rocm)));
            }
            Some(tool) => {
                if summary.leave_out(case.rocm, tool) == suite.chosen_releases().len() {
                    return Err(SuiteError::Load(tool.to_string()));
                }
            }
        }
        Ok(())
    }

    fn baseline(&self, case: &Case) -> Result<Arc<Baseline>, SuiteError> {
        let key = (case.entry.name(), case.rocm);
        if let Some(baseline) = lock(&self.baselines).get(&key) {
            return Ok(baseline.clone());
        }
        // Two threads may both make it, which is cheaper than having all others wait.
        let baseline = Arc::new(self.runner.baseline(case)?);
        lock(&self.baselines).insert(key, baseline.clone());
        Ok(baseline)
    }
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
