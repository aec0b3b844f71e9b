//! Dispatches and copies, from their submission to their records.
//!
//! One context of the tracer's follows them for all clients, so that each has one dispatch id.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_tracer::__export::layer::{innermost_call, lock, report, this_thread};
use hsalab_tracer::{Activity, Batch, BlindSpot, Direction, Dispatch, MemoryCopy, Times, Work};
use rustc_hash::FxHashMap;

use super::{allocations, code_objects};
use crate::abi::*;
use crate::context::{self, Context, Event};
use crate::kind::Kind;
use crate::per_process::PerProcess;
use crate::span::Span;
use crate::{agents, retirement};

static LAST_DISPATCH: AtomicU64 = AtomicU64::new(0);

/// By the tracer's id for the work.
static IN_FLIGHT: PerProcess<Mutex<FxHashMap<u64, Half>>> = PerProcess::new();

/// How much work has been submitted, and has not had its last callback.
static UNTOLD: PerProcess<AtomicU64> = PerProcess::new();

pub(crate) fn is_any_untold() -> bool {
    UNTOLD.load(Ordering::Acquire) > 0
}

/// What comes first. A copy may be seen to complete before its submission has been reported.
enum Half {
    Submitted(Submitted),
    Completed(Option<Times>),
}

struct Submitted {
    details: Details,
    spans: Vec<Span>,
}

#[derive(Clone, Copy)]
enum Details {
    Dispatch(DispatchData),
    Copy(CopyData),
}

/// The tracer's callback for work that is submitted.
pub(crate) fn submitted(activity: &Activity) {
    match &activity.work {
        Work::Load(object) => code_objects::load(object),
        Work::Unload(object) => code_objects::unload(object),
        Work::Allocate(block) => {
            with_id(activity, |id| allocations::report(AllocationOperation::Allocate, block, activity, id))
        }
        Work::Free(block) => {
            with_id(activity, |id| allocations::report(AllocationOperation::Free, block, activity, id))
        }
        Work::Dispatch(dispatch) => with_id(activity, |id| enqueue(dispatch, activity, id)),
        Work::Copy(copy) => with_id(activity, |id| begin_copy(copy, activity, id)),
        _ => {}
    }
}

/// Gives `report` the correlation id of some work: that of the traced call which caused it, or else one of its own.
fn with_id(activity: &Activity, report: impl FnOnce(u64)) {
    // A doorbell may hand over the packets of another thread's call.
    let is_traced = activity.thread != this_thread() || innermost_call() == Some(activity.parent);
    let call = if is_traced { Some(activity.parent) } else { activity.hip_call };
    let id = call.map(|call| call.get()).filter(|&call| retirement::hold_again(call)).unwrap_or_else(|| {
        retirement::hold(activity.id.get());
        activity.id.get()
    });
    report(id);
    retirement::release(id);
}

fn enqueue(dispatch: &Dispatch, activity: &Activity, id: u64) {
    let [enqueue, complete] =
        [DispatchOperation::Enqueue, DispatchOperation::Complete].map(|operation| operation as i32);
    let event =
        Event { kind: Kind::DISPATCH, operation: enqueue, thread: activity.thread.0.into(), id, ancestor: 0 };
    let wants_it =
        |context: &&Context| context.wants(event.kind, enqueue) || context.wants(event.kind, complete);
    let mut wanting = context::started().filter(wants_it).peekable();
    // The tracer also tells of a kernel that copies when only copies are wanted. To the SDK that is no copy.
    if wanting.peek().is_none() {
        return;
    }
    let data = describe(dispatch);
    let announce = |context| {
        let mut span = Span::enter(context, event, &mut { data });
        span.call_back(Phase::Exit, &mut { data });
        span.event.operation = complete;
        span
    };
    meet(
        activity,
        Half::Submitted(Submitted {
            details: Details::Dispatch(data),
            spans: wanting.map(announce).collect(),
        }),
    );
}

fn describe(dispatch: &Dispatch) -> DispatchData {
    let dim3 = |[x, y, z]: [u32; 3]| Dim3 { x, y, z };
    let dispatch_info = DispatchInfo {
        size: std::mem::offset_of!(DispatchInfo, reserved_padding) as u64,
        agent_id: agents::id(dispatch.slot.agent),
        queue_id: dispatch.slot.queue,
        kernel_id: dispatch.kernel.as_ref().map_or(0, |kernel| kernel.id),
        dispatch_id: LAST_DISPATCH.fetch_add(1, Ordering::Relaxed) + 1,
        private_segment_size: dispatch.private_segment_size,
        group_segment_size: dispatch.group_segment_size,
        workgroup_size: dim3(dispatch.workgroup.map(u32::from)),
        grid_size: dim3(dispatch.grid),
        reserved_padding: [0; _],
    };
    DispatchData { size: size::<DispatchData>(), start_timestamp: 0, end_timestamp: 0, dispatch_info }
}

fn begin_copy(copy: &MemoryCopy, activity: &Activity, id: u64) {
    let operation = match copy.direction {
        Direction::HostToHost => CopyOperation::HostToHost,
        Direction::HostToDevice => CopyOperation::HostToDevice,
        Direction::DeviceToHost => CopyOperation::DeviceToHost,
        Direction::DeviceToDevice => CopyOperation::DeviceToDevice,
    } as i32;
    let event = Event { kind: Kind::COPY, operation, thread: activity.thread.0.into(), id, ancestor: 0 };
    let data = CopyData {
        size: size::<CopyData>(),
        start_timestamp: 0,
        end_timestamp: 0,
        dst_agent_id: agents::id(copy.destination),
        src_agent_id: agents::id(copy.source),
        bytes: copy.bytes,
        dst_address: copy.destination_address,
        src_address: copy.source_address,
    };
    let wanting = context::started().filter(|context| context.wants(event.kind, operation));
    let spans = wanting.map(|context| Span::enter(context, event, &mut { data })).collect();
    meet(activity, Half::Submitted(Submitted { details: Details::Copy(data), spans }));
}

/// The tracer's sink for work that has completed.
pub(crate) fn completed(batch: &Batch<'_>) {
    for activity in
        batch.activities.iter().filter(|activity| matches!(activity.work, Work::Dispatch(_) | Work::Copy(_)))
    {
        meet(activity, Half::Completed(activity.times));
    }
    // A kernel whose arguments cannot be read still has its record, and the SDK asks no more.
    for (spot, times) in
        batch.blind_spots.iter().filter(|(spot, _)| !matches!(spot, BlindSpot::UnknownTransfer { .. }))
    {
        let kind = if let BlindSpot::UnknownCopy = spot { Kind::COPY } else { Kind::DISPATCH };
        context::all()
            .filter_map(|context| context.buffer_of(kind))
            .for_each(|buffer| buffer.count_drops(*times));
        say_once(spot);
    }
}

fn say_once(spot: &BlindSpot) {
    static SAID: PerProcess<Mutex<Vec<BlindSpot>>> = PerProcess::new();
    let mut said = lock(&SAID);
    if !said.contains(spot) {
        said.push(*spot);
        report(format_args!("a profiler's records leave out {spot}"));
    }
}

fn meet(activity: &Activity, half: Half) {
    if let Half::Submitted(_) = half {
        UNTOLD.fetch_add(1, Ordering::Relaxed);
    }
    let mut in_flight = lock(&IN_FLIGHT);
    match (in_flight.remove(&activity.id.get()), half) {
        (Some(Half::Submitted(work)), Half::Completed(times))
        | (Some(Half::Completed(times)), Half::Submitted(work)) => {
            drop(in_flight);
            work.end(times);
        }
        // A dispatch that nobody took.
        (_, Half::Completed(_)) if matches!(activity.work, Work::Dispatch(_)) => {}
        (_, half) => _ = in_flight.insert(activity.id.get(), half),
    }
}

/// Counts the work that has not completed as dropped.
pub(crate) fn give_up() {
    let in_flight = std::mem::take(&mut *lock(&IN_FLIGHT));
    for half in in_flight.into_values() {
        if let Half::Submitted(work) = half {
            work.end(None);
        }
    }
}

impl Submitted {
    fn end(self, times: Option<Times>) {
        self.tell(times);
        UNTOLD.fetch_sub(1, Ordering::Release);
    }

    fn tell(self, times: Option<Times>) {
        for mut span in self.spans {
            let Event { kind, operation, thread: thread_id, id, .. } = span.event;
            let buffer = span.context.buffer(kind.buffer, operation);
            let Some(Times { start, end }) = times else {
                buffer.inspect(|buffer| buffer.count_drops(1));
                continue;
            };
            let (kind, start_timestamp, end_timestamp) = (kind.buffer, start.0, end.0);
            let correlation_id = AsyncCorrelationId { internal: id, external: span.external };
            match self.details {
                Details::Dispatch(data @ DispatchData { dispatch_info, .. }) => {
                    span.call_back(Phase::None, &mut DispatchData { start_timestamp, end_timestamp, ..data });
                    let size = size::<DispatchRecord>();
                    let record = DispatchRecord {
                        size,
                        kind,
                        operation,
                        correlation_id,
                        thread_id,
                        start_timestamp,
                        end_timestamp,
                        dispatch_info,
                    };
                    buffer.inspect(|buffer| buffer.add(&[record.words()]));
                }
                Details::Copy(data) => {
                    span.call_back(Phase::Exit, &mut CopyData { start_timestamp, end_timestamp, ..data });
                    let record = CopyRecord {
                        size: size::<CopyRecord>(),
                        kind,
                        operation,
                        correlation_id,
                        thread_id,
                        start_timestamp,
                        end_timestamp,
                        dst_agent_id: data.dst_agent_id,
                        src_agent_id: data.src_agent_id,
                        bytes: data.bytes,
                        dst_address: data.dst_address,
                        src_address: data.src_address,
                    };
                    buffer.inspect(|buffer| buffer.add(&[record.words()]));
                }
            }
        }
    }
}
