//! A report as text for a terminal.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use hsalab_formats::Name;

use super::statistics::Durations;
use super::table::{HEADING, Table};
use super::units::{bandwidth, count, share, size, time};
use super::{Process, Report};

const WARNING: Style = AnsiColor::Yellow.on_default().bold();

/// How much of a command line is shown, in characters.
const MAX_COMMAND: usize = 70;

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for warning in &self.warnings {
            writeln!(f, "{WARNING}warning:{WARNING:#} {warning}")?;
        }
        if !self.warnings.is_empty() {
            writeln!(f)?;
        }
        self.write_summary(f)?;
        self.device_table().fmt(f)?;
        self.duration_table("Kernels", &self.kernels).fmt(f)?;
        self.transfer_table().fmt(f)?;
        self.duration_table("Markers", &self.markers).fmt(f)?;
        for (domain, calls) in self.calls.iter().rev() {
            self.duration_table(&format!("{} calls", domain.to_string().to_uppercase()), calls).fmt(f)?;
        }
        count_table("Calls that returned a status other than success", &self.unsuccessful).fmt(f)?;
        count_table("Incidents on the mock", &self.incidents).fmt(f)
    }
}

impl Report {
    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: &dyn Display| writeln!(f, "{HEADING}{label:<8}{HEADING:#} {text}");
        line("Trace", &Name::from(self.path.as_path()))?;
        for machine in &self.machines {
            let (gpus, gpu, rocm, seed) = (machine.gpus, &machine.gpu, &machine.rocm, machine.seed);
            line("Machine", &format_args!("simulated, {gpus} x {gpu}, ROCm {rocm}, seed {seed}"))?;
        }
        let runtime = self.processes.iter().find_map(|process| process.runtime.as_ref());
        if let Some(library) = runtime.filter(|library| self.machines.is_empty() && !library.is_empty()) {
            line("Runtime", library)?;
        }
        self.processes.iter().try_for_each(|process| line("Process", process))?;
        let calls = self.calls.values().flat_map(BTreeMap::values).map(|calls| calls.count).sum();
        let kernels = self.kernels.values().map(|kernel| kernel.count).sum();
        let copies = self.copies.values().map(|copies| copies.durations.count).sum();
        let counted =
            |number, one, many| format!("{} {}", count(number), if number == 1 { one } else { many });
        let totals = [
            counted(calls, "call", "calls"),
            counted(kernels, "kernel", "kernels"),
            counted(copies, "copy", "copies"),
        ];
        line("Records", &totals.join(", "))
    }

    fn device_table(&self) -> Table<4> {
        let mut table = Table::new("Devices", ["kernels", "copies", "busy", "of run"], "device");
        for process in &self.processes {
            let owner = if self.processes.len() > 1 {
                format!("  in {}", process.header.title())
            } else {
                String::new()
            };
            for device in &process.devices {
                let busy = device.busy as f64;
                let of_run = share(busy, process.elapsed.unwrap_or(0) as f64);
                let figures =
                    [Some(count(device.kernels)), Some(count(device.copies)), Some(time(busy)), of_run];
                table.row(figures, format_args!("{}{owner}", device.name));
            }
        }
        table
    }

    fn duration_table(&self, title: &str, rows: &BTreeMap<Name, Durations>) -> Table<7> {
        let whole = rows.values().map(|row| row.total).sum();
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by(|(_, left), (_, right)| right.total.total_cmp(&left.total));
        let mut table =
            Table::new(title, ["count", "total", "share", "mean", "stddev", "min", "max"], "name");
        let mut add = |name: &dyn Display, row: &Durations| {
            let timed = |nanos| row.mean().and(nanos).map(time);
            let [total, mean, deviation, min, max] =
                [Some(row.total), row.mean(), row.deviation(), Some(row.min), Some(row.max)].map(timed);
            table.row(
                [Some(count(row.count)), total, share(row.total, whole), mean, deviation, min, max],
                name,
            );
        };
        // Summing a single row would hide its name and save nothing.
        let (shown, rest) =
            rows.split_at(if rows.len().saturating_sub(1) > self.rows { self.rows } else { rows.len() });
        shown.iter().for_each(|(name, row)| add(name, row));
        if !rest.is_empty() {
            let mut sum = Durations::default();
            rest.iter().for_each(|(_, row)| sum.merge(**row));
            add(&format_args!("({} others)", count(rest.len() as u64)), &sum);
        }
        table
    }

    fn transfer_table(&self) -> Table<5> {
        let mut table = Table::new("Copies", ["count", "bytes", "total", "mean", "bandwidth"], "direction");
        let copies = self.copies.iter().map(|(direction, row)| (direction.to_string(), row));
        for (name, row) in copies.chain([("memset".to_owned(), &self.memsets)]) {
            let Durations { count: number @ 1.., total, .. } = row.durations else { continue };
            let mean = row.durations.mean();
            let rate = bandwidth(row.timed_bytes, total);
            table.row(
                [Some(count(number)), Some(size(row.bytes)), mean.map(|_| time(total)), mean.map(time), rate],
                name,
            );
        }
        table
    }
}

fn count_table(title: &str, rows: &BTreeMap<impl Display, u64>) -> Table<1> {
    let mut table = Table::new(title, ["count"], "name");
    rows.iter().for_each(|(name, &number)| table.row([Some(count(number))], name));
    table
}

impl Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = &self.header;
        if let Some(rank) = header.rank {
            write!(f, "rank {rank}, ")?;
        }
        write!(f, "pid {} on {}", header.pid, header.host)?;
        if let Some(elapsed) = self.elapsed {
            write!(f, ", {}", time(elapsed as f64))?;
        }
        let mut words: Vec<_> = header.command.iter().map(Name::to_string).collect();
        // Folders would crowd out what tells one command from another.
        for word in words.iter_mut().filter(|word| word.starts_with('/')) {
            *word = word.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/").to_owned();
        }
        let command = words.join(" ");
        let cut = if command.chars().count() > MAX_COMMAND { "…" } else { "" };
        write!(f, ": {command:.MAX_COMMAND$}{cut}")
    }
}
