//! The order in which workgroups run. It depends on nothing but what they do.
//!
//! The oldest workgroup runs until it ends, so most dispatches have one at a time. When it waits, or takes
//! very long, the others get a round of short turns, and more start while the GPU has room.

use std::collections::VecDeque;

use super::arithmetic::in_default_environment;
use super::clock::Clock;
use super::launch::Start;
use super::memory::Global;
use super::program::Code;
use super::workgroup::{Surroundings, Workgroup};
use super::{Device, Fault, Launch, Program, Shared};

/// How many instructions make a turn of the oldest workgroup, and of any other.
const LONG_TURN: u64 = 16_000_000;
const SHORT_TURN: u64 = 20_000;
/// About how many instructions one call runs.
const SLICE: u64 = 1_000_000;

/// How far a dispatch has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every workgroup has ended.
    Done,
    /// There is more to do at once.
    Busy,
    /// Every wavefront polls or sleeps. It may be waiting for others, so let them act first.
    Waiting,
    /// As [`Waiting`](Self::Waiting), and nothing will change until someone else writes to memory.
    Stuck,
}

impl Progress {
    /// The progress of two things together, neither of which is done.
    #[inline(always)]
    pub(super) fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Stuck, Self::Stuck) => Self::Stuck,
            (Self::Stuck | Self::Waiting, Self::Stuck | Self::Waiting) => Self::Waiting,
            _ => Self::Busy,
        }
    }
}

/// A kernel on its way through a grid.
pub struct Dispatch {
    start: Start,
    shared: Box<Shared>,
    /// The next workgroup to start.
    next: Option<[u32; 3]>,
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
        let shared = Box::new(Shared {
            clock: Clock::new(launch.clock_mhz, launch.real_time_hz),
            ..Shared::default()
        });
        let next = (!launch.grid.contains(&0)).then_some([0; 3]);
        let start = Start::new(launch, &mut Global::new(device))?;
        let (resident, workgroups) = (VecDeque::new(), start.workgroups());
        Ok(Self { start, shared, next, resident, resident_waves: 0, workgroups, round: Round::NEW })
    }

    /// Runs until the kernel ends or waits, or for about a million instructions. The kernel's clocks go on
    /// from `now`, in nanoseconds.
    pub fn run(
        &mut self,
        program: &mut Program,
        device: &mut dyn Device,
        now: u64,
    ) -> Result<Progress, Fault> {
        in_default_environment(|| self.slice(program, device, now))
    }

    fn slice(&mut self, program: &mut Program, device: &mut dyn Device, now: u64) -> Result<Progress, Fault> {
        let (Program { code, spare }, global, mut executed) = (program, &mut Global::new(device), 0);
        self.shared.simd = code.simd;
        self.shared.clock.catch_up(now);
        while executed < SLICE {
            if self.round.position == self.resident.len() && !self.admit(spare) {
                match std::mem::replace(&mut self.round, Round::NEW).progress {
                    _ if self.resident.is_empty() => {
                        spare.iter_mut().for_each(|workgroup| workgroup.shrink());
                        return Ok(Progress::Done);
                    }
                    Progress::Busy => continue,
                    idle => return Ok(idle),
                }
            }
            executed += self.pass(code, global, spare)?;
        }
        Ok(Progress::Busy)
    }

    /// Starts the next workgroup, if there is one and it fits.
    fn admit(&mut self, spare: &mut Option<Box<Workgroup>>) -> bool {
        let Some(id) = self.next else { return false };
        let waves = self.resident_waves + self.start.shape(id).waves();
        if !self.resident.is_empty() && waves > self.start.launch.resident_waves as usize {
            return false;
        }
        let mut workgroup = spare.take().unwrap_or_default();
        workgroup.restart(id, &self.start);
        self.resident.push_back(workgroup);
        self.resident_waves = waves;
        let ([x, y, z], [width, height, depth]) = (id, self.workgroups);
        self.next = [[x + 1, y, z], [0, y + 1, z], [0, 0, z + 1]]
            .into_iter()
            .find(|&[x, y, z]| x < width && y < height && z < depth);
        true
    }

    /// Gives a pass to the workgroup whose turn it is, and tells how many instructions that took.
    fn pass(
        &mut self,
        code: &mut Code,
        global: &mut Global<'_>,
        spare: &mut Option<Box<Workgroup>>,
    ) -> Result<u64, Fault> {
        let Self { start, shared, resident, round, .. } = self;
        let workgroup = &mut resident[round.position];
        let before = workgroup.executed;
        let progress = workgroup.pass(&mut Surroundings { start, code, global, shared })?;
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
        f.debug_struct("Dispatch").field("launch", &self.start.launch).finish_non_exhaustive()
    }
}
