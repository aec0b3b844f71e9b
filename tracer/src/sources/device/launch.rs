//! The usual dispatch, in a form that is quick to note. Its record is made by whoever finds it finished.
//!
//! A *launch* is a dispatch of a program's own kernel that has no completion signal, and that one context wants, with no
//! callback at its submission. A graph submits hundreds at once. So noting one reads no memory that the last record has used,
//! and changes no reference count.

use std::sync::Arc;

use crate::abi::sys::hsa_kernel_dispatch_packet_t;
use crate::types::stream::IdentifiedStream;
use crate::{Activity, CorrelationId, Dispatch, Kernel, QueueSlot, ThreadId, Times, Work};

/// What the launches of one store to a doorbell have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub(super) context: u32,
    pub(super) thread: ThreadId,
    pub(super) external: u64,
    pub(super) parent: CorrelationId,
    pub(super) hip_call: Option<CorrelationId>,
    pub(super) stream: Option<IdentifiedStream>,
}

/// What a record needs of a packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    kernel_object: u64,
    grid: [u32; 3],
    private_segment_size: u32,
    group_segment_size: u32,
    workgroup: [u16; 3],
}

impl Shape {
    #[inline(always)]
    pub(super) fn of(packet: &hsa_kernel_dispatch_packet_t) -> Self {
        Self {
            kernel_object: packet.kernel_object,
            grid: [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z],
            private_segment_size: packet.private_segment_size,
            group_segment_size: packet.group_segment_size,
            workgroup: [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z],
        }
    }

    /// The dispatch of a kernel that neither fills nor copies.
    #[inline(always)]
    pub(super) fn dispatch(self, slot: QueueSlot, kernel: Option<Arc<Kernel>>) -> Dispatch {
        let Self { kernel_object, grid, private_segment_size, group_segment_size, workgroup } = self;
        Dispatch {
            slot,
            kernel,
            kernel_object,
            grid,
            workgroup,
            group_segment_size,
            private_segment_size,
            transfer: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Launch {
    pub(super) origin: Origin,
    pub(super) id: CorrelationId,
    pub(super) slot: QueueSlot,
    pub(super) shape: Shape,
}

impl Launch {
    #[inline(always)]
    pub(super) fn record(&self, kernel: Arc<Kernel>, times: Option<Times>) -> Activity {
        let Origin { thread, external, parent, hip_call, stream, .. } = self.origin;
        let (stream, stream_id) = stream.map(|on| (on.stream, on.id)).unzip();
        let work = Work::Dispatch(self.shape.dispatch(self.slot, Some(kernel)));
        Activity { id: self.id, parent, external, thread, hip_call, stream, stream_id, times, work }
    }
}

/// Keeps the kernels of launches in flight, whose executables the program may destroy before they are recorded.
pub(super) struct HeldKernels(Box<[Held; 1 << u8::BITS]>);

struct Held {
    /// The kernel's, without a look at its memory. No kernel has 0.
    id: u64,
    holders: usize,
    kernel: Option<Arc<Kernel>>,
}

/// One launch's hold on its kernel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hold(u8);

impl Default for HeldKernels {
    fn default() -> Self {
        Self(Box::new([const { Held { id: 0, holders: 0, kernel: None } }; _]))
    }
}

impl HeldKernels {
    /// Holds the kernel that has this id, unless another that is held has its place.
    #[inline(always)]
    pub(super) fn hold(&mut self, id: u64, kernel: &Arc<Kernel>) -> Option<Hold> {
        let held = &mut self.0[usize::from(id as u8)];
        if held.id != id {
            std::hint::cold_path();
            (held.holders == 0).then_some(())?;
            (held.id, held.kernel) = (id, Some(kernel.clone()));
        }
        held.holders += 1;
        Some(Hold(id as u8))
    }

    #[inline]
    pub(super) fn release(&mut self, Hold(place): Hold) -> Arc<Kernel> {
        let held = &mut self.0[usize::from(place)];
        held.holders -= 1;
        held.kernel.clone().expect("a place that is held has a kernel")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NodeId;

    fn kernel(id: u64) -> Arc<Kernel> {
        let (name, object, entry_offset, code_object, registers, size) = Default::default();
        Arc::new(Kernel {
            id,
            name,
            agent: NodeId(1),
            object,
            entry_offset,
            code_object,
            kernarg_segment_size: size,
            kernarg_segment_alignment: size,
            group_segment_size: size,
            private_segment_size: size,
            registers,
        })
    }

    #[test]
    fn a_kernel_keeps_its_place_until_its_last_launch_is_recorded() {
        let mut kernels = HeldKernels::default();
        let holds = [(); 2].map(|()| kernels.hold(3, &kernel(3)).unwrap());
        for hold in holds {
            assert!(kernels.hold(259, &kernel(259)).is_none());
            assert_eq!(kernels.release(hold).id, 3);
        }
        let hold = kernels.hold(259, &kernel(259)).unwrap();
        assert_eq!(kernels.release(hold).id, 259);
    }
}
