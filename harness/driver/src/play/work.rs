//! Steps that give a device work, or look at what it did.

use hsalab_abi::aql::{self, Header};
use hsalab_abi::sys::*;

use super::resources::{Data, Resources};
use super::ring::Ring;
use super::signal::Signal;
use crate::failure::Failure;
use crate::report::{Fact, Observation};
use crate::report_writer;
use crate::runtime::checked;
use crate::scenario::{BufferId, Command, Gpu, Kernel, Order, Packet, Pattern, Queue, QueueId, SignalId};

impl Resources<'_> {
    pub(super) fn submit(&self, queue: QueueId, packets: &[Packet]) -> Result<(), Failure> {
        let gpu = self.scenario.queues[queue.0].gpu;
        // SAFETY: the packets name this resources's live objects, and validation has checked their number.
        unsafe { self.rings[queue.0].submit(self.runtime, packets, |packet| self.encode(gpu, packet)) }
    }

    pub(super) fn use_new_queue(&self) -> Result<(), Failure> {
        let (queue_type, producer) = Default::default();
        let queue = Queue { gpu: Gpu(0), slots: 64, queue_type, producer };
        let ring = Ring::create(self.runtime, QueueId(self.rings.len()), self.gpu(queue.gpu), &queue)?;
        let done = Signal::create(self.runtime, 1)?;
        let encode = |packet: &Packet| {
            let mut encoded = self.encode(Gpu(0), packet);
            encoded.set_completion_signal(done.handle);
            encoded
        };
        // SAFETY: the one packet names nothing but a live signal.
        unsafe { ring.submit(self.runtime, &[Packet::after_all([])], encode) }?;
        done.wait_until(0)?;
        ring.destroy(self.runtime)?;
        done.destroy()
    }

    fn encode(&self, gpu: Gpu, packet: &Packet) -> aql::Packet {
        let (kind, mut body) = match &packet.command {
            &Command::Dispatch { kernel, data } => {
                (hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH, self.dispatch(gpu, kernel, data))
            }
            Command::BarrierAnd(after) => {
                (hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND, self.barrier(after))
            }
            Command::BarrierOr(after) => (hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_OR, self.barrier(after)),
        };
        if let Some(done) = packet.done {
            body.set_completion_signal(self.handle(done));
        }
        let system = hsa_fence_scope_t::HSA_FENCE_SCOPE_SYSTEM;
        let header = Header::new(kind).with_fences(system, system);
        body.with_header(if packet.order == Order::Ordered { header.with_barrier() } else { header })
    }

    fn dispatch(&self, gpu: Gpu, kernel: Kernel, data: Data) -> aql::Packet {
        const ONE_DIMENSION: u16 = 1;
        let entry = self.modules[&gpu].entries[&kernel];
        aql::Packet::from(hsa_kernel_dispatch_packet_t {
            workgroup_size_x: Kernel::WORKGROUP,
            workgroup_size_y: 1,
            workgroup_size_z: 1,
            grid_size_x: self.elements(data).max(1).next_multiple_of(Kernel::WORKGROUP.into()),
            grid_size_y: 1,
            grid_size_z: 1,
            private_segment_size: entry.private_bytes,
            group_segment_size: entry.group_bytes,
            kernel_object: entry.object,
            kernarg_address: self.arguments[&data].start,
            ..Default::default()
        })
        .with_setup(ONE_DIMENSION)
    }

    /// The body of a barrier-AND or a barrier-OR, which differ only in their headers.
    fn barrier(&self, after: &[SignalId]) -> aql::Packet {
        let mut barrier = hsa_barrier_and_packet_t::default();
        barrier.dep_signal.iter_mut().zip(after).for_each(|(field, &id)| *field = self.handle(id));
        barrier.into()
    }

    pub(super) fn copy(
        &self,
        from: BufferId,
        to: BufferId,
        after: &[SignalId],
        done: SignalId,
    ) -> Result<(), Failure> {
        report_writer::note(|| Fact::Copying {
            bytes: self.buffers[to.0].bytes as u64,
            after: after.into(),
            done,
        });
        let (from, to, done) = (&self.buffers[from.0], &self.buffers[to.0], self.handle(done));
        let after: Vec<_> = after.iter().map(|&id| self.handle(id)).collect();
        // ROCr refuses a list of no dependencies unless it is null.
        let (count, list) = (after.len() as u32, after.first().map_or(std::ptr::null(), |_| after.as_ptr()));
        // SAFETY: the buffers have one size, both agents may use them, and the signals are live.
        unsafe {
            checked!(
                self.runtime,
                hsa_amd_memory_async_copy(
                    to.start, to.owner, from.start, from.owner, to.bytes, count, list, done
                )
            )
        }
    }

    pub(super) fn fill(&self, buffer: BufferId, pattern: Pattern) {
        let memory = &self.buffers[buffer.0];
        // SAFETY: validation has shown that this is host memory, and that nothing else uses it now.
        let bytes = unsafe { std::slice::from_raw_parts_mut(memory.start.cast::<u8>(), memory.bytes) };
        bytes.iter_mut().zip(pattern.bytes()).for_each(|(byte, wanted)| *byte = wanted);
    }

    pub(super) fn verify(&self, buffer: BufferId, pattern: Pattern) -> Result<(), Failure> {
        let memory = &self.buffers[buffer.0];
        // SAFETY: validation has shown that this is host memory, and that nothing writes it now.
        let bytes = unsafe { std::slice::from_raw_parts(memory.start.cast::<u8>(), memory.bytes) };
        if let Some(offset) = bytes.iter().zip(pattern.bytes()).position(|(&byte, wanted)| byte != wanted) {
            return Err(Failure::WrongData { buffer, offset });
        }
        report_writer::observe(Observation::Data(buffer, pattern));
        Ok(())
    }

    pub(super) fn read_dispatch_times(&self, queue: QueueId, signal: SignalId) -> Result<(), Failure> {
        let (gpu, handle) = (self.gpu(self.scenario.queues[queue.0].gpu).handle, self.handle(signal));
        let mut times = hsa_amd_profiling_dispatch_time_t::default();
        // SAFETY: the agent and the signal are live.
        unsafe { checked!(self.runtime, hsa_amd_profiling_get_dispatch_time(gpu, handle, &mut times)) }?;
        report_writer::note(|| Fact::Times { signal, start: times.start, end: times.end });
        Ok(())
    }

    pub(super) fn read_copy_times(&self, signal: SignalId) -> Result<(), Failure> {
        let mut times = hsa_amd_profiling_async_copy_time_t::default();
        // SAFETY: the signal is live.
        unsafe {
            checked!(self.runtime, hsa_amd_profiling_get_async_copy_time(self.handle(signal), &mut times))
        }?;
        report_writer::note(|| Fact::Times { signal, start: times.start, end: times.end });
        Ok(())
    }

    fn handle(&self, id: SignalId) -> hsa_signal_t {
        self.signals[id.0].handle
    }
}
