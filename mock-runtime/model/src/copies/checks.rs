//! The misuse checks on copies and fills.

use hsalab_abi::sys::hsa_access_permission_t as Permission;
use hsalab_mock_config::Misuse;

use crate::misuse::Caller;
use crate::platform::memory::BlockKind;
use crate::platform::{Agent, Platform};

/// The bytes that a call reads or writes.
#[derive(Clone, Copy)]
pub struct Access {
    verb: &'static str,
    pub(super) address: usize,
    pub(super) bytes: usize,
    needs: Permission,
}

impl Access {
    pub fn read(address: usize, bytes: usize) -> Self {
        Self { verb: "reads", address, bytes, needs: Permission::HSA_ACCESS_PERMISSION_RO }
    }

    pub fn write(address: usize, bytes: usize) -> Self {
        Self { verb: "writes", address, bytes, needs: Permission::HSA_ACCESS_PERMISSION_WO }
    }
}

/// Checks that bytes in the runtime's memory lie within the size that was asked for.
pub fn check_bounds(caller: &Caller, platform: &Platform, Access { verb, address, bytes, .. }: Access) {
    let site = caller.site;
    let place = match platform.memory.reachable(address) {
        Some(memory) if memory.was_asked_for(address, bytes) => return,
        Some(memory) if memory.is_mapped() && platform.memory.host_address(address, bytes).is_some() => {
            return;
        }
        Some(memory) => {
            let offset = address - memory.address;
            format!("offset {offset} of {}", platform.describe(memory, caller.reports))
        }
        None if platform.memory.host_address(address, bytes).is_some() => return,
        None if caller.report_if_freed(address, &format_args!("{site} {verb}")) => return,
        None => platform
            .describe_unmapped(address, caller.reports)
            .unwrap_or_else(|| format!("{address:#x}, outside every allocation")),
    };
    caller.report(Misuse::CopyOutOfBounds, format_args!("{site} {verb} {bytes} bytes at {place}"));
}

/// Checks that the GPU that copies has access to the memory.
pub(super) fn check_access(caller: &Caller, platform: &Platform, gpu: Agent, access: Access) {
    let Access { verb, address, bytes, needs } = access;
    let mut blocks = platform.memory.blocks_under(address, bytes).peekable();
    let (memory, remedy) = if blocks.peek().is_some() {
        let Some(block) = blocks.find(|block| !block.allows(gpu.handle, needs)) else { return };
        let remedy = match block.kind {
            BlockKind::Locked { .. } => "lock it for that GPU too",
            BlockKind::Attached(_) => "attach it for that GPU too",
            BlockKind::Mapped { .. } => "call hsa_amd_vmem_set_access",
            BlockKind::Allocated | BlockKind::Loaded => "call hsa_amd_agents_allow_access",
        };
        (format!("{}, {}", platform.describe(block, caller.reports), block.refusal(&gpu)), remedy)
    } else if let Some(first) = platform.memory.svm.holding(address) {
        let mut spans = platform.memory.svm.adjoining(address);
        // The span that ends the access well, or is the first to refuse it.
        let end = address.saturating_add(bytes);
        let refusal =
            match spans.find(|span| !span.attributes.allows(gpu.handle, needs) || span.pages.end >= end) {
                Some(span) if span.attributes.allows(gpu.handle, needs) => return,
                Some(span) => format!("{}, {}", span.name(), span.refusal(gpu.handle, gpu.node)),
                None => format!("past the end of {}", first.name()),
            };
        (refusal, "call hsa_amd_svm_attributes_set")
    } else if platform.memory.is_in_address_space(address) {
        // What is wrong with it has been said.
        return;
    } else {
        let memory = format!("the program's own memory, to which GPU node {} has no access", gpu.node);
        (memory, "call hsa_amd_memory_lock")
    };
    caller.report(Misuse::CopyWithoutAccess, format_args!("{} {verb} {memory}; {remedy}", caller.site));
}
