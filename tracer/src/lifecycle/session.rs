//! A configured tool in one process, and the steps of its life.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::setup::{EndingHandler, Setup};
use super::table::{FindHook, Swaps};
use super::tool::Lifecycle;
use super::{runtime_info, worker};
use crate::abi::{self, ApiTable};
use crate::core::admission::{self, Filters};
use crate::core::clock;
use crate::core::current::Current;
use crate::core::delivery::DeliveryThread;
use crate::core::failure::{lock, report};
use crate::core::recorder::{self, Recorder, WorkInFlight};
use crate::core::route::Route;
use crate::core::router::Router;
use crate::core::thread::{self, ThreadState};
use crate::sources::calls::{self, Calls};
use crate::sources::device::{self, Devices};
use crate::sources::{hip, roctx};
use crate::{Domain, Operation, OperationSet};

pub(super) static CURRENT: Current<Session> = Current::none();

/// How long `exit` waits for work in flight.
const EXIT_WAIT: Duration = Duration::from_secs(2);

/// The pause between two looks at that work. It grows with the wait, so that work which never ends costs few looks.
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const PAUSES_PER_WAIT: u32 = 16;

pub(super) type Configure = fn(&mut Setup) -> Result<Box<dyn Lifecycle>, String>;

/// Yields a few times. Most work needs only microseconds more.
pub(super) fn let_work_run() {
    const YIELDS: usize = 64;
    (0..YIELDS).for_each(|_| std::thread::yield_now());
}

pub(super) struct Session {
    pub(super) tool: Box<dyn Lifecycle>,
    /// Every operation that some service has.
    configured: OperationSet,
    pub(super) recorder: &'static Recorder,
    router: &'static Router,
    calls: Calls,
    filters: Filters,
    pub(super) devices: &'static Devices,
    /// `Some` between `OnLoad` and `OnUnload`.
    attachment: Mutex<Option<Attachment>>,
    /// Since the last `OnLoad`.
    has_announced_hip: AtomicBool,
}

struct Attachment {
    swaps: Swaps,
    /// What else to hook if HIP is found, which makes some copies with kernels.
    hooks_for_hip: OperationSet,
}

/// Sets what the hooks, wrappers and interposers work for.
fn make_current(session: Option<&'static Session>) {
    recorder::CURRENT.set(session.map(|session| session.recorder));
    calls::CURRENT.set(session.map(|session| &session.calls));
    admission::CURRENT.set(session.map(|session| &session.filters));
    device::CURRENT.set(session.map(|session| session.devices));
    CURRENT.set(session);
}

impl Session {
    /// Configures the tool and starts its delivery thread. Also gives the tool's handler for endings.
    pub(super) fn start(configure: Configure) -> Result<(&'static Self, Option<EndingHandler>), String> {
        let (timeline, mut setup) = (clock::SharedTimeline::new(clock::choose()), Setup::new());
        let tool = configure(&mut setup)?;
        let Setup {
            router,
            recorder: for_buffers,
            outputs,
            listeners,
            configured,
            buffers,
            on_ending,
            filters,
            handlers,
        } = setup;
        let stores = buffers.iter().map(|(store, _)| store.clone()).collect();
        let recorder = &*Box::leak(Box::new(Recorder::new(outputs, stores, timeline.clone())));
        let devices = &*Box::leak(Box::new(Devices::new(recorder)));
        recorder.collect_from(devices);
        if !buffers.is_empty() {
            let delivery = DeliveryThread::new(buffers.into_iter(), timeline);
            worker::spawn(&*tool, c"hsalab-delivery", move || {
                delivery.run(recorder.mailbox(), || devices.poll())
            })
            .map_err(|error| format!("cannot start the delivery thread: {error}"))?;
        }
        let (calls, (attachment, has_announced_hip)) =
            (Calls { recorder, listeners, handlers }, Default::default());
        let session = Self {
            tool,
            configured,
            recorder,
            router,
            calls,
            filters,
            devices,
            attachment,
            has_announced_hip,
        };
        let session = &*Box::leak(Box::new(session));
        for_buffers.get_or_init(|| recorder);
        make_current(Some(session));
        router.start_publishing();
        Ok((session, on_ending))
    }

    /// Stops all tracing in a forked child, touching nothing that another thread may have locked.
    pub(super) fn abandon() {
        Route::clear_all();
        make_current(None);
    }

    pub(super) fn attach(&self, table: ApiTable<'static>, find_hook: FindHook) {
        let agents = runtime_info::agents();
        let mut hooks = device::attach(self.devices, &self.configured, &agents);
        if self.traces_hip() {
            hooks.now.insert(abi::Operation::hsa_init);
        }
        let swaps = Swaps::install(table, find_hook, &hooks.now, &self.configured);
        let runtime = runtime_info::describe(table, agents, swaps.operations.clone());
        *lock(&self.attachment) = Some(Attachment { swaps, hooks_for_hip: hooks.for_kernel_copies });
        self.recorder.set_attached(true);
        self.tool.attached(&runtime);
        roctx::attached(self.recorder);
        self.has_announced_hip.store(false, Ordering::Relaxed);
        self.look_for_hip();
    }

    /// Starts to trace HIP if it has been loaded, which may be long after the runtime was.
    pub(super) fn look_for_hip(&self) {
        let Some(library) = hip::find() else { return };
        if let Some(Attachment { swaps, hooks_for_hip }) = &mut *lock(&self.attachment) {
            swaps.hook(&std::mem::take(hooks_for_hip));
        }
        if self.traces_hip()
            && let Some(hip) = hip::examine(library)
            && !self.has_announced_hip.swap(true, Ordering::Relaxed)
        {
            if let Some(attachment) = &mut *lock(&self.attachment) {
                attachment.swaps.hook(&hip::stream_callbacks::needed_for(hip));
            }
            thread::as_tool(|| self.tool.hip_attached(hip));
            hip::listen(hip);
        }
    }

    fn traces_hip(&self) -> bool {
        self.configured.iter().any(|each| each.domain() == Domain::Hip)
    }

    pub(super) fn detach(&self) {
        let Some(Attachment { swaps, .. }) = lock(&self.attachment).take() else { return };
        self.recorder.set_attached(false);
        clock::detach();
        roctx::note_time();
        self.devices.detach();
        swaps.undo();
        self.recorder.flush_all();
        self.tool.detached();
        // The `hsa_shut_down` in progress then takes the slow path, which flushes it.
        thread::with(ThreadState::close_call_writers);
    }

    /// Gives work in flight a bounded time to finish.
    pub(super) fn await_work(&self) {
        let start = Instant::now();
        self.devices.collect();
        while self.devices.count(&|_| true) > 0 && start.elapsed() < EXIT_WAIT {
            let_work_run();
            hsalab_os::time::pause(SHORTEST_PAUSE.max(start.elapsed() / PAUSES_PER_WAIT));
            self.devices.collect();
        }
        roctx::note_time();
    }

    /// Delivers all that there is, with work in flight as unfinished.
    pub(super) fn save(&self) {
        self.devices.give_up();
        roctx::close_open_ranges();
        self.recorder.flush_all();
    }

    /// Stops tracing and saves, with the calls in progress on every thread as abandoned.
    pub(super) fn stop_and_save(&self) {
        self.router.stop_publishing();
        let routes = Vec::from_iter(Operation::all().map(|operation| (operation, Route::enabled(operation))));
        // No call begins after this, so those in progress can be listed. Work stops first, since it names its call.
        Domain::Activity.operations().for_each(|operation| Route::EMPTY.publish(operation));
        Route::clear_all();
        self.save();
        self.recorder.end_open_calls(&routes);
    }

    pub(super) fn finish(&self) {
        self.stop_and_save();
        self.tool.finished();
        self.report_losses_to_panics();
        // Threads that outlive this point must not wait for a sink that the tool has closed.
        Route::clear_all();
    }

    fn report_losses_to_panics(&self) {
        let callbacks = self.calls.missed_callbacks();
        let records: u64 = self.recorder.stores().iter().map(|store| store.forfeited()).sum();
        if callbacks + records > 0 {
            report(format!("panics cost the tool {callbacks} callback(s) and {records} record(s)"));
        }
    }
}
