//! Where kernels find LDS and scratch memory.

/// The high halves of the flat addresses that stand for LDS and for scratch memory.
pub(crate) const LDS_APERTURE: u32 = 0x1_0000;
pub(crate) const SCRATCH_APERTURE: u32 = 0x2_0000;

/// A bit in a buffer descriptor's second word: the words of all lanes are interleaved.
pub(crate) const SWIZZLED: u32 = 1 << 31;
/// A bit in its fourth word: each lane's number is added to its index.
pub(crate) const PER_LANE: u32 = 1 << 23;

/// The descriptor of a wavefront's scratch memory. It starts at 0, since no wavefront sees another's.
pub(crate) const SCRATCH_BUFFER: [u32; 4] = [0, SWIZZLED, u32::MAX, PER_LANE];
