//! Learns when each piece of work ran, without getting between a device and the program's signals.
//!
//! A device writes the times of its work into the work's completion signal. There are three cases:
//!
//! - The work has no signal. It gets a *proxy*, a signal from our pool.
//! - It has a signal to itself. It keeps that, and we *borrow* it: we read the times before the program changes,
//!   reuses or destroys the signal. [`loan`] tells when they are there.
//! - Its signal belongs to other work in flight too. It gets a proxy, and a barrier on a [`relay`] queue counts the
//!   program's signal down.
//!
//! So every signal of the program is decremented by a device, and nothing waits for a thread of ours. Finished work
//! is recorded when one of those signals is touched, when the pool runs out, on a flush, and four times a second.

mod growth;
mod history;
mod in_flight;
mod loan;
pub(super) mod relay;
mod work_list;

use std::sync::{Arc, Mutex, MutexGuard};

use self::growth::Growth;
use self::in_flight::{Done, Ended, InFlight, Outcome, Relayed};
pub(super) use self::loan::Change;
use self::loan::Loan;
use self::relay::{Relays, Reservation, Sequence};
pub(super) use self::work_list::WorkListId;
use super::copy_profiling::CopyProfiling;
use super::kernels::LoadedKernel;
use super::launch::Launch;
use super::pending::PendingRecord;
use super::signals::{self, Engine, RuntimeSignals, Signals, Ticks};
use crate::abi::sys::{hsa_agent_t, hsa_signal_t};
use crate::core::clock;
use crate::core::failure;
use crate::core::recorder::Recorder;
use crate::core::route::ContextSet;
use crate::core::thread::{self, ThreadState};
use crate::sources::device::locking::{Guard, lock};
use crate::{Kernel, Times};

const SIGNALS: &RuntimeSignals = &RuntimeSignals;

/// The boxes of completed records, which later ones use again.
#[allow(clippy::vec_box, reason = "the boxes are what is kept")]
type SpareRecords = Vec<Box<PendingRecord>>;

#[derive(Default)]
pub(super) struct Completions(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    /// Whether the runtime may be asked.
    running: bool,
    in_flight: InFlight,
    relays: Relays,
    growth: Growth,
    pub(super) spare_records: SpareRecords,
}

/// Work that is about to be submitted with one of the program's signals.
pub(super) struct Signalled {
    pub(super) signal: hsa_signal_t,
    pub(super) list: WorkListId,
    pub(super) engine: Engine,
    pub(super) sequence: Sequence,
    /// Whether the program may count on it to end after the sequence's earlier work.
    pub(super) is_ordered: bool,
    /// Whether a copy that we never see may write its times into the signal.
    pub(super) may_meet_unseen_copies: bool,
    /// The GPU for its relay, if it needs one.
    pub(super) gpu: Option<hsa_agent_t>,
}

/// How signalled work is followed. It must be [confirmed](State::confirm) or [cancelled](State::cancel).
#[must_use]
pub(super) enum Plan {
    Unwatched,
    /// The work is wanted, and cannot be timed.
    Lost(Box<PendingRecord>),
    Borrowed,
    Relayed {
        proxy: hsa_signal_t,
        reservation: Reservation,
        record: Option<Box<PendingRecord>>,
    },
}

impl Plan {
    /// The completion signal that the device must get.
    pub(super) fn signal(&self, work: &Signalled) -> hsa_signal_t {
        if let Self::Relayed { proxy, .. } = self { *proxy } else { work.signal }
    }
}

/// Records work that is no longer in flight, and keeps each record's box among the `spare`.
#[inline(always)]
fn record_with<'a>(spare: &'a mut SpareRecords, recorder: &'a Recorder) -> impl Done + 'a {
    #[inline(always)]
    move |ended: Ended<&Launch>, outcome| match ended {
        Ended::Record(record) => spare.push(complete(record, outcome, recorder)),
        Ended::Launch(launch, kernel) => complete_launch(launch, kernel, outcome, recorder),
    }
}

#[inline(always)]
fn times_of([start, end]: Ticks) -> Times {
    Times { start: clock::from_runtime_ticks(start), end: clock::from_runtime_ticks(end) }
}

/// Gives the box back.
#[inline(never)]
fn complete(mut record: Box<PendingRecord>, outcome: Outcome, recorder: &Recorder) -> Box<PendingRecord> {
    let times = match outcome {
        Outcome::Timed(ticks) => Some(times_of(ticks)),
        // ROCr 5.2 does not time copies within the host.
        Outcome::Untimed if record.is_host_copy() => Some(Times::default()),
        Outcome::Untimed => {
            record.lose(recorder);
            return record;
        }
        Outcome::Unfinished => None,
    };
    record.complete(times, recorder);
    record
}

#[inline(never)]
fn complete_launch(launch: &Launch, kernel: Arc<Kernel>, outcome: Outcome, recorder: &Recorder) {
    let context = launch.origin.context as usize;
    let times = match outcome {
        Outcome::Timed(ticks) => Some(times_of(ticks)),
        Outcome::Untimed => return recorder.lose_activity(ContextSet::of(context)),
        Outcome::Unfinished => None,
    };
    recorder.add_activity(
        context,
        #[inline(always)]
        || launch.record(kernel, times),
    );
}

impl State {
    /// Follows a launch on a queue of `agent`, and gives its proxy. If it gives none, the launch has not been made.
    #[inline(always)]
    pub(super) fn follow_launch(
        &mut self,
        queue: u64,
        agent: hsa_agent_t,
        kernel: &LoadedKernel,
        recorder: &Recorder,
        launch: impl FnOnce() -> Launch,
    ) -> Option<hsa_signal_t> {
        let proxy = self.proxy(recorder)?;
        if !self.in_flight.add_launch(WorkListId::queue(queue), (proxy, agent), kernel, launch) {
            std::hint::cold_path();
            self.in_flight.recycle(proxy, SIGNALS);
            return None;
        }
        Some(proxy)
    }

    /// Follows a packet that has no completion signal, and gives it one unless there is none to be had.
    #[inline(always)]
    pub(super) fn follow_unsignalled(
        &mut self,
        list: WorkListId,
        engine: Engine,
        mut record: Box<PendingRecord>,
        recorder: &Recorder,
    ) -> Option<hsa_signal_t> {
        let proxy = self.proxy(recorder);
        match proxy {
            Some(proxy) => self.in_flight.add_proxied(list, proxy, engine, Some(record)),
            None => record.lose(recorder),
        }
        proxy
    }

    /// Decides how to follow signalled work. Work with no `record` matters only for what it does to other work.
    pub(super) fn plan(
        &mut self,
        work: &Signalled,
        record: Option<Box<PendingRecord>>,
        recorder: &Recorder,
    ) -> Plan {
        let signal = work.signal;
        if !self.running
            || (record.is_some() && !self.in_flight.history().knows(signal) && !signals::is_live(signal))
        {
            return record.map_or(Plan::Unwatched, Plan::Lost);
        }
        if self.in_flight.is_in_use(signal) {
            self.in_flight.disturb(signal, Change::By(0));
            self.settle(signal, recorder);
        }
        // The program could else see this work end before earlier work whose signal a relay has yet to count down.
        let would_overtake = work.is_ordered && self.relays.is_busy(work.sequence);
        if would_overtake || self.in_flight.is_borrowed(signal) {
            return self.plan_relay(work, record, recorder);
        }
        if record.is_none() {
            self.in_flight.history().begin_unwatched(signal);
            return Plan::Unwatched;
        }
        // Work that we do not see may hold the rest of a higher value. Only a packet's stamp tells its end from theirs.
        let is_alone = SIGNALS.value(signal) == 1
            || (matches!(work.engine, Engine::PacketProcessor(_))
                && !self.in_flight.history().has_unwatched_work(signal)
                && !work.may_meet_unseen_copies);
        if !is_alone || self.in_flight.is_relayed(signal) {
            return self.plan_relay(work, record, recorder);
        }
        let loan = Loan::begin(signal, work.engine, SIGNALS);
        self.in_flight.add_borrowing(work.list, signal, loan, record);
        Plan::Borrowed
    }

    #[cold]
    fn plan_relay(
        &mut self,
        work: &Signalled,
        record: Option<Box<PendingRecord>>,
        recorder: &Recorder,
    ) -> Plan {
        if let Some(proxy) = self.proxy(recorder) {
            if let Some(reservation) = work.gpu.and_then(|gpu| self.relays.reserve(work.sequence, gpu)) {
                return Plan::Relayed { proxy, reservation, record };
            }
            self.in_flight.recycle(proxy, SIGNALS);
        }
        // The work keeps the signal, and will overwrite the times of the signal's borrower.
        self.in_flight.forfeit_loan(
            work.signal,
            Outcome::Untimed,
            &mut record_with(&mut self.spare_records, recorder),
        );
        self.in_flight.history().begin_unwatched(work.signal);
        record.map_or(Plan::Unwatched, Plan::Lost)
    }

    /// Carries out a plan whose work is sure to reach its device.
    pub(super) fn confirm(&mut self, work: &Signalled, plan: Plan, recorder: &Recorder) {
        match plan {
            Plan::Unwatched | Plan::Borrowed => {}
            Plan::Lost(mut record) => record.lose(recorder),
            Plan::Relayed { proxy, reservation, record } => {
                let passed_on = self.relays.pass_on(reservation, proxy, work.signal);
                let job = Relayed {
                    proxy,
                    engine: work.engine,
                    record,
                    is_read: false,
                    signal: Some(work.signal),
                    passed_on,
                };
                self.in_flight.add_relayed(work.list, job);
            }
        }
    }

    /// Drops a plan whose work the runtime has refused.
    pub(super) fn cancel(&mut self, work: &Signalled, plan: Plan) {
        match plan {
            Plan::Unwatched | Plan::Lost(_) => {}
            Plan::Borrowed => self.in_flight.cancel_loan(work.signal),
            Plan::Relayed { proxy, reservation, .. } => {
                self.relays.cancel(reservation);
                self.in_flight.recycle(proxy, SIGNALS);
            }
        }
    }

    /// A proxy from the pool, if need be after refilling that.
    #[inline]
    fn proxy(&mut self, recorder: &Recorder) -> Option<hsa_signal_t> {
        if !self.running {
            return None;
        }
        self.in_flight.idle_proxy().or_else(|| self.refill(recorder))
    }

    #[inline(never)]
    fn refill(&mut self, recorder: &Recorder) -> Option<hsa_signal_t> {
        if self.growth.allows(thread::with(ThreadState::thread))
            && let Some(proxy) = SIGNALS.create(1)
        {
            return Some(proxy);
        }
        self.in_flight.advance(SIGNALS, &mut record_with(&mut self.spare_records, recorder));
        self.in_flight.idle_proxy().or_else(|| SIGNALS.create(1))
    }

    /// Records a signal's finished work, as far as that needs no search.
    fn settle(&mut self, signal: hsa_signal_t, recorder: &Recorder) {
        let mut done = record_with(&mut self.spare_records, recorder);
        let idle = self.in_flight.idle_proxies();
        self.in_flight.settle_loan(signal, SIGNALS, &mut done);
        if self.in_flight.idle_proxies() > idle {
            self.growth.note_return(thread::with(ThreadState::thread));
        }
        if self.in_flight.is_relayed(signal) {
            self.in_flight.advance(SIGNALS, &mut done);
        }
    }

    /// Records all of a signal's finished work, and leaves no relay about to count it down.
    fn settle_fully(&mut self, signal: hsa_signal_t, recorder: &Recorder) {
        if self.running && self.in_flight.is_in_use(signal) {
            self.settle(signal, recorder);
            if self.in_flight.is_relayed(signal) {
                self.sweep_after_relays(recorder);
            }
        }
    }

    fn sweep(&mut self, recorder: &Recorder) {
        if self.running {
            self.in_flight.sweep(SIGNALS, &mut record_with(&mut self.spare_records, recorder));
        }
    }

    /// A relay comes some microseconds after its work.
    fn sweep_after_relays(&mut self, recorder: &Recorder) {
        if self.running {
            self.in_flight.reachable_positions(SIGNALS).into_iter().for_each(relay::RelayPosition::wait);
            self.sweep(recorder);
        }
    }

    fn give_up(&mut self, recorder: &Recorder) {
        self.in_flight.check_loans_by_time();
        self.sweep(recorder);
        self.in_flight.give_up(&mut record_with(&mut self.spare_records, recorder));
    }
}

impl Completions {
    #[inline]
    pub(super) fn state(&self) -> Guard<'_, State> {
        lock(&self.0)
    }

    /// As [`state`](Self::state), for a thread whose signal handlers already wait.
    #[inline]
    pub(super) fn state_under_queue_lock(&self) -> MutexGuard<'_, State> {
        failure::lock(&self.0)
    }

    pub(super) fn start(&self) {
        self.state().running = true;
    }

    /// Records all work, finished or not, and gives back the signals and queues that no work needs.
    pub(super) fn stop(&self, recorder: &Recorder) {
        let mut state = self.state();
        if state.running {
            state.sweep_after_relays(recorder);
            state.give_up(recorder);
            state.running = false;
            state.in_flight.destroy_idle_proxies(SIGNALS);
            let retired = state.relays.retire_idle();
            drop(state);
            retired.destroy();
        }
    }

    pub(super) fn forget(&self) {
        *self.state() = State::default();
    }

    /// Records all work that has finished.
    pub(super) fn collect(&self, recorder: &Recorder) {
        self.state().sweep(recorder);
    }

    /// Records all work, finished or not.
    pub(super) fn give_up(&self, recorder: &Recorder) {
        self.state().give_up(recorder);
    }

    /// Settles the work of a queue that no longer exists.
    pub(super) fn close_list(&self, list: WorkListId, recorder: &Recorder) {
        let mut guard = self.state();
        let state = &mut *guard;
        if state.running {
            state.sweep_after_relays(recorder);
            let retired = state.relays.abandon(Sequence::Queue(list));
            state.in_flight.close_list(list, SIGNALS, &mut record_with(&mut state.spare_records, recorder));
            drop(guard);
            retired.destroy();
        }
    }

    pub(super) fn pending(&self, wanted: &dyn Fn(ContextSet) -> bool) -> usize {
        self.state().in_flight.count(wanted)
    }

    /// The times of the last work to finish on one of the program's signals, if we have followed that work.
    pub(super) fn times(&self, signal: hsa_signal_t, recorder: &Recorder) -> Option<(Engine, Ticks)> {
        let mut state = self.state();
        state.settle_fully(signal, recorder);
        state.in_flight.history().times(signal, SIGNALS)
    }

    /// Reads what there is to read in a signal whose value the program is about to change.
    pub(super) fn before_change(
        &self,
        signal: hsa_signal_t,
        change: Change,
        copies: &CopyProfiling,
        recorder: &Recorder,
    ) {
        let mut state = self.state();
        match change {
            // A relay's decrement may as well come after this.
            Change::By(_) if state.running => state.settle(signal, recorder),
            _ => state.settle_fully(signal, recorder),
        }
        state.in_flight.disturb(signal, change);
        // The signal is about to get more work, which may be a copy that writes its times over a packet's.
        if matches!(change, Change::By(1..)) && copies.has_unseen_stamps() {
            let State { in_flight, spare_records, .. } = &mut *state;
            in_flight.forfeit_loan(signal, Outcome::Untimed, &mut record_with(spare_records, recorder));
        }
    }

    /// Lets go of a signal that the program is about to destroy.
    pub(super) fn release(&self, signal: hsa_signal_t, recorder: &Recorder) {
        let state = &mut *self.state();
        state.in_flight.disturb(signal, Change::By(0));
        state.settle_fully(signal, recorder);
        state.in_flight.disown(signal, &mut record_with(&mut state.spare_records, recorder));
    }
}
