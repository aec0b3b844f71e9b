//! The CSV tables of rocprofv3, `rocpd convert` and rocprof v1, as they write them or as a spreadsheet saves them.

mod agents;
mod device;
mod host;
mod layout;
mod quotes;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use agents::Listed;
use layout::{Column, Kind};
use table::{Cells, Table};

use super::builder::{MAX_PROCESSES, ProcessId};
use super::{Builder, Source, refusal};
use crate::sheet::Sheet;
use crate::{Error, Header, Name, Origin, short_sort};

const MAX_GUID: usize = 256;
/// What follows the prefix in the names of rocprofv3's files.
const FILE_NAMES: [&str; 11] = [
    "hsa_",
    "hip_",
    "marker_api",
    "rccl_api",
    "rocdecode_api",
    "rocjpeg_api",
    "regions_trace",
    "kernel_trace",
    "memory_copy",
    "memory_allocation",
    "agent_info",
];

/// Whose table a file is, if its text begins with `head` and it is one.
pub(super) fn origin(head: &[u8]) -> Option<Origin> {
    let first = Sheet::new(head, |row| Kind::of(row).is_some()).ok().and_then(|mut sheet| sheet.next());
    let header = first?.ok().filter(|row| Kind::of(row).is_some())?;
    Some(if layout::is_rocprof_v1(&header) { Origin::RocprofV1Csv } else { Origin::RocprofCsv })
}

/// Reads all tables of a folder, which may be of several processes.
pub(super) fn read(sources: &[Source], builder: &mut Builder) -> Result<(), Error> {
    let mut groups = BTreeMap::<_, Vec<(Kind, &Source)>>::new();
    let mut kinds = BTreeSet::new();
    for source in sources {
        let kind = Table::open(source).map_err(|error| source.blame(error))?.kind();
        kinds.insert(kind);
        match kind {
            Kind::Statistics => {}
            Kind::Counters => builder.note(source, "left out: it holds hardware counters"),
            Kind::Other => {
                builder.note(source, "left out: not a table of calls, kernels, copies or allocations")
            }
            _ => groups
                .entry((source.path().parent(), prefix(source.path())))
                .or_default()
                .push((kind, source)),
        }
    }
    if !kinds.iter().any(|kind| kind.has_records()) {
        return Err(no_records(&kinds));
    }
    let folders: BTreeSet<_> = groups.keys().map(|&(folder, _)| folder).collect();
    for ((folder, prefix), mut tables) in groups {
        // rocprofv3 gives each host a folder.
        let host = folder.filter(|_| folders.len() > 1).and_then(Path::file_name).unwrap_or_default();
        short_sort::by_key(&mut tables, |&(kind, _)| kind);
        Group::new(host, &prefix).read(&tables, builder)?;
    }
    Ok(())
}

fn no_records(kinds: &BTreeSet<Kind>) -> Error {
    if kinds.contains(&Kind::Counters) {
        return refusal(
            "holds hardware counters, and no trace; record one with `rocprofv3 --kernel-trace`, or with `rocprof --timestamp on`",
        );
    }
    let content = match kinds {
        _ if kinds.contains(&Kind::Statistics) => "only statistics",
        _ if kinds.contains(&Kind::Agents) => "only a list of agents",
        _ => "no table of calls or device work (with a column Function, Kernel_Name, Direction or Address)",
    };
    refusal(format!("holds {content}, and no trace; name rocprofv3's *_trace.csv files or their folder"))
}

/// The part of a file's name that the files of one process share: by default, its id.
fn prefix(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let end = FILE_NAMES.iter().filter_map(|known| name.rfind(known)).max();
    name[..end.unwrap_or_else(|| digits(&name))].trim_end_matches(['_', '-', '.', ' ']).to_owned()
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// The files with one prefix. `rocpd convert` puts all processes in them, each under its `Guid`.
struct Group {
    host: Name,
    named_pid: Option<u32>,
    /// By `Guid`, which is empty if the tables have none.
    runs: BTreeMap<Vec<u8>, Run>,
}

/// The rows with one `Guid`. Most tables of device work do not say which process a row is of.
#[derive(Default)]
struct Run {
    listed: Listed,
    processes: BTreeMap<u32, ProcessId>,
}

impl Group {
    fn new(host: &OsStr, prefix: &str) -> Self {
        Self { host: host.into(), named_pid: prefix[..digits(prefix)].parse().ok(), runs: BTreeMap::new() }
    }

    /// Reads `tables`, which are in the order of their kinds.
    fn read(mut self, tables: &[(Kind, &Source)], builder: &mut Builder) -> Result<(), Error> {
        let mut truncated = Vec::new();
        for &(_, source) in tables {
            let is_cut = self.read_table(source, builder).map_err(|error| source.blame(error))?;
            truncated.extend((is_cut || source.was_cut()).then_some(source));
        }
        for run in self.runs.values() {
            run.processes
                .values()
                .try_for_each(|&process| run.listed.complete(builder.definitions(process)))?;
        }
        let Some((first, others)) = truncated.split_first() else { return Ok(()) };
        if self.has_no_process() {
            self.process(&[], None, first, builder)?;
        }
        // Messages about a process name one file, which must not be a whole one.
        for &process in self.runs.values().flat_map(|run| run.processes.values()) {
            let process = builder.process(process);
            (process.is_truncated, process.source) = (true, first.path().to_owned());
        }
        others.iter().for_each(|other| builder.note(other, "this file is truncated too"));
        Ok(())
    }

    /// Returns whether the file is truncated.
    fn read_table(&mut self, source: &Source, builder: &mut Builder) -> Result<bool, Error> {
        let mut table = Table::open(source)?;
        let kind = table.kind();
        table.each(|cells| self.read_row(kind, cells, source, builder))?;
        // A table of device work without rows still stands for a process.
        if kind > Kind::Calls && self.has_no_process() {
            self.process(&[], None, source, builder)?;
        }
        table.doubts().for_each(|doubt| builder.note(source, &doubt));
        Ok(table.is_truncated())
    }

    fn read_row(
        &mut self,
        kind: Kind,
        cells: Cells<'_>,
        source: &Source,
        builder: &mut Builder,
    ) -> Result<(), Error> {
        let guid = cells.text(Column::Guid);
        if kind == Kind::Agents {
            return self.run(guid)?.listed.add(cells);
        }
        let process = self.process(guid, cells.optional(Column::Process)?, source, builder)?;
        match kind {
            Kind::Calls => host::read(cells, process, builder),
            _ => device::read(kind, cells, &self.run(guid)?.listed, process, builder),
        }
    }

    fn has_no_process(&self) -> bool {
        self.runs.values().all(|run| run.processes.is_empty())
    }

    fn run(&mut self, guid: &[u8]) -> Result<&mut Run, Error> {
        if self.runs.len() > MAX_PROCESSES || guid.len() > MAX_GUID {
            return Err(refusal(format!("has over the limit of {MAX_PROCESSES} Guids of {MAX_GUID} bytes")));
        }
        Ok(self.runs.entry(guid.to_vec()).or_default())
    }

    /// Rows that name no process are of the only one, or else of the one in the file's name.
    fn process(
        &mut self,
        guid: &[u8],
        pid: Option<u32>,
        source: &Source,
        builder: &mut Builder,
    ) -> Result<ProcessId, Error> {
        let (host, named_pid) = (self.host.clone(), self.named_pid);
        let processes = &mut self.run(guid)?.processes;
        let only = processes.keys().next().copied().filter(|_| processes.len() == 1);
        let pid = pid.or(only).or(named_pid).unwrap_or(0);
        if let Some(&process) = processes.get(&pid) {
            return Ok(process);
        }
        let process = builder.add_process(source, Header::default().host(host).pid(pid))?;
        processes.insert(pid, process);
        Ok(process)
    }
}
