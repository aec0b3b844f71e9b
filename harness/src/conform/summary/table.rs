//! The summary as text.

use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};
use hsalab_formats::Name;

use super::{Check, Failure, Severity, Status, Summary, Traffic};
use crate::conform::case::listed;

/// The most swapped slots that are named, of a tool that swaps whole tables.
const SHOWN_SLOTS: usize = 24;
const WIDTH: usize = 100;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_tools(f)?;
        self.write_rows(f)?;
        self.write_records(f)?;
        self.write_exposures(f)?;
        self.write_failures(f)?;
        self.write_conclusion(f)
    }
}

impl Summary {
    fn write_tools(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some((sdk, tools)) = &self.sdk {
            tools.iter().try_for_each(|tool| writeln!(f, "{} runs on {sdk}", Name::from(tool.as_path())))?;
            if tools.is_empty() {
                writeln!(f, "The programs run with {sdk}")?;
            }
        }
        for (path, slots) in &self.tools {
            let path = self.label(path);
            match slots.len() {
                0 => writeln!(f, "{path} swapped no slot")?,
                1 => writeln!(f, "{path} swapped 1 slot:")?,
                count => writeln!(f, "{path} swapped {count} slots:")?,
            }
            let more = (slots.len() > SHOWN_SLOTS)
                .then(|| format!("and {} more, which --junit lists", slots.len() - SHOWN_SLOTS));
            write_wrapped(f, slots.iter().take(SHOWN_SLOTS).map(ToString::to_string).chain(more))?;
        }
        self.left_out.iter().try_for_each(|(release, why)| writeln!(f, "ROCm {release} is left out: {why}"))
    }

    fn write_rows(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.entry.name().len()).fold("scenario".len(), usize::max);
        let line = |name: &str, [runs, calls, packets, copies]: [&str; 4]| {
            format!("{name:width$}  {runs:>4}  {calls:>6}  {packets:>7}  {copies:>6}")
        };
        let dim = if f.alternate() { Style::new().dimmed() } else { Style::new() };
        writeln!(f, "\n{dim}{}  result{dim:#}", line("scenario", ["runs", "calls", "packets", "copies"]))?;
        for row in &self.rows {
            let counts = row.traffic.map(|Traffic { calls, packets, copies }| {
                [calls, packets, copies].map(|count| count.to_string())
            });
            let [calls, packets, copies] = counts.unwrap_or_else(|| ["-"; 3].map(String::from));
            let figures = line(row.entry.name(), [&row.runs.to_string(), &calls, &packets, &copies]);
            let style = style(f, row.status());
            writeln!(f, "{figures}  {style}{}{style:#}", row.result())?;
        }
        Ok(())
    }

    /// Records can pass without their times being judged, or with none to judge. Neither may go unsaid.
    fn write_records(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let runs_of = |runs| if runs == 1 { "1 run".to_owned() } else { format!("{runs} runs") };
        if self.unflushed > 0 {
            writeln!(
                f,
                "\nIn {} the tool never flushed the last records of a buffer.",
                runs_of(self.unflushed)
            )?;
        }
        let Some(timings) = &self.timings else { return Ok(()) };
        if timings.is_empty() {
            return writeln!(f, "\nNo run had records that were judged and passed.");
        }
        writeln!(f)?;
        timings
            .iter()
            .try_for_each(|(timing, &runs)| writeln!(f, "Records passed in {}: {timing}", runs_of(runs)))
    }

    /// A tool that sets off a defect does so in many scenarios, so each defect is told of once.
    fn write_exposures(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (severity, status) = match self.denies_defects {
            true => (Severity::Unexpected, Status::Failed),
            false => (Severity::Tolerated, Status::Exposed),
        };
        let style = style(f, status);
        let all = Vec::from_iter(
            self.rows.iter().flat_map(|row| &row.exposures).filter(|it| it.severity == severity),
        );
        for &check in Check::ALL {
            let Some(first) = all.iter().find(|exposure| exposure.finding.check == check) else { continue };
            let (scenario, case) = (first.case.entry.name(), &first.case);
            write!(f, "\n{style}exposed to {check}{style:#} in {scenario} ({case})\n{first}")?;
        }
        if !all.is_empty() && !self.denies_defects {
            writeln!(
                f,
                "\nThese defects are ROCr's, and the tool sets them off. --deny-defects fails it for them."
            )?;
        }
        Ok(())
    }

    fn write_failures(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bad = style(f, Status::Failed);
        for verdict in self.verdicts() {
            let (first, check, case) = (verdict[0], verdict[0].finding.check, &verdict[0].case);
            write!(f, "\n{bad}{check}{bad:#} in {} ({case})\n{first}", case.entry.name())?;
            self.write_others(f, &verdict)?;
        }
        for name in self.unmet_expectations() {
            writeln!(f, "\n{bad}unexpected pass{bad:#}: {name} was expected to fail, and did not")?;
        }
        if !self.suggested.is_empty() {
            writeln!(f, "\nThe same runs pass on ROCm {}.", listed(&self.suggested))?;
            writeln!(
                f,
                "API tables differ between releases: if the tool is built for one, name it with --rocm."
            )?;
        }
        if self.has_given_up() {
            writeln!(f, "\nThe other runs were given up after {} timeouts.", self.timeouts)?;
        }
        Ok(())
    }

    /// Says where else a verdict's fault was met.
    fn write_others(&self, f: &mut Formatter<'_>, verdict: &[&Failure]) -> fmt::Result {
        match &verdict[1..] {
            [] => Ok(()),
            _ if verdict.len() == self.rows.iter().filter(|row| row.runs > 0).count() => {
                writeln!(f, "  Every scenario that ran fails in this way.")
            }
            others => {
                let names = Vec::from_iter(others.iter().map(|failure| failure.case.entry.name())).join(", ");
                write_wrapped(f, format!("The same in {names}").split(' ').map(String::from))
            }
        }
    }

    fn write_conclusion(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (words, status) =
            self.objection().map_or(("conform passed", Status::Passed), |words| (words, Status::Failed));
        let style = style(f, status);
        let counts = Status::ALL.into_iter().map(|status| (self.count(status), status.name()));
        let counts = counts.filter(|&(count, _)| count > 0).map(|(count, name)| format!("{count} {name}"));
        write!(f, "\n{style}{words}{style:#}: {}", Vec::from_iter(counts).join(", "))?;
        if !self.releases.is_empty() {
            let sdk = self.sdk.as_ref().map(|(sdk, _)| format!(", with {sdk}")).unwrap_or_default();
            write!(f, " (ROCm {}{sdk})", listed(&self.releases))?;
        }
        Ok(())
    }
}

fn style(f: &Formatter<'_>, status: Status) -> Style {
    match status {
        _ if !f.alternate() => Style::new(),
        Status::Passed => AnsiColor::Green.on_default().bold(),
        Status::Failed => AnsiColor::Red.on_default().bold(),
        _ => AnsiColor::Yellow.on_default(),
    }
}

fn write_wrapped(f: &mut Formatter<'_>, words: impl Iterator<Item = String>) -> fmt::Result {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", &word]),
            _ => lines.push(word),
        }
    }
    lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
}
