//! rocprofv3's CSV tables, as it writes them or as a spreadsheet saves them.

mod agents;
mod device;
mod host;
mod layout;
mod quotes;
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use layout::Kind;
use table::Table;

use super::builder::ProcessId;
use super::{Builder, Source, refusal};
use crate::sheet::Sheet;
use crate::{Error, Header, Name, short_sort};

/// What follows the prefix in the names of rocprofv3's files.
const FILE_NAMES: [&str; 10] = [
    "hsa_",
    "hip_",
    "marker_api",
    "rccl_api",
    "rocdecode_api",
    "rocjpeg_api",
    "kernel_trace",
    "memory_copy",
    "memory_allocation",
    "agent_info",
];

/// Whether a file whose text begins with `head` is one of the tables.
pub(super) fn recognises(head: &[u8]) -> bool {
    let first = Sheet::new(head, |row| Kind::of(row).is_some()).ok().and_then(|mut sheet| sheet.next());
    matches!(first, Some(Ok(row)) if Kind::of(&row).is_some())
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

/// The files with one prefix. Only the tables of calls say which process a row is of.
struct Group {
    host: Name,
    named_pid: Option<u32>,
    processes: BTreeMap<u32, ProcessId>,
}

impl Group {
    fn new(host: &OsStr, prefix: &str) -> Self {
        Self {
            host: host.into(),
            named_pid: prefix[..digits(prefix)].parse().ok(),
            processes: BTreeMap::new(),
        }
    }

    /// Reads `tables`, which are in the order of their kinds.
    fn read(mut self, tables: &[(Kind, &Source)], builder: &mut Builder) -> Result<(), Error> {
        let (mut listed, mut truncated) = (agents::Listed::default(), Vec::new());
        for &(_, source) in tables {
            let is_cut =
                self.read_table(source, &mut listed, builder).map_err(|error| source.blame(error))?;
            truncated.extend((is_cut || source.was_cut()).then_some(source));
        }
        for &process in self.processes.values() {
            listed.complete(builder.definitions(process))?;
        }
        let Some((first, others)) = truncated.split_first() else { return Ok(()) };
        if self.processes.is_empty() {
            self.process(None, first, builder)?;
        }
        // Messages about a process name one file, which must not be a whole one.
        for &process in self.processes.values() {
            let process = builder.process(process);
            (process.is_truncated, process.source) = (true, first.path().to_owned());
        }
        others.iter().for_each(|other| builder.note(other, "this file is truncated too"));
        Ok(())
    }

    /// Returns whether the file is truncated.
    fn read_table(
        &mut self,
        source: &Source,
        listed: &mut agents::Listed,
        builder: &mut Builder,
    ) -> Result<bool, Error> {
        let mut table = Table::open(source)?;
        match table.kind() {
            Kind::Agents => table.each(|cells| listed.add(cells))?,
            Kind::Calls => table.each(|cells| {
                let process = self.process(host::pid(cells)?, source, builder)?;
                host::read(cells, process, builder)
            })?,
            _ => {
                let process = self.process(None, source, builder)?;
                device::read(&mut table, listed, process, builder)?;
            }
        }
        table.doubts().for_each(|doubt| builder.note(source, &doubt));
        Ok(table.is_truncated())
    }

    /// Rows that name no process are of the only one, or else of the one in the file's name.
    fn process(
        &mut self,
        pid: Option<u32>,
        source: &Source,
        builder: &mut Builder,
    ) -> Result<ProcessId, Error> {
        let only = self.processes.keys().next().copied().filter(|_| self.processes.len() == 1);
        let pid = pid.or(only).or(self.named_pid).unwrap_or(0);
        if let Some(&process) = self.processes.get(&pid) {
            return Ok(process);
        }
        let process = builder.add_process(source, Header::default().host(self.host.clone()).pid(pid))?;
        self.processes.insert(pid, process);
        Ok(process)
    }
}
