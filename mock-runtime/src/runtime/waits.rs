//! Threads that wait for signals.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hsalab_os::long_jump;

use super::kernels::RETRY_EVERY;
use super::lock::{self, Bell};
use super::turns::Taker;
use super::{Cause, Locked, Runtime, clock};
use crate::api::Result;
use crate::boundary::caller::{self, Origin, Role};
use crate::os::task::{self, ThreadId};
use crate::sim::{Dependency, GateId, Nanos, Need, Seen, SignalId};

/// How often a sleeping waiter looks for what nobody announces, such as a write to a signal's memory.
const NAP: Duration = Duration::from_millis(10);

/// A thread that computes for this long between two timed waits does more than repeat them.
const REAL_WORK: Duration = Duration::from_millis(1);

#[derive(Default)]
pub(super) struct Waits {
    by_gate: BTreeMap<GateId, Wait>,
    /// Kept for tools' threads, and for others while their waits keep running out.
    last: BTreeMap<ThreadId, LastWait>,
    /// The sleeping waiters that would run an event if there were one.
    idle_movers: Vec<GateId>,
    /// The event that they were last told of. Telling them twice would have them wake each other for ever.
    announced: Option<Nanos>,
}

impl Waits {
    /// The wait that a thread is in.
    pub(super) fn of(&self, thread: ThreadId) -> Option<(GateId, &Wait)> {
        self.by_gate.iter().rev().find(|(_, wait)| wait.thread == thread).map(|(&gate, wait)| (gate, wait))
    }

    pub(super) fn last_of(&self, thread: ThreadId) -> Option<&LastWait> {
        self.last.get(&thread)
    }

    pub(super) fn untimed_waiters(&self) -> impl Iterator<Item = ThreadId> {
        self.by_gate.values().filter(|wait| !wait.is_timed).map(|wait| wait.thread)
    }

    pub(super) fn has_idle_movers(&self) -> bool {
        !self.idle_movers.is_empty()
    }

    fn begin(&mut self, gate: GateId, dependencies: &[Dependency], deadline: Option<Deadline>) {
        let thread = caller::thread();
        self.by_gate.insert(gate, Wait { thread, is_timed: deadline.is_some(), seen: None, sleeper: None });
        if !self.last.get(&thread).is_some_and(|last| last.is_repeated_by(dependencies)) {
            self.last.remove(&thread);
        }
    }

    fn note_timeout(&mut self, dependencies: &[Dependency]) {
        let in_a_row = match self.last.get(&caller::thread()) {
            Some(LastWait::TimedOut { in_a_row, .. }) => in_a_row + 1,
            _ => 1,
        };
        let signals = dependencies.iter().map(|dependency| dependency.signal).collect();
        self.last
            .insert(caller::thread(), LastWait::TimedOut { signals, in_a_row, cpu: task::own_cpu_time() });
    }

    #[inline]
    pub(super) fn announce(&mut self, next_event: Option<Nanos>) {
        let is_news = std::mem::replace(&mut self.announced, next_event) != next_event;
        if is_news && next_event.is_some() && self.has_idle_movers() {
            Bell::Waiters.ring();
        }
    }
}

/// How a thread's last wait ended.
pub(super) enum LastWait {
    Satisfied,
    /// `cpu` is the processor time that the thread had used by then.
    TimedOut {
        signals: Vec<SignalId>,
        in_a_row: u64,
        cpu: Duration,
    },
}

impl LastWait {
    fn is_repeated_by(&self, dependencies: &[Dependency]) -> bool {
        matches!(self, Self::TimedOut { signals, cpu, .. }
            if signals.iter().eq(dependencies.iter().map(|dependency| &dependency.signal))
                && task::own_cpu_time().saturating_sub(*cpu) < REAL_WORK)
    }
}

pub(super) struct Wait {
    thread: ThreadId,
    pub(super) is_timed: bool,
    pub(super) seen: Option<Seen>,
    /// Who gets a turn when the wait is satisfied. Only a waiter that has slept needs one.
    sleeper: Option<Taker>,
}

/// When a timed wait ends, by each clock.
#[derive(Clone, Copy)]
struct Deadline {
    simulated: Nanos,
    host: Instant,
}

impl Runtime {
    pub(super) fn wake_waiter(&mut self, gate: GateId, seen: Seen, cause: Cause) {
        let Some(wait) = self.waits.by_gate.get_mut(&gate) else { return };
        wait.seen = Some(seen);
        match (wait.sleeper, cause) {
            // How the application's threads race each other is its own affair.
            (None, _) | (Some(Taker::Thread(_)), Cause::Application) => {}
            (Some(taker), _) => self.turns.begin(taker),
        }
        Bell::Waiters.ring();
    }
}

/// Forgets a wait that its thread has left by a jump out of a signal handler.
fn abandon(gate: GateId) {
    let _closed = caller::gate().close();
    if let Some(mut runtime) = lock::lock_unless_held()
        && runtime.waits.by_gate.remove(&gate).is_some()
    {
        runtime.sim.unwatch(gate);
        runtime.waits.idle_movers.retain(|&other| other != gate);
    }
}

impl Locked {
    /// Waits for signals, and gives the values that met the conditions, or `None` if time ran out.
    pub(crate) fn wait(
        &mut self,
        dependencies: &[Dependency],
        need: Need,
        timeout: Option<Nanos>,
    ) -> Result<Option<Seen>> {
        let deadline = timeout.map(|timeout| Deadline {
            simulated: self.sim.now() + timeout,
            host: Instant::now() + Duration::from_nanos(timeout.0),
        });
        let gate = self.sim.watch(dependencies.to_vec(), need);
        self.waits.begin(gate, dependencies, deadline);
        self.wake(Cause::Application);
        long_jump::watch(
            || abandon(gate),
            || {
                if caller::role() == Role::Passive || clock::follows_host() {
                    self.wait_passively(gate, dependencies, deadline)
                } else {
                    self.wait_actively(gate, deadline)
                }
            },
        )?;
        self.sim.unwatch(gate);
        let seen = self.waits.by_gate.remove(&gate).and_then(|wait| wait.seen);
        if seen.is_none() {
            self.waits.note_timeout(dependencies);
        } else if self.is_tools(caller::thread()) {
            self.waits.last.insert(caller::thread(), LastWait::Satisfied);
        } else {
            self.waits.last.remove(&caller::thread());
        }
        Ok(seen)
    }

    fn wait_actively(&mut self, gate: GateId, deadline: Option<Deadline>) -> Result {
        let is_in_time = |time| deadline.is_none_or(|deadline| time <= deadline.simulated);
        loop {
            self.settle()?;
            if self.is_satisfied(gate) {
                return Ok(());
            }
            if self.sim.next_event().is_some_and(is_in_time) {
                self.jump()?;
            } else if self.drive_kernels()?
                || (deadline.is_none() && self.drive_lone_pollers()?)
                // Kernels let go of the lock, so another thread may have acted.
                || self.is_satisfied(gate)
                || self.sim.next_event().is_some_and(is_in_time)
            {
                continue;
            } else if let Some(deadline) = deadline
                && (self.has_passed(deadline) || self.caller_is_alone())
            {
                return self.advance_to(deadline.simulated);
            } else if !self.find_unannounced_changes() {
                self.waits.idle_movers.push(gate);
                self.nap(gate, deadline)?;
                self.waits.idle_movers.retain(|&other| other != gate);
            }
        }
    }

    fn wait_passively(
        &mut self,
        gate: GateId,
        dependencies: &[Dependency],
        deadline: Option<Deadline>,
    ) -> Result {
        let (start, is_applications) = (Instant::now(), caller::origin() == Origin::Application);
        let is_for_work = dependencies.iter().any(|it| self.signals[it.signal].story.awaits_work());
        while !self.is_satisfied(gate) {
            // Short waits for other signals are a service thread's, such as HIP's for `printf`.
            let has_stood_in =
                is_applications && (is_for_work || start.elapsed() >= NAP) && self.stand_in()?;
            if self.is_satisfied(gate) || deadline.is_some_and(|deadline| self.has_passed(deadline)) {
                break;
            }
            if has_stood_in {
                continue;
            }
            self.nap(gate, deadline)?;
            dependencies
                .iter()
                .for_each(|dependency| self.signal_changed(dependency.signal, Cause::Application));
        }
        Ok(())
    }

    /// Looks for what the program did with no call, and tells whether any waiter or device can go on.
    pub(super) fn find_unannounced_changes(&mut self) -> bool {
        let satisfied = |this: &Self| this.waits.by_gate.values().filter(|wait| wait.seen.is_some()).count();
        let before = (self.sim.next_event(), satisfied(self));
        self.sim.reread_signals();
        self.fetch_late_packets();
        self.wake(Cause::Application);
        before != (self.sim.next_event(), satisfied(self))
    }

    fn is_satisfied(&self, gate: GateId) -> bool {
        self.waits.by_gate[&gate].seen.is_some()
    }

    fn has_passed(&self, deadline: Deadline) -> bool {
        self.sim.now() >= deadline.simulated || Instant::now() >= deadline.host
    }

    fn nap(&mut self, gate: GateId, deadline: Option<Deadline>) -> Result {
        self.waits.by_gate.entry(gate).and_modify(|wait| wait.sleeper = Taker::caller());
        if deadline.is_none() {
            self.start_watchdog();
        }
        self.turns.end_callers();
        let drives_kernels = self.executor.any_is_suspended() && caller::role() != Role::Passive;
        let longest = if drives_kernels { RETRY_EVERY } else { NAP };
        let left = deadline.map_or(NAP, |deadline| deadline.host.saturating_duration_since(Instant::now()));
        self.sleep(Bell::Waiters, left.min(longest))
    }
}
