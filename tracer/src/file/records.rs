//! The API's records, as the trace file has them. An agent's id there is its node's.

use hsalab_formats::trace::{self, Record};
use hsalab_formats::{self as formats, AgentId, ExternalId, KernelId, Name, Nanos, QueueId, Span};

use crate::abi::{self, sys::hsa_status_t};
use crate::{
    Activity, Agent, AgentKind, BarrierKind, Block, CodeObject, Direction, Dispatch, Hip, HipFunction,
    Kernel, Marker, MemoryCopy, Operation, OperationSet, QueueSlot, Runtime, Stream, StreamId, StreamKind,
    Times, Timestamp, Transfer, Work,
};

/// Stands for every kernel object that no frozen executable had.
const UNKNOWN_KERNEL: KernelId = KernelId(0);

/// The definitions of every HSA function and status.
pub(super) fn vocabulary() -> impl Iterator<Item = Record> {
    let status = |&(status, name): &(hsa_status_t, &str)| status_name(trace::Domain::Hsa, status.0, name);
    abi::Operation::ALL.iter().map(|&each| function(each).into()).chain(hsa_status_t::ALL.iter().map(status))
}

/// The definitions of a HIP release's functions and errors.
pub(super) fn hip_vocabulary(hip: &Hip) -> impl Iterator<Item = Record> {
    let function = |function: HipFunction| {
        // The compiler generates the calls of those that start with underscores.
        let group = if function.name().starts_with("__") { "compiler" } else { "runtime" };
        trace::Operation::default()
            .id(Operation::from(function).id_in_file())
            .name(function.name().into())
            .domain(trace::Domain::Hip)
            .returns(trace::Returns::Status)
            .group(group.into())
            .into()
    };
    let errors = hip.errors().map(|(code, name)| status_name(trace::Domain::Hip, code, name));
    hip.functions().map(function).chain(errors)
}

fn status_name(domain: trace::Domain, code: u32, name: &str) -> Record {
    trace::StatusName::default().domain(domain).code(code.into()).name(name.into()).into()
}

fn function(function: abi::Operation) -> trace::Operation {
    let returns = match function.return_type() {
        "()" => trace::Returns::Nothing,
        "hsa_status_t" => trace::Returns::Status,
        "hsa_signal_value_t" => trace::Returns::Signed,
        _ => trace::Returns::Unsigned,
    };
    trace::Operation::default()
        .id(Operation::from(function).id_in_file())
        .name(function.name().into())
        .domain(trace::Domain::Hsa)
        .returns(returns)
        .group(format!("{:?}", function.table()).to_lowercase().into())
}

pub(super) fn runtime(runtime: &Runtime, time: Timestamp) -> trace::Runtime {
    trace::Runtime::default()
        .time(Nanos(time.0))
        .library(runtime.library.as_deref().map(Name::from).unwrap_or_default())
        .release(runtime.release.map(|release| release.name().into()).unwrap_or_default())
        .newer_than_known(runtime.unknown_functions > 0)
        .unknown_functions(runtime.unknown_functions as u32)
        .harmless_functions(runtime.harmless_functions as u32)
}

pub(super) fn agent(agent: &Agent) -> trace::Agent {
    let kind = match agent.kind {
        AgentKind::Cpu => trace::AgentKind::Cpu,
        AgentKind::Gpu => trace::AgentKind::Gpu,
        AgentKind::Other => trace::AgentKind::Unknown,
    };
    trace::Agent::default()
        .id(AgentId(agent.node.0))
        .node(formats::NodeId(agent.node.0))
        .kind(kind)
        .index(agent.index)
        .uuid(agent.uuid.as_str().into())
        .name(agent.name.as_str().into())
        .product(agent.product.as_str().into())
        .memory(agent.properties.memory)
        .compute_units(agent.properties.compute_units)
        .simds_per_unit(agent.properties.simds_per_unit)
        .waves_per_unit(agent.properties.waves_per_unit)
        .wavefront_size(agent.properties.wavefront_size)
        .max_workgroup_size(agent.properties.max_workgroup_size)
        .lds_size(agent.properties.lds_size)
        .clock_mhz(agent.properties.clock_mhz)
}

pub(super) fn enablement(selected: &OperationSet, time: Timestamp) -> trace::Enablement {
    let mut enablement = trace::Enablement::default().time(Nanos(time.0));
    for operation in selected.iter() {
        match operation.in_file() {
            Some(activity) => enablement.activities.push(activity),
            None => enablement.operations.push(operation.id_in_file()),
        }
    }
    // The file has one word for all kinds of marker.
    enablement.activities.dedup();
    enablement
}

pub(super) fn queue(slot: &QueueSlot) -> trace::Queue {
    trace::Queue::default().id(QueueId(slot.queue)).agent(AgentId(slot.agent.0)).size(slot.queue_size)
}

#[inline]
pub(super) fn stream_id(id: StreamId) -> formats::Handle {
    formats::Handle(id.get())
}

pub(super) fn stream(id: StreamId, stream: Stream) -> trace::Stream {
    let definition = trace::Stream::default().id(stream_id(id));
    match stream.kind() {
        StreamKind::Null => definition.kind(trace::StreamKind::Null),
        StreamKind::PerThread(thread) => {
            definition.kind(trace::StreamKind::PerThread).thread(Some(formats::ThreadId(thread.0)))
        }
        StreamKind::Created => {
            definition.kind(trace::StreamKind::Created).handle(Some(formats::Handle(stream.0)))
        }
    }
}

#[inline]
pub(super) fn kernel_id(kernel: Option<&Kernel>) -> KernelId {
    kernel.map_or(UNKNOWN_KERNEL, |kernel| KernelId(kernel.id))
}

pub(super) fn kernel(kernel: Option<&Kernel>) -> trace::Kernel {
    let definition = trace::Kernel::default().id(kernel_id(kernel));
    let Some(kernel) = kernel else { return definition.name("(unknown kernel)".into()) };
    definition
        .name(kernel.name.as_str().into())
        .code_object(kernel.code_object.map(formats::Handle))
        .kernarg_size(kernel.kernarg_segment_size)
        .lds_size(kernel.group_segment_size)
        .scratch_size(kernel.private_segment_size)
        .sgprs(kernel.registers.map(|registers| registers.scalar))
        .vgprs(kernel.registers.map(|registers| registers.vector))
        .agprs(kernel.registers.map(|registers| registers.accumulation))
}

pub(super) fn marker(marker: &Marker) -> trace::Marker {
    let kind = marker.kind.in_file();
    trace::Marker::default()
        .id(formats::CorrelationId(marker.id.get()))
        .parent(marker.parent.map(|parent| formats::CorrelationId(parent.get())))
        .external(external(marker.external))
        .thread(formats::ThreadId(marker.thread.0))
        .kind(kind)
        .text((*marker.text).into())
        .span(span(marker.times))
        .left_open(marker.left_open)
}

/// All but its times.
#[inline(always)]
fn work(activity: &Activity) -> trace::Work {
    trace::Work::default()
        .id(formats::CorrelationId(activity.id.get()))
        .parent(Some(formats::CorrelationId(activity.parent.get())))
        .external(external(activity.external))
        .thread(formats::ThreadId(activity.thread.0))
        .stream(activity.stream_id.map(stream_id))
}

/// What [`activity`] gives, if that is a dispatch.
#[inline(always)]
pub(super) fn as_dispatch(activity: &Activity) -> Option<trace::Dispatch> {
    let Work::Dispatch(details @ Dispatch { transfer: None, .. }) = &activity.work else { return None };
    Some(dispatch(details).work(work(activity).span(span(activity.times?))))
}

pub(super) fn activity(activity: &Activity) -> Record {
    let work = work(activity);
    let Some(times) = activity.times else { return unfinished(activity, work).into() };
    let work = work.span(span(times));
    match &activity.work {
        Work::Dispatch(details) => match details.transfer {
            None => dispatch(details).work(work).into(),
            Some(Transfer::Fill(bytes)) => {
                trace::Memset::default().work(work).packet(packet(&details.slot)).bytes(bytes).into()
            }
            Some(Transfer::Copy(moved)) => copy(&moved).work(work).packet(Some(packet(&details.slot))).into(),
        },
        Work::Copy(details) => copy(details).work(work).into(),
        Work::Allocate(block) => allocation(block, &work).kind(trace::AllocationKind::Allocate).into(),
        Work::Free(block) => allocation(block, &work).kind(trace::AllocationKind::Free).into(),
        Work::Load(object) => code_object(object, &work).event(trace::CodeObjectEvent::Load).into(),
        Work::Unload(object) => code_object(object, &work).event(trace::CodeObjectEvent::Unload).into(),
        Work::Barrier(barrier) => {
            let kind = match barrier.kind {
                BarrierKind::And => trace::BarrierKind::And,
                BarrierKind::Or => trace::BarrierKind::Or,
                BarrierKind::Value => trace::BarrierKind::Value,
            };
            trace::Barrier::default().work(work).packet(packet(&barrier.slot)).kind(kind).into()
        }
    }
}

fn unfinished(activity: &Activity, work: trace::Work) -> trace::Unfinished {
    let record = trace::Unfinished::default().work(work).activity(activity.kind().in_file());
    let record = record.packet(activity.work.slot().map(packet));
    match &activity.work {
        Work::Dispatch(dispatch) => record.kernel(Some(kernel_id(dispatch.kernel.as_deref()))),
        Work::Copy(copy) => record.bytes(Some(copy.bytes)),
        _ => record,
    }
}

#[inline(always)]
fn dispatch(dispatch: &Dispatch) -> trace::Dispatch {
    trace::Dispatch::default()
        .packet(packet(&dispatch.slot))
        .kernel(kernel_id(dispatch.kernel.as_deref()))
        .grid(dispatch.grid)
        .workgroup(dispatch.workgroup.map(u32::from))
        .lds_size(dispatch.group_segment_size)
        .scratch_size(dispatch.private_segment_size)
}

fn copy(copy: &MemoryCopy) -> trace::Copy {
    let direction = match copy.direction {
        Direction::HostToHost => trace::Direction::HostToHost,
        Direction::HostToDevice => trace::Direction::HostToDevice,
        Direction::DeviceToHost => trace::Direction::DeviceToHost,
        Direction::DeviceToDevice => trace::Direction::DeviceToDevice,
    };
    trace::Copy::default()
        .direction(direction)
        .source(AgentId(copy.source.0))
        .destination(AgentId(copy.destination.0))
        .bytes(copy.bytes)
        .engine(copy.engine)
        .rectangle(copy.rectangle)
}

fn allocation(block: &Block, work: &trace::Work) -> trace::Allocation {
    trace::Allocation::default()
        .parent(work.parent)
        .thread(work.thread)
        .span(work.span)
        .agent(block.agent.map(|node| AgentId(node.0)))
        .address(formats::Address(block.address))
        .bytes(block.bytes)
}

fn code_object(object: &CodeObject, work: &trace::Work) -> trace::CodeObject {
    trace::CodeObject::default()
        .handle(formats::Handle(object.handle))
        .parent(work.parent)
        .thread(work.thread)
        .time(work.span.end)
        .agent(object.agent.map(|node| AgentId(node.0)))
        .uri((*object.uri).into())
        .address(formats::Address(object.address))
        .bytes(object.bytes)
}

#[inline(always)]
fn packet(slot: &QueueSlot) -> trace::Packet {
    trace::Packet::default()
        .agent(AgentId(slot.agent.0))
        .queue(QueueId(slot.queue))
        .index(slot.index)
        .batch_ordinal(slot.batch_ordinal)
}

#[inline]
fn external(id: u64) -> Option<ExternalId> {
    (id != 0).then_some(ExternalId(id))
}

#[inline]
fn span(times: Times) -> Span {
    Span::new(times.start.0, times.end.0)
}
