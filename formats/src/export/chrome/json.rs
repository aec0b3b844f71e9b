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
                    write!(f, "{}\\u{:04x}", &piece[..piece.len() - last.len_utf8()], u32::from(last))?
                }
                None => f.write_str(piece)?,
            }
        }
        f.write_str("\"")
    }
}

/// Nanoseconds as microseconds, exactly: a float would round them.
pub(super) struct Micros(pub(super) u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// The members of an object. HolisticTraceAnalysis finds the rank only with a space after the colon.
#[derive(Debug, Default)]
pub(super) struct Object(String);

impl Object {
    /// Adds a member whose value displays as JSON.
    pub(super) fn raw(&mut self, key: &str, value: impl Display) -> &mut Self {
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

/// A row of the timeline.
#[derive(Debug, Clone, Copy)]
pub(super) struct Row {
    pub(super) pid: u64,
    pub(super) tid: u64,
}

/// The elements of `traceEvents`, one to a line.
pub(super) struct Events<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, separator: "\n" }
    }

    pub(super) fn event(
        &mut self,
        phase: char,
        Row { pid, tid }: Row,
        members: impl Display,
    ) -> io::Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        write!(self.out, r#"{separator}{{"ph": "{phase}", "pid": {pid}, "tid": {tid}, {members}}}"#)
    }

    pub(super) fn metadata(
        &mut self,
        row: Row,
        name: &str,
        key: &str,
        value: impl Display,
    ) -> io::Result<()> {
        self.event('M', row, format_args!(r#""ts": 0, "name": "{name}", "args": {{"{key}": {value}}}"#))
    }
}
