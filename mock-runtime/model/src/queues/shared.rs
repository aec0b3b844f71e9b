//! The queues that ROCr hands to several users: each GPU's cooperative queue, and the pools of counted queues.

use std::collections::{BTreeMap, BTreeSet};

use super::{OUT_OF_RESOURCES, object};
use crate::host_memory::{QueueMemory, QueueRef};
use crate::misuse::Caller;
use crate::platform::profile::limits::{QUEUE_MAX_SIZE, QUEUE_MIN_SIZE};
use crate::truth::Truth;
use crate::{Result, Status};

/// ROCr's settings for counted queues.
#[derive(Clone, Copy)]
pub struct PoolSettings {
    /// The most queues in one pool.
    pub limit: u32,
    /// How many packets each holds.
    pub size: u32,
}

impl PoolSettings {
    pub const LIMIT_VARIABLE: &str = "GPU_MAX_HW_QUEUES";
    pub const SIZE_VARIABLE: &str = "HSA_COUNTED_QUEUE_SIZE";
    pub const DEFAULT: Self = Self { limit: 4, size: 16_384 };

    /// Says what is wrong with the settings, if no counted queue can be made with them.
    pub fn check(self, truth: &Truth) -> Result {
        if self.limit == 0 {
            let name = Self::LIMIT_VARIABLE;
            truth.say(format_args!("no counted queue can be made: {name} must be a number above 0"));
        } else if !self.size.is_power_of_two() || !(QUEUE_MIN_SIZE..=QUEUE_MAX_SIZE).contains(&self.size) {
            let name = Self::SIZE_VARIABLE;
            truth.say(format_args!(
                "no counted queue can be made: {name} must be a power of two from {QUEUE_MIN_SIZE} to {QUEUE_MAX_SIZE}"
            ));
        } else {
            return Ok(());
        }
        Err(OUT_OF_RESOURCES)
    }
}

struct Shared {
    queue: QueueRef,
    users: u32,
}

/// A GPU's node and a priority.
type PoolKey = (u32, u32);

pub struct SharedQueues<M: QueueMemory> {
    memory: M,
    pub settings: PoolSettings,
    /// By node.
    cooperative: BTreeMap<u32, Shared>,
    /// A queue stays in its pool until the shutdown.
    pools: BTreeMap<PoolKey, Vec<Shared>>,
    /// The handles of counted queues that have not been released.
    aliases: BTreeSet<u64>,
    acquired: u64,
}

impl<M: QueueMemory> SharedQueues<M> {
    pub(crate) fn new(memory: M) -> Self {
        let (cooperative, pools, aliases, acquired) = Default::default();
        Self { memory, settings: PoolSettings::DEFAULT, cooperative, pools, aliases, acquired }
    }

    /// Gives a GPU's cooperative queue one more user, if it has one yet.
    pub fn join_cooperative(&mut self, node: u32) -> Option<QueueRef> {
        let shared = self.cooperative.get_mut(&node)?;
        shared.users += 1;
        Some(shared.queue)
    }

    pub(crate) fn add_cooperative(&mut self, node: u32, queue: QueueRef) {
        self.cooperative.insert(node, Shared { queue, users: 1 });
    }

    /// Takes a user from a queue if it is a cooperative one, and tells whether it has any left.
    pub(crate) fn leave_cooperative(&mut self, queue: QueueRef) -> bool {
        let Some(shared) = self.cooperative.values_mut().find(|shared| shared.queue == queue) else {
            return false;
        };
        shared.users -= 1;
        let has_users = shared.users > 0;
        self.cooperative.retain(|_, shared| shared.users > 0);
        has_users
    }

    /// How many handles a counted queue has. `None` for any other queue.
    pub fn use_count(&mut self, queue: QueueRef) -> Option<u32> {
        self.pooled(queue).map(|shared| shared.users)
    }

    fn pooled(&mut self, queue: QueueRef) -> Option<&mut Shared> {
        self.pools.values_mut().flatten().find(|shared| shared.queue == queue)
    }

    /// The first of a pool's queues with the fewest users, once the pool is full. Until then ROCr makes a new queue for
    /// each user, even if another is idle.
    pub(crate) fn least_used_if_full(&self, key: PoolKey) -> Option<QueueRef> {
        let pool = self.pools.get(&key).filter(|pool| pool.len() >= self.settings.limit as usize)?;
        pool.iter().min_by_key(|shared| shared.users).map(|shared| shared.queue)
    }

    pub(crate) fn add_to_pool(&mut self, key: PoolKey, queue: QueueRef) {
        self.pools.entry(key).or_default().push(Shared { queue, users: 0 });
    }

    /// Makes a new handle on a pool's queue.
    pub(crate) fn acquire(&mut self, caller: &Caller, queue: QueueRef, ring: &M::Ring) -> Result<u64> {
        let alias = self.memory.create_alias(ring, self.acquired).ok_or(OUT_OF_RESOURCES)?;
        caller.created_as(object(alias), queue.id);
        self.pooled(queue).into_iter().for_each(|shared| shared.users += 1);
        self.acquired += 1;
        self.aliases.insert(alias);
        Ok(alias)
    }

    /// Ends a counted queue's handle. The queue goes on with its work.
    pub fn release(&mut self, caller: &Caller, handle: u64) -> Result {
        let Some(queue) = self.memory.find_queue(handle) else {
            let _ = caller.refuse_to_destroy(object(handle));
            return Err(Status::HSA_STATUS_ERROR);
        };
        self.aliases.take(&handle).ok_or(Status::HSA_STATUS_ERROR)?;
        self.pooled(queue).into_iter().for_each(|shared| shared.users -= 1);
        caller.destroyed(object(handle));
        self.memory.destroy_alias(handle);
        Ok(())
    }
}

impl<M: QueueMemory> Drop for SharedQueues<M> {
    fn drop(&mut self) {
        self.aliases.iter().for_each(|&alias| self.memory.destroy_alias(alias));
    }
}
