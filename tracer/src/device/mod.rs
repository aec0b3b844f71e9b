//! The activity service: timing dispatches, barriers and copies without the application noticing.
//!
//! Each piece of work gets a proxy in place of its completion signal. When the proxy falls, the times are read
//! from it and the application's signal is decremented. No packet is added, so work overlaps as it would
//! untraced. A thread of our own watches the proxies: on the runtime's handler thread, an application's handler
//! that waits for a dispatch would wait for ever.

mod allocations;
mod claims;
mod code_objects;
mod completion;
mod copy;
mod hooks;
mod in_flight;
mod kernels;
mod loader;
mod origin;
mod queue;
mod registers;
mod signals;
mod untraced;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(crate) use hooks::hook;
pub(crate) use origin::SubmissionCallback;

use self::completion::Completions;
use self::kernels::Kernels;
pub(crate) use self::queue::LastDoorbell;
use self::queue::Queues;
use crate::abi::sys::{hsa_agent_t, hsa_status_t};
use crate::failure::{lock, report};
use crate::route::ContextSet;
use crate::session::Session;
use crate::{ActivityKind, Agent, AgentKind, NodeId, OperationSet};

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
            missing
                .inspect(|function| report(format!("cannot trace {kind}: the runtime lacks {function}")))
                .is_none()
        });
        let hooked: OperationSet = traceable.flat_map(hooks::needed_for).collect();
        *lock(&self.hooks_for_hip) = OperationSet::new();
        if hooked.is_empty() {
            return hooked;
        }
        if let Err(error) = self.completions.start(session) {
            report(format!("cannot trace device work: {error}"));
            return OperationSet::new();
        }
        // Not in `detach`: until a runtime is gone, it may still run the handler of a queue left open.
        self.queues.forget();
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
            self.completions.stop(session);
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

    /// Records completed work that nobody waits for, and which therefore wakes no thread.
    pub(crate) fn collect_unsignalled(&self, session: &Session) {
        self.completions.collect_unsignalled(session);
    }

    /// Records all work, finished or not.
    pub(crate) fn give_up(&self, session: &Session) {
        self.completions.give_up(session);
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
        self.completions.stop(session);
        let status = forward();
        // An `hsa_init` that raced with the first one was past the table before the hook went in.
        if self.attached.load(Ordering::Acquire)
            && let Err(error) = self.completions.start(session)
        {
            report(format!("cannot trace device work any longer: {error}"));
        }
        status
    }
}
