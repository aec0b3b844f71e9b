//! Deciding that no thread of the program can go on. When in doubt, a thread counts as able to.

use std::time::{Duration, Instant};

use hsalab_formats::{Name, ThreadId};
use hsalab_mock_model::deadlock::{BlockedThread, Blocker};
use hsalab_mock_model::{Result, SignalId, WatchId};

use super::Scheduler;
use super::host::{Activity, Host};
use super::limits::{BUDGET, TOOL_BUDGET};
use super::waits::LastWait;

/// The watchdog's memory from one look at the program to the next.
#[derive(Default)]
pub(super) struct Detector {
    /// What every look has found since this time.
    suspicion: Option<(Snapshot, Instant)>,
    is_off: bool,
}

/// What each of the application's threads is held by, in the order of their creation.
struct Snapshot {
    threads: Vec<(ThreadId, Held)>,
    /// How long it must last to be a deadlock.
    patience: Duration,
    kernel_advances: u64,
}

#[derive(PartialEq, Eq)]
enum Held {
    /// An HSA wait with no timeout.
    Waiting(WatchId),
    /// Timed waits for these signals, of which so many in a row have run out.
    Retrying { signals: Vec<SignalId>, timeouts: u64, is_in_wait: bool },
    /// A lock, condition variable or join with no timeout, on this futex.
    Blocked(usize),
}

impl Held {
    fn continues(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Retrying { timeouts, is_in_wait, .. }, Self::Retrying { timeouts: before, .. }) => {
                timeouts > before || (timeouts == before && *is_in_wait)
            }
            _ => self == earlier,
        }
    }
}

impl Snapshot {
    /// Whether nothing has happened since an earlier look.
    fn continues(&self, earlier: &Self) -> bool {
        let mut pairs = self.threads.iter().zip(&earlier.threads);
        self.threads.len() == earlier.threads.len()
            && self.kernel_advances == earlier.kernel_advances
            && pairs.all(|((thread, held), (other, before))| thread == other && held.continues(before))
    }
}

impl Detector {
    /// Drops any suspicion, because there is an event to run.
    pub(super) fn reset(&mut self) {
        self.suspicion = None;
    }

    /// Looks at a program with no event pending, and ends it if it has stood still for long enough.
    pub(super) fn look(&mut self, scheduler: &mut Scheduler<impl Host>) -> Result {
        let earlier = self.suspicion.take();
        let Some(snapshot) = (!self.is_off).then(|| scheduler.snapshot()).flatten() else { return Ok(()) };
        let now = scheduler.host.now();
        let since = earlier.filter(|(then, _)| snapshot.continues(then)).map_or(now, |(_, since)| since);
        if now - since < snapshot.patience {
            self.suspicion = Some((snapshot, since));
            return Ok(());
        }
        let futex =
            |(_, held): &(ThreadId, Held)| if let Held::Blocked(futex) = *held { Some(futex) } else { None };
        if scheduler
            .host
            .may_be_woken_from_outside(&Vec::from_iter(snapshot.threads.iter().filter_map(futex)))
        {
            return Ok(());
        }
        self.is_off = scheduler.host.leaves_deadlocks();
        if self.is_off {
            return Ok(());
        }
        let threads = (1..).zip(snapshot.threads).map(|(number, (thread, held))| BlockedThread {
            name: scheduler.describe_thread(thread, number),
            blocker: match held {
                Held::Waiting(watch) => Blocker::Wait(watch),
                Held::Retrying { signals, .. } => Blocker::TimedWaits(signals),
                Held::Blocked(_) => Blocker::Lock,
            },
        });
        let diagnosis = scheduler.diagnose_deadlock(&Vec::from_iter(threads));
        scheduler.host.end_in_deadlock(diagnosis)
    }
}

impl<H: Host> Scheduler<H> {
    /// `None` unless a thread is in an untimed wait, and no other can do anything about it.
    fn snapshot(&self) -> Option<Snapshot> {
        let state = self.state();
        if self.next_event().is_some()
            || !self.kernels.all_are_stuck()
            || !state.waits.untimed_waiters().any(|thread| self.works_for_application(thread))
        {
            return None;
        }
        let (own, tools): (Vec<_>, Vec<_>) =
            self.host.all_threads()?.into_iter().partition(|&thread| self.works_for_application(thread));
        let living = own.into_iter().filter(|&thread| self.host.activity(thread) != Activity::Gone);
        let threads = living.map(|thread| Some((thread, self.what_holds(thread)?))).collect::<Option<_>>()?;
        let was_woken = |thread| {
            state.handlers.thread() != Some(thread)
                && matches!(state.waits.last_of(thread), Some(LastWait::Satisfied))
        };
        let patience = if tools.into_iter().any(was_woken) { TOOL_BUDGET } else { BUDGET };
        Some(Snapshot { threads, patience, kernel_advances: state.kernel_advances })
    }

    fn what_holds(&self, thread: ThreadId) -> Option<Held> {
        let waits = &self.state().waits;
        let retrying = |is_in_wait| match waits.last_of(thread)? {
            LastWait::TimedOut { signals, in_a_row, .. } if *in_a_row > 1 => {
                Some(Held::Retrying { signals: signals.clone(), timeouts: *in_a_row, is_in_wait })
            }
            _ => None,
        };
        match waits.of(thread) {
            Some((_, waiter)) if waiter.values.is_some() => None,
            Some((watch, waiter)) if !waiter.is_timed => Some(Held::Waiting(watch)),
            Some(_) => retrying(true),
            None => match self.host.activity(thread) {
                Activity::Blocked(futex) => Some(Held::Blocked(futex)),
                Activity::Running | Activity::Waiting => retrying(false),
                Activity::Sleeping | Activity::Gone => None,
            },
        }
    }

    /// Threads inherit their creator's name, so each also gets its number among the living ones.
    fn describe_thread(&self, thread: ThreadId, number: usize) -> String {
        match self.host.thread_name(thread) {
            None => "the main thread".to_owned(),
            Some(_) if self.state().handlers.is_busy_on(thread) => "an async handler".to_owned(),
            Some(name) => format!("thread {number} ({})", Name::from(&name[..])),
        }
    }
}
