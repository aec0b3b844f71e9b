//! What to judge, and how.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hsalab_mock_config::tool_lists::SDK_TOOLS_VARIABLE;
use wildmatch::WildMatch;

use super::case::Case;
use super::catalogue::Program;
use super::records_command::RecordsCommand;
use super::{Check, Delivery, Entry, SuiteError};
use crate::check::{Criteria, Kind};
use crate::{Clock, Error, Gpu, Launch, Libraries, Machine, Player, Release, Sdk, Threads};

/// Tool libraries, and the runs to put them through. See the [module's example](super).
#[derive(Clone, Debug)]
#[must_use]
pub struct Suite {
    pub(super) tools: Vec<PathBuf>,
    pub(super) has_tracer: bool,
    pub(super) sdk: Option<PathBuf>,
    /// These two are known once the suite is [prepared](Self::prepared).
    pub(super) sdk_in_use: Option<Sdk>,
    pub(super) sdk_tools: Vec<PathBuf>,
    programs: Vec<&'static Entry>,
    /// For the user's programs.
    pub(super) gpus: u32,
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
        Self {
            tools: Vec::new(),
            has_tracer: false,
            sdk: None,
            sdk_in_use: None,
            sdk_tools: Vec::new(),
            programs: Vec::new(),
            gpus: 1,
            is_preloaded: false,
            denies_defects: false,
            env: Vec::new(),
            gpu: Machine::default().gpu,
            clock: Machine::default().clock,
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

    /// Adds a library that exports `OnLoad` or `rocprofiler_configure`. It loads after those of earlier calls.
    pub fn tool(mut self, library: impl Into<PathBuf>) -> Self {
        self.tools.push(library.into());
        self
    }

    /// Adds hsalab's own tracer, which loads last.
    pub fn tracer(self) -> Self {
        Self { has_tracer: true, ..self }
    }

    /// Names the rocprofiler-sdk, as [`Launch::sdk`](crate::Launch::sdk) does. With AMD's, the default is the newest
    /// release alone.
    pub fn sdk(self, library: impl Into<PathBuf>) -> Self {
        Self { sdk: Some(library.into()), ..self }
    }

    /// Adds a program of your own, whose words are split as a shell would. Scenarios are then played only if
    /// [chosen](Self::scenarios). It is named after its file.
    pub fn program(mut self, command: &str) -> Result<Self, SuiteError> {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.ok_or_else(|| SuiteError::Command(command.to_owned()))?;
        let file = Path::new(&words[0]).file_name().unwrap_or_default().to_string_lossy();
        // It also names a folder and a test case.
        let stem = file.replace(|letter: char| !letter.is_alphanumeric() && !"._+".contains(letter), "-");
        let is_free = |name: &String| !name.is_empty() && !self.names().any(|known| known == name);
        let name =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}"))).find(is_free);
        self.programs.push(Entry::of_command(name.unwrap_or_default(), command, words));
        Ok(self)
    }

    /// Gives the [programs](Self::program) this many GPUs instead of one.
    pub fn gpus(self, gpus: u32) -> Self {
        Self { gpus, ..self }
    }

    /// Names the libraries in `LD_PRELOAD` as well as in `HSA_TOOLS_LIB`.
    pub fn preload(self) -> Self {
        Self { is_preloaded: true, ..self }
    }

    /// Fails the tools for each defect of ROCr that they set off, instead of only showing them as exposed.
    pub fn deny_defects(self) -> Self {
        Self { denies_defects: true, ..self }
    }

    /// Sets a variable for the tools and the records command. Runs without the tools do not get it.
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

    /// Kills a run, or its records command, after this long instead of after ten seconds.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Calls it a leak if the tools keep more heap than this for each round of work, instead of 2 KiB.
    pub fn heap_per_round(self, bytes: u64) -> Self {
        Self { heap_per_round: bytes, ..self }
    }

    /// Accepts failures in the scenario or the program, or of the check, with this name, and requires one.
    pub fn expect_failure(mut self, name: &str) -> Result<Self, SuiteError> {
        let found = self.names().find(|known| known.eq_ignore_ascii_case(name.trim()));
        let found = found.ok_or_else(|| SuiteError::unknown("scenario or check", name, self.names()))?;
        add_once(&mut self.expected, found);
        Ok(self)
    }

    /// Runs a shell command in each run's working folder, and [checks](crate::check::records()) the CSV that it
    /// prints for these kinds of record.
    pub fn records(self, command: impl Into<OsString>, kinds: &[Kind]) -> Self {
        self.records_by(command, Criteria::new().kinds(kinds))
    }

    /// As [`records`](Self::records), with all the choices of [`check::records_by`](crate::check::records_by).
    pub fn records_by(self, command: impl Into<OsString>, criteria: Criteria) -> Self {
        Self { records_command: Some(RecordsCommand { command: command.into(), criteria }), ..self }
    }

    /// Keeps every run's files in this folder, which must be new or empty.
    pub fn output(self, folder: impl Into<PathBuf>) -> Self {
        Self { output: Some(folder.into()), ..self }
    }

    /// The scenarios that it plays, and then the programs.
    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        let wants_all = self.scenarios.is_empty() && self.programs.is_empty();
        let chosen =
            Entry::all().iter().filter(move |entry| wants_all || self.scenarios.contains(&entry.name()));
        chosen.chain(self.programs.iter().copied())
    }

    /// All that can be expected to fail.
    fn names(&self) -> impl Iterator<Item = &'static str> {
        let entries = Entry::all().iter().chain(self.programs.iter().copied());
        entries.map(Entry::name).chain(Check::ALL.iter().map(|check| check.name()))
    }

    /// A copy that knows which SDK it uses, and for which tools.
    pub(super) fn prepared(&self) -> Result<Self, SuiteError> {
        // A program may hold its own profiler, which a variable or the SDK's presence turns on.
        let has_switch = !self.env.is_empty() || self.sdk.is_some() || self.records_command.is_some();
        let may_hold_tool = has_switch && self.entries().all(Entry::is_command);
        if self.tools.is_empty() && !self.has_tracer && !may_hold_tool {
            return Err(SuiteError::NoTool);
        }
        let launch = self.sdk.iter().fold(Launch::isolated().mock(Machine::default()), Launch::sdk);
        let launch = self.env.iter().fold(launch, |launch, (name, value)| launch.env(name, value));
        let launch = self.tools.iter().fold(launch, Launch::tool);
        let listed = launch.variables()?.remove(SDK_TOOLS_VARIABLE).unwrap_or_default();
        let sdk_tools = env::split_paths(&listed).filter(|tool| !tool.as_os_str().is_empty()).collect();
        Ok(Self { sdk_in_use: launch.sdk_in_use()?, sdk_tools, ..self.clone() })
    }

    /// Gives a player the tools and their variables.
    pub(super) fn equip(&self, player: Player) -> Result<Player, Error> {
        let player = self.sdk.iter().fold(player, Player::sdk);
        let player = self.env.iter().fold(player, |player, (name, value)| player.env(name, value));
        let tracer = self.has_tracer.then_some(Libraries::unpack()?.tracer());
        Ok(self.tools.iter().chain(&tracer).fold(player, |player, library| {
            if self.is_preloaded { player.preload(library) } else { player }.tool(library)
        }))
    }

    fn uses_amds_sdk(&self) -> bool {
        self.sdk_in_use.as_ref().is_some_and(|sdk| !sdk.is_ours())
    }

    /// The releases for which the tools might have been built, if the user has named none. Our libraries suit them all.
    pub(super) fn plausible_releases(&self) -> impl Iterator<Item = Release> {
        let has_hsa_tool = self.tools.len() > self.sdk_tools.len();
        let is_open = self.releases.is_empty() && has_hsa_tool && !self.uses_amds_sdk();
        Release::ALL.iter().copied().filter(move |_| is_open)
    }

    /// Whether the case could tell nothing that another does not.
    pub(super) fn is_redundant(&self, case: &Case) -> bool {
        match case.entry.program {
            // These are long, and the seed does not change what piles up in them.
            Program::Rounds(_) => case.seed != self.first_seed,
            // Its HIP may need more than an old release has.
            Program::Command(_) => self.releases.is_empty() && case.rocm != Self::RELEASES[0],
            Program::Fixed(_) => false,
        }
    }

    pub(super) fn chosen_releases(&self) -> &[Release] {
        match &self.releases[..] {
            // AMD's SDK takes the order of slots to be that of ROCm 6 and later.
            [] if self.uses_amds_sdk() || self.entries().all(Entry::is_command) => &Self::RELEASES[..1],
            [] => Self::RELEASES,
            chosen => chosen,
        }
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
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
