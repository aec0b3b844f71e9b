//! Judges a trace: against the invariants that every trace must keep, and against ground truth.
//!
//! Each file is read once. What must be joined is sorted on the way, on disk if it is large, so memory
//! does not grow with the trace.
//!
//! With ground truth the trace comes from the mock, and times must be exact. Without it they may come from
//! hardware, where device times tie, overlap and stray a little from the host's.
//!
//! An imported trace is held only to what its format can show, and the verdict says what that leaves out.
//!
//! [`records`](records()) judges what another tool recorded, given as a CSV.

use std::io::Read;

use hsalab_analysis::check::{self as analysis, RecordsError};
#[doc(inline)]
pub use hsalab_analysis::check::{Criteria, Finding, Kind, Level, Rule, UnknownKind, UnknownLevel, Verdict};

use crate::{Error, Folder};

/// Checks every process of a trace, against its ground truth where the folder has one.
///
/// ```
/// use hsalab::Folder;
/// use hsalab::check::Rule;
/// use hsalab_formats::trace::Writer;
///
/// // A trace whose process was killed before it could write its last record.
/// let folder = tempfile::tempdir()?;
/// Writer::create(folder.path())?.finish()?;
///
/// let verdict = hsalab::check(&Folder::open(folder.path())?)?;
/// assert_eq!(verdict.count(Rule::Incomplete), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn check(folder: &Folder) -> Result<Verdict, Error> {
    Ok(analysis::check(folder)?)
}

/// Checks another tool's records of a run on the mock against that run's ground truth.
///
/// `input` is a CSV with the columns `kind`, `name`, `start` and `end`, and perhaps `gpu` and `queue`: in
/// that order, or in any under a header. Only `kinds` are judged. If it is empty, those that the rows have
/// are judged, or kernels if there are no rows.
///
/// A run may have no work of those kinds. The verdict is then clean, and [`Verdict::is_vacuous`].
///
/// ```
/// use hsalab::Folder;
/// use hsalab::check::{self, Kind, Rule};
/// use hsalab_formats::truth::{End, Writer};
///
/// // The ground truth of a process that ran no kernel.
/// let folder = tempfile::tempdir()?;
/// let mut truth = Writer::create(folder.path())?;
/// truth.write(&End::default().into())?;
/// truth.finish()?;
///
/// let csv = "kernel,relu,1000,2500\n";
/// let verdict = check::records(csv.as_bytes(), &Folder::open(folder.path())?, &[Kind::Kernel])?;
/// assert_eq!(verdict.count(Rule::Unexpected), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn records(input: impl Read, truth: &Folder, kinds: &[Kind]) -> Result<Verdict, Error> {
    records_by(input, truth, &Criteria::new().kinds(kinds))
}

/// As [`records`](records()), with more choices: a profiler at [HIP's level](Level::Hip), or
/// [durations alone](Criteria::durations). For durations the CSV may have `duration` in place of `start` and `end`,
/// and then a `count` of the kernels that each row sums up.
pub fn records_by(mut input: impl Read, truth: &Folder, criteria: &Criteria) -> Result<Verdict, Error> {
    analysis::records(&mut input, truth, criteria).map_err(|error| match error {
        RecordsError::Input(cause) => Error::Records(cause),
        RecordsError::Truth(cause) => Error::Trace(cause),
    })
}
