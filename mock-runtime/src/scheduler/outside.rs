//! What lies outside the scheduler: whether anything there can act, and telling the user that something has.

use std::collections::BTreeSet;
use std::time::Duration;

use hsalab_formats::truth::{Escape, EscapeReason};
use hsalab_formats::{Name, ThreadId};
use hsalab_mock_model::Nanos;

use super::host::{Activity, Host};
use super::limits::{LONGEST_TICK, OUTSIDE_KNOWN_FOR, TIMEOUTS_OF_A_LOOP};
use super::threads::{Deadline, Role, Slot, Status};
use super::{Mode, Phase, Scheduler};

pub(super) struct Outside {
    /// When it was last found out whether nothing outside can act, and the answer.
    last_look: Option<(Duration, bool)>,
    /// The virtual time that has been skipped since.
    skipped: Nanos,
    /// The count of progress at the last skip, the skips since that changed, and the longest of them.
    skips: (u64, u64, Nanos),
    /// The count of progress at which the program was found to do nothing but time out.
    pub(super) idle_at: Option<u64>,
    pub(super) is_pacing: bool,
    /// The end of a sleep whose thread seems to wait for something outside.
    paced_until: Nanos,
    last_asked: Duration,
    /// A forked child's parent can act.
    is_forked: bool,
    /// The first escape of each kind. Those before `hsa_init` wait for it.
    escapes: Vec<(EscapeReason, Option<ThreadId>, String)>,
    reported: usize,
}

impl Outside {
    pub(super) const fn new() -> Self {
        Self {
            last_look: None,
            skipped: Nanos(0),
            skips: (0, 0, Nanos(0)),
            idle_at: None,
            is_pacing: false,
            paced_until: Nanos(0),
            last_asked: Duration::ZERO,
            is_forked: false,
            escapes: Vec::new(),
            reported: 0,
        }
    }

    pub(super) fn note_fork(&mut self) {
        *self = Self { is_forked: true, ..Self::new() };
    }

    pub(super) fn has_any_escaped(&self) -> bool {
        !self.escapes.is_empty()
    }

    pub(super) fn has_skipped_often(&self, progress: u64) -> bool {
        self.skips.0 == progress && self.skips.1 > TIMEOUTS_OF_A_LOOP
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
        let (_, count, longest) =
            if outside.skips.0 == progress { outside.skips } else { Default::default() };
        outside.skips = (progress, count + 1, longest.max(span));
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

    /// Notes that the calling thread has woken another. If it started unseen, the host has chosen the moment.
    pub(super) fn note_waker(&mut self) {
        if self.state().phase == Phase::Running
            && self.state().baton.holder != self.host.slot().or(Some(Slot(0)))
        {
            match self.host.slot().filter(|&slot| self.threads().get(slot).is_some()) {
                Some(me) => self.note_if_unseen(me),
                None if self.host.all_threads().is_some_and(|all| all.contains(&self.host.thread())) => {
                    let me = self.claim();
                    self.note_if_unseen(me);
                }
                None => {}
            }
        }
    }

    pub(super) fn note_if_unseen(&mut self, slot: Slot) {
        if std::mem::take(&mut self.threads_mut()[slot].was_unseen) {
            self.note_escape(slot, EscapeReason::UnseenStart);
        }
    }

    /// Notes that the host's speed has had a say in the run.
    pub(super) fn note_escape(&mut self, slot: Slot, reason: EscapeReason) {
        self.forget_last_look();
        let state = self.state();
        if state.mode == Mode::Seeded
            && state.phase == Phase::Running
            && state.outside.escapes.iter().all(|&(earlier, ..)| earlier != reason)
        {
            let escape = (reason, self.threads()[slot].id, self.describe_thread(slot));
            self.state_mut().outside.escapes.push(escape);
            self.report_escapes();
        }
    }

    /// Records the escapes that are new, and says the first of the process.
    pub(super) fn report_escapes(&mut self) {
        let Some(model) = &self.state().model else { return };
        let (truth, outside) = (&model.process.truth, &self.state().outside);
        for (index, (reason, thread, who)) in outside.escapes.iter().enumerate().skip(outside.reported) {
            let message = format!("{who} {}", explain(*reason));
            if index == 0 {
                truth.say(format_args!("this run may not replay: {message}"));
            }
            let escape = Escape::default().time(truth.now()).reason(*reason).thread(*thread);
            truth.record(|| escape.message(message.as_str().into()));
        }
        self.state_mut().outside.reported = outside.escapes.len();
    }

    /// Threads inherit their creator's name, so each also gets its number.
    pub(super) fn describe_thread(&self, slot: Slot) -> String {
        let thread = &self.threads()[slot];
        match (thread.role, thread.id.map_or(Some(Vec::new()), |id| self.host.thread_name(id))) {
            (Role::Handlers, _) => "an async handler".to_owned(),
            (_, None) => "the main thread".to_owned(),
            (Role::Tool, Some(name)) => format!("a tool's thread ({})", Name::from(&name[..])),
            (Role::Application, Some(name)) => {
                format!("thread {} ({})", thread.number, Name::from(&name[..]))
            }
        }
    }
}

fn explain(reason: EscapeReason) -> &'static str {
    match reason {
        EscapeReason::Computed => {
            "computed for long with no HSA call, so the rest of the program went on beside it"
        }
        EscapeReason::Blocked => {
            "blocked where the mock cannot see, such as in I/O, so the rest of the program went on without it"
        }
        EscapeReason::UnseenStart => {
            "started before the runtime was loaded, or by a way that the mock does not see"
        }
        EscapeReason::OtherProcess => "was woken by another process",
        _ => {
            "read the clock in a loop while something outside the scheduler could act, so it got the host's time"
        }
    }
}
