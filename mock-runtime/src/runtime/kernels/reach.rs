//! The memory that a kernel may touch. This is all that stands between a wild pointer and the host.

use std::ops::Range;

use hsalab_abi::aql::Packet;
use hsalab_abi::sys::hsa_agent_t;
use hsalab_isa::{Access, Device, Region};

use crate::os::arena::addresses;
use crate::os::{queue_block, signal_block};
use crate::platform::memory::{Block, GRANULE, Memory, Origin};
use crate::sim::SignalId;

/// Compilers widen a load up to its known alignment: a byte to a word, or three words to four.
const WIDENED_LOAD: usize = 16;
/// They make an atomic operation on one or two bytes from one on the word around them.
const WIDENED_ATOMIC: usize = 4;

/// A GPU's view of memory during one slice of a kernel. Its borrows are of the locked runtime, so nothing is
/// freed meanwhile.
pub(super) struct Reach<'a> {
    memory: &'a Memory,
    gpu: hsa_agent_t,
    packet: &'a Packet,
    arguments: usize,
    /// The signals that the kernel may have written, each with its earlier value.
    signals: Vec<(SignalId, i64)>,
}

/// Addresses as the kernel sees them, and the host's address of the first.
struct Window {
    seen: Range<usize>,
    host: usize,
}

impl<'a> Reach<'a> {
    pub(super) fn new(memory: &'a Memory, gpu: hsa_agent_t, packet: &'a Packet, arguments: usize) -> Self {
        Self { memory, gpu, packet, arguments, signals: Vec::new() }
    }

    pub(super) fn changed_signals(self) -> Vec<SignalId> {
        let changed =
            self.signals.into_iter().filter(|&(id, before)| signal_block::block(id).load() != before);
        changed.map(|(id, _)| id).collect()
    }

    /// Locked ranges may overlap, so of several the one that goes furthest is taken.
    fn in_blocks(&self, address: usize, access: Access) -> Option<Window> {
        let window = |block: &Block, start: usize| {
            let seen = start..(start + block.requested).next_multiple_of(self.margin(block, access));
            let is_open = block.gpus.contains(&self.gpu) && seen.contains(&address);
            is_open.then_some(Window { seen, host: block.host_address })
        };
        if let Some(block) = self.memory.reachable(address) {
            return window(block, block.address);
        }
        let locked =
            self.memory.locked_from_below(address).filter_map(|block| window(block, block.host_address));
        locked.max_by_key(|window| window.seen.end)
    }

    /// What the end of a block is rounded up to. That never leaves its last page.
    fn margin(&self, block: &Block, access: Access) -> usize {
        let holds_arguments = || block.host_range(self.arguments, 1).is_some();
        match access {
            Access::Write => 1,
            Access::Atomic => WIDENED_ATOMIC,
            // Scalar loads fetch up to 16 words of arguments and constants, whatever their alignment.
            Access::Read if block.origin == Origin::Loaded || holds_arguments() => GRANULE,
            Access::Read => WIDENED_LOAD,
        }
    }

    /// The packet, queues and signals. Of these a kernel writes only what sending a signal takes.
    fn in_structures(&mut self, address: usize, access: Access) -> Option<Window> {
        let seen = match (signal_block::containing(address), access) {
            (Some(id), Access::Write | Access::Atomic) => {
                let block = signal_block::block(id);
                if self.signals.iter().all(|&(known, _)| known != id) {
                    self.signals.push((id, block.load()));
                }
                block.writable_by_kernels().into_iter().find(|field| field.contains(&address))?
            }
            (Some(id), Access::Read) => addresses(signal_block::block(id)),
            (None, Access::Read) => Some(addresses(self.packet))
                .filter(|packet| packet.contains(&address))
                .or_else(|| queue_block::descriptor_around(address))?,
            (None, Access::Write | Access::Atomic) => return None,
        };
        Some(Window { host: seen.start, seen })
    }
}

impl Device for Reach<'_> {
    fn region(&mut self, address: u64, access: Access) -> Option<Region> {
        let address = usize::try_from(address).ok()?;
        let Window { seen, host } =
            self.in_structures(address, access).or_else(|| self.in_blocks(address, access))?;
        let host = std::ptr::with_exposed_provenance_mut(host);
        // SAFETY: blocks and the packet are borrowed for longer than the call that asks, a program keeps the pages
        // that it has locked, and arenas are never unmapped. The packet is only given out to be read.
        Some(unsafe { Region::new(seen.start as u64, seen.len() as u64, host) })
    }
}
