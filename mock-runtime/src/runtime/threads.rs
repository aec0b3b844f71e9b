//! Which threads move the clock, and what the others are doing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::turns::Taker;
use super::{Locked, Runtime, clock, lock};
use crate::api::Result;
use crate::boundary::caller;
use crate::os::task::{self, State, ThreadId};
use crate::sim::Nanos;

/// How long after a `sched_yield` its thread still counts as spinning.
const YIELD_LASTS: Duration = Duration::from_millis(5);

/// A longer sleep is meant to last for ever, and would use up the clock's range.
const LONGEST_SLEEP: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Default)]
pub(super) struct Threads {
    /// The application's threads that move the clock.
    active: BTreeSet<ThreadId>,
    /// The one of them that was last made so. Each doorbell does that again.
    latest: Option<ThreadId>,
    last_yields: BTreeMap<ThreadId, Instant>,
    /// The virtual time at which the last sleep ends, and the host's.
    rest: Option<(Nanos, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Running,
    /// Asleep outside the runtime, until time passes or input comes.
    Sleeping,
    /// Asleep outside the runtime, until another thread acts.
    Blocked,
    /// Asleep in the runtime.
    Waiting,
    Gone,
}

pub(super) fn activity(thread: ThreadId) -> Activity {
    match thread.state() {
        State::Running => Activity::Running,
        State::Futex { address, .. } if lock::is_lock(address) => Activity::Running,
        State::Futex { address, .. } if lock::is_bell(address) => Activity::Waiting,
        State::Futex { timed: false, .. } => Activity::Blocked,
        State::Futex { timed: true, .. } | State::Sleeping => Activity::Sleeping,
        State::Gone => Activity::Gone,
    }
}

/// Whether `test` holds for every thread but the caller. If `/proc` cannot tell, it does not.
fn all_others(test: impl Fn(ThreadId) -> bool) -> bool {
    let me = caller::thread();
    let look = || task::all().is_some_and(|all| all.into_iter().all(|thread| thread == me || test(thread)));
    // One look can miss a thread that is woken, after it was seen, by another that then falls asleep.
    (0..2).all(|_| look())
}

impl Runtime {
    /// Makes the calling thread one that moves the clock.
    #[inline]
    pub(crate) fn activate_caller(&mut self) {
        let Some(thread) = caller::activate() else { return };
        if self.threads.latest.replace(thread) != Some(thread) {
            self.threads.active.insert(thread);
        }
        self.turns.end(Taker::Thread(thread));
    }

    /// Notes that the calling thread has given up the processor.
    pub(crate) fn note_yield(&mut self) {
        let now = Instant::now();
        self.threads.last_yields.retain(|_, last| now - *last < YIELD_LASTS);
        self.threads.last_yields.insert(caller::thread(), now);
        self.turns.end(Taker::Thread(caller::thread()));
    }

    /// Whether the program can only go on once an event runs.
    pub(super) fn program_is_blocked(&self) -> bool {
        let is_blocked = || self.threads.active.iter().any(|&thread| activity(thread) == Activity::Blocked);
        is_blocked() && all_others(|thread| activity(thread) != Activity::Running) && is_blocked()
    }

    /// Whether a thread is still in a sleep whose time the clock has already spent.
    pub(super) fn is_resting(&self) -> bool {
        self.threads.rest.is_some_and(|(clock, until)| clock == self.sim.now() && Instant::now() < until)
    }

    /// Whether several threads have moved the clock, so that the host's scheduler already has a say in it.
    pub(super) fn movers_race(&self) -> bool {
        self.threads.active.len() > 1
    }

    /// Whether no thread that moves the clock will do so until another thread acts.
    pub(super) fn movers_are_stuck(&self) -> bool {
        self.threads
            .active
            .iter()
            .all(|&thread| matches!(activity(thread), Activity::Blocked | Activity::Gone))
    }

    /// Whether the devices could do anything if the program waited for them.
    pub(super) fn has_work(&self) -> bool {
        self.sim.next_event().is_some() || self.executor.any_is_suspended()
    }

    pub(super) fn a_mover_is_running(&self) -> bool {
        self.threads.active.iter().any(|&thread| activity(thread) == Activity::Running)
    }
}

impl Locked {
    /// Lets the time pass that the calling thread is about to sleep. The host's clock does that by itself.
    pub(crate) fn rest(&mut self, span: Duration) -> Result {
        if !clock::follows_host() {
            let span = span.min(LONGEST_SLEEP);
            self.find_unannounced_changes();
            self.retry_kernels()?;
            self.advance_to(self.sim.now() + Nanos(span.as_nanos() as u64))?;
            self.threads.rest = Some((self.sim.now(), Instant::now() + span));
        }
        Ok(())
    }

    /// Runs the next event for a thread that spins on `sched_yield`, unless another is still at work.
    pub(crate) fn relieve_spinner(&mut self) -> Result {
        let is_idle = |thread| {
            self.is_tools(thread)
                || self.threads.last_yields.contains_key(&thread)
                || activity(thread) != Activity::Running
        };
        if !clock::follows_host() && self.has_work() && all_others(is_idle) {
            self.jump()?;
        }
        Ok(())
    }

    /// Whether no other thread of the application will do anything by itself.
    pub(super) fn caller_is_alone(&self) -> bool {
        let is_inert = |thread| !matches!(activity(thread), Activity::Running | Activity::Sleeping);
        all_others(|thread| (self.is_tools(thread) && !self.handlers.is_busy_on(thread)) || is_inert(thread))
    }

    /// Whether one of the application's threads that do not move the clock is running.
    pub(super) fn a_passive_thread_runs(&self) -> bool {
        let is_passive = |thread| !self.is_tools(thread) && !self.threads.active.contains(&thread);
        !all_others(|thread| !is_passive(thread) || activity(thread) != Activity::Running)
    }

    pub(super) fn is_tools(&self, thread: ThreadId) -> bool {
        self.state().tool_threads.contains(&thread)
    }
}
