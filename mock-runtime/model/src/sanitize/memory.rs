//! The runtime's memory, as the sanitizer sees it.

use std::ops::Range;

use hsalab_isa::decode::{Instruction, InstructionSet};
use hsalab_sanitizer::Located;

use crate::inspector::Inspector;
use crate::platform::memory::{Block, BlockKind};
use crate::platform::{GRANULE, Platform};

pub(super) struct Inspected<'a> {
    pub(super) platform: &'a Platform,
    pub(super) inspector: &'a dyn Inspector,
}

impl hsalab_sanitizer::Memory for Inspected<'_> {
    fn locate(&self, address: u64) -> Option<Located> {
        let seen = address as usize;
        match self.platform.memory.block(seen) {
            Some(block) => {
                // Only the runtime's own allocations on a GPU start out unwritten.
                let is_gpus = matches!(block.kind, BlockKind::Allocated | BlockKind::Mapped { .. })
                    && block.pool.owner.is_gpu()
                    && (block.is_mapped() || !block.has_shared_pages());
                Some(Located { host: block.host_range(seen, 1)? as u64, is_system: !is_gpus })
            }
            None => {
                self.platform.memory.svm.holding(seen).map(|_| Located { host: address, is_system: true })
            }
        }
    }

    fn is_untouched(&self, host_page: u64) -> bool {
        self.inspector.is_untouched(host_page as usize)
    }

    fn read(&self, host: u64, into: &mut [u8]) {
        self.inspector.read(host as usize, into);
    }

    fn instruction(&self, address: u64) -> Option<Instruction> {
        let code = self.platform.loader.code_at(address as usize)?;
        let (offset, mut words) = (address as usize - code.address, [[0; 4]; Instruction::MAX_WORDS]);
        let bytes = words.as_flattened_mut();
        let length = bytes.len().min(code.size - offset);
        self.inspector.read(code.host_copy + offset, &mut bytes[..length]);
        let gpu = self.platform.topology.agents().iter().find_map(|agent| agent.gpu())?;
        Instruction::decode(&words.map(u32::from_le_bytes), InstructionSet::of(gpu.target)?).ok()
    }
}

/// The host's pages that hold some bytes of a block, as far as they hold nothing else and the runtime owns their protection.
pub(super) fn watchable(block: &Block, address: usize, bytes: usize) -> Option<Range<usize>> {
    let (first, end) = (block.host_address, block.host_address + block.size);
    let whole = match block.kind {
        BlockKind::Allocated if !block.has_shared_pages() => first..end.next_multiple_of(GRANULE),
        BlockKind::Locked { .. } => first.next_multiple_of(GRANULE)..end - end % GRANULE,
        _ => return None,
    };
    let start = block.host_range(address, 1)?;
    let last = start.saturating_add(bytes).min(end).next_multiple_of(GRANULE);
    Some((start - start % GRANULE).max(whole.start)..last.min(whole.end)).filter(|pages| !pages.is_empty())
}
