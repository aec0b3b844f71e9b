//! A report as text for a terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use hsalab_formats::Name;
use hsalab_formats::short_sort;
use hsalab_formats::shorten;
use hsalab_formats::trace::Domain;

use super::advice::Times;
use super::idle::Idle;
use super::statistics::{Durations, costliest_first};
use super::table::{HEADING, Table};
use super::units::{bandwidth, count, counted, share, size, time};
use super::{Device, Process, Report};

const WARNING: Style = AnsiColor::Yellow.on_default().bold();
/// The width of the summary's labels.
const LABEL: usize = 9;

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for warning in &self.warnings {
            writeln!(f, "{WARNING}warning:{WARNING:#} {warning}")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{HEADING}note:{HEADING:#} {note}"))?;
        if !self.warnings.is_empty() || !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.write_summary(f)?;
        self.device_table().fmt(f)?;
        self.write_timeline(f)?;
        self.idle_table().fmt(f)?;
        self.write_advice(f)?;
        self.duration_table("Kernels", &self.kernels).of_kernels().fmt(f)?;
        self.latency_table().fmt(f)?;
        self.transfer_table().fmt(f)?;
        self.duration_table("Markers", &self.markers).fmt(f)?;
        for (domain, calls) in self.calls.iter().rev() {
            let api = if *domain == Domain::Unknown {
                "Other".to_owned()
            } else {
                domain.to_string().to_uppercase()
            };
            self.duration_table(&format!("{api} calls"), calls).fmt(f)?;
        }
        let statuses = self.unsuccessful.iter().map(|((call, status), n)| (format!("{call}: {status}"), n));
        self.count_table("Calls that returned a status other than success", statuses).fmt(f)?;
        self.count_table("Calls whose status is unknown", &self.unknown_statuses).fmt(f)?;
        self.count_table("Incidents on the mock", &self.incidents).fmt(f)
    }
}

impl Report {
    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let room = if self.layout.has_full_names { usize::MAX } else { self.layout.width.max(40) - LABEL };
        let mut line = |label: &str, text: &dyn Display| {
            writeln!(f, "{HEADING}{label:<LABEL$}{HEADING:#}{}", shorten::text(&text.to_string(), room))
        };
        line("Trace", &Name::from(self.path.as_path()))?;
        if let Some(origin) = self.processes.iter().find_map(|process| process.header.origin) {
            line("Format", &origin)?;
        }
        for machine in &self.machines {
            let (gpus, gpu, rocm, seed) = (machine.gpus, &machine.gpu, &machine.rocm, machine.seed);
            line("Machine", &format_args!("simulated, {gpus} x {gpu}, ROCm {rocm}, seed {seed}"))?;
        }
        let runtime = self.processes.iter().find_map(|process| process.runtime.as_ref());
        if let Some(library) = runtime.filter(|library| self.machines.is_empty() && !library.is_empty()) {
            line("Runtime", library)?;
        }
        let (shown, rest) = self.top(&self.processes);
        let mut commands = BTreeSet::from_iter([String::new()]);
        for process in shown {
            if commands.insert(process.command()) {
                line("Command", &process.command())?;
            }
            line("Process", process)?;
        }
        if !rest.is_empty() {
            line("Process", &others(rest))?;
        }
        line("Records", &self.totals())
    }

    fn totals(&self) -> String {
        let calls = self.calls.values().flat_map(BTreeMap::values).map(|calls| calls.count).sum();
        let kernels = self.kernels.values().map(|kernel| kernel.count).sum();
        let copies = self.copies.values().map(|copies| copies.durations.count).sum();
        let markers = self.markers.values().map(|marker| marker.count).sum();
        let devices = self.processes.iter().flat_map(|process| process.devices.values());
        let allocations = devices.filter_map(|device| Some(device.memory?.allocations)).sum();
        let memsets = self.memsets.durations.count;
        // A trace of these alone must not look empty.
        if [calls, kernels, copies, memsets] == [0; 4] && [markers, allocations] != [0; 2] {
            let markers = counted(markers, "marker", "markers");
            return format!("{markers}, {}", counted(allocations, "allocation", "allocations"));
        }
        let mut totals = vec![
            counted(calls, "call", "calls"),
            counted(kernels, "kernel", "kernels"),
            counted(copies, "copy", "copies"),
        ];
        totals.extend((memsets > 0).then(|| counted(memsets, "memset", "memsets")));
        totals.join(", ")
    }

    /// The rows that are named, and the rest. Hiding a single row would save nothing.
    fn top<'a, T>(&self, rows: &'a [T]) -> (&'a [T], &'a [T]) {
        rows.split_at(if rows.len().saturating_sub(1) > self.layout.rows {
            self.layout.rows
        } else {
            rows.len()
        })
    }

    /// What goes before a device's label to tell whose it is.
    pub(super) fn owner(&self, process: &Process) -> String {
        match process.header.rank {
            _ if self.processes.len() == 1 => String::new(),
            Some(rank) => format!("rank {rank} "),
            None => format!("pid {} ", process.header.pid),
        }
    }

    fn device_table(&self) -> Table<5> {
        let columns = ["kernels", "copies", "busy", "of run", "peak memory"];
        let mut table = Table::new(self.layout, "Devices", columns, "device");
        let rows =
            self.processes.iter().flat_map(|process| process.devices.values().map(move |own| (process, own)));
        // Each rank of a job tends to see every GPU and to use one.
        let mut rows =
            Vec::from_iter(rows.filter(|(_, device)| self.processes.len() == 1 || device.is_used()));
        if !self.top(&rows).1.is_empty() {
            short_sort::by_key(&mut rows, |(_, device)| Reverse(device.busy));
        }
        let (shown, rest) = self.top(&rows);
        for (process, device) in shown {
            let figures = [
                Some(count(device.kernels)),
                Some(count(device.copies)),
                Some(time(device.busy as f64)),
                share(device.busy as f64, process.elapsed.unwrap_or(0) as f64),
                device.memory.map(|memory| size(memory.peak as f64)),
            ];
            table.row(figures, format_args!("{}{device}", self.owner(process)));
        }
        if !rest.is_empty() {
            let sum = |of: fn(&Device) -> u64| Some(count(rest.iter().map(|(_, device)| of(device)).sum()));
            table.row(
                [sum(|device| device.kernels), sum(|device| device.copies), None, None, None],
                others(rest),
            );
        }
        table
    }

    fn idle_table(&self) -> Table<2> {
        let mut all = Idle::new();
        for (&cause, &nanos) in
            self.processes.iter().flat_map(|process| process.devices.values()).flat_map(|device| &device.idle)
        {
            let total = all.entry(cause).or_default();
            *total = total.saturating_add(nanos);
        }
        let clock = if self.times == Times::Simulated { ", in simulated time" } else { "" };
        let mut table = Table::new(
            self.layout,
            format!("Why GPUs were idle between their work{clock}"),
            ["idle", "share"],
            "cause",
        );
        let (whole, mut rows) = (all.values().map(|&nanos| nanos as f64).sum(), Vec::from_iter(all));
        short_sort::by_key(&mut rows, |&(_, nanos)| Reverse(nanos));
        for (cause, nanos) in rows {
            table.row([Some(time(nanos as f64)), share(nanos as f64, whole)], cause.words().1);
        }
        table
    }

    fn write_advice(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.advice.is_empty() {
            writeln!(f, "\n{HEADING}Advice{HEADING:#}")?;
        }
        for advice in &self.advice {
            let stake = advice.at_stake.map(|nanos| format!(", {} at stake", time(nanos as f64)));
            writeln!(f, "  {WARNING}{}{WARNING:#}{}", advice.kind, stake.unwrap_or_default())?;
            for sentence in [advice.evidence.as_str(), advice.remedy] {
                wrap(sentence, self.layout.width.max(40) - 4)
                    .iter()
                    .try_for_each(|line| writeln!(f, "    {line}"))?;
            }
        }
        Ok(())
    }

    fn duration_table(&self, title: &str, rows: &BTreeMap<Name, Durations>) -> Table<7> {
        let whole = rows.values().map(|row| row.total as f64).sum();
        let columns = ["count", "total", "share", "mean", "stddev", "min", "max"];
        let mut table = Table::new(self.layout, title, columns, "name").sparing(2);
        let mut add = |name: &dyn Display, row: &Durations| {
            let [total, min, max] = [row.total as f64, row.min as f64, row.max as f64]
                .map(|nanos| (row.measured > 0).then(|| time(nanos)));
            let (mean, deviation) = (row.mean().map(time), row.deviation().map(time));
            let share = share(row.total as f64, whole);
            table.row([Some(count(row.count)), total, share, mean, deviation, min, max], name);
        };
        let rows = costliest_first(rows);
        let (shown, rest) = self.top(&rows);
        shown.iter().for_each(|(name, row)| add(name, row));
        if !rest.is_empty() {
            let mut sum = Durations::default();
            rest.iter().for_each(|(_, row)| sum.merge(**row));
            add(&others(rest), &sum);
        }
        table
    }

    fn latency_table(&self) -> Table<6> {
        let title = "Launch latency, from the start of a call to the start of its kernel";
        let mut table =
            Table::new(self.layout, title, ["count", "min", "median", "90%", "99%", "max"], "call");
        for (name, row) in self.latencies.iter().filter(|(_, row)| row.measured > 0) {
            let [min, median, ninety, ninety_nine, max] =
                row.percentiles.map(|nanos| Some(time(nanos? as f64)));
            table.row([Some(count(row.measured)), min, median, ninety, ninety_nine, max], name);
        }
        if let early @ 1.. = self.latencies.values().map(|row| row.early).sum() {
            table.row([Some(count(early)), None, None, None, None, None], "(timed before their call)");
        }
        table
    }

    fn transfer_table(&self) -> Table<5> {
        let columns = ["count", "bytes", "total", "mean", "bandwidth"];
        let mut table = Table::new(self.layout, "Copies", columns, "direction");
        let copies = self.copies.iter().map(|(direction, row)| (direction.to_string(), row));
        for (name, row) in copies.chain([("memset".to_owned(), &self.memsets)]) {
            let Durations { count: number @ 1.., total, .. } = row.durations else { continue };
            let (bytes, mean) = ((row.bytes > 0).then(|| size(row.bytes as f64)), row.durations.mean());
            let total = mean.map(|_| time(total as f64));
            table.row(
                [Some(count(number)), bytes, total, mean.map(time), row.bandwidth().map(bandwidth)],
                name,
            );
        }
        table
    }

    fn count_table<'a>(
        &self,
        title: &str,
        rows: impl IntoIterator<Item = (impl Display, &'a u64)>,
    ) -> Table<1> {
        let mut table = Table::new(self.layout, title, ["count"], "name");
        rows.into_iter().for_each(|(name, &number)| table.row([Some(count(number))], name));
        table
    }
}

/// Breaks a text between its words.
fn wrap(text: &str, room: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= room) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

fn others<T>(rest: &[T]) -> String {
    format!("({} others)", count(rest.len() as u64))
}

impl Process {
    fn command(&self) -> String {
        let mut words: Vec<_> = self.header.command.iter().map(Name::to_string).collect();
        // Folders would crowd out what tells one command from another.
        for word in words.iter_mut().filter(|word| word.starts_with('/')) {
            *word = word.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/").to_owned();
        }
        words.join(" ")
    }
}

impl Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = &self.header;
        if let Some(rank) = header.rank {
            write!(f, "rank {rank}, ")?;
        }
        write!(f, "pid {}", header.pid)?;
        if !header.host.is_empty() {
            write!(f, " on {}", header.host)?;
        }
        self.elapsed.map_or(Ok(()), |elapsed| write!(f, ", {}", time(elapsed as f64)))
    }
}

impl Device {
    /// Such as `gpu0`, or `gpu0 "trainer"`.
    pub(super) fn title(&self) -> String {
        self.given_name.as_ref().map_or_else(|| self.label.clone(), |name| format!("{} {name:?}", self.label))
    }

    fn is_used(&self) -> bool {
        self.kernels + self.copies > 0 || !self.tracks.is_empty() || self.memory.is_some()
    }
}

impl Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = vec![&self.agent.name, &self.agent.product];
        names.dedup();
        f.write_str(&self.title())?;
        names.iter().filter(|name| !name.is_empty()).try_for_each(|name| write!(f, "  {name}"))
    }
}
