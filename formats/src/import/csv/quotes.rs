//! Doubles the quotes inside names, which rocprofv3 does not.
//!
//! Its rows have one name, with plain words before it and only numbers after. So the name reaches from
//! its opening quote to the quote before those numbers, whatever lies between.

use std::io::{self, BufRead, Cursor, Read};

use crate::sheet::MAX_ROW;

pub(super) struct Requoted<R> {
    text: R,
    line: Cursor<Vec<u8>>,
    /// How many cells precede the name and how many follow, once a header has been met.
    shape: Option<(usize, usize)>,
    /// The lines so far leave a cell open.
    is_in_cell: bool,
}

impl<R: BufRead> Requoted<R> {
    pub(super) fn new(text: R) -> Self {
        Self { text, line: Cursor::default(), shape: None, is_in_cell: false }
    }

    fn next_line(&mut self) -> io::Result<()> {
        self.line.set_position(0);
        let line = self.line.get_mut();
        line.clear();
        self.text.by_ref().take(MAX_ROW as u64).read_until(b'\n', line)?;
        match self.shape {
            None => self.shape = shape(line),
            Some(shape) => {
                if let Some(repaired) = repair(line, shape).filter(|_| !self.is_in_cell) {
                    *line = repaired;
                }
                self.is_in_cell ^= line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
            }
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Requoted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty() {
            self.next_line()?;
        }
        self.line.read(out)
    }
}

fn shape(header: &[u8]) -> Option<(usize, usize)> {
    let cells = || header.trim_ascii().split(|&byte| byte == b',');
    let before = cells().position(|cell| matches!(cell, b"\"Function\"" | b"\"Kernel_Name\""))?;
    Some((before, cells().count() - before - 1))
}

/// The line with its name's quotes doubled, if it is a whole row and they are not.
fn repair(line: &[u8], (before, after): (usize, usize)) -> Option<Vec<u8>> {
    let is_comma = |&byte: &u8| byte == b',';
    let from_name = line.splitn(before + 1, is_comma).nth(before)?.strip_prefix(b"\"")?;
    let mut from_end = from_name.trim_ascii_end().rsplitn(after + 1, is_comma);
    let is_number = |cell: &[u8]| !cell.is_empty() && cell.iter().all(u8::is_ascii_digit);
    from_end.by_ref().take(after).all(is_number).then_some(())?;
    let name = from_end.next()?.strip_suffix(b"\"")?;
    name.split(|&byte| byte != b'"').find(|quotes| quotes.len() % 2 == 1)?;
    let doubled = Vec::from_iter(name.split(|&byte| byte == b'"')).join(&b"\"\""[..]);
    Some([&line[..line.len() - from_name.len()], &doubled, &from_name[name.len()..]].concat())
}
