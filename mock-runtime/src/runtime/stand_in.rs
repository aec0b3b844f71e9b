//! Passive threads that wait for the device while no other thread runs its events.
//!
//! OpenMP is the model case: whichever of its threads steals a `nowait` task polls for the task's work, while
//! those that submitted it spin or sleep outside HSA.

use std::time::{Duration, Instant};

use super::{Locked, clock};
use crate::api::Result;
use crate::sim::Nanos;

/// How long the clock must have stood still. A thread that only wants a lock is blocked for less.
const PATIENCE: Duration = Duration::from_millis(5);

/// A time past which no clock-moving thread has gone, and since when that is known.
#[derive(Default)]
pub(super) struct Neglect(Option<(Nanos, Instant)>);

impl Locked {
    /// Runs the next event for a passive thread of the application, if the threads that move the clock leave
    /// it undone and that costs no replay. Tells whether it did.
    pub(crate) fn stand_in(&mut self) -> Result<bool> {
        if clock::follows_host() || self.sim.next_event().is_none() {
            return Ok(false);
        }
        let now = self.sim.now();
        let since = self.neglect.0.filter(|&(time, _)| time == now).map(|(_, since)| since);
        match since {
            Some(since) if since.elapsed() < PATIENCE => Ok(false),
            Some(since) if self.movers_race() || self.movers_are_stuck() => {
                self.jump()?;
                self.neglect.0 = Some((self.sim.now(), since));
                Ok(true)
            }
            _ => {
                self.neglect.0 = Some((now, Instant::now()));
                Ok(false)
            }
        }
    }
}
