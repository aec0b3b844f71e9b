//! The clients' contexts as one tool of the tracer's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use hsalab_tracer::__export::layer::{lock, this_thread};
use hsalab_tracer::{
    self as tracer, ActivityKind, Admission, BufferOptions, Hip, Runtime, Services, Setup, SetupError, Tool,
};

use crate::abi::{DispatchRecord, RuntimeOperation, packed};
use crate::context::{self, Context};
use crate::kind::Kind;
use crate::per_process::PerProcess;
use crate::sources::buffered_hsa::Converter;
use crate::sources::calls::Listener;
use crate::sources::waits::{self, Waits};
use crate::sources::{code_objects, runtimes, work};
use crate::{buffer, callback_thread};

/// What the tracer must follow for each of the SDK's kinds.
const WORK: [(Kind, ActivityKind); 4] = [
    (Kind::DISPATCH, ActivityKind::KernelDispatch),
    (Kind::COPY, ActivityKind::MemoryCopy),
    (Kind::ALLOCATION, ActivityKind::MemoryAllocation),
    (Kind::CODE_OBJECT, ActivityKind::CodeObject),
];

/// Empty until a runtime has loaded the library in this process.
static HANDLES: PerProcess<OnceLock<Handles>> = PerProcess::new();

/// The tracer's side of what the clients have configured.
struct Handles {
    /// By the index of the client's context.
    calls: Vec<Calls>,
    work: tracer::Context,
    /// All of the tracer's.
    buffers: Vec<tracer::Buffer>,
    /// What the tracer was last told: whether each context is started, and whether its external ids are in use.
    told: Mutex<Vec<(bool, bool)>>,
}

struct Calls {
    context: tracer::Context,
    /// Whether the tracer makes records for it, and so must know its external ids.
    is_recorded: bool,
}

pub(crate) struct Bridge;

impl Tool for Bridge {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        // Each of the tracer's buffers, with a client's buffer that it feeds.
        let (mut feeds, mut buffers, mut calls) = (Vec::new(), Vec::new(), Vec::new());
        for context in context::all() {
            let listener = Listener(context);
            let mut services = Services::new().callback(listener.operations(), listener);
            let converter = Converter::new(context);
            let is_recorded = converter.is_some();
            if let Some(converter) = converter {
                let (operations, fed) = (converter.operations.clone(), Vec::from_iter(converter.buffers()));
                let buffer = *buffers.push_mut(setup.buffer(BufferOptions::default(), converter)?);
                feeds.extend(fed.into_iter().map(|fed| (buffer, fed.handle)));
                services = services.buffered(operations, buffer).filter(|thread| {
                    if thread == this_thread() {
                        share_external(context);
                    }
                    true
                });
            }
            calls.push(Calls { context: setup.context(services)?, is_recorded });
        }

        let mut services = Services::new();
        let wanted = WORK.into_iter().filter(|&(kind, _)| context::all().any(|context| context.has(kind)));
        if let Some(kinds) =
            Some(tracer::OperationSet::from_iter(wanted.map(|(_, kind)| kind))).filter(|it| !it.is_empty())
        {
            let watermark = watermark_for_work();
            let options = BufferOptions::default().watermark(watermark);
            let buffer = *buffers.push_mut(setup.buffer(options, work::completed)?);
            if watermark == 1 {
                services = services.callback(Waits::operations(), Waits(buffer));
            }
            // A flush also runs the callbacks for completed work, and retires its ids.
            feeds.extend(buffer::all().map(|fed| (buffer, fed.handle)));
            services = services.activity(kinds, buffer).on_submission(work::submitted);
        }
        let work = setup.context(services)?;

        for fed in buffer::all() {
            // Not sooner, unless markers need it: the mock replays only the threads that start after `hsa_init`.
            fed.thread().start();
            let own = feeds.iter().filter(|(_, handle)| *handle == fed.handle);
            fed.feeders.get_or_init(|| own.map(|&(buffer, _)| buffer).collect());
        }
        HANDLES.get_or_init(|| Handles { calls, work, buffers, told: Mutex::default() });
        update();
        work.start();
        Ok(Self)
    }

    fn attached(&self, runtime: &Runtime) {
        code_objects::set_agents(&runtime.agents);
    }

    fn hip_attached(&self, hip: &Hip) {
        static INSTANCES: AtomicU64 = AtomicU64::new(0);
        waits::note_hip();
        let mut numbers = hip.version().split('.').map(|number| number.parse().unwrap_or(0));
        let version = packed([numbers.next().unwrap_or(0), numbers.next().unwrap_or(0), 0]);
        runtimes::announce(RuntimeOperation::Hip, version.into(), INSTANCES.fetch_add(1, Ordering::Relaxed));
    }

    fn detached(&self) {
        work::give_up();
        code_objects::unload_all();
    }

    fn thread_starting(&self, _: &str) {
        callback_thread::tell_watchers(|watcher| watcher.before);
    }

    fn thread_started(&self, _: &str) {
        callback_thread::tell_watchers(|watcher| watcher.after);
    }
}

/// The tracer must hand completed work over no later than a client would get it.
fn watermark_for_work() -> usize {
    const MOST: usize = 4096;
    let records_at_once = |context: &Context, kind| match context.buffer_of(kind) {
        Some(buffer) if !context.has_callback(kind) => {
            buffer.settings.watermark / size_of::<DispatchRecord>()
        }
        _ => 1,
    };
    let wishes = context::all().flat_map(|context| {
        let kinds = [Kind::DISPATCH, Kind::COPY].into_iter().filter(|&kind| context.has(kind));
        kinds.map(move |kind| records_at_once(context, kind))
    });
    wishes.min().unwrap_or(MOST).clamp(1, MOST)
}

pub(crate) fn is_configured() -> bool {
    HANDLES.get().is_some()
}

/// Makes the tracer follow the contexts' starts and stops.
pub(crate) fn update() {
    let Some(handles) = HANDLES.get() else { return };
    let mut told = lock(&handles.told);
    let now =
        Vec::from_iter(context::all().map(|context| (context.is_started(), context.externals.is_used())));
    for (index, (calls, &state @ (is_started, has_externals))) in handles.calls.iter().zip(&now).enumerate() {
        if told.get(index) == Some(&state) {
            continue;
        }
        // An id may be pushed for any thread, so from the first one on, each call looks its own up.
        if calls.is_recorded && has_externals {
            calls.context.admit(Admission::Filtered);
        }
        if is_started { calls.context.start() } else { calls.context.stop() }
    }
    // Code objects are followed all the time, so that the unload of each that was announced is seen.
    for (kind, activity) in WORK.into_iter().filter(|&(kind, _)| kind != Kind::CODE_OBJECT) {
        let is_wanted = |states: &[(bool, bool)]| {
            context::all().zip(states).any(|(context, state)| state.0 && context.has(kind))
        };
        match is_wanted(&now) {
            wanted if !told.is_empty() && wanted == is_wanted(&told) => {}
            true => handles.work.enable(activity),
            false => handles.work.disable(activity),
        }
    }
    *told = now;
}

/// Gives the tracer the calling thread's external id, for the records that it makes.
pub(crate) fn share_external(context: &Context) {
    let calls = HANDLES.get().and_then(|handles| handles.calls.get(context.handle as usize - 1));
    if let Some(calls) = calls.filter(|calls| calls.is_recorded) {
        calls.context.pop_external();
        calls.context.push_external(context.externals.of(this_thread().0.into()));
    }
}

/// Waits a bounded time for work in flight, and hands the clients' buffers all that the tracer has.
pub(crate) fn settle() {
    // The tracer's thread may be waiting for this one.
    let Some(handles) = HANDLES.get().filter(|_| !callback_thread::is_one()) else { return };
    tracer::__export::layer::await_work();
    handles.buffers.iter().for_each(|buffer| _ = buffer.flush());
}
