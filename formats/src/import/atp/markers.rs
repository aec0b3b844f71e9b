//! The lines that begin and end nested ranges.

use super::File;
use super::line::{Line, words};
use crate::rcp::entities;
use crate::trace::{Marker, MarkerKind};
use crate::{Error, Nanos, Span, ThreadId};

/// The most memory for the ranges that are open at once.
const MAX_OPEN: usize = 32 << 20;

/// The open ranges of the latest thread, each with the memory that it and those around it take.
#[derive(Default)]
pub(super) struct Markers {
    open: Vec<(Marker, usize)>,
    latest: Nanos,
}

impl Markers {
    pub(super) fn read(&mut self, thread: ThreadId, line: &Line, file: &mut File<'_>) -> Result<(), Error> {
        if self.open.last().is_some_and(|(range, _)| range.thread != thread) {
            self.close(file)?;
        }
        let mut words = words(&line.text);
        let mut word = || words.next().unwrap_or_default();
        match word() {
            b"clBeginPerfMarker" => {
                let text = entities::decode(word());
                self.latest = Nanos(line.number(word())?);
                let size =
                    self.open.last().map_or(0, |outer| outer.1) + size_of::<Marker>() + text.as_bytes().len();
                if size > MAX_OPEN {
                    return Err(
                        line.refuse(&format!("opens ranges over the limit of {} MiB", MAX_OPEN >> 20))
                    );
                }
                let range = Marker::default().id(file.next_id()).thread(thread).text(text);
                self.open.push((range.span(Span { start: self.latest, end: self.latest }), size));
                Ok(())
            }
            kind @ (b"clEndPerfMarker" | b"clEndPerfMarkerEx") => {
                self.latest = Nanos(line.number(word())?);
                let (range, _) =
                    self.open.pop().ok_or_else(|| line.refuse("ends a range that was not begun"))?;
                let new_text = Some(word()).filter(|text| kind.ends_with(b"Ex") && !text.is_empty());
                let text = new_text.map_or_else(|| range.text.clone(), entities::decode);
                self.end(range.text(text), file)
            }
            _ => Err(line.refuse("neither begins nor ends a range")),
        }
    }

    /// Ends the open ranges at their thread's latest time.
    pub(super) fn close(&mut self, file: &mut File<'_>) -> Result<(), Error> {
        while let Some((range, _)) = self.open.pop() {
            self.end(range.left_open(true), file)?;
        }
        Ok(())
    }

    fn end(&self, mut range: Marker, file: &mut File<'_>) -> Result<(), Error> {
        range.span.end = self.latest;
        let is_instant = range.span.start == range.span.end && !range.left_open;
        file.builder.push(
            file.process,
            range.kind(if is_instant { MarkerKind::Mark } else { MarkerKind::ThreadRange }),
        )
    }
}
