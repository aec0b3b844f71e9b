//! The ground-truth log: what really happened, for a trace to be checked against.
//!
//! Its lock may be taken while the runtime's is held, and never the other way round.

use std::process;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use hsalab_abi::Operation;
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::truth::{self, AgentKind, End, EndReason, Record, Writer};
use hsalab_formats::{Handle, Name, NodeId, OperationId, Span, WriteError, departure, folder};

use crate::platform::Agent;
use crate::runtime::{clock, dial};
use crate::sim::Nanos;
use crate::{Machine, audit, message};

pub(crate) static LOG: Mutex<Log> = Mutex::new(Log { writer: None, tried: false });
static IS_OPEN: AtomicBool = AtomicBool::new(false);
/// The process that opened the file. A `vfork` child shares this memory.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub(crate) struct Log {
    writer: Option<Writer>,
    /// Whether this process has had its one try at making a file.
    tried: bool,
}

impl Log {
    /// Lets go of the parent's file in a forked child.
    pub(crate) fn disown(&mut self) {
        IS_OPEN.store(false, Ordering::Relaxed);
        // Dropping the writer would try to flush it.
        std::mem::forget(self.writer.take());
        self.tried = false;
    }
}

pub(crate) fn lock() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts this process's file, if one is wanted and it has none.
pub(crate) fn open(machine: &Machine) {
    let mut log = lock();
    let Some(folder) = folder::output().filter(|_| !std::mem::replace(&mut log.tried, true)) else { return };
    let mut writer = match Writer::create(&folder) {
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
    let mut log = lock();
    let Some(writer) = &mut log.writer else { return };
    report(writer.write(record));
    if audit::is_on() {
        report(writer.flush());
    }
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
    let Some(mut writer) = lock().writer.take() else { return };
    IS_OPEN.store(false, Ordering::Relaxed);
    report(writer.write(&End::default().time(clock::now().into()).reason(reason).into()));
    report(writer.finish());
}

/// Has the file ended while `leave` runs, which returns only if the process lives on.
///
/// This may run in a signal handler whose thread holds the lock, so it waits only about 3 s.
pub(crate) fn end_during(reason: EndReason, leave: &mut dyn FnMut()) {
    const TRIES: u32 = 3000;
    let try_lock = |_| LOG.try_lock().inspect_err(|_| departure::pause(Duration::from_millis(1))).ok();
    let is_ours = IS_OPEN.load(Ordering::Relaxed) && OWNER.load(Ordering::Relaxed) == process::id();
    let mut log = is_ours.then(|| (0..TRIES).find_map(try_lock)).flatten();
    let Some(writer) = log.as_mut().and_then(|log| log.writer.as_mut()) else { return leave() };
    report(writer.end_during(&End::default().time(clock::now().into()).reason(reason).into(), leave));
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
