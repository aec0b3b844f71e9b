//! `hsalab explore`.

mod attempt;
mod search;
mod shard;
mod summary;

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use clap::{Args, value_parser};
use hsalab::Cancel;

use super::jobs::Jobs;
use super::options::{MachineOptions, name_sdk, time_limit};
use super::program::Program;
use super::{Failure, print};
use attempt::Attempts;
use search::Search;
use shard::Shard;
use summary::Summary;

/// Run a program under many seeds, and print a command that replays each kind of failure
///
/// A seed picks the durations of work and the order of threads. A run fails if it exits with anything but 0 or outlasts
/// its time limit. Runs share the working folder, get no input, and start at --seed. Exits with 1 if any failed.
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab explore --seeds 100 --shard 1/4 -- ./app")]
pub(super) struct Explore {
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value = "100", env = "HSALAB_SEEDS", value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// Try only the Ith of N equal shares of the seeds; I may count from 0 or from 1
    #[arg(long, value_name = "I/N", env = "HSALAB_SHARD")]
    shard: Option<Shard>,
    #[command(flatten)]
    jobs: Jobs,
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
        let machine = self.machine.machine_to_explore()?;
        name_sdk(self.machine.on_mock()?.sdk_in_use()?.as_ref());
        let search = Search { machine: &machine, count: self.seeds, shard: self.shard.unwrap_or_default() };
        let seeds = search.seeds();
        let total = seeds.len() as u64;

        let cancel = Cancel::new();
        let attempts = Attempts { explore: &self, machine: &machine, cancel: &cancel };
        let state = Mutex::new((seeds, Summary::default()));
        let lock = || state.lock().unwrap_or_else(PoisonError::into_inner);
        let interruption = self.jobs.run(total, &cancel, || {
            let Some(seed) = lock().0.next() else { return Ok(None) };
            Ok(attempts.run(seed)?.map(|attempt| {
                let summary = &mut lock().1;
                summary.add(attempt);
                summary.failed()
            }))
        })?;

        let summary = &lock().1;
        if interruption.is_none() {
            summary.vouch()?;
        }
        print(summary.display(&search, interruption.is_some(), |seed| attempts.replay_command(seed)))?;
        Ok(interruption.unwrap_or(if summary.failed() > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS }))
    }
}
