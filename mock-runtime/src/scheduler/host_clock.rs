//! `--clock host`: an event runs once the host's clock has reached its time, and never sooner.
//!
//! The model's own clock trails the host's. Every call brings it up to date, and the pacer thread does so between calls.
//! Nobody waits for turns, since the host's clock stands still for no one.

use std::time::Duration;

use hsalab_mock_model::{Nanos, Result};

use super::Scheduler;
use super::host::{Host, Service, Wakeup};
use super::limits::KERNEL_POLL;

#[derive(Default)]
pub(super) struct Pacer {
    is_started: bool,
    /// The event that its thread sleeps until.
    awaited: Option<Nanos>,
}

impl<H: Host> Scheduler<H> {
    /// On the host's clock, runs what is due, so that no work is submitted in the past.
    #[inline]
    pub(crate) fn keep_pace(&mut self) {
        if self.follows_host() {
            self.catch_up();
        }
    }

    /// Runs every event that is due by the host's clock, and gives their number.
    pub(super) fn catch_up(&mut self) -> u64 {
        let (now, mut events) = (self.host.boot_time(), 0);
        while let Some(next) = self.next_event().filter(|&next| next <= now) {
            self.run_event_at(next);
            events += 1;
        }
        self.idle_until(now);
        events
    }

    /// Makes sure that the event at `time` runs even if the program makes no call.
    pub(super) fn alert_pacer(&mut self, time: Nanos) {
        let pacer = &mut self.state_mut().pacer;
        if !std::mem::replace(&mut pacer.is_started, true) {
            self.host.start(Service::Pacer);
        } else if pacer.awaited.is_none_or(|awaited| time < awaited) {
            pacer.awaited = Some(time);
            self.host.notify(Wakeup::Pacer);
        }
    }

    /// Sleeps until the next event is due, for no longer than `limit`. It may return early.
    pub(super) fn await_event(&mut self, limit: Duration) -> Result {
        let left = self.next_event().map_or(limit, |time| (time - self.host.boot_time()).into());
        self.host.sleep(Wakeup::Pacer, left.min(limit))
    }

    pub(super) fn run_pacer(&mut self) -> Result {
        loop {
            self.catch_up();
            if self.drive_kernels()? {
                continue;
            }
            self.state_mut().pacer.awaited = self.next_event();
            self.await_event(if self.kernels.any_is_suspended() { KERNEL_POLL } else { Duration::MAX })?;
        }
    }
}
