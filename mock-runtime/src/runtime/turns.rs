//! Taking turns. The clock stands still while a thread that an event woke does its work, so the host's
//! scheduler has no say in the order of events.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Locked;
use super::lock::Bell;
use super::threads::{Activity, activity};
use super::watchdog::BUDGET;
use crate::api::Result;
use crate::boundary::caller::{self, Role};
use crate::os::task::ThreadId;

/// How often `/proc` is asked whether the thread whose turn it is has blocked.
pub(super) const GLANCE: Duration = Duration::from_micros(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Taker {
    Handlers,
    /// A passive thread.
    Thread(ThreadId),
}

impl Taker {
    /// The calling thread, if it is one that takes turns.
    pub(super) fn caller() -> Option<Self> {
        match caller::role() {
            Role::Active => None,
            Role::Handlers => Some(Self::Handlers),
            Role::Passive => Some(Self::Thread(caller::thread())),
        }
    }
}

/// The turns in progress, each with the time since which its thread has not been seen blocked.
#[derive(Default)]
pub(super) struct Turns(BTreeMap<Taker, Instant>);

impl Turns {
    #[inline]
    pub(super) fn any(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn begin(&mut self, taker: Taker) {
        self.0.entry(taker).or_insert_with(Instant::now);
    }

    #[inline]
    pub(super) fn end(&mut self, taker: Taker) {
        if self.any() && self.0.remove(&taker).is_some() {
            Bell::Turns.ring();
        }
    }

    /// Ends the caller's turn, if it has one, because it is about to sleep.
    pub(super) fn end_callers(&mut self) {
        Taker::caller().into_iter().for_each(|taker| self.end(taker));
    }
}

impl Locked {
    /// Waits until every other thread whose turn it is has finished or blocked.
    #[inline]
    pub(crate) fn settle(&mut self) -> Result {
        if self.turns.any() { self.await_turns() } else { Ok(()) }
    }

    #[inline(never)]
    fn await_turns(&mut self) -> Result {
        while self.another_has_its_turn() {
            self.sleep(Bell::Turns, GLANCE)?;
        }
        Ok(())
    }

    fn another_has_its_turn(&mut self) -> bool {
        let me = Taker::caller();
        let others = Vec::from_iter(self.turns.0.keys().copied().filter(|&taker| Some(taker) != me));
        others.into_iter().any(|taker| self.keeps_its_turn(taker))
    }

    /// Whether a tool's blocked thread may only want a lock that another of the tool's is about to free.
    fn is_held_up_by_a_tool(&self, thread: ThreadId) -> bool {
        let is_at_work =
            |&other: &ThreadId| other != caller::thread() && activity(other) == Activity::Running;
        // The second look catches a lock that was freed during the first.
        self.is_tools(thread)
            && (self.state().tool_threads.iter().any(is_at_work) || activity(thread) != Activity::Blocked)
    }

    fn keeps_its_turn(&mut self, taker: Taker) -> bool {
        let age = self.turns.0[&taker].elapsed();
        if age < GLANCE {
            // Most turns are over sooner than `/proc` can be read.
            return true;
        }
        let thread = match taker {
            Taker::Handlers => self.handlers.thread(),
            Taker::Thread(thread) => Some(thread),
        };
        match (taker, thread.map_or(Activity::Running, activity)) {
            // It may want a lock that the caller holds, and has its turn back once it runs again.
            (Taker::Handlers, Activity::Blocked) => {
                self.turns.0.insert(taker, Instant::now() - GLANCE);
                false
            }
            (Taker::Thread(thread), Activity::Blocked)
                if age < BUDGET && self.is_held_up_by_a_tool(thread) =>
            {
                true
            }
            (Taker::Handlers, Activity::Sleeping) | (_, Activity::Running | Activity::Waiting)
                if age < BUDGET =>
            {
                true
            }
            _ => {
                self.turns.end(taker);
                false
            }
        }
    }
}
