//! Work that a device finished.

use super::AgentKind;
use crate::{AgentId, CorrelationId, ExternalId, Handle, KernelId, QueueId, Span, ThreadId};

structures! {
    /// What all device work has in common.
    #[derive(Copy)]
    pub struct Work {
        /// Its own id.
        pub id: CorrelationId,
        /// The call that submitted it, which may itself be unrecorded.
        pub parent: Option<CorrelationId>,
        /// The submitting thread's external id at the time.
        pub external: Option<ExternalId>,
        /// The submitting thread.
        pub thread: ThreadId,
        /// When the device ran it.
        pub span: Span,
        /// The HIP [stream](super::Stream) that it belongs to.
        pub stream: Option<Handle>,
    }

    /// Where the application put a packet.
    #[derive(Copy)]
    pub struct Packet {
        /// The agent that owns the queue.
        pub agent: AgentId,
        /// The queue.
        pub queue: QueueId,
        /// The packet's index in the application's queue.
        pub index: u64,
        /// Its place, from 0, among the packets that one doorbell submitted.
        pub batch_ordinal: u32,
    }

    /// One run of a kernel.
    #[derive(Copy)]
    pub struct Dispatch {
        /// Its ids and times.
        pub work: Work,
        /// Its packet.
        pub packet: Packet,
        /// The kernel that the packet named when it was submitted.
        pub kernel: KernelId,
        /// The grid, in work-items.
        pub grid: [u32; 3],
        /// A workgroup, in work-items.
        pub workgroup: [u32; 3],
        /// LDS per workgroup, in bytes.
        pub lds_size: u32,
        /// Scratch memory per work-item, in bytes.
        pub scratch_size: u32,
    }

    /// One asynchronous copy.
    #[derive(Copy)]
    pub struct Copy {
        /// Its ids and times.
        pub work: Work,
        /// Between which kinds of agent it went.
        pub direction: Direction,
        /// The agent that it read from.
        pub source: AgentId,
        /// The agent that it wrote to.
        pub destination: AgentId,
        /// How much it moved.
        pub bytes: u64,
        /// The copy engine, if the application chose one.
        pub engine: Option<u32>,
        /// The extent of a rectangular copy.
        pub rectangle: Option<[u32; 3]>,
        /// Its packet, if a kernel did the copying.
        pub packet: Option<Packet>,
    }

    /// One barrier packet.
    #[derive(Copy)]
    pub struct Barrier {
        /// Its ids and times.
        pub work: Work,
        /// Its packet.
        pub packet: Packet,
        /// What it waits for.
        pub kind: BarrierKind,
    }

    /// One fill of device memory.
    #[derive(Copy)]
    pub struct Memset {
        /// Its ids and times.
        pub work: Work,
        /// The packet of the kernel that did it.
        pub packet: Packet,
        /// How much it filled.
        pub bytes: u64,
    }
}

kinds! {
    /// Between which kinds of agent a [`Copy`](struct@Copy) went.
    pub enum Direction {
        /// From a CPU to a GPU.
        HostToDevice = 1 as "host-to-device",
        /// From a GPU to a CPU.
        DeviceToHost = 2 as "device-to-host",
        /// Within a GPU or between two.
        DeviceToDevice = 3 as "device-to-device",
        /// Within a CPU or between two.
        HostToHost = 4 as "host-to-host",
    }

    /// What a [`Barrier`] waits for.
    pub enum BarrierKind {
        /// All of its signals.
        And = 1 as "and",
        /// Any of its signals.
        Or = 2 as "or",
        /// A condition on one signal's value.
        Value = 3 as "value",
    }
}

impl Direction {
    /// The direction of a copy between agents of these kinds.
    pub fn between(source: AgentKind, destination: AgentKind) -> Self {
        match (source, destination) {
            (AgentKind::Cpu, AgentKind::Gpu) => Self::HostToDevice,
            (AgentKind::Gpu, AgentKind::Cpu) => Self::DeviceToHost,
            (AgentKind::Gpu, AgentKind::Gpu) => Self::DeviceToDevice,
            (AgentKind::Cpu, AgentKind::Cpu) => Self::HostToHost,
            _ => Self::Unknown,
        }
    }
}

impl Copy {
    /// The agent whose timeline shows this copy: the GPU, or the source if both or neither are.
    pub fn agent(&self) -> AgentId {
        if self.direction == Direction::HostToDevice { self.destination } else { self.source }
    }
}
