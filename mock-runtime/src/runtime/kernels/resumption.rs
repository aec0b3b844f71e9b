//! When a suspended kernel runs again.
//!
//! Nobody announces a write to memory, so a kernel looks again wherever one may have happened: after other work
//! has ended, and when the program waits, polls or sleeps. These points depend on the program alone, so they
//! replay. Only for a program that does none of it does the watchdog step in, by the host's clock.

use std::time::{Duration, Instant};

use hsalab_isa::Progress;

use super::execution::{Allowance, Execution, Stint};
use crate::api::Result;
use crate::runtime::lock::Bell;
use crate::runtime::turns::GLANCE;
use crate::runtime::watchdog::BUDGET;
use crate::runtime::{Cause, Locked};

/// How often a kernel looks for the write of a thread that makes no call.
pub(in crate::runtime) const RETRY_EVERY: Duration = Duration::from_millis(1);

impl Locked {
    /// Has the kernels that wait for memory look again, since other work has just written some.
    pub(in crate::runtime) fn wake_kernels(&mut self) {
        let waiting = self.executor.suspended.extract_if(.., |_, it| it.progress != Progress::Busy);
        Vec::from_iter(waiting).into_iter().for_each(|(_, execution)| self.schedule(execution));
    }

    /// Gives suspended kernels a stint before the clock moves on. Those that are only long give way to events.
    pub(in crate::runtime) fn retry_kernels(&mut self) -> Result {
        if self.executor.any_is_suspended() {
            let is_idle = self.sim.next_event().is_none();
            self.resume(Allowance::BRIEF, |execution| is_idle || execution.progress != Progress::Busy)?;
        }
        Ok(())
    }

    /// Gives every suspended kernel a stint, and tells whether there is more to do at once.
    pub(in crate::runtime) fn drive_kernels(&mut self) -> Result<bool> {
        Ok(self.executor.any_is_suspended() && self.resume(Allowance::BRIEF, |_| true)?)
    }

    /// Runs kernels that poll at full speed, if no other thread could be what they wait for. They wait for a
    /// time then, or for their limit. Tells whether there were any.
    pub(in crate::runtime) fn drive_lone_pollers(&mut self) -> Result<bool> {
        let are_alone = !self.executor.all_are_stuck() && self.caller_is_alone();
        if are_alone {
            self.resume(Allowance::FULL, |_| true)?;
        }
        Ok(are_alone)
    }

    fn resume(&mut self, allowance: Allowance, is_chosen: impl Fn(&Execution) -> bool) -> Result<bool> {
        let chosen = self.executor.suspended.values().filter(|execution| is_chosen(execution));
        let mut has_more = false;
        for key in Vec::from_iter(chosen.map(|execution| execution.key)) {
            // A fault abandons the other kernels of its queue.
            let Some(mut execution) = self.executor.suspended.remove(&key) else { continue };
            let stint = self.execute(&mut execution, allowance);
            let only_polls = stint == Ok(Stint::Advanced) && execution.progress == Progress::Waiting;
            has_more |= stint != Ok(Stint::Fruitless) && !only_polls;
            self.put_back(execution, stint);
            self.wake(Cause::Device);
        }
        if self.executor.suspended.values().any(|execution| execution.progress == Progress::Busy) {
            // The lock is not fair, so other threads get it only during a real pause.
            self.sleep(Bell::Turns, GLANCE)?;
        }
        self.await_listener()?;
        self.settle()?;
        Ok(has_more)
    }

    /// Lets a thread that is between two waits for a kernel's signal answer it, as if it had been woken. HIP's
    /// thread for `printf` is, when it has just started or a wait has just run out.
    #[inline]
    pub(in crate::runtime) fn await_listener(&mut self) -> Result {
        let Some(signal) = self.executor.unheard.take() else { return Ok(()) };
        let start = Instant::now();
        while self.sim.gates_on(signal).is_empty() && start.elapsed() < BUDGET && self.a_passive_thread_runs()
        {
            self.sleep(Bell::Turns, GLANCE)?;
        }
        Ok(())
    }
}
