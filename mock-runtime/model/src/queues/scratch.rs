//! When ROCr would give a queue scratch memory and take it back. Only the sizes are kept, for tools.

use hsalab_abi::Release;
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;
use rustc_hash::FxHashMap;

use crate::platform::Agent;
use crate::platform::loader::Loader;
use crate::platform::profile::GpuProfile;
use crate::{Result, Status};

/// The most that a queue keeps between dispatches, on a GPU from which it cannot be reclaimed.
const KEPT_LIMIT: u64 = 140 << 20;
/// The same for each die of a GPU from which it can, until the program sets another limit.
const RECLAIMABLE_LIMIT_PER_DIE: u64 = 3 << 30;
const APERTURE_PER_DIE: u64 = 4 << 30;
/// How many waves of a compute unit can use scratch at once.
const WAVES_PER_UNIT: u64 = 32;

/// A change to a queue's scratch memory. Tools hear of its start and of its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScratchEvent {
    /// The packet at `index` needed more than the queue had.
    Allocate { index: u64, size: u64, waves: u64, is_used_once: bool },
    /// Memory that was for one dispatch has been given back.
    Free,
    /// Memory that the queue kept has been taken away, because the limit was lowered.
    Reclaim,
}

/// What a queue holds.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scratch {
    bytes_per_wave: u64,
    size: u64,
    /// The index of the only dispatch that may use it, if it is too large to keep.
    only_for: Option<u64>,
}

/// What a dispatch needs.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    index: u64,
    bytes_per_wave: u64,
    waves: u64,
}

fn bytes_per_wave(gpu: &GpuProfile, bytes_per_item: u32, lanes: u32) -> u64 {
    let granule = if gpu.isa.contains("gfx9") { 1024 } else { 256 };
    (u64::from(bytes_per_item) * u64::from(lanes)).next_multiple_of(granule)
}

/// How many waves of a GPU can use scratch at once.
fn wave_slots(gpu: &GpuProfile) -> u64 {
    u64::from(gpu.compute_units.next_multiple_of(gpu.shader_engines)) * WAVES_PER_UNIT
}

impl Scratch {
    /// What a queue starts with, given the private segment size that it was created with.
    pub(crate) fn reserved(agent: Agent, bytes_per_item: u32) -> Self {
        let Some(gpu) = agent.gpu().filter(|_| bytes_per_item != u32::MAX) else { return Self::default() };
        let bytes_per_wave = bytes_per_wave(gpu.profile, bytes_per_item, 64);
        Self { bytes_per_wave, size: bytes_per_wave * wave_slots(gpu.profile), only_for: None }
    }

    /// Gives the queue what its next dispatch needs, unless it has that. `limit` is the most that it may keep.
    pub(crate) fn provide(&mut self, gpu: &GpuProfile, demand: Demand, limit: u64) -> Option<ScratchEvent> {
        let Demand { index, bytes_per_wave, waves } = demand;
        if bytes_per_wave <= self.bytes_per_wave {
            return None;
        }
        // What is kept must serve any grid. What is used once need only serve this one.
        let for_any_grid = bytes_per_wave * wave_slots(gpu);
        let is_used_once = for_any_grid > limit;
        let size = if is_used_once { bytes_per_wave * waves } else { for_any_grid };
        *self = Self { bytes_per_wave, size, only_for: is_used_once.then_some(index) };
        Some(ScratchEvent::Allocate { index, size, waves, is_used_once })
    }

    /// Frees scratch that was for one dispatch, if `is_done` holds for that dispatch's index.
    #[inline]
    pub(crate) fn release(&mut self, is_done: impl FnOnce(u64) -> bool) -> Option<ScratchEvent> {
        self.only_for.is_some_and(is_done).then(|| {
            *self = Self::default();
            ScratchEvent::Free
        })
    }

    /// Frees scratch that exceeds a new limit, and tells whether it did.
    pub(crate) fn reclaim(&mut self, limit: u64) -> bool {
        let is_too_large = self.size > limit;
        if is_too_large {
            *self = Self::default();
        }
        is_too_large
    }
}

impl Demand {
    /// The needs of a dispatch that has passed its checks, if it uses scratch.
    #[inline]
    pub(crate) fn of(
        loader: &Loader,
        agent: &Agent,
        index: u64,
        dispatch: &hsa_kernel_dispatch_packet_t,
    ) -> Option<Self> {
        let gpu = agent.gpu().filter(|_| dispatch.private_segment_size != 0)?.profile;
        let lanes = loader.kernel(dispatch.kernel_object)?.wavefront_size;
        let (mut groups, mut items) = (1_u64, 1_u64);
        for (grid, workgroup) in [
            (dispatch.grid_size_x, dispatch.workgroup_size_x),
            (dispatch.grid_size_y, dispatch.workgroup_size_y),
            (dispatch.grid_size_z, dispatch.workgroup_size_z),
        ] {
            let workgroup = u64::from(workgroup.max(1));
            groups = groups.saturating_mul(u64::from(grid.max(1)).div_ceil(workgroup));
            items *= workgroup;
        }
        // Each shader engine gets an equal share.
        let groups = groups.min(wave_slots(gpu)).next_multiple_of(gpu.shader_engines.into());
        let waves = groups.saturating_mul(items.div_ceil(lanes.into())).min(wave_slots(gpu));
        Some(Self { index, bytes_per_wave: bytes_per_wave(gpu, dispatch.private_segment_size, lanes), waves })
    }
}

/// How much scratch each GPU's queues may keep between dispatches.
pub(crate) struct ScratchLimits {
    release: Release,
    /// Those that the program has set, by node.
    set: FxHashMap<u32, u64>,
}

impl ScratchLimits {
    pub(crate) fn new(release: Release) -> Self {
        Self { release, set: FxHashMap::default() }
    }

    /// The number of dies of a GPU whose firmware lets scratch be taken from a running queue.
    fn reclaimable_dies(&self, agent: Agent) -> Option<u64> {
        let gpu = agent.gpu()?.profile;
        (self.release >= Release::V6_4 && gpu.is_cdna3_or_4()).then_some(gpu.compute_dies.into())
    }

    pub(crate) fn get(&self, agent: Agent) -> u64 {
        let default =
            self.reclaimable_dies(agent).map_or(KEPT_LIMIT, |dies| dies * RECLAIMABLE_LIMIT_PER_DIE);
        self.set.get(&agent.node).copied().unwrap_or(default)
    }

    pub(crate) fn set(&mut self, agent: Agent, limit: u64) -> Result {
        if self.reclaimable_dies(agent).is_none_or(|dies| limit > dies * APERTURE_PER_DIE) {
            return Err(Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        self.set.insert(agent.node, limit);
        Ok(())
    }
}
