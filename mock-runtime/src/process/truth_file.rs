//! The ground truth's file, from the first HSA call to the end of the process.
//!
//! Its lock may be taken while the runtime's is held, and never the other way round.

use std::process;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use hsalab_abi::Operation;
use hsalab_formats::trace::Abandonment;
use hsalab_formats::truth::{self, End, EndReason, Record};
use hsalab_formats::{Name, OperationId, Span, WriteError, folder};
use hsalab_mock_config::{Machine, Threads};
use hsalab_mock_model::Truth;
use hsalab_os::file::PrivateFile;
use hsalab_os::time;

use super::{audit, calling_thread};
use crate::host::threads;
use crate::message;

type Writer = truth::Writer<PrivateFile>;

pub(crate) static FILE: Mutex<TruthFile> =
    Mutex::new(TruthFile { writer: None, tried: false, calls: Vec::new() });
static IS_OPEN: AtomicBool = AtomicBool::new(false);
/// The process that opened the file. A `vfork` child shares this memory.
static OWNER: AtomicU32 = AtomicU32::new(0);
/// The start and the end of the addresses at which a thread sleeps while the file's thread writes for it.
static FILE_FUTEXES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; _];

pub(crate) struct TruthFile {
    writer: Option<Writer>,
    /// Whether this process has had its one try at making a file.
    tried: bool,
    /// The calls in progress on all threads, in the order in which they began.
    calls: Vec<truth::Call>,
}

impl TruthFile {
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

pub(crate) fn lock() -> MutexGuard<'static, TruthFile> {
    FILE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts this process's file, if one is wanted and it has none.
pub(crate) fn open(machine: &Machine) {
    let mut log = lock();
    calling_thread::exempt(|| match &mut log.writer {
        Some(writer) => writer.file().start_thread(),
        None => create(&mut log, machine),
    });
    if let Some(thread) = log.writer.as_mut().and_then(|writer| writer.file().thread()) {
        threads::FILE_THREAD.store(thread.id, Ordering::Relaxed);
        FILE_FUTEXES[0].store(thread.futexes.start, Ordering::Relaxed);
        FILE_FUTEXES[1].store(thread.futexes.end, Ordering::Relaxed);
    }
}

/// Whether a thread that waits on this futex is having the file written.
pub(crate) fn is_awaiting_file(futex: usize) -> bool {
    let [start, end] = FILE_FUTEXES.each_ref().map(|address| address.load(Ordering::Relaxed));
    (start..end).contains(&futex)
}

/// Ends the file's thread if `is_unneeded` holds, which is asked under the file's lock. [`open`] starts it again.
pub(crate) fn stop_thread_if(is_unneeded: impl FnOnce() -> bool) {
    if let Some(writer) = lock().writer.as_mut().filter(|_| is_unneeded()) {
        writer.file().stop_thread();
    }
}

fn create(log: &mut TruthFile, machine: &Machine) {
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
    let threads =
        (machine.threads != Threads::default()).then(|| format!("HSALAB_THREADS={}", machine.threads));
    settings.into_iter().chain(threads).chain(config).map(Name::from).collect()
}

#[inline]
pub(crate) fn is_kept() -> bool {
    IS_OPEN.load(Ordering::Relaxed)
}

pub(super) fn write(record: &Record) {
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

pub(crate) fn flush() {
    lock().writer.iter_mut().for_each(|writer| report(writer.flush()));
}

/// Ends the file, as the process exits.
pub(crate) fn close(reason: EndReason, truth: &Truth) {
    let log = if calling_thread::gate().may_be_in_handler() { lock_for_the_end() } else { Some(lock()) };
    let Some(mut log) = log else { return };
    let Some(mut writer) = log.writer.take() else { return };
    IS_OPEN.store(false, Ordering::Relaxed);
    last_records(&log.calls, reason, truth).for_each(|record| report(writer.write(&record)));
    report(writer.finish());
}

/// Has the file ended while `leave` runs, which returns only if the process lives on.
pub(crate) fn end_during(reason: EndReason, truth: &Truth, leave: &mut dyn FnMut()) {
    let mut log = lock_for_the_end();
    let Some(TruthFile { writer: Some(writer), calls, .. }) = log.as_deref_mut() else { return leave() };
    report(writer.end_during(last_records(calls, reason, truth), leave));
}

/// The end may come in a signal handler whose thread holds the lock, so this waits only about 3 s.
fn lock_for_the_end() -> Option<MutexGuard<'static, TruthFile>> {
    const TRIES: u32 = 3000;
    let try_lock = |_| FILE.try_lock().inspect_err(|_| time::pause(Duration::from_millis(1))).ok();
    let is_ours = IS_OPEN.load(Ordering::Relaxed) && OWNER.load(Ordering::Relaxed) == process::id();
    is_ours.then(|| (0..TRIES).find_map(try_lock)).flatten()
}

/// The calls in progress, each after those inside it, and the end.
fn last_records(calls: &[truth::Call], reason: EndReason, truth: &Truth) -> impl Iterator<Item = Record> {
    let end = End::default().time(truth.now()).reason(reason).thread(Some(calling_thread::id()));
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
