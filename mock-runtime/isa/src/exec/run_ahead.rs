//! Runs workgroups before their turn, on several threads.
//!
//! A workgroup runs ahead only as long as nothing that it does can depend on the others, unless the kernel has a race. It
//! is *held* before a block with an atomic operation on global memory, an uncached load or a reading of a clock, and when
//! it waits. The dispatch then comes to it in the usual order, on one thread, and also hears of faults in that order. So
//! even sums of floating-point atomics come out as they do without threads.
//!
//! Which workgroups make a batch depends only on how many instructions earlier ones took, and never on the host's timing.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::access::Access;
use super::block_cache::BlockCache;
use super::context::DispatchState;
use super::fault::Fault;
use super::float_environment::in_default_environment;
use super::grid::Stretch;
use super::launch::WaveSetup;
use super::memory::{Device, GlobalMemory, Region};
use super::observer::NoObserver;
use super::progress::Progress;
use super::workgroup::{Resources, Spares, Workgroup};

/// How many instructions a job should take, and after how many it stops.
const USUAL_JOB: u64 = 50_000;
const LONGEST_JOB: u64 = 1_000_000;
/// For each thread, about how many instructions a batch has, and how many jobs at most.
const BATCH: u64 = 2 * LONGEST_JOB;
const MOST_JOBS: usize = 40;
/// If workgroups are held so soon that a whole batch is no more than a usual job, so many instructions follow without one.
const PAUSE: u64 = 1_000_000;

/// Threads of the host that a [`Dispatch`](crate::Dispatch) can borrow.
pub trait Threads {
    /// How many they are, with the caller's.
    fn count(&self) -> usize;

    /// Calls `work(0)` on this thread. Meanwhile any of the others may call it once, each with its own number below
    /// [`count`](Self::count). Returns when all calls have.
    fn run(&self, work: &(dyn Fn(usize) + Sync));
}

/// What comes after a dispatch's resident workgroups.
pub(super) enum Upcoming {
    Unstarted(Stretch),
    /// It can run further ahead.
    Started(Box<Workgroup>),
    Held(Box<Workgroup>),
    /// So many instructions have run ahead here, which the clock has yet to count.
    Ran(u64),
    /// A fault, which may be a tolerated one.
    Met(Box<Fault>),
}

/// A device that several threads ask in turn.
#[derive(Clone, Copy)]
pub(super) struct SharedDevice<'a>(pub(super) &'a Mutex<&'a mut (dyn Device + Send)>);

impl Device for SharedDevice<'_> {
    fn region(&mut self, address: u64, access: Access) -> Option<Region> {
        lock(self.0).region(address, access)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The threads of one call of a dispatch.
pub(super) struct Crew<'a> {
    pub(super) threads: &'a dyn Threads,
    pub(super) device: SharedDevice<'a>,
    /// The code of each but the caller's. Steps keep hints, so threads do not share them.
    pub(super) caches: &'a mut [BlockCache],
}

/// What a dispatch has learnt from its batches.
pub(super) struct Pace {
    /// About how many instructions a workgroup runs ahead.
    per_workgroup: u64,
    /// How many workgroups make a job.
    per_job: u64,
    /// How many instructions are to run in turn before more workgroups start ahead.
    pub(super) pause: u64,
}

impl Pace {
    pub(super) const UNKNOWN: Self = Self { per_workgroup: LONGEST_JOB, per_job: 1, pause: 0 };
}

/// What the threads share during a batch.
struct Batch<'a> {
    /// In order. A job is replaced by what has come of it.
    places: Vec<Vec<Upcoming>>,
    /// Where among those the jobs are that no thread has taken, last first.
    jobs: Vec<usize>,
    caches: Vec<Option<&'a mut BlockCache>>,
    spares: &'a mut Spares,
    instructions: u64,
    workgroups: u64,
    is_any_held: bool,
}

impl Crew<'_> {
    /// Runs the first of `upcoming` ahead, if there is work for two threads. Gives how many instructions that took.
    #[inline(never)]
    pub(super) fn run_batch(
        &mut self,
        upcoming: &mut VecDeque<Upcoming>,
        pace: &mut Pace,
        setup: &WaveSetup,
        code: &mut BlockCache,
        spares: &mut Spares,
    ) -> Option<u64> {
        match upcoming.front()? {
            Upcoming::Unstarted(stretch) if pace.pause == 0 && (stretch.len() > 1 || upcoming.len() > 1) => {}
            Upcoming::Started(_) if upcoming.len() > 1 => {}
            _ => return None,
        }
        let (places, jobs) = plan(upcoming, pace, self.threads.count(), setup);
        let mut caches = vec![Some(code)];
        self.caches.iter_mut().for_each(|cache| caches.push(Some(cache)));
        let batch = Mutex::new(Batch {
            places,
            jobs,
            caches,
            spares,
            instructions: 0,
            workgroups: 0,
            is_any_held: false,
        });
        let device = self.device;
        self.threads.run(&|thread| in_default_environment(&mut || work(&batch, thread, device, setup)));

        let Batch { mut places, instructions, workgroups, is_any_held, .. } =
            batch.into_inner().unwrap_or_else(PoisonError::into_inner);
        while let Some(mut place) = places.pop() {
            while let Some(item) = place.pop() {
                upcoming.push_front(item);
            }
        }
        pace.per_workgroup = (instructions / workgroups.max(1)).max(1);
        pace.per_job = if is_any_held { 1 } else { USUAL_JOB.div_ceil(pace.per_workgroup) };
        pace.pause = if is_any_held && instructions < USUAL_JOB { PAUSE } else { 0 };
        Some(instructions)
    }
}

/// Takes a batch from the front of `upcoming`, and tells where its jobs are.
fn plan(
    upcoming: &mut VecDeque<Upcoming>,
    pace: &Pace,
    threads: usize,
    setup: &WaveSetup,
) -> (Vec<Vec<Upcoming>>, Vec<usize>) {
    let (mut places, mut jobs, mut expected) = (Vec::new(), Vec::new(), 0);
    while expected < BATCH * threads as u64
        && jobs.len() < MOST_JOBS * threads
        && let Some(mut item) = upcoming.pop_front()
    {
        if let Upcoming::Unstarted(rest) = &mut item {
            let first = rest.split_off_first(pace.per_job, setup);
            if rest.len() > 0 {
                upcoming.push_front(item);
            }
            item = Upcoming::Unstarted(first);
        }
        if matches!(item, Upcoming::Unstarted(_) | Upcoming::Started(_)) {
            expected += (pace.per_job * pace.per_workgroup).min(LONGEST_JOB);
            jobs.insert(0, places.len());
        }
        places.push(vec![item]);
    }
    (places, jobs)
}

/// One thread's part of a batch. It takes jobs in rising order, so the first overrun that it meets is its earliest.
#[inline(never)]
fn work(batch: &Mutex<Batch<'_>>, thread: usize, mut device: SharedDevice<'_>, setup: &WaveSetup) {
    let Some(code) = lock(batch).caches.get_mut(thread).and_then(Option::take) else { return };
    let (global, state) = (&mut GlobalMemory::new(&mut device), &mut DispatchState::new(setup));
    let resources = &mut Resources { setup, code, global, observer: &mut NoObserver, state, is_ahead: true };
    let (mut shared, mut spare) = (lock(batch), None);
    while let Some(index) = shared.jobs.pop() {
        let mut place = std::mem::take(&mut shared.places[index]);
        spare = spare.or_else(|| shared.spares.pop());
        drop(shared);
        let (instructions, workgroups) = run_job(&mut place, &mut spare, resources);
        shared = lock(batch);
        shared.is_any_held |= place.iter().any(|item| matches!(item, Upcoming::Held(_)));
        (shared.instructions, shared.workgroups) =
            (shared.instructions + instructions, shared.workgroups + workgroups);
        shared.places[index] = place;
    }
    spare.into_iter().for_each(|spare| shared.spares.push(spare));
}

/// Replaces the job in `place` by what comes of it. Gives how many instructions it ran, and in how many workgroups.
fn run_job(
    place: &mut Vec<Upcoming>,
    spare: &mut Option<Box<Workgroup>>,
    resources: &mut Resources<'_, '_>,
) -> (u64, u64) {
    let (mut running, mut rest) = match place.pop() {
        Some(Upcoming::Started(workgroup)) => (Some(workgroup), None),
        Some(Upcoming::Unstarted(stretch)) => (None, Some(stretch)),
        _ => (None, None),
    };
    let (setup, mut workgroups) = (resources.setup, u64::from(running.is_some()));
    let last = loop {
        if resources.state.clock.uncounted() >= LONGEST_JOB {
            break running.map(Upcoming::Started);
        }
        let Some(workgroup) = &mut running else {
            let Some(stretch) = rest.as_mut().filter(|stretch| stretch.len() > 0) else { break None };
            (running, workgroups) =
                (Some(Workgroup::start_first(spare.take(), stretch, setup)), workgroups + 1);
            continue;
        };
        match workgroup
            .run_waves(LONGEST_JOB - resources.state.clock.uncounted(), resources)
            .map(|(last, _)| last)
        {
            Ok(Progress::Busy) => {}
            Ok(Progress::Done) => *spare = running.take(),
            Ok(Progress::Waiting | Progress::Stuck) => break running.map(Upcoming::Held),
            Err(fault) => break Some(Upcoming::Met(fault)),
        }
    };
    let instructions = resources.state.clock.take_uncounted();
    place.push(Upcoming::Ran(instructions));
    for fault in std::mem::take(&mut resources.state.tolerated_faults) {
        place.push(Upcoming::Met(Box::new(fault)));
    }
    last.into_iter().for_each(|last| place.push(last));
    rest.filter(|stretch| stretch.len() > 0)
        .into_iter()
        .for_each(|rest| place.push(Upcoming::Unstarted(rest)));
    (instructions, workgroups)
}
