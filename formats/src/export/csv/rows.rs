//! Each record as a row of its table.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::agents::Numbers;
use super::statistics::{self, Durations, Statistics};
use super::table::Table;
use crate::export::Scanned;
use crate::export::omissions::Omissions;
use crate::sheet::cell::quoted;
use crate::trace::{
    Allocation, AllocationKind, Call, Copy, Direction, Dispatch, Domain, MarkerKind, Operation, Record,
    Returns, Work,
};
use crate::{CorrelationId, Error, KernelId, OperationId, Origin, Span, ThreadId, rocprofiler};

const API_COLUMNS: &str = "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp";
const KERNEL_COLUMNS: &str = "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name \
    Correlation_Id Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count \
    SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y Grid_Size_Z";
const COPY_COLUMNS: &str = "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id Start_Timestamp End_Timestamp";
const ALLOCATION_COLUMNS: &str =
    "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp";

#[derive(Clone, Copy)]
enum Subject {
    Hsa,
    Hip,
    Markers,
    Rccl,
    RocDecode,
    RocJpeg,
    Kernels,
    Copies,
    Allocations,
}

/// In the order of [`Subject`]: the name in file names, the name in `domain_stats`, and the columns.
const SUBJECTS: [(&str, &str, &str); 9] = [
    ("hsa_api", "HSA_API", API_COLUMNS),
    ("hip_api", "HIP_API", API_COLUMNS),
    ("marker_api", "MARKER_API", API_COLUMNS),
    ("rccl_api", "RCCL_API", API_COLUMNS),
    ("rocdecode_api", "ROCDECODE_API", API_COLUMNS),
    ("rocjpeg_api", "ROCJPEG_API", API_COLUMNS),
    ("kernel", "KERNEL_DISPATCH", KERNEL_COLUMNS),
    ("memory_copy", "MEMORY_COPY", COPY_COLUMNS),
    ("memory_allocation", "MEMORY_ALLOCATION", ALLOCATION_COLUMNS),
];

/// The tables of one process.
pub(super) struct Rows<'a> {
    prefix: &'a Path,
    scanned: &'a Scanned,
    omissions: &'a mut Omissions,
    tables: [(Table, Statistics); 9],
    /// The cells of the names met so far.
    functions: BTreeMap<OperationId, Rc<str>>,
    kernels: BTreeMap<KernelId, Rc<str>>,
    agents: Numbers,
    dispatches: u64,
}

impl<'a> Rows<'a> {
    pub(super) fn new(prefix: &'a Path, scanned: &'a Scanned, omissions: &'a mut Omissions) -> Self {
        let tables = SUBJECTS.map(|(name, _, columns)| {
            (Table::new(prefix, &format!("{name}_trace"), columns), Statistics::new())
        });
        let (functions, kernels, dispatches) = Default::default();
        let agents = Numbers::new(&scanned.catalogue);
        Self { prefix, scanned, omissions, tables, functions, kernels, agents, dispatches }
    }

    pub(super) fn write(&mut self, record: &Record) -> Result<(), Error> {
        match record {
            Record::Call(call) => self.call(call)?,
            Record::Marker(marker) => {
                // A range that any thread may end has thread 0 in rocprofv3.
                let thread =
                    if marker.kind == MarkerKind::ProcessRange { ThreadId(0) } else { marker.thread };
                let place = (thread, marker.id, marker.span);
                self.api(Subject::Markers, "MARKER_CORE_API", &quoted(&marker.text), place)?;
            }
            Record::Dispatch(dispatch) => self.dispatch(dispatch)?,
            Record::Copy(copy) => self.copy(copy)?,
            Record::Allocation(allocation) => self.allocation(allocation)?,
            Record::Barrier(_) => self.omissions.add("barriers"),
            Record::Memset(_) => self.omissions.add("memsets"),
            Record::CodeObject(_) => self.omissions.add("code object events"),
            Record::CallDetails(details) if !details.arguments.is_empty() => {
                self.omissions.add("calls' argument lists")
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes the statistics, and returns the paths of all files.
    pub(super) fn finish(self) -> Result<Vec<PathBuf>, Error> {
        let (mut paths, mut domains) = (Vec::new(), Statistics::new());
        for ((name, domain, _), (table, statistics)) in SUBJECTS.into_iter().zip(self.tables) {
            paths.extend(table.finish()?);
            domains.add(&quoted(&domain.into()), statistics.all())?;
            paths.extend(statistics.write(Table::new(
                self.prefix,
                &format!("{name}_stats"),
                statistics::COLUMNS,
            ))?);
        }
        paths.extend(domains.write(Table::new(self.prefix, "domain_stats", statistics::COLUMNS))?);
        Ok(paths)
    }

    fn row(
        &mut self,
        subject: Subject,
        name: &str,
        span: Span,
        cells: fmt::Arguments<'_>,
    ) -> Result<(), Error> {
        let (table, statistics) = &mut self.tables[subject as usize];
        statistics.add(name, Durations::of(span))?;
        table.row(cells)
    }

    fn call(&mut self, call: &Call) -> Result<(), Error> {
        let operation = self.scanned.catalogue.operation(call.operation);
        let Some((operation, (subject, domain))) = operation.zip(operation.and_then(domain_of)) else {
            self.omissions.add("calls of other APIs");
            return Ok(());
        };
        if self.scanned.catalogue.is_status_unknown(call) {
            self.omissions.add("marks of calls whose status is unknown");
        } else if operation.returns == Returns::Status && call.result != 0 {
            self.omissions.add("failed calls' statuses");
        }
        let name =
            self.functions.entry(operation.id).or_insert_with(|| quoted(&operation.name).into()).clone();
        self.api(subject, domain, &name, (call.thread, call.id, call.span))
    }

    fn api(
        &mut self,
        subject: Subject,
        domain: &str,
        name: &str,
        (thread, id, span): (ThreadId, CorrelationId, Span),
    ) -> Result<(), Error> {
        let (pid, Span { start, end }) = (self.scanned.header.pid, span);
        self.row(subject, name, span, format_args!("\"{domain}\",{name},{pid},{thread},{id},{start},{end}"))
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<(), Error> {
        let Dispatch {
            work,
            packet,
            kernel,
            grid: [x, y, z],
            workgroup: [wx, wy, wz],
            lds_size,
            scratch_size,
        } = *dispatch;
        let catalogue = &self.scanned.catalogue;
        let name =
            self.kernels.entry(kernel).or_insert_with(|| quoted(&catalogue.demangled_name(kernel)).into());
        let name = Rc::clone(name);
        let registers = catalogue.kernel(kernel).map(|kernel| [kernel.vgprs, kernel.agprs, kernel.sgprs]);
        let [vgprs, agprs, sgprs] = registers.unwrap_or_default().map(Option::unwrap_or_default);
        self.dispatches += 1;
        // What came from rocprofv3 has its `Dispatch_Id` as the packet's index.
        let is_numbered =
            matches!(self.scanned.header.origin, Some(Origin::RocprofCsv | Origin::RocprofJson));
        let number = if is_numbered { packet.index } else { self.dispatches };
        let (agent, queue, thread) = (self.agents.of(packet.agent), packet.queue, work.thread);
        let (stream, call, Span { start, end }) = shared_cells(&work);
        let cells = format_args!(
            "\"KERNEL_DISPATCH\",\"Agent {agent}\",{queue},{stream},{thread},{number},{kernel},{name},{call},\
             {start},{end},{lds_size},{scratch_size},{vgprs},{agprs},{sgprs},{wx},{wy},{wz},{x},{y},{z}"
        );
        self.row(Subject::Kernels, &name, work.span, cells)
    }

    fn copy(&mut self, copy: &Copy) -> Result<(), Error> {
        let (work, source, destination) =
            (copy.work, self.agents.of(copy.source), self.agents.of(copy.destination));
        let name = match copy.direction {
            Direction::HostToDevice => "\"MEMORY_COPY_HOST_TO_DEVICE\"",
            Direction::DeviceToHost => "\"MEMORY_COPY_DEVICE_TO_HOST\"",
            Direction::DeviceToDevice => "\"MEMORY_COPY_DEVICE_TO_DEVICE\"",
            Direction::HostToHost => "\"MEMORY_COPY_HOST_TO_HOST\"",
            Direction::Unknown => "\"MEMORY_COPY_NONE\"",
        };
        if copy.bytes > 0 {
            self.omissions.add("copies' sizes");
        }
        let (stream, call, Span { start, end }) = shared_cells(&work);
        let cells = format_args!(
            "\"MEMORY_COPY\",{name},{stream},\"Agent {source}\",\"Agent {destination}\",{call},{start},{end}"
        );
        self.row(Subject::Copies, name, work.span, cells)
    }

    fn allocation(&mut self, allocation: &Allocation) -> Result<(), Error> {
        let Allocation { span: span @ Span { start, end }, bytes, .. } = *allocation;
        let name = match allocation.kind {
            AllocationKind::Allocate => "\"MEMORY_ALLOCATION_ALLOCATE\"",
            AllocationKind::Free => "\"MEMORY_ALLOCATION_FREE\"",
            AllocationKind::Unknown => "\"MEMORY_ALLOCATION_NONE\"",
        };
        let agent =
            allocation.agent.map(|agent| format!("Agent {}", self.agents.of(agent))).unwrap_or_default();
        let (address, call) = (allocation.address.0, allocation.parent.unwrap_or_default());
        let cells = format_args!(
            "\"MEMORY_ALLOCATION\",{name},\"{agent}\",{bytes},\"{address:#018x}\",{call},{start},{end}"
        );
        self.row(Subject::Allocations, name, span, cells)
    }
}

/// The stream, the submitting call and the times. rocprofv3 has 0 for no stream and for no call.
fn shared_cells(work: &Work) -> (u64, CorrelationId, Span) {
    (work.stream.unwrap_or_default().0, work.parent.unwrap_or_default(), work.span)
}

fn domain_of(operation: &Operation) -> Option<(Subject, &'static str)> {
    let subject = match operation.domain {
        Domain::Hsa => Subject::Hsa,
        Domain::Hip => Subject::Hip,
        Domain::Marker => Subject::Markers,
        Domain::Rccl => Subject::Rccl,
        Domain::RocDecode => Subject::RocDecode,
        Domain::RocJpeg => Subject::RocJpeg,
        Domain::Unknown => return None,
    };
    Some((subject, rocprofiler::category(operation)))
}
