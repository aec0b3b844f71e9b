//! What to judge, and how.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::time::Duration;

use hsalab_os::shell;
use wildmatch::WildMatch;

use super::case::Case;
use super::records_command::RecordsCommand;
use super::{Check, Delivery, Entry, SuiteError};
use crate::check::Kind;
use crate::{Clock, Gpu, Machine, Release, Threads};

/// Tool libraries, and the runs to put them through. See the [module's example](super).
#[derive(Clone, Debug)]
#[must_use]
pub struct Suite {
    pub(super) tools: Vec<PathBuf>,
    pub(super) has_tracer: bool,
    pub(super) is_preloaded: bool,
    pub(super) denies_defects: bool,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) gpu: Gpu,
    pub(super) clock: Clock,
    pub(super) threads: Threads,
    pub(super) time_limit: Duration,
    pub(super) heap_per_round: u64,
    pub(super) expected: Vec<&'static str>,
    pub(super) records_command: Option<RecordsCommand>,
    pub(super) output: Option<PathBuf>,
    /// Each of these three lists is empty until something is chosen.
    pub(super) releases: Vec<Release>,
    deliveries: Vec<Delivery>,
    scenarios: Vec<&'static str>,
    pub(super) first_seed: u64,
    seeds: u32,
}

impl Default for Suite {
    fn default() -> Self {
        let Machine { gpu, clock, .. } = Machine::default();
        Self {
            tools: Vec::new(),
            has_tracer: false,
            is_preloaded: false,
            denies_defects: false,
            env: Vec::new(),
            gpu,
            clock,
            threads: Threads::Fine,
            time_limit: Self::TIME_LIMIT,
            heap_per_round: Self::HEAP_PER_ROUND,
            expected: Vec::new(),
            records_command: None,
            output: None,
            releases: Vec::new(),
            deliveries: Vec::new(),
            scenarios: Vec::new(),
            first_seed: 0,
            seeds: Self::SEEDS,
        }
    }
}

impl Suite {
    const SEEDS: u32 = 3;
    const TIME_LIMIT: Duration = Duration::from_secs(10);
    /// More than a tool needs to keep its records in memory.
    const HEAP_PER_ROUND: u64 = 2048;
    const RELEASES: &[Release] = &[Release::V7_2, Release::V5_2];

    /// The whole catalogue under three seeds, on ROCm 5.2 and the newest release, with both deliveries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a library, which loads after those of earlier calls.
    pub fn tool(mut self, library: impl Into<PathBuf>) -> Self {
        self.tools.push(library.into());
        self
    }

    /// Adds hsalab's own tracer, which loads last.
    pub fn tracer(self) -> Self {
        Self { has_tracer: true, ..self }
    }

    /// Names the libraries in `LD_PRELOAD` as well as in `HSA_TOOLS_LIB`.
    pub fn preload(self) -> Self {
        Self { is_preloaded: true, ..self }
    }

    /// Fails the tools for each defect of ROCr that they set off, instead of only showing them as exposed.
    pub fn deny_defects(self) -> Self {
        Self { denies_defects: true, ..self }
    }

    /// Sets a variable for the tools and the records' records_command.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Plays only the scenarios that match this glob, or that of another call.
    pub fn scenarios(mut self, glob: &str) -> Result<Self, SuiteError> {
        let pattern = WildMatch::new_case_insensitive(glob.trim());
        let names = || Entry::all().iter().map(Entry::name);
        let known = self.scenarios.len();
        self.scenarios.extend(names().filter(|name| pattern.matches(name)));
        if self.scenarios.len() == known {
            Err(SuiteError::unknown("scenario", glob, names()))
        } else {
            Ok(self)
        }
    }

    /// Plays under `count` seeds, from `first` on.
    pub fn seeds(self, first: u64, count: u32) -> Self {
        Self { first_seed: first, seeds: count, ..self }
    }

    /// Plays only on this release, and those of other calls. The tools must accept it, whereas a default release
    /// that one refuses is left out.
    pub fn rocm(mut self, release: Release) -> Self {
        add_once(&mut self.releases, release);
        self
    }

    /// Plays only with this delivery, and that of another call.
    pub fn delivery(mut self, delivery: Delivery) -> Self {
        add_once(&mut self.deliveries, delivery);
        self
    }

    /// Sets the model of every GPU.
    pub fn gpu(self, gpu: Gpu) -> Self {
        Self { gpu, ..self }
    }

    /// Sets the mock's clock.
    pub fn clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Sets how threads run, instead of [`Threads::Fine`].
    pub fn threads(self, threads: Threads) -> Self {
        Self { threads, ..self }
    }

    /// Kills a run, or its records_command, after this long instead of after ten seconds.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Calls it a leak if the tools keep more heap than this for each round of work, instead of 2 KiB.
    pub fn heap_per_round(self, bytes: u64) -> Self {
        Self { heap_per_round: bytes, ..self }
    }

    /// Accepts failures in the scenario or of the check with this name, and requires one.
    pub fn expect_failure(mut self, name: &str) -> Result<Self, SuiteError> {
        let names =
            || Entry::all().iter().map(Entry::name).chain(Check::ALL.iter().map(|check| check.name()));
        let found = names().find(|known| known.eq_ignore_ascii_case(name.trim()));
        add_once(
            &mut self.expected,
            found.ok_or_else(|| SuiteError::unknown("scenario or check", name, names()))?,
        );
        Ok(self)
    }

    /// Runs a shell command in each run's working folder, and [checks](crate::check::records()) the CSV that it
    /// prints for these kinds of record.
    pub fn records(self, command: impl Into<OsString>, kinds: &[Kind]) -> Self {
        Self {
            records_command: Some(RecordsCommand { command: command.into(), kinds: kinds.to_vec() }),
            ..self
        }
    }

    /// Keeps every run's files in this folder, which must be new or empty.
    pub fn output(self, folder: impl Into<PathBuf>) -> Self {
        Self { output: Some(folder.into()), ..self }
    }

    /// The scenarios that it plays.
    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        Entry::all()
            .iter()
            .filter(|entry| self.scenarios.is_empty() || self.scenarios.contains(&entry.name()))
    }

    pub(super) fn chosen_releases(&self) -> &[Release] {
        if self.releases.is_empty() { Self::RELEASES } else { &self.releases }
    }

    fn chosen_deliveries(&self) -> &[Delivery] {
        if self.deliveries.is_empty() { Delivery::ALL } else { &self.deliveries }
    }

    pub(super) fn case_count(&self) -> u64 {
        let per_seed = self.entries().count() * self.chosen_releases().len() * self.chosen_deliveries().len();
        per_seed as u64 * u64::from(self.seeds)
    }

    /// Scenarios vary fastest, so each is tried once before any is tried again.
    pub(super) fn case(&self, number: u64) -> Option<Case> {
        fn pick<T: Copy>(rest: &mut u64, choices: &[T]) -> T {
            let choice = choices[(*rest % choices.len() as u64) as usize];
            *rest /= choices.len() as u64;
            choice
        }
        let mut rest = number;
        let entry = pick(&mut rest, &Vec::from_iter(self.entries()));
        let rocm = pick(&mut rest, self.chosen_releases());
        let delivery = pick(&mut rest, self.chosen_deliveries());
        (rest < self.seeds.into()).then(|| Case {
            number,
            entry,
            rocm,
            delivery,
            seed: self.first_seed.wrapping_add(rest),
        })
    }

    /// Why no run is sure to replay, if the host orders their threads.
    pub(super) fn replay_doubt(&self) -> Option<&'static str> {
        match (self.clock, self.threads) {
            (Clock::Host, _) => Some("it followed the host's clock"),
            (_, Threads::Parallel) => Some("its threads ran in parallel"),
            _ => None,
        }
    }

    /// The command that plays this case alone.
    pub(super) fn replay_command(&self, case: &Case) -> String {
        let mut words = vec!["hsalab conform".to_owned()];
        // A path that starts with a dash would pass for an option.
        let paths = self.tools.iter().map(|tool| {
            if tool.has_root() || tool.starts_with(".") {
                tool.clone()
            } else {
                PathBuf::from(".").join(tool)
            }
        });
        words.extend(paths.map(|path| shell::display(path.as_os_str())));
        words.extend(self.has_tracer.then(|| "--tracer".to_owned()));
        words.extend(self.is_preloaded.then(|| "--preload".to_owned()));
        words.extend(self.denies_defects.then(|| "--deny-defects".to_owned()));
        let mut option =
            |flag: &str, value: &OsStr| words.push(format!("--{flag} {}", shell::display(value)));
        for (name, value) in &self.env {
            option("env", &[name.as_os_str(), value].join(OsStr::new("=")));
        }
        if let Some(RecordsCommand { command, kinds }) = &self.records_command {
            option("records", command);
            kinds.iter().for_each(|kind| option("kinds", kind.to_string().as_ref()));
        }
        for (flag, value) in self.unusual_settings() {
            option(flag, value.as_ref());
        }
        let Case { entry, rocm, delivery, seed, .. } = case;
        words.push(format!(
            "--scenario {} --rocm {rocm} --delivery {delivery} --seed {seed} --seeds 1",
            entry.name()
        ));
        words.join(" ")
    }

    fn unusual_settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let settings = |suite: &Self| {
            let timeout = humantime::format_duration(suite.time_limit).to_string();
            [
                ("gpu", suite.gpu.to_string()),
                ("clock", suite.clock.to_string()),
                ("threads", suite.threads.to_string()),
                ("timeout", timeout),
                ("heap-per-round", suite.heap_per_round.to_string()),
            ]
        };
        let usual = settings(&Self::new());
        settings(self).into_iter().filter(move |setting| !usual.contains(setting))
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
