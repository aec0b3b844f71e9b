//! The hooks of the runtime's start and stop, and the list of all hooks.

use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;

use super::session;
use crate::abi::Operation;
use crate::abi::sys::hsa_status_t;
use crate::core::functions::{BELOW_HOOKS, BELOW_WRAPPERS};
use crate::sources::hooks::hooks;
use crate::sources::{device, hip, hsa};

hooks! {
    with session::CURRENT;

    fn hsa_init() -> hsa_status_t = |session, forward| {
        let status = session.devices.init(forward);
        session.look_for_hip();
        status
    };

    fn hsa_shut_down() -> hsa_status_t = |session, forward| session.devices.shut_down(forward);
}

/// The address of a function's hook, if it has one.
pub(super) fn find(operation: Operation) -> Option<*mut c_void> {
    [hook, device::hook, hip::stream_callbacks::hook].into_iter().find_map(|hook| hook(operation))
}

/// If `function` is this library's wrapper or hook for an operation, the link through which it forwards.
pub fn link_below(operation: u16, function: *const c_void) -> Option<&'static AtomicPtr<c_void>> {
    let operation = Operation::from_id(operation)?;
    let layers = [(hsa::wrapper(operation), &BELOW_WRAPPERS), (find(operation), &BELOW_HOOKS)];
    let (_, links) = layers.into_iter().find(|(ours, _)| *ours == Some(function.cast_mut()))?;
    Some(links.link(operation))
}
