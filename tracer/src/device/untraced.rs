//! Queues that cannot be intercepted. Their packets are counted as lost.

use std::collections::HashMap;
use std::sync::Mutex;

use super::origin;
use crate::ActivityKind;
use crate::abi::sys::{hsa_queue_t, hsa_signal_t};
use crate::failure::lock;
use crate::session::Session;
use crate::table::DIRECT;

/// By doorbell.
#[derive(Default)]
pub(super) struct UntracedQueues(Mutex<HashMap<hsa_signal_t, Untraced>>);

struct Untraced {
    address: usize,
    /// The runtime gives the same cooperative queue to all who ask.
    users: usize,
    /// The write index up to which packets are counted.
    counted: u64,
}

impl UntracedQueues {
    /// Adds a user of a queue, and gives its doorbell.
    ///
    /// # Safety
    /// `queue` must be live until it is [removed](Self::remove).
    pub(super) unsafe fn add(&self, queue: *mut hsa_queue_t) -> hsa_signal_t {
        // SAFETY: the caller's promise.
        let (doorbell, counted) =
            unsafe { ((*queue).doorbell_signal, DIRECT.hsa_queue_load_write_index_scacquire(queue)) };
        let unused = Untraced { address: queue as usize, users: 0, counted };
        lock(&self.0).entry(doorbell).or_insert(unused).users += 1;
        doorbell
    }

    /// Takes a user away, and gives the doorbell if the queue is one of these.
    pub(super) fn remove(&self, queue: *mut hsa_queue_t) -> Option<hsa_signal_t> {
        let mut queues = lock(&self.0);
        let (&doorbell, untraced) = queues.iter_mut().find(|(_, each)| each.address == queue as usize)?;
        untraced.users -= 1;
        queues.retain(|_, each| each.users > 0);
        Some(doorbell)
    }

    /// Counts the packets written since the last store, if `signal` is one of the doorbells.
    pub(super) fn count_lost(&self, signal: hsa_signal_t, session: &Session) {
        let mut queues = lock(&self.0);
        let Some(queue) = queues.get_mut(&signal) else { return };
        // SAFETY: the queue is live while it is listed.
        let written = unsafe { DIRECT.hsa_queue_load_write_index_scacquire(queue.address as *const _) };
        let contexts = origin::wanting_any([ActivityKind::KernelDispatch, ActivityKind::Barrier]);
        (queue.counted..written).for_each(|_| session.lose_activity(contexts));
        queue.counted = written;
    }

    pub(super) fn forget(&self) {
        lock(&self.0).clear();
    }
}
