//! A small trace, and the ways out to the two formats and back.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hsalab_formats::export::Exported;
use hsalab_formats::trace::*;
use hsalab_formats::*;
use tempfile::{TempDir, tempdir};

use crate::sample::{call, header, save};

pub const CPU: AgentId = AgentId(0);
pub const GPU: AgentId = AgentId(1);

pub fn definitions(kernel: Name) -> Vec<Record> {
    let function = |id, name: &str, group: &str| {
        let domain = if name.starts_with("hsa_") { Domain::Hsa } else { Domain::Hip };
        let operation = Operation::default().id(OperationId(id)).name(name.into()).group(group.into());
        operation.domain(domain).returns(Returns::Status).into()
    };
    let gpu = Agent::default().id(GPU).kind(AgentKind::Gpu).node(NodeId(4)).name("gfx90a".into());
    let gpu = gpu.product("AMD Instinct MI210".into()).memory(64 << 30).compute_units(104).simds_per_unit(4);
    vec![
        function(1, "hsa_init", "core"),
        function(2, "hsa_amd_memory_async_copy", "amd"),
        function(3, "hipLaunchKernel", "runtime"),
        StatusName::default().domain(Domain::Hsa).name("HSA_STATUS_SUCCESS".into()).into(),
        Agent::default().id(CPU).kind(AgentKind::Cpu).name("AMD EPYC 7763".into()).clock_mhz(2450).into(),
        gpu.waves_per_unit(32)
            .wavefront_size(64)
            .max_workgroup_size(1024)
            .lds_size(65536)
            .clock_mhz(1700)
            .into(),
        Kernel::default().id(KernelId(9)).name(kernel).vgprs(Some(8)).agprs(Some(4)).sgprs(Some(16)).into(),
    ]
}

pub fn work(id: u64, parent: u64, span: Span) -> Work {
    Work::default().id(CorrelationId(id)).parent(Some(CorrelationId(parent))).thread(ThreadId(7)).span(span)
}

pub fn dispatch(work: Work) -> Dispatch {
    let packet = Packet::default().agent(GPU).queue(QueueId(2)).index(work.id.0);
    Dispatch::default()
        .work(work)
        .packet(packet)
        .kernel(KernelId(9))
        .grid([1024, 2, 16])
        .workgroup([64, 1, 1])
}

pub fn range(id: u64, text: Name, span: Span) -> Marker {
    Marker::default()
        .id(CorrelationId(id))
        .thread(ThreadId(7))
        .kind(MarkerKind::ThreadRange)
        .text(text)
        .span(span)
}

/// One or two of everything.
pub fn small() -> Vec<Record> {
    let upload = Copy::default().direction(Direction::HostToDevice).source(CPU).destination(GPU).bytes(4096);
    let block =
        Allocation::default().kind(AllocationKind::Allocate).agent(Some(GPU)).address(Address(0x7f00));
    let events = [
        call(1, Span::new(1000, 1100)).into(),
        call(3, Span::new(1300, 1400)).operation(OperationId(2)).into(),
        upload.work(work(4, 3, Span::new(1450, 1900))).into(),
        call(5, Span::new(2000, 2100)).operation(OperationId(3)).into(),
        dispatch(work(6, 5, Span::new(2200, 2300))).lds_size(512).scratch_size(24).into(),
        dispatch(work(7, 5, Span::new(2300, 2600))).into(),
        Barrier::default().work(work(8, 5, Span::new(2600, 2700))).into(),
        block.bytes(4096).span(Span::new(1010, 1020)).into(),
        range(2, "step 1".into(), Span::new(1200, 3000)).into(),
    ];
    [definitions("_Z5saxpyfPKf".into()), events.into()].concat()
}

fn exported<T>(processes: &[(Header, &[Record])], export: impl FnOnce(&Folder) -> T) -> T {
    let input = tempdir().unwrap();
    for (header, records) in processes {
        save(input.path(), header, &[records, &[End::default().into()][..]].concat());
    }
    export(&Folder::open(input.path()).unwrap())
}

pub fn csv_of_all(processes: &[(Header, &[Record])]) -> (TempDir, Exported) {
    let output = tempdir().unwrap();
    let exported = exported(processes, |folder| export::csv(folder, output.path()).unwrap());
    (output, exported)
}

pub fn atp_of_all(processes: &[(Header, &[Record])]) -> (String, Exported) {
    let mut file = Vec::new();
    let exported = exported(processes, |folder| export::atp(folder, &mut file).unwrap());
    (String::from_utf8(file).unwrap(), exported)
}

pub fn csv_of(records: &[Record]) -> (TempDir, Exported) {
    csv_of_all(&[(header(7), records)])
}

pub fn atp_of(records: &[Record]) -> (String, Exported) {
    atp_of_all(&[(header(7), records)])
}

/// The text of each file in a folder, by name.
pub fn files(folder: &Path) -> BTreeMap<String, String> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.file_name().unwrap().to_str().unwrap().into(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// One process of an imported trace.
#[derive(Debug)]
pub struct Imported {
    pub header: Header,
    pub records: Vec<Record>,
    pub catalogue: Catalogue,
    /// Those of the whole trace.
    pub notes: String,
}

/// The records of one kind.
macro_rules! all {
    ($records:expr, $kind:ident) => {
        Vec::from_iter($records.iter().filter_map(|record| match record {
            hsalab_formats::trace::Record::$kind(found) => Some(found.to_owned()),
            _ => None,
        }))
    };
}
pub(crate) use all;

impl Imported {
    pub fn is_truncated(&self) -> bool {
        all!(self.records, Loss).iter().any(|loss| loss.cause == LossCause::SourceTruncated)
    }

    pub fn ends(&self, copy: &Copy) -> [String; 2] {
        [copy.source, copy.destination].map(|agent| self.catalogue.agent_name(agent))
    }
}

pub fn import_all(path: &Path) -> Result<Vec<Imported>, String> {
    let folder = import::open(path).map_err(|error| error.to_string())?;
    let read = |file: &&Path| {
        let mut reader = Reader::open(file).unwrap();
        let records = reader.by_ref().collect::<Result<_, _>>().unwrap();
        let (header, notes) = (reader.header().clone(), folder.notes().join("\n"));
        Imported { header, records, catalogue: reader.into_catalogue(), notes }
    };
    Ok(folder.trace_files().unwrap().iter().map(read).collect())
}

pub fn import_files(files: &[(&str, &[u8])]) -> Result<Vec<Imported>, String> {
    let folder = tempdir().unwrap();
    files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
    import_all(&folder.path().join(if let [(only, _)] = files { only } else { "" }))
}

/// The first process of a file whose name says nothing.
pub fn import(content: impl AsRef<[u8]>) -> Result<Imported, String> {
    Ok(import_files(&[("file", content.as_ref())])?.remove(0))
}
