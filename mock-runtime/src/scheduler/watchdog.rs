//! The thread that runs events for a program that waits outside HSA, and looks for deadlocks.
//!
//! It polls by the host's clock, but until the budget is used up, what it does depends only on the state of the program's
//! threads. Stepping by a timer would leak the host's speed into the trace.

use std::time::{Duration, Instant};

use hsalab_formats::truth::Rescue;
use hsalab_mock_model::{Nanos, Result};

use super::Scheduler;
use super::deadlock::Detector;
use super::host::{Host, Service, Wakeup};
use super::limits::{
    BUDGET, BUDGETS_AT_WORK, FLUSH_INTERVAL, KERNEL_POLL, WATCHDOG_IDLE_POLL, WATCHDOG_POLL,
};

#[derive(Default)]
pub(super) struct Watchdog {
    phase: Phase,
    /// A passive thread loops on the time, which it cannot move.
    is_clock_awaited: bool,
    /// The rescue that has begun and has not been logged yet.
    rescue: Option<Rescue>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    NotStarted,
    Watching,
    /// In a long sleep, since nothing is pending.
    Idle,
}

impl Watchdog {
    #[inline]
    pub(super) fn is_watching(&self) -> bool {
        self.phase == Phase::Watching
    }
}

/// A stretch in which the clock has stood still.
struct Stall {
    clock: Nanos,
    /// A kernel that computes is no stall, though it takes no simulated time.
    kernel_advances: u64,
    /// How much of the budget it has used: processor time while the program ran, and wall time while it slept.
    spent: Duration,
    wall: Instant,
    cpu: Duration,
    page_faults: u64,
}

/// Runs suspended kernels for a program that makes no call, such as one that spins on memory.
#[derive(Default)]
struct KernelPoller {
    /// The time at which it last did. While the clock stays there, the program still needs it.
    served_at: Option<Nanos>,
}

impl<H: Host> Scheduler<H> {
    /// Has the watchdog watch, because there is work that the program may fail to run.
    pub(crate) fn alert_watchdog(&mut self) {
        match std::mem::replace(&mut self.state_mut().watchdog.phase, Phase::Watching) {
            Phase::NotStarted => self.host.start(Service::Watchdog),
            Phase::Idle => self.host.notify(Wakeup::Watchdog),
            Phase::Watching => {}
        }
    }

    /// Makes sure that there is a watchdog, to look for a deadlock.
    pub(super) fn start_watchdog(&mut self) {
        if self.state().watchdog.phase == Phase::NotStarted {
            self.alert_watchdog();
        }
    }

    /// Asks for the clock to move after a budget, even if no event is pending.
    pub(crate) fn await_clock(&mut self) {
        self.state_mut().watchdog.is_clock_awaited = true;
        self.alert_watchdog();
    }

    /// Logs the rescue in progress, with the events counted so far. A rescue lets go of the lock while another
    /// thread has its turn, so the program that it has freed may reach its end first.
    pub(crate) fn record_rescue(&mut self) {
        if let Some(rescue) = self.state_mut().watchdog.rescue.take() {
            self.process.truth.record(|| rescue);
        }
    }

    pub(super) fn run_watchdog(&mut self) -> Result {
        let (mut detector, mut poller) = (Detector::default(), KernelPoller::default());
        let (mut stall, mut flushed) = (self.new_stall(), self.host.now());
        loop {
            self.host.sleep(Wakeup::Watchdog, (stall.spent / 16).max(WATCHDOG_POLL))?;
            if self.host.now() - flushed >= FLUSH_INTERVAL {
                self.host.flush_truth()?;
                flushed = self.host.now();
            }
            let has_moved = self.now() != stall.clock && !self.follows_host();
            self.state_mut().watchdog.is_clock_awaited &= !has_moved;
            let needs_watching = !self.follows_host()
                && (self.next_event().is_some() || self.state().watchdog.is_clock_awaited);
            // A thread that repeats timed waits moves the clock, even in a deadlock.
            if !needs_watching && (!has_moved || self.state().waits.untimed_waiters().next().is_some()) {
                self.state_mut().watchdog.phase = Phase::Idle;
                self.sleep_idly(&mut poller)?;
                if self.state().watchdog.phase == Phase::Idle {
                    self.look_for_changes();
                    detector.look(self)?;
                } else {
                    detector.reset();
                }
            } else if !has_moved
                && self.state().kernel_advances == stall.kernel_advances
                && !self.serve_blocked_program()?
            {
                stall = self.extend_stall(&stall);
                if stall.spent < BUDGET {
                    continue;
                }
                self.rescue()?;
            }
            stall = self.new_stall();
        }
    }

    fn new_stall(&self) -> Stall {
        Stall {
            clock: self.now(),
            kernel_advances: self.state().kernel_advances,
            spent: Duration::ZERO,
            cpu: self.host.cpu_time(),
            page_faults: self.host.page_faults(),
            wall: self.host.now(),
        }
    }

    fn extend_stall(&self, stall: &Stall) -> Stall {
        let next = self.new_stall();
        let (wall, cpu) = (next.wall - stall.wall, next.cpu - stall.cpu);
        let spent = match (self.an_active_thread_runs(), self.is_in_spent_sleep()) {
            (true, _) if next.page_faults > stall.page_faults => wall.min(cpu) / BUDGETS_AT_WORK,
            (true, _) => wall.min(cpu),
            (false, true) => Duration::ZERO,
            (false, false) => wall,
        };
        Stall { spent: stall.spent + spent, ..next }
    }

    /// Runs events one time after another for as long as the program is blocked, and tells whether it ran any.
    fn serve_blocked_program(&mut self) -> Result<bool> {
        let mut events = 0;
        while self.next_event().is_some() && self.program_is_blocked() {
            events += self.jump()?;
        }
        Ok(events > 0)
    }

    fn rescue(&mut self) -> Result {
        let time = self.now();
        self.state_mut().watchdog.rescue = Some(Rescue::default().time(self.process.truth.shown(time)));
        while self.next_event().is_some() {
            let events = self.jump()?;
            self.state_mut().watchdog.rescue.iter_mut().for_each(|rescue| rescue.events += events);
        }
        if std::mem::take(&mut self.state_mut().watchdog.is_clock_awaited) {
            self.advance_to(time + BUDGET.into())?;
        }
        self.record_rescue();
        Ok(())
    }

    /// Sleeps while no event is pending, and then runs the suspended kernels unless the program has come back.
    fn sleep_idly(&mut self, poller: &mut KernelPoller) -> Result {
        let before = self.now();
        let is_needed = self.kernels.any_is_suspended()
            && (poller.served_at == Some(before) || self.program_is_blocked());
        self.host.sleep(Wakeup::Watchdog, if is_needed { KERNEL_POLL } else { WATCHDOG_IDLE_POLL })?;
        while self.kernels.any_is_suspended()
            && !self.follows_host()
            && self.now() == before
            && self.next_event().is_none()
            && !self.state().waits.has_idle_active_waiter()
            && !self.is_in_spent_sleep()
        {
            poller.served_at = Some(before);
            if !self.drive_kernels()? {
                break;
            }
            self.advance_to(before)?;
        }
        Ok(())
    }
}
