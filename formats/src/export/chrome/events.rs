//! The elements of `traceEvents`, one to a line.
//!
//! Slices and flows are nearly all of a file, so they are written piece by piece: `write!` takes
//! several times as long.

use std::fmt::Display;
use std::io::{self, Write};
use std::mem;

use super::json::{Quoted, write_micros, write_number};
use crate::export::timeline::{Flow, Painter, Row, Slice, Value};

pub(super) struct Events<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out, separator: "\n" }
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
            Value::Text(text) => Quoted(&text.to_text()).write(&mut self.out),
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
        }
        self.out.write_all(b"}}")
    }

    fn flow(&mut self, row: Row, start: u64, Flow { id, is_start }: Flow) -> io::Result<()> {
        let (phase, end) = if is_start { ("s", "}") } else { ("f", r#", "bp": "e"}"#) };
        self.open(phase, row)?;
        write_number(&mut self.put(r#", "cat": "ac2g", "name": "ac2g", "id": "#)?.out, id)?;
        write_micros(&mut self.put(r#", "ts": "#)?.out, start)?;
        self.out.write_all(end.as_bytes())
    }
}
