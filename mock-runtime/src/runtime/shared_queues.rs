//! The queues that ROCr hands to several users: each GPU's cooperative queue, and the pools of counted queues.

use std::collections::BTreeMap;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_amd_queue_priority_t, hsa_queue_t, hsa_queue_type_t};

use super::queues::{Kind, Request, object};
use super::{Locked, Runtime};
use crate::api::{Result, Status};
use crate::boundary::callback::QueueErrorCallback;
use crate::message;
use crate::misuse::Site;
use crate::os::queue_block::{self, QueueBlock};
use crate::platform::Agent;
use crate::platform::profile::limits::{QUEUE_MAX_SIZE, QUEUE_MIN_SIZE};

const POOL_LIMIT: &str = "GPU_MAX_HW_QUEUES";
const COUNTED_SIZE: &str = "HSA_COUNTED_QUEUE_SIZE";

/// How many packets a shared queue holds.
const USUAL_SIZE: u32 = 16_384;

struct Shared {
    block: &'static QueueBlock,
    users: u32,
}

pub(crate) struct SharedQueues {
    /// By node.
    cooperative: BTreeMap<u32, Shared>,
    /// By node and priority. A queue stays in its pool until the shutdown.
    pools: BTreeMap<(u32, u32), Vec<Shared>>,
    /// The handles of counted queues that have not been released, by address.
    handles: BTreeMap<usize, &'static QueueBlock>,
    acquired: u64,
    pool_limit: u32,
    counted_size: u32,
}

/// A number from the environment. As in ROCr, other text counts as 0.
fn setting(name: &str, default: u32) -> u32 {
    let text = std::env::var_os(name).filter(|text| !text.is_empty());
    text.map_or(default, |text| text.to_string_lossy().trim().parse().unwrap_or(0))
}

impl SharedQueues {
    pub(super) fn new() -> Self {
        Self {
            cooperative: BTreeMap::new(),
            pools: BTreeMap::new(),
            handles: BTreeMap::new(),
            acquired: 0,
            pool_limit: setting(POOL_LIMIT, 4),
            counted_size: setting(COUNTED_SIZE, USUAL_SIZE),
        }
    }

    /// How many handles a counted queue has. `None` for any other queue.
    pub(crate) fn use_count(&mut self, queue: &QueueBlock) -> Option<u32> {
        self.pooled(queue).map(|shared| shared.users)
    }

    fn pooled(&mut self, queue: &QueueBlock) -> Option<&mut Shared> {
        self.pools.values_mut().flatten().find(|shared| std::ptr::eq(shared.block, queue))
    }

    fn check_settings(&self) -> Result {
        let size = self.counted_size;
        if self.pool_limit == 0 {
            message::say(format_args!("no counted queue can be made: {POOL_LIMIT} must be a number above 0"));
        } else if !size.is_power_of_two() || !(QUEUE_MIN_SIZE..=QUEUE_MAX_SIZE).contains(&size) {
            message::say(format_args!(
                "no counted queue can be made: {COUNTED_SIZE} must be a power of two from {QUEUE_MIN_SIZE} to \
                 {QUEUE_MAX_SIZE}"
            ));
        } else {
            return Ok(());
        }
        Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)
    }
}

impl Drop for SharedQueues {
    fn drop(&mut self) {
        self.handles.values().for_each(|handle| handle.destroy());
    }
}

fn request(size: u32, type_: hsa_queue_type_t, on_error: Option<QueueErrorCallback>) -> Request {
    Request { size, type_: type_.0, kind: Kind::Plain, private_segment_size: 0, on_error }
}

impl Locked {
    /// Gives a GPU's cooperative queue one more user. It is the runtime's own, so no user chooses its size or
    /// hears of its errors.
    pub(crate) fn join_cooperative_queue(&mut self, agent: Agent) -> Result<&'static QueueBlock> {
        self.use_own_queue(agent)?;
        if let Some(shared) = self.shared_queues.cooperative.get_mut(&agent.node) {
            shared.users += 1;
            return Ok(shared.block);
        }
        let size = if self.machine.rocm < Release::V6_3 { QUEUE_MIN_SIZE } else { USUAL_SIZE };
        let block =
            self.create_queue(agent, request(size, hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE, None))?;
        self.shared_queues.cooperative.insert(agent.node, Shared { block, users: 1 });
        self.announce_queue(block, agent)?;
        Ok(block)
    }

    /// Makes a new handle on a queue of a pool: on a new queue while the pool has room, even if another is idle, and
    /// then on the first of those with the fewest users.
    pub(crate) fn acquire_counted_queue(
        &mut self,
        agent: Agent,
        priority: hsa_amd_queue_priority_t,
        on_error: Option<QueueErrorCallback>,
    ) -> Result<&'static QueueBlock> {
        self.shared_queues.check_settings()?;
        self.use_own_queue(agent)?;
        let key = (agent.node, priority.0);
        let SharedQueues { pool_limit, counted_size, .. } = self.shared_queues;
        if self.shared_queues.pools.get(&key).map_or(0, Vec::len) < pool_limit as usize {
            let request = request(counted_size, hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI, on_error);
            let block = self.create_queue(agent, request)?;
            block.set_profiled(true);
            object(block.handle()).make_internal();
            self.shared_queues.pools.entry(key).or_default().push(Shared { block, users: 0 });
            let newest = self.shared_queues.pools[&key].len() - 1;
            return self.shared_queues.add_handle(key, newest);
        }
        let pool = self.shared_queues.pools[&key].iter().enumerate();
        let least_used = pool.min_by_key(|(_, shared)| shared.users).map_or(0, |(position, _)| position);
        self.shared_queues.add_handle(key, least_used)
    }
}

impl SharedQueues {
    fn add_handle(&mut self, pool: (u32, u32), position: usize) -> Result<&'static QueueBlock> {
        let shared = self.pools.get_mut(&pool).and_then(|pool| pool.get_mut(position));
        let room = shared.zip(queue_block::vacant_for_alias(self.acquired));
        let (shared, handle) = room.ok_or(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        handle.create_alias(shared.block);
        object(handle.handle()).created_as(shared.block.id());
        shared.users += 1;
        self.acquired += 1;
        self.handles.insert(handle.handle().addr(), handle);
        Ok(handle)
    }

    /// Ends a counted queue's handle. The queue goes on with its work.
    pub(crate) fn release(&mut self, handle: *const hsa_queue_t) -> Result {
        let Some(queue) = queue_block::find(handle) else {
            let _ = object(handle).refuse_to_destroy();
            return Err(Status::HSA_STATUS_ERROR);
        };
        let alias = self.handles.remove(&handle.addr()).ok_or(Status::HSA_STATUS_ERROR)?;
        self.pooled(queue).into_iter().for_each(|shared| shared.users -= 1);
        object(handle).destroyed();
        alias.destroy();
        Ok(())
    }
}

impl Runtime {
    /// Serves `hsa_queue_destroy`, which destroys a cooperative queue only for its last user.
    pub(crate) fn give_up_queue(&mut self, handle: *const hsa_queue_t) -> Result {
        let Some(queue) = queue_block::find(handle) else { return self.destroy_queue(handle) };
        if self.shared_queues.pooled(queue).is_some() {
            message::say(format_args!(
                "{} is refused: queue {} is counted, and ROCr would destroy it for all who share it; call \
                 hsa_amd_counted_queue_release",
                Site::current(),
                queue.id()
            ));
            return Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE);
        }
        let cooperative = &mut self.shared_queues.cooperative;
        if let Some(shared) = cooperative.values_mut().find(|shared| std::ptr::eq(shared.block, queue)) {
            shared.users -= 1;
            if shared.users > 0 {
                return Ok(());
            }
            cooperative.retain(|_, shared| shared.users > 0);
        }
        self.destroy_queue(handle)
    }
}
