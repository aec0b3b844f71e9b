//! Moving the virtual clock, and giving events their effects.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Cause, Job, Locked};
use crate::api::Result;
use crate::sim::{Effect, Lane, Nanos};

/// A copy of the simulator's clock that needs no lock. It starts at one second, because clients take a time
/// of zero for a missing one, and goes on across a shutdown.
static NOW: AtomicU64 = AtomicU64::new(1_000_000_000);

#[inline]
pub(crate) fn now() -> Nanos {
    Nanos(NOW.load(Ordering::Acquire))
}

impl Locked {
    /// Lets a span of time pass, with all that happens in it.
    pub(crate) fn spend(&mut self, span: Nanos) -> Result {
        self.advance_to(self.sim.now() + span)
    }

    /// Jumps to the next event's time and runs everything due then. Gives the number of events.
    pub(crate) fn jump(&mut self) -> Result<u64> {
        self.settle()?;
        self.sim.next_event().map_or(Ok(0), |time| self.run_events_until(time))
    }

    pub(super) fn advance_to(&mut self, time: Nanos) -> Result {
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
            self.settle()?;
            events += 1;
        }
        Ok(events)
    }

    fn run_event(&mut self) {
        let effect = self.sim.step();
        // Whoever sees the effect must also see its time.
        self.publish_time();
        match effect {
            Some(Effect::Launched { lane: Lane::Queue(queue), slot }) => {
                self.queues.free_slots_before(queue, slot)
            }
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
        if next_event.is_some() {
            self.alert_watchdog();
        }
    }
}
