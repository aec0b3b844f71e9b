//! Passing the baton.

use hsalab_formats::ThreadId;
use hsalab_formats::truth::EscapeReason;
use hsalab_mock_model::{CallerKind, Nanos};

use super::conduct::Primitive;
use super::host::{Host, Identity, Parked, Successor};
use super::limits::LONGEST_GAP;
use super::priorities::Rank;
use super::threads::{Blocker, Deadline, Role, Slot, Status, Wait, Woken};
use super::{Mode, Phase, Scheduler};

pub(super) struct Baton {
    pub(super) holder: Option<Slot>,
    /// The thread that is looking for the next holder. It may let go of the lock while a kernel runs.
    pub(super) dispatcher: Option<ThreadId>,
    /// Whether one of the application's threads has done more than poll since those that poll last looked.
    pub(super) has_news: bool,
    /// How often those that poll have looked while a thread spun.
    pub(super) looks: u64,
    /// The last thread but a tool's to give the baton up, and `has_news` before it did.
    last_to_block: Option<(Slot, bool)>,
    /// The application's steps until the next demotion, while none of its threads is the holder.
    steps_left: u32,
    /// The count of HSA calls when the holder became that.
    pub(super) calls: u64,
    /// A thread that has left the scheduler, and is still giving its memory back to the C library.
    pub(super) departing: Option<ThreadId>,
}

impl Baton {
    pub(super) const fn new() -> Self {
        Self {
            holder: None,
            dispatcher: None,
            has_news: false,
            looks: 0,
            last_to_block: None,
            steps_left: 0,
            calls: 0,
            departing: None,
        }
    }
}

/// A point at which the baton can pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// The start of an HSA call. A free thread comes back here.
    Call,
    Other,
}

impl<H: Host> Scheduler<H> {
    /// Lets better threads run, for a caller that has found that it is not the [runner](Host::publish_runner).
    pub(crate) fn give_way(&mut self, step: Step) {
        let me = self.claim();
        if step == Step::Call && self.mode() == Mode::Seeded && self.threads()[me].is_free {
            self.note_if_unseen(me);
            self.threads_mut()[me].is_free = false;
            self.suspend(me, Status::Ready(self.threads()[me].rank));
        }
        self.give_way_to(me, |_| true);
        self.host.set_free(self.threads()[me].is_free);
    }

    /// Demotes the caller, whose steps have run out or which yields.
    pub(crate) fn demote(&mut self) {
        let me = self.claim();
        if self.state().baton.holder != Some(me) {
            return;
        }
        let state = self.state_mut();
        if state.threads[me].role != Role::Application {
            // It has its own rank back once it has blocked.
            state.threads[me].rank = Rank::Last(u64::MAX);
            self.host.set_steps_left(LONGEST_GAP);
            return self.give_way_to(me, |_| true);
        }
        let gap = state.priorities.gap();
        self.host.set_steps_left(gap);
        self.release_polls();
        if self.threads().is_application_ready() {
            let state = self.state_mut();
            state.threads[me].rank = state.priorities.demotion();
            self.publish();
        }
        self.give_way_to(me, |_| true);
    }

    /// Waits while a ready thread outranks the caller, as far as `counts` takes its rank.
    #[inline]
    pub(super) fn give_way_to(&mut self, me: Slot, counts: impl Fn(Rank) -> bool) {
        while let Some((best, _)) = self.threads().best_ready()
            && self.state().baton.holder == Some(me)
            && let own = self.threads()[me].rank
            && best < own
            && counts(best)
        {
            self.suspend(me, Status::Ready(if best.is_urgent() { own.min(Rank::Interrupted) } else { own }));
        }
    }

    /// Gives the caller's slot, once it may run. A thread that the table has as waiting is in a signal's handler, or has
    /// jumped out of one, and its wait ends here.
    #[inline]
    pub(crate) fn claim(&mut self) -> Slot {
        match self.host.slot().and_then(|slot| Some((slot, self.threads().get(slot)?.status()))) {
            Some((me, Status::Running)) => me,
            Some((me, _)) => {
                self.resume(me, Woken::Interrupted);
                // The kernel may restart the sleep that the handler has interrupted.
                self.host.unpark(&self.threads()[me].parker);
                self.await_baton(me);
                me
            }
            None => self.adopt(),
        }
    }

    /// Puts the calling thread, which started unseen, into the table. It is free.
    #[cold]
    fn adopt(&mut self) -> Slot {
        let role = if self.host.caller_kind() == CallerKind::Tool { Role::Tool } else { Role::Application };
        let me = self.add(role);
        self.threads_mut()[me].was_unseen = true;
        self.bind(me);
        me
    }

    fn add(&mut self, role: Role) -> Slot {
        let state = self.state_mut();
        let rank = urgent_rank(role).unwrap_or_else(|| state.priorities.rank());
        state.threads.add(role, rank)
    }

    fn bind(&mut self, me: Slot) {
        let Identity { id, handle } = self.host.bind(me);
        let thread = &mut self.threads_mut()[me];
        (thread.id, thread.handle) = (Some(id), Some(handle));
    }

    pub(super) fn take_first_baton(&mut self) {
        let me = self.add(Role::Application);
        self.bind(me);
        let state = self.state_mut();
        state.threads[me].is_free = false;
        state.baton.steps_left = state.priorities.gap();
        self.set_holder(Some(me));
        self.host.set_free(false);
    }

    /// Makes a slot for a thread that is about to be created. It must [enter](Self::enter), or be [removed](Self::remove).
    pub(crate) fn expect_thread(&mut self, role: Role) -> Slot {
        let slot = self.add(role);
        if self.mode() == Mode::Seeded {
            let state = self.state_mut();
            state.threads[slot].is_free = false;
            state.threads.set_status(slot, Status::Ready(state.threads[slot].rank));
            self.publish();
        }
        self.host.alert_watchdog();
        slot
    }

    /// Notes the `pthread_t` of a thread that has been created, and may have ended already.
    pub(crate) fn note_start(&mut self, slot: Slot, handle: usize) {
        if self.threads().get(slot).is_some() {
            self.threads_mut()[slot].handle = Some(handle);
        }
        self.fill_vacancy();
    }

    /// Starts the calling thread in its slot, and waits until it may run.
    pub(crate) fn enter(&mut self, me: Slot) {
        self.bind(me);
        self.await_baton(me);
    }

    /// Takes the calling thread, which is ending, out of the table.
    pub(crate) fn leave(&mut self) {
        let me = self.claim();
        if self.state().baton.holder == Some(me) {
            self.state_mut().baton.departing = Some(self.host.thread());
        }
        // The kernel frees a robust mutex, and tells nobody.
        let own = Some(self.host.thread());
        let waits_for_own = |wait: Wait| matches!(wait.blocker, Blocker::Object(Primitive::Mutex, mutex) if self.host.mutex_owner(mutex) == own);
        for waiter in self.threads().slots(|thread| thread.wait().is_some_and(waits_for_own)) {
            self.resume(waiter, Woken::Notified);
        }
        self.remove(me);
    }

    pub(crate) fn remove(&mut self, slot: Slot) {
        let (is_tools, state) = (self.threads()[slot].role == Role::Tool, self.state_mut());
        state.baton.has_news |= !is_tools && state.threads.is_any_looping();
        state.outside.is_pacing &= is_tools;
        if self.state().baton.holder == Some(slot) {
            self.set_holder(None);
        }
        self.threads_mut().remove(slot);
        self.notify_all(Blocker::Join(slot));
        self.fill_vacancy();
    }

    /// Gives the caller another status, and the baton to the next thread. It returns when the caller may run again.
    pub(super) fn suspend(&mut self, me: Slot, status: Status) -> Woken {
        if self.state().baton.holder == Some(me) {
            self.set_holder(None);
        }
        let state = self.state_mut();
        state.threads.set_status(me, status);
        let thread = &mut state.threads[me];
        let ticket = thread.ticket;
        if thread.role != Role::Tool {
            state.baton.last_to_block = Some((me, state.baton.has_news));
        }
        state.outside.is_pacing &= thread.role == Role::Tool;
        if status != Status::Ready(Rank::Interrupted) {
            thread.stint = Default::default();
        }
        state.baton.has_news |= thread.role != Role::Tool
            && matches!(status, Status::Blocked(wait) if wait.blocker != Blocker::Handlers)
            && state.threads.is_any_looping();
        self.await_baton(me);
        // A signal's handler may have waited too, or forked.
        self.threads().get(me).filter(|it| it.ticket == ticket).map_or(Woken::Interrupted, |it| it.woken)
    }

    fn await_baton(&mut self, me: Slot) {
        let mut next = self.dispatch(Some(me));
        while let Some(thread) = self.threads().get(me).filter(|it| it.status() != Status::Running) {
            let (own, wait) = (thread.parker.clone(), thread.wait());
            let is_timed =
                wait.is_some_and(|it| it.deadline != Deadline::Never || it.blocker == Blocker::Sleep);
            self.threads_mut()[me].is_parked = true;
            let parked = self.host.park(&own, next.take(), is_timed);
            self.note_awake(me);
            if parked == Parked::Interrupted && self.threads().get(me).is_some_and(|it| it.wait().is_some()) {
                self.resume(me, Woken::Interrupted);
                next = self.dispatch(Some(me));
            }
        }
        next.inspect(|next| self.host.unpark(&next.parker));
        self.host.set_free(self.threads().get(me).is_some_and(|it| it.is_free));
        if let Some(thread) = self.state().baton.departing.filter(|_| self.state().baton.holder == Some(me)) {
            self.host.await_exit(thread);
            self.state_mut().baton.departing = None;
        }
    }

    /// Notes that a thread's sleep has ended, or that a signal's handler has jumped out of it.
    pub(crate) fn note_awake(&mut self, me: Slot) {
        if self.threads().get(me).is_some() {
            self.threads_mut()[me].is_parked = false;
        }
    }

    /// Ends a thread's wait or loop, unless it runs or is ready.
    pub(super) fn resume(&mut self, slot: Slot, woken: Woken) {
        let is_seeded = self.mode() == Mode::Seeded;
        let thread = &mut self.threads_mut()[slot];
        match (thread.status(), urgent_rank(thread.role)) {
            (Status::Running | Status::Ready(_), _) => return,
            (Status::Blocked(_), Some(rank)) => (thread.rank, thread.is_free) = (rank, !is_seeded),
            _ => {}
        }
        thread.woken = woken;
        let is_tools = thread.role == Role::Tool;
        let status = if thread.is_free { Status::Running } else { Status::Ready(thread.rank) };
        self.threads_mut().set_status(slot, status);
        self.state_mut().outside.is_pacing &= is_tools;
        if status == Status::Running && self.host.slot() != Some(slot) {
            self.host.unpark(&self.threads()[slot].parker);
        }
        self.publish();
    }

    /// Has a thread that a tool's thread has just woken go on as if it had not blocked, if no other has run meanwhile. It has
    /// only met that thread at one of the tool's locks, perhaps at a moment that the host chose.
    pub(super) fn hide_wait_for_tool(&mut self, slot: Slot) {
        let state = self.state_mut();
        if state.baton.holder.is_some_and(|holder| state.threads[holder].role == Role::Tool)
            && let Some((_, had_news)) = state.baton.last_to_block.take_if(|(last, _)| *last == slot)
            && let Status::Ready(rank) = state.threads[slot].status()
        {
            state.baton.has_news = had_news;
            state.threads.set_status(slot, Status::Ready(rank.min(Rank::Interrupted)));
        }
    }

    /// If nobody holds the baton, finds a thread for it, and lets time pass until there is one or `me` may run. Gives the
    /// new holder, unless that is `me`.
    pub(super) fn dispatch(&mut self, me: Option<Slot>) -> Option<Successor> {
        let caller = self.host.thread();
        if *self.state_mut().baton.dispatcher.get_or_insert(caller) != caller {
            return None;
        }
        let mut next = None;
        while self.state().baton.holder.is_none() {
            next = self.next_holder();
            let may_run = |me| self.threads().get(me).is_none_or(|it| it.status() == Status::Running);
            if next.is_some() {
                self.set_holder(next);
            } else if me.is_some_and(may_run) || self.state().phase == Phase::Aborting || !self.pass_time() {
                break;
            }
        }
        self.state_mut().baton.dispatcher = None;
        self.publish();
        if self.state().baton.holder.is_none() && self.host.slot().is_some() && self.mode() == Mode::Seeded {
            self.host.alert_watchdog();
        }
        let next = &self.threads()[next.filter(|_| next != me)?];
        let is_unobserved = next.is_parked && !self.state().escapes.has_any();
        Some(Successor { parker: next.parker.clone(), sleeper: next.id.filter(|_| is_unobserved) })
    }

    /// Events that are due come after urgent threads and before the application's.
    fn next_holder(&self) -> Option<Slot> {
        let (rank, slot) = self.threads().best_ready()?;
        let may_run = match self.state().phase {
            Phase::Aborting => rank == Rank::Tool,
            _ => rank.is_urgent() || self.next_event().is_none_or(|time| time > self.now()),
        };
        may_run.then_some(slot)
    }

    /// Starts a thread that the caller has made ready, if nobody holds the baton.
    #[inline]
    pub(super) fn fill_vacancy(&mut self) {
        if self.state().baton.holder.is_none() && self.mode() == Mode::Seeded {
            self.dispatch(None).inspect(|next| self.host.unpark(&next.parker));
        }
    }

    pub(super) fn set_holder(&mut self, next: Option<Slot>) {
        let (calls, steps_left) = (self.host.calls(), self.host.steps_left());
        let state = self.state_mut();
        if let Some(last) = std::mem::replace(&mut state.baton.holder, next) {
            let last = &mut state.threads[last];
            last.has_called |= calls != state.baton.calls;
            if last.role == Role::Application {
                state.baton.steps_left = steps_left.max(1);
            }
        }
        state.baton.calls = calls;
        if let Some(next) = next {
            let was_spinning = state.threads[next].spins.is_fresh();
            let is_applications = state.threads[next].role == Role::Application;
            let steps = if is_applications { state.baton.steps_left } else { LONGEST_GAP };
            state.threads.set_status(next, Status::Running);
            self.host.set_steps_left(steps);
            if was_spinning {
                self.host.alert_watchdog();
            }
        }
        self.publish();
    }

    /// Updates what calls read to see whether they need the scheduler.
    pub(super) fn publish(&mut self) {
        let state = self.state_mut();
        let own = state.baton.holder.map(|holder| state.threads[holder].rank);
        let better = state.threads.best_ready().map(|(rank, _)| rank).filter(|&best| Some(best) < own);
        state.horizon = match state.threads.next_timeout() {
            _ if better.is_some_and(Rank::is_urgent) || state.mode == Mode::HostClock => Nanos(0),
            timeout => timeout.map_or(Nanos(u64::MAX), |(time, _)| time),
        };
        let runner = state.baton.holder.filter(|_| better.is_none());
        self.host.publish_runner(runner);
    }

    /// Takes the baton from its holder, which runs on without it.
    pub(super) fn free_holder(&mut self, holder: Slot, reason: EscapeReason) {
        self.note_escape(holder, reason);
        self.threads_mut()[holder].is_free = true;
        self.set_holder(None);
        self.fill_vacancy();
    }

    /// Gives the baton to a tool's thread until that blocks. The holder runs on, and stops at its next step.
    pub(super) fn lend_baton(&mut self, holder: Slot) {
        self.set_holder(None);
        let rank = self.threads()[holder].rank.min(Rank::Interrupted).max(Rank::Handlers);
        self.threads_mut().set_status(holder, Status::Ready(rank));
        self.fill_vacancy();
    }

    pub(super) fn free_every_thread(&mut self) {
        self.set_holder(None);
        for slot in self.threads().slots(|_| true) {
            self.threads_mut()[slot].is_free = true;
            if self.threads()[slot].wait().is_none() {
                self.threads_mut().set_status(slot, Status::Running);
                self.host.unpark(&self.threads()[slot].parker);
            }
        }
    }
}

fn urgent_rank(role: Role) -> Option<Rank> {
    match role {
        Role::Tool => Some(Rank::Tool),
        Role::Handlers => Some(Rank::Handlers),
        Role::Application => None,
    }
}
