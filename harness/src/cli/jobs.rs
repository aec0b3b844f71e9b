//! Many runs at once, with a progress bar, until they are done or a signal comes.

use std::num::NonZero;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use clap::{Args, value_parser};
use hsalab::Cancel;
use indicatif::{ProgressBar, ProgressStyle};

use super::Failure;
use super::supervise::Blocked;

#[derive(Args)]
pub(super) struct Jobs {
    /// How many runs at once [default: one per core]
    #[arg(short, long, value_name = "N", env = "HSALAB_JOBS", value_parser = value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

impl Jobs {
    /// Calls `next` on each thread until it gives `None`. Otherwise it has made one of the `total` runs, and
    /// gives the number of failures so far. An error or a signal sets `cancel`.
    ///
    /// Gives the exit code for the signal, if one came. The calling thread must be the only one.
    pub(super) fn run(
        &self,
        total: u64,
        cancel: &Cancel,
        next: impl Fn() -> Result<Option<usize>, Failure> + Sync,
    ) -> Result<Option<ExitCode>, Failure> {
        // It draws only on a terminal.
        let progress = ProgressBar::new(total)
            .with_style(ProgressStyle::with_template(
                "{wide_bar} {pos}/{len} runs, {msg} failed, {eta} left",
            )?)
            .with_message("0");
        let work = || {
            while let Some(failures) = next().inspect_err(|_| cancel.cancel())? {
                progress.set_message(failures.to_string());
                progress.inc(1);
            }
            Ok::<_, Failure>(())
        };

        let signals = Blocked::new([libc::SIGINT, libc::SIGTERM, libc::SIGHUP]);
        let jobs =
            self.jobs.map_or_else(|| thread::available_parallelism().map_or(1, NonZero::get), usize::from);
        let mut interruption = None;
        let outcome = thread::scope(|scope| {
            let workers = (0..total).take(jobs).map(|_| thread::Builder::new().spawn_scoped(scope, work));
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
        outcome.map(|()| interruption.map(|signal| ExitCode::from(128 + signal as u8)))
    }
}
