//! The ground-truth log: what really happened, for a trace to be checked against.
//!
//! Its lock may be taken while the runtime's is held, and never the other way round.

use std::ffi::c_void;
use std::process;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

use hsalab_abi::Operation;
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::trace::Abandonment;
use hsalab_formats::truth::{self, AgentKind, End, EndReason, Record};
use hsalab_formats::{Handle, Name, NodeId, OperationId, Span, ThreadId, WriteError, folder};
use hsalab_os::file::PrivateFile;
use hsalab_os::time;

use crate::boundary::caller::{self, Origin};
use crate::os::task;
use crate::platform::Agent;
use crate::runtime::{self, clock, dial};
use crate::sim::Nanos;
use crate::{Machine, audit, message};

type Writer = truth::Writer<PrivateFile>;

pub(crate) static LOG: Mutex<Log> = Mutex::new(Log { writer: None, tried: false, calls: Vec::new() });
static IS_OPEN: AtomicBool = AtomicBool::new(false);
/// The process that opened the file. A `vfork` child shares this memory.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// The start and the end of the addresses at which a thread sleeps while the file's thread writes for it.
static FILE_FUTEXES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

pub(crate) struct Log {
    writer: Option<Writer>,
    /// Whether this process has had its one try at making a file.
    tried: bool,
    /// The calls in progress on all threads, in the order in which they began.
    calls: Vec<truth::Call>,
}

impl Log {
    /// Lets go of the parent's file in a forked child.
    pub(crate) fn disown(&mut self) {
        IS_OPEN.store(false, Ordering::Relaxed);
        // Dropping the writer would try to flush it.
        std::mem::forget(self.writer.take());
        self.tried = false;
        self.calls.clear();
    }

    fn write(&mut self, record: &Record) {
        let Some(writer) = &mut self.writer else { return };
        report(writer.write(record));
        if audit::is_on() {
            report(writer.flush());
        }
    }
}

pub(crate) fn lock() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts this process's file, if one is wanted and it has none.
pub(crate) fn open(machine: &Machine) {
    let mut log = lock();
    // A tool's thread would register itself under the runtime's lock, which must not be taken inside this one.
    caller::act_as(Origin::Application, || match &mut log.writer {
        Some(writer) => writer.file().start_thread(),
        None => create(&mut log, machine),
    });
    if let Some(thread) = log.writer.as_mut().and_then(|writer| writer.file().thread()) {
        task::FILE_THREAD.store(thread.id, Ordering::Relaxed);
        FILE_FUTEXES[0].store(thread.futexes.start, Ordering::Relaxed);
        FILE_FUTEXES[1].store(thread.futexes.end, Ordering::Relaxed);
    }
}

/// Whether a thread that waits on this futex is having the file written.
pub(crate) fn is_awaiting_file(futex: usize) -> bool {
    let [start, end] = FILE_FUTEXES.each_ref().map(|address| address.load(Ordering::Relaxed));
    (start..end).contains(&futex)
}

/// Has the file's thread end with the calling one, unless the runtime has been started again by then. Otherwise it
/// would keep a process alive whose own threads have all called `pthread_exit`.
pub(crate) fn let_go_at_thread_exit() {
    extern "C" fn let_go(_: *mut c_void) {
        let _closed = caller::gate().close();
        if let Some(writer) = lock().writer.as_mut().filter(|_| !runtime::is_initialised()) {
            writer.file().stop_thread();
        }
    }

    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let mut key = 0;
    // SAFETY: the key is writable, and the library is never unloaded. The value only has to be non-null.
    unsafe {
        let create = || (libc::pthread_key_create(&mut key, Some(let_go)) == 0).then_some(key);
        KEY.get_or_init(create).map(|key| libc::pthread_setspecific(key, std::ptr::dangling()));
    }
}

fn create(log: &mut Log, machine: &Machine) {
    let Some(folder) = folder::output().filter(|_| !std::mem::replace(&mut log.tried, true)) else { return };
    let mut writer = match Writer::create_private(&folder) {
        Ok(writer) => writer,
        Err(error) => return message::say(format_args!("no ground truth will be kept: {error}")),
    };
    let settings = truth::Machine::default()
        .gpu(machine.gpu.name().into())
        .gpus(machine.gpus.get())
        .seed(machine.seed)
        .rocm(machine.rocm.name().into())
        .settings(other_settings(machine));
    report(writer.write(&settings.into()));
    for &operation in Operation::ALL {
        let definition =
            truth::Operation::default().id(operation_id(operation)).name(operation.name().into());
        report(writer.write(&definition.into()));
    }
    log.writer = Some(writer);
    OWNER.store(process::id(), Ordering::Relaxed);
    IS_OPEN.store(true, Ordering::Relaxed);
}

/// The configuration is given as its text, since its file may change or go.
fn other_settings(machine: &Machine) -> Vec<Name> {
    let config = machine.config.text().trim();
    let config = (!config.is_empty()).then(|| format!("HSALAB_CONFIG=\n{config}"));
    let settings = [format!("HSALAB_KERNELS={}", machine.kernels), format!("HSALAB_CLOCK={}", machine.clock)];
    settings.into_iter().chain(config).map(Name::from).collect()
}

/// Logs a record, which is not even made unless there is a file.
#[inline]
pub(crate) fn record<R: Into<Record>>(make: impl FnOnce() -> R) {
    if is_kept() {
        write(&make().into());
    }
}

#[inline]
pub(crate) fn is_kept() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

fn write(record: &Record) {
    lock().write(record);
}

/// Notes a call, which is logged as abandoned if the process ends before it does.
pub(crate) fn begin_call(call: truth::Call) {
    lock().calls.push(call);
}

pub(crate) fn end_call(call: truth::Call) {
    let mut log = lock();
    if let Some(place) = log.calls.iter().rposition(|open| open.reference() == call.reference()) {
        log.calls.remove(place);
    }
    log.write(&call.into());
}

pub(crate) fn record_agent(agent: &Agent) {
    record(|| {
        truth::Agent::default()
            .node(NodeId(agent.node))
            .kind(if agent.is_gpu() { AgentKind::Gpu } else { AgentKind::Cpu })
            .name(agent.name().into())
            .uuid(agent.uuid().into())
    });
}

pub(crate) fn flush() {
    lock().writer.iter_mut().for_each(|writer| report(writer.flush()));
}

/// Ends the file, as the process exits.
pub(crate) fn close(reason: EndReason) {
    let log = if caller::gate().may_be_in_handler() { lock_for_the_end() } else { Some(lock()) };
    let Some(mut log) = log else { return };
    let Some(mut writer) = log.writer.take() else { return };
    IS_OPEN.store(false, Ordering::Relaxed);
    last_records(&log.calls, reason).for_each(|record| report(writer.write(&record)));
    report(writer.finish());
}

/// Has the file ended while `leave` runs, which returns only if the process lives on.
pub(crate) fn end_during(reason: EndReason, leave: &mut dyn FnMut()) {
    let mut log = lock_for_the_end();
    let Some(Log { writer: Some(writer), calls, .. }) = log.as_deref_mut() else { return leave() };
    report(writer.end_during(last_records(calls, reason), leave));
}

/// The end may come in a signal handler whose thread holds the lock, so this waits only about 3 s.
fn lock_for_the_end() -> Option<MutexGuard<'static, Log>> {
    const TRIES: u32 = 3000;
    let try_lock = |_| LOG.try_lock().inspect_err(|_| time::pause(Duration::from_millis(1))).ok();
    let is_ours = IS_OPEN.load(Ordering::Relaxed) && OWNER.load(Ordering::Relaxed) == process::id();
    is_ours.then(|| (0..TRIES).find_map(try_lock)).flatten()
}

/// The calls in progress, each after those inside it, and the end.
fn last_records(calls: &[truth::Call], reason: EndReason) -> impl Iterator<Item = Record> {
    let end =
        End::default().time(clock::now().into()).reason(reason).thread(Some(ThreadId(caller::thread().0)));
    let abandon = move |call: &truth::Call| {
        call.outer(Span { end: end.time, ..call.outer }).abandoned(Some(Abandonment::ProcessEnded)).into()
    };
    calls.iter().rev().map(abandon).chain([end.into()])
}

/// The file counts every lost record itself, so one message is enough.
fn report(written: Result<(), WriteError>) {
    static SAID: Once = Once::new();
    if let Err(error) = written {
        SAID.call_once(|| message::say(format_args!("the ground truth is incomplete: {error}")));
    }
}

pub(crate) fn operation_id(operation: Operation) -> OperationId {
    OperationId(operation.id().into())
}

pub(crate) fn optional_signal(signal: hsa_signal_t) -> Option<Handle> {
    (signal.handle != 0).then_some(Handle(signal.handle))
}

/// Two true times, as the clock shows them.
#[inline]
pub(crate) fn span(start: Nanos, end: Nanos) -> Span {
    Span { start: start.into(), end: end.into() }
}

/// The ground truth has its times as the clock shows them.
impl From<Nanos> for hsalab_formats::Nanos {
    #[inline]
    fn from(time: Nanos) -> Self {
        Self(dial::shown(time).0)
    }
}
