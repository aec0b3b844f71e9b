//! Moving the clock, and giving events their effects.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::lateness::Late;
use super::{Cause, Job, Locked};
use crate::Clock;
use crate::api::Result;
use crate::boundary::process;
use crate::os::host_clock;
use crate::sim::{Effect, Lane, Nanos};

/// Not zero, because clients take a time of zero for a missing one.
pub(super) const START: Nanos = Nanos(1_000_000_000);

/// The longest that a jump waits for the host's clock.
const LONGEST_JUMP: Duration = Duration::from_millis(1);

/// A copy of the simulator's clock that needs no lock. It goes on across a shutdown.
static NOW: AtomicU64 = AtomicU64::new(START.0);

/// Whether events are paced to the host's clock.
#[inline]
pub(crate) fn follows_host() -> bool {
    static FOLLOWS_HOST: LazyLock<bool> =
        LazyLock::new(|| process::machine().is_ok_and(|machine| machine.clock == Clock::Host));
    *FOLLOWS_HOST
}

/// The true time. Pass it through the [dial](super::dial) before it leaves the mock.
#[inline]
pub(crate) fn now() -> Nanos {
    if follows_host() { host_clock::boot_time() } else { Nanos(NOW.load(Ordering::Acquire)) }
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
        self.retry_kernels()?;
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
        self.sim.idle_until(time);
        self.publish_time();
        Ok(())
    }

    fn run_events_until(&mut self, time: Nanos) -> Result<u64> {
        let mut events = 0;
        while self.sim.next_event().is_some_and(|next| next <= time) {
            self.run_event();
            self.await_listener()?;
            self.settle()?;
            events += 1;
        }
        Ok(events)
    }

    pub(super) fn run_event(&mut self) {
        let effect = if self.kernel_outlasts_event() { None } else { self.sim.step() };
        // Whoever sees the effect must also see its time.
        self.publish_time();
        match effect {
            Some(Effect::Freed { lane: Lane::Queue(queue), slot }) => {
                Late::ReadIndex.record();
                self.queues.free_slots_before(queue, slot)
            }
            Some(Effect::Alarm) => self.release_delayed_handler(),
            Some(Effect::Finished { job: Job::Packet(packet), times }) => self.finish_packet(&packet, times),
            Some(Effect::Finished { job: Job::Copy(copy), times }) => self.finish_copy(&copy, times),
            Some(Effect::Finished { job: Job::Scratch { queue, demand }, .. }) => {
                self.provide_scratch(queue, demand)
            }
            Some(Effect::Finished { job: Job::Fault { queue, index, fault }, .. }) => {
                self.reach_fault(queue, index, fault)
            }
            _ => {}
        }
        self.wake(Cause::Device);
    }

    /// Moves the clock to the next event, without running that.
    pub(super) fn reach_next_event(&mut self) {
        self.sim.idle_until(Nanos(u64::MAX));
        self.publish_time();
    }

    fn publish_time(&self) {
        NOW.store(self.sim.now().0, Ordering::Release);
    }

    /// Wakes whoever has something to do. It follows every change to the simulator.
    pub(super) fn wake(&mut self, cause: Cause) {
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
