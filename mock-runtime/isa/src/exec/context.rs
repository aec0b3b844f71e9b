//! What a step can reach outside its own wavefront.

use super::clock::Clock;
use super::fault::Fault;
use super::memory::GlobalMemory;
use super::observer::Observer;
use super::overrun::Overruns;
use super::registers::{Aligned, Workspace};
use crate::lanes::{LANES, Lanes};

pub(crate) struct Context<'a, 'b> {
    pub(crate) global: &'a mut GlobalMemory<'b>,
    pub(crate) lds: &'a mut [u8],
    pub(crate) dispatch: &'a mut DispatchState,
    pub(crate) observer: &'a mut (dyn Observer + 'b),
    /// The id of the wavefront's workgroup.
    pub(crate) workgroup: &'a [u32; 3],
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
    pub(super) fn new(clock: Clock, overruns: Overruns) -> Self {
        Self {
            clock,
            grid_barrier: GridBarrier::default(),
            overruns,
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
