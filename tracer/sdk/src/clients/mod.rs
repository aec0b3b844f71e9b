//! The clients' lives: configured and initialised once in a process, and finalised at their wish or at the exit.

mod search;

use std::cell::UnsafeCell;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::SeqCst};

use hsalab_tracer::__export::layer::{as_tool, contain, report};
use hsalab_tracer::__export::roctx::unwatched_library;

use crate::abi::{self, ClientId, Configure, ConfigureResult, Policy, Status};
use crate::sources::{code_objects, roctx, work};
use crate::{bridge, buffer, context, per_process, retirement, uncaught};

/// How far a step has come, by the numbers that clients are given.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(i32)]
pub(crate) enum Progress {
    NotBegun = 0,
    Running = -1,
    Done = 1,
}

pub(crate) struct Step(AtomicI32);

impl Step {
    pub(crate) fn progress(&self) -> Progress {
        match self.0.load(SeqCst) {
            0 => Progress::NotBegun,
            1 => Progress::Done,
            _ => Progress::Running,
        }
    }

    /// Says whether the caller is the one to take the step.
    fn begin(&self) -> bool {
        self.0.compare_exchange(Progress::NotBegun as i32, Progress::Running as i32, SeqCst, SeqCst).is_ok()
    }

    fn set(&self, progress: Progress) {
        self.0.store(progress as i32, SeqCst);
    }
}

pub(crate) static INITIALIZATION: Step = Step(AtomicI32::new(0));
pub(crate) static FINALIZATION: Step = Step(AtomicI32::new(0));

/// Set once all have been configured.
static CLIENTS: OnceLock<Vec<Client>> = OnceLock::new();

/// The handle of the client that is being configured or initialised, or 0.
static CONFIGURING: AtomicU32 = AtomicU32::new(0);

struct Client {
    configure: Configure,
    file: PathBuf,
    handle: u32,
    /// `None` if it has declined.
    functions: Option<ConfigureResult>,
    is_finalized: AtomicBool,
}

/// What came of [`initialize`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    /// The process has no client yet, and one may still be forced.
    NoClient,
    /// Those that it has cannot be loaded, or have declined.
    Unusable,
    Initialized,
    /// An earlier call has found clients.
    Earlier,
}

/// The client that may make contexts and buffers now.
pub(crate) fn configuring() -> Result<u32, Status> {
    Some(CONFIGURING.load(SeqCst)).filter(|&client| client != 0).ok_or(Status::ConfigurationLocked)
}

/// Whether some client is initialised and not yet finalised.
pub(crate) fn any_is_running() -> bool {
    INITIALIZATION.progress() == Progress::Done && running().next().is_some()
}

pub(crate) fn is_known(configure: Configure) -> bool {
    CLIENTS.get().into_iter().flatten().any(|client| std::ptr::fn_addr_eq(client.configure, configure))
}

fn running() -> impl Iterator<Item = &'static Client> {
    CLIENTS
        .get()
        .into_iter()
        .flatten()
        .filter(|client| client.functions.is_some() && !client.is_finalized.load(SeqCst))
}

/// Finds the clients, configures all, and then initialises each.
pub(crate) fn initialize(forced: Option<Configure>) -> Outcome {
    if INITIALIZATION.progress() != Progress::NotBegun {
        return Outcome::Earlier;
    }
    // A library's constructor may force its own configuration while it is being loaded here.
    let found = search::find(forced);
    if found.clients.is_empty() {
        return if found.has_failed { Outcome::Unusable } else { Outcome::NoClient };
    }
    if !INITIALIZATION.begin() {
        return Outcome::Earlier;
    }
    per_process::watch_forks();
    let configure = |(handle, (configure, file))| Client::configure(configure, file, handle);
    let clients = (1..).zip(found.clients).map(configure).collect();
    CLIENTS.get_or_init(|| clients).iter().for_each(Client::initialize);
    CONFIGURING.store(0, SeqCst);
    // This late, it runs before the destructors of whatever the clients have made so far.
    hsalab_os::process::at_exit(at_exit);
    INITIALIZATION.set(Progress::Done);
    if any_is_running() {
        return Outcome::Initialized;
    }
    for client in CLIENTS.get().into_iter().flatten().filter(|client| client.functions.is_none()) {
        report(format_args!(
            "the profiler in {:?} has declined: its rocprofiler_configure returned null",
            client.file
        ));
    }
    Outcome::Unusable
}

impl Client {
    fn configure(configure: Configure, file: PathBuf, handle: u32) -> Self {
        CONFIGURING.store(handle, SeqCst);
        // A client keeps the pointer, and writes its name there.
        let id = Box::leak(Box::new(UnsafeCell::new(ClientId {
            size: size_of::<ClientId>(),
            name: Default::default(),
            handle,
        })));
        // SAFETY: the function has this signature, and gives null or its result.
        let functions = uncaught::run(|| unsafe {
            configure(abi::packed(abi::VERSION), abi::VERSION_TEXT.as_ptr(), handle - 1, id.get()).as_ref()
        });
        let client = Self {
            configure,
            file,
            handle,
            functions: functions.copied(),
            is_finalized: AtomicBool::new(false),
        };
        if functions.is_none() {
            client.close();
        }
        client
    }

    fn initialize(&self) {
        let Some(ConfigureResult { initialize: Some(initialize), tool_data, .. }) = self.functions else {
            return;
        };
        CONFIGURING.store(self.handle, SeqCst);
        // SAFETY: the client gave the function and its pointer.
        let status = uncaught::run(|| unsafe { initialize(on_request, tool_data) });
        // AMD's library goes on too.
        if status != 0 {
            report(format_args!("the profiler in {:?} returned {status} from its initialisation", self.file));
        }
    }

    fn contexts(&self) -> impl Iterator<Item = &'static context::Context> {
        context::all().filter(|context| context.client == self.handle)
    }

    fn buffers(&self) -> impl Iterator<Item = &'static buffer::Buffer> {
        buffer::all().filter(|buffer| buffer.settings.client == self.handle)
    }

    fn finalize(&self) {
        let Some(functions) = self.functions.filter(|_| !self.is_finalized.swap(true, SeqCst)) else {
            return;
        };
        self.contexts().for_each(context::Context::stop);
        bridge::update();
        for buffer in self.buffers() {
            // Other threads may have made calls until now.
            buffer.collect();
            buffer.thread().drain();
        }
        if let Some(finalize) = functions.finalize {
            // SAFETY: the client gave the function and its pointer.
            uncaught::run(|| unsafe { finalize(functions.tool_data) });
        }
        self.close();
    }

    /// Calls the client no more.
    fn close(&self) {
        self.contexts().for_each(context::Context::close);
        bridge::update();
        self.buffers().for_each(close_buffer);
    }
}

/// Ends a buffer's deliveries, and says what its client never got.
pub(crate) fn close_buffer(buffer: &'static buffer::Buffer) {
    let owner = CLIENTS.get().into_iter().flatten().find(|client| client.handle == buffer.settings.client);
    let (left, dropped) = (buffer.close(), buffer.dropped());
    let Some(Client { file, .. }) = owner else { return };
    if left > 0 {
        report(format_args!("the profiler in {file:?} never flushed the last {left} record(s) of a buffer"));
    }
    if dropped > 0 {
        let cause = match buffer.settings.policy {
            Policy::Lossless => "of work that never completed or could not be followed",
            _ => "that its buffer had no room for, or of work that never completed",
        };
        report(format_args!("the profiler in {file:?} lost {dropped} record(s) {cause}"));
    }
}

/// What a client calls to be finalised now.
extern "C" fn on_request(id: ClientId) {
    contain("a profiler could not be finalised", || {
        let Some(client) = running().find(|client| client.handle == id.handle) else { return };
        if running().count() == 1 && INITIALIZATION.progress() == Progress::Done {
            return finalize_all();
        }
        bridge::settle();
        as_tool(|| client.finalize());
    });
}

extern "C" fn at_exit() {
    // A forked child leaves the clients to its parent, unless it has started a runtime of its own.
    if !per_process::is_forked() || bridge::is_configured() {
        contain("the profilers could not be finalised", finalize_all);
    }
}

fn finalize_all() {
    if !FINALIZATION.begin() {
        return;
    }
    bridge::settle();
    as_tool(|| {
        work::give_up();
        code_objects::unload_all();
        retirement::release_all();
        running().for_each(Client::finalize);
    });
    if let Some(library) = roctx::is_wanted().then(unwatched_library).flatten() {
        report(format_args!(
            "markers made through {library:?} were not traced: that takes librocprofiler-sdk in LD_PRELOAD, which --sdk hsalab sees to"
        ));
    }
    FINALIZATION.set(Progress::Done);
}
