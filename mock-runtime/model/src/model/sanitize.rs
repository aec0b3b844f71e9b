//! The host's side of what the sanitizer must hear of. Without a sanitizer, these do nothing.

use std::ops::Range;

use hsalab_sanitizer::Direction;

use super::Model;
use crate::host_memory::HostMemory;
use crate::platform::memory::Block;

impl<M: HostMemory> Model<M> {
    /// The host accesses some bytes from the place that `stack` gives.
    pub fn host_touches(
        &mut self,
        bytes: Range<usize>,
        direction: Direction,
        stack: impl FnOnce() -> Vec<usize>,
    ) {
        if let Some(sanitizing) = &mut self.sanitizing {
            sanitizing.host_touches(bytes.start as u64..bytes.end as u64, direction, stack(), &self.platform);
        }
    }

    /// A call copies bytes at once.
    pub fn host_copies(&mut self, from: usize, to: usize, bytes: usize) {
        if let Some(sanitizing) = &mut self.sanitizing {
            sanitizing.host_copies(from, to, bytes, &self.platform);
        }
    }

    /// The block at an address is about to go, if `is_meant` takes it.
    pub(super) fn sanitize_free(&mut self, address: usize, is_meant: impl FnOnce(&Block) -> bool) {
        if let Some(sanitizing) = &mut self.sanitizing
            && let Some(block) = self.platform.memory.block(address).filter(|block| is_meant(block))
        {
            sanitizing.free(block, &self.platform);
        }
    }
}
