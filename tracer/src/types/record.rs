//! What a buffer delivers: calls and device work.

use std::num::NonZeroU64;
use std::sync::Arc;

use crate::{ActivityKind, NodeId, Operation, Stream, StreamId, ThreadId};

/// Names one call or one piece of device work, in every context. It is never reused in a process.
///
/// Threads take ids in blocks, so only the ids of one thread rise with time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CorrelationId(pub(crate) NonZeroU64);

impl CorrelationId {
    /// The id as a number.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0.get()
    }
}

/// Nanoseconds in the runtime's clock, which `HSA_SYSTEM_INFO_TIMESTAMP` reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub u64);

/// When something began and ended. A device's times are as it measured them, even if zero or inverted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// When it began.
    pub start: Timestamp,
    /// When it ended.
    pub end: Timestamp,
}

/// A call that has returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The call's id.
    pub id: CorrelationId,
    /// The traced call in progress on the same thread, such as the iteration whose callback made this one.
    pub parent: Option<CorrelationId>,
    /// The context's [external id](crate::Context::push_external) on the thread, or 0.
    pub external: u64,
    /// The calling thread.
    pub thread: ThreadId,
    /// The function.
    pub operation: Operation,
    /// Taken just around the call, inside any callbacks.
    pub times: Times,
    /// The return value's bits: a status, a signal value or an index. 0 if the function returns nothing.
    /// A HIP call may have [`UNKNOWN_RESULT`](Self::UNKNOWN_RESULT).
    pub result: u64,
}

impl Call {
    /// The result of a HIP call if that cannot be had. No `hipError_t` has these bits.
    pub const UNKNOWN_RESULT: u64 = hsalab_formats::trace::Call::UNKNOWN_STATUS;
}

/// A call that never returned. It is still the parent of what happened in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AbandonedCall {
    /// The call, up to the moment at which it was abandoned. Its result is 0.
    pub call: Call,
    /// Why it never returned.
    pub cause: Abandonment,
}

/// Why a call never returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Abandonment {
    /// Its thread left it by `longjmp`, an exception or `pthread_exit`.
    Unwound,
    /// It was in progress when the process ended. It has no external id.
    ProcessEnded,
}

/// Work that was submitted to a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The work's own id.
    pub id: CorrelationId,
    /// The call that submitted it: such as a doorbell store. It may not have been traced.
    pub parent: CorrelationId,
    /// The context's [external id](crate::Context::push_external) at submission, or 0.
    pub external: u64,
    /// The submitting thread.
    pub thread: ThreadId,
    /// The traced HIP call that caused it.
    pub hip_call: Option<CorrelationId>,
    /// Its HIP stream, if some context is configured with HIP calls.
    pub stream: Option<Stream>,
    /// That stream's identity.
    pub stream_id: Option<StreamId>,
    /// `None` if the work had not finished when its queue, the runtime or the process ended.
    pub times: Option<Times>,
    /// What was done.
    pub work: Work,
}

impl Activity {
    /// The kind of work.
    pub fn kind(&self) -> ActivityKind {
        self.work.kind()
    }
}

/// What a device was asked to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// Run a kernel.
    Dispatch(Dispatch),
    /// Copy memory.
    Copy(MemoryCopy),
    /// Wait for signals.
    Barrier(Barrier),
    /// Allocate memory. The host does this and what follows, and takes their times.
    Allocate(Block),
    /// Free memory.
    Free(Block),
    /// Make a code object's kernels ready to dispatch, by freezing its executable.
    Load(CodeObject),
    /// Destroy a code object's executable.
    Unload(CodeObject),
}

impl Work {
    /// Where the application wrote its packet, if it has one.
    pub fn slot(&self) -> Option<&QueueSlot> {
        match self {
            Self::Dispatch(Dispatch { slot, .. }) | Self::Barrier(Barrier { slot, .. }) => Some(slot),
            _ => None,
        }
    }

    pub(crate) fn kind(&self) -> ActivityKind {
        match self {
            Self::Dispatch(_) => ActivityKind::KernelDispatch,
            Self::Copy(_) => ActivityKind::MemoryCopy,
            Self::Barrier(_) => ActivityKind::Barrier,
            Self::Allocate(_) | Self::Free(_) => ActivityKind::MemoryAllocation,
            Self::Load(_) | Self::Unload(_) => ActivityKind::CodeObject,
        }
    }
}

/// Where the application wrote a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueSlot {
    /// The queue's agent.
    pub agent: NodeId,
    /// `hsa_queue_t::id`.
    pub queue: u64,
    /// How many packets the queue holds.
    pub queue_size: u32,
    /// The packet's write index.
    pub index: u64,
    /// Its place, from 0, among the packets that one doorbell store submitted.
    pub batch_ordinal: u32,
}

/// A kernel dispatch packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatch {
    /// Where the packet was written.
    pub slot: QueueSlot,
    /// What the kernel object was at submission. `None` if no frozen executable had it.
    pub kernel: Option<Arc<Kernel>>,
    /// The packet's kernel object.
    pub kernel_object: u64,
    /// The grid's size in work-items.
    pub grid: [u32; 3],
    /// A workgroup's size in work-items.
    pub workgroup: [u16; 3],
    /// Bytes of LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of scratch for each work-item.
    pub private_segment_size: u32,
    /// What the kernel does, if it is one with which HIP fills or copies memory.
    pub transfer: Option<Transfer>,
}

/// What one of HIP's built-in kernels does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// It sets this many bytes to a pattern.
    Fill(u64),
    /// It copies.
    Copy(MemoryCopy),
}

/// A kernel of a frozen executable.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// Counts from 1 in the order of loading, and is never reused in a process.
    pub id: u64,
    /// The symbol's name, mangled and without `.kd`.
    pub name: String,
    /// The agent for which it was loaded.
    pub agent: NodeId,
    /// The address of its descriptor, by which a packet names it.
    pub object: u64,
    /// How far its first instruction lies from that descriptor, if that could be read.
    pub entry_offset: Option<i64>,
    /// The [handle](CodeObject::handle) of the code object that holds it, if the runtime's loader tells.
    pub code_object: Option<u64>,
    /// The size of its arguments, in bytes.
    pub kernarg_segment_size: u32,
    /// Their alignment, in bytes.
    pub kernarg_segment_alignment: u32,
    /// The bytes of LDS that it declares for each workgroup.
    pub group_segment_size: u32,
    /// The bytes of scratch that it declares for each work-item.
    pub private_segment_size: u32,
    /// The registers that it is given, if its descriptor could be read.
    pub registers: Option<Registers>,
}

impl Kernel {
    /// The name as its author wrote it, or [`name`](Self::name) if that is not mangled. Each call works it out.
    pub fn demangled_name(&self) -> String {
        hsalab_formats::demangle(self.name.as_bytes()).unwrap_or_else(|| self.name.clone())
    }
}

/// How many registers the hardware allocates for a kernel: what it uses, rounded up to whole granules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Registers {
    /// SGPRs for each wavefront.
    pub scalar: u32,
    /// VGPRs for each work-item.
    pub vector: u32,
    /// AGPRs for each work-item.
    pub accumulation: u32,
}

/// A block of memory from a pool or a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The agent that owns the memory, if the runtime tells.
    pub agent: Option<NodeId>,
    /// Where it starts.
    pub address: u64,
    /// The size that was asked for.
    pub bytes: u64,
}

/// A code object of a frozen executable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CodeObject {
    /// Its `hsa_loaded_code_object_t`, which another may get after it is unloaded.
    pub handle: u64,
    /// The agent for which it is loaded.
    pub agent: Option<NodeId>,
    /// Where it came from, as a `file://` or `memory://` URI.
    pub uri: Arc<str>,
    /// Where it is loaded.
    pub address: u64,
    /// Its size once loaded.
    pub bytes: u64,
    /// What to add to an address in its ELF file to get the loaded one.
    pub load_delta: i64,
    /// What it was read from, if the runtime tells.
    pub storage: Option<Storage>,
    /// Its kernels, in the order of their ids.
    pub kernels: Arc<[Arc<Kernel>]>,
}

/// What a [`CodeObject`] was read from. The program may have closed or freed it since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Storage {
    /// The file with this descriptor.
    File(i32),
    /// The program's memory.
    Memory {
        /// Where the ELF image starts.
        address: u64,
        /// Its size.
        bytes: u64,
    },
}

/// An asynchronous copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryCopy {
    /// Between which kinds of agent the bytes moved.
    pub direction: Direction,
    /// The agent that owns the source. If the runtime does not know the memory, the one that the program named.
    pub source: NodeId,
    /// The same for the destination.
    pub destination: NodeId,
    /// Where the bytes came from. For a rectangular copy, the start of the whole array.
    pub source_address: u64,
    /// The same for the destination.
    pub destination_address: u64,
    /// How many bytes moved.
    pub bytes: u64,
    /// The mask of the copy engine, if the application chose one.
    pub engine: Option<u32>,
    /// The extent of a rectangular copy.
    pub rectangle: Option<[u32; 3]>,
}

/// Between which kinds of agent a copy moves bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Direction {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

/// A barrier packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Barrier {
    /// Where the packet was written.
    pub slot: QueueSlot,
    /// What it waits for.
    pub kind: BarrierKind,
}

/// What a barrier waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BarrierKind {
    /// All its signals.
    And,
    /// Any of its signals.
    Or,
    /// A condition on one signal's masked value.
    Value,
}
