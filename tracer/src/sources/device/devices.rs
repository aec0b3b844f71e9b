//! The state of device tracing, from a runtime's start to its shutdown.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::SUCCESS;
use super::allocations::Allocations;
use super::code_objects::CodeObjects;
use super::locking::{lock, try_lock};
use super::queue::Queues;
use super::tracker::Tracker;
use crate::Agent;
use crate::abi::sys::hsa_status_t;
use crate::core::clock;
use crate::core::current::Current;
use crate::core::recorder::{Recorder, WorkInFlight};
use crate::core::route::ContextSet;

pub(crate) static CURRENT: Current<Devices> = Current::none();

/// It does nothing unless some context has the activity service.
pub(crate) struct Devices {
    pub(super) tracker: Tracker,
    pub(super) allocations: Allocations,
    pub(super) code_objects: CodeObjects,
    pub(super) queues: Queues,
    /// Whether the queues may be looked at unasked. It is held during each look, which a shutdown must wait for.
    queues_are_live: Mutex<bool>,
    /// How many `hsa_shut_down`s it takes to stop the runtime, which must not happen before we have drained.
    references: AtomicUsize,
    /// Held across `hsa_init` and `hsa_shut_down`, so that `references` follows the runtime's own count.
    starting_or_stopping: Mutex<()>,
    attached: AtomicBool,
}

impl WorkInFlight for Devices {
    fn collect(&self) {
        self.tracker.completions.collect(self.tracker.recorder);
    }

    fn count(&self, wanted: &dyn Fn(ContextSet) -> bool) -> usize {
        self.tracker.completions.pending(wanted)
    }
}

impl Devices {
    pub(crate) fn new(recorder: &'static Recorder) -> Self {
        Self {
            tracker: Tracker::new(recorder),
            allocations: Allocations::default(),
            code_objects: CodeObjects::default(),
            queues: Queues::default(),
            queues_are_live: Mutex::new(false),
            references: AtomicUsize::new(0),
            starting_or_stopping: Mutex::new(()),
            attached: AtomicBool::new(false),
        }
    }

    pub(super) fn attach(&self, agents: &[Agent]) {
        // Not in `detach`: until a runtime is gone, it may still run the handler of a queue left open.
        self.queues.forget();
        self.start();
        self.tracker.agents.set(agents);
        self.references.store(1, Ordering::Relaxed);
        self.attached.store(true, Ordering::Release);
    }

    /// Forgets the runtime's handles.
    pub(crate) fn detach(&self) {
        if self.attached.swap(false, Ordering::AcqRel) {
            self.stop();
            self.tracker.completions.forget();
            self.allocations.forget();
            self.code_objects.forget();
            self.tracker.kernels.forget();
            self.tracker.copy_profiling.forget();
        }
    }

    /// Does what is needed a few times a second: looks after the queues, and records completed work.
    pub(crate) fn poll(&self) {
        if let Some(_live) = Some(lock(&self.queues_are_live)).filter(|live| **live) {
            self.queues.poll(&self.tracker);
        }
        self.collect();
    }

    /// Records all work, finished or not.
    pub(crate) fn give_up(&self) {
        // Whoever holds the lock is counting too.
        if let Some(_live) = try_lock(&self.queues_are_live).filter(|live| **live) {
            self.queues.count_bypassed(&self.tracker);
        }
        self.tracker.completions.give_up(self.tracker.recorder);
    }

    fn start(&self) {
        self.tracker.completions.start();
        *lock(&self.queues_are_live) = true;
    }

    fn stop(&self) {
        if std::mem::take(&mut *lock(&self.queues_are_live)) {
            self.queues.count_bypassed(&self.tracker);
        }
        self.tracker.completions.stop(self.tracker.recorder);
    }

    /// Counts an `hsa_init`, which `forward` makes.
    pub(crate) fn init(&self, forward: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
        let _alone = lock(&self.starting_or_stopping);
        let was_attached = self.attached.load(Ordering::Acquire);
        let status = forward();
        if was_attached && status == SUCCESS {
            self.references.fetch_add(1, Ordering::Relaxed);
        }
        status
    }

    /// Drains before the last `hsa_shut_down`, since a runtime may no longer answer in `OnUnload`.
    pub(crate) fn shut_down(&self, forward: impl FnOnce() -> hsa_status_t) -> hsa_status_t {
        let _alone = lock(&self.starting_or_stopping);
        if self.references.load(Ordering::Relaxed) > 1 {
            let status = forward();
            self.references.fetch_sub((status == SUCCESS).into(), Ordering::Relaxed);
            return status;
        }
        self.stop();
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
