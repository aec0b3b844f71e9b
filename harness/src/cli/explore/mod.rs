//! `hsalab explore`.

mod attempt;
mod shard;
mod summary;

use std::num::NonZero;
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use clap::{Args, value_parser};
use hsalab::child::Cancel;
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{MachineOptions, time_limit};
use super::program::Program;
use super::supervise::Blocked;
use super::{Failure, print};
use attempt::Attempts;
use shard::Shard;
use summary::Summary;

/// Run a program under many seeds, and print a command that replays each kind of failure
///
/// A run fails if it exits with anything but 0 or outlasts its time limit. Runs share the working folder, get no
/// input, and start at --seed. Exits with 1 if any failed.
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab explore --seeds 1000 --shard 1/4 -- ./app")]
pub(super) struct Explore {
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value = "100", env = "HSALAB_SEEDS", value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// Try only the Ith of N equal shares of the seeds; I may count from 0 or from 1
    #[arg(long, value_name = "I/N", env = "HSALAB_SHARD")]
    shard: Option<Shard>,
    /// How many runs at once [default: one per core]
    #[arg(short, long, value_name = "N", env = "HSALAB_JOBS", value_parser = value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// The time limit of each run, such as 90, 500ms or 2min
    #[arg(long, value_name = "TIME", default_value = "60s", env = "HSALAB_TIMEOUT", value_parser = time_limit)]
    timeout: Duration,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Explore {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let machine = self.machine.machine()?;
        let shard = self.shard.unwrap_or_default();
        let seeds = shard.of(self.seeds).map(|offset| machine.seed.wrapping_add(offset.into()));
        // It draws only on a terminal.
        let progress = ProgressBar::new(seeds.len() as u64)
            .with_style(ProgressStyle::with_template(
                "{wide_bar} {pos}/{len} seeds, {msg} failed, {eta} left",
            )?)
            .with_message("0");

        let signals = Blocked::new([libc::SIGINT, libc::SIGTERM, libc::SIGHUP]);
        let cancel = Cancel::new();
        let attempts = Attempts { explore: &self, machine: &machine, cancel: &cancel };
        let state = Mutex::new((seeds, Summary::default()));
        let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
        let work = || {
            while let Some(seed) = { lock().0.next() }
                && let Some(attempt) = attempts.run(seed).inspect_err(|_| cancel.cancel())?
            {
                let summary = &mut lock().1;
                summary.add(attempt);
                progress.set_message(summary.failed().to_string());
                progress.inc(1);
            }
            Ok::<_, Failure>(())
        };

        let jobs =
            self.jobs.map_or_else(|| thread::available_parallelism().map_or(1, NonZero::get), usize::from);
        let mut interruption = None;
        let outcome = thread::scope(|scope| {
            let workers =
                (0..jobs.min(self.seeds as usize)).map(|_| thread::Builder::new().spawn_scoped(scope, work));
            let workers = workers.collect::<Result<Vec<_>, _>>().inspect_err(|_| cancel.cancel())?;
            while interruption.is_none() && !workers.iter().all(|worker| worker.is_finished()) {
                interruption = signals.take(Duration::from_millis(10));
            }
            cancel.cancel();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        progress.finish_and_clear();
        outcome?;

        let summary = &lock().1;
        summary.vouch()?;
        print(summary.display(|seed| attempts.replay_command(seed)))?;
        Ok(match interruption {
            Some(signal) => ExitCode::from(128 + signal as u8),
            None if summary.failed() > 0 => ExitCode::FAILURE,
            None => ExitCode::SUCCESS,
        })
    }
}
