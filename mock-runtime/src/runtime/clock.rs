//! Moving the clock, and giving events their effects.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use super::intercept_queue::Deferral;
use super::lateness::Late;
use super::watchdog::Watchdog;
use super::{Cause, Job, Locked, Runtime};
use crate::Clock;
use crate::api::Result;
use crate::os::host_clock;
use crate::sim::{Effect, Lane, Nanos, Times};

/// Not zero, because clients take a time of zero for a missing one.
pub(super) const START: Nanos = Nanos(1_000_000_000);

/// The longest that a jump waits for the host's clock.
const LONGEST_JUMP: Duration = Duration::from_millis(1);

/// A copy of the simulator's clock that needs no lock. It goes on across a shutdown.
static NOW: AtomicU64 = AtomicU64::new(START.0);

static FOLLOWS_HOST: AtomicBool = AtomicBool::new(false);

/// Chooses the process's clock, as its settings are read.
pub(crate) fn choose(clock: Clock) {
    FOLLOWS_HOST.store(clock == Clock::Host, Ordering::Relaxed);
}

/// Whether events are paced to the host's clock.
#[inline]
pub(crate) fn follows_host() -> bool {
    FOLLOWS_HOST.load(Ordering::Relaxed)
}

/// The true time. Pass it through the [dial](super::dial) before it leaves the mock.
#[inline]
pub(crate) fn now() -> Nanos {
    if follows_host() { host_clock::boot_time() } else { Nanos(NOW.load(Ordering::Acquire)) }
}

impl Runtime {
    /// Whether the clock can go to `time` with no event to run, and no thread's turn to wait for.
    #[inline]
    pub(super) fn is_quiet_until(&self, time: Nanos) -> bool {
        !self.turns.any() && self.sim.next_event().is_none_or(|next| next > time)
    }

    /// Lets the time of some calls pass if nothing happens in it, and tells whether it did.
    #[inline]
    pub(crate) fn spend_quietly(&mut self, calls: u64) -> bool {
        let time = self.sim.now() + self.costs.call() * calls;
        let is_quiet = self.is_quiet_until(time) && !follows_host();
        if is_quiet {
            self.idle_until(time);
        }
        is_quiet
    }

    /// Whether a change to the simulator could be news to any thread.
    #[inline]
    fn has_audience(&self) -> bool {
        self.sim.has_woken()
            || self.waits.has_idle_movers()
            || self.watchdog != Watchdog::Watching
            || follows_host()
    }

    #[inline]
    fn idle_until(&mut self, time: Nanos) {
        self.sim.idle_until(time);
        self.publish_time();
    }

    #[inline]
    fn publish_time(&self) {
        NOW.store(self.sim.now().0, Ordering::Release);
    }
}

impl Locked {
    /// Lets the time of some calls pass, with all that happens in it. On the host's clock it has passed.
    pub(crate) fn spend(&mut self, calls: u64) -> Result {
        self.advance_to(self.sim.now() + self.costs.call() * calls)
    }

    /// On the host's clock, runs what is due, so that no work is submitted in the past.
    #[inline]
    pub(crate) fn keep_pace(&mut self) {
        if follows_host() {
            self.catch_up();
        }
    }

    /// Jumps to the next event's time and runs everything due then. Gives the number of events.
    pub(crate) fn jump(&mut self) -> Result<u64> {
        if follows_host() {
            self.await_event(LONGEST_JUMP)?;
            return Ok(self.catch_up());
        }
        self.settle()?;
        if self.executor.any_is_suspended() {
            self.retry_kernels()?;
        }
        self.sim.next_event().map_or(Ok(0), |time| self.run_events_until(time))
    }

    /// Runs the events up to `time`. The host's clock cannot be moved, so there it runs those that are due.
    pub(super) fn advance_to(&mut self, time: Nanos) -> Result {
        if follows_host() {
            self.catch_up();
            return Ok(());
        }
        self.settle()?;
        self.run_events_until(time)?;
        self.idle_until(time);
        Ok(())
    }

    #[inline]
    fn run_events_until(&mut self, time: Nanos) -> Result<u64> {
        let mut events = 0;
        while self.sim.next_event().is_some_and(|next| next <= time) {
            self.run_event();
            if !self.is_skipping {
                self.await_listener()?;
            }
            self.settle()?;
            events += 1;
        }
        Ok(events)
    }

    pub(super) fn run_event(&mut self) {
        if !self.is_skipping && self.kernel_outlasts_event() {
            self.publish_time();
            return self.wake(Cause::Device);
        }
        let runtime = &mut **self;
        let effect = runtime.sim.step();
        // Whoever sees the effect must also see its time.
        runtime.publish_time();
        match effect {
            Some(Effect::Freed { lane: Lane::Queue(queue), slot }) => {
                Late::ReadIndex.record();
                if runtime.queues.free_slots_before(queue, slot) {
                    self.ring_later(queue, Deferral::Other);
                }
            }
            Some(Effect::Alarm) => self.release_delayed_handler(),
            Some(Effect::Finished { job, times }) => self.finish(job, times),
            _ => {}
        }
        self.wake(Cause::Device);
    }

    #[inline]
    fn finish(&mut self, job: Job, times: Times) {
        match job {
            Job::Packet(packet) => self.finish_packet(&packet, times),
            Job::Copy(copy) => self.finish_copy(&copy, times),
            Job::Dependency(_) => {}
            Job::Scratch { queue, demand } => self.provide_scratch(queue, demand),
            Job::Fault { queue, index, fault } => self.reach_fault(queue, index, *fault),
            Job::Retry { queue } => self.ring_later(queue, Deferral::RetryBarrier),
        }
    }

    /// Moves the clock to the next event, without running that.
    pub(super) fn reach_next_event(&mut self) {
        self.idle_until(Nanos(u64::MAX));
    }

    /// Wakes whoever has something to do. It follows every change to the simulator.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn wake(&mut self, cause: Cause) {
        let runtime = &mut **self;
        if runtime.has_audience() {
            self.wake_audience(cause)
        } else {
            runtime.waits.announce(runtime.sim.next_event())
        }
    }

    fn wake_audience(&mut self, cause: Cause) {
        while let Some((gate, seen)) = self.sim.take_woken() {
            if !self.wake_handler(gate, &seen) {
                self.wake_waiter(gate, seen, cause);
            }
        }
        let next_event = self.sim.next_event();
        self.waits.announce(next_event);
        match next_event {
            Some(time) if follows_host() => self.alert_pacer(time),
            Some(_) => self.alert_watchdog(),
            None => {}
        }
    }
}
