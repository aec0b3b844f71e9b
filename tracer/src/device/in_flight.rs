//! The work that devices have not been seen to finish, and the order in which it can.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::origin::PendingRecord;
use super::signals::{Engine, Notice, Signals, Ticks};
use crate::abi::sys::hsa_signal_t;

/// Work whose order is known: one queue's packets, or all copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StreamId(u64);

impl StreamId {
    /// No runtime counts this many queues.
    pub(super) const COPIES: Self = Self(u64::MAX);

    pub(super) const fn queue(id: u64) -> Self {
        Self(id)
    }
}

/// A piece of work with a proxy in place of its completion signal.
#[derive(Debug)]
pub(super) struct Job {
    pub(super) stream: StreamId,
    pub(super) proxy: hsa_signal_t,
    /// The signal that the application gave it, unless that has been destroyed.
    pub(super) application: Option<hsa_signal_t>,
    /// The kind of the proxy.
    pub(super) notice: Notice,
    pub(super) engine: Engine,
    /// Whether it cannot finish before all earlier jobs of its stream.
    pub(super) fenced: bool,
    /// `None` if the job is here only to keep its signal in order with the others'.
    pub(super) record: Option<Box<PendingRecord>>,
}

pub(super) struct Finished {
    pub(super) job: Job,
    /// Its times, if the runtime gave any.
    pub(super) ticks: Option<Ticks>,
    /// Its place in its group, which settles ties. A stable sort would allocate.
    place: usize,
}

impl Finished {
    #[inline]
    fn timed(job: Job, place: usize, signals: &impl Signals) -> Self {
        Self { ticks: signals.ticks(job.proxy, job.engine), job, place }
    }
}

#[derive(Default)]
struct Stream {
    jobs: VecDeque<Job>,
    /// How many jobs have an application's signal, counting those taken out and not yet retired.
    signalled: usize,
}

#[derive(Default)]
pub(super) struct InFlight {
    /// Ordered, so that the same completions are always handled in the same order.
    streams: BTreeMap<StreamId, Stream>,
    /// Idle proxies, by [`Notice`]. Each has the value 1.
    pools: [Vec<hsa_signal_t>; 3],
    /// How many jobs each of the application's signals has, so that destroying an idle one needs no search.
    users: FxHashMap<hsa_signal_t, usize>,
}

impl InFlight {
    #[inline]
    pub(super) fn idle_proxy(&mut self, notice: Notice) -> Option<hsa_signal_t> {
        self.pools[notice as usize].pop()
    }

    /// Takes back a proxy that has the value 1.
    #[inline]
    pub(super) fn recycle(&mut self, proxy: hsa_signal_t, notice: Notice) {
        self.pools[notice as usize].push(proxy);
    }

    /// Is done with a job that was taken out, whose signal has been forwarded and whose proxy has been reset.
    #[inline(always)]
    pub(super) fn retire(&mut self, job: &Job) {
        self.recycle(job.proxy, job.notice);
        if let Some(signal) = job.application {
            self.forget_use(signal, job.stream);
        }
    }

    #[inline(never)]
    fn forget_use(&mut self, signal: hsa_signal_t, stream: StreamId) {
        self.streams.entry(stream).and_modify(|stream| stream.signalled -= 1);
        if *self.users.entry(signal).and_modify(|users| *users -= 1).or_default() == 0 {
            self.users.remove(&signal);
        }
    }

    /// Makes sure that a signal is never forwarded to, and says whether any job had it.
    pub(super) fn disown(&mut self, signal: hsa_signal_t) -> bool {
        if self.users.remove(&signal).is_none() {
            return false;
        }
        for Stream { jobs, signalled } in self.streams.values_mut() {
            *signalled -=
                jobs.iter_mut().filter_map(|job| job.application.take_if(|own| *own == signal)).count();
        }
        true
    }

    pub(super) fn destroy_idle_proxies(&mut self, signals: &impl Signals) {
        self.pools.iter_mut().flat_map(|pool| pool.drain(..)).for_each(|proxy| signals.destroy(proxy));
    }

    /// Adds a job, and says whether that changes the proxies to [`watch`](Self::watch).
    #[inline(always)]
    pub(super) fn add(&mut self, job: Job) -> bool {
        if let Some(signal) = job.application {
            *self.users.entry(signal).or_default() += 1;
        }
        // A look-up is much cheaper than an entry.
        let stream = match self.streams.get_mut(&job.stream) {
            Some(stream) => stream,
            None => self.streams.entry(job.stream).or_default(),
        };
        let signalled = job.application.is_some();
        let hidden = job.fenced && stream.signalled > 0;
        stream.signalled += usize::from(signalled);
        stream.jobs.push_back(job);
        signalled && !hidden
    }

    /// Whether an application's signal waits to be forwarded. A later one must then not overtake it.
    pub(super) fn holds_signals(&self, stream: StreamId) -> bool {
        self.streams.get(&stream).is_some_and(|stream| stream.signalled > 0)
    }

    /// Lists the proxies of the application's signals that could be the next to fall.
    pub(super) fn watch(&self, proxies: &mut Vec<hsa_signal_t>) {
        for stream in self.streams.values().filter(|stream| stream.signalled > 0) {
            let mut jobs = stream.jobs.iter().skip_while(|job| job.application.is_none());
            let next = jobs.next().into_iter().chain(jobs.take_while(|job| !job.fenced));
            proxies.extend(next.filter(|job| job.application.is_some()).map(|job| job.proxy));
        }
    }

    /// Takes out the jobs that have finished, in the order in which they did.
    pub(super) fn take_finished(&mut self, signals: &impl Signals, finished: &mut Vec<Finished>) {
        // Each stream's run is in order. Merging keeps every run so, even where a device's times disagree.
        for stream in self.streams.values_mut() {
            let earlier = finished.len();
            while stream.take_from_first_group(signals, finished) {}
            merge_by_end(finished, earlier);
        }
    }

    /// Retires the finished jobs at the head of each stream that have no signal to forward.
    pub(super) fn retire_unsignalled(
        &mut self,
        signals: &impl Signals,
        mut complete: impl FnMut(Option<Box<PendingRecord>>, Option<Ticks>),
    ) {
        for stream in self.streams.values_mut() {
            let done = |job: &mut Job| job.notice == Notice::Polling && signals.has_fallen(job.proxy);
            while let Some(job) = stream.jobs.pop_front_if(done) {
                complete(job.record, signals.ticks(job.proxy, job.engine));
                signals.store(job.proxy, 1);
                self.pools[job.notice as usize].push(job.proxy);
            }
        }
    }

    pub(super) fn remove_stream(&mut self, stream: StreamId) -> VecDeque<Job> {
        self.streams.remove(&stream).unwrap_or_default().jobs
    }

    pub(super) fn jobs(&mut self) -> impl Iterator<Item = &mut Job> {
        self.streams.values_mut().flat_map(|stream| &mut stream.jobs)
    }
}

impl Stream {
    /// Takes finished jobs up to the end of a group that no fence divides, and says whether it took all of those.
    fn take_from_first_group(&mut self, signals: &impl Signals, finished: &mut Vec<Finished>) -> bool {
        // Most jobs are a group of their own, and need no ordering.
        while self.jobs.get(1).is_none_or(|next| next.fenced) {
            let Some(job) = self.jobs.pop_front_if(|job| signals.has_fallen(job.proxy)) else { return false };
            finished.push(Finished::timed(job, 0, signals));
        }
        let group = 1 + self.jobs.iter().skip(1).take_while(|job| !job.fenced).count();
        let before = finished.len();
        // Last to first: an engine that works in order is then never seen to have skipped a job.
        for index in (0..group).rev() {
            if signals.has_fallen(self.jobs[index].proxy)
                && let Some(job) = self.jobs.remove(index)
            {
                finished.push(Finished::timed(job, index, signals));
            }
        }
        finished[before..].sort_unstable_by_key(|each| (end(each), each.place));
        finished.len() - before == group
    }
}

fn end(finished: &Finished) -> u64 {
    finished.ticks.map_or(0, |[_, end]| end)
}

/// Merges the runs before and after `split` in place.
fn merge_by_end(jobs: &mut [Finished], mut split: usize) {
    let mut next = 0;
    while next < split && split < jobs.len() {
        let sooner = jobs[split..].iter().take_while(|job| end(job) < end(&jobs[next])).count();
        if sooner > 0 {
            jobs[next..split + sooner].rotate_right(sooner);
        }
        (next, split) = (next + sooner + 1, split + sooner);
    }
}

#[cfg(test)]
mod tests;
