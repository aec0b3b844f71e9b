//! What a change added to a program's use of the GPU, or removed from it.

mod comparison;
mod limits;
mod measure;
mod profile;
mod range_names;
mod render;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use hsalab_formats::{Error, Folder, Name, import};

pub use comparison::Change;
pub use limits::{InvalidLimit, Limits};
pub use measure::Measure;

use crate::report::Layout;
use comparison::Comparison;
use profile::Profile;

/// Two traces, compared by name and by marker range, and judged by [`Limits`].
///
/// `Display` gives styled text; print it through `anstream` to have colour only on a terminal.
#[derive(Debug, Clone)]
pub struct Diff {
    paths: [PathBuf; 2],
    layout: Layout,
    limits: Limits,
    /// The old and the new amount by measure, name and range.
    amounts: BTreeMap<(Measure, Name, Name), [u64; 2]>,
    warnings: Vec<String>,
    notes: Vec<String>,
    /// Why the new trace could hide growth.
    doubt: Option<&'static str>,
    /// The measures that cannot be compared.
    skipped: Vec<Measure>,
    is_simulated: bool,
}

impl Diff {
    /// Reads both traces, in memory that does not grow with their length. All processes of each are added up.
    pub fn between(old: &Folder, new: &Folder) -> Result<Self, Error> {
        [old, new].into_iter().try_for_each(import::require_records)?;
        let [before, after] = [Profile::of(old)?, Profile::of(new)?];
        let mut notes =
            Vec::from_iter(BTreeSet::from_iter(before.notes.iter().chain(after.notes.iter()).cloned()));
        let skipped =
            Vec::from_iter(Measure::ALL.iter().copied().filter(|&it| !before.is_comparable(&after, it)));
        let dropped = skipped.iter().filter(|&&measure| before.has(&[measure]) || after.has(&[measure]));
        let names = Vec::from_iter(dropped.map(|measure| measure.name())).join(", ");
        if !names.is_empty() {
            notes.push(format!("not compared, since the traces do not record them alike: {names}"));
        }
        let doubt = match () {
            _ if after.is_incomplete => Some("the new trace is incomplete, and could hide any growth"),
            _ if after.amounts.is_empty() && !before.amounts.is_empty() => {
                Some("the new trace has no calls or device work")
            }
            _ => None,
        };
        let mut amounts = BTreeMap::<_, [u64; 2]>::new();
        for (side, own) in [before.amounts, after.amounts].into_iter().enumerate() {
            for (key, amount) in own.into_iter().filter(|((measure, ..), _)| !skipped.contains(measure)) {
                amounts.entry(key).or_default()[side] = amount;
            }
        }
        Ok(Self {
            paths: [old, new].map(|trace| trace.path().to_owned()),
            layout: Layout::default(),
            limits: Limits::default(),
            amounts,
            warnings: [before.warnings, after.warnings].concat(),
            notes,
            doubt,
            skipped,
            is_simulated: before.is_simulated || after.is_simulated,
        })
    }

    /// Judges by these limits, in place of the default ones.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Names this many changes of each measure in the table and in Markdown, in place of 20.
    #[must_use]
    pub fn with_rows(self, rows: usize) -> Self {
        Self { layout: Layout { rows, ..self.layout }, ..self }
    }

    /// Fits the table into this many terminal columns, in place of 120.
    #[must_use]
    pub fn with_width(self, width: usize) -> Self {
        Self { layout: Layout { width, ..self.layout }, ..self }
    }

    /// Shortens no name, however long that makes a line.
    #[must_use]
    pub fn with_full_names(self) -> Self {
        Self { layout: Layout { has_full_names: true, ..self.layout }, ..self }
    }

    /// What differs, by measure and then the largest growth first. Kernel times, which always differ, are among them only
    /// if they have a limit.
    pub fn changes(&self) -> Vec<Change> {
        self.compare().changes
    }

    /// One line for each limit that is exceeded or whose measure cannot be compared, and one if the new trace is incomplete or empty.
    pub fn violations(&self) -> Vec<String> {
        self.compare().violations.iter().map(ToString::to_string).chain(self.doubts()).collect()
    }

    /// Whether there are no [`violations`](Self::violations).
    pub fn is_within_limits(&self) -> bool {
        self.violations().is_empty()
    }

    /// Panics, with the table of changes, unless the new trace [is within the limits](Self::is_within_limits).
    #[track_caller]
    pub fn assert_within_limits(&self) -> &Self {
        assert!(self.is_within_limits(), "the new trace is not within its limits:\n{}", render::plain(self));
        self
    }

    /// The comparison as GitHub's Markdown, for a pull request. Names are in code spans, where they stay text.
    pub fn to_markdown(&self) -> String {
        render::markdown(self)
    }

    /// Every change, with whole names, in the layout of `docs/reference/diff.md`.
    pub fn to_json(&self) -> String {
        render::json(self)
    }

    /// The reasons to fail other than growth.
    fn doubts(&self) -> impl Iterator<Item = String> {
        let unjudged = self.skipped.iter().filter(|&&measure| self.limits.insists_on(measure)).map(|measure| {
            format!("{measure} has a limit, but the traces do not both record it alike; remove the limit, or set it to any")
        });
        unjudged.chain(self.doubt.map(String::from))
    }

    fn compare(&self) -> Comparison {
        Comparison::of(&self.amounts, &self.limits)
    }
}
