//! Aligned columns.

use std::fmt;

use anstyle::Style;

pub(super) const HEADING: Style = Style::new().bold();
const COLUMNS: Style = Style::new().dimmed();

/// Figures, aligned right, and then a name. With the name last, it needs no cutting or padding
/// however long it is and however wide its characters are.
pub(super) struct Table<const N: usize> {
    title: String,
    rows: Vec<([String; N], String)>,
}

impl<const N: usize> Table<N> {
    pub(super) fn new(title: impl Into<String>, columns: [&str; N], name: &str) -> Self {
        Self { title: title.into(), rows: vec![(columns.map(String::from), name.to_owned())] }
    }

    /// Adds a row. A figure that cannot be had shows as a dash.
    pub(super) fn row(&mut self, figures: [Option<String>; N], name: impl fmt::Display) {
        self.rows.push((figures.map(|figure| figure.unwrap_or_else(|| "-".to_owned())), name.to_string()));
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    /// A table with no rows shows nothing.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rows.len() == 1 {
            return Ok(());
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            self.rows.iter().map(|(figures, _)| figures[column].chars().count()).max().unwrap_or(0)
        });
        writeln!(f, "\n{HEADING}{}{HEADING:#}", self.title)?;
        for (index, (figures, name)) in self.rows.iter().enumerate() {
            let style = if index == 0 { COLUMNS } else { Style::new() };
            write!(f, "{style}")?;
            figures.iter().zip(widths).try_for_each(|(figure, width)| write!(f, "  {figure:>width$}"))?;
            writeln!(f, "  {name}{style:#}")?;
        }
        Ok(())
    }
}
