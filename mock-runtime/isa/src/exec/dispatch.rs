//! The order in which workgroups run. It depends on nothing but what they do.
//!
//! The oldest workgroup runs until it ends, so most dispatches have one at a time. When it waits, or takes
//! very long, the others get a round of short turns, and more start while the GPU has room.

use std::collections::VecDeque;

use super::block_cache::BlockCache;
use super::clock::Clock;
use super::compute_units::Place;
use super::context::DispatchState;
use super::fault::Fault;
use super::float_environment::in_default_environment;
use super::launch::{Launch, WaveSetup};
use super::memory::{Device, GlobalMemory};
use super::observer::{NoObserver, Observer};
use super::overrun::Overruns;
use super::program::Program;
use super::progress::Progress;
use super::workgroup::{Resources, Workgroup};

/// How many instructions make a turn of the oldest workgroup, and of any other.
const LONG_TURN: u64 = 16_000_000;
const SHORT_TURN: u64 = 20_000;
/// About how many instructions one call runs.
const SLICE: u64 = 1_000_000;

/// A kernel on its way through a grid.
pub struct Dispatch {
    setup: WaveSetup,
    state: Box<DispatchState>,
    /// The next workgroup to start.
    next: Option<[u32; 3]>,
    /// Where that will run.
    place: Place,
    /// Oldest first.
    resident: VecDeque<Box<Workgroup>>,
    resident_waves: usize,
    /// How many workgroups there are in each dimension.
    workgroups: [u32; 3],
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
        let overruns = Overruns::new(&launch.tolerated);
        let next = (!launch.grid.contains(&0)).then_some([0; 3]);
        let setup = WaveSetup::new(launch, &mut GlobalMemory::new(device))?;
        let (resident, workgroups) = (VecDeque::new(), setup.workgroups());
        let Launch { clock_mhz, real_time_hz, units, .. } = setup.launch;
        let count = workgroups.into_iter().fold(1, u32::saturating_mul);
        let clock = Clock::new(clock_mhz, real_time_hz, count.min(units.count).into());
        let (state, place) = (Box::new(DispatchState::new(clock, overruns)), Place::default());
        Ok(Self { setup, state, next, place, resident, resident_waves: 0, workgroups, round: Round::NEW })
    }

    /// Runs until the kernel ends or waits, or for about a million instructions. The kernel's clocks go on
    /// from `now`, in nanoseconds.
    pub fn run(
        &mut self,
        program: &mut Program,
        device: &mut dyn Device,
        now: u64,
    ) -> Result<Progress, Fault> {
        let (code, spare) = program.plain();
        in_default_environment(|| self.run_slice(code, spare, device, &mut NoObserver, now))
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
        let (code, spare) = program.observed();
        in_default_environment(|| self.run_slice(code, spare, device, observer, now))
    }

    /// How many workgroups have ended, and how many there are.
    pub fn workgroups_ended(&self) -> (u128, u128) {
        let [width, height, depth] = self.workgroups.map(u128::from);
        let all = width * height * depth;
        let started = self
            .next
            .map_or(all, |[x, y, z]| (u128::from(z) * height + u128::from(y)) * width + u128::from(x));
        (started - self.resident.len() as u128, all)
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

    fn run_slice<'a>(
        &mut self,
        code: &mut BlockCache,
        spare: &mut Option<Box<Workgroup>>,
        device: &'a mut dyn Device,
        observer: &'a mut dyn Observer,
        now: u64,
    ) -> Result<Progress, Fault> {
        let (global, mut executed) = (&mut GlobalMemory::new(device), 0);
        self.state.clock.catch_up(now);
        while executed < SLICE {
            if self.round.position == self.resident.len() && !self.admit(spare) {
                self.state.clock.jump_to_awaited();
                match std::mem::replace(&mut self.round, Round::NEW).progress {
                    _ if self.resident.is_empty() => {
                        spare.iter_mut().for_each(|workgroup| workgroup.free_scratch());
                        return Ok(Progress::Done);
                    }
                    Progress::Busy => continue,
                    idle => return Ok(idle),
                }
            }
            executed += self.run_workgroup(code, global, observer, spare)?;
        }
        Ok(Progress::Busy)
    }

    /// Starts the next workgroup, if there is one and it fits.
    fn admit(&mut self, spare: &mut Option<Box<Workgroup>>) -> bool {
        let Some(id) = self.next else { return false };
        let started = self.setup.launch.scramble.map_or(id, |it| it.workgroup(id, self.workgroups));
        let waves = self.resident_waves + self.setup.shape(started).waves();
        if !self.resident.is_empty() && waves > self.setup.launch.units.resident_waves() {
            return false;
        }
        let mut workgroup = spare.take().unwrap_or_default();
        workgroup.restart(started, self.place, &self.setup);
        self.place = self.place.next(self.setup.launch.units);
        self.resident.push_back(workgroup);
        self.resident_waves = waves;
        let ([x, y, z], [width, height, depth]) = (id, self.workgroups);
        self.next = [[x + 1, y, z], [0, y + 1, z], [0, 0, z + 1]]
            .into_iter()
            .find(|&[x, y, z]| x < width && y < height && z < depth);
        true
    }

    /// Runs each wavefront of the workgroup whose turn it is for a while. Returns how many instructions that took.
    fn run_workgroup<'a>(
        &mut self,
        code: &mut BlockCache,
        global: &mut GlobalMemory<'a>,
        observer: &mut (dyn Observer + 'a),
        spare: &mut Option<Box<Workgroup>>,
    ) -> Result<u64, Fault> {
        let Self { setup, state, resident, round, .. } = self;
        let workgroup = &mut resident[round.position];
        let before = workgroup.executed;
        let progress = workgroup.run_waves(&mut Resources { setup, code, global, observer, state })?;
        let executed = workgroup.executed - before;
        round.used += executed;
        round.progress = round.progress.or(progress);
        let turn = if round.position == 0 { LONG_TURN } else { SHORT_TURN };
        match progress {
            Progress::Busy if round.used < turn => return Ok(executed),
            Progress::Done => {
                self.resident_waves -= workgroup.waves();
                *spare = resident.remove(round.position);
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
