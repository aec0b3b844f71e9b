//! The memory that a kernel may touch. This is all that stands between a wild pointer and the host.

use std::ops::Range;

use hsalab_abi::aql::Packet;
use hsalab_abi::sys::{hsa_access_permission_t as Permission, hsa_agent_t, hsa_kernel_dispatch_packet_t};
use hsalab_isa::Access;

use crate::events::SignalId;
use crate::host_memory::HostMemory;
use crate::platform::GRANULE;
use crate::platform::memory::{Block, BlockKind, Memory};
use crate::platform::svm::Span;

/// Compilers widen a load up to its known alignment: a byte to a word, or three words to four.
const WIDENED_LOAD: usize = 16;
/// They make an atomic operation on one or two bytes from one on the word around them.
const WIDENED_ATOMIC: usize = 4;
/// A larger window saves the interpreter some look-ups, but takes longer to find.
const MAPPINGS_IN_WINDOW: usize = 16;

fn widening(access: Access) -> usize {
    match access {
        Access::Read => WIDENED_LOAD,
        Access::Write => 1,
        Access::Atomic => WIDENED_ATOMIC,
    }
}

pub(super) fn permission_for(access: Access) -> Permission {
    match access {
        Access::Read => Permission::HSA_ACCESS_PERMISSION_RO,
        Access::Write => Permission::HSA_ACCESS_PERMISSION_WO,
        Access::Atomic => Permission::HSA_ACCESS_PERMISSION_RW,
    }
}

/// A GPU's view of memory during one slice of a kernel. It borrows the model, so nothing is freed meanwhile.
pub struct GpuMemoryView<'a, M> {
    host: &'a M,
    memory: &'a Memory,
    gpu: hsa_agent_t,
    packet: &'a Packet,
    arguments: usize,
    /// The signals that the kernel may have written, each with its earlier value.
    signals: Vec<(SignalId, i64)>,
    /// The pages of SVM that were found to be still mapped.
    checked_pages: Vec<Range<usize>>,
}

/// Addresses as the kernel sees them, and the host's address of the first.
pub struct Window {
    pub seen: Range<usize>,
    pub host: usize,
}

impl<'a, M: HostMemory> GpuMemoryView<'a, M> {
    pub(crate) fn new(host: &'a M, memory: &'a Memory, gpu: hsa_agent_t, packet: &'a Packet) -> Self {
        let arguments = hsa_kernel_dispatch_packet_t::from(*packet).kernarg_address.addr();
        Self { host, memory, gpu, packet, arguments, signals: Vec::new(), checked_pages: Vec::new() }
    }

    /// The range around an address that the kernel may access in this way, if it may access the address at all.
    pub fn window(&mut self, address: usize, access: Access) -> Option<Window> {
        self.in_structures(address, access)
            .or_else(|| self.in_blocks(address, access))
            .or_else(|| self.in_svm(address, access))
    }

    /// The signals whose values the kernel has changed through this view.
    pub fn changed_signals(self) -> Vec<SignalId> {
        let changed = self.signals.into_iter().filter(|&(id, before)| self.host.value(id) != before);
        changed.map(|(id, _)| id).collect()
    }

    /// Locked ranges may overlap, so of several the one that goes furthest is taken.
    fn in_blocks(&self, address: usize, access: Access) -> Option<Window> {
        let window = |block: &Block, start: usize| {
            let seen = start..(start + block.requested).next_multiple_of(self.margin(block, access));
            let is_open = block.gpus.contains(&self.gpu) && seen.contains(&address);
            is_open.then_some(Window { seen, host: block.host_address })
        };
        match self.memory.reachable(address) {
            Some(block) if block.is_mapped() => return self.in_mappings(block, address, access),
            Some(block) => return window(block, block.address),
            None => {}
        }
        let locked =
            self.memory.locked_from_below(address).filter_map(|block| window(block, block.host_address));
        locked.max_by_key(|window| window.seen.end)
    }

    /// One access may span the end of a mapping and the start of the next.
    fn in_mappings(&self, first: &Block, address: usize, access: Access) -> Option<Window> {
        let mappings = self.memory.adjoining_mappings(address).take(MAPPINGS_IN_WINDOW);
        let last = mappings.take_while(|block| block.allows(self.gpu, permission_for(access))).last()?;
        let seen = first.address..(last.address + last.size).next_multiple_of(self.margin(last, access));
        seen.contains(&address).then_some(Window { seen, host: first.host_address })
    }

    fn in_svm(&mut self, address: usize, access: Access) -> Option<Window> {
        let first = self.memory.svm.holding(address)?;
        let mut last = None;
        for span in self.memory.svm.adjoining(address).take(MAPPINGS_IN_WINDOW) {
            let is_joined = last.is_none_or(|last: &Span| {
                last.named.end >= span.pages.start && span.named.start <= span.pages.start
            });
            if !is_joined || !span.attributes.allows(self.gpu, permission_for(access)) {
                break;
            }
            last = Some(span);
        }
        let (pages, named) =
            last.map(|last| (first.pages.start..last.pages.end, first.named.start..last.named.end))?;
        // The C library's own `free` unmaps large blocks without the mock hearing of it.
        if !self.checked_pages.contains(&pages) {
            self.memory.can_be_svm(&pages).then(|| self.checked_pages.push(pages.clone()))?;
        }
        let seen = pages.start.max(named.start)..pages.end.min(named.end.next_multiple_of(widening(access)));
        seen.contains(&address).then_some(Window { host: seen.start, seen })
    }

    /// What the end of a block is rounded up to. That never leaves its last page.
    fn margin(&self, block: &Block, access: Access) -> usize {
        let holds_arguments = || block.host_range(self.arguments, 1).is_some();
        match access {
            // Scalar loads fetch up to 16 words of arguments and constants, whatever their alignment.
            Access::Read if block.kind == BlockKind::Loaded || holds_arguments() => GRANULE,
            _ => widening(access),
        }
    }

    /// The packet, queues and signals. Of these a kernel writes only what sending a signal takes.
    fn in_structures(&mut self, address: usize, access: Access) -> Option<Window> {
        let seen = match (self.host.signal_around(address), access) {
            (Some((id, _)), Access::Write | Access::Atomic) => {
                if self.signals.iter().all(|&(known, _)| known != id) {
                    self.signals.push((id, self.host.value(id)));
                }
                self.host.writable_by_kernels(id).into_iter().find(|field| field.contains(&address))?
            }
            (Some((_, signal)), Access::Read) => signal,
            (None, Access::Read) => {
                let start = std::ptr::from_ref(self.packet).expose_provenance();
                let packet =
                    Some(start..start + size_of::<Packet>()).filter(|packet| packet.contains(&address));
                packet.or_else(|| self.host.queue_around(address))?
            }
            (None, Access::Write | Access::Atomic) => return None,
        };
        Some(Window { host: seen.start, seen })
    }
}
