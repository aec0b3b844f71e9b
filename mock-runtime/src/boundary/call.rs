//! The call that an API function is serving: whose it is, and what it costs.

use std::cell::Cell;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;

use super::caller::{Caller, Origin, Role, Scope};
use super::entry::Entry;
use super::streak::Streak;
use crate::api::Result;
use crate::misuse::{self, Site};
use crate::runtime::{self, Locked, clock, dial, outlook};
use crate::sim::Nanos;

/// How many readings of the time in a row are free, for the application and for a tool. A tool may well
/// take thousands to compare clocks.
const FREE_READINGS: [u64; 2] = [16, 1 << 20];

/// A call in progress on this thread.
pub(crate) struct Call<'a> {
    pub(crate) operation: Operation,
    caller: &'a Caller,
    /// Absent for a tool's call.
    pub(super) entry: Option<&'a Entry<'a>>,
    has_locked: Cell<bool>,
}

/// What a call puts back, and finishes, as it ends.
#[derive(Clone, Copy)]
pub(super) struct Outer {
    scope: Scope,
    site: Site,
    /// When the application's call reached the mock. A tool's second try has none, and costs nothing.
    start: Option<Nanos>,
}

/// Moves the clock by what one of the application's calls costs.
#[inline]
pub(super) fn charge(operation: Operation, role: Role) {
    if (role != Role::Passive || clock::follows_host()) && !is_free(operation) {
        spend(1);
    }
}

/// Reading the time must not change it. And no tool can read it once the runtime has shut down, so that
/// call ends when it starts.
#[inline]
fn is_free(operation: Operation) -> bool {
    matches!(operation, Operation::hsa_system_get_info | Operation::hsa_shut_down)
}

#[inline(never)]
fn spend(calls: u64) {
    // Without a runtime there is no time to spend.
    let _ =
        runtime::lock::try_briefly(|runtime| runtime.spend_quietly(calls), |runtime| runtime.spend(calls));
}

/// Runs the next event for a thread that polls, as far as its role allows.
#[inline(never)]
fn relieve_spin(role: Role) {
    // The only error is a shutdown, after which there is nothing to run.
    let _ = runtime::lock().and_then(|mut runtime| match role {
        Role::Passive => runtime.stand_in().map(drop),
        Role::Active | Role::Handlers => runtime.jump().map(drop),
    });
}

impl<'a> Call<'a> {
    /// Works out whose call has reached the mock. The call must not outlive the table's function.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn begin(operation: Operation, arguments: &[u64]) -> (Self, Outer) {
        let caller = Caller::current();
        let mut outer = Outer { scope: caller.scope.get(), site: caller.site.get(), start: None };
        // SAFETY: an entry is in the scope only while its export is on this thread's stack.
        let entry = unsafe { outer.scope.entry.as_ref() }.filter(|entry| entry.is(operation, arguments));
        let call = Call { operation, caller, entry, has_locked: Cell::new(false) };
        call.streak().begin_call();
        match entry {
            Some(entry) if entry.refused.get().is_some() => {}
            Some(entry) => {
                outer.start = Some(clock::now());
                call.begin_applications(entry);
                let enclosing = Some(entry.reference.ordinal);
                caller.scope.set(Scope { origin: Origin::Application, enclosing, entry: std::ptr::null() });
            }
            None => {
                caller.scope.set(Scope { origin: Origin::Tool, ..outer.scope });
                caller.site.set(Site::Tool(operation));
            }
        }
        (call, outer)
    }

    /// Serves the application's call without what only tools and the ground truth need: its scope and its times.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn serve_unobserved<T>(
        caller: &'a Caller,
        entry: &'a Entry,
        function: impl FnOnce(&Self) -> T,
    ) -> T {
        let call =
            Call { operation: entry.operation, caller, entry: Some(entry), has_locked: Cell::new(false) };
        let outer = caller.site.get();
        call.streak().begin_call();
        call.begin_applications(entry);
        let result = function(&call);
        misuse::end_if_failed();
        caller.site.set(outer);
        call.settle();
        result
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn begin_applications(&self, &Entry { operation, reference, .. }: &Entry) {
        let caller = self.caller;
        caller.streaks[Origin::Tool as usize].begin_call();
        charge(self.operation, caller.role.get());
        caller.site.set(Site::Application { operation, reference, thread: caller.number() });
    }

    /// Lets handlers that the application's call has made ready take their turn.
    #[inline]
    fn settle(&self) {
        if self.has_locked.get() && outlook::is_unsettled() && self.moves_clock() && !is_free(self.operation)
        {
            spend(0);
        }
    }

    /// Ends the call, and the program too if the call has failed a check.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn end(&self, outer: Outer) {
        misuse::end_if_failed();
        self.caller.site.set(outer.site);
        self.caller.scope.set(outer.scope);
        let Some((entry, start)) = self.entry.zip(outer.start) else { return };
        self.settle();
        // Work may complete during a shutdown, after the last time that a tool could read.
        let end = if self.operation == Operation::hsa_shut_down { start } else { clock::now() };
        entry.served.set(Some((start, end)));
    }

    /// Ends a call that the program has jumped out of. No time passes, since a tracer may have seen the jump already.
    pub(super) fn abandon(&self, outer: Outer) {
        self.caller.site.set(outer.site);
        self.caller.scope.set(outer.scope);
    }

    /// Locks the runtime. Drop the guard before calling back into the program.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn lock(&self) -> Result<Locked> {
        self.has_locked.set(true);
        let mut runtime = runtime::lock()?;
        runtime.keep_pace();
        Ok(runtime)
    }

    #[inline]
    pub(crate) fn origin(&self) -> Origin {
        if self.entry.is_some() { Origin::Application } else { Origin::Tool }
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
        let readings = self.streak().read_time();
        match readings.saturating_sub(FREE_READINGS[self.origin() as usize]) {
            0 => {}
            _ if clock::follows_host() => {}
            // Ever larger steps, so that a loop that waits for an hour ends too.
            excess if self.moves_clock() => spend(excess),
            _ if self.entry.is_some() => {
                runtime::lock().into_iter().for_each(|mut runtime| runtime.await_clock())
            }
            _ => {}
        }
        dial::shown(clock::now()).0
    }

    /// Reads a value that programs spin on. If this thread does, the clock jumps to the next event.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn poll(&self, handle: u64, read: impl Fn() -> u64) -> u64 {
        let value = read();
        let may_move_clock = self.entry.is_some() || self.caller.role.get() != Role::Passive;
        if !may_move_clock || clock::follows_host() || !self.streak().poll(handle, value) {
            return value;
        }
        if self.moves_clock() || outlook::has_event() {
            relieve_spin(self.caller.role.get());
        }
        read()
    }

    #[inline]
    fn moves_clock(&self) -> bool {
        self.caller.role.get() != Role::Passive && !clock::follows_host()
    }

    #[inline]
    fn streak(&self) -> &Streak {
        &self.caller.streaks[self.origin() as usize]
    }
}
