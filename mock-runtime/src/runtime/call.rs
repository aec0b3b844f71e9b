//! The call that an API function is serving: whose it is, and what it costs.

use std::cell::Cell;
use std::ops::Deref;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;
use hsalab_mock_model::{CallSite, Caller, CallerKind, Nanos, Process, Result};

use super::lock::{self, Locked, spend};
use crate::process::calling_thread::{CallingThread, Scope};
use crate::process::entry::Entry;
use crate::process::state::process;
use crate::process::{clock, end};
use crate::scheduler::limits::{FREE_CALLS_PER_LOOK, FREE_READINGS, FREE_TOOL_READINGS, POLLS_PER_NOTE};
use crate::scheduler::{Loop, SpinDetector};

/// A call in progress on this thread. It dereferences to the [`Caller`] that the model takes.
pub(crate) struct Call<'a> {
    pub(crate) operation: Operation,
    caller: Caller<'a>,
    thread: &'a CallingThread,
    /// Absent for a tool's call.
    pub(crate) entry: Option<&'a Entry<'a>>,
    has_locked: Cell<bool>,
}

/// What a call puts back, and finishes, as it ends.
#[derive(Clone, Copy)]
pub(crate) struct Outer {
    scope: Scope,
    site: CallSite,
    /// When the application's call reached the mock. A tool's second try has none, and costs nothing.
    start: Option<Nanos>,
}

/// Reading the time must not change it. And no tool can read it once the runtime has shut down, so that
/// call ends when it starts.
#[inline]
fn is_free(operation: Operation) -> bool {
    matches!(operation, Operation::hsa_system_get_info | Operation::hsa_shut_down)
}

/// Moves the clock by what one of the application's calls costs. On the host's clock, that runs what is due.
#[inline]
pub(crate) fn charge(thread: &CallingThread, operation: Operation) {
    thread.spin_detectors.iter().for_each(SpinDetector::begin_call);
    if !is_free(operation) {
        spend(1);
    } else if thread
        .free_calls
        .replace(thread.free_calls.get().wrapping_add(1))
        .is_multiple_of(FREE_CALLS_PER_LOOK)
    {
        keep_clock_going(thread);
    }
}

/// A loop of calls that cost nothing would keep every other thread's sleep from ending.
#[cold]
fn keep_clock_going(thread: &CallingThread) {
    if thread.time_of_free_calls.replace(clock::now()) == clock::now() {
        lock::scheduler().poll(Loop::Unclear);
        thread.time_of_free_calls.set(clock::now());
    }
}

/// Lets something happen for a thread that spins on a signal or an index.
#[inline(never)]
fn relieve_polling(thread: &CallingThread, handle: u64) {
    let round = if thread.has_read_time.take() { Loop::Unclear } else { Loop::Poll(handle) };
    lock::scheduler().poll_after(round, thread.unnoted_polls.take().into());
}

impl<'a> Call<'a> {
    /// Works out whose call has reached the mock. The call must not outlive the table's function.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn begin(process: &'a Process, operation: Operation, arguments: &[u64]) -> (Self, Outer) {
        let thread = CallingThread::current();
        let mut outer = Outer { scope: thread.scope.get(), site: thread.site.get(), start: None };
        // SAFETY: an entry is in the scope only while its export is on this thread's stack.
        let entry = unsafe { outer.scope.entry.as_ref() }.filter(|entry| entry.is(operation, arguments));
        let site = match entry {
            Some(entry) if entry.refused.get().is_some() => {
                thread.spin_detectors[CallerKind::Application as usize].begin_call();
                outer.site
            }
            Some(entry) => {
                outer.start = Some(clock::now());
                charge(thread, operation);
                let enclosing = Some(entry.reference.ordinal);
                thread.scope.set(Scope { kind: CallerKind::Application, enclosing, entry: std::ptr::null() });
                thread.site_of(entry)
            }
            None => {
                thread.spin_detectors[CallerKind::Tool as usize].begin_call();
                thread.scope.set(Scope { kind: CallerKind::Tool, ..outer.scope });
                CallSite::Tool(operation)
            }
        };
        thread.site.set(site);
        (Call { operation, caller: process.caller(site), thread, entry, has_locked: Cell::new(false) }, outer)
    }

    /// Serves the application's call without what only tools and the ground truth need: its scope and its times.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn serve_unobserved<T>(
        process: &'a Process,
        thread: &'a CallingThread,
        entry: &'a Entry,
        function: impl FnOnce(&Self) -> T,
    ) -> T {
        let operation = entry.operation;
        charge(thread, operation);
        let site = thread.site_of(entry);
        let outer = thread.site.replace(site);
        let call = Call {
            operation,
            caller: process.caller(site),
            thread,
            entry: Some(entry),
            has_locked: Cell::new(false),
        };
        let result = function(&call);
        end::end_if_failed();
        thread.site.set(outer);
        call.settle();
        result
    }

    /// Runs the events that the application's call has made due, and the handlers that it has made ready.
    #[inline]
    fn settle(&self) {
        if self.has_locked.get() && lock::is_unsettled() && !is_free(self.operation) {
            spend(0);
        }
    }

    /// Ends the call, and the program too if the call has failed a check.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn end(&self, outer: Outer) {
        end::end_if_failed();
        self.thread.site.set(outer.site);
        self.thread.scope.set(outer.scope);
        let Some((entry, start)) = self.entry.zip(outer.start) else { return };
        self.settle();
        // Work may complete during a shutdown, after the last time that a tool could read.
        let end = if self.operation == Operation::hsa_shut_down { start } else { clock::now() };
        entry.served.set(Some((start, end)));
    }

    /// Ends a call that the program has jumped out of. No time passes, since a tracer may have seen the jump already.
    pub(crate) fn abandon(&self, outer: Outer) {
        self.thread.site.set(outer.site);
        self.thread.scope.set(outer.scope);
    }

    /// Locks the runtime. Drop the guard before calling back into the program.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn lock(&self) -> Result<Locked> {
        self.has_locked.set(true);
        let mut runtime = lock::lock()?;
        runtime.keep_pace();
        Ok(runtime)
    }

    #[inline]
    pub(crate) fn kind(&self) -> CallerKind {
        if self.entry.is_some() { CallerKind::Application } else { CallerKind::Tool }
    }

    /// How the ground truth refers to the call, if it is the application's.
    pub(crate) fn reference(&self) -> Option<CallRef> {
        self.entry.map(|entry| entry.reference)
    }

    /// The bits that the application passed for a parameter, before any tool changed them.
    pub(crate) fn original_argument(&self, parameter: &str) -> Option<u64> {
        let position = self.operation.parameters().iter().position(|&name| name == parameter)?;
        Some(self.entry?.arguments[position])
    }

    /// Reads the clock for `HSA_SYSTEM_INFO_TIMESTAMP`, in nanoseconds. Call it without the lock.
    #[inline]
    pub(crate) fn timestamp(&self) -> u64 {
        let free = if self.kind() == CallerKind::Tool { FREE_TOOL_READINGS } else { FREE_READINGS };
        // The steps grow, so that a loop that waits for an hour ends too.
        if let excess @ 1.. = self.spin_detector().read_time().saturating_sub(free) {
            spend(excess);
        }
        self.thread.has_read_time.update(|has_read| has_read || self.kind() == CallerKind::Application);
        process().truth.shown(clock::now()).0
    }

    /// Reads a value that programs spin on. If this thread does, another runs or the clock jumps to the next event.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&self, handle: u64, read: impl Fn() -> u64) -> u64 {
        let value = read();
        if !self.spin_detector().poll(handle, value) || clock::follows_host() {
            return value;
        }
        if lock::is_idle()
            && self.thread.unnoted_polls.get() < POLLS_PER_NOTE
            && !self.thread.is_tools_own.get()
        {
            self.thread.unnoted_polls.update(|polls| polls + 1);
            return value;
        }
        relieve_polling(self.thread, handle);
        read()
    }

    #[inline]
    fn spin_detector(&self) -> &SpinDetector {
        &self.thread.spin_detectors[self.kind() as usize]
    }
}

impl<'a> Deref for Call<'a> {
    type Target = Caller<'a>;

    #[inline]
    fn deref(&self) -> &Caller<'a> {
        &self.caller
    }
}
