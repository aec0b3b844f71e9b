//! The call that an API function is serving: whose it is, and what it costs.

use std::cell::Cell;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;

use super::caller::{CALLER, Caller, Origin, Role, Scope};
use super::entry::Entry;
use super::streak::Streak;
use crate::api::Result;
use crate::misuse::Site;
use crate::runtime::{self, Locked, clock, dial};
use crate::truth;

/// How many readings of the time in a row are free, for the application and for a tool. A tool may well
/// take thousands to compare clocks.
const FREE_READINGS: [u64; 2] = [16, 1 << 20];

/// A call in progress on this thread.
pub(crate) struct Call<'a> {
    pub(crate) operation: Operation,
    caller: &'a Caller,
    /// Absent for a tool's call.
    pub(super) entry: Option<&'a Entry<'a>>,
    /// The thread's streak up to this call, which ends it unless it polls or reads the time.
    streak: Cell<Streak>,
    has_locked: Cell<bool>,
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
fn is_free(operation: Operation) -> bool {
    matches!(operation, Operation::hsa_system_get_info | Operation::hsa_shut_down)
}

fn spend(calls: u64) {
    // Without a runtime there is no time to spend.
    let _ = runtime::lock().and_then(|mut runtime| runtime.spend(calls));
}

impl Call<'_> {
    /// Works out whose call has reached the mock, and serves it with `function`.
    pub(super) fn serve(operation: Operation, arguments: &[u64], function: &mut dyn FnMut(&Call)) {
        CALLER.with(|caller| {
            let scope = caller.scope.get();
            // SAFETY: an entry is in the scope only while its export is on this thread's stack.
            let entry = unsafe { scope.entry.as_ref() }.filter(|entry| entry.is(operation, arguments));
            let call = Call {
                operation,
                caller,
                entry,
                streak: Cell::new(Streak::NONE),
                has_locked: Cell::new(false),
            };
            call.streak.swap(call.thread_streak());
            match entry {
                Some(entry) => call.serve_application(entry, function),
                None => caller.within(Scope { origin: Origin::Tool, ..scope }, || {
                    Site::Tool(operation).during(|| function(&call))
                }),
            }
        });
    }

    fn serve_application(&self, entry: &Entry, function: &mut dyn FnMut(&Call)) {
        if entry.refused.get().is_some() {
            // A tool's second try costs nothing.
            return function(self);
        }
        self.caller.streaks[Origin::Tool as usize].set(Streak::NONE);
        let start = clock::now();
        charge(self.operation, self.caller.role.get());
        let enclosing = Some(entry.reference.ordinal);
        let callbacks = Scope { origin: Origin::Application, enclosing, entry: std::ptr::null() };
        let site = Site::application(entry.operation, entry.reference);
        self.caller.within(callbacks, || site.during(|| function(self)));
        if self.has_locked.get() && self.moves_clock() && !is_free(self.operation) {
            // Handlers that the call has made ready take their turn now.
            spend(0);
        }
        // Work may complete during a shutdown, after the last time that a tool could read.
        let end = if self.operation == Operation::hsa_shut_down { start } else { clock::now() };
        entry.served.set(Some(truth::span(start, end)));
    }

    /// Locks the runtime. Drop the guard before calling back into the program.
    pub(crate) fn lock(&self) -> Result<Locked> {
        self.has_locked.set(true);
        let mut runtime = runtime::lock()?;
        runtime.keep_pace();
        Ok(runtime)
    }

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
        let readings = self.extend_streak(Streak::read_time);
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
    #[inline]
    pub(crate) fn poll(&self, handle: u64, read: impl Fn() -> u64) -> u64 {
        let value = read();
        let may_stand_in = self.entry.is_some() && !clock::follows_host();
        if !(self.moves_clock() || may_stand_in) || !self.extend_streak(|streak| streak.poll(handle, value)) {
            return value;
        }
        // The only error is a shutdown, after which there is nothing to run.
        let _ = runtime::lock().and_then(|mut runtime| {
            if self.moves_clock() { runtime.jump().map(drop) } else { runtime.stand_in().map(drop) }
        });
        read()
    }

    fn moves_clock(&self) -> bool {
        self.caller.role.get() != Role::Passive && !clock::follows_host()
    }

    fn thread_streak(&self) -> &Cell<Streak> {
        &self.caller.streaks[self.origin() as usize]
    }

    fn extend_streak<T>(&self, extend: impl FnOnce(&mut Streak) -> T) -> T {
        let mut streak = self.streak.get();
        let result = extend(&mut streak);
        self.streak.set(streak);
        self.thread_streak().set(streak);
        result
    }
}
