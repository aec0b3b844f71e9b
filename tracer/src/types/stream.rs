//! HIP's streams.

/// A `hipStream_t`. HIP may give a destroyed stream's to a new one.
///
/// `hipStreamPerThread` is another stream on each thread, so it has the thread's id in its upper half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stream(pub u64);

impl Stream {
    /// The null stream, of whichever device is current.
    pub const NULL: Self = Self(0);

    /// `hipStreamLegacy`, a second name for the null stream.
    const LEGACY: Self = Self(1);

    /// `hipStreamPerThread`. A real handle is an aligned address, so none has these low bits.
    const PER_THREAD: Self = Self(2);

    /// The stream that a handle means on the thread with this id.
    pub(crate) fn meant_by(handle: u64, thread: u32) -> Self {
        match Self(handle) {
            Self::LEGACY => Self::NULL,
            Self::PER_THREAD => Self(u64::from(thread) << u32::BITS | handle),
            stream => stream,
        }
    }
}
