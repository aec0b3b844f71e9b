//! Taking turns. The clock stands still while a thread that an event woke does its work, so the host's
//! scheduler has no say in the order of events.

use std::collections::BTreeMap;
use std::time::Instant;

use hsalab_formats::ThreadId;
use hsalab_mock_model::Result;

use super::host::{Activity, Host, Wakeup};
use super::limits::{BUDGET, TURN_POLL, WAIT_POLL};
use super::{Role, Scheduler};

/// Who can have a turn. An active thread needs none, since it moves the clock itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TurnHolder {
    Handlers,
    Passive(ThreadId),
}

/// The turns in progress, each with the time since which its thread has not been seen blocked.
#[derive(Default)]
pub(super) struct Turns(BTreeMap<TurnHolder, Instant>);

impl Turns {
    #[inline]
    pub(super) fn any(&self) -> bool {
        !self.0.is_empty()
    }
}

impl<H: Host> Scheduler<H> {
    /// The calling thread, if it is one that takes turns.
    pub(super) fn caller_as_holder(&self) -> Option<TurnHolder> {
        match self.host.role() {
            Role::Active => None,
            Role::Handlers => Some(TurnHolder::Handlers),
            Role::Passive => Some(TurnHolder::Passive(self.host.thread())),
        }
    }

    pub(super) fn begin_turn(&mut self, holder: TurnHolder) {
        let now = self.host.now();
        self.state_mut().turns.0.entry(holder).or_insert(now);
    }

    #[inline]
    pub(super) fn end_turn(&mut self, holder: TurnHolder) {
        let turns = &mut self.state_mut().turns;
        if turns.any() && turns.0.remove(&holder).is_some() {
            self.host.notify(Wakeup::Turns);
        }
    }

    /// Ends the caller's turn, if it has one, because it is about to sleep.
    pub(super) fn end_callers_turn(&mut self) {
        self.caller_as_holder().into_iter().for_each(|holder| self.end_turn(holder));
    }

    /// Waits until every other thread whose turn it is has finished or blocked.
    #[inline]
    pub(crate) fn await_turns(&mut self) -> Result {
        if self.state().turns.any() { self.sleep_through_turns() } else { Ok(()) }
    }

    #[inline(never)]
    fn sleep_through_turns(&mut self) -> Result {
        loop {
            let me = self.caller_as_holder();
            let others = Vec::from_iter(self.state().turns.0.keys().copied().filter(|&it| Some(it) != me));
            if !others.into_iter().any(|holder| self.keeps_its_turn(holder)) {
                return Ok(());
            }
            self.host.sleep(Wakeup::Turns, TURN_POLL)?;
        }
    }

    /// Whether the clock must still wait for a thread. A turn that is over is ended.
    fn keeps_its_turn(&mut self, holder: TurnHolder) -> bool {
        let age = self.host.now() - self.state().turns.0[&holder];
        if age < TURN_POLL {
            return true;
        }
        let thread = match holder {
            TurnHolder::Handlers => self.state().handlers.thread(),
            TurnHolder::Passive(thread) => Some(thread),
        };
        let keeps = match (holder, thread.map_or(Activity::Running, |thread| self.host.activity(thread))) {
            // It may want a lock that the caller holds, and has its turn back once it runs again.
            (TurnHolder::Handlers, Activity::Blocked(_)) => {
                let due_for_a_look = self.host.now() - TURN_POLL;
                self.state_mut().turns.0.insert(holder, due_for_a_look);
                return false;
            }
            _ if age >= BUDGET => false,
            (TurnHolder::Passive(thread), Activity::Blocked(_)) => self.is_held_up_by_a_tool(thread),
            (TurnHolder::Handlers, Activity::Sleeping) | (_, Activity::Running | Activity::Waiting) => true,
            _ => false,
        };
        if !keeps {
            self.end_turn(holder);
        }
        keeps
    }

    /// Whether a tool's blocked thread may only want a lock that another of the tool's is about to free.
    fn is_held_up_by_a_tool(&self, thread: ThreadId) -> bool {
        let is_at_work =
            |&other: &ThreadId| other != self.host.thread() && self.host.activity(other) == Activity::Running;
        // The second look catches a lock that was freed during the first.
        self.is_tools(thread) && (self.host.tool_threads().iter().any(is_at_work) || !self.is_blocked(thread))
    }

    /// Waits until no other thread is passing packets to an intercept queue's handlers, and takes that part.
    pub(crate) fn claim_intercept_queue(&mut self, queue: u64) -> Result {
        let me = self.host.thread();
        while self.queues.interception(queue).is_some_and(|it| *it.ringer.get_or_insert(me) != me) {
            self.end_callers_turn();
            // It wakes by itself too, since the queue may be destroyed.
            self.host.sleep(Wakeup::Turns, WAIT_POLL)?;
        }
        Ok(())
    }

    pub(crate) fn release_intercept_queue(&mut self, queue: u64) {
        self.queues.interception(queue).into_iter().for_each(|interception| interception.ringer = None);
        self.host.notify(Wakeup::Turns);
    }
}
