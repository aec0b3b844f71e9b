//! Traces of any size, for the commands and exports that read them.

use std::path::Path;

use hsalab_formats::trace::*;
use hsalab_formats::{AgentId, CorrelationId, Header, KernelId, Nanos, OperationId, QueueId, Span, ThreadId};

use crate::Fallible;

const KERNELS: u64 = 100;
const QUEUES: u64 = 4;
const CPU: AgentId = AgentId(1);
const GPU: AgentId = AgentId(2);
const LAUNCH: OperationId = OperationId(1);
const COPY: OperationId = OperationId(2);

/// What a trace is made of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Half calls, and of the work that they submit four kernels to each copy.
    Mixed,
    /// The same, with a marker range around every ten calls.
    Ranges,
    /// Nothing but kernels.
    Kernels,
}

/// Writes a trace of one process, with about `records` records.
pub fn write(folder: &Path, shape: Shape, records: u64) -> Fallible<()> {
    let mut writer = Writer::create_for(folder, &Header::default().host("node".into()).pid(7))?;
    definitions(shape).try_for_each(|record| writer.write(&record))?;
    let steps = if shape != Shape::Kernels { records / 2 } else { records };
    for step in 0..steps {
        let (call, work) = submission(shape, step);
        let range = (shape == Shape::Ranges).then(|| CorrelationId(2 * steps + 1 + step / 10));
        writer.write_calls((shape != Shape::Kernels).then_some(call.parent(range)))?;
        if let Some(id) = range.filter(|_| step % 10 == 9) {
            let marker = Marker::default().id(id).thread(call.thread).kind(MarkerKind::ThreadRange);
            let span = Span::new(call.span.start.0 - 9 * 5000 - 100, call.span.end.0 + 100);
            writer.write(&marker.text(format!("step {}", step / 10).into()).span(span).into())?;
        }
        writer.write(&work)?;
    }
    writer.write(&End::default().time(Nanos(5000 * (steps + 10))).reason(EndReason::Exit).into())?;
    Ok(writer.finish()?)
}

fn definitions(shape: Shape) -> impl Iterator<Item = Record> {
    let operation = |id, name: &str| Operation::default().id(id).name(name.into()).domain(Domain::Hip).into();
    let operations = if shape != Shape::Kernels { vec![LAUNCH, COPY] } else { Vec::new() };
    let fixed = [
        Agent::default().id(CPU).kind(AgentKind::Cpu).into(),
        Agent::default().id(GPU).kind(AgentKind::Gpu).name("gfx90a".into()).into(),
        operation(LAUNCH, "hipLaunchKernel"),
        operation(COPY, "hipMemcpyAsync"),
        Enablement::default()
            .operations(operations)
            .activities(vec![Activity::Dispatch, Activity::Copy])
            .into(),
    ];
    let queue = |id| Queue::default().id(QueueId(id)).agent(GPU).size(1024).into();
    let kernel =
        |id| Kernel::default().id(KernelId(id)).name(format!("void gemm<{id}>(float*)").into()).into();
    fixed.into_iter().chain((0..QUEUES).map(queue)).chain((0..KERNELS).map(kernel))
}

/// A call and its work. Latencies and durations vary, and work on different queues overlaps.
fn submission(shape: Shape, step: u64) -> (Call, Record) {
    let (time, noise) = (5000 * (step + 1), step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52);
    let call =
        Call::default().id(CorrelationId(2 * step + 1)).thread(ThreadId(7)).span(Span::new(time, time + 900));
    let work = Work::default().id(CorrelationId(2 * step + 2)).parent(Some(call.id)).thread(call.thread);
    let work = work.span(Span::new(time + 2000 + noise, time + 7000 + 2 * noise));
    if shape != Shape::Kernels && step % 5 == 4 {
        let copy = Copy::default().work(work).direction(Direction::HostToDevice).bytes(1 << 16);
        return (call.operation(COPY), copy.source(CPU).destination(GPU).into());
    }
    let ordinal = if shape != Shape::Kernels { step - step / 5 } else { step };
    let packet = Packet::default().agent(GPU).queue(QueueId(ordinal % QUEUES)).index(ordinal / QUEUES);
    let dispatch = Dispatch::default().work(work).packet(packet).kernel(KernelId(noise % KERNELS));
    (call.operation(LAUNCH), dispatch.grid([4096, 1, 1]).workgroup([256, 1, 1]).into())
}
