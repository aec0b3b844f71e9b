//! A tool's state in one process, and the steps of its life.

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::abi::ApiTable;
use crate::core::buffer::Store;
use crate::core::clock;
use crate::core::context::{self, Switches};
use crate::core::delivery::{CallWriter, DeliveryThread, Mailbox, Message};
use crate::core::failure::{lock, report};
use crate::core::route::{ContextSet, MAX_CONTEXTS, Route};
use crate::core::thread;
use crate::core::thread::Registry;
use crate::lifecycle::exit;
use crate::lifecycle::runtime_info;
use crate::lifecycle::table::Swaps;
use crate::lifecycle::tool::Lifecycle;
use crate::lifecycle::worker::Worker;
use crate::sources::device::Devices;
use crate::sources::hip;
use crate::sources::hsa::RawCall;
use crate::sources::roctx::{self, RawMarker};
use crate::{
    Activity, ActivityKind, BlindSpot, Context, Domain, Flushed, Operation, OperationSet, Policy, Services,
    Setup, ThreadId, abi,
};

/// Null, or a leaked session that is configured.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(ptr::null_mut());

/// How long `exit` waits for work in flight.
const EXIT_WAIT: Duration = Duration::from_secs(2);

pub(crate) type Configure = fn(&mut Setup) -> Result<Box<dyn Lifecycle>, String>;

/// Yields a few times. Most work needs only microseconds more.
pub(crate) fn let_work_run() {
    const YIELDS: usize = 64;
    (0..YIELDS).for_each(|_| std::thread::yield_now());
}

pub(crate) struct Session {
    /// The process that made it. A forked child has neither its threads nor a right to its locks.
    process: u32,
    configuration: OnceLock<Configuration>,
    switches: Mutex<[Switches; MAX_CONTEXTS]>,
    mailbox: Arc<Mailbox>,
    /// `Some` between `OnLoad` and `OnUnload`.
    swaps: Mutex<Option<Swaps>>,
    pub(crate) devices: Devices,
    pub(crate) threads: Registry,
    /// Since the last `OnLoad`.
    has_announced_hip: AtomicBool,
}

struct Configuration {
    tool: Box<dyn Lifecycle>,
    services: Vec<Services>,
    contexts: Vec<Context>,
    stores: Vec<Arc<Store>>,
}

impl Session {
    #[inline]
    pub(crate) fn current() -> Option<&'static Self> {
        // SAFETY: sessions are never freed.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
    }

    /// Configures the tool and starts its delivery thread.
    pub(crate) fn start(configure: Configure) -> Result<&'static Self, String> {
        let session: &Self = Box::leak(Box::new(Self {
            process: std::process::id(),
            configuration: OnceLock::new(),
            switches: Mutex::default(),
            mailbox: Arc::new(Mailbox::new()),
            swaps: Mutex::default(),
            devices: Devices::default(),
            threads: Registry::default(),
            has_announced_hip: AtomicBool::new(false),
        }));
        let timeline = clock::choose();
        let (services, contexts, buffers, on_ending) = Default::default();
        let mut setup = Setup { session, services, contexts, buffers, on_ending };
        let tool = configure(&mut setup)?;
        let Setup { services, contexts, buffers, on_ending, .. } = setup;
        let stores = buffers.iter().map(|(store, _)| store.clone()).collect();
        if !buffers.is_empty() {
            let delivery = DeliveryThread::new(buffers.into_iter(), timeline);
            let collect = || session.devices.poll(session);
            let name = c"hsalab-delivery";
            // The session is not current yet, so the worker cannot find the tool.
            tool.announce(name, || Worker::spawn(name, move || delivery.run(&session.mailbox, collect)))
                .map_err(|error| format!("cannot start the delivery thread: {error}"))?;
        }
        session.configuration.get_or_init(|| Configuration { tool, services, contexts, stores });
        CURRENT.store(ptr::from_ref(session).cast_mut(), Ordering::Release);
        session.publish_routes(&*lock(&session.switches));
        if let Some(Err(error)) = on_ending.map(|handler| exit::watch(session, handler)) {
            report(format!("a signal or an exec will lose the latest records: {error}"));
        }
        Ok(session)
    }

    /// Stops all tracing, touching nothing that another thread may have locked.
    pub(crate) fn abandon() {
        Operation::all().for_each(|operation| Route::EMPTY.publish(operation));
        CURRENT.store(ptr::null_mut(), Ordering::Release);
    }

    pub(crate) fn is_attached(&self) -> bool {
        lock(&self.swaps).is_some()
    }

    pub(crate) fn attach(&'static self, table: ApiTable<'static>) {
        let configured: OperationSet = self.services().iter().flat_map(Services::operations).collect();
        let agents = runtime_info::agents();
        let mut hooked = self.devices.attach(self, &configured, &agents);
        if self.traces_hip() {
            hooked.insert(abi::Operation::hsa_init);
        }
        let swaps = Swaps::install(table, &hooked, &configured);
        let runtime = runtime_info::describe(table, agents, swaps.operations.clone());
        *lock(&self.swaps) = Some(swaps);
        self.notify_tool(|tool| tool.attached(&runtime));
        roctx::attached(self);
        self.has_announced_hip.store(false, Ordering::Relaxed);
        self.look_for_hip();
    }

    /// Starts to trace HIP if it has been loaded, which may be long after the runtime was.
    pub(crate) fn look_for_hip(&self) {
        hip::find();
        if hip::known().is_some()
            && let Some(swaps) = &mut *lock(&self.swaps)
        {
            swaps.hook(&self.devices.take_hooks_for_hip());
        }
        if self.traces_hip()
            && let Some(hip) = hip::listen()
            && !self.has_announced_hip.swap(true, Ordering::Relaxed)
        {
            if let Some(swaps) = &mut *lock(&self.swaps) {
                swaps.hook(&hip.needs_hooked());
            }
            thread::as_tool(|| self.notify_tool(|tool| tool.hip_attached(hip)));
        }
    }

    fn traces_hip(&self) -> bool {
        self.services().iter().flat_map(Services::operations).any(|each| each.domain() == Domain::Hip)
    }

    pub(crate) fn detach(&'static self) {
        let Some(swaps) = lock(&self.swaps).take() else { return };
        clock::detach();
        roctx::note_time();
        self.devices.detach(self);
        swaps.undo();
        self.flush_all();
        self.notify_tool(|tool| tool.detached());
        // The `hsa_shut_down` in progress then takes the slow way, which flushes it.
        thread::with(thread::ThreadState::close_call_writers);
    }

    /// Gives work in flight a bounded time to finish.
    pub(crate) fn await_work(&'static self) {
        let start = Instant::now();
        self.devices.collect(self);
        while self.devices.pending(|_| true) > 0 && start.elapsed() < EXIT_WAIT {
            let_work_run();
            hsalab_os::time::pause(Duration::from_micros(100));
            self.devices.collect(self);
        }
        roctx::note_time();
    }

    /// Delivers all that there is, with work in flight as unfinished.
    pub(crate) fn save(&'static self) {
        self.devices.give_up(self);
        roctx::close_open_ranges();
        self.flush_all();
    }

    /// Stops tracing and saves, with the calls in progress on every thread as abandoned.
    pub(crate) fn stop_and_save(&'static self) {
        let routes = Vec::from_iter(Operation::all().map(|operation| (operation, Route::of(operation))));
        // No call begins after this, so those in progress can be listed. Work stops first, since it names its call.
        let work = Operation::all().filter(|operation| operation.domain() == Domain::Activity);
        work.chain(Operation::all()).for_each(|operation| Route::EMPTY.publish(operation));
        self.save();
        for context in 0..self.services().len() {
            let Some((buffer, _)) = self.call_store(context) else { continue };
            let recorded = routes.iter().filter(|(_, route)| route.recorders().any(|each| each == context));
            let recorded: OperationSet = recorded.map(|&(operation, _)| operation).collect();
            let list = move || self.threads.calls_in_progress(&recorded);
            self.mailbox.request(Message::EndCalls(buffer, Box::new(list)));
        }
    }

    pub(crate) fn finish(&'static self) {
        self.stop_and_save();
        self.notify_tool(|tool| tool.finished());
        self.report_losses_to_panics();
        // Threads that outlive this point must not wait for a sink that the tool has closed.
        Operation::all().for_each(|operation| Route::EMPTY.publish(operation));
    }

    fn notify_tool(&self, tell: impl FnOnce(&dyn Lifecycle)) {
        if let Some(configuration) = self.configuration.get() {
            tell(&*configuration.tool);
        }
    }

    pub(crate) fn tool(&self) -> Option<&(dyn Lifecycle + 'static)> {
        self.configuration.get().map(|configuration| &*configuration.tool)
    }

    fn report_losses_to_panics(&self) {
        let callbacks: u64 = self.services().iter().map(Services::missed_callbacks).sum();
        let records: u64 = self.stores().iter().map(|store| store.forfeited()).sum();
        if callbacks + records > 0 {
            report(format!("panics cost the tool {callbacks} callback(s) and {records} record(s)"));
        }
    }

    /// Each context's services. There are none while the tool is being configured.
    #[inline]
    pub(crate) fn services(&self) -> &[Services] {
        self.configuration.get().map_or(&[], |configuration| &configuration.services)
    }

    /// The handle of a context that some route names.
    #[inline]
    pub(crate) fn context(&self, index: usize) -> Context {
        self.configuration.get().map_or(&[][..], |configuration| &configuration.contexts)[index]
    }

    #[inline]
    fn stores(&self) -> &[Arc<Store>] {
        self.configuration.get().map_or(&[], |configuration| &configuration.stores)
    }

    pub(crate) fn switch(&self, context: usize, change: impl FnOnce(&mut Switches)) {
        if self.process == std::process::id() {
            let mut switches = lock(&self.switches);
            change(&mut switches[context]);
            self.publish_routes(&*switches);
        }
    }

    fn publish_routes(&self, switches: &[Switches]) {
        for operation in Operation::all() {
            context::route(operation, self.services(), switches).publish(operation);
        }
    }

    pub(crate) fn open_call_writer(&self, context: usize, thread: ThreadId) -> Option<CallWriter> {
        let (buffer, _) = self.call_store(context)?;
        CallWriter::open(buffer, self.stores()[buffer].clone(), self.mailbox.clone(), thread)
    }

    /// Hands a context a call that its thread has left without returning.
    pub(crate) fn add_unwound(&self, context: usize, call: RawCall) {
        let Some((buffer, store)) = self.call_store(context) else { return };
        if store.options.policy == Policy::Lossless {
            // Waiting keeps it between the thread's earlier and later calls.
            self.mailbox.request(Message::Unwound(buffer, call));
        } else if !self.mailbox.try_post(Message::Unwound(buffer, call)) {
            store.count_drop();
        }
    }

    pub(crate) fn flush(&self, buffer: usize) -> Flushed {
        let _closed = thread::gate().close();
        if self.process != std::process::id() || self.stores().is_empty() {
            return Flushed::default();
        }
        self.devices.collect(self);
        let feeds_buffer = |context| self.activity_store(context).is_some_and(|(index, _)| index == buffer);
        let pending = self.devices.pending(|mut contexts| contexts.any(feeds_buffer));
        let deferred = !self.mailbox.flush(buffer);
        Flushed { pending, lost: self.stores()[buffer].lost(), deferred }
    }

    pub(crate) fn flush_all(&'static self) {
        for buffer in 0..self.stores().len() {
            self.flush(buffer);
        }
    }

    /// Delivers a call that outlasted the runtime, since `_exit` may be the program's next.
    pub(crate) fn flush_if_detached(&'static self) {
        if !self.is_attached() {
            thread::as_tool(|| self.flush_all());
        }
    }

    /// Hands a context the record of some device work.
    #[inline(always)]
    pub(crate) fn add_activity(&self, context: usize, activity: impl FnOnce() -> Activity) {
        if let Some((buffer, store)) = self.activity_store(context)
            && store.add(activity)
        {
            self.mailbox.hint(Message::Deliver(buffer));
        }
    }

    /// Tells contexts that a piece of work could not be timed.
    pub(crate) fn lose_activity(&self, contexts: ContextSet) {
        contexts.filter_map(|context| self.activity_store(context)).for_each(|(_, store)| store.count_drop());
    }

    /// Tells contexts that something which cannot be followed has been met so many times.
    #[cold]
    pub(crate) fn note_blind_spot(&self, contexts: ContextSet, spot: BlindSpot, times: u64) {
        contexts
            .filter_map(|context| self.activity_store(context))
            .for_each(|(_, store)| store.add_blind_spot(spot, times));
    }

    /// The contexts that record any of these kinds while they are started and have them enabled.
    pub(crate) fn configured_for<const N: usize>(&self, kinds: [ActivityKind; N]) -> ContextSet {
        let mut contexts = ContextSet::EMPTY;
        let wants = |services: &Services| {
            services.operations().any(|each| kinds.iter().any(|&kind| each == kind.into()))
        };
        self.services()
            .iter()
            .enumerate()
            .filter(|(_, services)| wants(services))
            .for_each(|(index, _)| contexts.insert(index));
        contexts
    }

    /// Holds up a submission while a lossless buffer of these contexts is full.
    #[inline]
    pub(crate) fn wait_for_room(&self, contexts: ContextSet) {
        for (buffer, store) in contexts.filter_map(|context| self.activity_store(context)) {
            if store.holds_up_submissions() {
                self.mailbox.request(Message::Deliver(buffer));
            }
        }
    }

    /// Hands a context a marker, and waits if that fills a lossless buffer.
    pub(crate) fn add_marker(&self, context: usize, marker: RawMarker) {
        let Some((buffer, store)) = self.call_store(context) else { return };
        if store.add_marker(marker) {
            self.mailbox.hint(Message::Deliver(buffer));
        }
        if store.holds_up_markers() {
            self.mailbox.request(Message::Deliver(buffer));
        }
    }

    pub(crate) fn lose_markers(&self, contexts: ContextSet, count: u64) {
        contexts
            .filter_map(|context| self.call_store(context))
            .for_each(|(_, store)| store.count_drops(count));
    }

    fn call_store(&self, context: usize) -> Option<(usize, &Store)> {
        let buffer = self.services().get(context)?.calls.as_ref()?.buffer.index;
        Some((buffer, &self.stores()[buffer]))
    }

    #[inline]
    fn activity_store(&self, context: usize) -> Option<(usize, &Store)> {
        let configuration = self.configuration.get()?;
        let buffer = configuration.services.get(context)?.activity.as_ref()?.buffer.index;
        Some((buffer, &configuration.stores[buffer]))
    }
}
