//! The steps of an HSA program, taken on a model with fake memory.

use std::sync::Arc;

use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::*;

use super::FakeMemory;
use crate::host_memory::{QueueRef, Ring, SignalMemory};
use crate::platform::Agent;
use crate::platform::loader::Source;
use crate::queues::QueueRequest;
use crate::{Doorbell, Model, SignalId};

/// A gfx90a code object with the kernels `add` and `reverse`. It imports the variable `imported`.
pub const CODE_OBJECT: &[u8] = include_bytes!("../../tests/fixtures/kernels.gfx90a.v4.co");

/// What the application does. Every step must succeed.
pub trait Program {
    fn memory(&self) -> &FakeMemory;

    /// The first GPU.
    fn gpu(&self) -> Agent;

    fn new_signal(&mut self, value: i64) -> SignalId;

    /// Stores to a signal, as `hsa_signal_store_screlease` does.
    fn store(&mut self, signal: SignalId, value: i64);

    /// A profiled queue on the first GPU.
    fn new_queue(&mut self, size: u32) -> QueueRef;

    /// Loads [`CODE_OBJECT`], and gives a dispatch of each of its kernels, with the barrier bit.
    fn load_kernels(&mut self) -> [hsa_kernel_dispatch_packet_t; 2];

    /// Writes a packet to the next slot of a queue, and rings for it.
    fn submit(&mut self, queue: QueueRef, packet: Packet);
}

impl Program for Model<FakeMemory> {
    fn memory(&self) -> &FakeMemory {
        &self.signals.memory
    }

    fn gpu(&self) -> Agent {
        *self.platform.agents().iter().find(|agent| agent.is_gpu()).unwrap()
    }

    fn new_signal(&mut self, value: i64) -> SignalId {
        let signal = self.signals.create(&super::caller(&self.process), value).unwrap();
        self.signals.number(signal);
        signal
    }

    fn store(&mut self, signal: SignalId, value: i64) {
        self.memory().store(signal, value);
        self.signal_changed(signal);
    }

    fn new_queue(&mut self, size: u32) -> QueueRef {
        let (process, request) =
            (self.process.clone(), QueueRequest::plain(size, hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI));
        let queue = self.create_queue(&super::caller(&process), self.gpu(), request).unwrap();
        self.queues.get(queue.id).unwrap().ring.set_profiled(true);
        queue
    }

    fn load_kernels(&mut self) -> [hsa_kernel_dispatch_packet_t; 2] {
        let scope = Some(self.gpu().handle);
        let (caller, platform) = (&super::caller(&self.process), &mut self.platform);
        let executable = platform.loader.create(
            caller,
            hsa_profile_t::HSA_PROFILE_FULL,
            hsa_default_float_rounding_mode_t(0),
        );
        platform
            .loader
            .define(caller, executable, scope, b"imported", 0x1000, hsa_variable_segment_t(0))
            .unwrap();
        let source = Arc::new(Source { bytes: CODE_OBJECT.into(), uri: String::new(), original: None });
        platform.load(caller, executable, scope, &source).unwrap();
        let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_KERNEL_DISPATCH).with_barrier();
        let blank = Packet::default().with_header(header).with_setup(1).into();
        ["add.kd", "reverse.kd"].map(|name| {
            let symbol =
                platform.loader.executables.get(caller, executable).unwrap().symbol(scope, name.as_bytes());
            let kernel_object = platform.loader.symbols.get(caller, symbol.unwrap()).unwrap().address;
            hsa_kernel_dispatch_packet_t { kernel_object, workgroup_size_x: 64, grid_size_x: 64, ..blank }
        })
    }

    fn submit(&mut self, queue: QueueRef, packet: Packet) {
        let (process, target) = (self.process.clone(), self.queues.get(queue.id).unwrap());
        let index = target.ring.add_write_index(1);
        target.ring.put(index, packet);
        self.memory().store(target.doorbell, index as i64);
        assert_eq!(self.ring_doorbell(&super::caller(&process), queue.id), Doorbell::Done);
    }
}

/// A barrier-AND packet with the barrier bit, which waits for up to five signals.
pub fn barrier(memory: &FakeMemory, after: &[SignalId], completion: SignalId) -> Packet {
    let dep_signal =
        std::array::from_fn(|slot| after.get(slot).map(|&it| memory.signal_handle(it)).unwrap_or_default());
    let fields = hsa_barrier_and_packet_t {
        dep_signal,
        completion_signal: memory.signal_handle(completion),
        ..Default::default()
    };
    Packet::from(fields)
        .with_header(Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier())
}
