//! Feeds the CSV parser one row at a time, and does what it does not: counts lines under any ending, bounds
//! a row, drops the padding before a quote, and notices a quote that is never closed.

use std::io::{self, BufRead, Read};

use super::MAX_ROW;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    BetweenRows,
    BeforeCell,
    InCell,
    InQuotes,
    /// The quote ends the cell, unless another follows.
    AfterQuote,
}

pub(super) struct Lines<R> {
    text: R,
    cursor: Cursor,
    has_ended: bool,
}

struct Cursor {
    delimiter: u8,
    state: State,
    previous: u8,
    line: u64,
    row_line: u64,
    row_bytes: usize,
}

impl<R> Lines<R> {
    pub(super) fn new(text: R, delimiter: u8) -> Self {
        let cursor =
            Cursor { delimiter, state: State::BetweenRows, previous: 0, line: 1, row_line: 1, row_bytes: 0 };
        Self { text, cursor, has_ended: false }
    }

    /// The line on which the latest row began.
    pub(super) fn row_line(&self) -> u64 {
        self.cursor.row_line
    }

    /// Whether the text stopped inside the latest row, with no line end.
    pub(super) fn is_cut(&self) -> bool {
        self.has_ended && self.cursor.state != State::BetweenRows
    }

    /// Why the latest row cannot be trusted.
    pub(super) fn flaw(&self) -> Option<String> {
        let is_open = self.cursor.state == State::InQuotes;
        if is_open && (self.has_ended || self.cursor.is_overlong()) {
            Some("a quote is opened and never closed".into())
        } else {
            self.cursor.is_overlong().then(|| format!("the row is over the limit of {} MiB", MAX_ROW >> 20))
        }
    }
}

impl Cursor {
    fn is_overlong(&self) -> bool {
        self.row_bytes > MAX_ROW
    }

    /// Moves past a byte, and returns it unless it is padding.
    fn pass(&mut self, byte: u8) -> Option<u8> {
        use State::*;
        if self.state == BetweenRows {
            (self.row_line, self.row_bytes) = (self.line, 0);
        }
        self.row_bytes += 1;
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && self.previous != b'\r'));
        self.previous = byte;
        self.state = match (self.state, byte) {
            (InQuotes, b'"') => AfterQuote,
            (InQuotes, _) | (BetweenRows | BeforeCell | AfterQuote, b'"') => InQuotes,
            (_, b'\r' | b'\n') => BetweenRows,
            _ if byte == self.delimiter => BeforeCell,
            (BetweenRows | BeforeCell, b' ' | b'\t') => {
                self.state = BeforeCell;
                return None;
            }
            _ => InCell,
        };
        Some(byte)
    }
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (mut written, mut is_row_whole) = (0, false);
        while written < out.len() && !is_row_whole && !self.has_ended && !self.cursor.is_overlong() {
            let available = self.text.fill_buf()?;
            self.has_ended = available.is_empty();
            let mut taken = 0;
            while taken < available.len() && written < out.len() && !is_row_whole {
                if let Some(byte) = self.cursor.pass(available[taken]) {
                    out[written] = byte;
                    written += 1;
                }
                taken += 1;
                is_row_whole = self.cursor.state == State::BetweenRows;
            }
            self.text.consume(taken);
        }
        Ok(written)
    }
}
