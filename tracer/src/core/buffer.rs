//! Buffers: where records wait for the delivery thread.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::core::failure::lock;
use crate::lifecycle::session::Session;
use crate::sources::roctx::RawMarker;
use crate::{AbandonedCall, Activity, BlindSpot, Call, Marker, SetupError};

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
    pub const MAX_SIZE: usize = 1 << 24;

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

    pub(crate) fn validate(self) -> Result<Self, SetupError> {
        let Self { size, watermark, .. } = self;
        let valid = size <= Self::MAX_SIZE && (1..=size).contains(&watermark);
        valid.then_some(self).ok_or(SetupError::BufferSize { size, watermark })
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
/// [lost](Flushed::lost), and the total is said on stderr at exit.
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

/// What a flush left behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flushed {
    /// How many pieces of device work, bound for this buffer, have not completed yet.
    pub pending: usize,
    /// How many records the buffer has lost so far: every [`Batch::dropped`], and all that a sink has missed
    /// by panicking.
    pub lost: u64,
    /// Whether a sink asked for the flush, so that completed records are delivered only after it returns.
    pub deferred: bool,
}

/// A handle to a buffer. Any thread may use it at any time.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub(crate) session: &'static Session,
    pub(crate) index: usize,
}

impl Buffer {
    /// Returns once the sink has had every call that has returned and all work that has completed. It does
    /// not wait for work in flight. Called by a sink, it only asks for a delivery after the sink returns.
    pub fn flush(self) -> Flushed {
        self.session.flush(self.index)
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Buffer").field(&self.index).finish()
    }
}

/// The most records of work for which memory is reserved at once. Pages are touched only as they are used.
const RESERVED_ACTIVITIES: usize = 1 << 14;

/// The part of a buffer that all threads share. Calls wait in each thread's own ring instead.
pub(crate) struct Store {
    pub(crate) options: BufferOptions,
    activities: Mutex<Vec<Activity>>,
    /// Whether `activities` fill a lossless buffer. It changes only under their lock.
    holds_up_submissions: AtomicBool,
    markers: Mutex<Vec<RawMarker>>,
    /// Since the last batch.
    dropped: AtomicU64,
    blind_spots: Mutex<Vec<(BlindSpot, u64)>>,
    /// Ever. It includes `forfeited`.
    lost: AtomicU64,
    forfeited: AtomicU64,
    /// Whether a ring has asked for a delivery that has not begun.
    wanted: AtomicBool,
}

/// How many stores hold up submissions. A forked child also counts its parent's.
static HOLDING_UP: AtomicU64 = AtomicU64::new(0);

impl Store {
    pub(crate) fn new(options: BufferOptions) -> Self {
        let (activities, holds_up_submissions, markers, dropped, blind_spots, lost, forfeited, wanted) =
            Default::default();
        Self {
            options,
            activities,
            holds_up_submissions,
            markers,
            dropped,
            blind_spots,
            lost,
            forfeited,
            wanted,
        }
    }

    /// Adds a record, and says whether it reached the watermark. This never waits, since the caller
    /// holds a lock that a flush needs. A lossless buffer grows instead, and holds up the next submission.
    #[inline(always)]
    pub(crate) fn add(&self, activity: impl FnOnce() -> Activity) -> bool {
        let mut activities = lock(&self.activities);
        if activities.capacity() == 0 {
            // Work that is in flight when the buffer fills is still added.
            activities.reserve((2 * self.options.size).min(RESERVED_ACTIVITIES));
        }
        let at_watermark = self.append(&mut activities, activity);
        if self.options.policy == Policy::Lossless
            && activities.len() >= self.options.size
            && !self.holds_up_submissions.swap(true, Ordering::Relaxed)
        {
            HOLDING_UP.fetch_add(1, Ordering::Relaxed);
        }
        at_watermark
    }

    /// As [`add`](Self::add).
    pub(crate) fn add_marker(&self, marker: RawMarker) -> bool {
        self.append(&mut lock(&self.markers), || marker)
    }

    #[inline]
    fn append<T>(&self, records: &mut Vec<T>, record: impl FnOnce() -> T) -> bool {
        if self.options.policy == Policy::Discard && records.len() >= self.options.size {
            self.count_drop();
            return false;
        }
        // Unlike a push, this makes room first, so that the record is made in its place.
        records.extend(std::iter::once_with(record));
        records.len() == self.options.watermark
    }

    pub(crate) fn holds_up_markers(&self) -> bool {
        self.options.policy == Policy::Lossless && lock(&self.markers).len() >= self.options.size
    }

    pub(crate) fn take_markers(&self) -> Vec<RawMarker> {
        std::mem::take(&mut lock(&self.markers))
    }

    #[inline]
    pub(crate) fn holds_up_submissions(&self) -> bool {
        self.holds_up_submissions.load(Ordering::Relaxed)
    }

    /// False if no buffer holds up submissions, as is usual.
    #[inline]
    pub(crate) fn may_any_hold_up() -> bool {
        HOLDING_UP.load(Ordering::Relaxed) != 0
    }

    pub(crate) fn count_drop(&self) {
        self.count_drops(1);
    }

    pub(crate) fn count_drops(&self, records: u64) {
        self.dropped.fetch_add(records, Ordering::Relaxed);
    }

    pub(crate) fn add_blind_spot(&self, spot: BlindSpot, times: u64) {
        let mut spots = lock(&self.blind_spots);
        match spots.iter_mut().find(|(known, _)| *known == spot) {
            Some((_, total)) => *total += times,
            None => spots.push((spot, times)),
        }
    }

    /// Trades the waiting records for an empty vector, whose memory is used again.
    pub(crate) fn take_activities(&self, empty: &mut Vec<Activity>) {
        let mut activities = lock(&self.activities);
        if !activities.is_empty() {
            empty.reserve_exact(activities.capacity());
            std::mem::swap(&mut *activities, empty);
            if self.holds_up_submissions.swap(false, Ordering::Relaxed) {
                HOLDING_UP.fetch_sub(1, Ordering::Relaxed);
            }
        }
    }

    /// What a [`Batch`] has as `dropped` and as `blind_spots`.
    pub(crate) fn take_losses(&self) -> (u64, Vec<(BlindSpot, u64)>) {
        let spots = std::mem::take(&mut *lock(&self.blind_spots));
        let dropped =
            self.dropped.swap(0, Ordering::Relaxed) + spots.iter().map(|(_, times)| times).sum::<u64>();
        self.lost.fetch_add(dropped, Ordering::Relaxed);
        (dropped, spots)
    }

    /// Counts records that a sink has missed by panicking.
    pub(crate) fn forfeit(&self, records: usize) {
        self.forfeited.fetch_add(records as u64, Ordering::Relaxed);
        self.lost.fetch_add(records as u64, Ordering::Relaxed);
    }

    pub(crate) fn forfeited(&self) -> u64 {
        self.forfeited.load(Ordering::Relaxed)
    }

    pub(crate) fn lost(&self) -> u64 {
        self.lost.load(Ordering::Relaxed)
    }

    /// Says whether the caller is the first to want the next delivery, and so must ask for it.
    pub(crate) fn want_delivery(&self) -> bool {
        !self.wanted.swap(true, Ordering::AcqRel)
    }

    /// A swap, so that the delivery sees the records of all who have wanted it.
    pub(crate) fn begin_delivery(&self) {
        self.wanted.swap(false, Ordering::AcqRel);
    }
}
