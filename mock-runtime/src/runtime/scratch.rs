//! When ROCr would give a queue scratch memory and take it back. Only the sizes are kept, for tools.

use std::collections::BTreeMap;

use hsalab_abi::Release;
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;

use super::handlers::Handler;
use super::{Locked, Runtime};
use crate::api::{Result, Status};
use crate::boundary::caller::Origin;
use crate::boundary::hooks::{self, ScratchEvent};
use crate::os::queue_block::QueueBlock;
use crate::platform::Agent;
use crate::platform::profile::GpuProfile;

/// The most that a queue keeps between dispatches, on a GPU from which it cannot be reclaimed.
const KEPT_LIMIT: u64 = 140 << 20;
/// The same for each die of a GPU from which it can, until the program sets another limit.
const RECLAIMABLE_LIMIT_PER_DIE: u64 = 3 << 30;
const APERTURE_PER_DIE: u64 = 4 << 30;
/// How many waves of a compute unit can use scratch at once.
const WAVES_PER_UNIT: u64 = 32;

/// The limits that the program has set, by node.
pub(super) type Limits = BTreeMap<u32, u64>;

/// What a queue holds.
#[derive(Clone, Copy, Default)]
pub(super) struct Scratch {
    bytes_per_wave: u64,
    size: u64,
    /// The index of the only dispatch that may use it, if it is too large to keep.
    only_for: Option<u64>,
}

/// What a dispatch needs.
#[derive(Clone, Copy)]
pub(super) struct Demand {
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
    pub(super) fn reserved(agent: Agent, bytes_per_item: u32) -> Self {
        let Some(gpu) = agent.gpu().filter(|_| bytes_per_item != u32::MAX) else { return Self::default() };
        let bytes_per_wave = bytes_per_wave(gpu.profile, bytes_per_item, 64);
        Self { bytes_per_wave, size: bytes_per_wave * wave_slots(gpu.profile), only_for: None }
    }
}

impl Runtime {
    /// The needs of a dispatch that has passed its checks, if it uses scratch.
    #[inline]
    pub(super) fn scratch_demand(
        &self,
        agent: Agent,
        index: u64,
        dispatch: &hsa_kernel_dispatch_packet_t,
    ) -> Option<Demand> {
        let gpu = agent.gpu().filter(|_| dispatch.private_segment_size != 0)?.profile;
        let lanes = self.platform.kernel(dispatch.kernel_object)?.wavefront_size;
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
        Some(Demand {
            index,
            bytes_per_wave: bytes_per_wave(gpu, dispatch.private_segment_size, lanes),
            waves,
        })
    }

    /// The number of dies of a GPU whose firmware lets scratch be taken from a running queue.
    fn reclaimable_dies(&self, agent: Agent) -> Option<u64> {
        let gpu = agent.gpu()?.profile;
        (self.machine.rocm >= Release::V6_4 && gpu.isa.contains("gfx94")).then_some(gpu.compute_dies.into())
    }

    fn kept_scratch_limit(&self, agent: Agent) -> u64 {
        let default =
            self.reclaimable_dies(agent).map_or(KEPT_LIMIT, |dies| dies * RECLAIMABLE_LIMIT_PER_DIE);
        self.scratch_limits.get(&agent.node).copied().unwrap_or(default)
    }

    /// Sets how much a GPU's queues may keep, and gives those that held more and have lost it.
    pub(crate) fn limit_scratch(&mut self, agent: Agent, limit: u64) -> Result<Vec<&'static QueueBlock>> {
        if self.reclaimable_dies(agent).is_none_or(|dies| limit > dies * APERTURE_PER_DIE) {
            return Err(Status::HSA_STATUS_ERROR_INVALID_ARGUMENT);
        }
        self.scratch_limits.insert(agent.node, limit);
        let reclaimed = self.queues.by_id.values_mut().filter_map(|queue| {
            let processor =
                queue.processor.as_mut().filter(|processor| processor.agent.node == agent.node)?;
            (processor.scratch.size > limit).then(|| {
                processor.scratch = Scratch::default();
                queue.block
            })
        });
        Ok(reclaimed.collect())
    }
}

impl Locked {
    /// Gives a queue what its next dispatch needs, unless it has that.
    pub(super) fn provide_scratch(&mut self, queue: &'static QueueBlock, demand: Demand) {
        self.release_scratch(queue, |_| true);
        let Some(agent) = self.queues.active(queue.id()).map(|processor| processor.agent) else { return };
        let limit = self.kept_scratch_limit(agent);
        let Some((processor, gpu)) = self.queues.active(queue.id()).zip(agent.gpu()) else { return };
        let Demand { index, bytes_per_wave, waves } = demand;
        if bytes_per_wave <= processor.scratch.bytes_per_wave {
            return;
        }
        // What is kept must serve any grid. What is used once need only serve this one.
        let for_any_grid = bytes_per_wave * wave_slots(gpu.profile);
        let is_used_once = for_any_grid > limit;
        let size = if is_used_once { bytes_per_wave * waves } else { for_any_grid };
        processor.scratch = Scratch { bytes_per_wave, size, only_for: is_used_once.then_some(index) };
        self.tell_tools(queue, ScratchEvent::Allocate { index, size, waves, is_used_once });
    }

    /// Frees scratch that was for one dispatch, if `is_done` holds for that dispatch's index.
    pub(super) fn release_scratch(&mut self, queue: &'static QueueBlock, is_done: impl FnOnce(u64) -> bool) {
        if let Some(processor) = self.queues.active(queue.id())
            && processor.scratch.only_for.is_some_and(is_done)
        {
            processor.scratch = Scratch::default();
            self.tell_tools(queue, ScratchEvent::Free);
        }
    }

    fn tell_tools(&mut self, queue: &'static QueueBlock, event: ScratchEvent) {
        if hooks::are_any_set() {
            self.add_handler(Handler::once(Origin::Tool, move || event.announce(queue)));
        }
    }
}
