//! The elements of `traceEvents`, one to a line.
//!
//! Slices and flows are nearly all of a file, so they are written piece by piece: `write!` takes
//! several times as long.

use std::fmt::Display;
use std::io::{self, Write};
use std::mem;

use super::json::{Quoted, write_json, write_micros, write_number};
use crate::export::timeline::{Flow, Painter, Row, Slice, Value};

/// Where the arrow between a call and its work starts, if the work is timed before the call.
#[derive(Clone, Copy)]
pub(super) enum ArrowStart {
    /// At the work, since viewers drop an arrow that runs back in time.
    Earlier,
    /// At the call, as Kineto has it and its readers expect.
    Call,
}

/// What a slice's `External id` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExternalIds {
    Recorded,
    /// Its `correlation` again. TraceLens joins by this id unless a call has `launch` in its name, as none of HSA's has.
    Correlation,
}

pub(super) struct Events<W> {
    out: W,
    external_ids: ExternalIds,
    arrow_start: ArrowStart,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    pub(super) fn new(out: W, arrow_start: ArrowStart, external_ids: ExternalIds) -> Self {
        Self { out, external_ids, arrow_start, separator: "\n" }
    }

    /// Starts an event, which its caller adds members to and closes.
    fn open(&mut self, phase: &str, row: Row) -> io::Result<()> {
        let separator = mem::replace(&mut self.separator, ",\n");
        self.put(separator)?.put(r#"{"ph": ""#)?.put(phase)?;
        write_number(&mut self.put(r#"", "pid": "#)?.out, row.pid)?;
        write_number(&mut self.put(r#", "tid": "#)?.out, row.tid)
    }

    fn put(&mut self, json: &str) -> io::Result<&mut Self> {
        self.out.write_all(json.as_bytes())?;
        Ok(self)
    }

    fn metadata(&mut self, row: Row, name: &str, key: &str, value: impl Display) -> io::Result<()> {
        self.open("M", row)?;
        write!(self.out, r#", "ts": 0, "name": "{name}", "args": {{"{key}": {value}}}}}"#)
    }

    fn value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Number(number) => write_number(&mut self.out, *number),
            Value::Real(number) => write!(self.out, "{number}"),
            Value::True => self.out.write_all(b"true"),
            Value::Word(word) => Quoted(word).write(&mut self.out),
            Value::Text(text) => Quoted(&text.to_text()).write(&mut self.out),
            Value::Json(json) => write_json(&mut self.out, &json.to_text()),
            Value::Extent([x, y, z]) => write!(self.out, "[{x}, {y}, {z}]"),
        }
    }
}

impl<W: Write> Painter for Events<W> {
    fn group(&mut self, pid: u64, name: &str, label: &str) -> io::Result<()> {
        let row = Row { pid, tid: 0 };
        self.metadata(row, "process_name", "name", Quoted(name))?;
        self.metadata(row, "process_labels", "labels", Quoted(label))?;
        self.metadata(row, "process_sort_index", "sort_index", pid)
    }

    fn row(&mut self, row: Row, name: &str) -> io::Result<()> {
        self.metadata(row, "thread_name", "name", Quoted(name))?;
        self.metadata(row, "thread_sort_index", "sort_index", row.tid)
    }

    fn warning(&mut self, pid: u64, text: &str) -> io::Result<()> {
        self.open("i", Row { pid, tid: pid })?;
        write!(self.out, r#", "cat": "warning", "name": {}, "ts": 0, "s": "p"}}"#, Quoted(text))
    }

    fn slice(&mut self, row: Row, start: u64, length: u64, slice: &Slice) -> io::Result<()> {
        self.open("X", row)?;
        self.put(r#", "cat": ""#)?.put(slice.category)?;
        Quoted(&slice.name.to_text()).write(&mut self.put(r#"", "name": "#)?.out)?;
        write_micros(&mut self.put(r#", "ts": "#)?.out, start)?;
        write_micros(&mut self.put(r#", "dur": "#)?.out, length)?;
        self.put(r#", "args": {"#)?;
        for (index, (key, value)) in slice.args.iter().enumerate() {
            Quoted(key).write(&mut self.put(if index == 0 { "" } else { ", " })?.out)?;
            self.put(": ")?.value(value)?;
            if self.external_ids == ExternalIds::Correlation && key == "correlation" {
                self.put(r#", "External id": "#)?.value(value)?;
            }
        }
        self.out.write_all(b"}}")
    }

    fn flow(&mut self, row: Row, start: u64, Flow { id, is_start, is_at_call }: Flow) -> io::Result<()> {
        let is_start = match self.arrow_start {
            ArrowStart::Earlier => is_start,
            ArrowStart::Call => is_at_call,
        };
        let (phase, end) = if is_start { ("s", "}") } else { ("f", r#", "bp": "e"}"#) };
        self.open(phase, row)?;
        write_number(&mut self.put(r#", "cat": "ac2g", "name": "ac2g", "id": "#)?.out, id)?;
        write_micros(&mut self.put(r#", "ts": "#)?.out, start)?;
        self.out.write_all(end.as_bytes())
    }
}
