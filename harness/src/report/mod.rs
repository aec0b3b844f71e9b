//! A summary of a trace, to read in a terminal.

mod gather;
mod render;
mod statistics;
mod table;
#[cfg(test)]
mod tests;
mod units;

use std::collections::BTreeMap;
use std::path::PathBuf;

use hsalab_formats::trace::{Direction, Domain};
use hsalab_formats::{Error, Folder, Header, Name, truth};
use statistics::Durations;

/// What a trace lacks, and then where its time went.
///
/// `Display` gives styled text; print it through `anstream` to have colour only on a terminal.
/// Flawed times are counted, and left out of every other figure.
///
/// ```
/// use hsalab::report::Report;
/// use hsalab_formats::{Folder, trace};
///
/// let output = tempfile::tempdir()?;
/// trace::Writer::create(output.path())?.finish()?;
///
/// let report = Report::of(&Folder::open(output.path())?)?;
/// assert!(report.warnings()[0].contains("incomplete"));
/// assert!(report.to_string().contains("0 calls, 0 kernels, 0 copies"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Report {
    path: PathBuf,
    /// How many rows a table of durations names.
    rows: usize,
    warnings: Vec<String>,
    machines: Vec<truth::Machine>,
    processes: Vec<Process>,
    calls: BTreeMap<Domain, BTreeMap<Name, Durations>>,
    unsuccessful: BTreeMap<String, u64>,
    kernels: BTreeMap<Name, Durations>,
    markers: BTreeMap<Name, Durations>,
    copies: BTreeMap<Direction, Transfers>,
    memsets: Transfers,
    incidents: BTreeMap<String, u64>,
}

#[derive(Debug, Clone)]
struct Process {
    header: Header,
    runtime: Option<Name>,
    /// From its first record to its last, in nanoseconds.
    elapsed: Option<u64>,
    devices: Vec<Device>,
}

/// One process's use of one agent.
#[derive(Debug, Clone, Default)]
struct Device {
    name: String,
    kernels: u64,
    copies: u64,
    /// For how many nanoseconds at least one kernel, copy or fill was running.
    busy: u64,
}

#[derive(Debug, Clone, Default)]
struct Transfers {
    durations: Durations,
    bytes: f64,
    /// The bytes of the transfers whose times are sound.
    timed_bytes: f64,
}

impl Report {
    /// Reads every process of `trace` once, in memory that does not grow with its length.
    pub fn of(trace: &Folder) -> Result<Self, Error> {
        let mut report =
            Self { path: trace.path().to_owned(), rows: 20, warnings: trace.warnings(), ..Self::default() };
        for file in trace.trace_files()? {
            report.add_trace(file)?;
        }
        for file in trace.processes().iter().filter_map(|process| process.truth.as_deref()) {
            report.add_truth(file)?;
        }
        Ok(report)
    }

    /// Names the `rows` costliest entries of each table, in place of 20. The rest share one row.
    #[must_use]
    pub fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// One line for each loss or incompleteness; none if the trace is whole.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
