//! Threads that wait in a loop: they poll, yield, repeat a timed wait or read the clock.

use hsalab_formats::truth::EscapeReason;
use hsalab_mock_model::Nanos;

use super::conduct::{Loop, Repeats};
use super::host::Host;
use super::limits::{
    LONGEST_READING, POLLS_PER_LOOK, POLLS_PER_SPIN, READING_TIME, READINGS_PER_DOUBLING, YIELD_TIME,
};
use super::threads::{Role, Slot, Status, Woken};
use super::{Mode, Scheduler};

impl<H: Host> Scheduler<H> {
    /// Counts rounds that came to nothing, and gives the number of those.
    #[inline]
    pub(super) fn note_rounds(&mut self, slot: Slot, round: Loop, rounds: u64) -> u64 {
        let state = self.state_mut();
        let (progress, repeats) = (state.progress, &mut state.threads[slot].repeats);
        let earlier = repeats.as_ref().filter(|it| it.progress == progress && it.round != Loop::Unclear);
        let count = earlier.map_or(0, |it| it.count) + rounds;
        *repeats = Some(Repeats { round, count, progress });
        count
    }

    /// Lets something happen before the calling thread looks again: another thread runs, or else the next event.
    pub(crate) fn poll(&mut self, round: Loop) {
        self.poll_after(round, 0);
    }

    /// The same for a thread that has gone `unnoted` more rounds while the program was [idle](super::State::is_idle).
    pub(crate) fn poll_after(&mut self, round: Loop, unnoted: u64) {
        let (me, takes_time) = (self.claim(), matches!(round, Loop::Yield | Loop::Unclear));
        if self.note_rounds(me, round, unnoted + 1) % POLLS_PER_LOOK <= unnoted {
            self.look_for_changes();
            self.look_at_objects();
        }
        let (threads, holder) = (self.threads(), self.state().baton.holder);
        let is_alone = threads.is_none_waiting_to_run();
        if holder == Some(me) && (!is_alone || threads[me].role == Role::Tool) {
            self.suspend(me, Status::Polling);
        } else if holder.is_none_or(|holder| holder == me) {
            self.retry_kernels();
            if let Some(time) = self.next_event().and(self.next_due()) {
                self.advance_to(time);
            }
        }
        // A loop of HSA calls reaches a timeout by their cost.
        if takes_time
            && self.next_event().is_none()
            && self.threads().next_timeout().is_some()
            && self.threads().get(me).is_some_and(|it| it.role != Role::Tool && !it.is_free)
        {
            self.advance_to(self.now() + YIELD_TIME);
        }
    }

    /// Lets every thread that polls or spins look again.
    pub(super) fn release_loops(&mut self) {
        self.state_mut().baton.has_news = false;
        loop {
            let Some((slot, _)) = self.threads().looping().next() else { return };
            self.resume(slot, Woken::Notified);
        }
    }

    /// The same for those that poll, and now and then for those that spin.
    pub(super) fn release_polls(&mut self) {
        if self.threads().looping().all(|(_, thread)| thread.status() == Status::Polling) {
            return self.release_loops();
        }
        let baton = &mut self.state_mut().baton;
        baton.looks += 1;
        if baton.looks.is_multiple_of(POLLS_PER_SPIN) {
            return self.release_loops();
        }
        let polls = self.threads().looping().filter(|(_, thread)| thread.status() == Status::Polling);
        Vec::from_iter(polls.map(|(slot, _)| slot))
            .into_iter()
            .for_each(|slot| self.resume(slot, Woken::Notified));
    }

    /// Lets time pass for a thread that has read the C library's clocks `excess` times more than it may for free.
    pub(crate) fn pass_time_for_reader(&mut self, excess: u64) {
        let me = self.claim();
        let doublings = (excess / READINGS_PER_DOUBLING).min(u32::BITS.into());
        let mut span = (Nanos::from(READING_TIME) * (1 << doublings)).min(LONGEST_READING);
        if self.mode() != Mode::Seeded {
            return;
        }
        let waited = self.host_time_since_last_asked();
        if self.threads()[me].is_free || !self.look_outside(Nanos(0)) {
            self.note_escape(me, EscapeReason::HostTime);
            span = waited.into();
        } else if self.threads().timeouts().any(|(_, slot)| self.threads()[slot].role != Role::Tool) {
            // It may be at work and only noting times, and must not use up another thread's timeout.
            span = Nanos(0);
        }
        self.demote();
        self.advance_to(self.now() + span.max(READING_TIME.into()));
    }
}
