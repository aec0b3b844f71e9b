//! Notices that work has finished, records it, and passes the news on to the application's signals.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use super::in_flight::{Finished, InFlight, StreamId};
use super::origin::PendingRecord;
use super::signals::{Engine, Notice, RuntimeSignals, Signals, Ticks, Waiter};
use crate::abi::sys::hsa_signal_t;
use crate::failure::lock;
use crate::route::ContextSet;
use crate::session::Session;
use crate::worker::Worker;
use crate::{Times, clock};

const SIGNALS: &RuntimeSignals = &RuntimeSignals;

/// The boxes of completed records, which later ones use again.
type SpareRecords = Vec<Box<PendingRecord>>;

/// Locks are taken in the order of the fields.
#[derive(Default)]
pub(super) struct Completions {
    watcher: Mutex<Option<Worker>>,
    /// Held while the application's signals are decremented. That keeps them in order, and keeps a woken
    /// thread from destroying one while the runtime is still inside the decrement.
    forwarding: Mutex<Vec<Finished>>,
    state: Mutex<State>,
    /// The handle of the signal whose fall makes the watcher look again, or 0.
    alarm: AtomicU64,
}

#[derive(Default)]
pub(super) struct State {
    /// Whether the runtime may be asked and the watcher is there to forward.
    running: bool,
    pub(super) in_flight: InFlight,
    pub(super) spare_records: SpareRecords,
    /// The times of the last job to finish on each of the application's signals. The runtime cannot give them:
    /// it saw only the proxy, and converting the same ticks again may give other times.
    times: FxHashMap<hsa_signal_t, (Engine, Ticks)>,
}

impl State {
    /// A proxy from the pool, if need be after refilling that.
    #[inline]
    pub(super) fn proxy(&mut self, notice: Notice, session: &Session) -> Option<hsa_signal_t> {
        if !self.running {
            return None;
        }
        self.in_flight.idle_proxy(notice).or_else(|| self.refill(notice, session))
    }

    #[inline(never)]
    fn refill(&mut self, notice: Notice, session: &Session) -> Option<hsa_signal_t> {
        if notice == Notice::Polling {
            self.collect_unsignalled(session);
        }
        self.in_flight.idle_proxy(notice).or_else(|| SIGNALS.create(notice))
    }

    /// Notes that the runtime will put times of its own into a signal.
    pub(super) fn forget_times(&mut self, signal: hsa_signal_t) {
        self.times.remove(&signal);
    }

    fn collect_unsignalled(&mut self, session: &Session) {
        self.in_flight.retire_unsignalled(SIGNALS, |record, ticks| {
            complete(record, ticks, &mut self.spare_records, session)
        });
    }
}

/// Records a finished job, and keeps the record's box among the `spare`.
#[inline(always)]
fn complete(
    record: Option<Box<PendingRecord>>,
    ticks: Option<Ticks>,
    spare: &mut SpareRecords,
    session: &Session,
) {
    let Some(mut record) = record else { return };
    let times =
        ticks.map(|ticks| ticks.map(clock::from_runtime_ticks)).map(|[start, end]| Times { start, end });
    // ROCr 5.2 does not time copies within the host.
    match times.or_else(|| record.is_host_copy().then(Times::default)) {
        None => session.lose_activity(record.contexts),
        times => record.complete(times, session),
    }
    spare.push(record);
}

impl Completions {
    pub(super) fn start(&self, session: &'static Session) -> io::Result<()> {
        let mut watcher = lock(&self.watcher);
        let alarm = SIGNALS.create(Notice::Interrupt).ok_or_else(|| io::Error::other("no signal is left"))?;
        self.alarm.store(alarm.handle, Ordering::Release);
        self.state().running = true;
        let watch = move || session.devices.completions.watch(alarm, session);
        *watcher =
            Some(Worker::spawn(c"hsalab-signals", watch).inspect_err(|_| self.state().running = false)?);
        Ok(())
    }

    /// Records all work, finished or not, and gives back the signals that no device can touch.
    pub(super) fn stop(&self, session: &Session) {
        let Some(watcher) = lock(&self.watcher).take() else { return };
        self.give_up(session);
        self.state().running = false;
        self.alert();
        watcher.join();
        SIGNALS.destroy(hsa_signal_t { handle: self.alarm.swap(0, Ordering::AcqRel) });
        self.state().in_flight.destroy_idle_proxies(SIGNALS);
    }

    pub(super) fn forget(&self) {
        *self.state() = State::default();
    }

    #[inline]
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Makes the watcher choose its proxies again.
    pub(super) fn alert(&self) {
        let handle = self.alarm.load(Ordering::Acquire);
        if handle != 0 {
            SIGNALS.store(hsa_signal_t { handle }, 0);
        }
    }

    fn watch(&self, alarm: hsa_signal_t, session: &Session) {
        let mut waiter = Waiter::default();
        loop {
            if SIGNALS.has_fallen(alarm) {
                SIGNALS.store(alarm, 1);
            }
            self.forward_finished(session);
            let state = self.state();
            if !state.running {
                return;
            }
            waiter.signals.clear();
            waiter.signals.push(alarm);
            state.in_flight.watch(&mut waiter.signals);
            drop(state);
            waiter.wait();
        }
    }

    pub(super) fn collect(&self, session: &Session) {
        // The watcher may be waiting for a proxy that has just been reset.
        if self.forward_finished(session) > 0 {
            self.alert();
        }
    }

    pub(super) fn collect_unsignalled(&self, session: &Session) {
        let mut state = self.state();
        if state.running {
            state.collect_unsignalled(session);
        }
    }

    /// Gives how many jobs had finished.
    fn forward_finished(&self, session: &Session) -> usize {
        let mut finished = lock(&self.forwarding);
        let mut state = self.state();
        if !state.running {
            return 0;
        }
        state.in_flight.take_finished(SIGNALS, &mut finished);
        // Recorded first, so that a flush by whoever sees a signal fall finds the work.
        for Finished { job, ticks, .. } in finished.iter_mut() {
            complete(job.record.take(), *ticks, &mut state.spare_records, session);
            if let (Some(signal), Some(ticks)) = (job.application, *ticks) {
                state.times.insert(signal, (job.engine, ticks));
            }
        }
        drop(state);

        for Finished { job, .. } in finished.iter() {
            job.application.into_iter().for_each(|signal| SIGNALS.forward(job.proxy, signal));
        }
        finished.iter().for_each(|Finished { job, .. }| SIGNALS.store(job.proxy, 1));
        let mut state = self.state();
        let count = finished.len();
        finished.drain(..).for_each(|Finished { job, .. }| state.in_flight.retire(&job));
        count
    }

    /// Records all work, finished or not. Signals are still forwarded if it finishes later.
    pub(super) fn give_up(&self, session: &Session) {
        self.collect(session);
        let mut state = self.state();
        let unfinished = state.in_flight.jobs().filter_map(|job| job.record.take());
        unfinished.for_each(|mut record| record.complete(None, session));
    }

    /// Settles the jobs of a queue that no longer exists.
    pub(super) fn close_stream(&self, stream: StreamId, session: &Session) {
        self.collect(session);
        let _forwarding = lock(&self.forwarding);
        let mut state = self.state();
        for mut job in state.in_flight.remove_stream(stream) {
            if let Some(mut record) = job.record.take() {
                record.complete(None, session);
            }
            SIGNALS.store(job.proxy, 1);
            state.in_flight.retire(&job);
        }
    }

    pub(super) fn pending(&self, wanted: &dyn Fn(ContextSet) -> bool) -> usize {
        let mut state = self.state();
        state
            .in_flight
            .jobs()
            .filter_map(|job| job.record.as_ref())
            .filter(|record| wanted(record.contexts))
            .count()
    }

    /// The times of the last job to finish on one of the application's signals.
    pub(super) fn times(&self, signal: hsa_signal_t) -> Option<(Engine, Ticks)> {
        self.state().times.get(&signal).copied()
    }

    /// Lets go of a signal that the application is about to destroy.
    pub(super) fn release(&self, signal: hsa_signal_t) {
        let forwarding = lock(&self.forwarding);
        let mut state = self.state();
        state.forget_times(signal);
        let was_in_use = state.in_flight.disown(signal);
        drop(state);
        drop(forwarding);
        if was_in_use {
            self.alert();
        }
    }
}
