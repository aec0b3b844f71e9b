//! The traits through which the model reaches memory.
//!
//! A program reads and writes signals, queues and allocations directly, with no call, so they cannot live in the model.
//! The mock implements these traits on real pages, and tests implement them on plain collections.

use std::fmt::{self, Debug};
use std::ops::Range;

use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::{amd_signal_t, hsa_queue_t, hsa_signal_t};
use hsalab_formats::Span;

use crate::events::{SignalId, SignalValues};

/// All the memory that a model shares with its program. Clones refer to the same memory.
pub trait HostMemory: SignalMemory + QueueMemory + Clone {
    /// A new, empty source of addresses for allocations.
    fn address_space(&self) -> Box<dyn AddressSpace>;

    /// Copies bytes between two of the host's addresses. The ranges may overlap.
    fn copy(&self, from: usize, to: usize, bytes: usize);

    /// Exchanges the bytes at two of the host's addresses, one after another.
    fn swap(&self, first: usize, second: usize, bytes: usize);
}

/// The `amd_signal_t` of each signal.
pub trait SignalMemory: SignalValues {
    /// How many signals can exist at once. Ids are below this.
    const CAPACITY: u32;

    fn create_signal(&self, signal: SignalId, value: i64);

    fn destroy_signal(&self, signal: SignalId);

    /// The live signal that a handle stands for.
    fn find_signal(&self, handle: hsa_signal_t) -> Result<SignalId, NotASignal>;

    fn signal_handle(&self, signal: SignalId) -> hsa_signal_t;

    /// Subtracts one from the value, as a device does to a completion signal.
    fn decrement(&self, signal: SignalId);

    /// Leaves the times of a piece of work where the profiling functions read them.
    fn stamp(&self, signal: SignalId, stamps: Stamps, times: Span);

    /// Turns a signal into the hardware doorbell of the queue with this handle.
    fn make_doorbell(&self, signal: SignalId, queue: u64);

    /// Whether more than one of the application's threads is storing to a doorbell at this moment.
    fn is_doorbell_raced(&self, doorbell: SignalId) -> bool;

    /// The live signal in whose memory an address lies, and all of that memory.
    fn signal_around(&self, address: usize) -> Option<(SignalId, Range<usize>)>;

    /// The fields that a kernel writes to send a signal.
    fn writable_by_kernels(&self, signal: SignalId) -> [Range<usize>; 2];

    /// How many signals with consecutive ids lie in one page.
    fn signals_per_page(&self) -> u32;

    /// The page that begins with a signal, to share it by. Once that is dropped, the signal is this process's alone.
    fn signal_page(&self, first: SignalId) -> Box<dyn Mapping>;
}

/// Where a device leaves the times of its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stamps {
    /// `start_ts` and `end_ts` of the `amd_signal_t`.
    Public,
    /// The fields behind it, which DMA engines use.
    Engine,
}

/// Why a handle is not a signal's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotASignal {
    Null,
    Destroyed,
    Unknown,
}

impl fmt::Display for NotASignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "which is the null signal",
            Self::Destroyed => "a signal that has been destroyed",
            Self::Unknown => "which is not a signal",
        })
    }
}

/// The `amd_queue_t` and the packet ring of each queue.
pub trait QueueMemory {
    /// One queue's memory. Dropping it destroys the queue.
    type Ring: Ring;

    /// Makes a queue whose `hsa_queue_t` is `public`, with the address of a new, empty ring.
    fn create_queue(&self, public: hsa_queue_t, compute_units: u32) -> Option<Self::Ring>;

    /// Makes the queue that the device reads behind an intercept queue. [`Ring::mirror`] completes it.
    fn create_device_queue(&self, size: u32) -> Option<Self::Ring>;

    /// Makes a further handle on a queue. `ordinal` counts the aliases made so far.
    fn create_alias(&self, queue: &Self::Ring, ordinal: u64) -> Option<u64>;

    fn destroy_alias(&self, handle: u64);

    /// The live queue that a handle or an alias stands for.
    fn find_queue(&self, handle: u64) -> Option<QueueRef>;

    /// The `amd_queue_t` of the live queue in which an address lies.
    fn queue_around(&self, address: usize) -> Option<Range<usize>>;
}

/// A queue's id and its handle, which is the address of its `hsa_queue_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueRef {
    pub id: u64,
    pub handle: u64,
}

/// One queue's packets and indices. An index is taken modulo the ring's size.
pub trait Ring {
    fn handle(&self) -> u64;

    /// The number of slots, which is a power of two.
    fn size(&self) -> u32;

    fn read_index(&self) -> u64;

    fn set_read_index(&self, index: u64);

    fn write_index(&self) -> u64;

    /// Reserves slots, and gives the index of the first.
    fn add_write_index(&self, slots: u64) -> u64;

    /// The packet at an index, if its producer has published it by writing a valid header.
    fn peek(&self, index: u64) -> Option<Packet>;

    /// Writes and publishes a packet.
    fn put(&self, index: u64, packet: Packet);

    fn set_header(&self, index: u64, header: Header);

    /// Whether completion signals get the times of their packets.
    fn is_profiled(&self) -> bool;

    fn set_profiled(&self, profiled: bool);

    /// Gives a device's queue the id, type and size of the intercept queue in front of it.
    fn mirror(&self, queue: &Self);
}

/// Hands out the addresses of allocations.
pub trait AddressSpace: Debug + Send {
    /// Zeroed pages at a new address, with a gap behind them.
    fn map(&mut self, size: usize, access: HostAccess) -> Option<Box<dyn Mapping>>;

    /// Zeroed pages that can be used only where they are [attached](AddressRange::attach).
    fn map_shareable(&mut self, size: usize) -> Option<Box<dyn Mapping>>;

    /// Addresses to which pages can be attached. `access` holds wherever none are.
    fn reserve(&mut self, placement: Placement, access: HostAccess) -> Option<Box<dyn AddressRange>>;

    /// Whether the process has memory at all of these pages, from here or from anywhere else.
    fn is_mapped(&self, pages: &Range<usize>) -> bool;

    /// Whether the address was handed out here, now or earlier, or lies in a gap.
    fn has_given(&self, address: usize) -> bool;
}

/// The addresses that a program asks to reserve.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub size: usize,
    /// A power of two.
    pub alignment: usize,
    /// Where they start if that is aligned and there is room.
    pub address: Option<usize>,
}

/// Addresses that stay reserved until this and all that is attached to it are dropped.
pub trait AddressRange: Debug + Send {
    fn start(&self) -> usize;

    /// Shows the first bytes of [shareable](AddressSpace::map_shareable) pages at an offset, until the result is dropped.
    fn attach(&self, offset: usize, size: usize, pages: &dyn Mapping) -> Option<Box<dyn Mapping>>;
}

/// What the host may do with a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAccess {
    ReadWrite,
    /// The addresses only stand for other memory.
    None,
}

/// Pages that last until this is dropped.
pub trait Mapping: Debug + Send {
    fn start(&self) -> usize;

    /// The contents, for filling in before anyone else learns the address.
    fn bytes_mut(&mut self) -> &mut [u8];

    /// Lets other processes import the first pages, which keep their bytes and addresses. The handle is good until this is dropped.
    fn export(&mut self, contents: Exported) -> Option<IpcHandle>;

    /// Shows exported pages in place of the first ones, before anyone else learns the address.
    fn import(&mut self, handle: IpcHandle) -> Option<()>;

    /// What it shows, if it has been exported or has imported.
    fn shared_id(&self) -> Option<SharedId>;

    fn is_shared(&self) -> bool {
        self.shared_id().is_some()
    }
}

/// The same in every process that has some shared pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SharedId(pub u64);

/// Names exported pages to every process of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IpcHandle(pub [u32; 8]);

/// What exported pages hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exported {
    Signal,
    /// With its pool's handle, and the size that was asked for.
    Memory {
        pool: u64,
        size: usize,
    },
}

impl Exported {
    pub fn size(self) -> usize {
        match self {
            Self::Signal => size_of::<amd_signal_t>(),
            Self::Memory { size, .. } => size,
        }
    }
}

/// Exported pages, as a process that is about to import them finds them.
#[derive(Clone, Copy, Debug)]
pub struct Export {
    pub handle: IpcHandle,
    pub contents: Exported,
}
