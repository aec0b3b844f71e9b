//! The layout of one thread's part of the journal: a head, a run of calls, and the frames of their details.

use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};

use hsalab_os::file::Pages;

pub(super) const MAGIC: u64 = u64::from_le_bytes(*b"HSALjrn1");

/// The code of a frame of details.
pub(super) const DETAILS: u8 = 7;

/// The most bytes in a slot. Either half then fits in a frame.
pub(super) const LARGEST: usize = 512 << 10;

/// The two halves of what follows the head.
#[derive(Clone, Copy)]
pub(super) enum Half {
    Calls,
    Details,
}

impl Half {
    /// Where it lies in a slot of this size.
    #[inline(always)]
    pub(super) fn extent(self, size: usize) -> Range<usize> {
        match self {
            Self::Calls => size_of::<Head>()..size / 2,
            Self::Details => size / 2..size,
        }
    }
}

/// How far a half is filled: its bytes in the low 32 bits, and its records in the high ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Fill(pub(super) u64);

impl Fill {
    #[inline(always)]
    pub(super) fn bytes(self) -> usize {
        self.0 as u32 as usize
    }

    pub(super) fn records(self) -> u64 {
        self.0 >> 32
    }

    #[inline(always)]
    pub(super) fn with_record(self, bytes: usize) -> Self {
        Self(self.0 + (1 << 32) + bytes as u64)
    }
}

/// What of a half is in use, and what of that is in the trace. It is true after each single store, since the process
/// may be killed at any.
#[repr(C)]
pub(super) struct Marks {
    /// A [`Fill`]. The slot's thread stores it after each record.
    pub(super) filled: AtomicU64,
    /// These bytes are in the trace, or counted as lost.
    saved: AtomicU64,
    /// So are the bytes in the low 32 bits, if the trace has as many chunks as the high ones say.
    saving: AtomicU64,
}

impl Marks {
    /// Notes that the bytes in this range go into the chunk with this number.
    pub(super) fn announce(&self, bytes: Range<usize>, chunk: u32) {
        self.saved.store(bytes.start as u64, Ordering::Release);
        self.saving.store((u64::from(chunk) + 1) << 32 | bytes.end as u64, Ordering::Release);
    }

    pub(super) fn clear(&self) {
        [&self.filled, &self.saving, &self.saved].into_iter().for_each(|it| it.store(0, Ordering::Release));
    }

    /// From the three words as they are in the file, the bytes that a trace of so many chunks lacks.
    pub(super) fn unsaved([filled, saved, saving]: [u64; 3], chunks: u32) -> Range<usize> {
        let start = if saving >> 32 <= chunks.into() { saving as u32 } else { saved as u32 };
        let end = Fill(filled).bytes();
        end.min(start as usize)..end
    }
}

/// The start of a slot.
#[repr(C, align(128))]
pub(super) struct Head {
    /// [`MAGIC`], once the next two are set.
    magic: AtomicU64,
    /// The `created` of the trace's header.
    trace: AtomicU64,
    size: AtomicU64,
    marks: [Marks; 2],
    /// The rest means nothing to a reader. A call may begin below this place in its half.
    pub(super) limit: AtomicU32,
    /// Whether the slot's thread has given it back.
    pub(super) is_returned: AtomicBool,
    /// The end of the last call, once it has.
    pub(super) latest: AtomicU64,
}

/// How many words of the head a reader needs.
pub(super) const HEAD_WORDS: usize = offset_of!(Head, limit) / size_of::<u64>();

impl Head {
    #[inline(always)]
    pub(super) fn marks(&self, half: Half) -> &Marks {
        &self.marks[half as usize]
    }
}

/// A slot's memory. Its thread writes past what is filled, and others read only what is.
#[derive(Debug)]
pub(super) struct Memory {
    pages: Pages,
    pub(super) size: usize,
}

impl Memory {
    /// `pages` must be new, and of this size.
    pub(super) fn new(pages: Pages, size: usize, trace: u64) -> Self {
        let memory = Self { pages, size };
        memory.head().trace.store(trace, Ordering::Relaxed);
        memory.head().size.store(size as u64, Ordering::Relaxed);
        memory.head().magic.store(MAGIC, Ordering::Release);
        memory
    }

    pub(super) fn head(&self) -> &Head {
        // SAFETY: the pages are aligned and large enough, and any bytes that they hold were stored through a head.
        unsafe { self.pages.start().cast().as_ref() }
    }

    pub(super) fn start(&self) -> std::ptr::NonNull<u8> {
        self.pages.start()
    }

    /// What a half holds at this moment. The slot must not be cleared while the bytes are in use.
    pub(super) fn filled(&self, half: Half) -> (Fill, &[u8]) {
        let (fill, extent) =
            (Fill(self.head().marks(half).filled.load(Ordering::Acquire)), half.extent(self.size));
        // SAFETY: the bytes lie in the half, and its thread no longer writes them.
        let bytes = unsafe {
            std::slice::from_raw_parts(
                self.start().add(extent.start).as_ptr(),
                fill.bytes().min(extent.len()),
            )
        };
        (fill, bytes)
    }
}
