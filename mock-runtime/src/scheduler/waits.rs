//! Threads that wait for signals, or for their turn in a queue's intercept handlers.

use std::collections::BTreeMap;
use std::time::Duration;

use hsalab_mock_model::{Dependency, Nanos, Need, Observed, Result, WatchId};

use super::Scheduler;
use super::conduct::Loop;
use super::host::Host;
use super::threads::{Blocker, Deadline, Woken};

pub(super) struct Waits {
    /// The waits in progress, each with the values that have satisfied it.
    values: BTreeMap<WatchId, Option<Observed>>,
    /// How many have been satisfied.
    pub(super) satisfied: u64,
}

impl Waits {
    pub(super) const fn new() -> Self {
        Self { values: BTreeMap::new(), satisfied: 0 }
    }
}

/// A wait that has begun.
#[derive(Clone, Copy)]
pub(crate) struct Wait<'a> {
    watch: WatchId,
    dependencies: &'a [Dependency],
    deadline: Deadline,
}

impl<H: Host> Scheduler<H> {
    /// Begins a wait for signals. [Finish](Self::finish_wait) it, or [abandon](Self::abandon_wait) it.
    pub(crate) fn begin_wait<'a>(
        &mut self,
        dependencies: &'a [Dependency],
        need: Need,
        timeout: Option<Duration>,
    ) -> Result<Wait<'a>> {
        let deadline = self.deadline(timeout);
        self.host.check_alive()?;
        let watch = self.watch(dependencies.to_vec(), need);
        self.state_mut().waits.values.insert(watch, None);
        self.wake_threads();
        Ok(Wait { watch, dependencies, deadline })
    }

    /// Waits, and gives the values that met the conditions, or `None` if time ran out.
    pub(crate) fn finish_wait(
        &mut self,
        Wait { watch, dependencies, deadline }: Wait,
    ) -> Result<Option<Observed>> {
        let is_pending = |scheduler: &Self| matches!(scheduler.state().waits.values.get(&watch), Some(None));
        if is_pending(self) {
            self.run_events_alone(deadline);
        }
        while is_pending(self) {
            let woken = self.block(Blocker::Signals(watch), deadline, None);
            self.host.check_alive()?;
            if woken == Woken::TimedOut {
                let me = self.claim();
                self.note_rounds(
                    me,
                    Loop::TimedSignalWait(dependencies.iter().map(|it| it.signal).collect()),
                    1,
                );
                break;
            }
        }
        self.unwatch(watch);
        Ok(self.state_mut().waits.values.remove(&watch).flatten())
    }

    /// Runs events until one satisfies a wait or makes a thread ready. That is what blocking would do, at less cost.
    #[inline]
    fn run_events_alone(&mut self, deadline: Deadline) {
        let (satisfied, holder) = (self.state().waits.satisfied, self.state().baton.holder);
        let limit = match deadline {
            _ if holder.is_none() || holder != self.host.slot() => return,
            Deadline::Virtual(time) => time,
            Deadline::Never | Deadline::Host(_) => Nanos(u64::MAX),
        };
        while let Some(time) = self.next_event().filter(|&time| time <= limit && time < self.state().horizon)
            && self.state().waits.satisfied == satisfied
            && self.threads().is_none_waiting_to_run()
            && !self.has_suspended_kernels()
        {
            self.run_next(time);
        }
    }

    /// Forgets a wait that its thread has left by a jump out of a signal handler.
    pub(crate) fn abandon_wait(&mut self, Wait { watch, .. }: Wait) {
        if self.state_mut().waits.values.remove(&watch).is_some() {
            self.unwatch(watch);
        }
    }

    /// Forgets every wait, in a forked child.
    pub(super) fn forget_waits(&mut self) {
        std::mem::take(&mut self.state_mut().waits.values).into_keys().for_each(|watch| self.unwatch(watch));
    }

    pub(super) fn wake_waiter(&mut self, watch: WatchId, values: Observed) {
        let waits = &mut self.state_mut().waits;
        let Some(place) = waits.values.get_mut(&watch) else { return };
        *place = Some(values);
        waits.satisfied += 1;
        self.notify_one(Blocker::Signals(watch));
    }

    /// Waits until no other thread is passing packets to an intercept queue's handlers, and takes that part.
    pub(crate) fn claim_intercept_queue(&mut self, queue: u64) -> Result {
        let me = self.host.thread();
        while self.queues.interception(queue).is_some_and(|it| *it.ringer.get_or_insert(me) != me) {
            self.block(Blocker::InterceptQueue(queue), Deadline::Never, None);
            self.host.check_alive()?;
        }
        Ok(())
    }

    pub(crate) fn release_intercept_queue(&mut self, queue: u64) {
        self.queues.interception(queue).into_iter().for_each(|interception| interception.ringer = None);
        self.notify_all(Blocker::InterceptQueue(queue));
    }
}
