//! Reads a process's files into a report.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{self, AgentKind, Catalogue, Gaps, Record};
use hsalab_formats::{AgentId, Error, KernelId, Name, OperationId, Span, truth};

use super::statistics::{Coverage, Durations, measured};
use super::{Device, Process, Report, Transfers};

/// One file's figures, by the ids that mean something only in that file.
#[derive(Default)]
struct Tally {
    gaps: Gaps,
    calls: HashMap<OperationId, Durations>,
    /// How often each operation returned each status other than success.
    unsuccessful: HashMap<(OperationId, Name), u64>,
    kernels: HashMap<KernelId, Durations>,
    devices: BTreeMap<AgentId, Device>,
    /// Agent, start and end of all that keeps a device busy.
    busy: Sorter<3>,
    extent: Option<Span>,
    runtime: Option<Name>,
}

impl Report {
    pub(super) fn add_trace(&mut self, file: &Path) -> Result<(), Error> {
        let (mut reader, mut tally) = (trace::Reader::open(file)?, Tally::default());
        while let Some(record) = reader.next() {
            self.add_record(&record?, reader.catalogue(), &mut tally)?;
        }
        let (header, catalogue) = (reader.header(), reader.catalogue());
        let gaps = tally.gaps.describe(reader.condition(), catalogue);
        self.warnings.extend(gaps.iter().map(|gap| format!("{}: {gap}", header.title())));
        for (id, durations) in tally.calls {
            let operation = catalogue.operation(id);
            let domain = operation.map(|operation| operation.domain).unwrap_or_default();
            let name = catalogue.operation_name(id);
            self.calls.entry(domain).or_default().entry(name).or_default().merge(durations);
        }
        for ((id, status), count) in tally.unsuccessful {
            *self.unsuccessful.entry(format!("{}: {status}", catalogue.operation_name(id))).or_default() +=
                count;
        }
        for (id, durations) in tally.kernels {
            self.kernels.entry(catalogue.demangled_name(id)).or_default().merge(durations);
        }
        self.processes.push(Process {
            header: header.clone(),
            runtime: tally.runtime,
            elapsed: tally.extent.and_then(Span::duration),
            devices: finish_devices(tally.devices, tally.busy, catalogue)?,
        });
        Ok(())
    }

    fn add_record(&mut self, record: &Record, catalogue: &Catalogue, tally: &mut Tally) -> Result<(), Error> {
        tally.gaps.observe(record);
        let span = record.span().filter(|span| span.flaw().is_none());
        if let Some(span) = span {
            let extent = tally.extent.get_or_insert(span);
            *extent = Span { start: extent.start.min(span.start), end: extent.end.max(span.end) };
        }
        match record {
            Record::Call(call) => {
                tally.calls.entry(call.operation).or_default().add(call.span);
                if call.result != 0
                    && let Some(status) = catalogue.status(call)
                {
                    *tally.unsuccessful.entry((call.operation, status)).or_default() += 1;
                }
            }
            Record::Marker(marker) => self.add_marker(&marker.text, marker.span),
            Record::Dispatch(dispatch) => {
                tally.kernels.entry(dispatch.kernel).or_default().add(dispatch.work.span);
                tally.devices.entry(dispatch.packet.agent).or_default().kernels += 1;
            }
            Record::Copy(copy) => {
                self.copies.entry(copy.direction).or_default().add(copy.bytes, copy.work.span);
                tally.devices.entry(record.agent().unwrap_or(copy.source)).or_default().copies += 1;
            }
            Record::Memset(memset) => self.memsets.add(memset.bytes, memset.work.span),
            Record::Runtime(runtime) => tally.runtime = Some(runtime.library.clone()),
            // A barrier only waits.
            Record::Barrier(_) => return Ok(()),
            _ => {}
        }
        match record.agent().zip(span) {
            Some((agent, span)) => tally.busy.push([agent.0.into(), span.start.0, span.end.0], &()),
            None => Ok(()),
        }
    }

    fn add_marker(&mut self, text: &Name, span: Span) {
        /// Programs put counters in their markers' texts, so there can be as many texts as markers.
        const MAX_TEXTS: usize = 10_000;
        let has_row = self.markers.len() < MAX_TEXTS || self.markers.contains_key(text);
        let row = if has_row { text.clone() } else { "(markers with further texts)".into() };
        self.markers.entry(row).or_default().add(span);
    }

    pub(super) fn add_truth(&mut self, file: &Path) -> Result<(), Error> {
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
                truth::Record::End(end) if end.reason == truth::EndReason::Stall => {
                    "deadlock, at which the mock ended the program".to_owned()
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
        self.bytes += bytes as f64;
        self.timed_bytes += measured(span).map_or(0.0, |_| bytes as f64);
    }
}

/// Every GPU, idle or not, and any other agent that did work, with its name and busy time.
fn finish_devices(
    mut devices: BTreeMap<AgentId, Device>,
    busy: Sorter<3>,
    catalogue: &Catalogue,
) -> Result<Vec<Device>, Error> {
    let mut coverage = BTreeMap::<AgentId, Coverage>::new();
    for entry in busy.finish()? {
        let ([agent, start, end], ()) = entry?;
        coverage.entry(AgentId(agent as u32)).or_default().add(start, end);
    }
    let gpus = catalogue.agents().filter(|agent| agent.kind == AgentKind::Gpu).map(|agent| agent.id);
    gpus.chain(coverage.keys().copied()).for_each(|id| _ = devices.entry(id).or_default());
    let finish = |(id, device)| {
        let mut name = catalogue.agent_name(id);
        let names = catalogue.agent(id).into_iter().flat_map(|agent| [&agent.name, &agent.product]);
        name.extend(names.filter(|part| !part.is_empty()).map(|part| format!("  {part}")));
        Device { name, busy: coverage.get(&id).map_or(0, |covered| covered.nanos), ..device }
    };
    Ok(devices.into_iter().map(finish).collect())
}
