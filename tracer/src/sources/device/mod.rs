//! The activity service: timing dispatches, barriers and copies without the application noticing.
//!
//! [`queue`] and [`copy`] see the work as it is submitted, and [`completion`] learns when it ran. Neither adds a packet
//! to the program's queues, and no work waits for a thread of ours.

mod allocations;
mod code_objects;
mod completion;
mod copy;
mod hooks;
mod kernels;
mod loader;
mod locking;
mod queue;
mod registers;
mod ring;
mod signal_filter;
mod signals;
mod submitter;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(crate) use hooks::hook;
pub(crate) use submitter::SubmissionCallback;

use self::completion::Completions;
use self::kernels::Kernels;
use self::locking::{lock, try_lock};
use self::queue::Queues;
use crate::abi::sys::{hsa_agent_t, hsa_status_t};
use crate::core::clock;
use crate::core::failure::report;
use crate::core::route::ContextSet;
use crate::lifecycle::session::Session;
use crate::{ActivityKind, Agent, AgentKind, BlindSpot, NodeId, OperationSet};

const SUCCESS: hsa_status_t = hsa_status_t::HSA_STATUS_SUCCESS;

/// Everything that the activity service knows. It does nothing unless some context has that service.
#[derive(Default)]
pub(crate) struct Devices {
    agents: Mutex<Vec<Agent>>,
    completions: Completions,
    allocations: allocations::Allocations,
    code_objects: code_objects::CodeObjects,
    kernels: Kernels,
    queues: Queues,
    /// Whether the queues may be looked at unasked. It is held during each look, which a shutdown must wait for.
    queues_are_live: Mutex<bool>,
    copy_profiling: copy::Profiling,
    /// How many `hsa_shut_down`s it takes to stop the runtime, which must not happen before we have drained.
    references: AtomicUsize,
    /// Held across `hsa_init` and `hsa_shut_down`, so that `references` follows the runtime's own count.
    starting_or_stopping: Mutex<()>,
    attached: AtomicBool,
    /// What else to hook if HIP is found, which makes some copies with kernels.
    hooks_for_hip: Mutex<OperationSet>,
}

impl Devices {
    /// Prepares to trace the configured kinds of work, and gives the functions that must be hooked for it.
    pub(crate) fn attach(
        &self,
        session: &'static Session,
        configured: &OperationSet,
        agents: &[Agent],
    ) -> OperationSet {
        let kinds = ActivityKind::ALL.iter().copied().filter(|&kind| configured.contains(kind));
        let traceable = kinds.filter(|&kind| {
            let missing = hooks::missing_function(kind);
            if let Some(function) = missing {
                report(format!("cannot trace {kind}: the runtime lacks {function}"));
                session.note_blind_spot(
                    session.configured_for([kind]),
                    BlindSpot::MissingFunction { kind, function },
                    1,
                );
            }
            missing.is_none()
        });
        let hooked: OperationSet = traceable.flat_map(hooks::needed_for).collect();
        *lock(&self.hooks_for_hip) = OperationSet::new();
        if hooked.is_empty() {
            return hooked;
        }
        // Not in `detach`: until a runtime is gone, it may still run the handler of a queue left open.
        self.queues.forget();
        self.copy_profiling
            .set_sees_copies(hooked.contains(crate::abi::Operation::hsa_amd_memory_async_copy));
        self.start();
        *lock(&self.agents) = agents.to_vec();
        self.references.store(1, Ordering::Relaxed);
        self.attached.store(true, Ordering::Release);
        let dispatch = ActivityKind::KernelDispatch;
        if configured.contains(ActivityKind::MemoryCopy) && hooks::missing_function(dispatch).is_none() {
            lock(&self.hooks_for_hip)
                .extend(hooks::needed_for(dispatch).into_iter().filter(|&each| !hooked.contains(each)));
        }
        hooked
    }

    /// The functions that must also be hooked, now that HIP has been found. It gives them only once.
    pub(crate) fn take_hooks_for_hip(&self) -> OperationSet {
        std::mem::take(&mut lock(&self.hooks_for_hip))
    }

    /// Forgets the runtime's handles.
    pub(crate) fn detach(&self, session: &Session) {
        if self.attached.swap(false, Ordering::AcqRel) {
            self.stop(session);
            self.completions.forget();
            self.allocations.forget();
            self.code_objects.forget();
            self.kernels.forget();
            self.copy_profiling.forget();
        }
    }

    /// Records all work that has completed.
    pub(crate) fn collect(&self, session: &Session) {
        self.completions.collect(session);
    }

    /// Does what is needed a few times a second: records completed work, and looks after the queues.
    pub(crate) fn poll(&self, session: &Session) {
        if let Some(_live) = Some(lock(&self.queues_are_live)).filter(|live| **live) {
            self.queues.poll(session);
        }
        self.completions.collect(session);
    }

    /// Records all work, finished or not.
    pub(crate) fn give_up(&self, session: &Session) {
        // Whoever holds the lock is counting too.
        if let Some(_live) = try_lock(&self.queues_are_live).filter(|live| **live) {
            self.queues.count_bypassed(session);
        }
        self.completions.give_up(session);
    }

    fn start(&self) {
        self.completions.start();
        *lock(&self.queues_are_live) = true;
    }

    fn stop(&self, session: &Session) {
        if std::mem::take(&mut *lock(&self.queues_are_live)) {
            self.queues.count_bypassed(session);
        }
        self.completions.stop(session);
    }

    /// How many pieces of work are in flight for contexts that `wanted` accepts.
    pub(crate) fn pending(&self, wanted: impl Fn(ContextSet) -> bool) -> usize {
        self.completions.pending(&wanted)
    }

    /// The first agent that `wanted` accepts.
    fn find_agent(&self, wanted: impl Fn(&Agent) -> bool) -> Option<(NodeId, AgentKind)> {
        lock(&self.agents).iter().find(|agent| wanted(agent)).map(|agent| (agent.node, agent.kind))
    }

    fn agent(&self, handle: hsa_agent_t) -> Option<(NodeId, AgentKind)> {
        self.find_agent(|agent| agent.handle == handle)
    }

    /// The first GPU among these agents, or else any GPU.
    fn gpu_among(&self, nodes: [NodeId; 2]) -> Option<hsa_agent_t> {
        let agents = lock(&self.agents);
        let gpus = || agents.iter().filter(|agent| agent.kind == AgentKind::Gpu);
        let named = nodes.into_iter().find_map(|node| gpus().find(|gpu| gpu.node == node));
        named.or_else(|| gpus().next()).map(|gpu| gpu.handle)
    }

    fn init(&self, forward: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
        let _alone = lock(&self.starting_or_stopping);
        let was_attached = self.attached.load(Ordering::Acquire);
        let status = forward();
        if was_attached && status == SUCCESS {
            self.references.fetch_add(1, Ordering::Relaxed);
        }
        status
    }

    /// Drains before the last shutdown, since a runtime may no longer answer in `OnUnload`.
    fn shut_down(&self, session: &'static Session, forward: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
        let _alone = lock(&self.starting_or_stopping);
        if self.references.load(Ordering::Relaxed) > 1 {
            let status = forward();
            self.references.fetch_sub((status == SUCCESS).into(), Ordering::Relaxed);
            return status;
        }
        self.stop(session);
        // Time may have passed meanwhile, and from ROCm 7.2 this is the last chance to read it for the call's end.
        clock::now();
        let status = forward();
        // An `hsa_init` that raced with the first one was past the table before the hook went in.
        if self.attached.load(Ordering::Acquire) {
            self.start();
        }
        status
    }
}
