//! A signal's memory. Clients read and write it directly, so it is laid out as ROCr's is.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};

use hsalab_abi::sys::{amd_signal_kind_t, amd_signal_t, hsa_signal_t};
use hsalab_formats::Span;
use hsalab_mock_model::host_memory::{NotASignal, Stamps};
use hsalab_mock_model::{Nanos, SignalId};
use hsalab_os::pages::Area;

use super::arena::{Arena, addresses};

/// How many signals can exist at once.
pub(crate) const CAPACITY: u32 = 1 << 22;

// SAFETY: a block is made of integers.
static BLOCKS: Arena<SignalBlock, CAPACITY> = unsafe { Arena::new(Area::Signals) };

const USER: i64 = amd_signal_kind_t::AMD_SIGNAL_KIND_USER.0 as i64;
const DOORBELL: i64 = amd_signal_kind_t::AMD_SIGNAL_KIND_DOORBELL.0 as i64;

/// An `amd_signal_t`, and then the fields that ROCr keeps behind it.
#[repr(C, align(64))]
pub(crate) struct SignalBlock {
    kind: AtomicI64,
    value: AtomicI64,
    event_mailbox: AtomicU64,
    event_id: AtomicU64,
    start: AtomicU64,
    end: AtomicU64,
    queue: AtomicU64,
    reserved: AtomicU64,

    engine_start: AtomicU64,
    life: AtomicU32,
    /// Stands in for the hardware register that a doorbell's `value` points to.
    register: AtomicI64,
    /// What `event_mailbox` points to.
    mailbox: AtomicU64,
    engine_end: AtomicU64,
}

const _: () = assert!(
    offset_of!(SignalBlock, start) == offset_of!(amd_signal_t, start_ts)
        && offset_of!(SignalBlock, engine_start) == size_of::<amd_signal_t>()
        && offset_of!(SignalBlock, engine_end) == 96
        && size_of::<SignalBlock>() == 128
);

const LIVE: u32 = 1;
const DESTROYED: u32 = 2;

/// The signal that a handle stands for.
#[inline]
pub(crate) fn find(handle: hsa_signal_t) -> Result<SignalId, NotASignal> {
    if handle.handle == 0 {
        return Err(NotASignal::Null);
    }
    let id = SignalId(BLOCKS.index_of(handle.handle).ok_or(NotASignal::Unknown)?);
    match block(id).life.load(Acquire) {
        LIVE => Ok(id),
        DESTROYED => Err(NotASignal::Destroyed),
        _ => Err(NotASignal::Unknown),
    }
}

/// The live signal in whose memory an address lies.
pub(crate) fn containing(address: usize) -> Option<SignalId> {
    find(block(SignalId(BLOCKS.index_around(address)?)).handle()).ok()
}

#[inline]
pub(crate) fn block(id: SignalId) -> &'static SignalBlock {
    &BLOCKS.blocks()[id.0 as usize]
}

/// Destroys an earlier runtime's signals, which were left usable for threads that it was shut down under.
pub(crate) fn destroy_all() {
    let blocks = BLOCKS.blocks().iter();
    blocks
        .take_while(|block| find(block.handle()) != Err(NotASignal::Unknown))
        .for_each(SignalBlock::destroy);
}

impl SignalBlock {
    pub(crate) fn handle(&self) -> hsa_signal_t {
        hsa_signal_t { handle: std::ptr::from_ref(self).expose_provenance() as u64 }
    }

    pub(crate) fn create(&self, value: i64) {
        for field in [&self.event_mailbox, &self.event_id, &self.start, &self.end, &self.queue] {
            field.store(0, Relaxed);
        }
        self.stamp(Stamps::Engine, Span::default());
        self.kind.store(USER, Relaxed);
        self.value.store(value, Relaxed);
        self.life.store(LIVE, Release);
    }

    /// Marks a signal whose changes raise an interrupt on real hardware.
    pub(crate) fn attach_mailbox(&self, event_id: u32) {
        self.event_mailbox.store(self.mailbox.as_ptr() as u64, Relaxed);
        self.event_id.store(event_id.into(), Relaxed);
    }

    /// The number of its interrupt, or 0 if it raises none.
    pub(crate) fn event_id(&self) -> u32 {
        self.event_id.load(Relaxed) as u32
    }

    /// The fields that a kernel writes to send the signal.
    pub(crate) fn writable_by_kernels(&self) -> [Range<usize>; 2] {
        [addresses(self.value()), addresses(&self.mailbox)]
    }

    pub(crate) fn has_mailbox(&self) -> bool {
        self.event_mailbox.load(Relaxed) != 0
    }

    /// Turns the signal into the hardware doorbell of the queue at an address.
    pub(crate) fn make_doorbell(&self, queue: u64) {
        self.register.store(self.value.swap(self.register.as_ptr() as i64, Relaxed), Relaxed);
        self.queue.store(queue, Relaxed);
        self.kind.store(DOORBELL, Relaxed);
    }

    pub(crate) fn destroy(&self) {
        self.life.store(DESTROYED, Release);
    }

    #[inline]
    pub(crate) fn value(&self) -> &AtomicI64 {
        if self.kind.load(Relaxed) == DOORBELL { &self.register } else { &self.value }
    }

    #[inline]
    pub(crate) fn load(&self) -> i64 {
        self.value().load(SeqCst)
    }

    pub(crate) fn stamp(&self, stamps: Stamps, Span { start, end }: Span) {
        let fields = self.fields(stamps);
        fields.0.store(start.0, Relaxed);
        fields.1.store(end.0, Relaxed);
    }

    pub(crate) fn times(&self, stamps: Stamps) -> (Nanos, Nanos) {
        let (start, end) = self.fields(stamps);
        (Nanos(start.load(Relaxed)), Nanos(end.load(Relaxed)))
    }

    fn fields(&self, stamps: Stamps) -> (&AtomicU64, &AtomicU64) {
        match stamps {
            Stamps::Public => (&self.start, &self.end),
            Stamps::Engine => (&self.engine_start, &self.engine_end),
        }
    }
}
