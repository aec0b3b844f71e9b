//! Reads a trace's files into a report.

use std::collections::BTreeMap;
use std::path::Path;

use hsalab_formats::trace::{self, AgentKind, Catalogue, Gaps, Record, Subject};
use hsalab_formats::{AgentId, Error, Folder, KernelId, Name, OperationId, Span, truth};

use super::advice::{self, Load, Times};
use super::busy::Occupancy;
use super::idle::Stalls;
use super::latency::{Latencies, Launches};
use super::memory::AllocationLog;
use super::statistics::{Durations, measured, widen};
use super::{Device, Process, Report, Transfers};

pub(super) fn report(trace: &Folder) -> Result<Report, Error> {
    let mut report = Report {
        path: trace.path().to_owned(),
        warnings: trace.warnings(),
        notes: trace.notes().to_vec(),
        times: if trace.processes().iter().any(|process| process.is_simulated()) {
            Times::Simulated
        } else {
            Times::Measured
        },
        ..Report::default()
    };
    let (mut occupancy, mut latencies) = (Occupancy::new(), Latencies::new());
    for file in trace.trace_files()? {
        report.add_trace(file, trace.source_of(file), &mut occupancy, &mut latencies)?;
    }
    report.window = occupancy.finish(&mut report.processes)?;
    report.latencies = latencies.finish()?;
    for file in trace.processes().iter().filter_map(|process| process.truth.as_deref()) {
        report.add_truth(file)?;
    }
    report.add_advice();
    Ok(report)
}

/// One file's figures, by the ids that mean something only in that file.
#[derive(Default)]
struct Tally {
    gaps: Gaps,
    calls: BTreeMap<OperationId, Durations>,
    /// How often each operation returned each status other than success.
    unsuccessful: BTreeMap<(OperationId, Name), u64>,
    kernels: BTreeMap<KernelId, Durations>,
    devices: BTreeMap<Option<AgentId>, Device>,
    extent: Option<Span>,
    runtime: Option<Name>,
    work_items: u64,
}

impl Report {
    fn add_advice(&mut self) {
        self.advice = advice::advise(&self.habits, &self.loads, self.times);
        if !self.is_partial {
            return;
        }
        let provable = advice::advise(&self.habits.provable_from_part(), &[], self.times);
        if provable.len() < self.advice.len() {
            self.notes.push("advice that only a whole run can support is withheld".to_owned());
        }
        self.advice = provable;
    }

    fn add_trace(
        &mut self,
        file: &Path,
        source: &Path,
        occupancy: &mut Occupancy,
        latencies: &mut Latencies,
    ) -> Result<(), Error> {
        let (mut reader, mut tally) = (trace::Reader::open(file)?, Tally::default());
        let (mut launches, mut ledger, mut stalls) = (Launches::new(), AllocationLog::new(), Stalls::new());
        let mut slot = None;
        while let Some(record) = reader.read(&mut slot)? {
            self.add_record(record, reader.catalogue(), &mut tally);
            occupancy.observe(self.processes.len(), record, reader.catalogue())?;
            launches.observe(record)?;
            ledger.observe(record)?;
            stalls.observe(record, reader.catalogue())?;
        }
        launches.finish(reader.catalogue(), latencies)?;
        for (agent, memory) in ledger.finish()? {
            tally.devices.entry(agent).or_default().memory = Some(memory);
        }
        for (agent, idle) in stalls.finish(reader.catalogue(), &mut self.habits)? {
            tally.devices.entry(Some(agent)).or_default().idle = idle;
        }
        self.add_tally(tally, &reader, source);
        Ok(())
    }

    fn add_record(&mut self, record: &Record, catalogue: &Catalogue, tally: &mut Tally) {
        tally.gaps.observe(record);
        if let Some(span) = record.span().filter(|span| span.flaw().is_none()) {
            widen(&mut tally.extent, span);
        }
        match record {
            Record::Call(call) => {
                tally.calls.entry(call.operation).or_default().add(call.span);
                if catalogue.is_status_unknown(call) {
                    *self.unknown_statuses.entry(catalogue.operation_name(call.operation)).or_default() += 1;
                } else if call.result != 0
                    && let Some(status) = catalogue.status(call)
                {
                    *tally.unsuccessful.entry((call.operation, status)).or_default() += 1;
                }
            }
            Record::Marker(marker) => self.add_marker(&marker.text, marker.span),
            Record::Dispatch(dispatch) => {
                tally.kernels.entry(dispatch.kernel).or_default().add(dispatch.work.span);
                tally.devices.entry(record.agent()).or_default().kernels += 1;
                let work_items =
                    dispatch.grid.iter().fold(1, |all: u64, &size| all.saturating_mul(size.into()));
                tally.work_items = tally.work_items.saturating_add(work_items);
            }
            Record::Copy(copy) => {
                self.copies.entry(copy.direction).or_default().add(copy.bytes, copy.work.span);
                tally.devices.entry(record.agent()).or_default().copies += 1;
            }
            Record::Memset(memset) => {
                self.memsets.add(memset.bytes, memset.work.span);
                tally.devices.entry(record.agent()).or_default();
            }
            Record::Runtime(runtime) => tally.runtime = Some(runtime.library.clone()),
            _ => {}
        }
    }

    /// Adds the figures of a file that `reader` has finished, under names in place of its ids.
    fn add_tally(&mut self, mut tally: Tally, reader: &trace::Reader, source: &Path) {
        let (header, catalogue) = (reader.header(), reader.catalogue());
        let gaps = tally.gaps.describe(reader.condition(), catalogue);
        // An imported process may have no name or pid, and is known by its file.
        let subject = if header.origin.is_some() { Name::from(source).to_string() } else { header.title() };
        self.warnings.extend(gaps.iter().map(|gap| format!("{subject}: {gap}")));
        let left_out = tally.gaps.left_out(catalogue);
        self.is_partial |= left_out.iter().any(|line| line.starts_with("left out on request"));
        self.notes.extend(left_out.iter().map(|line| format!("{subject}: {line}")));
        // In order of id, so that rounding in the spread is the same each time.
        for (id, durations) in tally.calls {
            let domain = catalogue.operation(id).map(|operation| operation.domain).unwrap_or_default();
            let name = catalogue.operation_name(id);
            self.calls.entry(domain).or_default().entry(name).or_default().merge(durations);
        }
        let elapsed = tally.extent.and_then(Span::duration);
        let mut load =
            Load { elapsed: elapsed.unwrap_or(0), work_items: tally.work_items, ..Load::default() };
        for (id, durations) in tally.kernels {
            let name = catalogue.demangled_name(id);
            load.add(&name, durations.count, durations.total.try_into().unwrap_or(u64::MAX));
            self.kernels.entry(name).or_default().merge(durations);
        }
        // Some formats have no place for a rank. Their processes with kernels are taken for the ranks of one job.
        let who = header.rank.map(|rank| ("rank", rank)).or(header.origin.map(|_| ("pid", header.pid)));
        self.loads.extend(who.filter(|_| load.kernels > 0).map(|who| Load { who, ..load }));
        for ((id, status), count) in tally.unsuccessful {
            *self.unsuccessful.entry((catalogue.operation_name(id), status)).or_default() += count;
        }
        name_devices(&mut tally.devices, catalogue);
        self.processes.push(Process {
            header: header.clone(),
            runtime: tally.runtime,
            elapsed,
            devices: tally.devices,
            streams: catalogue
                .streams()
                .map(|stream| (stream.id, catalogue.stream_name(stream.id)))
                .collect(),
        });
    }

    fn add_marker(&mut self, text: &Name, span: Span) {
        /// Programs put counters in their markers' texts, so there can be as many texts as markers.
        const MAX_TEXTS: usize = 10_000;
        let has_row = self.markers.len() < MAX_TEXTS || self.markers.contains_key(text);
        let row = if has_row { text.clone() } else { "(markers with further texts)".into() };
        self.markers.entry(row).or_default().add(span);
    }

    fn add_truth(&mut self, file: &Path) -> Result<(), Error> {
        for record in truth::Reader::open(file)? {
            let incident = match record? {
                truth::Record::Machine(machine) => {
                    if !self.machines.contains(&machine) {
                        self.machines.push(machine);
                    }
                    continue;
                }
                truth::Record::Fault(fault) => format!("injected fault {}", fault.name),
                truth::Record::Misuse(misuse) => format!("misuse {}", misuse.check),
                truth::Record::KernelError(error) => format!("kernel error {}", error.name),
                truth::Record::End(end) if end.reason == truth::EndReason::Stall => {
                    "deadlock, at which the mock ended the program".to_owned()
                }
                truth::Record::Escape(escape) => {
                    format!("escape from the scheduler ({}), so the run may not replay", escape.reason)
                }
                truth::Record::Rescue(_) => "rescue of a program that waited outside HSA".to_owned(),
                _ => continue,
            };
            *self.incidents.entry(incident).or_default() += 1;
        }
        Ok(())
    }
}

impl Transfers {
    fn add(&mut self, bytes: u64, span: Span) {
        self.durations.add(span);
        self.bytes += u128::from(bytes);
        self.timed_bytes += measured(span).map_or(0, |_| bytes.into());
    }

    /// In bytes per second of transfer. Some formats have no sizes, and so no bandwidth.
    pub(super) fn bandwidth(&self) -> Option<f64> {
        let (bytes, nanos) = (self.timed_bytes, self.durations.total);
        (bytes > 0 && nanos > 0).then(|| bytes as f64 / nanos as f64 * 1e9)
    }
}

/// Adds the idle GPUs, and says what each device is.
fn name_devices(devices: &mut BTreeMap<Option<AgentId>, Device>, catalogue: &Catalogue) {
    for gpu in catalogue.agents().filter(|agent| agent.kind == AgentKind::Gpu) {
        devices.entry(Some(gpu.id)).or_default();
    }
    for (id, device) in devices.iter_mut() {
        device.label = id.map_or_else(|| "unknown".to_owned(), |id| catalogue.agent_name(id));
        device.given_name = id.and_then(|id| catalogue.label(Subject::Agent, id.0.into())).cloned();
        device.agent = id.and_then(|id| catalogue.agent(id)).cloned().unwrap_or_default();
    }
}
