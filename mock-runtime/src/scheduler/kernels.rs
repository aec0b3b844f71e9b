//! When a kernel executes, and for how long.
//!
//! Nobody announces a write to memory, so a suspended kernel looks again wherever one may have happened: after other work
//! has ended, and when the program waits, polls or sleeps. These points depend on the program alone, so they replay. Only
//! for a program that does none of it does the watchdog step in, by the host's clock.

use hsalab_isa::{Fault, Progress};
use hsalab_mock_model::kernels::Execution;
use hsalab_mock_model::{Nanos, Result, SignalId};

use super::host::{Host, Wakeup};
use super::limits::{Allowance, BRIEF_ALLOWANCE, BUDGET, FULL_ALLOWANCE, TURN_POLL};
use super::{Cause, Scheduler};

/// What came of running a kernel for its allowance of slices.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SliceResult {
    /// It was stuck, and still is.
    NoProgress,
    Advanced,
    /// It changed a signal, and stopped there to let others hear of it.
    Signalled,
}

type Executed = std::result::Result<SliceResult, Fault>;

impl<H: Host> Scheduler<H> {
    /// Executes the kernel that the next event, at `time`, would end, if there is one. Gives true if the kernel has not
    /// ended, in which case the event has been used up.
    #[inline]
    pub(super) fn kernel_outlasts_event(&mut self, time: Nanos) -> bool {
        self.host.due_kernel().is_some_and(|kernel| self.execute_due(kernel, time))
    }

    #[inline(never)]
    fn execute_due(&mut self, mut kernel: Execution, time: Nanos) -> bool {
        self.idle_until(time);
        let allowance = if kernel.has_begun() { BRIEF_ALLOWANCE } else { FULL_ALLOWANCE };
        let result = self.execute(&mut kernel, allowance);
        if result.is_ok() && kernel.progress == Progress::Done {
            return false;
        }
        self.prolong_kernel();
        self.put_back(kernel, result);
        true
    }

    /// Runs a kernel until it ends, is stuck, changes a signal or has used its allowance.
    fn execute(&mut self, kernel: &mut Execution, allowance: Allowance) -> Executed {
        let Allowance { mut slices, mut idle_rounds } = allowance;
        let mut result = SliceResult::NoProgress;
        while slices > 0 && idle_rounds > 0 {
            let (progress, changed) = self.host.run_slice(kernel);
            self.end_slice(kernel, progress, &changed)?;
            if !changed.is_empty() {
                result = SliceResult::Signalled;
                break;
            }
            match kernel.progress {
                Progress::Stuck => break,
                // One round of very many stuck wavefronts takes several slices, so this is no news yet.
                Progress::Busy if slices > 1 => slices -= 1,
                Progress::Busy | Progress::Done => (slices, result) = (0, SliceResult::Advanced),
                Progress::Waiting => (idle_rounds, result) = (idle_rounds - 1, SliceResult::Advanced),
            }
        }
        self.state_mut().kernel_advances += u64::from(result != SliceResult::NoProgress);
        Ok(result)
    }

    /// Decides what comes next for a kernel that has run, and has no event.
    fn put_back(&mut self, kernel: Execution, result: Executed) {
        match result {
            Err(fault) => self.fail_kernel(&kernel, &fault),
            // The thread that the signal woke has its turn before the next event.
            Ok(result) if result == SliceResult::Signalled || kernel.progress == Progress::Done => {
                self.resume_kernel(kernel)
            }
            Ok(_) => {
                self.kernels.suspend(kernel);
                if self.follows_host() {
                    self.alert_pacer(self.host.boot_time());
                }
            }
        }
    }

    /// Runs suspended kernels briefly before the clock moves on. Those that are computing, and not waiting, run
    /// only if no event is pending.
    #[inline]
    pub(super) fn retry_kernels(&mut self) -> Result {
        if self.kernels.any_is_suspended() {
            let is_idle = self.next_event().is_none();
            self.run_suspended(BRIEF_ALLOWANCE, &|progress| is_idle || progress != Progress::Busy)?;
        }
        Ok(())
    }

    /// Runs every suspended kernel briefly, and tells whether there is more to do at once.
    pub(super) fn drive_kernels(&mut self) -> Result<bool> {
        Ok(self.kernels.any_is_suspended() && self.run_suspended(BRIEF_ALLOWANCE, &|_| true)?)
    }

    /// Runs kernels that poll at full speed, if no other thread could be what they wait for. They then wait for a time,
    /// or run into their instruction limit. Tells whether there were any.
    pub(super) fn drive_lone_pollers(&mut self) -> Result<bool> {
        let are_alone = !self.kernels.all_are_stuck() && self.caller_is_alone();
        if are_alone {
            self.run_suspended(FULL_ALLOWANCE, &|_| true)?;
        }
        Ok(are_alone)
    }

    fn run_suspended(&mut self, allowance: Allowance, is_chosen: &dyn Fn(Progress) -> bool) -> Result<bool> {
        let mut has_more = false;
        for (key, _) in Vec::from_iter(self.kernels.suspended().filter(|&(_, progress)| is_chosen(progress)))
        {
            let Some(mut kernel) = self.kernels.take_suspended(key) else { continue };
            let result = self.execute(&mut kernel, allowance);
            let only_polls = result == Ok(SliceResult::Advanced) && kernel.progress == Progress::Waiting;
            has_more |= result != Ok(SliceResult::NoProgress) && !only_polls;
            self.put_back(kernel, result);
            self.perform_effects(Cause::Device);
        }
        if self.kernels.suspended().any(|(_, progress)| progress == Progress::Busy) {
            // The lock is not fair, so other threads get it only during a real pause.
            self.host.sleep(Wakeup::Turns, TURN_POLL)?;
        }
        self.await_listener()?;
        self.await_turns()?;
        Ok(has_more)
    }

    /// Lets a thread that is between two waits for a kernel's signal answer it, as if it had been woken. HIP's
    /// thread for `printf` is, when it has just started or a wait has just run out.
    #[inline]
    pub(super) fn await_listener(&mut self) -> Result {
        self.kernels.unheard_signal.take().map_or(Ok(()), |signal| self.await_watch_on(signal))
    }

    #[cold]
    fn await_watch_on(&mut self, signal: SignalId) -> Result {
        let start = self.host.now();
        while !self.is_watched(signal) && self.host.now() - start < BUDGET && self.a_passive_thread_runs() {
            self.host.sleep(Wakeup::Turns, TURN_POLL)?;
        }
        Ok(())
    }
}
