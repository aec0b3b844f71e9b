//! The driver as a tool: the scenario's contexts, on the tracer's public API.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use hsalab_abi::sys::hsa_system_info_t;
use hsalab_tracer as tracer;
use hsalab_tracer::{
    ActivityKind, Batch, BufferOptions, CallInfo, Policy, Services, Setup, SetupError, Work,
};

use crate::failure::Failure;
use crate::report::{Fact, Flush, Phase, Record, Sighting, Usage};
use crate::runtime::Runtime;
use crate::scenario::{Capacity, Context, ContextId, Control, Hook, Reaction, Subject};
use crate::{report_writer, resource_usage};

/// How long [`Reaction::Dawdle`] takes.
const DAWDLE: Duration = Duration::from_millis(5);

/// What the scenario asks for, set before `hsa_init`.
static WANTED: OnceLock<Vec<Context>> = OnceLock::new();
static RUNTIME: OnceLock<&Runtime> = OnceLock::new();
static CONFIGURED: OnceLock<Vec<Configured>> = OnceLock::new();
static ATTACHED: AtomicBool = AtomicBool::new(false);

struct Configured {
    reporter: Reporter,
    delivered: AtomicU64,
    context: tracer::Context,
    buffer: Option<tracer::Buffer>,
}

impl Configured {
    fn flush(&self) {
        if let Some(tracer::Flushed { pending, lost, deferred, .. }) = self.buffer.map(tracer::Buffer::flush)
        {
            let delivered = self.delivered.load(Ordering::Relaxed);
            report_writer::note(|| {
                Fact::Flushed(self.reporter.id, Flush { delivered, lost, pending, deferred })
            });
        }
    }

    fn perform(&self, reaction: Reaction) {
        match reaction {
            Reaction::CallHsa => query_system(),
            Reaction::Flush => self.flush(),
            Reaction::Stop => self.context.stop(),
            Reaction::Dawdle => std::thread::sleep(DAWDLE),
            Reaction::Panic => panic!("the scenario asks {} to panic", self.reporter.id),
        }
    }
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
        report_writer::note(|| Fact::Swapped(runtime.swapped.iter().filter_map(subject).collect()));
    }

    fn detached(&self) {
        ATTACHED.store(false, Ordering::Relaxed);
        react_in_all(Hook::Detached);
    }

    fn finished(&self) {
        react_in_all(Hook::Finished);
    }

    fn thread_starting(&self, name: &str) {
        note_thread(name, Fact::ThreadStarting);
    }

    fn thread_started(&self, name: &str) {
        note_thread(name, Fact::ThreadStarted);
    }
}

fn react_in_all(hook: Hook) {
    CONFIGURED.get().into_iter().flatten().for_each(|configured| configured.reporter.react(hook));
}

fn note_thread(name: &str, fact: fn(String, Usage) -> Fact) {
    report_writer::note(|| match resource_usage::measure() {
        Ok(usage) => fact(name.to_owned(), usage),
        Err(failure) => Fact::Failed(failure.to_string()),
    });
}

/// Not reported as a call, since it is not the program's. After a shutdown it is refused, which is as good.
fn query_system() {
    if let Some(query) = RUNTIME.get().and_then(|runtime| runtime.functions.hsa_system_get_info) {
        let mut frequency = 0u64;
        // SAFETY: the attribute has this type.
        _ = unsafe {
            query(hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, (&raw mut frequency).cast())
        };
    }
}

pub(crate) fn prepare(contexts: &[Context], runtime: &'static Runtime) {
    RUNTIME.get_or_init(|| runtime);
    WANTED.get_or_init(|| contexts.to_vec());
}

pub(crate) fn control(id: ContextId, control: Control) -> Result<(), Failure> {
    let configured @ Configured { context, .. } = configured(id)?;
    match control {
        Control::Start => context.start(),
        Control::Stop => context.stop(),
        Control::Enable(subject) => context.enable(operation(subject)),
        Control::Disable(subject) => context.disable(operation(subject)),
        Control::Flush => configured.flush(),
    }
    report_writer::note(|| Fact::Controlled(id, control));
    Ok(())
}

pub(crate) fn labelled(
    id: ContextId,
    external: u64,
    body: impl FnOnce() -> Result<(), Failure>,
) -> Result<(), Failure> {
    let context = configured(id)?.context;
    context.push_external(external);
    report_writer::note(|| Fact::Pushed(id, external));
    body()?;
    let popped = context.pop_external();
    report_writer::note(|| Fact::Popped(id, popped));
    Ok(())
}

fn configured(id: ContextId) -> Result<&'static Configured, Failure> {
    let all = CONFIGURED.get().filter(|_| ATTACHED.load(Ordering::Relaxed));
    all.map(|all| &all[id.0]).ok_or(Failure::NotAttached)
}

fn configure(setup: &mut Setup, id: ContextId, wanted: &'static Context) -> Result<Configured, SetupError> {
    let reporter = Reporter { id, reactions: &wanted.reactions };
    let mut services = Services::new();
    if !wanted.callbacks.is_empty() {
        services = services.callback(wanted.callbacks.iter().copied().map(operation).collect(), reporter);
    }
    if wanted.announced {
        services = services.on_submission(move |activity| {
            if let Some(seen) = work_sighting(activity) {
                report_writer::note(|| Fact::Announced(id, seen));
            }
        });
    }
    let mut buffer = None;
    if !wanted.buffered.is_empty() {
        let shared = *buffer.insert(setup.buffer(options(wanted.capacity), reporter)?);
        let operations = wanted.buffered.iter().copied().map(operation);
        let (calls, work) = operations.partition(|operation| matches!(operation, tracer::Operation::Hsa(_)));
        services = services.buffered(calls, shared).activity(work, shared);
    }
    Ok(Configured { reporter, delivered: AtomicU64::new(0), context: setup.context(services)?, buffer })
}

fn options(capacity: Option<Capacity>) -> BufferOptions {
    match capacity {
        Some(Capacity::Lossless(records)) => BufferOptions::with_size(records),
        Some(Capacity::Discarding(records)) => BufferOptions::with_size(records).policy(Policy::Discard),
        None => BufferOptions::default(),
    }
}

/// Puts what one context sees in the report, and reacts to it.
#[derive(Clone, Copy)]
struct Reporter {
    id: ContextId,
    reactions: &'static [(Hook, Reaction)],
}

impl Reporter {
    fn configured(&self) -> &'static Configured {
        &CONFIGURED.wait()[self.id.0]
    }

    #[inline]
    fn react(&self, hook: Hook) {
        for &(_, reaction) in self.reactions.iter().filter(|(wanted, _)| *wanted == hook) {
            self.configured().perform(reaction);
            report_writer::note(|| Fact::Reacted(self.id, hook, reaction));
        }
    }

    #[inline]
    fn note(&self, phase: Phase, call: &CallInfo<'_>) {
        if report_writer::is_listening()
            && let Some(seen) = sighting(call.operation, call.id, call.parent, call.external(), call.thread())
        {
            report_writer::note(|| Fact::Callback(self.id, phase, seen));
        }
    }
}

impl tracer::Callback for Reporter {
    fn enter(&self, call: &CallInfo<'_>, _: &mut u64) {
        self.note(Phase::Enter, call);
        self.react(Hook::Enter);
    }

    fn exit(&self, call: &CallInfo<'_>, _: u64, _: u64) {
        self.note(Phase::Exit, call);
        self.react(Hook::Exit);
    }
}

impl tracer::Sink for Reporter {
    fn deliver(&mut self, batch: &Batch<'_>) {
        self.react(Hook::Delivery);
        let count = batch.calls.len() + batch.activities.len();
        self.configured().delivered.fetch_add(count as u64, Ordering::Relaxed);
        report_writer::note(|| {
            let calls = batch.calls.iter().filter_map(call_record);
            let records: Vec<_> = calls.chain(batch.activities.iter().filter_map(work_record)).collect();
            let untimed = count - records.len();
            Fact::Delivered { context: self.id, records, lost: batch.dropped + untimed as u64 }
        });
    }
}

fn call_record(call: &tracer::Call) -> Option<Record> {
    Some(record(sighting(call.operation, call.id, call.parent, call.external, call.thread)?, call.times))
}

/// Gives `None` for work that never finished.
fn work_record(activity: &tracer::Activity) -> Option<Record> {
    let mut record = record(work_sighting(activity)?, activity.times?);
    match &activity.work {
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

fn work_sighting(activity: &tracer::Activity) -> Option<Sighting> {
    let &tracer::Activity { id, parent, external, thread, .. } = activity;
    sighting(activity.kind().into(), id, Some(parent), external, thread)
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
