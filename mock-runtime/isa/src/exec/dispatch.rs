//! The order in which workgroups run. It depends on nothing but what they do.
//!
//! The oldest workgroup runs until it ends, so most dispatches have one at a time. When it waits, or takes
//! very long, the others get a round of short turns, and more start while the GPU has room.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::block_cache::{BlockCache, Settings};
use super::context::DispatchState;
use super::fault::Fault;
use super::float_environment::in_default_environment;
use super::grid::Stretch;
use super::launch::{Launch, WaveSetup};
use super::memory::{Device, GlobalMemory};
use super::observer::{NoObserver, Observer};
use super::program::Program;
use super::progress::Progress;
use super::run_ahead::{Crew, Pace, SharedDevice, Threads, Upcoming};
use super::workgroup::{Resources, Spares, Workgroup};

/// How many instructions make a turn of the oldest workgroup, and of any other.
const LONG_TURN: u64 = 16_000_000;
const SHORT_TURN: u64 = 20_000;
/// About how many instructions one call runs.
const SLICE: u64 = 1_000_000;

/// A kernel on its way through a grid.
pub struct Dispatch {
    setup: WaveSetup,
    state: Box<DispatchState>,
    upcoming: VecDeque<Upcoming>,
    pace: Pace,
    /// Oldest first.
    resident: VecDeque<Box<Workgroup>>,
    resident_waves: usize,
    round: Round,
}

/// One turn for each resident workgroup.
struct Round {
    /// Whose turn it is.
    position: usize,
    /// How many instructions it has run in this turn.
    used: u64,
    progress: Progress,
}

impl Round {
    const NEW: Self = Self { position: 0, used: 0, progress: Progress::Stuck };
}

impl Dispatch {
    /// Reads the kernel's descriptor. Nothing runs yet.
    pub fn new(launch: Launch, device: &mut dyn Device) -> Result<Self, Fault> {
        let setup = WaveSetup::new(launch, &mut GlobalMemory::new(device))?;
        let (state, mut upcoming) = (Box::new(DispatchState::new(&setup)), VecDeque::new());
        upcoming.push_front(Upcoming::Unstarted(Stretch::whole(&setup)));
        Ok(Self {
            setup,
            state,
            upcoming,
            pace: Pace::UNKNOWN,
            resident: VecDeque::new(),
            resident_waves: 0,
            round: Round::NEW,
        })
    }

    /// Runs until the kernel ends or waits, or for about a million instructions. The kernel's clocks go on
    /// from `now`, in nanoseconds.
    pub fn run(
        &mut self,
        program: &mut Program,
        device: &mut dyn Device,
        now: u64,
    ) -> Result<Progress, Fault> {
        self.run_slice(&mut program.plain, &mut program.spares, device, &mut NoObserver, None, now)
    }

    /// As [`run`](Self::run), with a few million instructions for each of the threads. A kernel without races gives the same
    /// results, since workgroups still do their atomic operations and uncached loads one after another.
    pub fn run_on_threads(
        &mut self,
        program: &mut Program,
        device: &mut (dyn Device + Send),
        threads: &dyn Threads,
        now: u64,
    ) -> Result<Progress, Fault> {
        let Program { plain, for_threads, spares, .. } = program;
        while for_threads.len() + 1 < threads.count() {
            for_threads.push(BlockCache::new(plain.settings));
        }
        let device = Mutex::new(device as &mut (dyn Device + Send));
        let crew = Crew { threads, device: SharedDevice(&device), caches: for_threads };
        self.run_slice(plain, spares, &mut SharedDevice(&device), &mut NoObserver, Some(crew), now)
    }

    /// As [`run`](Self::run), and tells `observer` of each instruction and each access. The kernel does the same
    /// either way, and calls of the two may alternate.
    pub fn run_observed(
        &mut self,
        program: &mut Program,
        device: &mut dyn Device,
        observer: &mut dyn Observer,
        now: u64,
    ) -> Result<Progress, Fault> {
        let Program { plain, observed, spares, .. } = program;
        let code =
            observed.get_or_insert_with(|| BlockCache::new(Settings { is_observed: true, ..plain.settings }));
        self.run_slice(code, spares, device, observer, None, now)
    }

    /// How many workgroups have ended, and how many there are.
    pub fn workgroups_ended(&self) -> (u128, u128) {
        let (all, mut left) = (Stretch::whole(&self.setup).len(), self.resident.len() as u128);
        for upcoming in &self.upcoming {
            left += match upcoming {
                Upcoming::Unstarted(stretch) => stretch.len(),
                Upcoming::Started(_) | Upcoming::Held(_) => 1,
                Upcoming::Ran(_) | Upcoming::Met(_) => 0,
            };
        }
        (all - left, all)
    }

    /// The latest time that the kernel has read or is waiting for, in the nanoseconds of `now`, or else 0. A caller with
    /// a clock of its own lets that catch up before it goes on with a kernel that waits, or lets one end.
    pub fn time_reached(&self) -> u64 {
        self.state.clock.latest()
    }

    /// The [tolerated](Launch::tolerated) overruns since the last call. A dispatch gives only the first of each kind.
    pub fn take_tolerated(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.state.tolerated_faults)
    }

    /// Counts towards the instruction limit from zero again, for a kernel that may rightly wait for any length of time.
    pub fn restart_count(&mut self) {
        self.resident.iter_mut().for_each(|workgroup| workgroup.executed = 0);
    }

    #[inline(never)]
    fn run_slice<'a>(
        &mut self,
        code: &mut BlockCache,
        spares: &mut Spares,
        device: &'a mut dyn Device,
        observer: &'a mut dyn Observer,
        mut crew: Option<Crew<'_>>,
        now: u64,
    ) -> Result<Progress, Fault> {
        let (global, mut executed) = (&mut GlobalMemory::new(device), 0);
        self.state.clock.catch_up(now);
        let progress: Result<_, Box<Fault>> = in_default_environment(&mut || {
            while executed < SLICE {
                if self.round.position == self.resident.len() {
                    self.hear_of_earlier_runs()?;
                    if let Some(crew) = crew.as_mut().filter(|_| self.resident.is_empty())
                        && let Some(count) =
                            crew.run_batch(&mut self.upcoming, &mut self.pace, &self.setup, code, spares)
                    {
                        executed += count;
                        continue;
                    }
                    if !self.admit(spares) {
                        match self.end_round(spares, crew.as_ref().map_or(1, |crew| crew.threads.count())) {
                            Progress::Busy => continue,
                            other => return Ok(other),
                        }
                    }
                }
                executed +=
                    self.run_workgroup(SLICE - executed, crew.is_some(), code, global, observer, spares)?;
            }
            Ok(Progress::Busy)
        });
        progress.map_err(|fault| *fault)
    }

    fn end_round(&mut self, spares: &mut Spares, threads: usize) -> Progress {
        self.state.clock.jump_to_awaited();
        let progress = std::mem::replace(&mut self.round, Round::NEW).progress;
        if !self.resident.is_empty() {
            return progress;
        }
        spares.truncate(threads);
        spares.iter_mut().for_each(|workgroup| workgroup.free_scratch());
        Progress::Done
    }

    /// Takes in what has come of the next workgroups that ran ahead, up to one that has not ended.
    fn hear_of_earlier_runs(&mut self) -> Result<(), Box<Fault>> {
        while let Some(news) =
            self.upcoming.pop_front_if(|it| matches!(it, Upcoming::Ran(_) | Upcoming::Met(_)))
        {
            match news {
                Upcoming::Ran(instructions) => self.state.clock.count(instructions),
                Upcoming::Met(fault)
                    if !self.state.overruns.tolerates(&fault.cause) || fault.instruction.is_none() =>
                {
                    return Err(fault);
                }
                Upcoming::Met(fault) if self.state.overruns.meet(&fault.cause) => {
                    self.state.tolerated_faults.push(*fault)
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes the next workgroup resident, if there is one and it fits.
    fn admit(&mut self, spares: &mut Spares) -> bool {
        let waves = match self.upcoming.front() {
            Some(Upcoming::Unstarted(stretch)) => {
                stretch.first(&self.setup).map(|(id, _)| self.setup.shape(id).waves())
            }
            Some(Upcoming::Started(workgroup) | Upcoming::Held(workgroup)) => Some(workgroup.waves()),
            _ => None,
        };
        let Some(waves) = waves.map(|waves| self.resident_waves + waves) else { return false };
        if !self.resident.is_empty() && waves > self.setup.launch.units.resident_waves() {
            return false;
        }
        self.resident_waves = waves;
        if let Some(Upcoming::Unstarted(stretch)) = self.upcoming.front_mut() {
            self.resident.push_back(Workgroup::start_first(spares.pop(), stretch, &self.setup));
            if stretch.len() > 0 {
                return true;
            }
        }
        if let Some(Upcoming::Started(workgroup) | Upcoming::Held(workgroup)) = self.upcoming.pop_front() {
            self.resident.push_back(workgroup);
        }
        true
    }

    /// Runs the workgroup whose turn it is, for about `budget` instructions at most. Returns how many instructions that took.
    ///
    /// If it is the only one and ends, the next take its place meanwhile, unless they might run ahead.
    fn run_workgroup<'a>(
        &mut self,
        budget: u64,
        has_threads: bool,
        code: &mut BlockCache,
        global: &mut GlobalMemory<'a>,
        observer: &mut (dyn Observer + 'a),
        spares: &mut Spares,
    ) -> Result<u64, Box<Fault>> {
        let Self { setup, state, resident, resident_waves, round, upcoming, .. } = self;
        let is_alone = resident.len() == 1 && !has_threads;
        let workgroup = &mut resident[round.position];
        let turn = if round.position == 0 { LONG_TURN } else { SHORT_TURN };
        let resources = &mut Resources { setup, code, global, observer, state, is_ahead: false };
        let mut executed = 0;
        let progress = loop {
            let before = workgroup.executed;
            let (progress, was_busy) =
                workgroup.run_waves((budget - executed).min(turn - round.used), resources)?;
            executed += workgroup.executed - before;
            round.used += workgroup.executed - before;
            round.progress = round.progress.or(if was_busy { Progress::Busy } else { progress });
            match upcoming.front_mut() {
                Some(Upcoming::Unstarted(stretch))
                    if is_alone && progress == Progress::Done && executed < budget && stretch.len() > 1 =>
                {
                    workgroup.become_first(stretch, setup);
                    (*resident_waves, round.used) = (workgroup.waves(), 0);
                }
                _ => break progress,
            }
        };
        self.pace.pause = self.pace.pause.saturating_sub(executed);
        match progress {
            Progress::Busy if round.used < turn => return Ok(executed),
            Progress::Done => {
                *resident_waves -= workgroup.waves();
                resident.remove(round.position).into_iter().for_each(|workgroup| spares.push(workgroup));
            }
            _ => round.position += 1,
        }
        round.used = 0;
        Ok(executed)
    }
}

impl std::fmt::Debug for Dispatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Dispatch").field("launch", &self.setup.launch).finish_non_exhaustive()
    }
}
