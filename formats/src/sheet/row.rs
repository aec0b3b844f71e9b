//! One row's cells, as text and as numbers.

use super::{number, refusal};
use crate::{Error, Name};

/// How much of a cell a message quotes, in bytes.
const QUOTED: usize = 60;

/// A row that has at least one cell with something in it.
#[derive(Clone, Debug)]
pub struct Row {
    line: u64,
    cells: csv::ByteRecord,
    delimiter: u8,
}

impl Row {
    pub(super) fn new(line: u64, cells: csv::ByteRecord, delimiter: u8) -> Self {
        Self { line, cells, delimiter }
    }

    /// The line on which it begins, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// How many cells it has, with the empty ones.
    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    /// How many cells it has, up to the last that is not empty.
    pub fn width(&self) -> usize {
        (0..self.cells()).rfind(|&column| !self.text(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// A cell without its padding. Past the row's end it is empty.
    pub fn text(&self, column: usize) -> &[u8] {
        let cell = self.cells.get(column).unwrap_or_default();
        str::from_utf8(cell).map_or(cell.trim_ascii(), |text| text.trim().as_bytes())
    }

    /// A cell's letters and digits in lower case, so that `Start (ns)` and `start_ns` are one word.
    pub fn word(&self, column: usize) -> String {
        let letters = self.text(column).iter().filter(|byte| byte.is_ascii_alphanumeric());
        letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
    }

    /// The first column whose [`word`](Self::word) is the earliest of these that the row has.
    pub fn column(&self, words: &[&str]) -> Option<usize> {
        words.iter().find_map(|&word| (0..self.cells()).find(|&column| self.word(column) == word))
    }

    /// A cell as a whole number of up to 64 bits and a sign, perhaps with its thousands divided.
    /// Refuses one that has been rounded, or that can be read in two ways.
    pub fn integer(&self, column: usize) -> Result<i128, Error> {
        let text = String::from_utf8_lossy(self.text(column));
        number::integer(&text, self.delimiter).map_err(|flaw| self.refuse_cell(column, flaw.reason()))
    }

    /// An error about this row.
    pub fn refuse(&self, reason: impl Into<String>) -> Error {
        refusal(self.line, reason)
    }

    /// An error that quotes a cell, and goes on with `predicate`.
    pub fn refuse_cell(&self, column: usize, predicate: &str) -> Error {
        let text = self.text(column);
        let (shown, more) = text.get(..QUOTED).map_or((text, ""), |start| (start, "..."));
        self.refuse(format!("{:?}{more} in column {} {predicate}", Name::from(shown), column + 1))
    }
}
