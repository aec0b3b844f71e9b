//! Finding a thread that spins on memory, from samples of its registers.
//!
//! A thread that keeps coming back to the same state gets nowhere until memory changes. It is stopped where it is, inside
//! the signal that took the sample. The host's speed chooses that moment, but every moment of a spin is the same.

use std::time::Duration;

use hsalab_formats::truth::EscapeReason;

use super::Scheduler;
use super::conduct::{Loop, Sample, Spins};
use super::host::Host;
use super::limits::{
    LONGEST_SAMPLE_GAP, QUICK_SAMPLES, SAMPLES_KEPT, SAMPLES_OF_A_SPIN, SPIN_TICK, SPINS_IN_A_ROW,
};
use super::threads::{Slot, Status};

impl<H: Host> Scheduler<H> {
    /// Whether the holder should be sampled as often as can be. A long loop needs many samples before two are equal.
    pub(super) fn is_worth_sampling(&self, holder: Slot) -> bool {
        let spins = &self.threads()[holder].spins;
        let has_few = (1..QUICK_SAMPLES).contains(&spins.samples.len());
        spins.place == self.place()
            && (spins.is_promising() || has_few && self.threads().is_application_ready())
    }

    /// It changes with each step of the holder's.
    fn place(&self) -> (u64, u32) {
        (self.host.calls(), self.host.steps_left())
    }

    /// Asks the holder for a sample, if it has run on since the last one and taken no step. It has computed for `busy`.
    pub(super) fn sample_holder(&mut self, holder: Slot, busy: Duration) {
        let Some(id) = self.threads()[holder].id else { return };
        let (place, cpu) = (self.place(), self.host.cpu_time(id));
        let is_urgent = self.is_worth_sampling(holder);
        let spins = &mut self.threads_mut()[holder].spins;
        if spins.place != place {
            *spins = Spins { place, cpu, ..Spins::default() };
        }
        let gap = if is_urgent { SPIN_TICK } else { (busy / 32).clamp(SPIN_TICK, LONGEST_SAMPLE_GAP) };
        if cpu >= spins.cpu + gap {
            (spins.is_requested, spins.cpu) = (true, cpu);
            self.host.request_sample(id);
        }
    }

    /// Takes a sample of the calling thread, and stops that if it spins.
    pub(crate) fn sampled(&mut self, sample: Sample) {
        let place = self.place();
        let Some(me) = self.host.slot().filter(|&me| self.state().baton.holder == Some(me)) else { return };
        let spins = &mut self.threads_mut()[me].spins;
        if !std::mem::take(&mut spins.is_requested) || spins.place != place {
            return;
        }
        if spins.samples.len() == SAMPLES_KEPT {
            spins.samples.remove(0);
        }
        let equals = spins.samples.iter().filter(|&earlier| *earlier == sample).count();
        let has_counted = spins.samples.iter().any(|earlier| earlier.differs_by_a_counter(&sample));
        spins.counting = if has_counted { spins.counting + 1 } else { spins.counting.saturating_sub(1) };
        spins.samples.push(sample);
        spins.since_equal = if equals > 0 { Some(0) } else { spins.since_equal.map(|samples| samples + 1) };
        spins.since_spin = spins.since_spin.map(|samples| samples + 1);
        // After a stop the thread may not have run at all, so one sample proves nothing. It is in the same spin if it keeps
        // coming back to states that it has been in.
        let is_hit = equals + 1 >= SAMPLES_OF_A_SPIN || equals > 0 && spins.since_spin.is_some();
        spins.hits += usize::from(is_hit);
        if is_hit && spins.hits >= SAMPLES_OF_A_SPIN && !spins.samples.iter().any(|it| it.is_in_system_call) {
            // A new spin shows itself only in samples since the last stop.
            let before_stop =
                spins.since_spin.map_or(0, |samples| spins.samples.len().saturating_sub(samples));
            let is_new = !spins.samples[..before_stop].contains(&sample);
            self.stop_spinner(me, is_new);
        }
        let (place, cpu) = (self.place(), self.host.cpu_time(self.host.thread()));
        let spins = &mut self.threads_mut()[me].spins;
        (spins.place, spins.cpu) = (place, cpu);
    }

    /// `is_new` if no earlier stop has found the thread in this state.
    fn stop_spinner(&mut self, me: Slot, is_new: bool) {
        // Two threads that answer each other may each come back to the same state.
        let may_have_moved_on =
            is_new || self.threads().looping().any(|(_, it)| it.status() == Status::Spinning);
        let (now, state) = (self.now(), self.state_mut());
        let spins = &mut state.threads[me].spins;
        if spins.in_a_row.0 != now {
            spins.in_a_row = (now, 0);
        }
        (spins.since_spin, spins.hits) = (Some(0), 0);
        spins.in_a_row.1 += u32::from(may_have_moved_on);
        if spins.in_a_row.1 > SPINS_IN_A_ROW {
            return self.free_holder(me, EscapeReason::Computed);
        }
        state.progress += u64::from(may_have_moved_on);
        self.note_rounds(me, Loop::Spin, 1);
        self.suspend(me, Status::Spinning);
    }
}
