//! Judges a trace: against the invariants that every trace must keep, and against ground truth.
//!
//! Each file is read once. What must be joined is sorted on the way, on disk if it is large, so memory
//! does not grow with the trace.
//!
//! [`records`](records()) judges what another tool recorded, given as a CSV.

mod calls;
mod causes;
mod completeness;
mod copies;
mod coverage;
mod enablement;
mod file;
mod finding;
mod identity;
mod join;
mod nesting;
mod packets;
mod plural;
mod process;
mod records;
mod records_summary;
mod submissions;
mod threads;
mod work;

use hsalab_formats::folder::Process;
use hsalab_formats::{Error, Folder, Name};

pub use finding::{Finding, Rule, Verdict};
pub use records::{Criteria, Kind, Level, RecordsError, UnknownKind, UnknownLevel, records};

/// Checks every process of a trace, against its ground truth where the folder has one.
pub fn check(folder: &Folder) -> Result<Verdict, Error> {
    folder.trace_files()?;
    let has_truth = folder.processes().iter().any(|process| process.truth.is_some());
    let mut verdict = Verdict::default();
    note_headerless(folder, &mut verdict);
    for process in folder.processes() {
        verdict.about(subject_in(folder, process));
        let Some(trace) = &process.trace else {
            verdict.note(Rule::Missing, || "it used HSA, and has no trace file".into());
            continue;
        };
        if has_truth && process.truth.is_none() {
            verdict.note(Rule::Unexpected, || "it has a trace file, and is not in the ground truth".into());
        }
        process::check(trace, process.truth.as_deref(), &mut verdict)?;
    }
    Ok(verdict)
}

fn note_headerless(folder: &Folder, verdict: &mut Verdict) {
    for file in folder.headerless() {
        verdict.about(Name::from(folder.source_of(file)).to_string());
        verdict.note(Rule::Incomplete, || "the file ends inside its header".into());
    }
}

fn subject(process: &Process) -> String {
    format!("process {} on {}", process.header.pid, process.header.host)
}

/// An imported process may have no host or pid, and is known by its file.
fn subject_in(folder: &Folder, process: &Process) -> String {
    match process.trace.as_deref().filter(|_| process.header.origin.is_some()) {
        Some(file) => format!("{}, process {}", Name::from(folder.source_of(file)), process.header.pid),
        None => subject(process),
    }
}
