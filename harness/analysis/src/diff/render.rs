//! A comparison as a table for a terminal, as Markdown and as JSON.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};
use hsalab_formats::{Name, shorten};
use serde_json::{Value, json};

use super::comparison::{Change, Comparison};
use super::{Diff, Measure};
use crate::report::json::ascii;
use crate::report::table::{HEADING, Table};
use crate::report::units::{count, counted};

/// Rises when a member of the JSON goes or changes its meaning.
const VERSION: u32 = 1;
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const GOOD: Style = AnsiColor::Green.on_default().bold();
/// The columns that a name gets in a sentence or in Markdown.
const NAME_ROOM: usize = 100;

impl Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comparison = self.compare();
        for warning in self.warnings.iter().chain(&comparison.unused) {
            writeln!(f, "{WARNING}warning:{WARNING:#} {warning}")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{HEADING}note:{HEADING:#} {note}"))?;
        for (label, path) in ["Old", "New"].iter().zip(&self.paths) {
            writeln!(f, "{HEADING}{label}{HEADING:#}  {}", Name::from(path.as_path()))?;
        }
        let mut totals = Table::new(self.layout, "Totals", ["old", "new", "change"], "measure");
        for (&measure, &[old, new]) in &comparison.totals {
            totals.row(figures(measure, old, new).map(Some), self.title(measure));
        }
        totals.fmt(f)?;
        for (shown, hidden) in self.groups(&comparison) {
            let mut table = Table::new(
                self.layout,
                format!("Changes in {}", shown[0].measure),
                ["old", "new", "change", ""],
                "name",
            );
            for change in shown {
                let [old, new, growth] = figures(change.measure, change.old, change.new);
                let room =
                    if self.layout.has_full_names { usize::MAX } else { (self.layout.width / 2).max(24) };
                let name = shorten::kernel(&change.name.to_string(), room);
                let range =
                    if change.range.is_empty() { String::new() } else { format!("  in {}", change.range) };
                table.row([old, new, growth, status(change)].map(Some), format_args!("{name}{range}"));
            }
            if hidden > 0 {
                table.row(
                    [None, None, None, Some(String::new())],
                    format_args!("({} others)", count(hidden as u64)),
                );
            }
            table.fmt(f)?;
        }
        writeln!(f)?;
        let failures = self.failures(&comparison, &|name| self.short(name));
        failures.iter().try_for_each(|failure| writeln!(f, "{BAD}diff failed{BAD:#}: {failure}"))?;
        if failures.is_empty() {
            writeln!(f, "{GOOD}diff passed{GOOD:#}: {}", summary(&comparison))
        } else {
            Ok(())
        }
    }
}

impl Diff {
    fn title(&self, measure: Measure) -> String {
        format!(
            "{measure}{}",
            if measure == Measure::KernelTime && self.is_simulated { " (simulated)" } else { "" }
        )
    }

    fn short(&self, name: &Name) -> String {
        shorten::kernel(&name.to_string(), if self.layout.has_full_names { usize::MAX } else { NAME_ROOM })
    }

    /// Each measure's changes that are named, and how many more it has.
    fn groups<'a>(&self, comparison: &'a Comparison) -> impl Iterator<Item = (&'a [Change], usize)> {
        let (groups, rows) = (
            comparison.changes.chunk_by(|left, right| left.measure == right.measure),
            self.layout.rows.max(1),
        );
        groups.map(move |group| (&group[..rows.min(group.len())], group.len().saturating_sub(rows)))
    }

    fn failures(&self, comparison: &Comparison, quote: &dyn Fn(&Name) -> String) -> Vec<String> {
        comparison.violations.iter().map(|violation| violation.describe(quote)).chain(self.doubts()).collect()
    }
}

fn figures(measure: Measure, old: u64, new: u64) -> [String; 3] {
    let growth = match new.abs_diff(old) {
        0 => "0".to_owned(),
        step => format!("{}{}", if new > old { '+' } else { '-' }, measure.show(step)),
    };
    [measure.show(old), measure.show(new), growth]
}

fn status(change: &Change) -> String {
    format!("{}{}", change.kind(), if change.is_over_limit { ", over limit" } else { "" })
}

fn summary(comparison: &Comparison) -> String {
    match comparison.changes.len() {
        0 => "no changes".to_owned(),
        changes => format!("{}, within the limits", counted(changes as u64, "change", "changes")),
    }
}

/// The table without its styles. Names have their own control characters escaped.
pub(super) fn plain(diff: &Diff) -> String {
    let styled = diff.to_string();
    let mut pieces = styled.split('\x1b');
    let first = pieces.next().unwrap_or_default();
    [first]
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text)))
        .collect()
}

pub(super) fn markdown(diff: &Diff) -> String {
    let (comparison, mut text) = (diff.compare(), String::new());
    let failures = diff.failures(&comparison, &|name| code(&diff.short(name)));
    let [old, new] = diff.paths.each_ref().map(|path| code(&Name::from(path.as_path()).to_string()));
    let verdict =
        if failures.is_empty() { format!("passed: {}", summary(&comparison)) } else { "failed".to_owned() };
    _ = writeln!(text, "### hsalab diff {verdict}\n\nFrom {old} to {new}.\n");
    failures.iter().for_each(|failure| _ = writeln!(text, "- {failure}"));
    diff.warnings
        .iter()
        .chain(&comparison.unused)
        .for_each(|warning| _ = writeln!(text, "- Warning: {}", code(warning)));
    diff.notes.iter().for_each(|note| _ = writeln!(text, "- Note: {}", code(note)));
    text += "\n| Measure | Old | New | Change |\n|---|--:|--:|--:|\n";
    for (&measure, &[old, new]) in &comparison.totals {
        _ = writeln!(text, "| {} | {} |", diff.title(measure), figures(measure, old, new).join(" | "));
    }
    if !comparison.changes.is_empty() {
        text += "\n| Measure | Name | Range | Old | New | Change | Status |\n|---|---|---|--:|--:|--:|---|\n";
    }
    for (shown, hidden) in diff.groups(&comparison) {
        for change @ Change { measure, .. } in shown {
            // A table is cut into cells before its code spans are found.
            let [name, range] = [diff.short(&change.name), change.range.to_string()]
                .map(|cell| code(&cell).replace('|', r"\|"));
            let figures = figures(*measure, change.old, change.new).join(" | ");
            _ = writeln!(text, "| {measure} | {name} | {range} | {figures} | {} |", status(change));
        }
        if hidden > 0 {
            _ = writeln!(text, "| {} | ({} others) | | | | | |", shown[0].measure, count(hidden as u64));
        }
    }
    text
}

/// A code span, in which a printable line is neither markup, a link nor a mention.
fn code(line: &str) -> String {
    let fence = "`".repeat(line.split(|letter| letter != '`').map(str::len).max().unwrap_or(0) + 1);
    match line {
        "" => String::new(),
        _ if fence.len() > 1 => format!("{fence} {line} {fence}"),
        _ => format!("`{line}`"),
    }
}

pub(super) fn json(diff: &Diff) -> String {
    let comparison = diff.compare();
    let totals = comparison
        .totals
        .iter()
        .map(|(measure, [old, new])| json!({ "measure": measure.name(), "old": old, "new": new }));
    let changes = comparison.changes.iter().map(|change| {
        json!({
            "measure": change.measure.name(),
            "name": change.name.to_text(),
            "range": (!change.range.is_empty()).then(|| change.range.to_text()),
            "old": change.old,
            "new": change.new,
            "status": change.kind(),
            "over_limit": change.is_over_limit,
        })
    });
    let [old, new] = diff.paths.each_ref().map(|path| Name::from(path.as_path()).to_text().into_owned());
    let failures = diff.failures(&comparison, &Name::to_string);
    let whole = json!({
        "version": VERSION,
        "old": old,
        "new": new,
        "passed": failures.is_empty(),
        "violations": failures,
        "simulated": diff.is_simulated,
        "warnings": Vec::from_iter(diff.warnings.iter().chain(&comparison.unused)),
        "notes": diff.notes,
        "totals": Value::from_iter(totals),
        "changes": Value::from_iter(changes),
    });
    ascii(&format!("{whole:#}\n"))
}
