//! The work that devices have not been seen to finish.

use std::collections::{BTreeMap, VecDeque};
use std::ptr;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::history::History;
use super::loan::{self, Change, Loan};
use super::relay::RelayPosition;
use super::work_list::WorkListId;
use crate::Kernel;
use crate::abi::sys::{hsa_agent_t, hsa_signal_t};
use crate::core::prefetch::{self, LINE};
use crate::core::route::ContextSet;
use crate::sources::device::kernels::LoadedKernel;
use crate::sources::device::launch::{HeldKernels, Hold, Launch};
use crate::sources::device::pending::PendingRecord;
use crate::sources::device::signal_filter;
use crate::sources::device::signals::{Engine, Signals, Ticks};

/// How a piece of work came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Outcome {
    Timed(Ticks),
    /// It finished, and the runtime has no times for it.
    Untimed,
    /// It had not finished when we had to stop looking.
    Unfinished,
}

type Record = Option<Box<PendingRecord>>;

/// Work that is no longer in flight. `L` is a launch, or a reference to one.
pub(super) enum Ended<L> {
    Record(Box<PendingRecord>),
    Launch(L, Arc<Kernel>),
}

/// Takes such work.
pub(super) trait Done: FnMut(Ended<&Launch>, Outcome) {}

impl<F: FnMut(Ended<&Launch>, Outcome)> Done for F {}

#[inline(always)]
fn hand_over(record: Record, outcome: Outcome, done: &mut impl Done) {
    if let Some(record) = record {
        done(Ended::Record(record), outcome);
    }
}

/// A piece of work, by how its end is noticed.
#[derive(Debug)]
enum Job {
    /// It had no completion signal, and has a proxy.
    Proxied {
        proxy: hsa_signal_t,
        engine: Engine,
        record: Record,
    },
    /// The same for a launch.
    Launched {
        proxy: hsa_signal_t,
        agent: hsa_agent_t,
        kernel: Hold,
        launch: Launch,
    },
    /// It keeps the program's signal. The job only holds the work's place, and may outlast the loan with that number.
    Borrowing {
        signal: hsa_signal_t,
        number: u64,
    },
    Relayed(Relayed),
}

/// Work with a proxy in place of the program's signal.
#[derive(Debug)]
pub(super) struct Relayed {
    pub(super) proxy: hsa_signal_t,
    pub(super) engine: Engine,
    /// `None` if the work has a proxy only for the sake of other work.
    pub(super) record: Record,
    /// Whether the proxy's times have been read.
    pub(super) is_read: bool,
    /// The program's signal, until it is destroyed.
    pub(super) signal: Option<hsa_signal_t>,
    /// Where the relay is done with the proxy.
    pub(super) passed_on: RelayPosition,
}

/// What is in flight with one of the program's signals. While there is any, the signal is in the [`signal_filter`].
#[derive(Default)]
struct Users {
    borrower: Option<Borrower>,
    relayed: u32,
}

struct Borrower {
    loan: Loan,
    number: u64,
    list: WorkListId,
    record: Record,
}

#[derive(Default)]
pub(super) struct InFlight {
    /// Ordered, so that the same completions are always handled in the same order.
    lists: BTreeMap<WorkListId, VecDeque<Job>>,
    signals: SignalUse,
    /// Where a sweep puts its records in order. It is empty between sweeps.
    swept: Vec<((u64, usize), Ended<Launch>, Outcome)>,
}

/// The signals and the kernels that jobs use.
#[derive(Default)]
struct SignalUse {
    /// Each has the value 1.
    idle_proxies: Vec<hsa_signal_t>,
    users: FxHashMap<hsa_signal_t, Users>,
    last_loan: u64,
    history: History,
    kernels: HeldKernels,
}

impl InFlight {
    #[inline]
    pub(super) fn history(&mut self) -> &mut History {
        &mut self.signals.history
    }

    #[inline]
    pub(super) fn idle_proxy(&mut self) -> Option<hsa_signal_t> {
        self.signals.idle_proxies.pop()
    }

    pub(super) fn idle_proxies(&self) -> usize {
        self.signals.idle_proxies.len()
    }

    /// Takes back a proxy that no device will touch.
    pub(super) fn recycle(&mut self, proxy: hsa_signal_t, signals: &impl Signals) {
        self.signals.recycle(proxy, signals);
    }

    pub(super) fn destroy_idle_proxies(&mut self, signals: &impl Signals) {
        self.signals.idle_proxies.drain(..).for_each(|proxy| signals.destroy(proxy));
    }

    /// The job is made last, so that it is made in its place.
    #[inline(always)]
    fn push(&mut self, list: WorkListId, job: impl FnOnce() -> Job) {
        #[cold]
        #[inline(never)]
        fn with_room(
            lists: &mut BTreeMap<WorkListId, VecDeque<Job>>,
            list: WorkListId,
        ) -> &mut VecDeque<Job> {
            let jobs = lists.entry(list).or_default();
            jobs.reserve(1);
            jobs
        }

        // A look-up is much cheaper than an entry.
        let jobs = match self.lists.get_mut(&list).filter(|jobs| jobs.len() < jobs.capacity()) {
            Some(jobs) => jobs,
            None => with_room(&mut self.lists, list),
        };
        let job = job();
        // SAFETY: it has room.
        unsafe { std::hint::assert_unchecked(jobs.len() < jobs.capacity()) };
        jobs.push_back(job);
        // Another thread may have read the places that follow, and a batch would wait for each in turn.
        let last = jobs.back().map_or(ptr::null(), ptr::from_ref).cast();
        for line in 0..size_of::<Job>().div_ceil(LINE) {
            prefetch::ahead_for_writing::<{ 6 * size_of::<Job>() }>(last, line * LINE);
        }
    }

    /// Adds a launch, unless its kernel cannot be held.
    #[inline(always)]
    pub(super) fn add_launch(
        &mut self,
        list: WorkListId,
        (proxy, agent): (hsa_signal_t, hsa_agent_t),
        loaded: &LoadedKernel,
        launch: impl FnOnce() -> Launch,
    ) -> bool {
        let Some(kernel) = self.signals.kernels.hold(loaded.id, &loaded.kernel) else { return false };
        self.push(
            list,
            #[inline(always)]
            || Job::Launched { proxy, agent, kernel, launch: launch() },
        );
        true
    }

    #[inline(always)]
    pub(super) fn add_proxied(
        &mut self,
        list: WorkListId,
        proxy: hsa_signal_t,
        engine: Engine,
        record: Record,
    ) {
        self.push(list, || Job::Proxied { proxy, engine, record });
    }

    /// Adds work that keeps a signal which is not [in use](Self::is_in_use).
    pub(super) fn add_borrowing(
        &mut self,
        list: WorkListId,
        signal: hsa_signal_t,
        loan: Loan,
        record: Record,
    ) {
        self.signals.last_loan += 1;
        let number = self.signals.last_loan;
        self.signals.history.begin_loan(signal);
        self.signals.users_of(signal).borrower = Some(Borrower { loan, number, list, record });
        self.push(list, || Job::Borrowing { signal, number });
    }

    /// Takes back a loan whose work the runtime has refused.
    pub(super) fn cancel_loan(&mut self, signal: hsa_signal_t) {
        self.signals.take_borrower(signal);
    }

    pub(super) fn add_relayed(&mut self, list: WorkListId, job: Relayed) {
        if let Some(signal) = job.signal {
            self.signals.history.begin_relayed(signal);
            self.signals.users_of(signal).relayed += 1;
            self.disturb(signal, Change::By(-1));
        }
        self.push(list, || Job::Relayed(job));
    }

    #[inline]
    pub(super) fn is_in_use(&self, signal: hsa_signal_t) -> bool {
        self.signals.users.contains_key(&signal)
    }

    #[inline]
    pub(super) fn is_borrowed(&self, signal: hsa_signal_t) -> bool {
        self.signals.users.get(&signal).is_some_and(|users| users.borrower.is_some())
    }

    pub(super) fn is_relayed(&self, signal: hsa_signal_t) -> bool {
        self.signals.users.get(&signal).is_some_and(|users| users.relayed > 0)
    }

    /// Tells the signal's loan, if it has one, that something else touches the signal.
    pub(super) fn disturb(&mut self, signal: hsa_signal_t, change: Change) {
        if let Some(Users { borrower: Some(borrower), .. }) = self.signals.users.get_mut(&signal) {
            borrower.loan.disturb(change);
        }
    }

    /// Ends the signal's loan if its work has finished, after the finished work before that.
    pub(super) fn settle_loan(&mut self, signal: hsa_signal_t, signals: &impl Signals, done: &mut impl Done) {
        let Some(Users { borrower: Some(borrower), .. }) = self.signals.users.get(&signal) else { return };
        let number = borrower.number;
        if let Some(jobs) = self.lists.get_mut(&borrower.list) {
            self.signals.advance(jobs, signals, done);
        }
        self.signals.is_loan_over(signal, number, signals, done);
    }

    /// Ends the signal's loan although its work is running, because its times will not be there to read.
    pub(super) fn forfeit_loan(&mut self, signal: hsa_signal_t, outcome: Outcome, done: &mut impl Done) {
        let record = self.signals.take_borrower(signal).and_then(|borrower| borrower.record);
        hand_over(record, outcome, done);
    }

    /// Makes sure that a signal which is about to be destroyed is never touched again.
    pub(super) fn disown(&mut self, signal: hsa_signal_t, done: &mut impl Done) {
        self.forfeit_loan(signal, Outcome::Unfinished, done);
        self.signals.history.forget(signal);
        if self.signals.users.remove(&signal).is_some() {
            signal_filter::remove(signal);
            self.relayed().for_each(|job| _ = job.signal.take_if(|own| *own == signal));
        }
    }

    /// Finishes with the jobs at the head of each list, up to one that is still running.
    pub(super) fn advance(&mut self, signals: &impl Signals, done: &mut impl Done) {
        self.lists.values_mut().for_each(|jobs| self.signals.advance(jobs, signals, done));
    }

    /// Finishes with every job that is over. Records come in the order of their ends, unless that is not their list's.
    pub(super) fn sweep(&mut self, signals: &impl Signals, done: &mut impl Done) {
        let is_alone = self.lists.values().filter(|jobs| !jobs.is_empty()).count() < 2;
        for jobs in self.lists.values_mut() {
            let mut latest = 0;
            let mut keep = |ended: Ended<&Launch>, outcome| match outcome {
                _ if is_alone => done(ended, outcome),
                _ => {
                    latest = if let Outcome::Timed([_, end]) = outcome { end.max(latest) } else { latest };
                    let ended = match ended {
                        Ended::Record(record) => Ended::Record(record),
                        Ended::Launch(launch, kernel) => Ended::Launch(*launch, kernel),
                    };
                    self.swept.push(((latest, self.swept.len()), ended, outcome));
                }
            };
            self.signals.advance(jobs, signals, &mut keep);
            jobs.retain_mut(|job| !self.signals.is_over(job, signals, &mut keep));
        }
        // A stable sort would allocate.
        self.swept.sort_unstable_by_key(|&(order, ..)| order);
        self.swept.drain(..).for_each(|(_, ended, outcome)| match ended {
            Ended::Record(record) => done(Ended::Record(record), outcome),
            Ended::Launch(launch, kernel) => done(Ended::Launch(&launch, kernel), outcome),
        });
    }

    /// The last place on each relay queue that no running work holds up.
    pub(super) fn reachable_positions(&mut self, signals: &impl Signals) -> Vec<RelayPosition> {
        let mut jobs = Vec::from_iter(self.relayed().map(|job| (job.passed_on, job.proxy)));
        jobs.sort_unstable_by_key(|(place, _)| (place.progress.handle, -place.value));
        let queues = jobs.chunk_by(|(one, _), (other, _)| one.progress == other.progress);
        let reachable =
            queues.map(|jobs| jobs.iter().take_while(|&&(_, proxy)| signals.value(proxy) < 1).last());
        reachable.flatten().map(|&(place, _)| place).collect()
    }

    /// Lets go of the jobs of a queue that no longer exists. Their relay queues must be gone too.
    pub(super) fn close_list(&mut self, list: WorkListId, signals: &impl Signals, done: &mut impl Done) {
        for job in self.lists.remove(&list).unwrap_or_default() {
            let (proxy, record) = match job {
                Job::Proxied { proxy, record, .. } => (Some(proxy), record),
                Job::Launched { proxy, kernel, launch, .. } => {
                    done(Ended::Launch(&launch, self.signals.kernels.release(kernel)), Outcome::Unfinished);
                    (Some(proxy), None)
                }
                Job::Borrowing { signal, number } if self.signals.is_lent(signal, number) => {
                    (None, self.signals.take_borrower(signal).and_then(|borrower| borrower.record))
                }
                Job::Borrowing { .. } => continue,
                Job::Relayed(job) => {
                    job.signal.into_iter().for_each(|signal| self.signals.end_relay(signal));
                    (Some(job.proxy), job.record)
                }
            };
            hand_over(record, Outcome::Unfinished, done);
            proxy.into_iter().for_each(|proxy| self.signals.recycle(proxy, signals));
        }
    }

    /// Has every loan judged by its times too, in case the program has set its signal without the API.
    pub(super) fn check_loans_by_time(&mut self) {
        let borrowers = self.signals.users.values_mut().filter_map(|users| users.borrower.as_mut());
        borrowers.for_each(|borrower| borrower.loan.disturb(Change::By(0)));
    }

    /// Hands over every record as unfinished, in the order of the lists. The jobs stay, since devices have their signals.
    pub(super) fn give_up(&mut self, done: &mut impl Done) {
        for job in self.lists.values_mut().flatten() {
            if let Job::Launched { proxy, agent, kernel, launch } = *job {
                *job = Job::Proxied { proxy, engine: Engine::PacketProcessor(agent), record: None };
                done(Ended::Launch(&launch, self.signals.kernels.release(kernel)), Outcome::Unfinished);
            }
            hand_over(self.signals.record_of(job).and_then(Option::take), Outcome::Unfinished, done);
        }
    }

    /// How many records are to come for contexts that `wanted` accepts.
    pub(super) fn count(&mut self, wanted: &dyn Fn(ContextSet) -> bool) -> usize {
        let count = |job: &mut Job| match job {
            Job::Launched { launch, .. } => {
                usize::from(wanted(ContextSet::of(launch.origin.context as usize)))
            }
            _ => {
                let record = self.signals.record_of(job).and_then(|record| record.as_deref());
                record.filter(|record| wanted(record.contexts)).map_or(0, PendingRecord::count)
            }
        };
        self.lists.values_mut().flatten().map(count).sum()
    }

    fn relayed(&mut self) -> impl Iterator<Item = &mut Relayed> {
        self.lists.values_mut().flatten().filter_map(|job| match job {
            Job::Relayed(job) => Some(job),
            _ => None,
        })
    }
}

impl SignalUse {
    #[inline]
    fn advance(&mut self, jobs: &mut VecDeque<Job>, signals: &impl Signals, done: &mut impl Done) {
        while let Some(job) = jobs.front_mut()
            && self.is_over(job, signals, done)
        {
            jobs.pop_front();
        }
    }

    /// Records a job's work if it has finished, and says whether that is the end of the job.
    #[inline(always)]
    fn is_over(&mut self, job: &mut Job, signals: &impl Signals, done: &mut impl Done) -> bool {
        match job {
            &mut Job::Proxied { proxy, engine, ref mut record } => {
                if signals.value(proxy) >= 1 {
                    return false;
                }
                if let Some(record) = record.take() {
                    done(
                        Ended::Record(record),
                        signals.ticks(proxy, engine).map_or(Outcome::Untimed, Outcome::Timed),
                    );
                }
                self.recycle(proxy, signals);
                true
            }
            &mut Job::Launched { proxy, agent, kernel, ref launch } => {
                if signals.value(proxy) >= 1 {
                    return false;
                }
                let ticks = signals.ticks(proxy, Engine::PacketProcessor(agent));
                done(
                    Ended::Launch(launch, self.kernels.release(kernel)),
                    ticks.map_or(Outcome::Untimed, Outcome::Timed),
                );
                self.recycle(proxy, signals);
                true
            }
            &mut Job::Borrowing { signal, number } => self.is_loan_over(signal, number, signals, done),
            Job::Relayed(job) => self.is_relay_over(job, signals, done),
        }
    }

    #[inline(never)]
    fn is_loan_over(
        &mut self,
        signal: hsa_signal_t,
        number: u64,
        signals: &impl Signals,
        done: &mut impl Done,
    ) -> bool {
        let Some(Users { borrower: Some(borrower), .. }) = self.users.get(&signal) else { return true };
        if borrower.number != number {
            return true;
        }
        if !borrower.loan.has_finished(signal, signals) {
            return false;
        }
        let Some(Borrower { loan, record, .. }) = self.take_borrower(signal) else { return true };
        let ticks = read(signal, loan.engine, &record, signals);
        ticks.into_iter().for_each(|ticks| _ = self.history.finish(signal, loan.engine, ticks));
        self.history.accept_stamp(signal, signals);
        hand_over(record, ticks.map_or(Outcome::Untimed, Outcome::Timed), done);
        true
    }

    #[inline(never)]
    fn is_relay_over(&mut self, job: &mut Relayed, signals: &impl Signals, done: &mut impl Done) -> bool {
        // Looked at first: once the relay has passed, the proxy is sure to have fallen.
        let is_passed = job.passed_on.is_passed(signals);
        if signals.value(job.proxy) >= 1 {
            return false;
        }
        if !std::mem::replace(&mut job.is_read, true) {
            let ticks = read(job.proxy, job.engine, &job.record, signals);
            if let Some((signal, ticks)) = job.signal.zip(ticks) {
                self.note_relayed_times(signal, job, ticks, signals);
            }
            hand_over(job.record.take(), ticks.map_or(Outcome::Untimed, Outcome::Timed), done);
        }
        if is_passed {
            job.signal.into_iter().for_each(|signal| self.end_relay(signal));
            self.recycle(job.proxy, signals);
        }
        is_passed
    }

    fn note_relayed_times(
        &mut self,
        signal: hsa_signal_t,
        job: &Relayed,
        ticks: Ticks,
        signals: &impl Signals,
    ) {
        let is_borrowed = self.users.get(&signal).is_some_and(|users| users.borrower.is_some());
        if self.history.finish(signal, job.engine, ticks) && !is_borrowed {
            // Some programs read them there.
            signals.set_stamps(signal, signals.stamps(job.proxy));
        }
        self.history.accept_stamp(signal, signals);
    }

    #[inline(always)]
    fn recycle(&mut self, proxy: hsa_signal_t, signals: &impl Signals) {
        signals.store(proxy, 1);
        self.idle_proxies.push(proxy);
    }

    /// The place of a job's record. A launch has none, nor has a job that has outlasted its loan.
    fn record_of<'a>(&'a mut self, job: &'a mut Job) -> Option<&'a mut Record> {
        match job {
            Job::Proxied { record, .. } | Job::Relayed(Relayed { record, .. }) => Some(record),
            Job::Borrowing { signal, number } => {
                let borrower = self.users.get_mut(signal)?.borrower.as_mut();
                borrower.filter(|it| it.number == *number).map(|it| &mut it.record)
            }
            Job::Launched { .. } => None,
        }
    }

    fn is_lent(&self, signal: hsa_signal_t, number: u64) -> bool {
        self.users
            .get(&signal)
            .and_then(|users| users.borrower.as_ref())
            .is_some_and(|it| it.number == number)
    }

    fn users_of(&mut self, signal: hsa_signal_t) -> &mut Users {
        self.users.entry(signal).or_insert_with(|| {
            signal_filter::add(signal);
            Users::default()
        })
    }

    fn take_borrower(&mut self, signal: hsa_signal_t) -> Option<Borrower> {
        let borrower = self.users.get_mut(&signal)?.borrower.take();
        self.forget_if_unused(signal);
        borrower
    }

    fn end_relay(&mut self, signal: hsa_signal_t) {
        self.users.entry(signal).and_modify(|users| users.relayed -= 1);
        self.forget_if_unused(signal);
    }

    fn forget_if_unused(&mut self, signal: hsa_signal_t) {
        if let Some(Users { borrower: None, relayed: 0 }) = self.users.get(&signal) {
            self.users.remove(&signal);
            signal_filter::remove(signal);
        }
    }
}

impl Drop for SignalUse {
    fn drop(&mut self) {
        self.users.keys().for_each(|&signal| signal_filter::remove(signal));
    }
}

/// The times of finished work. ROCr 5.2 does not time a copy within the host, and answers with what it remembers of
/// an earlier copy on the same signal.
fn read(signal: hsa_signal_t, engine: Engine, record: &Record, signals: &impl Signals) -> Option<Ticks> {
    let is_host_copy = record.as_ref().is_some_and(|record| record.is_host_copy());
    signals
        .ticks(signal, engine)
        .filter(|&[_, end]| !is_host_copy || loan::ends_after_submission(end, engine, signals))
}

#[cfg(test)]
mod tests;
