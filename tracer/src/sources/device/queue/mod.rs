//! The traced queues, and what happens at their doorbells.
//!
//! A queue stays the plain queue that the program asked for, with a [`shadow`] write index. ROCr's intercept queues
//! overflow buffers and stall when their ring is full, and no cooperative or counted queue can be one. So we make
//! none, and only join one that somebody else has made.

mod claims;
mod directory;
mod intercepted;
mod packets;
mod reservations;
mod shadow;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use self::directory::Directory;
use self::intercepted::Intercepted;
use self::packets::Packets;
use self::shadow::{Nesting, Shadow};
use super::completion::{WorkListId, relay};
use super::{SUCCESS, signal_filter, submitter};
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::core::Store;
use crate::core::failure::contain;
use crate::core::functions::BELOW_HOOKS;
use crate::core::thread;
use crate::sources::device::locking::lock;
use crate::sources::device::tracker::Tracker;
use crate::{ActivityKind, AgentKind, BlindSpot};

/// The functions that ring a doorbell.
pub(super) const DOORBELL_STORES: &[Operation] = &[
    Operation::hsa_signal_store_relaxed,
    Operation::hsa_signal_store_screlease,
    Operation::hsa_signal_silent_store_relaxed,
    Operation::hsa_signal_silent_store_screlease,
];

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] = &[
    Operation::hsa_amd_profiling_set_profiler_enabled,
    Operation::hsa_amd_profiling_get_dispatch_time,
    Operation::hsa_queue_load_read_index_scacquire,
    Operation::hsa_queue_load_write_index_scacquire,
    Operation::hsa_queue_store_write_index_screlease,
];

/// The kinds of work that only a packet can be.
pub(super) const PACKET_KINDS: [ActivityKind; 2] = [ActivityKind::KernelDispatch, ActivityKind::Barrier];

#[derive(Default)]
pub(super) struct Queues {
    /// By doorbell. Its lock is held across each change of the directory.
    owned: Mutex<FxHashMap<hsa_signal_t, Owned>>,
    /// By each handle, and by doorbell.
    directory: Directory<Queue>,
}

struct Owned {
    queue: Arc<Queue>,
    /// One for each time that the program was given the queue. All who ask for a GPU's cooperative queue get the same
    /// handle, and those who share a counted queue get one each.
    handles: Vec<usize>,
}

pub(super) struct Queue {
    id: u64,
    doorbell: hsa_signal_t,
    method: Method,
}

#[allow(clippy::large_enum_variant, reason = "nearly every queue is the large kind")]
enum Method {
    Shadow(Shadow),
    Intercepted(Box<Intercepted>),
}

/// How a queue was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    Intercept,
}

/// What becomes of a queue when its last handle is given back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Release {
    Destroyed,
    /// The runtime keeps it for the next user, and its work goes on.
    Pooled,
}

impl Queues {
    /// Starts to trace a queue, or says in the trace that it cannot.
    ///
    /// # Safety
    /// The runtime must have just given out `handle`, as an AQL queue of `agent`.
    pub(super) unsafe fn add(
        &self,
        handle: *mut hsa_queue_t,
        agent: hsa_agent_t,
        kind: Kind,
        tracker: &'static Tracker,
    ) {
        if relay::is_creating() {
            return;
        }
        // SAFETY: the caller's promise.
        let public = unsafe { &*handle };
        let mut owned = lock(&self.owned);
        let Some(Owned { queue, handles }) = owned.get_mut(&public.doorbell_signal) else {
            // SAFETY: the caller's promise.
            let Some(queue) = (unsafe { Queue::new(handle, agent, kind, tracker) }).map(Arc::new) else {
                return note_untraceable(public, tracker);
            };
            self.directory.insert(handle as u64, Arc::as_ptr(&queue));
            self.directory.insert(queue.doorbell.handle, Arc::as_ptr(&queue));
            signal_filter::add(queue.doorbell);
            owned.insert(queue.doorbell, Owned { queue, handles: vec![handle as usize] });
            return;
        };
        // A tool beneath may have made an intercept queue through the table, and so through us.
        let Method::Shadow(shadow) = &queue.method else { return };
        if !handles.contains(&(handle as usize)) {
            // SAFETY: the handle is removed before it is given back.
            unsafe { shadow.add_handle(handle) };
            self.directory.insert(handle as u64, Arc::as_ptr(queue));
        }
        handles.push(handle as usize);
    }

    /// Lets go of a handle, around the call that gives it back.
    pub(super) fn remove(
        &self,
        handle: *mut hsa_queue_t,
        release: Release,
        tracker: &Tracker,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // Taken out first, since another thread's new queue may get the same addresses at once.
        let Some(queue) = self.take(handle, tracker) else { return forward() };
        let status = forward();
        if status != SUCCESS {
            self.put_back(handle, queue);
        } else if release == Release::Destroyed
            && !lock(&self.owned).values().any(|other| other.queue.id == queue.id)
        {
            tracker.completions.close_list(WorkListId::queue(queue.id), tracker.recorder);
        }
        status
    }

    fn take(&self, handle: *mut hsa_queue_t, tracker: &Tracker) -> Option<Arc<Queue>> {
        let mut owned = lock(&self.owned);
        // SAFETY: no queue is removed while the lock is held.
        let doorbell = unsafe { self.directory.find(handle as u64).as_ref() }?.doorbell;
        let Owned { queue, handles } = owned.get_mut(&doorbell)?;
        handles.swap_remove(handles.iter().position(|&each| each == handle as usize)?);
        let queue = queue.clone();
        if !handles.contains(&(handle as usize)) {
            self.directory.remove(handle as u64);
            queue.shadow().inspect(|shadow| shadow.remove_handle(handle, tracker));
        }
        if handles.is_empty() {
            self.directory.remove(doorbell.handle);
            signal_filter::remove(doorbell);
            owned.remove(&doorbell);
        }
        Some(queue)
    }

    fn put_back(&self, handle: *mut hsa_queue_t, queue: Arc<Queue>) {
        let mut owned = lock(&self.owned);
        let Owned { queue, handles } = owned.entry(queue.doorbell).or_insert_with(|| {
            self.directory.insert(queue.doorbell.handle, Arc::as_ptr(&queue));
            signal_filter::add(queue.doorbell);
            Owned { queue, handles: Vec::new() }
        });
        if !handles.contains(&(handle as usize)) {
            // SAFETY: the runtime has refused to take the handle back.
            queue.shadow().inspect(|shadow| unsafe { shadow.add_handle(handle) });
            self.directory.insert(handle as u64, Arc::as_ptr(queue));
        }
        handles.push(handle as usize);
    }

    /// Forgets the queues that the application left open in an earlier runtime.
    pub(super) fn forget(&self) {
        for (doorbell, Owned { handles, .. }) in lock(&self.owned).drain() {
            handles.into_iter().for_each(|handle| self.directory.remove(handle as u64));
            self.directory.remove(doorbell.handle);
            signal_filter::remove(doorbell);
        }
    }

    /// # Safety
    /// The caller must be using the handle or the doorbell at `address`, so that nobody may destroy its queue.
    #[inline(always)]
    pub(super) unsafe fn find(&self, address: u64) -> Option<&Queue> {
        // SAFETY: the caller's promise.
        unsafe { self.directory.find(address).as_ref() }
    }

    /// The write index that the program sees, if that is not the queue's own.
    ///
    /// # Safety
    /// The caller must be using the handle.
    #[inline(always)]
    pub(super) unsafe fn write_index(&self, handle: *const hsa_queue_t) -> Option<&AtomicU64> {
        // SAFETY: the caller's promise.
        unsafe { Some(self.find(handle as u64)?.shadow()?.write_index(handle)) }
    }

    /// Reserves slots by that index. `change` moves it, and gives the program's answer and the slots that it has taken.
    ///
    /// # Safety
    /// The caller must be using the handle.
    #[inline(always)]
    pub(super) unsafe fn reserve(
        &self,
        handle: *const hsa_queue_t,
        change: impl FnOnce(&AtomicU64) -> (u64, Range<u64>),
    ) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe { Some(self.find(handle as u64)?.shadow()?.reserve(handle, change)) }
    }

    /// Passes on packets that were published after their doorbell. It is called a few times a second.
    pub(super) fn poll(&self, tracker: &Tracker) {
        let is_late = |queue: &&Arc<Queue>| queue.shadow().is_some_and(|shadow| shadow.poll(tracker));
        // Passing a packet on runs a tool's code, so the lock is not held for that.
        let late =
            Vec::from_iter(lock(&self.owned).values().map(|owned| &owned.queue).filter(is_late).cloned());
        for queue in late {
            // SAFETY: only a live queue is rung, and the function is hooked while work is traced.
            let store = |value| unsafe { BELOW_HOOKS.hsa_signal_store_screlease(queue.doorbell, value) };
            queue.shadow().inspect(|shadow| shadow.pass_on_late(tracker, store));
        }
    }

    /// Counts the packets that have reached a device without us.
    pub(super) fn count_bypassed(&self, tracker: &Tracker) {
        let owned = lock(&self.owned);
        owned
            .values()
            .filter_map(|owned| owned.queue.shadow())
            .for_each(|shadow| shadow.count_bypassed(tracker));
    }
}

/// Says in the trace that a new queue's work will be missing.
pub(super) fn note_untraceable(queue: &hsa_queue_t, tracker: &Tracker) {
    tracker.recorder.note_blind_spot(
        tracker.recorder.configured_for(&PACKET_KINDS),
        BlindSpot::UntraceableQueue { queue: queue.id },
        1,
    );
}

impl Queue {
    /// # Safety
    /// As for [`Queues::add`].
    unsafe fn new(
        handle: *mut hsa_queue_t,
        agent: hsa_agent_t,
        kind: Kind,
        tracker: &'static Tracker,
    ) -> Option<Self> {
        let (node, _) = tracker.agents.by_handle(agent).filter(|&(_, kind)| kind == AgentKind::Gpu)?;
        // SAFETY: the caller's promise. The queue is removed before it is destroyed.
        unsafe {
            let (public, packets) = (&*handle, Packets::new(&*handle, agent, node));
            (BELOW_HOOKS.hsa_amd_profiling_set_profiler_enabled(handle, 1) == SUCCESS).then_some(())?;
            let method = match kind {
                Kind::Plain => Method::Shadow(Shadow::new(handle, packets)),
                Kind::Intercept => Method::Intercepted(Intercepted::register(handle, packets, tracker)?),
            };
            Some(Self { id: public.id, doorbell: public.doorbell_signal, method })
        }
    }

    #[inline(always)]
    fn shadow(&self) -> Option<&Shadow> {
        if let Method::Shadow(shadow) = &self.method { Some(shadow) } else { None }
    }

    /// Makes a store of `value` to the queue's doorbell. `forward` takes the value that the device must get.
    #[inline(always)]
    pub(super) fn ring(&self, value: i64, tracker: &Tracker, forward: impl FnOnce(i64)) {
        if Store::may_any_hold_up() {
            let kinds = [ActivityKind::KernelDispatch, ActivityKind::Barrier, ActivityKind::MemoryCopy];
            tracker.recorder.wait_for_room(submitter::wanting_any(kinds));
        }
        thread::with(|local| {
            let was_in_doorbell = local.in_doorbell.replace(true);
            let value = match &self.method {
                Method::Shadow(shadow) => {
                    let nesting = if was_in_doorbell && local.in_tool.get() {
                        Nesting::InSubmissionCallback
                    } else {
                        Nesting::Outermost
                    };
                    contain("the tracer panicked on a packet", || shadow.ring(value, nesting, tracker))
                        .flatten()
                }
                Method::Intercepted(intercepted) => {
                    intercepted.claim_published();
                    Some(value)
                }
            };
            if let Some(value) = value {
                forward(value);
            }
            local.in_doorbell.set(was_in_doorbell);
        });
    }
}
