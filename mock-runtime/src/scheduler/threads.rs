//! Which threads move the clock, and what happens when they sleep, yield or poll.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_mock_model::{Nanos, Result};

use super::host::{Activity, Host};
use super::limits::{LONGEST_SLEEP, PASSIVE_PATIENCE, TOOL_STARTUP, TOOL_STARTUP_POLL, YIELD_LASTS};
use super::turns::TurnHolder;
use super::{Role, Scheduler};

#[derive(Default)]
pub(super) struct Threads {
    /// The application's threads that move the clock.
    active: BTreeSet<ThreadId>,
    /// The one that was last activated. Every doorbell activates its thread, and this saves most of them an insertion.
    latest: Option<ThreadId>,
    last_yields: BTreeMap<ThreadId, Instant>,
    /// When the last sleep of an active thread ends, by the virtual clock and by the host's.
    sleep_end: Option<(Nanos, Instant)>,
    /// The virtual time at which a passive thread last found the clock, and since when it has found it there.
    still_since: Option<(Nanos, Instant)>,
}

impl<H: Host> Scheduler<H> {
    /// Makes the calling thread active, unless it runs the handlers.
    #[inline]
    pub(crate) fn activate_caller(&mut self) {
        let Some(thread) = self.host.activate() else { return };
        let threads = &mut self.state_mut().threads;
        if threads.latest.replace(thread) != Some(thread) {
            threads.active.insert(thread);
        }
        self.end_turn(TurnHolder::Passive(thread));
    }

    /// Lets the time pass that the calling thread is about to sleep. The host's clock does that by itself.
    pub(crate) fn before_sleep(&mut self, span: Duration) -> Result {
        if !self.follows_host() {
            let span = span.min(LONGEST_SLEEP);
            self.look_for_changes();
            self.retry_kernels()?;
            self.advance_to(self.now() + span.into())?;
            self.state_mut().threads.sleep_end = Some((self.now(), self.host.now() + span));
        }
        Ok(())
    }

    /// Notes that the calling thread gives up the processor, which ends its turn.
    pub(crate) fn note_yield(&mut self) {
        let (thread, now) = (self.host.thread(), self.host.now());
        let last_yields = &mut self.state_mut().threads.last_yields;
        last_yields.retain(|_, last| now - *last < YIELD_LASTS);
        last_yields.insert(thread, now);
        self.end_turn(TurnHolder::Passive(thread));
    }

    /// Runs the next event for a thread that spins on `sched_yield`, unless another is still at work.
    pub(crate) fn relieve_yielding(&mut self) -> Result {
        if self.host.role() == Role::Passive {
            return self.run_event_for_passive().map(drop);
        }
        let is_idle = |thread| {
            self.is_tools(thread)
                || self.state().threads.last_yields.contains_key(&thread)
                || !self.is_running(thread)
        };
        let has_work = self.next_event().is_some() || self.kernels.any_is_suspended();
        if !self.follows_host() && has_work && self.all_others(is_idle) {
            self.jump()?;
        }
        Ok(())
    }

    /// Runs the next event for a thread that spins on a signal or an index, as far as its role allows.
    pub(crate) fn relieve_polling(&mut self, role: Role) -> Result {
        match role {
            Role::Passive => self.run_event_for_passive().map(drop),
            Role::Active | Role::Handlers => self.jump().map(drop),
        }
    }

    /// Runs the next event for a passive thread of the application, if the active threads leave it undone and that costs
    /// no replay. Tells whether it did.
    ///
    /// OpenMP needs this: whichever of its threads steals a `nowait` task polls for the task's work, while those that
    /// submitted it spin or sleep outside HSA.
    pub(super) fn run_event_for_passive(&mut self) -> Result<bool> {
        if self.follows_host() || self.next_event().is_none() {
            return Ok(false);
        }
        let (now, threads) = (self.now(), &self.state().threads);
        let is_stuck =
            |&thread: &ThreadId| matches!(self.host.activity(thread), Activity::Blocked(_) | Activity::Gone);
        match threads.still_since.filter(|&(time, _)| time == now).map(|(_, since)| since) {
            Some(since) if self.host.now() - since < PASSIVE_PATIENCE => Ok(false),
            // With several active threads, the host's scheduler has a say in the clock already.
            Some(since) if threads.active.len() > 1 || threads.active.iter().all(is_stuck) => {
                self.jump()?;
                self.state_mut().threads.still_since = Some((self.now(), since));
                Ok(true)
            }
            _ => {
                self.state_mut().threads.still_since = Some((now, self.host.now()));
                Ok(false)
            }
        }
    }

    /// Lets the threads that tools have started in `OnLoad` reach their first wait.
    ///
    /// An event gives a turn only to a thread that waits for it. A quick program could otherwise finish its first kernels
    /// before the host had scheduled a tracer's thread at all, and its trace would not replay.
    pub(crate) fn await_tool_threads(&mut self) -> Result {
        let start = self.host.now();
        while (self.host.is_a_tool_thread_starting()
            || self.host.tool_threads().iter().any(|&it| self.is_running(it)))
            && self.host.now() - start < TOOL_STARTUP
        {
            self.host.pause(TOOL_STARTUP_POLL)?;
        }
        Ok(())
    }

    /// Whether the program can only go on once an event runs.
    pub(super) fn program_is_blocked(&self) -> bool {
        let is_blocked = || self.state().threads.active.iter().any(|&thread| self.is_blocked(thread));
        is_blocked() && self.all_others(|thread| !self.is_running(thread)) && is_blocked()
    }

    /// Whether a thread is still in a sleep whose time the clock has already spent.
    pub(super) fn is_in_spent_sleep(&self) -> bool {
        self.state()
            .threads
            .sleep_end
            .is_some_and(|(clock, until)| clock == self.now() && self.host.now() < until)
    }

    pub(super) fn an_active_thread_runs(&self) -> bool {
        self.state().threads.active.iter().any(|&thread| self.is_running(thread))
    }

    /// Whether one of the application's passive threads is running.
    pub(super) fn a_passive_thread_runs(&self) -> bool {
        let is_passive = |thread| !self.is_tools(thread) && !self.state().threads.active.contains(&thread);
        !self.all_others(|thread| !is_passive(thread) || !self.is_running(thread))
    }

    /// Whether no other thread of the application will do anything by itself.
    pub(super) fn caller_is_alone(&self) -> bool {
        let is_inert = |thread| !matches!(self.host.activity(thread), Activity::Running | Activity::Sleeping);
        self.all_others(|thread| !self.works_for_application(thread) || is_inert(thread))
    }

    /// Whether a thread is the application's, or is the handler thread inside a callback, whoever registered that.
    pub(super) fn works_for_application(&self, thread: ThreadId) -> bool {
        !self.is_tools(thread) || self.state().handlers.is_busy_on(thread)
    }

    pub(super) fn is_tools(&self, thread: ThreadId) -> bool {
        self.host.tool_threads().contains(&thread)
    }

    pub(super) fn is_blocked(&self, thread: ThreadId) -> bool {
        matches!(self.host.activity(thread), Activity::Blocked(_))
    }

    fn is_running(&self, thread: ThreadId) -> bool {
        self.host.activity(thread) == Activity::Running
    }

    /// Whether `test` holds for every thread but the caller. If the host cannot list them, it does not.
    fn all_others(&self, test: impl Fn(ThreadId) -> bool) -> bool {
        let me = self.host.thread();
        let look =
            || self.host.all_threads().is_some_and(|all| all.into_iter().all(|it| it == me || test(it)));
        // One look can miss a thread that is woken, after it was seen, by another that then falls asleep.
        (0..2).all(|_| look())
    }
}
