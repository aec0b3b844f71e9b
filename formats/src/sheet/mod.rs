//! Reads a CSV file as people and spreadsheets really save it, a row at a time.
//!
//! The text is UTF-8, or UTF-16 with a byte-order mark. Lines end in LF, CRLF or CR. Cells are divided by
//! commas, semicolons, tabs or bars, or by what a `sep=` line names. Padding and empty rows are dropped,
//! and a title may stand above the table. What the columns mean is the caller's business.
//!
//! ```
//! use hsalab_formats::sheet::Sheet;
//!
//! let file = "Monday's run\r\n\r\nName; Start (ns)\r\nrelu; 1.000.250\r\n";
//! let mut sheet = Sheet::new(file.as_bytes(), |row| row.column(&["name"]).is_some())?;
//! let header = sheet.next().unwrap()?;
//! let start = header.column(&["start", "startns"]).unwrap();
//! let row = sheet.next().unwrap()?;
//! assert_eq!((row.line(), row.integer(start)?), (4, 1_000_250));
//! # Ok::<(), hsalab_formats::Error>(())
//! ```

pub(crate) mod cell;
mod lines;
mod number;
mod row;

use std::io::{self, BufReader, Chain, Cursor, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::{Error, ErrorKind};
use lines::Lines;
pub use row::Row;

/// The most bytes in one row.
pub const MAX_ROW: usize = 1 << 20;
/// The table must begin within this many bytes.
pub const MAX_TITLE: usize = 64 << 10;

const DELIMITERS: [u8; 4] = *b",;\t|";

type Text<R> = Chain<Cursor<Vec<u8>>, DecodeReaderBytes<R, Vec<u8>>>;

/// The rows of a table, from its first on. It yields nothing after an error.
pub struct Sheet<R> {
    title: Vec<Row>,
    rows: Rows<Text<R>>,
}

impl<R: Read> Sheet<R> {
    /// Finds the table: it begins at the first row that `begins_table` accepts, under any delimiter.
    /// If there is no such row, the sheet yields every row, so that the caller can say what is wrong.
    pub fn new(input: R, begins_table: impl Fn(&Row) -> bool) -> Result<Self, Error> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        let mut head = Vec::new();
        text.by_ref().take(MAX_TITLE as u64).read_to_end(&mut head)?;
        if head.contains(&0) {
            return Err(refusal(1, "this is not CSV text, or it is UTF-16 without a byte-order mark"));
        }
        let declared = take_declared_delimiter(&mut head);
        let delimiters = declared.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref);
        let (delimiter, title_rows) = locate(&head, delimiters, begins_table);
        let mut rows = Rows::new(Cursor::new(head).chain(text), delimiter);
        Ok(Self { title: rows.by_ref().take(title_rows).collect::<Result<_, _>>()?, rows })
    }

    /// The rows above the table.
    pub fn title(&self) -> &[Row] {
        &self.title
    }

    /// Whether the file stops inside the latest row, which may then lack its end or be an error.
    pub(crate) fn is_cut(&self) -> bool {
        self.rows.reader.get_ref().is_cut()
    }
}

impl<R: Read> Iterator for Sheet<R> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rows.next()
    }
}

/// Empties Excel's `sep=;` line, which keeps its place in the count of lines.
fn take_declared_delimiter(head: &mut Vec<u8>) -> Option<u8> {
    let line = head.split(|byte| b"\r\n".contains(byte)).next()?;
    let declaration = line.strip_prefix(b"\"").unwrap_or(line).to_ascii_lowercase();
    let &delimiter = declaration.strip_prefix(b"sep=")?.first()?;
    head.drain(..line.len());
    Some(delimiter)
}

/// The delimiter, and the number of rows above the table.
fn locate(head: &[u8], delimiters: &[u8], begins_table: impl Fn(&Row) -> bool) -> (u8, usize) {
    let rows = |delimiter| Rows::new(head, delimiter).map_while(Result::ok);
    let tables = delimiters.iter().filter_map(|&delimiter| {
        let (above, first) = rows(delimiter).enumerate().find(|(_, row)| begins_table(row))?;
        Some((first.line(), delimiter, above))
    });
    if let Some((_, delimiter, above)) = tables.min_by_key(|&(line, ..)| line) {
        return (delimiter, above);
    }
    let width = |&delimiter: &u8| rows(delimiter).next().map_or(0, |row| row.width());
    (delimiters.iter().copied().rev().max_by_key(width).unwrap_or(b','), 0)
}

fn refusal(line: u64, reason: impl Into<String>) -> Error {
    ErrorKind::Sheet { line, reason: reason.into() }.into()
}

/// The rows that are not empty, under one delimiter.
struct Rows<R> {
    reader: csv::Reader<Lines<BufReader<R>>>,
    delimiter: u8,
    has_failed: bool,
}

impl<R: Read> Rows<R> {
    fn new(text: R, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(Lines::new(BufReader::new(text), delimiter));
        Self { reader, delimiter, has_failed: false }
    }

    fn read(&mut self) -> Result<Option<Row>, Error> {
        let mut cells = csv::ByteRecord::new();
        let has_row = self.reader.read_byte_record(&mut cells);
        let lines = self.reader.get_ref();
        if let Some(flaw) = lines.flaw() {
            return Err(refusal(lines.row_line(), flaw));
        }
        Ok(has_row.map_err(io::Error::from)?.then(|| Row::new(lines.row_line(), cells, self.delimiter)))
    }
}

impl<R: Read> Iterator for Rows<R> {
    type Item = Result<Row, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_failed {
            let row = self.read().transpose()?;
            self.has_failed = row.is_err();
            if !row.as_ref().is_ok_and(|row| row.width() == 0) {
                return Some(row);
            }
        }
        None
    }
}
