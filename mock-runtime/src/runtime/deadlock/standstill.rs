//! Telling that no thread of the program can go on. In doubt, one can.

use std::time::Duration;

use crate::os::outside;
use crate::os::task::{self, State, ThreadId};
use crate::runtime::Locked;
use crate::runtime::threads::{Activity, activity};
use crate::runtime::waits::LastWait;
use crate::runtime::watchdog::BUDGET;
use crate::sim::{GateId, SignalId};

/// How long a tool's thread that a signal woke may take to pass that on.
const TOOLS_PATIENCE: Duration = Duration::from_secs(10);

/// What each of the application's threads is held by, in the order of their creation.
pub(super) struct Standstill {
    pub(super) threads: Vec<(ThreadId, Held)>,
    /// How long it must last to be a deadlock.
    pub(super) patience: Duration,
    kernel_advances: u64,
}

#[derive(PartialEq, Eq)]
pub(super) enum Held {
    /// An HSA wait with no timeout.
    Waiting(GateId),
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

impl Standstill {
    /// Whether nothing has happened since an earlier look.
    pub(super) fn continues(&self, earlier: &Self) -> bool {
        let mut pairs = self.threads.iter().zip(&earlier.threads);
        self.threads.len() == earlier.threads.len()
            && self.kernel_advances == earlier.kernel_advances
            && pairs.all(|((thread, held), (other, before))| thread == other && held.continues(before))
    }

    pub(super) fn may_end_from_outside(&self) -> bool {
        let is_shared = |held: &Held| matches!(*held, Held::Blocked(futex) if outside::is_shared(futex));
        outside::a_timer_is_set() || self.threads.iter().any(|(_, held)| is_shared(held))
    }
}

impl Locked {
    /// `None` unless a thread is in an untimed wait, and no other can do anything about it.
    pub(super) fn standstill(&self) -> Option<Standstill> {
        let counts = |thread| !self.is_tools(thread) || self.handlers.is_busy_on(thread);
        if self.sim.next_event().is_some()
            || !self.executor.all_are_stuck()
            || !self.waits.untimed_waiters().any(counts)
        {
            return None;
        }
        let (own, tools): (Vec<_>, Vec<_>) = task::all()?.into_iter().partition(|&thread| counts(thread));
        let living = own.into_iter().filter(|thread| thread.state() != State::Gone);
        let threads = living.map(|thread| Some((thread, self.what_holds(thread)?))).collect::<Option<_>>()?;
        let has_news = |thread| {
            self.handlers.thread() != Some(thread)
                && matches!(self.waits.last_of(thread), Some(LastWait::Satisfied))
        };
        let patience = if tools.into_iter().any(has_news) { TOOLS_PATIENCE } else { BUDGET };
        Some(Standstill { threads, patience, kernel_advances: self.executor.advances() })
    }

    fn what_holds(&self, thread: ThreadId) -> Option<Held> {
        let retrying = |is_in_wait| match self.waits.last_of(thread)? {
            LastWait::TimedOut { signals, in_a_row, .. } if *in_a_row > 1 => {
                Some(Held::Retrying { signals: signals.clone(), timeouts: *in_a_row, is_in_wait })
            }
            _ => None,
        };
        match (self.waits.of(thread), thread.state()) {
            (Some((_, wait)), _) if wait.seen.is_some() => None,
            (Some((gate, wait)), _) if !wait.is_timed => Some(Held::Waiting(gate)),
            (Some(_), _) => retrying(true),
            (None, state) => match (activity(thread), state) {
                (Activity::Blocked, State::Futex { address, .. }) => Some(Held::Blocked(address)),
                (Activity::Running | Activity::Waiting, _) => retrying(false),
                _ => None,
            },
        }
    }
}
