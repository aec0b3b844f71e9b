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
use crate::scheduler::calls::{CallRules, Reading};
use crate::scheduler::{Role, SpinDetector};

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

#[inline]
fn rules(thread: &CallingThread) -> CallRules {
    CallRules { role: thread.role.get(), follows_host: clock::follows_host() }
}

/// Moves the clock by what one of the application's calls costs.
#[inline]
pub(crate) fn charge(thread: &CallingThread, operation: Operation) {
    thread.spin_detectors.iter().for_each(SpinDetector::begin_call);
    if rules(thread).charges(operation) {
        spend(1);
    }
}

/// Runs the next event for a thread that polls, as far as its role allows.
#[inline(never)]
fn relieve_polling(role: Role) {
    // The only error is a shutdown, after which there is nothing to run.
    let _ = lock::lock().and_then(|mut runtime| runtime.relieve_polling(role));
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
        call.await_turns();
        result
    }

    /// Lets handlers that the application's call has made ready take their turn.
    #[inline]
    fn await_turns(&self) {
        if self.has_locked.get() && lock::is_unsettled() && rules(self.thread).awaits_turns(self.operation) {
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
        self.await_turns();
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
        match rules(self.thread).reading(self.kind(), self.spin_detector().read_time()) {
            Reading::Free => {}
            Reading::Costs(calls) => spend(calls),
            Reading::AwaitsClock => lock::lock().into_iter().for_each(|mut runtime| runtime.await_clock()),
        }
        process().truth.shown(clock::now()).0
    }

    /// Reads a value that programs spin on. If this thread does, the clock jumps to the next event.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&self, handle: u64, read: impl Fn() -> u64) -> u64 {
        let (value, rules) = (read(), rules(self.thread));
        if !rules.counts_polls(self.kind()) || !self.spin_detector().poll(handle, value) {
            return value;
        }
        if rules.moves_clock() || lock::has_event() {
            relieve_polling(rules.role);
        }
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
