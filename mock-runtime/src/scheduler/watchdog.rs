//! The thread that acts when the program does not: it takes the baton from a holder that keeps it, moves the clock at the
//! host's pace while nobody holds it, and looks for deadlocks.

use std::time::Duration;

use hsalab_formats::truth::EscapeReason;

use super::conduct::Stint;
use super::deadlock::Detector;
use super::host::{Activity, Host};
use super::limits::*;
use super::priorities::Rank;
use super::threads::{Role, Slot, Status, Woken};
use super::{Mode, Phase, Scheduler};

/// What the watchdog remembers from one look to the next.
#[derive(Default)]
pub(crate) struct Watchdog {
    last_look: Option<Duration>,
    last_flush: Duration,
    /// The counts of calls and of progress at the last look, and since when each has stood there.
    calls: (u64, Duration),
    progress: (u64, Duration),
    /// The virtual time as it left it.
    clock: u64,
    page_faults: u64,
    detector: Detector,
}

impl Watchdog {
    /// Looks at the program once, and gives the time to sleep. `None` if there is no runtime and no thread left to watch.
    pub(crate) fn look(&mut self, scheduler: &mut Scheduler<impl Host>) -> Option<Duration> {
        if scheduler.state().model.is_none() && scheduler.threads().iter().next().is_none() {
            return None;
        }
        let now = scheduler.host.now();
        // A stopped process or a held lock makes a look late, and that time was not the program's.
        let elapsed = (now - self.last_look.replace(now).unwrap_or(now)).min(2 * LONGEST_TICK);
        while let Some((_, slot)) = scheduler.threads().next_host_timeout().filter(|&(time, _)| time <= now) {
            scheduler.resume(slot, Woken::TimedOut);
        }
        for (seen, count) in
            [(&mut self.calls, scheduler.host.calls()), (&mut self.progress, scheduler.state().progress)]
        {
            if seen.0 != count || seen.1.is_zero() {
                *seen = (count, now);
            }
        }
        scheduler.look_at_peers();
        let departing = scheduler.state().baton.departing;
        match scheduler.state().baton.holder {
            Some(_) if departing.is_some_and(|thread| scheduler.host.activity(thread) != Activity::Gone) => {}
            Some(holder) => self.look_at_holder(scheduler, holder, elapsed),
            None if scheduler.state().baton.dispatcher.is_none() => self.look_at_idle(scheduler, elapsed),
            None => {}
        }
        self.clock = scheduler.now().0;
        let (progress, still) = (self.progress.0, now - self.progress.1);
        self.detector.look(scheduler, still);
        let outside = &mut scheduler.state_mut().outside;
        if still >= IDLE_FOR && outside.has_skipped_often(progress) {
            outside.idle_at = Some(progress);
        }
        if now - self.last_flush >= FLUSH_INTERVAL {
            self.last_flush = now;
            scheduler.host.flush_truth();
        }
        Some(self.sleep(scheduler, still.min(now - self.calls.1)))
    }

    /// The longer that nothing has happened, the longer the sleep.
    fn sleep(&self, scheduler: &Scheduler<impl Host>, still: Duration) -> Duration {
        let tick = (still / 16).clamp(SHORTEST_TICK, LONGEST_TICK);
        match (scheduler.state().baton.holder, scheduler.next_due()) {
            (Some(holder), _) if scheduler.is_worth_sampling(holder) => SPIN_TICK,
            (Some(_), _) => tick.min(LONGEST_SAMPLE_GAP),
            (None, Some(due)) if scheduler.mode() == Mode::HostClock => {
                tick.min((due - scheduler.host.boot_time()).into())
            }
            (None, Some(due)) => tick.min((due - scheduler.now()).into()).max(SPIN_TICK),
            (None, None) if scheduler.mode() == Mode::Seeded => tick,
            // A free thread may submit work at any moment, and does not say so.
            (None, None) => tick.min(LONGEST_SAMPLE_GAP),
        }
    }

    fn look_at_holder(&mut self, scheduler: &mut Scheduler<impl Host>, holder: Slot, elapsed: Duration) {
        let counts = (self.calls.0, self.progress.0);
        let Some(id) = scheduler.threads()[holder].id else { return };
        let thread = &scheduler.threads()[holder];
        if Some(self.calls.1) == self.last_look && !thread.spins.is_fresh() {
            return;
        }
        let (cpu, page_faults) = (scheduler.host.cpu_time(id), scheduler.host.page_faults());
        let is_at_work = std::mem::replace(&mut self.page_faults, page_faults) < page_faults;
        let activity = match scheduler.host.activity(id) {
            // It has been given the baton, and is about to be woken.
            Activity::Blocked(futex) if futex == thread.parker.as_ptr().addr() => return,
            Activity::Gone => return scheduler.remove(holder),
            activity => activity,
        };
        let is_tool_ready = scheduler.threads().best_ready().is_some_and(|(rank, _)| rank == Rank::Tool);
        let stint = &mut scheduler.threads_mut()[holder].stint;
        let used = stint
            .seen
            .map_or(Duration::ZERO, |(_, earlier)| cpu.saturating_sub(earlier).min(2 * LONGEST_TICK));
        match stint.seen.replace((counts, cpu)) {
            Some((earlier, _)) if earlier != counts => {
                *stint = Stint { seen: stint.seen, ..Stint::default() }
            }
            Some(_) if activity == Activity::Running => {
                stint.computed += if is_at_work { used / BUDGETS_AT_WORK } else { used };
            }
            // One look may have come late, and found it in a short wait.
            Some(_) if stint.was_blocked => stint.blocked += elapsed,
            _ => {}
        }
        stint.was_blocked = activity != Activity::Running;
        // A holder that only waits for a processor could be anywhere, even in the middle of a step.
        let spent = if stint.was_blocked { elapsed } else { used };
        stint.kept_tool_waiting =
            if is_tool_ready { stint.kept_tool_waiting + spent } else { Duration::ZERO };
        let Stint { computed, kept_tool_waiting, .. } = *stint;

        if let Some(reason) = scheduler.reason_to_free(holder) {
            scheduler.free_holder(holder, reason);
        } else if kept_tool_waiting >= TOOL_PATIENCE {
            scheduler.lend_baton(holder);
        } else if activity == Activity::Running {
            scheduler.sample_holder(holder, computed);
        } else {
            scheduler.host.add_host_time(elapsed);
        }
    }

    /// Nobody holds the baton, so the program waits for something outside the scheduler, or for ever.
    fn look_at_idle(&mut self, scheduler: &mut Scheduler<impl Host>, elapsed: Duration) {
        let is_still = self.clock == scheduler.now().0;
        if scheduler.mode() == Mode::Parallel && !is_still {
            return;
        }
        if scheduler.state().phase != Phase::Aborting && scheduler.threads().best_ready().is_none() {
            match scheduler.next_due() {
                _ if scheduler.mode() == Mode::HostClock || !is_still => {}
                Some(due) if due <= scheduler.now() + elapsed.into() => scheduler.run_next(due),
                None if scheduler.mode() == Mode::Seeded => scheduler.host.add_host_time(elapsed),
                _ => scheduler.move_clock(scheduler.now() + elapsed.into()),
            }
            scheduler.release_loops();
        }
        scheduler.dispatch(None).inspect(|next| scheduler.host.unpark(&next.parker));
    }
}

impl<H: Host> Scheduler<H> {
    /// Why the holder has kept the baton for too long, if it has.
    fn reason_to_free(&self, holder: Slot) -> Option<EscapeReason> {
        let (threads, thread) = (self.threads(), &self.threads()[holder]);
        let is_waiting =
            |role, status| role != Role::Tool && matches!(status, Status::Polling | Status::Spinning);
        let threads_wait = threads.is_application_ready()
            || threads.looping().any(|(_, it)| is_waiting(it.role, it.status()));
        let work_waits = self.next_due().is_some() || self.has_suspended_kernels();
        // A sanitizer has a thread's creator wait until that has started.
        if thread.stint.was_blocked && threads.find(|it| it.id.is_none()).is_some() {
            return None;
        }
        if !(threads_wait || work_waits) || self.state().phase == Phase::Aborting {
            return None;
        }
        if self.state().escapes.has_any() && thread.role == Role::Application {
            let reason =
                if thread.stint.was_blocked { EscapeReason::Blocked } else { EscapeReason::Computed };
            return (thread.stint.blocked + thread.stint.computed >= PATIENCE_AFTER_ESCAPE).then_some(reason);
        }
        let has_called = thread.has_called || self.host.calls() != self.state().baton.calls;
        let budget = match thread.role {
            _ if self.is_worth_sampling(holder) => BUDGET,
            _ if thread.spins.is_counting() => COUNTING_BUDGET,
            Role::Application if !has_called => HELPER_BUDGET,
            _ => BUDGET,
        };
        let has_company = threads.iter().any(|(slot, it)| slot != holder && it.role == Role::Application)
            || self.state().model.as_ref().is_some_and(|model| model.has_application_handlers());
        let patience = match (threads_wait, has_company) {
            (true, _) => BLOCKED_BEFORE_THREADS,
            (false, true) => BLOCKED_BEFORE_WORK,
            (false, false) => BUDGET,
        };
        if thread.stint.blocked >= patience {
            return Some(EscapeReason::Blocked);
        }
        (thread.stint.computed >= budget).then_some(EscapeReason::Computed)
    }
}
