//! Loads and unloads of code objects.

use std::collections::HashMap;
use std::sync::Mutex;

use super::SUCCESS;
use super::loader::Loader;
use super::submitter::Submitter;
use crate::abi::Operation;
use crate::abi::sys::{hsa_executable_t, hsa_status_t};
use crate::sources::device::locking::lock;
use crate::sources::device::tracker::Tracker;
use crate::{ActivityKind, CodeObject, Work};

/// The functions between which an executable's kernels can be dispatched.
pub(super) const SUBMITTERS: &[Operation] =
    &[Operation::hsa_executable_freeze, Operation::hsa_executable_destroy];

/// The code objects of each frozen executable.
#[derive(Default)]
pub(super) struct CodeObjects(Mutex<HashMap<hsa_executable_t, Vec<CodeObject>>>);

impl CodeObjects {
    /// Freezes an executable through `forward`, and learns its kernels.
    pub(super) fn freeze(
        &self,
        executable: hsa_executable_t,
        tracker: &Tracker,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        let submitter = Submitter::here(SUBMITTERS);
        let (status, times) = submitter.time(ActivityKind::CodeObject, forward);
        if status == SUCCESS {
            let mut objects = Loader::new().code_objects(executable, &tracker.agents);
            let agents = tracker.agents.all();
            tracker.kernels.add(executable, &agents, &mut objects);
            lock(&self.0).insert(executable, objects.clone());
            objects
                .into_iter()
                .for_each(|object| submitter.record_done(Work::Load(object), times, tracker.recorder));
        }
        status
    }

    /// Destroys an executable through `forward`.
    pub(super) fn destroy(
        &self,
        executable: hsa_executable_t,
        tracker: &Tracker,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // Taken out first, since another thread may be given the same handle at once.
        let Some(objects) = lock(&self.0).remove(&executable) else { return forward() };
        let submitter = Submitter::here(SUBMITTERS);
        let (status, times) = submitter.time(ActivityKind::CodeObject, forward);
        if status == SUCCESS {
            objects
                .into_iter()
                .for_each(|object| submitter.record_done(Work::Unload(object), times, tracker.recorder));
        } else {
            lock(&self.0).insert(executable, objects);
        }
        status
    }

    pub(super) fn forget(&self) {
        lock(&self.0).clear();
    }
}
