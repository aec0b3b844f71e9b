//! `hsalab conform`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{BoolishValueParser, OsStringValueParser, TypedValueParser};
use clap::{Args, ValueHint, value_parser};
use hsalab::conform::{Check, Delivery, Suite};
use hsalab::{Cancel, Clock, Gpu, Release, Threads};

use super::choice::Choice;
use super::criteria::RecordOptions;
use super::jobs::Jobs;
use super::options::{assignment, time_limit};
use super::{Failure, print};

/// Run tool libraries through scenarios or your own programs on the mock, and judge them from outside
///
/// Prints a table, and a command that replays each failure. Exits with 1 if a check fails, an expected failure does
/// not occur or nothing goes through the tools, and with 2 if a library does not load.
#[derive(Args)]
#[command(mut_group("RecordOptions", |group| group.requires("records")))]
#[command(
    after_help = "Examples:\n  hsalab conform build/libmy_tool.so --junit conform.xml\n  hsalab conform --tracer"
)]
pub(super) struct Conform {
    /// The libraries, with rocprofiler_configure or OnLoad, in the order in which they load
    #[arg(value_name = "TOOL.so", required_unless_present_any = ["tracer", "list", "program"])]
    tools: Vec<PathBuf>,
    /// Load hsalab's own tracer, after any other library
    #[arg(long)]
    tracer: bool,
    /// The rocprofiler-sdk: AMD's library, its ROCm folder, or hsalab for our own [default: hsalab]
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, env = "HSALAB_SDK")]
    sdk: Option<PathBuf>,
    /// Name the libraries in LD_PRELOAD as well as in HSA_TOOLS_LIB
    #[arg(long)]
    preload: bool,
    /// Set a variable for the tools and the records command; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(assignment))]
    env: Vec<(OsString, OsString)>,
    /// List the scenarios and the checks, and play nothing
    #[arg(long)]
    list: bool,
    /// Accept failures in this scenario or of this check, and require one; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    expect_fail: Vec<String>,
    /// Fail the tools for each known defect of ROCr that they set off, instead of showing them as exposed
    #[arg(long, env = "HSALAB_DENY_DEFECTS", value_parser = BoolishValueParser::new())]
    deny_defects: bool,
    /// Also judge the CSV (kind, name, start, end) that this shell command prints in each run's folder
    #[arg(long, value_name = "COMMAND")]
    records: Option<OsString>,
    #[command(flatten)]
    judged: RecordOptions,
    /// The heap that the tools may keep for each round of work before it is a leak
    #[arg(long, value_name = "BYTES", default_value = "2048", env = "HSALAB_HEAP_PER_ROUND")]
    heap_per_round: u64,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Keep each run's files in this folder, which must be new or empty
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    /// The time limit of each run, such as 30, 500ms or 2min
    #[arg(long, value_name = "TIME", default_value = "10s", env = "HSALAB_TIMEOUT", value_parser = time_limit)]
    timeout: Duration,
    #[command(flatten)]
    runs: Runs,
}

#[derive(Args)]
#[command(next_help_heading = "Which runs")]
struct Runs {
    /// Only the scenarios that match; may be repeated
    #[arg(long, value_name = "GLOB", value_delimiter = ',', env = "HSALAB_SCENARIO")]
    scenario: Vec<String>,
    /// Run this program of yours, and only the scenarios that --scenario names; may be repeated
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandString)]
    program: Vec<String>,
    /// How many GPUs those programs get [default: 1]
    #[arg(long, value_name = "N", requires = "program", value_parser = value_parser!(u32).range(1..=64))]
    gpus: Option<u32>,
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value = "3", env = "HSALAB_SEEDS", value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first seed
    #[arg(long, value_name = "N", default_value = "0", env = "HSALAB_SEED", allow_negative_numbers = true)]
    seed: u64,
    /// A ROCm release to present; may be repeated [default: the newest, and 5.2 except for programs and AMD's SDK]
    #[arg(long, value_name = "RELEASE", value_delimiter = ',', env = "HSALAB_ROCM")]
    #[arg(value_parser = Choice::among(Release::ALL, Release::name), hide_possible_values = true)]
    rocm: Vec<Release>,
    /// How intercept handlers get a doorbell's packets: single or batched [default: both]
    #[arg(long, value_name = "HOW", value_delimiter = ',', env = "HSALAB_DELIVERY")]
    #[arg(value_parser = Choice::among(Delivery::ALL, Delivery::name), hide_possible_values = true)]
    delivery: Vec<Delivery>,
    /// The model of every GPU [default: mi210]
    #[arg(long, value_name = "MODEL", env = "HSALAB_GPU", value_parser = Choice::among(Gpu::ALL, Gpu::name))]
    gpu: Option<Gpu>,
    /// virtual, or host for tools that mix host and device times (nothing replays) [default: virtual]
    #[arg(long, env = "HSALAB_CLOCK", value_parser = Choice::among(Clock::ALL, Clock::name), hide_possible_values = true)]
    clock: Option<Clock>,
    /// fine (one at a time, interleaved inside the tools), seeded (not inside them) or parallel (threads do not replay)
    /// [default: fine]
    #[arg(long, value_name = "MODE", env = "HSALAB_THREADS")]
    #[arg(value_parser = Choice::among(Threads::ALL, Threads::name), hide_possible_values = true)]
    threads: Option<Threads>,
}

impl Conform {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let suite = self.suite()?;
        if self.list {
            return list(&suite).map(|()| ExitCode::SUCCESS);
        }
        let cancel = Cancel::new();
        let session = suite.start(&cancel)?;
        // A bad path is refused before the runs, and no earlier result outlasts an error.
        self.junit.iter().try_for_each(|path| write_junit(path, ""))?;
        let interruption = self
            .jobs
            .run(session.runs(), &cancel, || Ok(session.play_next()?.then(|| session.failures())))?;

        let summary = session.finish();
        self.junit.iter().try_for_each(|path| write_junit(path, &summary.junit().to_string()))?;
        print(format_args!("{summary:#}\n"))?;
        Ok(interruption.unwrap_or(if summary.is_success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }))
    }

    fn suite(&self) -> Result<Suite, Failure> {
        let mut suite = self.tools.iter().fold(self.runs.suite()?, Suite::tool);
        suite = suite.time_limit(self.timeout).heap_per_round(self.heap_per_round);
        if self.tracer {
            suite = suite.tracer();
        }
        if self.preload {
            suite = suite.preload();
        }
        if self.deny_defects {
            suite = suite.deny_defects();
        }
        if let Some(command) = &self.records {
            suite = suite.records_by(command, self.judged.criteria());
        }
        let suite = self.env.iter().fold(suite, |suite, (name, value)| suite.env(name, value));
        let suite = self.sdk.iter().fold(suite, Suite::sdk);
        let suite = self.output.iter().fold(suite, Suite::output);
        Ok(self.expect_fail.iter().try_fold(suite, |suite, name| suite.expect_failure(name))?)
    }
}

impl Runs {
    fn suite(&self) -> Result<Suite, Failure> {
        let suite = self.rocm.iter().copied().fold(Suite::new().seeds(self.seed, self.seeds), Suite::rocm);
        let suite = self.delivery.iter().copied().fold(suite, Suite::delivery);
        let suite = self.gpu.into_iter().fold(suite, Suite::gpu);
        let suite = self.clock.into_iter().fold(suite, Suite::clock);
        let suite = self.threads.into_iter().fold(suite, Suite::threads);
        let suite = self.gpus.into_iter().fold(suite, Suite::gpus);
        let suite = self.program.iter().try_fold(suite, |suite, command| suite.program(command))?;
        Ok(self.scenario.iter().try_fold(suite, |suite, glob| suite.scenarios(glob))?)
    }
}

fn list(suite: &Suite) -> Result<(), Failure> {
    let row = |name: &str, words: &str| format!("  {name:24}{words}\n");
    let scenarios: String = suite.entries().map(|entry| row(entry.name(), entry.purpose())).collect();
    let (defects, checks): (Vec<Check>, _) = Check::ALL.iter().partition(|check| check.defect().is_some());
    let [checks, defects] = [checks, defects]
        .map(|all| String::from_iter(all.iter().map(|check| row(check.name(), check.meaning()))));
    print(format_args!("Scenarios:\n{scenarios}\nChecks:\n{checks}\nDefects of ROCr:\n{defects}"))
}

fn write_junit(path: &Path, xml: &str) -> Result<(), Failure> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, xml));
    written.map_err(|cause| Failure::new(format!("cannot write {path:?}: {cause}")))
}
