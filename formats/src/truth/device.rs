//! Packets and copies, as submitted and as executed.

use super::CallRef;
use crate::{Handle, Name, Nanos, NodeId, QueueId, Span};

numbers! {
    /// Names a copy within one ground-truth file.
    CopyId(u64);
    /// A hash of what a tool must not change about a piece of work. It compares only within one file.
    ///
    /// For a packet that is its type and what it computes or waits for, but not its completion signal, barrier
    /// bit, fences or reserved fields. For a copy it is the addresses and the shape.
    Digest(u64);
}

structures! {
    /// The application submitted a packet.
    pub struct PacketSubmitted {
        /// The queue.
        pub queue: QueueId,
        /// The packet's index in the application's queue.
        pub index: u64,
        /// What it is.
        pub kind: PacketKind,
        /// The same for all the packets that one doorbell submitted.
        pub batch: u64,
        /// When.
        pub time: Nanos,
        /// The call that rang the doorbell, unless the application stored to it directly.
        pub call: Option<CallRef>,
        /// Its completion signal.
        pub completion: Option<Handle>,
        /// The signals that a barrier waits for.
        pub dependencies: Vec<Handle>,
        /// Whether it waits for the packets before it.
        pub barrier_bit: bool,
        /// A dispatch's kernel symbol, without `.kd`.
        pub kernel: Name,
        /// A dispatch's grid, in work-items.
        pub grid: [u32; 3],
        /// A dispatch's workgroup, in work-items.
        pub workgroup: [u32; 3],
        /// A dispatch's LDS per workgroup, in bytes.
        pub lds_size: u32,
        /// A dispatch's scratch memory per work-item, in bytes.
        pub scratch_size: u32,
        /// Another thread was ringing the same doorbell, so its call may as well be said to have submitted it.
        pub raced: bool,
        /// Equal to that of a [`PacketExecuted`] which does the same.
        pub digest: Digest,
        /// A dispatch's kernel object.
        pub kernel_object: Option<Handle>,
        /// The scope of the fence before it.
        pub acquire: FenceScope,
        /// The scope of the fence after it.
        pub release: FenceScope,
    }

    /// Another thread rang a submitted packet's doorbell while the tools had the packet, or another call passed it on.
    /// That counts as [`PacketSubmitted::raced`] does.
    #[derive(Copy)]
    pub struct PacketRaced {
        /// The queue.
        pub queue: QueueId,
        /// The packet's index.
        pub index: u64,
    }

    /// A device finished a packet. The fields from `kind` on describe it as it left the tools.
    #[derive(Copy)]
    pub struct PacketExecuted {
        /// The queue.
        pub queue: QueueId,
        /// The index of the application's packet that it stands for; none if a tool added it.
        pub index: Option<u64>,
        /// The times that the profiling calls return.
        pub span: Span,
        /// What it was.
        pub kind: PacketKind,
        /// Tells which submitted packet it is where `index` cannot: one that a tool repeated, held back or
        /// moved to another queue has no index, and one that it altered has an index and another digest.
        pub digest: Digest,
        /// A dispatch's kernel object. A [`PacketSubmitted`] with the same one has its name.
        pub kernel_object: Option<Handle>,
        /// A dispatch's grid, in work-items.
        pub grid: [u32; 3],
        /// Whether it waited for the packets before it.
        pub barrier_bit: bool,
        /// How many packets, tools' included, had reached this queue's device before it.
        pub arrival: u64,
        /// The scope of the fence before it.
        pub acquire: FenceScope,
        /// The scope of the fence after it.
        pub release: FenceScope,
    }

    /// An asynchronous copy was submitted.
    pub struct CopySubmitted {
        /// Its id.
        pub id: CopyId,
        /// When.
        pub time: Nanos,
        /// The application's call that asked for it; none if it is a tool's own.
        pub call: Option<CallRef>,
        /// The agent whose memory it reads.
        pub source: NodeId,
        /// The agent whose memory it writes.
        pub destination: NodeId,
        /// How much it moves.
        pub bytes: u64,
        /// Its completion signal.
        pub completion: Option<Handle>,
        /// The signals that it waits for.
        pub dependencies: Vec<Handle>,
        /// Of the copy as the application asked for it, or of a tool's own as it is.
        pub digest: Digest,
        /// What the application asked to move, whatever a tool made of it.
        pub requested_bytes: u64,
        /// The signals that the application asked it to wait for, whatever a tool made of them.
        pub requested_dependencies: Vec<Handle>,
    }

    /// A copy finished.
    #[derive(Copy)]
    pub struct CopyExecuted {
        /// Its id.
        pub id: CopyId,
        /// The times that the profiling calls return.
        pub span: Span,
        /// It is a tool's own, and stands for none of the application's.
        pub by_tool: bool,
        /// How much it moved.
        pub bytes: u64,
        /// Of the copy as it ran.
        pub digest: Digest,
    }
}

kinds! {
    /// What a packet is.
    pub enum PacketKind {
        /// A kernel dispatch.
        Dispatch = 1 as "dispatch",
        /// A barrier on all of its signals.
        BarrierAnd = 2 as "barrier-and",
        /// A barrier on any of its signals.
        BarrierOr = 3 as "barrier-or",
        /// A barrier on one signal's value.
        BarrierValue = 4 as "barrier-value",
        /// An agent dispatch, or another vendor packet.
        Other = 5 as "other",
    }

    /// How far a packet's fence makes memory coherent. A later scope includes the earlier ones.
    pub enum FenceScope {
        /// There is no fence.
        None = 1 as "none",
        /// Within the packet's GPU.
        Agent = 2 as "agent",
        /// With the host and all other GPUs.
        System = 3 as "system",
    }
}
