//! HIP's streams.

use std::fmt;
use std::num::NonZeroU32;

use crate::ThreadId;

/// A `hipStream_t`. HIP may give a destroyed stream's to a new one, so tell streams apart by their [`StreamId`].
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
    pub(crate) const PER_THREAD: Self = Self(2);

    /// Which of HIP's kinds of stream it is.
    pub fn kind(self) -> StreamKind {
        match self {
            Self::NULL => StreamKind::Null,
            Self(bits) if u64::from(bits as u32) == Self::PER_THREAD.0 => {
                StreamKind::PerThread(ThreadId((bits >> u32::BITS) as u32))
            }
            _ => StreamKind::Created,
        }
    }

    /// The stream that a handle means on the thread with this id.
    pub(crate) fn meant_by(handle: u64, thread: u32) -> Self {
        match Self(handle) {
            Self::LEGACY => Self::NULL,
            Self::PER_THREAD => Self(u64::from(thread) << u32::BITS | handle),
            stream => stream,
        }
    }
}

/// How a stream came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamKind {
    /// Each device has one, which the null handle and `hipStreamLegacy` name.
    Null,
    /// This thread has one on each device, which `hipStreamPerThread` names.
    PerThread(ThreadId),
    /// The program made it.
    Created,
}

/// Names one stream for the life of its process, whatever its handle is or becomes.
///
/// The null stream of device 0 is 0. The others count from 1, in the order in which they are made or first used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(
    /// One more than the id, so that an optional one fits beside a record's thread.
    NonZeroU32,
);

impl StreamId {
    pub(crate) const FIRST_NULL: Self = Self(NonZeroU32::MIN);

    /// The id as a number.
    #[inline]
    pub const fn get(self) -> u64 {
        self.0.get() as u64 - 1
    }

    /// Becomes the next id, and gives it.
    pub(crate) fn advance(&mut self) -> Self {
        self.0 = self.0.saturating_add(1);
        *self
    }
}

impl fmt::Debug for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StreamId").field(&self.get()).finish()
    }
}

/// A handle, with the stream that it meant at some moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct IdentifiedStream {
    pub(crate) stream: Stream,
    pub(crate) id: StreamId,
}
