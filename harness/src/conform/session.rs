//! Hands out a suite's cases, and gathers what came of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use hsalab_formats::truth::ToolOutcome;

use super::case::Case;
use super::catalogue::Program;
use super::trial::{Bench, Standard};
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
    bench: Bench<'a>,
    next: AtomicU64,
    /// By scenario and release, each made when it is first needed.
    standards: Mutex<BTreeMap<(&'static str, Release), Arc<Standard>>>,
    summary: Mutex<Summary>,
}

impl<'a> Session<'a> {
    pub(super) fn new(suite: &'a Suite, cancel: &Cancel) -> Result<Self, SuiteError> {
        if suite.tools.is_empty() && !suite.has_tracer {
            return Err(SuiteError::NoTool);
        }
        suite.output.as_deref().map_or(Ok(()), require_empty)?;
        Ok(Self {
            bench: Bench { suite, cancel: cancel.clone() },
            next: AtomicU64::new(0),
            standards: Mutex::default(),
            summary: Mutex::new(Summary::new(suite)),
        })
    }

    /// How many times [`play_next`](Self::play_next) gives `true`, unless the session is cancelled.
    pub fn runs(&self) -> u64 {
        self.bench.suite.case_count()
    }

    /// How many scenarios have failed so far, against expectation.
    pub fn failures(&self) -> usize {
        lock(&self.summary).failures()
    }

    /// Plays the next run, or passes over it if it could tell nothing new. Gives `false` once there is none
    /// left, or the session is cancelled.
    pub fn play_next(&self) -> Result<bool, SuiteError> {
        let Some(case) = self.bench.suite.case(self.next.fetch_add(1, Ordering::Relaxed)) else {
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
        let suite = self.bench.suite;
        // These are long, and the seed does not change what piles up in them.
        let is_redundant = matches!(case.entry.program, Program::Rounds(_)) && case.seed != suite.first_seed;
        if is_redundant || !lock(&self.summary).needs(case) {
            return Ok(());
        }
        let trial = self.bench.try_case(case, &*self.standard(case)?)?;
        let mut summary = lock(&self.summary);
        // A tool that has overrun an old table has not declined it properly.
        let refusal =
            trial.tools.iter().find(|tool| tool.outcome == ToolOutcome::Refused && trial.findings.is_empty());
        match refusal {
            None => summary.add(case, trial, || suite.replay_command(case)),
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

    fn standard(&self, case: &Case) -> Result<Arc<Standard>, SuiteError> {
        let key = (case.entry.name(), case.rocm);
        if let Some(standard) = lock(&self.standards).get(&key) {
            return Ok(standard.clone());
        }
        // Two threads may both make it, which is cheaper than having all others wait.
        let standard = Arc::new(self.bench.standard(case)?);
        lock(&self.standards).insert(key, standard.clone());
        Ok(standard)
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
