//! The streams and queues of all processes on one time axis, a line each.

use std::cmp::Reverse;
use std::fmt;

use hsalab_formats::short_sort;

use anstyle::{AnsiColor, Style};
use hsalab_formats::shorten;
use unicode_width::UnicodeWidthStr;

use super::Report;
use super::busy::{PARTS, Track, boundary};
use super::table::{FAINT, HEADING};
use super::units::{count, share, time};

/// From idle to busy throughout. Any work at all gets the second.
const LEVELS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const QUEUE: Style = AnsiColor::Green.on_default();
const COPIES: Style = AnsiColor::Cyan.on_default();
const MAX_LABEL: usize = 36;
/// The columns of a line that are neither its label nor its cells.
const MARGINS: usize = 12;

struct Row<'a> {
    label: String,
    track: Track,
    parts: &'a [u64],
    busy: u64,
}

impl Report {
    pub(super) fn write_timeline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = self.timeline_rows();
        if self.window == 0 {
            return Ok(());
        }
        let hidden = keep_busiest(&mut rows, self.layout.rows);
        let indent = rows.iter().map(|row| row.label.width()).max().unwrap_or(0);
        let room = self.layout.width.saturating_sub(indent + MARGINS);
        let cells = (20..=room.min(120)).rfind(|cells| PARTS.is_multiple_of(*cells)).unwrap_or(20);

        let (length, cell) = (time(self.window as f64), time(self.window as f64 / cells as f64));
        writeln!(f, "\n{HEADING}Timeline{HEADING:#} {FAINT}of device work, {cell} a column{FAINT:#}")?;
        writeln!(f, "{FAINT}  {:indent$}  0{length:>rest$}    busy{FAINT:#}", "", rest = cells - 1)?;
        for row in &rows {
            let style = if row.track == Track::Copies { COPIES } else { QUEUE };
            let (padding, bars) = (indent - row.label.width(), bars(row.parts, self.window, cells));
            let busy = share(row.busy as f64, self.window as f64).unwrap_or_default();
            writeln!(f, "  {}{:padding$}  {style}{bars}{style:#}  {busy:>6}", row.label, "")?;
        }
        if hidden > 0 {
            writeln!(f, "  ({} less busy)", count(hidden as u64))?;
        }
        Ok(())
    }

    fn timeline_rows(&self) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for process in &self.processes {
            for device in process.devices.values() {
                rows.extend(device.tracks.iter().map(|(&track, parts)| {
                    let label = format!("{}{} {}", self.owner(process), device.title(), track.name(process));
                    Row { label: shorten::text(&label, MAX_LABEL), track, parts, busy: parts.iter().sum() }
                }));
            }
        }
        rows
    }
}

/// Keeps the `limit` busiest rows in their order, and says how many went.
fn keep_busiest(rows: &mut Vec<Row<'_>>, limit: usize) -> usize {
    let mut ranked = Vec::from_iter(rows.drain(..).enumerate());
    short_sort::by_key(&mut ranked, |(_, row)| Reverse(row.busy));
    let hidden = ranked.len().saturating_sub(limit);
    ranked.truncate(limit);
    short_sort::by_key(&mut ranked, |&(place, _)| place);
    rows.extend(ranked.into_iter().map(|(_, row)| row));
    hidden
}

fn bars(parts: &[u64], window: u64, cells: usize) -> String {
    let step = PARTS / cells;
    let level = |(cell, parts): (usize, &[u64])| {
        let length = boundary(window, (cell + 1) * step) - boundary(window, cell * step);
        let eighths = (8 * u128::from(parts.iter().sum::<u64>())).div_ceil(length.max(1).into());
        LEVELS[eighths as usize]
    };
    parts.chunks(step).enumerate().map(level).collect()
}
