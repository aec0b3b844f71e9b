//! When a kernel executes, and for how long.
//!
//! Nobody announces a write to memory, so a suspended kernel looks again wherever one may have happened: after other work
//! has ended, and whenever no thread is ready. These points depend on the program alone, so they replay.

use hsalab_isa::{Fault, Progress};
use hsalab_mock_model::Nanos;
use hsalab_mock_model::kernels::Execution;

use super::Scheduler;
use super::host::Host;
use super::limits::{Allowance, BRIEF_ALLOWANCE, BRIEF_ALLOWANCE_TIME, FULL_ALLOWANCE, KERNEL_PAUSE};
use super::threads::{Blocker, Deadline, Role};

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
        if result.is_ok() && kernel.progress == Progress::Done && kernel.resumes_at.is_none() {
            return false;
        }
        self.prolong_kernel();
        self.put_back(kernel, result);
        true
    }

    /// Runs a kernel until it ends, is stuck, changes a signal, waits for its clock or has used its allowance.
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
                _ if kernel.resumes_at.is_some() => (slices, result) = (0, SliceResult::Advanced),
                Progress::Stuck => break,
                // One round of very many stuck wavefronts takes several slices, so this is no news yet.
                Progress::Busy if slices > 1 => slices -= 1,
                Progress::Busy | Progress::Done => (slices, result) = (0, SliceResult::Advanced),
                Progress::Waiting => (idle_rounds, result) = (idle_rounds - 1, SliceResult::Advanced),
            }
        }
        self.state_mut().progress += u64::from(result != SliceResult::NoProgress);
        Ok(result)
    }

    /// Decides what comes next for a kernel that has run, and has no event.
    fn put_back(&mut self, kernel: Execution, result: Executed) {
        match result {
            Err(fault) => self.fail_kernel(&kernel, &fault),
            // The thread that the signal woke may answer before the next event.
            Ok(result) if result == SliceResult::Signalled || kernel.progress == Progress::Done => {
                self.resume_kernel(kernel)
            }
            Ok(_) if kernel.resumes_at.is_some() => self.resume_kernel(kernel),
            Ok(_) => self.kernels.suspend(kernel),
        }
    }

    #[inline]
    pub(super) fn has_suspended_kernels(&self) -> bool {
        self.state().model.as_ref().is_some_and(|model| model.kernels.any_is_suspended())
    }

    /// Runs suspended kernels briefly before the clock moves on. Those that are computing, and not waiting, run
    /// only if no event is pending.
    #[inline]
    pub(super) fn retry_kernels(&mut self) {
        if self.has_suspended_kernels() {
            let is_idle = self.next_event().is_none();
            self.run_suspended(BRIEF_ALLOWANCE, &|progress| is_idle || progress != Progress::Busy);
        }
    }

    /// Runs every suspended kernel briefly, and tells whether there is more to do at once.
    pub(super) fn drive_kernels(&mut self) -> bool {
        self.has_suspended_kernels() && self.run_suspended(BRIEF_ALLOWANCE, &|_| true)
    }

    /// Runs suspended kernels for a program that has nothing else but timeouts, and tells whether those have to wait.
    ///
    /// A kernel that computes takes no simulated time, so it ends before any wait for a signal times out. But it may be
    /// waiting for a thread that sleeps, so its work counts towards every other timeout.
    pub(super) fn finish_kernels(&mut self) -> bool {
        if !self.has_suspended_kernels() {
            return false;
        }
        let waits_for_signals =
            |slot| self.threads()[slot].wait().is_some_and(|it| matches!(it.blocker, Blocker::Signals(_)));
        let sleeper =
            self.threads().timeouts().find(|&(_, slot)| !waits_for_signals(slot)).map(|(time, _)| time);
        if self.drive_kernels() {
            let state = self.state_mut();
            state.kernel_time = state.kernel_time + BRIEF_ALLOWANCE_TIME;
            if sleeper.is_some_and(|time| time <= state.now() + state.kernel_time) {
                self.next_due().into_iter().for_each(|time| self.run_next(time));
            }
            return true;
        }
        // If no thread or process could be what kernels poll for, they wait for a time, or run into their instruction limit.
        let waits_for_ever = self.threads().iter().any(|(_, thread)| {
            thread.role == Role::Application && thread.wait().is_some_and(|it| it.deadline == Deadline::Never)
        });
        let are_alone = self.has_suspended_kernels()
            && !self.kernels.all_are_stuck()
            && sleeper.is_none()
            && waits_for_ever
            && !self.threads().is_any_looping()
            && self.free_threads_are_blocked()
            && self.kernels_waiting_for_peers().is_empty();
        if are_alone {
            self.run_suspended(FULL_ALLOWANCE, &|_| true);
        }
        are_alone || self.next_event().is_some() || self.threads().best_ready().is_some()
    }

    fn run_suspended(&mut self, allowance: Allowance, is_chosen: &dyn Fn(Progress) -> bool) -> bool {
        let mut has_more = false;
        for (key, _) in Vec::from_iter(self.kernels.suspended().filter(|&(_, progress)| is_chosen(progress)))
        {
            let Some(mut kernel) = self.kernels.take_suspended(key) else { continue };
            let result = self.execute(&mut kernel, allowance);
            let only_polls = result == Ok(SliceResult::Advanced) && kernel.progress == Progress::Waiting;
            has_more |= result != Ok(SliceResult::NoProgress) && !only_polls;
            self.put_back(kernel, result);
            self.wake_threads();
        }
        // A thread may poll what a kernel writes before it ends.
        self.state_mut().baton.has_news |= has_more && self.threads().is_any_looping();
        if self.kernels.suspended().any(|(_, progress)| progress == Progress::Busy) {
            self.host.pause(KERNEL_PAUSE);
        }
        has_more
    }
}
