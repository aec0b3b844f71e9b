//! Decides which kinds of work can be traced on a runtime, and which functions that takes.

use hsalab_os::loader::LoadedLibrary;

use super::devices::Devices;
use super::hooks;
use crate::core::failure::report;
use crate::core::functions::DIRECT;
use crate::{ActivityKind, Agent, BlindSpot, OperationSet, abi};

/// The functions that must be hooked.
#[derive(Default)]
pub(crate) struct NeededHooks {
    pub(crate) now: OperationSet,
    /// The further ones, once a library is found that makes copies with kernels.
    pub(crate) for_kernel_copies: OperationSet,
}

/// Prepares to trace the configured kinds of work. Each that the runtime cannot serve becomes a blind spot.
pub(crate) fn attach(devices: &Devices, configured: &OperationSet, agents: &[Agent]) -> NeededHooks {
    let (recorder, mut needed) = (devices.tracker.recorder, NeededHooks::default());
    for kind in ActivityKind::ALL.iter().copied().filter(|&kind| configured.contains(kind)) {
        let Some(function) = hooks::missing_function(kind) else {
            needed.now.extend(hooks::needed_for(kind));
            continue;
        };
        report(format!("cannot trace {kind}: the runtime lacks {function}"));
        let spot = BlindSpot::MissingFunction { kind, function };
        recorder.note_blind_spot(recorder.configured_for(&[kind]), spot, 1);
    }
    if needed.now.is_empty() {
        return needed;
    }
    let timed = [ActivityKind::KernelDispatch, ActivityKind::MemoryCopy];
    if timed.iter().any(|&kind| configured.contains(kind)) && does_amds_sdk_make_queues() {
        report(format!("cannot follow {}", BlindSpot::AnotherProfiler));
        recorder.note_blind_spot(recorder.configured_for(&timed), BlindSpot::AnotherProfiler, 1);
    }
    let sees_copies = needed.now.contains(abi::Operation::hsa_amd_memory_async_copy);
    devices.tracker.copy_profiling.set_sees_copies(sees_copies);
    devices.attach(agents);
    let dispatch = ActivityKind::KernelDispatch;
    if configured.contains(ActivityKind::MemoryCopy) && hooks::missing_function(dispatch).is_none() {
        let further = hooks::needed_for(dispatch).into_iter().filter(|&each| !needed.now.contains(each));
        needed.for_kernel_copies.extend(further);
    }
    needed
}

/// It does so only for a profiler that is at work. Ours is built on this crate, and so never lies below [`DIRECT`].
fn does_amds_sdk_make_queues() -> bool {
    LoadedLibrary::holding(DIRECT.address(abi::Operation::hsa_queue_create))
        .is_some_and(|library| library.is_sdk())
}
