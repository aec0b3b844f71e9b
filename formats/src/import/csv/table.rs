//! The rows of one file, with an eye for a cut end and for digits that a spreadsheet dropped.

use std::io::Read;

use super::layout::{Column, Kind, Layout, is_rocprof_v1};
use super::quotes::Requoted;
use crate::import::{Source, refusal};
use crate::sheet::{Row, Sheet, cell};
use crate::{Error, Name, Span};

/// If a time this long had lost a digit, its record would have lasted more than a day.
const DIGITS_OF_A_WHOLE_TIME: usize = 14;
/// A spreadsheet keeps this many digits of a number.
const DIGITS_KEPT: usize = 15;
/// So many long times do not all end in 0 by chance.
const SUSPICIOUS_ZEROS: u64 = 8;
const AVERAGED: &str = "is an average over several runs: this is rocprof-compute's table of counters, and no trace; \
                        record one with `rocprofv3 --kernel-trace`";

pub(super) struct Table<'a> {
    source: &'a Source,
    sheet: Sheet<Box<dyn Read>>,
    layout: Layout,
    is_truncated: bool,
    /// The line of a last row whose last number may or may not be whole.
    unterminated: Option<u64>,
    /// How many times have more digits than a spreadsheet keeps, while all of those end in 0.
    zeroed_times: Option<u64>,
}

impl<'a> Table<'a> {
    pub(super) fn open(source: &'a Source) -> Result<Self, Error> {
        let text: Box<dyn Read> = Box::new(Requoted::new(source.text()?));
        let mut sheet = Sheet::new(text, |row| Kind::of(row).is_some())?;
        let layout = Layout::new(sheet.next().ok_or_else(|| refusal("the file is empty"))??)?;
        let is_truncated = sheet.is_cut();
        Ok(Self { source, sheet, layout, is_truncated, unterminated: None, zeroed_times: Some(0) })
    }

    pub(super) fn kind(&self) -> Kind {
        self.layout.kind
    }

    pub(super) fn is_truncated(&self) -> bool {
        self.is_truncated
    }

    /// Visits each whole row.
    pub(super) fn each(
        &mut self,
        mut visit: impl FnMut(Cells<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while let Some(row) = self.sheet.next() {
            if self.sheet.is_cut() && !row.as_ref().is_ok_and(|row| self.keeps_last(row)) {
                self.is_truncated = true;
                break;
            }
            let (row, header) = (row?, &self.layout.header);
            if row.cells() > header.width() && row.width() > header.width() {
                return Err(row.refuse(format!(
                    "has {} cells, and the header {}",
                    row.width(),
                    header.width()
                )));
            }
            // Files that were joined repeat their header.
            if (0..header.cells()).any(|column| row.text(column) != header.text(column)) {
                self.watch_times(&row);
                visit(Cells { row: &row, layout: &self.layout })?;
            }
        }
        Ok(())
    }

    /// What the user should know of the rows that were visited.
    pub(super) fn doubts(&self) -> impl Iterator<Item = String> {
        let cut = self.unterminated.map(|line| {
            format!(
                "line {line} has no line end; if the file is truncated there, its last number lacks digits"
            )
        });
        let zeroed = self.zeroed_times.filter(|&count| count >= SUSPICIOUS_ZEROS).map(|_| {
            format!("every timestamp ends in 0, as when a spreadsheet keeps {DIGITS_KEPT} digits; times may be rounded")
        });
        let counters = Some(self.layout.counters()).filter(|&count| count > 0);
        cut.into_iter()
            .chain(zeroed)
            .chain(counters.map(|count| format!("not imported: the counters in {count} of its columns")))
    }

    /// Whether a row with no line end may be whole. Editors drop the last one, so it often is.
    fn keeps_last(&mut self, row: &Row) -> bool {
        let last = self.layout.header.width() - 1;
        let length = row.text(last).len();
        if self.source.was_cut() || row.cells() <= last {
            return false;
        }
        let times = [Column::Start, Column::End].map(|column| self.layout.place(column));
        let is_time = times.contains(&Some(last));
        let digits = |place| row.integer(place).ok().map(|time| time.checked_ilog10());
        // One that is no number is cut too, unless it is rounded, which has its own message.
        let is_short = |time| match digits(last) {
            None => !row.text(last).to_ascii_lowercase().contains(&b'e'),
            own => digits(time) > own,
        };
        if row.cells() > last + 1 || self.layout.kind == Kind::Agents {
            return true;
        } else if length == 0 || (is_time && times.into_iter().flatten().any(is_short)) {
            return false;
        }
        self.unterminated = (!is_time || length < DIGITS_OF_A_WHOLE_TIME).then_some(row.line());
        true
    }

    fn watch_times(&mut self, row: &Row) {
        let places = [Column::Start, Column::End].into_iter().filter_map(|column| self.layout.place(column));
        let is_long = |time: &&[u8]| time.len() > DIGITS_KEPT && time.iter().all(u8::is_ascii_digit);
        for time in places.map(|place| row.text(place)).filter(is_long) {
            self.zeroed_times = self.zeroed_times.filter(|_| time.ends_with(b"0")).map(|count| count + 1);
        }
    }
}

/// A row's cells by column.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    row: &'a Row,
    layout: &'a Layout,
}

impl<'a> Cells<'a> {
    /// Empty if the table has no such column.
    pub(super) fn text(self, column: Column) -> &'a [u8] {
        self.layout.place(column).map_or(&[], |place| self.row.text(place))
    }

    /// The letters and digits in lower case.
    pub(super) fn word(self, column: Column) -> String {
        self.layout.place(column).map(|place| self.row.word(place)).unwrap_or_default()
    }

    pub(super) fn name(self, column: Column) -> Name {
        cell::name(self.text(column))
    }

    /// Whether `rocpd convert`, whose tables have a `Guid`, found no value for this cell. That happens to an agent's
    /// properties and to the operation of scratch memory.
    pub(super) fn is_null(self, column: Column) -> bool {
        let may_be_null = self.layout.kind == Kind::Agents || matches!(column, Column::Operation);
        may_be_null && self.layout.place(Column::Guid).is_some() && self.text(column).is_empty()
    }

    /// `None` if the table has no such column.
    pub(super) fn optional<T: TryFrom<i128>>(self, column: Column) -> Result<Option<T>, Error> {
        let number =
            |place| T::try_from(self.row.integer(place)?).map_err(|_| self.refuse(column, "is out of range"));
        self.layout.place(column).filter(|_| !self.is_null(column)).map(number).transpose()
    }

    /// 0 if the table has no such column.
    pub(super) fn number<T: TryFrom<i128> + Default>(self, column: Column) -> Result<T, Error> {
        Ok(self.optional(column)?.unwrap_or_default())
    }

    pub(super) fn span(self) -> Result<Span, Error> {
        let time = |column| {
            self.number(column).map_err(|error| match self.is_average(column) {
                true => self.refuse(column, AVERAGED),
                false => error,
            })
        };
        Ok(Span::new(time(Column::Start)?, time(Column::End)?))
    }

    fn is_average(self, column: Column) -> bool {
        let text = self.text(column);
        let is_decimal = text.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte));
        self.layout.has_counters() && !is_rocprof_v1(&self.layout.header) && is_decimal && !text.is_empty()
    }

    /// An error that quotes a cell.
    pub(super) fn refuse(self, column: Column, predicate: &str) -> Error {
        self.row.refuse_cell(self.layout.place(column).unwrap_or(0), predicate)
    }
}
