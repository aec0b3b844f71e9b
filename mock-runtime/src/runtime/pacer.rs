//! `--clock host`: an event runs once the host's clock has reached its time, and never sooner.
//!
//! The simulator's own clock trails the host's. Every call brings it up to date, and a thread does so between
//! calls. Nobody takes turns, since the host's clock stands still for no one.

use std::time::Duration;

use super::kernels::RETRY_EVERY;
use super::lock::Bell;
use super::{Locked, clock};
use crate::api::Result;
use crate::sim::Nanos;

#[derive(Default)]
pub(super) struct Pacer {
    started: bool,
    /// The event that its thread sleeps until.
    awaited: Option<Nanos>,
}

impl Locked {
    /// Runs every event that is due by the host's clock, and gives their number.
    pub(super) fn catch_up(&mut self) -> u64 {
        let now = clock::now();
        let mut events = 0;
        while self.sim.next_event().is_some_and(|next| next <= now) {
            self.run_event();
            events += 1;
        }
        self.sim.idle_until(now);
        events
    }

    /// Makes sure that the event at `time` runs even if the program makes no call.
    pub(super) fn alert_pacer(&mut self, time: Nanos) {
        if !std::mem::replace(&mut self.pacer.started, true) {
            self.spawn("hsalab-pacer", pace);
        } else if self.pacer.awaited.is_none_or(|awaited| time < awaited) {
            self.pacer.awaited = Some(time);
            Bell::Pacer.ring();
        }
    }

    /// Makes sure that a kernel that has just been suspended goes on even if the program makes no call.
    pub(super) fn alert_pacer_to_kernels(&mut self) {
        if clock::follows_host() {
            self.alert_pacer(clock::now());
        }
    }

    /// Sleeps until the next event is due, for no longer than `limit`. It may return early.
    pub(super) fn await_event(&mut self, limit: Duration) -> Result {
        let left = self.sim.next_event().map_or(limit, |time| (time - clock::now()).into());
        self.sleep(Bell::Pacer, left.min(limit))
    }
}

fn pace(mut runtime: Locked) -> Result {
    loop {
        runtime.catch_up();
        if runtime.drive_kernels()? {
            continue;
        }
        runtime.pacer.awaited = runtime.sim.next_event();
        let limit = if runtime.executor.any_is_suspended() { RETRY_EVERY } else { Duration::MAX };
        runtime.await_event(limit)?;
    }
}
