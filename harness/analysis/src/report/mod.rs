//! A summary of a trace, to read in a terminal or from a script.

mod advice;
#[cfg(test)]
mod advice_tests;
mod busy;
mod gather;
mod habits;
mod idle;
pub(crate) mod json;
mod latency;
pub(crate) mod memory;
mod render;
mod statistics;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod timeline;
pub(crate) mod units;

use std::collections::BTreeMap;
use std::path::PathBuf;

use advice::{Advice, Load, Times};
use busy::Track;
use habits::Habits;
use hsalab_formats::trace::{Agent, Direction, Domain};
use hsalab_formats::{AgentId, Error, Folder, Handle, Header, Name, truth};
use idle::Idle;
use latency::Latency;
use memory::Memory;
use statistics::Durations;

/// What each of the sorts that run side by side holds in memory, in bytes.
const SORT_BUDGET: usize = 16 << 20;

/// What a trace lacks, and then where its time went.
///
/// `Display` gives styled text; print it through `anstream` to have colour only on a terminal.
/// Flawed times are counted, and left out of every other figure.
#[derive(Debug, Clone, Default)]
pub struct Report {
    path: PathBuf,
    layout: Layout,
    warnings: Vec<String>,
    /// What an import left out, and what the tracer did on request.
    notes: Vec<String>,
    machines: Vec<truth::Machine>,
    processes: Vec<Process>,
    calls: BTreeMap<Domain, BTreeMap<Name, Durations>>,
    /// How often each function returned each status other than success.
    unsuccessful: BTreeMap<(Name, Name), u64>,
    /// How often each function returned a status that the tracer could not see.
    unknown_statuses: BTreeMap<Name, u64>,
    kernels: BTreeMap<Name, Durations>,
    markers: BTreeMap<Name, Durations>,
    copies: BTreeMap<Direction, Transfers>,
    memsets: Transfers,
    /// By the function that launched the kernels.
    latencies: BTreeMap<Name, Latency>,
    /// The length of the timeline, in nanoseconds.
    window: u64,
    incidents: BTreeMap<String, u64>,
    times: Times,
    /// Records were left out on request, by an excerpt or by the tracer.
    is_partial: bool,
    habits: Habits,
    /// Of the processes that are ranks and have kernels.
    loads: Vec<Load>,
    advice: Vec<Advice>,
}

/// How the text is laid out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout {
    /// How many rows a table names.
    pub(crate) rows: usize,
    /// In terminal columns.
    pub(crate) width: usize,
    pub(crate) has_full_names: bool,
}

impl Default for Layout {
    fn default() -> Self {
        Self { rows: 20, width: 120, has_full_names: false }
    }
}

#[derive(Debug, Clone)]
struct Process {
    header: Header,
    runtime: Option<Name>,
    /// From its first record to its last, in nanoseconds.
    elapsed: Option<u64>,
    /// Memory that the trace gives no owner is under `None`.
    devices: BTreeMap<Option<AgentId>, Device>,
    /// What to call each stream that the trace defines.
    streams: BTreeMap<Handle, String>,
}

/// One process's use of one agent.
#[derive(Debug, Clone, Default)]
struct Device {
    /// Such as `gpu0`.
    label: String,
    /// What the program has called it.
    given_name: Option<Name>,
    agent: Agent,
    kernels: u64,
    copies: u64,
    /// For how many nanoseconds at least one kernel, copy or fill was running.
    busy: u64,
    /// The time between its first work and its last in which none was, by cause.
    idle: Idle,
    memory: Option<Memory>,
    /// The busy nanoseconds in each equal part of the timeline.
    tracks: BTreeMap<Track, Vec<u64>>,
}

#[derive(Debug, Clone, Default)]
struct Transfers {
    durations: Durations,
    bytes: u128,
    /// The bytes of the transfers whose times are sound.
    timed_bytes: u128,
}

impl Report {
    /// Reads every process of `trace` once, in memory that does not grow with its length.
    pub fn of(trace: &Folder) -> Result<Self, Error> {
        gather::report(trace)
    }

    /// Names the `rows` costliest entries of each table, in place of 20. The rest share one row.
    #[must_use]
    pub fn with_rows(self, rows: usize) -> Self {
        Self { layout: Layout { rows, ..self.layout }, ..self }
    }

    /// Fits the tables into this many terminal columns, in place of 120.
    #[must_use]
    pub fn with_width(self, width: usize) -> Self {
        Self { layout: Layout { width, ..self.layout }, ..self }
    }

    /// Shortens no name and leaves out no column, however long that makes a line.
    #[must_use]
    pub fn with_full_names(self) -> Self {
        Self { layout: Layout { has_full_names: true, ..self.layout }, ..self }
    }

    /// One line for each loss or incompleteness; none if the trace is whole.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Every row, with whole names and integer nanoseconds, in the layout of `docs/reference/report.md`.
    pub fn to_json(&self) -> String {
        json::text(self)
    }
}
