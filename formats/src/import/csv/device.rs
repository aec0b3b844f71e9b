//! The rows of kernels, copies and allocations.

use super::agents::Listed;
use super::layout::{Column, Kind};
use super::table::Cells;
use crate::import::builder::{Builder, Definitions, ProcessId, UNNUMBERED};
use crate::trace::{AgentKind, Allocation, AllocationKind, Copy, Direction, Dispatch, Packet, Record, Work};
use crate::{Address, CorrelationId, Error, Handle, KernelId, QueueId, ThreadId, rocprofiler};

pub(super) fn read(
    kind: Kind,
    cells: Cells<'_>,
    agents: &Listed,
    process: ProcessId,
    builder: &mut Builder,
) -> Result<(), Error> {
    let definitions = builder.definitions(process);
    let record: Record = match kind {
        Kind::Kernels => dispatch(cells, agents, definitions)?.into(),
        Kind::Copies => copy(cells, agents, definitions)?.into(),
        _ => allocation(cells, agents, definitions)?.into(),
    };
    builder.push(process, record)
}

fn work(cells: Cells<'_>) -> Result<Work, Error> {
    Ok(Work::default()
        .parent(cells.optional(Column::Correlation)?.map(CorrelationId))
        .thread(ThreadId(cells.number(Column::Thread)?))
        .span(cells.span()?)
        .stream(cells.optional(Column::Stream)?.filter(|&stream| stream != 0).map(Handle)))
}

fn dispatch(cells: Cells<'_>, agents: &Listed, definitions: &mut Definitions) -> Result<Dispatch, Error> {
    let size = |column| Ok::<_, Error>(cells.optional(column)?.unwrap_or(1));
    let packet = Packet::default()
        .agent(agents.agent(cells, Column::Agent, AgentKind::Gpu, definitions)?)
        .queue(QueueId(cells.number(Column::Queue)?))
        .index(cells.optional(Column::Dispatch)?.unwrap_or(UNNUMBERED));
    Ok(Dispatch::default()
        .work(work(cells)?)
        .packet(packet)
        .kernel(kernel(cells, definitions)?)
        .grid([size(Column::GridX)?, size(Column::GridY)?, size(Column::GridZ)?])
        .workgroup([size(Column::WorkgroupX)?, size(Column::WorkgroupY)?, size(Column::WorkgroupZ)?])
        .lds_size(cells.number(Column::Lds)?)
        .scratch_size(cells.number(Column::Scratch)?))
}

fn kernel(cells: Cells<'_>, definitions: &mut Definitions) -> Result<KernelId, Error> {
    let name = cells.name(Column::KernelName);
    let name = rocprofiler::kernel_name(name.as_bytes());
    let kernel = match cells.optional(Column::Kernel)?.map(KernelId) {
        // With `--kernel-rename`, one id has several names.
        Some(id) if definitions.numbered_kernel(id, name)?.name.as_bytes() == name => {
            definitions.numbered_kernel(id, name)?
        }
        _ => definitions.kernel(name)?,
    };
    kernel.vgprs = cells.optional(Column::Vgprs)?;
    kernel.agprs = cells.optional(Column::Agprs)?;
    kernel.sgprs = cells.optional(Column::Sgprs)?;
    Ok(kernel.id)
}

fn copy(cells: Cells<'_>, agents: &Listed, definitions: &mut Definitions) -> Result<Copy, Error> {
    use AgentKind::{Cpu, Gpu, Unknown};
    let (from, to) = match cells.word(Column::Direction).trim_start_matches("memorycopy") {
        "hosttodevice" => (Cpu, Gpu),
        "devicetohost" => (Gpu, Cpu),
        "devicetodevice" => (Gpu, Gpu),
        "hosttohost" => (Cpu, Cpu),
        "none" => (Unknown, Unknown),
        _ => return Err(cells.refuse(Column::Direction, "is no direction of a copy")),
    };
    Ok(Copy::default()
        .work(work(cells)?)
        .direction(Direction::between(from, to))
        .source(agents.agent(cells, Column::Source, from, definitions)?)
        .destination(agents.agent(cells, Column::Destination, to, definitions)?)
        .bytes(cells.number(Column::Bytes)?))
}

fn allocation(cells: Cells<'_>, agents: &Listed, definitions: &mut Definitions) -> Result<Allocation, Error> {
    let kind = match cells.word(Column::Operation) {
        word if word.ends_with("free") => AllocationKind::Free,
        word if word.ends_with("allocate") => AllocationKind::Allocate,
        word if word.ends_with("none") || cells.is_null(Column::Operation) => AllocationKind::Unknown,
        _ => return Err(cells.refuse(Column::Operation, "neither allocates nor frees")),
    };
    let agent = match cells.text(Column::Agent) {
        // `rocpd convert` gives a free a quote for its agent.
        [] | b"\"" => None,
        _ => Some(agents.agent(cells, Column::Agent, AgentKind::Unknown, definitions)?),
    };
    let address = match cells.text(Column::Address) {
        [b'0', b'x' | b'X', digits @ ..] => u64::from_str_radix(&String::from_utf8_lossy(digits), 16)
            .map_err(|_| cells.refuse(Column::Address, "is not an address"))?,
        _ => cells.number(Column::Address)?,
    };
    let Work { parent, thread, span, .. } = work(cells)?;
    Ok(Allocation {
        parent,
        thread,
        kind,
        span,
        agent,
        address: Address(address),
        bytes: cells.number(Column::Bytes)?,
    })
}
