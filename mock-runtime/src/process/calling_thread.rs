//! What the runtime knows of the calling thread, above all whose code is running on it.
//!
//! Nothing here has a destructor, so calls from exit handlers and thread destructors work.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use hsalab_abi::Operation;
use hsalab_formats::ThreadId;
use hsalab_formats::truth::CallRef;
use hsalab_mock_model::{CallSite, CallerKind, Nanos};
use hsalab_os::signal_gate::Gate;

use super::entry::Entry;
use crate::scheduler::SpinDetector;

/// Whether a tool's HSA calls and locks are steps on every thread, as under `--threads fine`.
pub(crate) static TOOLS_TAKE_STEPS: AtomicBool = AtomicBool::new(false);

/// The code that is running on a thread.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub(crate) kind: CallerKind,
    /// The ordinal of the application's call that is being served further up the stack.
    pub(crate) enclosing: Option<u64>,
    /// The application's call that is on its way through tools' wrappers, or null.
    pub(crate) entry: *const Entry<'static>,
}

/// Counts that show a loop.
#[derive(Clone, Copy)]
struct Repeats {
    /// Of the C library's clocks, for each [`CallerKind`].
    readings: [u32; 2],
    locks: u32,
    yields: u32,
}

impl Repeats {
    const NONE: Self = Self { readings: [0; 2], locks: 0, yields: 0 };
}

pub(crate) struct CallingThread {
    id: Cell<Option<ThreadId>>,
    /// Its place among the threads that have made a call, from 1.
    number: Cell<u32>,
    /// Its key in the scheduler's table.
    pub(crate) slot: Cell<u64>,
    /// Whether it ran without the baton when it last asked.
    pub(crate) is_free: Cell<bool>,
    /// Whether its calls of the C library go past the scheduler.
    pub(crate) is_exempt: Cell<bool>,
    /// Whether a tool has started it.
    pub(crate) is_tools_own: Cell<bool>,
    /// Whether it is in `pthread_create`.
    pub(crate) is_creating: Cell<bool>,
    /// How often the C library has run its keys' destructors.
    pub(crate) exit_rounds: Cell<u8>,
    /// Whether the watchdog's signal has come since it last fell asleep.
    pub(crate) was_sampled: Cell<bool>,
    /// The innermost call that it is being served.
    pub(crate) site: Cell<CallSite>,
    pub(crate) scope: Cell<Scope>,
    /// How many calls the application has made on this thread.
    pub(crate) calls: Cell<u64>,
    /// For each [`CallerKind`], so that a tool's calls do not hide the application's loop.
    pub(crate) spin_detectors: [SpinDetector; 2],
    /// What it has done since the application's last call, or since it last blocked.
    repeats: Cell<Repeats>,
    /// How many of the application's calls have cost nothing, and the time when that was last looked at.
    pub(crate) free_calls: Cell<u32>,
    pub(crate) time_of_free_calls: Cell<Nanos>,
    /// The rounds of a poll that the scheduler has not been told of.
    pub(crate) unnoted_polls: Cell<u32>,
    /// Its count of calls at its last sleep, and whether it has found no input since.
    pub(crate) calls_at_sleep: Cell<u64>,
    pub(crate) has_polled_files: Cell<bool>,
    /// The last two locks that it has taken.
    locks: Cell<[usize; 2]>,
    /// Whether it has read a clock since it last polled, and so may have a deadline.
    pub(crate) has_read_time: Cell<bool>,
    /// Whether the runtime is calling its own exports.
    pub(crate) is_runtime: Cell<bool>,
    /// Closed in the runtime's code, except while that sleeps or calls back.
    pub(crate) gate: Gate,
}

thread_local! {
    pub(crate) static THREAD: CallingThread = const {
        CallingThread {
            id: Cell::new(None),
            number: Cell::new(0),
            slot: Cell::new(CallingThread::NO_SLOT),
            is_free: Cell::new(true),
            is_exempt: Cell::new(false),
            is_tools_own: Cell::new(false),
            is_creating: Cell::new(false),
            exit_rounds: Cell::new(0),
            was_sampled: Cell::new(false),
            site: Cell::new(CallSite::Runtime),
            scope: Cell::new(Scope { kind: CallerKind::Application, enclosing: None, entry: std::ptr::null() }),
            calls: Cell::new(0),
            spin_detectors: [SpinDetector::new(CallerKind::Application), SpinDetector::new(CallerKind::Tool)],
            repeats: Cell::new(Repeats::NONE),
            free_calls: Cell::new(0),
            time_of_free_calls: Cell::new(Nanos(0)),
            unnoted_polls: Cell::new(0),
            calls_at_sleep: Cell::new(u64::MAX),
            has_polled_files: Cell::new(false),
            locks: Cell::new([0; 2]),
            has_read_time: Cell::new(false),
            is_runtime: Cell::new(false),
            gate: Gate::new(),
        }
    };
}

impl CallingThread {
    pub(crate) const NO_SLOT: u64 = u64::MAX;

    /// The calling thread's. In a shared library each look-up is a call, so a call's path makes few.
    #[inline]
    pub(crate) fn current() -> &'static Self {
        // SAFETY: it has no destructor, so it lasts as long as its thread, which a reference to cells cannot leave.
        unsafe { &*THREAD.with(std::ptr::from_ref) }
    }

    #[inline]
    pub(crate) fn id(&self) -> ThreadId {
        self.id.get().unwrap_or_else(|| {
            let thread = ThreadId(hsalab_os::thread::id());
            self.id.set(Some(thread));
            thread
        })
    }

    /// The record of a call that the application is making on this thread.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn new_entry<'a>(&self, operation: Operation, arguments: &'a [u64]) -> Entry<'a> {
        let ordinal = self.calls.replace(self.calls.get() + 1);
        let reference = CallRef::default().thread(self.id()).ordinal(ordinal);
        let counts_toward_faults = !self.is_runtime.get();
        self.end_loops();
        let (served, failure, refused) = Default::default();
        Entry { operation, arguments, reference, served, counts_toward_faults, failure, refused }
    }

    /// How reports name such a call.
    #[inline]
    pub(crate) fn site_of(&self, &Entry { operation, reference, .. }: &Entry) -> CallSite {
        CallSite::Application { operation, reference, thread: self.number() }
    }

    #[inline]
    fn number(&self) -> u32 {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.number.get() == 0 {
            self.number.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        self.number.get()
    }

    /// Whether the baton may pass at its locks. By default not in a tool's wrapper, where that would change the program's order.
    #[inline]
    pub(crate) fn counts_steps(&self) -> bool {
        (self.scope.get().kind == CallerKind::Application
            || self.is_tools_own.get()
            || TOOLS_TAKE_STEPS.load(Ordering::Relaxed))
            && !self.is_creating.get()
    }

    #[inline]
    pub(crate) fn end_loops(&self) {
        self.repeats.set(Repeats::NONE);
    }

    /// Counts a lock, and gives how many in a row have been one of the two before.
    #[inline]
    pub(crate) fn note_lock(&self, address: usize) -> u32 {
        let [last, before] = self.locks.get();
        self.locks.set([address, if last == address { before } else { last }]);
        let is_repeated = address == last || address == before;
        self.count(|it| &mut it.locks, |locks| if is_repeated { locks.wrapping_add(1) } else { 1 })
    }

    /// Counts a reading of one of the C library's clocks, and gives the number in a row.
    #[inline]
    pub(crate) fn note_reading(&self) -> u64 {
        let kind = self.scope.get().kind;
        self.has_read_time.update(|has_read| has_read || kind == CallerKind::Application);
        self.count(|it| &mut it.readings[kind as usize], |readings| readings.saturating_add(1)).into()
    }

    /// Counts a yield, and gives the number in a row.
    pub(crate) fn note_yield(&self) -> u32 {
        self.count(|it| &mut it.yields, |yields| yields.saturating_add(1))
    }

    #[inline]
    fn count(&self, field: impl Fn(&mut Repeats) -> &mut u32, next: impl Fn(u32) -> u32) -> u32 {
        let mut repeats = self.repeats.get();
        let count = next(*field(&mut repeats));
        *field(&mut repeats) = count;
        self.repeats.set(repeats);
        count
    }

    /// Runs code in another scope.
    #[inline]
    pub(crate) fn within<T>(&self, scope: Scope, body: impl FnOnce() -> T) -> T {
        let outer = self.scope.replace(scope);
        let result = body();
        self.scope.set(outer);
        result
    }
}

#[inline]
pub(crate) fn id() -> ThreadId {
    THREAD.with(CallingThread::id)
}

/// The calling thread's gate for signal handlers.
#[inline]
pub(crate) fn gate() -> &'static Gate {
    &CallingThread::current().gate
}

/// Whether one of the application's calls is in a tool's wrappers. A signal handler's calls would pass for the tool's.
pub(crate) fn is_in_wrapper() -> bool {
    !CallingThread::current().scope.get().entry.is_null()
}

/// Forgets the thread's id and slot, which a fork changes.
pub(crate) fn forget_identity() {
    CallingThread::current().id.set(None);
    forget_slot();
}

pub(crate) fn forget_slot() {
    CallingThread::current().slot.set(CallingThread::NO_SLOT);
    CallingThread::current().is_free.set(true);
}

/// Runs code whose calls of the C library go past the scheduler, as to start one of the runtime's own threads.
pub(crate) fn exempt<T>(code: impl FnOnce() -> T) -> T {
    let was_exempt = CallingThread::current().is_exempt.replace(true);
    let result = code();
    CallingThread::current().is_exempt.set(was_exempt);
    result
}

/// Whose code is running on this thread.
pub(crate) fn caller_kind() -> CallerKind {
    THREAD.with(|thread| thread.scope.get().kind)
}

/// The innermost call that this thread is being served.
#[inline]
pub(crate) fn site() -> CallSite {
    CallingThread::current().site.get()
}

/// Runs a callback whose calls are those of `kind`.
pub(crate) fn act_as<T>(kind: CallerKind, callback: impl FnOnce() -> T) -> T {
    THREAD
        .with(|thread| thread.within(Scope { kind, entry: std::ptr::null(), ..thread.scope.get() }, callback))
}

/// Makes calls that the runtime itself needs. They are logged as nested in the application's, and no fault hits them.
pub(crate) fn act_as_runtime<T>(calls: impl FnOnce() -> T) -> T {
    THREAD.with(|thread| {
        let outer = thread.is_runtime.replace(true);
        let result = calls();
        thread.is_runtime.set(outer);
        result
    })
}
