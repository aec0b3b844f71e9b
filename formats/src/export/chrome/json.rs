//! The pieces of JSON whose exact spelling matters to some reader.

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::Name;
use crate::name::is_unprintable;

/// A JSON string. Besides what JSON demands, it escapes all that could drive a terminal.
pub(super) struct Quoted<'a>(pub(super) &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_escape = |c: char| c == '"' || c == '\\' || is_unprintable(c);
        f.write_str("\"")?;
        for piece in self.0.split_inclusive(needs_escape) {
            match piece.chars().next_back().filter(|&last| needs_escape(last)) {
                Some(last) => {
                    f.write_str(&piece[..piece.len() - last.len_utf8()])?;
                    escape(f, last)?;
                }
                None => f.write_str(piece)?,
            }
        }
        f.write_str("\"")
    }
}

/// Perfetto 52 reads `\"` as a quote, but refuses a whole file for one string that ends in `\\`.
fn escape(f: &mut fmt::Formatter<'_>, c: char) -> fmt::Result {
    if c == '"' { f.write_str(r#"\""#) } else { write!(f, "\\u{:04x}", u32::from(c)) }
}

impl Quoted<'_> {
    /// Writes what `Display` does, and faster for the plain ASCII that most text is.
    pub(super) fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        // Without an early exit, the compiler can test many bytes at once.
        if !self.0.bytes().fold(true, |plain, byte| plain & is_plain(byte)) {
            return write!(out, "{self}");
        }
        out.write_all(b"\"")?;
        out.write_all(self.0.as_bytes())?;
        out.write_all(b"\"")
    }
}

/// Writes well-formed JSON with its strings as safe as [`Quoted`] makes them.
pub(super) fn write_json(out: &mut impl Write, json: &str) -> io::Result<()> {
    json.replace(r"\\", r"\u005c").chars().try_for_each(|c| match c {
        '\n' | '\r' | '\t' => Ok(()),
        _ if is_unprintable(c) => write!(out, "\\u{:04x}", u32::from(c)),
        _ => out.write_all(c.encode_utf8(&mut [0; 4]).as_bytes()),
    })
}

pub(super) fn write_number(out: &mut impl Write, number: u64) -> io::Result<()> {
    out.write_all(itoa::Buffer::new().format(number).as_bytes())
}

/// Writes nanoseconds as microseconds, exactly: a float would round them.
pub(super) fn write_micros(out: &mut impl Write, nanos: u64) -> io::Result<()> {
    let digit = |place: u64| b'0' + (nanos / place % 10) as u8;
    write_number(out, nanos / 1000)?;
    out.write_all(&[b'.', digit(100), digit(10), digit(1)])
}

/// The members of an object. HolisticTraceAnalysis finds the rank only with a space after the colon.
#[derive(Debug, Default)]
pub(super) struct Object(String);

impl Object {
    /// Adds a member whose value displays as JSON.
    pub(super) fn raw(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.append(key, &value)
    }

    fn append(&mut self, key: &str, value: &dyn Display) -> &mut Self {
        let comma = if self.0.is_empty() { "" } else { ", " };
        fmt::Write::write_fmt(&mut self.0, format_args!("{comma}{}: {value}", Quoted(key)))
            .expect("a string takes any text");
        self
    }

    pub(super) fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        value.into_iter().fold(self, |object, value| object.raw(key, value))
    }

    pub(super) fn text(&mut self, key: &str, value: &str) -> &mut Self {
        self.raw(key, Quoted(value))
    }

    pub(super) fn name(&mut self, key: &str, value: &Name) -> &mut Self {
        self.text(key, &value.to_text())
    }

    pub(super) fn members(&self) -> &str {
        &self.0
    }
}

impl Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{}}}", self.0)
    }
}

pub(super) fn array(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}
