//! Which of another tool's records were judged and which were not, for the last line of a verdict.

use std::fmt;

use super::plural::counted;

#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    /// Rows of the kinds that were judged.
    pub(super) rows: u64,
    /// Facts that have a row, or should.
    pub(super) facts: u64,
    pub(super) processes: u64,
    /// For each kind, how many facts there were and how their rows were timed.
    pub(super) kinds: Vec<String>,
    /// The kinds that had rows to judge, each with how those were timed.
    pub(super) timings: Vec<String>,
    pub(super) rows_of_other_kinds: u64,
    /// Fills and copies without a row, which HIP may have made unasked or as parts of others.
    pub(super) excused: u64,
    /// Rows of fills and copies that no device made.
    pub(super) rows_without_work: u64,
    /// One of HIP's built-in kernels has no row, at HSA's level.
    pub(super) misses_built_in: bool,
    /// Rows that have a GPU or a queue.
    pub(super) labelled: u64,
    /// Rows that were judged on either.
    pub(super) placed: u64,
}

impl Summary {
    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0 && self.facts == 0
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, processes) =
            (counted(self.rows, "row", "rows"), counted(self.processes, "process", "processes"));
        write!(f, "{rows}, against the ground truth of {processes}: {}", self.kinds.join(", "))?;
        if self.placed < self.labelled {
            write!(
                f,
                "; GPU or queue judged in {} of {}",
                self.placed,
                counted(self.labelled, "row", "rows")
            )?;
        }
        if self.rows_of_other_kinds > 0 {
            write!(f, "; {} of other kinds not judged", counted(self.rows_of_other_kinds, "row", "rows"))?;
        }
        if self.excused > 0 {
            write!(f, "; {} without a row may be HIP's own", counted(self.excused, "transfer", "transfers"))?;
        }
        if self.rows_without_work > 0 {
            write!(f, "; {} may be of transfers by the CPU", counted(self.rows_without_work, "row", "rows"))?;
        }
        if self.misses_built_in {
            f.write_str(
                "; if the tool reports HIP's built-in kernels as fills and copies, give --level hip",
            )?;
        }
        Ok(())
    }
}
