//! The part of a buffer that all threads share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::failure::lock;
use super::journal::Journal;
use super::raw::RawMarker;
use crate::{Activity, BlindSpot, BufferOptions, Policy};

/// The most records of work for which memory is reserved at once. Pages are touched only as they are used.
const RESERVED_ACTIVITIES: usize = 1 << 14;

/// Holds device work, markers and counts of losses. Calls wait in each thread's own ring instead.
pub(crate) struct Store {
    pub(crate) options: BufferOptions,
    pub(crate) journal: OnceLock<Arc<dyn Journal>>,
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
            journal: OnceLock::new(),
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

    #[inline(always)]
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
