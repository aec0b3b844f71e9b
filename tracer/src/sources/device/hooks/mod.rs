//! The hooks through which device work is traced, and which of them each kind of work needs.

mod copies;
mod host;
mod queues;
mod signal_changes;
mod write_index;

use std::ffi::c_void;

use super::completion::relay;
use super::{allocations, code_objects, copy_profiling, kernels, loader, queue, signals};
use crate::ActivityKind;
use crate::abi::Operation;
use crate::core::functions::DIRECT;

const GROUPS: [fn(Operation) -> Option<*mut c_void>; 5] =
    [copies::hook, host::hook, queues::hook, signal_changes::hook, write_index::hook];

/// The address of a function's hook, if it has one.
pub(crate) fn hook(operation: Operation) -> Option<*mut c_void> {
    GROUPS.into_iter().find_map(|hook| hook(operation))
}

/// The functions to hook for a kind of work. A runtime need not have them all.
pub(super) fn needed_for(kind: ActivityKind) -> Vec<Operation> {
    let of = |groups: &[fn(Operation) -> Option<*mut c_void>]| {
        let is_hooked = |&operation: &Operation| groups.iter().any(|hook| hook(operation).is_some());
        Vec::from_iter(Operation::ALL.iter().copied().filter(is_hooked))
    };
    // A copy that is profiled may write into a signal that it shares with a packet.
    let profiling = vec![Operation::hsa_amd_profiling_async_copy_enable];
    let for_packets =
        || [of(&[queues::hook, write_index::hook, signal_changes::hook]), profiling.clone()].concat();
    let own = match kind {
        ActivityKind::KernelDispatch => [&for_packets(), code_objects::SUBMITTERS].concat(),
        ActivityKind::Barrier => for_packets(),
        ActivityKind::MemoryCopy => of(&[copies::hook, signal_changes::hook]),
        ActivityKind::MemoryAllocation => allocations::SUBMITTERS.to_vec(),
        ActivityKind::CodeObject => code_objects::SUBMITTERS.to_vec(),
        _ => unreachable!("no hooks are listed for {kind}"),
    };
    [&own[..], &[Operation::hsa_init, Operation::hsa_shut_down]].concat()
}

/// A function that tracing a kind of work would call, and that the runtime lacks.
pub(super) fn missing_function(kind: ActivityKind) -> Option<Operation> {
    let called: &[&[Operation]] = match kind {
        ActivityKind::KernelDispatch => {
            &[signals::FUNCTIONS, relay::FUNCTIONS, queue::FUNCTIONS, kernels::FUNCTIONS]
        }
        ActivityKind::Barrier => &[signals::FUNCTIONS, relay::FUNCTIONS, queue::FUNCTIONS],
        ActivityKind::MemoryCopy => &[signals::FUNCTIONS, relay::FUNCTIONS, copy_profiling::FUNCTIONS],
        ActivityKind::MemoryAllocation => &[],
        ActivityKind::CodeObject => &[kernels::FUNCTIONS, loader::FUNCTIONS],
        _ => unreachable!("no functions are listed for {kind}"),
    };
    called.concat().into_iter().find(|&function| !DIRECT.has(function))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_function_has_a_hook_that_hides_another() {
        for &operation in Operation::ALL {
            assert!(GROUPS.iter().filter_map(|hook| hook(operation)).count() <= 1, "{operation}");
        }
    }
}
