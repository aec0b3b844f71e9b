//! Whether anything outside the scheduler can act, which decides whether time may be skipped.

use std::collections::BTreeSet;
use std::time::Duration;

use hsalab_formats::ThreadId;
use hsalab_mock_model::Nanos;

use super::Scheduler;
use super::host::{Activity, Host};
use super::limits::{LONGEST_TICK, OUTSIDE_KNOWN_FOR, TIMEOUTS_OF_A_LOOP};
use super::threads::{Deadline, Status};

pub(super) struct Outside {
    /// When it was last found out whether nothing outside can act, and the answer.
    last_look: Option<(Duration, bool)>,
    /// The virtual time that has been skipped since.
    skipped: Nanos,
    skips: Skips,
    /// The count of progress at which the program was found to do nothing but time out.
    pub(super) idle_at: Option<u64>,
    /// Whether the last skip was refused, and no thread of the application's has run since.
    pub(super) is_pacing: bool,
    /// The end of a sleep whose thread seems to wait for something outside.
    paced_until: Nanos,
    last_asked: Duration,
    /// A forked child's parent can act.
    is_forked: bool,
}

/// The jumps of the clock since the program last made progress.
#[derive(Clone, Copy)]
struct Skips {
    progress: u64,
    count: u64,
    longest: Nanos,
}

impl Skips {
    const fn none_since(progress: u64) -> Self {
        Self { progress, count: 0, longest: Nanos(0) }
    }
}

impl Outside {
    pub(super) const fn new() -> Self {
        Self {
            last_look: None,
            skipped: Nanos(0),
            skips: Skips::none_since(0),
            idle_at: None,
            is_pacing: false,
            paced_until: Nanos(0),
            last_asked: Duration::ZERO,
            is_forked: false,
        }
    }

    pub(super) fn note_fork(&mut self) {
        *self = Self { is_forked: true, ..Self::new() };
    }

    pub(super) fn has_skipped_often(&self, progress: u64) -> bool {
        self.skips.progress == progress && self.skips.count > TIMEOUTS_OF_A_LOOP
    }
}

impl<H: Host> Scheduler<H> {
    /// Whether a span may pass in none of the host's time. It may not if the program could be waiting for something that
    /// takes that time. The watchdog then moves the clock at the host's pace, which changes no order.
    pub(super) fn may_skip(&mut self, span: Nanos) -> bool {
        // A timer that has just fired is gone before its handler has run, so a refusal stands until a thread is woken.
        let may_skip = !self.state().outside.is_pacing
            && self.now() >= self.state().outside.paced_until
            && self.look_outside(span);
        self.state_mut().outside.is_pacing = !may_skip;
        may_skip
    }

    pub(super) fn look_outside(&mut self, span: Nanos) -> bool {
        let (now, progress) = (self.host.now(), self.state().progress);
        // Two threads that spin may be answering each other.
        let spinning = self.threads().looping().filter(|(_, it)| it.status() == Status::Spinning).count();
        if spinning > 1 || self.state().outside.idle_at == Some(progress) || !self.free_threads_are_blocked()
        {
            return false;
        }
        let outside = &mut self.state_mut().outside;
        let Skips { count, longest, .. } =
            if outside.skips.progress == progress { outside.skips } else { Skips::none_since(progress) };
        outside.skips = Skips { progress, count: count + 1, longest: longest.max(span) };
        outside.skipped = outside.skipped + span;
        // Looking takes far longer than a timeout, so a loop of those does it only now and then.
        let is_routine = count >= TIMEOUTS_OF_A_LOOP && span <= longest;
        let is_known = is_routine || outside.skipped <= OUTSIDE_KNOWN_FOR.into();
        if let Some((_, answer)) =
            outside.last_look.filter(|&(then, _)| is_known && now - then < OUTSIDE_KNOWN_FOR)
        {
            return answer;
        }
        let answer = self.is_self_contained();
        let outside = &mut self.state_mut().outside;
        (outside.last_look, outside.skipped) = (Some((now, answer)), Nanos(0));
        answer
    }

    /// Has the time until a deadline pass at the host's pace.
    pub(crate) fn keep_host_pace_until(&mut self, deadline: Deadline) {
        if let Deadline::Virtual(time) = deadline {
            let outside = &mut self.state_mut().outside;
            outside.paced_until = outside.paced_until.max(time);
        }
    }

    /// Has the next [`may_skip`](Self::may_skip) look again.
    pub(crate) fn forget_last_look(&mut self) {
        self.state_mut().outside.last_look = None;
    }

    /// Whether no timer, no other process and no thread that is missing from the table can act.
    pub(super) fn is_self_contained(&self) -> bool {
        let parties = self.host.parties();
        let known = BTreeSet::from_iter(self.threads().iter().filter_map(|(_, thread)| thread.id));
        let starting = self.threads().iter().filter(|(_, thread)| thread.id.is_none()).count();
        let can_act = |thread: &ThreadId| {
            !known.contains(thread) && *thread != self.host.thread() && !self.is_inert(*thread)
        };
        !(parties.has_timer || parties.has_peers || self.state().outside.is_forked)
            && self.host.all_threads().is_some_and(|all| all.into_iter().filter(can_act).count() <= starting)
    }

    /// Whether no free thread but the caller will do anything by itself.
    pub(super) fn free_threads_are_blocked(&self) -> bool {
        let me = self.host.slot();
        let mut running = self
            .threads()
            .iter()
            .filter(|&(slot, it)| it.is_free && it.status() == Status::Running && Some(slot) != me);
        running.all(|(_, thread)| thread.id.is_some_and(|id| self.is_inert(id)))
    }

    fn is_inert(&self, thread: ThreadId) -> bool {
        matches!(self.host.activity(thread), Activity::Blocked(_) | Activity::Gone)
    }

    /// It is short if nobody has asked for long.
    pub(super) fn host_time_since_last_asked(&mut self) -> Duration {
        let now = self.host.now();
        (now - std::mem::replace(&mut self.state_mut().outside.last_asked, now)).min(LONGEST_TICK)
    }
}
