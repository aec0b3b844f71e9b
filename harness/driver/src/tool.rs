//! The driver as a tool: the scenario's contexts, on the tracer's public API.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_tracer as tracer;
use hsalab_tracer::{ActivityKind, Batch, BufferOptions, CallInfo, Services, Setup, SetupError, Work};

use crate::failure::Failure;
use crate::journal;
use crate::report::{Fact, Phase, Record, Sighting};
use crate::scenario::{Context, ContextId, Control, Subject};

/// What the scenario asks for, set before `hsa_init`.
static WANTED: OnceLock<Vec<Context>> = OnceLock::new();
static CONFIGURED: OnceLock<Vec<Configured>> = OnceLock::new();
static ATTACHED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
struct Configured {
    context: tracer::Context,
    buffer: Option<tracer::Buffer>,
}

/// The tool that [`export_driver!`](crate::export_driver) exports.
pub struct Driver;

impl tracer::Tool for Driver {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let wanted = WANTED.get().into_iter().flatten().enumerate();
        let configured = wanted.map(|(index, context)| configure(setup, ContextId(index), context));
        let configured = configured.collect::<Result<_, _>>()?;
        CONFIGURED.get_or_init(|| configured);
        Ok(Self)
    }

    fn attached(&self, runtime: &tracer::Runtime) {
        ATTACHED.store(true, Ordering::Relaxed);
        journal::note(|| Fact::Swapped(runtime.swapped.iter().filter_map(subject).collect()));
    }

    fn detached(&self) {
        ATTACHED.store(false, Ordering::Relaxed);
    }
}

pub(crate) fn prepare(contexts: &[Context]) {
    WANTED.get_or_init(|| contexts.to_vec());
}

pub(crate) fn control(id: ContextId, control: Control) -> Result<(), Failure> {
    let Configured { context, buffer } = configured(id)?;
    match control {
        Control::Start => context.start(),
        Control::Stop => context.stop(),
        Control::Enable(subject) => context.enable(operation(subject)),
        Control::Disable(subject) => context.disable(operation(subject)),
        Control::Flush => _ = buffer.map(tracer::Buffer::flush),
    }
    journal::note(|| Fact::Controlled(id, control));
    Ok(())
}

pub(crate) fn labelled(
    id: ContextId,
    external: u64,
    body: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    let context = configured(id)?.context;
    context.push_external(external);
    journal::note(|| Fact::Pushed(id, external));
    body()?;
    let popped = context.pop_external();
    journal::note(|| Fact::Popped(id, popped));
    Ok(())
}

fn configured(id: ContextId) -> Result<Configured, Failure> {
    let all = CONFIGURED.get().filter(|_| ATTACHED.load(Ordering::Relaxed));
    all.map(|all| all[id.0]).ok_or(Failure::NotAttached)
}

fn configure(setup: &mut Setup, id: ContextId, wanted: &Context) -> Result<Configured, SetupError> {
    let mut services = Services::new();
    if !wanted.callbacks.is_empty() {
        services = services.callback(wanted.callbacks.iter().copied().map(operation).collect(), Reporter(id));
    }
    let mut buffer = None;
    if !wanted.buffered.is_empty() {
        let shared = *buffer.insert(setup.buffer(BufferOptions::default(), Reporter(id))?);
        let operations = wanted.buffered.iter().copied().map(operation);
        let (calls, work) = operations.partition(|operation| matches!(operation, tracer::Operation::Hsa(_)));
        services = services.buffered(calls, shared).activity(work, shared);
    }
    Ok(Configured { context: setup.context(services)?, buffer })
}

/// Puts what one context sees in the report.
struct Reporter(ContextId);

impl Reporter {
    #[inline]
    fn note(&self, phase: Phase, call: &CallInfo<'_>) {
        if journal::is_listening()
            && let Some(seen) = sighting(call.operation, call.id, call.parent, call.external, call.thread)
        {
            journal::note(|| Fact::Callback(self.0, phase, seen));
        }
    }
}

impl tracer::Callback for Reporter {
    fn enter(&self, call: &CallInfo<'_>, _: &mut u64) {
        self.note(Phase::Enter, call);
    }

    fn exit(&self, call: &CallInfo<'_>, _: u64, _: u64) {
        self.note(Phase::Exit, call);
    }
}

impl tracer::Sink for Reporter {
    fn deliver(&mut self, batch: &Batch<'_>) {
        journal::note(|| {
            let calls = batch.calls.iter().filter_map(call_record);
            let records: Vec<_> = calls.chain(batch.activities.iter().filter_map(work_record)).collect();
            let untimed = batch.calls.len() + batch.activities.len() - records.len();
            Fact::Delivered { context: self.0, records, lost: batch.dropped + untimed as u64 }
        });
    }
}

fn call_record(call: &tracer::Call) -> Option<Record> {
    Some(record(sighting(call.operation, call.id, call.parent, call.external, call.thread)?, call.times))
}

/// Gives `None` for work that never finished.
fn work_record(activity: &tracer::Activity) -> Option<Record> {
    let &tracer::Activity { id, parent, external, thread, times, ref work, .. } = activity;
    let mut record = record(sighting(activity.kind().into(), id, Some(parent), external, thread)?, times?);
    match work {
        Work::Dispatch(dispatch) => {
            record.packet = Some((dispatch.slot.queue, dispatch.slot.index));
            record.kernel = dispatch.kernel.as_ref().map(|kernel| kernel.name.clone());
        }
        Work::Barrier(barrier) => record.packet = Some((barrier.slot.queue, barrier.slot.index)),
        Work::Copy(copy) => record.bytes = Some(copy.bytes),
        _ => {}
    }
    Some(record)
}

fn record(sighting: Sighting, times: tracer::Times) -> Record {
    Record { sighting, start: times.start.0, end: times.end.0, packet: None, kernel: None, bytes: None }
}

fn sighting(
    operation: tracer::Operation,
    id: tracer::CorrelationId,
    parent: Option<tracer::CorrelationId>,
    external: u64,
    thread: tracer::ThreadId,
) -> Option<Sighting> {
    Some(Sighting {
        subject: subject(operation)?,
        id: id.get(),
        parent: parent.map(tracer::CorrelationId::get),
        external: Some(external).filter(|&id| id != 0),
        thread: thread.0,
    })
}

fn operation(subject: Subject) -> tracer::Operation {
    match subject {
        Subject::Call(function) => function.into(),
        Subject::Dispatch => ActivityKind::KernelDispatch.into(),
        Subject::Copy => ActivityKind::MemoryCopy.into(),
        Subject::Barrier => ActivityKind::Barrier.into(),
    }
}

/// Gives `None` for what no scenario can ask to trace.
fn subject(traced: tracer::Operation) -> Option<Subject> {
    match traced {
        tracer::Operation::Hsa(function) => Some(function.into()),
        _ => Subject::WORK.into_iter().find(|&subject| operation(subject) == traced),
    }
}
