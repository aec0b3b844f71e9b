//! Threads that wait for signals.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hsalab_formats::ThreadId;
use hsalab_mock_model::{CallerKind, Dependency, Nanos, Need, Observed, Result, SignalId, WatchId};

use super::host::{Host, Wakeup};
use super::limits::{KERNEL_POLL, WAIT_POLL, WORK_BETWEEN_WAITS};
use super::turns::TurnHolder;
use super::{Cause, Role, Scheduler};

#[derive(Default)]
pub(super) struct Waits {
    by_watch: BTreeMap<WatchId, Waiter>,
    /// Kept for tools' threads, and for others while their waits keep running out.
    last: BTreeMap<ThreadId, LastWait>,
    /// The sleeping waiters that would run an event if there were one.
    idle_active: Vec<WatchId>,
    /// The event that they were last told of. Telling them twice would have them wake each other for ever.
    announced: Option<Nanos>,
}

pub(super) struct Waiter {
    thread: ThreadId,
    pub(super) is_timed: bool,
    /// The values that have satisfied the wait.
    pub(super) values: Option<Observed>,
    /// Who gets a turn when the wait is satisfied. Only a waiter that has slept needs one.
    sleeper: Option<TurnHolder>,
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

/// A wait that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Wait<'a> {
    watch: WatchId,
    dependencies: &'a [Dependency],
    deadline: Option<Deadline>,
}

/// When a timed wait ends, by each clock.
#[derive(Clone, Copy)]
struct Deadline {
    simulated: Nanos,
    host: Instant,
}

impl Waits {
    /// The wait that a thread is in.
    pub(super) fn of(&self, thread: ThreadId) -> Option<(WatchId, &Waiter)> {
        self.by_watch.iter().rev().find(|(_, it)| it.thread == thread).map(|(&watch, waiter)| (watch, waiter))
    }

    pub(super) fn last_of(&self, thread: ThreadId) -> Option<&LastWait> {
        self.last.get(&thread)
    }

    pub(super) fn untimed_waiters(&self) -> impl Iterator<Item = ThreadId> {
        self.by_watch.values().filter(|waiter| !waiter.is_timed).map(|waiter| waiter.thread)
    }

    pub(super) fn satisfied_count(&self) -> usize {
        self.by_watch.values().filter(|waiter| waiter.values.is_some()).count()
    }

    #[inline]
    pub(super) fn has_idle_active_waiter(&self) -> bool {
        !self.idle_active.is_empty()
    }

    /// Tells whether the next event is news to a waiter that would run it.
    #[inline]
    pub(super) fn note_next_event(&mut self, next_event: Option<Nanos>) -> bool {
        let is_news = std::mem::replace(&mut self.announced, next_event) != next_event;
        is_news && next_event.is_some() && self.has_idle_active_waiter()
    }
}

impl<H: Host> Scheduler<H> {
    /// Begins a wait for signals. [Finish](Self::finish_wait) it, or [abandon](Self::abandon_wait) it.
    pub(crate) fn begin_wait<'a>(
        &mut self,
        dependencies: &'a [Dependency],
        need: Need,
        timeout: Option<Nanos>,
    ) -> Wait<'a> {
        let deadline = timeout.map(|timeout| Deadline {
            simulated: self.now() + timeout,
            host: self.host.now() + timeout.into(),
        });
        let (watch, thread) = (self.watch(dependencies.to_vec(), need), self.host.thread());
        let is_repeated = matches!(self.state().waits.last_of(thread), Some(LastWait::TimedOut { signals, cpu, .. })
            if signals.iter().eq(dependencies.iter().map(|dependency| &dependency.signal))
                && self.host.thread_cpu_time().saturating_sub(*cpu) < WORK_BETWEEN_WAITS);
        let waits = &mut self.state_mut().waits;
        waits
            .by_watch
            .insert(watch, Waiter { thread, is_timed: deadline.is_some(), values: None, sleeper: None });
        if !is_repeated {
            waits.last.remove(&thread);
        }
        self.perform_effects(Cause::Application);
        Wait { watch, dependencies, deadline }
    }

    /// Waits, and gives the values that met the conditions, or `None` if time ran out.
    pub(crate) fn finish_wait(&mut self, wait: Wait) -> Result<Option<Observed>> {
        if self.host.role() == Role::Passive || self.follows_host() {
            self.wait_passively(wait)?;
        } else {
            self.wait_actively(wait)?;
        }
        self.unwatch(wait.watch);
        let thread = self.host.thread();
        let values = self.state_mut().waits.by_watch.remove(&wait.watch).and_then(|waiter| waiter.values);
        let earlier = self.state_mut().waits.last.remove(&thread);
        let last = if values.is_some() {
            self.is_tools(thread).then_some(LastWait::Satisfied)
        } else {
            let in_a_row =
                if let Some(LastWait::TimedOut { in_a_row, .. }) = earlier { in_a_row + 1 } else { 1 };
            let signals = wait.dependencies.iter().map(|dependency| dependency.signal).collect();
            Some(LastWait::TimedOut { signals, in_a_row, cpu: self.host.thread_cpu_time() })
        };
        self.state_mut().waits.last.extend(last.map(|last| (thread, last)));
        Ok(values)
    }

    /// Forgets a wait that its thread has left by a jump out of a signal handler.
    pub(crate) fn abandon_wait(&mut self, Wait { watch, .. }: Wait) {
        let waits = &mut self.state_mut().waits;
        if waits.by_watch.remove(&watch).is_some() {
            waits.idle_active.retain(|&other| other != watch);
            self.unwatch(watch);
        }
    }

    pub(super) fn wake_waiter(&mut self, watch: WatchId, values: Observed, cause: Cause) {
        let Some(waiter) = self.state_mut().waits.by_watch.get_mut(&watch) else { return };
        waiter.values = Some(values);
        match (waiter.sleeper, cause) {
            // How the application's threads race each other is its own affair.
            (None, _) | (Some(TurnHolder::Passive(_)), Cause::Application) => {}
            (Some(holder), _) => self.begin_turn(holder),
        }
        self.host.notify(Wakeup::Waiters);
    }

    /// Runs events until the wait is over, and sleeps only when there are none.
    fn wait_actively(&mut self, wait: Wait) -> Result {
        let Wait { watch, deadline, .. } = wait;
        let is_in_time = |time| deadline.is_none_or(|deadline| time <= deadline.simulated);
        loop {
            self.await_turns()?;
            if self.is_satisfied(watch) {
                return Ok(());
            }
            if self.next_event().is_some_and(is_in_time) {
                self.jump()?;
            } else if self.drive_kernels()?
                || (deadline.is_none() && self.drive_lone_pollers()?)
                // Kernels let go of the lock, so another thread may have acted.
                || self.is_satisfied(watch)
                || self.next_event().is_some_and(is_in_time)
            {
                continue;
            } else if let Some(deadline) = deadline
                && (self.has_passed(deadline) || self.caller_is_alone())
            {
                return self.advance_to(deadline.simulated);
            } else if !self.look_for_changes() {
                self.state_mut().waits.idle_active.push(watch);
                self.sleep_in_wait(wait)?;
                self.state_mut().waits.idle_active.retain(|&other| other != watch);
            }
        }
    }

    /// Sleeps until another thread's events end the wait.
    fn wait_passively(&mut self, wait: Wait) -> Result {
        let Wait { watch, dependencies, deadline } = wait;
        let (start, is_applications) = (self.host.now(), self.host.caller_kind() == CallerKind::Application);
        let is_for_work = dependencies.iter().any(|it| self.signals[it.signal].awaits_work());
        while !self.is_satisfied(watch) {
            // Short waits for other signals are a service thread's, such as HIP's for `printf`.
            let has_run_event = is_applications
                && (is_for_work || self.host.now() - start >= WAIT_POLL)
                && self.run_event_for_passive()?;
            if self.is_satisfied(watch) || deadline.is_some_and(|deadline| self.has_passed(deadline)) {
                break;
            }
            if has_run_event {
                continue;
            }
            self.sleep_in_wait(wait)?;
            dependencies.iter().for_each(|it| self.announce_signal(it.signal, Cause::Application));
        }
        Ok(())
    }

    fn is_satisfied(&self, watch: WatchId) -> bool {
        self.state().waits.by_watch[&watch].values.is_some()
    }

    fn has_passed(&self, deadline: Deadline) -> bool {
        self.now() >= deadline.simulated || self.host.now() >= deadline.host
    }

    fn sleep_in_wait(&mut self, Wait { watch, deadline, .. }: Wait) -> Result {
        let sleeper = self.caller_as_holder();
        self.state_mut().waits.by_watch.entry(watch).and_modify(|waiter| waiter.sleeper = sleeper);
        if deadline.is_none() {
            self.start_watchdog();
        }
        self.end_callers_turn();
        let drives_kernels = self.kernels.any_is_suspended() && self.host.role() != Role::Passive;
        let longest = if drives_kernels { KERNEL_POLL } else { WAIT_POLL };
        let left =
            deadline.map_or(longest, |deadline| deadline.host.saturating_duration_since(self.host.now()));
        self.host.sleep(Wakeup::Waiters, left.min(longest))
    }
}
