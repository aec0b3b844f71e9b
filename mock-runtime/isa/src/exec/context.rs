//! What a step can reach outside its own wavefront.

use super::clock::Clock;
use super::fault::{Fault, StepFault};
use super::launch::{Launch, WaveSetup};
use super::memory::GlobalMemory;
use super::observer::Observer;
use super::overrun::Overruns;
use super::registers::{Aligned, Workspace};
use super::wave::Wave;
use crate::lanes::{LANES, Lanes};

pub(crate) struct Context<'a, 'b> {
    pub(crate) global: &'a mut GlobalMemory<'b>,
    pub(crate) lds: &'a mut [u8],
    pub(crate) dispatch: &'a mut DispatchState,
    pub(crate) observer: &'a mut (dyn Observer + 'b),
    /// The id of the wavefront's workgroup.
    pub(crate) workgroup: &'a [u32; 3],
    pub(super) setup: &'a WaveSetup,
}

impl Context<'_, '_> {
    /// Keeps a step's fault for the dispatch's owner if the wavefront can go on after it, and otherwise gives it back.
    #[cold]
    #[inline(never)]
    #[expect(clippy::boxed_local, reason = "steps give it so")]
    pub(super) fn tolerate(
        &mut self,
        fault: Box<StepFault>,
        instruction: (&'static str, u64),
        wave: &Wave,
    ) -> Result<(), Box<Fault>> {
        let (shape, first) = (self.setup.shape(*self.workgroup), wave.index as usize * LANES);
        let fault = Fault {
            work_item: fault.lane.map(|lane| (shape.work_item(first + lane), lane as u32)),
            cause: fault.cause,
            workgroup: Some(*self.workgroup),
            instruction: Some(instruction),
        };
        if !self.dispatch.overruns.tolerates(&fault.cause) {
            return Err(Box::new(fault));
        }
        self.dispatch.tolerated_faults.push(fault);
        Ok(())
    }
}

/// What the wavefronts of a dispatch have in common besides memory.
#[derive(Debug)]
pub(crate) struct DispatchState {
    pub(crate) clock: Clock,
    pub(crate) grid_barrier: GridBarrier,
    pub(crate) overruns: Overruns,
    /// The first tolerated overrun of each kind, until the dispatch's owner takes it.
    pub(crate) tolerated_faults: Vec<Fault>,
    /// Working space for the offsets of one access.
    pub(crate) offsets: Aligned<Lanes>,
    /// From the first matrix instruction on.
    pub(crate) matrix_workspace: Option<Box<Workspace>>,
}

impl DispatchState {
    #[inline(never)]
    pub(super) fn new(setup: &WaveSetup) -> Self {
        let Launch { clock_mhz, real_time_hz, units, ref tolerated, .. } = setup.launch;
        let busy_units = setup.workgroups.into_iter().fold(1, u32::saturating_mul).min(units.count);
        Self {
            clock: Clock::new(clock_mhz, real_time_hz, busy_units.into()),
            grid_barrier: GridBarrier::default(),
            overruns: Overruns::new(tolerated),
            tolerated_faults: Vec::new(),
            offsets: Aligned([0; LANES]),
            matrix_workspace: None,
        }
    }
}

/// The barrier of the global wave sync unit, with which cooperative groups wait for a whole grid.
#[derive(Debug, Default)]
pub(crate) struct GridBarrier {
    pub(crate) arrived: u32,
    /// How many times it has opened.
    pub(crate) round: u64,
}
