//! The functions that the activity service and HIP tracing put into the table.
//!
//! Each passes the caller's arguments on to the link that was set before it went in. In a forked child there
//! is no session, and they do nothing else.

/// Defines hooks, and `hook` to find them. A body gets the session, and a closure that makes the call unchanged.
macro_rules! hooks {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)? = |$session:ident, $forward:pat_param| $body:expr;)*) => {
        // They may unwind, since a deallocation callback may throw.
        $(unsafe extern "C-unwind" fn $name($($arg: $ty),*) $(-> $ret)? {
            // SAFETY: the link is set, and the arguments are the caller's.
            let forward = || unsafe { crate::core::functions::BELOW_HOOKS.$name($($arg),*) };
            let Some($session) = crate::lifecycle::session::Session::current() else { return forward() };
            let $forward = forward;
            $body
        })*

        pub(super) fn hook(operation: crate::abi::Operation) -> Option<*mut std::ffi::c_void> {
            // Going by `Functions` holds each signature against the API list.
            static HOOKS: crate::abi::Functions = {
                let mut hooks = crate::abi::Functions::NONE;
                $(
                    // SAFETY: the two types differ only in whether Rust expects unwinding.
                    hooks.$name = Some(unsafe {
                        std::mem::transmute::<unsafe extern "C-unwind" fn($($ty),*) $(-> $ret)?, unsafe extern "C" fn($($ty),*) $(-> $ret)?>($name)
                    });
                )*
                hooks
            };
            Some(HOOKS.address(operation)).filter(|address| !address.is_null())
        }
    };
}

mod copies;
mod host;
mod queues;
mod signal_changes;
mod write_index;

use std::ffi::c_void;

use super::completion::relay;
use super::{allocations, code_objects, copy, kernels, loader, queue, signals};
use crate::ActivityKind;
use crate::abi::Operation;
use crate::core::functions::DIRECT;

/// The address of a function's hook, if it has one.
pub(crate) fn hook(operation: Operation) -> Option<*mut c_void> {
    let groups = [copies::hook, host::hook, queues::hook, signal_changes::hook, write_index::hook];
    groups.into_iter().find_map(|hook| hook(operation))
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
        ActivityKind::MemoryCopy => &[signals::FUNCTIONS, relay::FUNCTIONS, copy::FUNCTIONS],
        ActivityKind::MemoryAllocation => &[],
        ActivityKind::CodeObject => &[kernels::FUNCTIONS, loader::FUNCTIONS],
    };
    called.concat().into_iter().find(|&function| !DIRECT.has(function))
}
