//! Aligned columns that fit the terminal.

use std::fmt;

use anstyle::Style;
use hsalab_formats::shorten;
use unicode_width::UnicodeWidthStr;

use super::Layout;

pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();

/// Spare columns go before names get less room than this.
const COMFORTABLE: usize = 44;
/// Names get this much room however narrow the terminal is.
const CRAMPED: usize = 16;

/// Figures, aligned right, and then a name, which gets the rest of the line.
pub(crate) struct Table<const N: usize>(Cells);

/// A table of any width, so that all share their code.
struct Cells {
    title: String,
    layout: Layout,
    rows: Vec<(Vec<String>, String)>,
    /// How many of the last columns may go.
    spare: usize,
    shorten: fn(&str, usize) -> String,
}

impl<const N: usize> Table<N> {
    pub(crate) fn new(layout: Layout, title: impl Into<String>, columns: [&str; N], name: &str) -> Self {
        Self(Cells::new(layout, title.into(), &columns, name))
    }

    /// Lets the last `spare` columns go when names need their room.
    pub(crate) fn sparing(self, spare: usize) -> Self {
        Self(Cells { spare, ..self.0 })
    }

    pub(crate) fn of_kernels(self) -> Self {
        Self(Cells { shorten: shorten::kernel, ..self.0 })
    }

    /// Adds a row. A figure that cannot be had shows as a dash.
    pub(crate) fn row(&mut self, mut figures: [Option<String>; N], name: impl fmt::Display) {
        self.0.row(&mut figures, &name);
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Cells {
    fn new(layout: Layout, title: String, columns: &[&str], name: &str) -> Self {
        let rows = vec![(columns.iter().map(|&column| column.to_owned()).collect(), name.to_owned())];
        Self { title, layout, rows, spare: 0, shorten: shorten::text }
    }

    fn row(&mut self, figures: &mut [Option<String>], name: &dyn fmt::Display) {
        let figures = figures.iter_mut().map(|figure| figure.take().unwrap_or_else(|| "-".to_owned()));
        self.rows.push((figures.collect(), name.to_string()));
    }

    /// The widths of the columns that are shown, and the room for names.
    fn plan(&self) -> (Vec<usize>, usize) {
        let widest = |column: usize| self.rows.iter().map(|(figures, _)| figures[column].width()).max();
        let mut widths = Vec::from_iter((0..self.rows[0].0.len()).filter_map(widest));
        if self.layout.has_full_names {
            return (widths, usize::MAX);
        }
        let room = |widths: &[usize]| {
            self.layout.width.saturating_sub(widths.iter().map(|width| width + 2).sum::<usize>() + 2)
        };
        let longest = self.rows.iter().map(|(_, name)| name.width()).max().unwrap_or(0);
        if room(&widths) < longest.min(COMFORTABLE) {
            widths.truncate(widths.len() - self.spare);
        }
        let room = room(&widths).max(CRAMPED);
        (widths, room)
    }
}

impl fmt::Display for Cells {
    /// A table with no rows shows nothing.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.len() == 1 {
            return Ok(());
        }
        let (widths, room) = self.plan();
        writeln!(f, "\n{HEADING}{}{HEADING:#}", self.title)?;
        for (index, (figures, name)) in self.rows.iter().enumerate() {
            let style = if index == 0 { FAINT } else { Style::new() };
            write!(f, "{style}")?;
            figures.iter().zip(&widths).try_for_each(|(figure, width)| write!(f, "  {figure:>width$}"))?;
            writeln!(f, "  {}{style:#}", (self.shorten)(name, room))?;
        }
        Ok(())
    }
}
