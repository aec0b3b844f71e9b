//! What the tool says happened: the rows of its CSV.

use std::collections::HashSet;
use std::fmt;
use std::io::Read;

use hsalab_formats::sheet::{Row, Sheet};
use hsalab_formats::{Error, Name};

use super::times::Times;
use super::{Criteria, Kind, UnknownKind};

/// Rows are matched in memory.
const MAX_ROWS: usize = 10_000_000;

const KIND: &[&str] = &["kind", "type"];
const NAME: &[&str] = &["name", "kernelname"];
const START: &[&str] = &["start", "startns", "starttime", "starttimestamp", "begin", "beginns"];
const END: &[&str] = &["end", "endns", "endtime", "endtimestamp"];
const DURATION: &[&str] = &["duration", "durationns", "dur", "time", "timens", "totaldurationns"];
const COUNT: &[&str] = &["count", "calls"];
const GPU: &[&str] = &["gpu", "gpuid", "device", "deviceid", "agent", "agentid"];
const QUEUE: &[&str] = &["queue", "queueid"];

/// One row.
pub(super) struct ReportedRow {
    pub(super) line: u64,
    pub(super) kind: Kind,
    pub(super) name: Name,
    /// They start at 0 if only durations are judged.
    pub(super) times: Times,
    is_duration: bool,
    /// How many kernels it sums up.
    pub(super) count: u64,
    /// The tool's own label, or empty.
    pub(super) gpu: Name,
    /// The tool's own label, or empty.
    pub(super) queue: Name,
}

impl fmt::Display for ReportedRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.name.is_empty() { "" } else { " " };
        write!(f, "{}{gap}{:.200} ", self.kind, self.name)?;
        match self.is_duration {
            true => write!(f, "(lasting {} ns)", self.times.duration()),
            false => write!(f, "({})", self.times),
        }
    }
}

pub(super) fn read(input: impl Read, criteria: &Criteria) -> Result<Vec<ReportedRow>, Error> {
    let is_record = |row: &Row| Columns::IN_ORDER.kind(row).is_ok() && row.cells() >= 4;
    let mut sheet = Sheet::new(input, |row| is_header(row) || is_record(row))?;
    let Some(first) = sheet.next().transpose()? else { return Ok(Vec::new()) };
    let (columns, leading) = if is_header(&first) {
        (Columns::named_by(&first, criteria)?, Vec::new())
    } else {
        // With no header, a wide row above the first good one is a bad record, and no title.
        let above = sheet.title().iter().filter(|row| row.width() >= 4).cloned();
        (Columns::IN_ORDER, above.chain([first]).collect())
    };
    let (mut claims, mut texts) = (Vec::new(), Texts::default());
    for row in leading.into_iter().map(Ok).chain(sheet) {
        let row = row?;
        if claims.len() == MAX_ROWS {
            return Err(row.refuse(format!("there are more rows than the limit of {MAX_ROWS}")));
        }
        match columns.claim(&row, criteria, &mut texts) {
            // The files of several processes, joined end to end.
            Err(_) if Columns::named_by(&row, criteria).is_ok_and(|again| again == columns) => {}
            claim => claims.push(claim?),
        }
    }
    Ok(claims)
}

fn is_header(row: &Row) -> bool {
    [KIND, NAME, START, END].into_iter().filter_map(|words| row.column(words)).count() >= 2
}

#[derive(PartialEq)]
struct Columns {
    kind: usize,
    name: usize,
    times: TimeColumns,
    gpu: Option<usize>,
    queue: Option<usize>,
    count: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum TimeColumns {
    Ends { start: usize, end: usize },
    Duration { duration: usize, count: Option<usize> },
}

impl Columns {
    const IN_ORDER: Self = Self {
        kind: 0,
        name: 1,
        times: TimeColumns::Ends { start: 2, end: 3 },
        gpu: Some(4),
        queue: Some(5),
        count: 6,
    };

    fn named_by(header: &Row, criteria: &Criteria) -> Result<Self, Error> {
        let needed = |words: &[&str]| {
            let absent =
                || format!("the header has no column `{}`: it needs kind, name, start and end", words[0]);
            header.column(words).ok_or_else(|| header.refuse(absent()))
        };
        let (kind, name) = (needed(KIND)?, needed(NAME)?);
        let lacks_ends = header.column(START).zip(header.column(END)).is_none();
        let times = match header.column(DURATION).filter(|_| lacks_ends) {
            None => TimeColumns::Ends { start: needed(START)?, end: needed(END)? },
            Some(duration) if criteria.by_durations => {
                TimeColumns::Duration { duration, count: header.column(COUNT) }
            }
            Some(_) => {
                return Err(
                    header.refuse("the header has no `start` and `end`: add them, or give --durations")
                );
            }
        };
        Ok(Self {
            kind,
            name,
            times,
            gpu: header.column(GPU),
            queue: header.column(QUEUE),
            count: header.cells(),
        })
    }

    fn kind(&self, row: &Row) -> Result<Kind, Error> {
        row.word(self.kind)
            .parse()
            .map_err(|error: UnknownKind| row.refuse_cell(self.kind, &error.to_string()))
    }

    fn claim(&self, row: &Row, criteria: &Criteria, texts: &mut Texts) -> Result<ReportedRow, Error> {
        let (last, rest) = match self.times {
            TimeColumns::Ends { start, end } => (start.max(end), "a start and an end"),
            TimeColumns::Duration { duration, .. } => (duration, "and a duration"),
        };
        if row.cells() <= self.kind.max(self.name).max(last) {
            return Err(row.refuse_cell(0, &format!("begins a row too short to hold a kind, a name, {rest}")));
        }
        let kind = self.kind(row)?;
        if row.width() > self.count {
            let (found, most) = (row.width(), self.count);
            return Err(
                row.refuse(format!("{found} cells, for {most} columns; a name with a comma needs quotes"))
            );
        }
        // SQL's NULL is an empty cell. It is a record without a time, and no fault of the file.
        let time = |column| if row.text(column).is_empty() { Ok(0) } else { row.integer(column) };
        let (times, count) = match self.times {
            TimeColumns::Ends { start, end } => (Times { start: time(start)?, end: time(end)? }, 1),
            TimeColumns::Duration { duration, count } => {
                (Times { start: 0, end: time(duration)? }, count.map_or(Ok(1), |at| count_in(row, at, kind))?)
            }
        };
        let mut text = |column: Option<usize>| texts.share(column.map_or(&[], |column| row.text(column)));
        Ok(ReportedRow {
            line: row.line(),
            kind,
            name: text(Some(self.name)),
            times: if criteria.by_durations { times.at_zero() } else { times },
            is_duration: criteria.by_durations,
            count,
            gpu: text(self.gpu),
            queue: text(self.queue),
        })
    }
}

fn count_in(row: &Row, column: usize, kind: Kind) -> Result<u64, Error> {
    match u64::try_from(row.integer(column)?) {
        Ok(count) if count == 1 || kind == Kind::Kernel => Ok(count),
        Ok(_) => Err(row.refuse_cell(column, "is not 1, and only kernels may be summed up")),
        Err(_) => Err(row.refuse_cell(column, "is not a count")),
    }
}

/// Keeps one copy of each text.
#[derive(Default)]
pub(super) struct Texts(HashSet<Name>);

impl Texts {
    pub(super) fn share(&mut self, text: &[u8]) -> Name {
        let name = Name::from(text);
        self.0.get(&name).cloned().unwrap_or_else(|| {
            self.0.insert(name.clone());
            name
        })
    }
}
