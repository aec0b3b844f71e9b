//! A buffer's options, and the sink that gets its records.

use crate::{AbandonedCall, Activity, BlindSpot, Call, Marker};

/// What happens to a record that finds its buffer full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// The calling or submitting thread waits until the sink has made room.
    #[default]
    Lossless,
    /// The record is dropped, and counted in [`Batch::dropped`]. No thread ever waits for the sink.
    Discard,
}

/// A buffer's size, watermark and policy.
///
/// ```
/// use hsalab_tracer::{BufferOptions, Policy};
///
/// let options = BufferOptions::with_size(1024).watermark(100).policy(Policy::Discard);
/// assert_ne!(options, BufferOptions::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct BufferOptions {
    pub(crate) size: usize,
    pub(crate) watermark: usize,
    pub(crate) policy: Policy,
}

impl BufferOptions {
    /// The largest size.
    pub const MAX_SIZE: usize = hsalab_tracer_config::MAX_BUFFER_SIZE;

    /// A lossless buffer with room for `records` calls of each thread and as many markers and records of device work,
    /// and a watermark of a quarter of that.
    pub const fn with_size(records: usize) -> Self {
        Self { size: records, watermark: records.div_ceil(4), policy: Policy::Lossless }
    }

    /// Delivers whenever a thread, or the devices, have added this many records. Fewer are delivered on a
    /// flush, and otherwise within a second.
    pub const fn watermark(self, records: usize) -> Self {
        Self { watermark: records, ..self }
    }

    /// Sets what happens when the buffer is full.
    pub const fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    pub(crate) fn is_valid(self) -> bool {
        self.size <= Self::MAX_SIZE && (1..=self.size).contains(&self.watermark)
    }
}

impl Default for BufferOptions {
    fn default() -> Self {
        Self::with_size(16384)
    }
}

/// Records on their way to a sink.
///
/// A batch may be of any size. The calls of one thread and context arrive in the order in which they returned, so a nested call comes
/// before its parent. Device work arrives as it is seen to complete, before or after the call that
/// submitted it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Batch<'a> {
    /// Calls that have returned.
    pub calls: &'a [Call],
    /// Calls that never will. In a lossless buffer each comes in its place among its thread's calls.
    pub abandoned: &'a [AbandonedCall],
    /// Device work that has completed, or never will.
    pub activities: &'a [Activity],
    /// Marks, and ranges that have ended. They may come before or after the calls that they hold.
    pub markers: &'a [Marker],
    /// How many records were lost since the last batch: discarded, or of work that could not be timed. Each
    /// meeting with a blind spot counts as one.
    pub dropped: u64,
    /// What the tracer could not follow since the last batch, and how often it met each.
    pub blind_spots: &'a [(BlindSpot, u64)],
}

/// Receives a buffer's records, always on the thread named `hsalab-delivery`.
///
/// Any `FnMut(&Batch)` is a sink. It may call HSA, untraced, and flush, start or stop anything. It must
/// not call `hsa_init` or `hsa_shut_down`, nor wait for a traced thread: those may be waiting for the sink.
///
/// A sink that panics is reported and never called again. That batch and all later ones count as
/// [lost](crate::Flushed::lost), and the total is said on stderr at exit.
///
/// ```
/// use std::io::{BufWriter, Stderr, Write};
///
/// use hsalab_tracer::{Batch, Sink};
///
/// struct Names(BufWriter<Stderr>);
///
/// impl Sink for Names {
///     fn deliver(&mut self, batch: &Batch<'_>) {
///         batch.calls.iter().for_each(|call| _ = writeln!(self.0, "{}", call.operation));
///     }
///
///     fn flush(&mut self) {
///         _ = self.0.flush();
///     }
/// }
/// ```
pub trait Sink: Send + 'static {
    /// Takes a batch, which is never empty.
    fn deliver(&mut self, batch: &Batch<'_>);

    /// Passes on whatever the sink itself has buffered. Runs on every flush and several times a second.
    fn flush(&mut self) {}
}

impl<F: FnMut(&Batch<'_>) + Send + 'static> Sink for F {
    fn deliver(&mut self, batch: &Batch<'_>) {
        self(batch);
    }
}
