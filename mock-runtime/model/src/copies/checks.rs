//! The misuse checks on copies and fills.

use hsalab_mock_config::Misuse;

use crate::misuse::Caller;
use crate::platform::memory::Block;
use crate::platform::{Agent, Platform};

/// The bytes that a call reads or writes.
#[derive(Clone, Copy)]
pub struct Access {
    verb: &'static str,
    pub(super) address: usize,
    bytes: usize,
}

impl Access {
    pub fn read(address: usize, bytes: usize) -> Self {
        Self { verb: "reads", address, bytes }
    }

    pub fn write(address: usize, bytes: usize) -> Self {
        Self { verb: "writes", address, bytes }
    }
}

/// Checks that bytes in the runtime's memory lie within the size that was asked for.
pub fn check_bounds(caller: &Caller, platform: &Platform, Access { verb, address, bytes }: Access) {
    let site = caller.site;
    let place = match platform.memory.reachable(address) {
        Some(memory) if memory.was_asked_for(address, bytes) => return,
        Some(memory) => {
            let offset = address - memory.address;
            format!("offset {offset} of {}", platform.describe(memory, caller.reports))
        }
        None if platform.memory.host_address(address, bytes).is_some() => return,
        None if caller.report_if_freed(address, &format_args!("{site} {verb}")) => return,
        None => format!("{address:#x}, outside every allocation"),
    };
    caller.report(Misuse::CopyOutOfBounds, format_args!("{site} {verb} {bytes} bytes at {place}"));
}

/// Checks that the GPU that copies has access to the memory.
pub(super) fn check_access(
    caller: &Caller,
    platform: &Platform,
    gpu: Agent,
    Access { verb, address, .. }: Access,
    memory: Option<&Block>,
) {
    let (memory, remedy) = match memory {
        Some(memory) if memory.gpus.contains(&gpu.handle) => return,
        Some(memory) if memory.is_locked() => {
            (platform.describe(memory, caller.reports), "lock it for that GPU too")
        }
        Some(memory) => (platform.describe(memory, caller.reports), "call hsa_amd_agents_allow_access"),
        // What is wrong with it has been said.
        None if platform.memory.is_in_address_space(address) => return,
        None => ("the program's own memory".to_owned(), "call hsa_amd_memory_lock"),
    };
    let (site, node) = (caller.site, gpu.node);
    let what = format_args!("{site} {verb} {memory}, to which GPU node {node} has no access; {remedy}");
    caller.report(Misuse::CopyWithoutAccess, what);
}
