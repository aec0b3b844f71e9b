//! Finds where values begin and end, under limits on their size and depth.

use std::io::{BufRead, Write};

use super::Value;
use crate::import::{Source, refusal};
use crate::{Error, ErrorKind};

/// The most bytes in one record, and in any string.
const MAX_VALUE: usize = 8 << 20;
/// How deep arrays and objects may nest in one value.
const MAX_DEPTH: usize = 100;

/// How a document ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::import) enum Ending {
    Whole,
    /// After an element of the outermost array, which Chrome's format allows.
    OpenArray,
    Truncated,
}

/// Reads or skips one value.
type Walk<'a> = dyn FnMut(&mut Stream) -> Result<(), Error> + 'a;

/// A place in a document.
pub(in crate::import) struct Stream {
    input: Box<dyn BufRead>,
    line: u64,
    /// How many arrays and objects are being walked.
    depth: usize,
    /// Set when the input has run out. The error that unwinds the walk is then no refusal.
    ending: Option<Ending>,
    raw: Vec<u8>,
}

impl Stream {
    /// Has `walk` read the one value in `source`. If the file ends early, so does the walk.
    pub(in crate::import) fn read(
        source: &Source,
        mut walk: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<Ending, Error> {
        Self::walk(source, &mut walk)
    }

    fn walk(source: &Source, walk: &mut Walk) -> Result<Ending, Error> {
        let input = Box::new(source.text()?);
        let mut stream = Self { input, line: 1, depth: 0, ending: None, raw: Vec::new() };
        let walked = walk(&mut stream).and_then(|()| match stream.next_byte()? {
            None => Ok(Ending::Whole),
            Some(_) => Err(refusal("there is more after the end of the JSON")),
        });
        walked.or_else(|error| match (stream.ending, error.kind()) {
            (Some(ending), _) => Ok(ending),
            (_, ErrorKind::Import(reason)) => Err(refusal(format!("line {}: {reason}", stream.line))),
            _ => Err(error),
        })
    }

    /// The first byte of what comes next.
    pub(in crate::import) fn peek(&mut self) -> Result<u8, Error> {
        self.next_byte()?.ok_or_else(|| self.end(Ending::Truncated))
    }

    /// Has `member` read or skip the value of each key of the object that comes next.
    pub(in crate::import) fn members(
        &mut self,
        mut member: impl FnMut(&mut Self, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.sequence(*b"{}", &mut |stream| {
            let key = stream.key()?;
            member(stream, &key)
        })
    }

    fn key(&mut self) -> Result<Vec<u8>, Error> {
        let key = self.value()?.text().ok_or_else(|| refusal("a key in quotes was expected"))?.into_owned();
        self.expect(b':').map(|()| key)
    }

    /// Has `element` read or skip each element of the array that comes next.
    pub(in crate::import) fn elements(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.sequence(*b"[]", &mut element)
    }

    /// Reads the next value whole.
    pub(in crate::import) fn value(&mut self) -> Result<Value<'_>, Error> {
        self.raw.clear();
        let scanner = self.scan(|raw, bytes| {
            raw.extend_from_slice(bytes);
            if raw.len() > MAX_VALUE { Err(too_large()) } else { Ok(()) }
        })?;
        if scanner.has_bare_control || str::from_utf8(&self.raw).is_err() {
            self.raw = escape_bare_bytes(&self.raw)?;
        }
        Ok(Value::new(str::from_utf8(&self.raw).map_err(|_| refusal("the JSON is not text"))?))
    }

    /// Passes over the next value, which may be of any size.
    pub(in crate::import) fn skip(&mut self) -> Result<(), Error> {
        self.scan(|_, _| Ok(())).map(drop)
    }

    fn sequence(&mut self, [open, close]: [u8; 2], item: &mut Walk) -> Result<(), Error> {
        self.expect(open)?;
        let ending = if self.depth == 0 && open == b'[' { Ending::OpenArray } else { Ending::Truncated };
        self.depth += 1;
        // A comma may trail, as it does from writers that never know which item is the last.
        while self.next_byte()?.ok_or_else(|| self.end(ending))? != close {
            item(self)?;
            if self.next_byte()?.is_some_and(|byte| byte != close) {
                self.expect(b',')?;
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    fn expect(&mut self, wanted: u8) -> Result<(), Error> {
        let found = self.peek()?;
        if found != wanted {
            return Err(refusal(format!(
                "`{}` was expected, not `{}`",
                char::from(wanted),
                found.escape_ascii()
            )));
        }
        self.input.consume(1);
        Ok(())
    }

    /// Passes over white space.
    fn next_byte(&mut self) -> Result<Option<u8>, Error> {
        loop {
            let bytes = self.input.fill_buf()?;
            let (space, rest) = bytes.split_at(bytes.len() - bytes.trim_ascii_start().len());
            let (length, next) = (space.len(), rest.first().copied());
            self.line += space.iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.input.consume(length);
            if next.is_some() || length == 0 {
                return Ok(next);
            }
        }
    }

    fn scan(&mut self, keep: impl Fn(&mut Vec<u8>, &[u8]) -> Result<(), Error>) -> Result<Scanner, Error> {
        if let found @ (b',' | b':' | b']' | b'}') = self.peek()? {
            return Err(refusal(format!("a value was expected, not `{}`", char::from(found))));
        }
        let mut scanner = Scanner::default();
        loop {
            let bytes = self.input.fill_buf()?;
            if bytes.is_empty() {
                return Err(self.end(Ending::Truncated));
            }
            let end = scanner.feed(bytes, &mut self.line)?;
            let length = end.unwrap_or(bytes.len());
            keep(&mut self.raw, &bytes[..length])?;
            self.input.consume(length);
            if end.is_some() {
                return Ok(scanner);
            }
        }
    }

    fn end(&mut self, ending: Ending) -> Error {
        self.ending = Some(ending);
        refusal("the file is truncated")
    }
}

/// Follows one value through the buffers that it spans.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    string_length: usize,
    has_bare_control: bool,
}

impl Scanner {
    /// Where in `bytes` the value ends, if it does.
    fn feed(&mut self, bytes: &[u8], line: &mut u64) -> Result<Option<usize>, Error> {
        for (index, &byte) in bytes.iter().enumerate() {
            if self.in_string {
                self.string_byte(byte);
                if !self.in_string && self.depth == 0 {
                    return Ok(Some(index + 1));
                }
                continue;
            }
            match byte {
                b'"' => (self.in_string, self.string_length) = (true, 0),
                b'{' | b'[' if self.depth == MAX_DEPTH => {
                    return Err(refusal(format!("the JSON nests over the limit of {MAX_DEPTH} levels")));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' | b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => {
                    return Ok(Some(index));
                }
                b'}' | b']' if self.depth == 1 => return Ok(Some(index + 1)),
                b'}' | b']' => self.depth -= 1,
                b'\n' => *line += 1,
                0 => return Err(refusal("a zero byte, which JSON cannot hold")),
                _ => {}
            }
        }
        if self.string_length > MAX_VALUE { Err(too_large()) } else { Ok(None) }
    }

    #[inline]
    fn string_byte(&mut self, byte: u8) {
        self.string_length += 1;
        self.has_bare_control |= byte < b' ';
        self.in_string = self.is_escaped || byte != b'"';
        self.is_escaped = !self.is_escaped && byte == b'\\';
    }
}

fn too_large() -> Error {
    refusal(format!("a record or string is over the limit of {} MiB", MAX_VALUE >> 20))
}

/// Escapes the control characters in strings, and writes invalid bytes as Python does, `\udcNN`.
fn escape_bare_bytes(raw: &[u8]) -> Result<Vec<u8>, Error> {
    let (mut escaped, mut scanner) = (Vec::with_capacity(raw.len()), Scanner::default());
    for piece in raw.utf8_chunks() {
        for byte in piece.valid().bytes() {
            if scanner.in_string && byte < b' ' {
                write!(escaped, "\\u{byte:04x}")?;
            } else {
                escaped.push(byte);
            }
            if scanner.in_string { scanner.string_byte(byte) } else { scanner.in_string = byte == b'"' }
        }
        piece.invalid().iter().try_for_each(|byte| write!(escaped, "\\udc{byte:02x}"))?;
    }
    Ok(escaped)
}
