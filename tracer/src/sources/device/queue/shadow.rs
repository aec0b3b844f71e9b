//! Traces a plain queue by keeping its write index from the device.
//!
//! The program reserves slots by a *shadow* write index, and writes its packets into the real ring. A device reads no
//! further than the real index, which we move at each doorbell, once we have seen the packets and put in their
//! proxies. No packet is added or moved, and the read index is the device's own. So a full ring holds the program
//! back just as it does untraced.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use super::packets::{Launches, Packets};
use super::reservations::Reservations;
use super::{DOORBELL_STORES, PACKET_KINDS};
use crate::BlindSpot;
use crate::abi::sys::{amd_queue_t, hsa_queue_t, hsa_signal_t};
use crate::core::functions::{BELOW_HOOKS, DIRECT};
use crate::core::thread;
use crate::sources::device::locking::{lock, try_lock};
use crate::sources::device::ring::Ring;
use crate::sources::device::submitter::{self, Submitter};
use crate::sources::device::tracker::Tracker;

pub(super) struct Shadow {
    id: u64,
    ring: Ring,
    /// The write index that the program sees.
    reserved: AtomicU64,
    /// The write index that the device has been given. It changes only under the lock.
    passed: AtomicU64,
    /// One more than the highest index that the doorbell has been rung for.
    rung: AtomicU64,
    submission: Mutex<Submission>,
}

struct Submission {
    /// The program's handles of the queue, of which there is at least one.
    handles: Vec<Handle>,
    packets: Packets,
    /// For each slot, the last proxy that we put there, and the signal that it replaced. A program may write a
    /// packet's body once, and only its header on later laps.
    swaps: Box<[[hsa_signal_t; 2]]>,
    /// The latest store to the doorbell.
    submitter: Submitter,
    reservations: Reservations,
    /// The device's read index, when we last looked.
    read: u64,
    /// A packet that the last [poll](Shadow::poll) found published after its doorbell.
    late: Option<u64>,
    /// Whether packets have reached the device without us. Any store to the doorbell may then be for more of those.
    is_bypassed: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Handle(*const hsa_queue_t);

// SAFETY: any thread may use a queue.
unsafe impl Send for Handle {}

impl Handle {
    /// The write index in the queue's memory. In a counted queue's handle it is a copy, which stays behind.
    ///
    /// # Safety
    /// The handle must be live.
    #[inline(always)]
    unsafe fn real_write_index(self) -> u64 {
        let queue = self.0.cast::<amd_queue_t>().cast_mut();
        // SAFETY: a GPU's queue is an `amd_queue_t`, whose indices everyone changes atomically.
        unsafe { AtomicU64::from_ptr(&raw mut (*queue).write_dispatch_id) }.load(Ordering::Acquire)
    }
}

impl Shadow {
    /// # Safety
    /// `queue` must be live until it is [removed](Self::remove_handle), and nobody may be submitting to it.
    pub(super) unsafe fn new(queue: *const hsa_queue_t, packets: Packets) -> Self {
        // SAFETY: the caller's promise. The function is hooked while packets are traced.
        let (public, written) = unsafe { (&*queue, BELOW_HOOKS.hsa_queue_load_write_index_scacquire(queue)) };
        let submission = Submission {
            handles: vec![Handle(queue)],
            packets,
            swaps: vec![Default::default(); public.size as usize].into(),
            submitter: Submitter::BLANK,
            reservations: Reservations::default(),
            read: 0,
            late: None,
            is_bypassed: false,
        };
        let [reserved, passed, rung] = [written; 3].map(AtomicU64::new);
        // SAFETY: the ring is used only while the queue has a handle.
        let ring = unsafe { Ring::of(public) };
        Self { id: public.id, ring, reserved, passed, rung, submission: submission.into() }
    }

    /// # Safety
    /// As for [`new`](Self::new).
    pub(super) unsafe fn add_handle(&self, queue: *const hsa_queue_t) {
        lock(&self.submission).handles.push(Handle(queue));
    }

    pub(super) fn remove_handle(&self, queue: *const hsa_queue_t, tracker: &Tracker) {
        let mut submission = lock(&self.submission);
        self.catch_up_with_device(&mut submission, tracker);
        submission.handles.retain(|handle| handle.0 != queue);
    }

    /// The write index, for the program to read or change.
    ///
    /// # Safety
    /// `queue` must be a live handle of this queue.
    #[inline(always)]
    pub(super) unsafe fn write_index(&self, queue: *const hsa_queue_t) -> &AtomicU64 {
        // SAFETY: the caller's promise.
        let real = unsafe { Handle(queue).real_write_index() };
        // Somebody has reserved slots without us, and they must not be given out again.
        if real > self.passed.load(Ordering::Acquire) {
            std::hint::cold_path();
            self.reserved.fetch_max(real, Ordering::SeqCst);
        }
        &self.reserved
    }

    /// As [`Queues::reserve`](super::Queues::reserve).
    ///
    /// # Safety
    /// As for [`write_index`](Self::write_index).
    #[inline(always)]
    pub(super) unsafe fn reserve(
        &self,
        queue: *const hsa_queue_t,
        change: impl FnOnce(&AtomicU64) -> (u64, Range<u64>),
    ) -> u64 {
        // A tool's code may be running under this queue's lock.
        let has_cause = thread::with(|local| local.cause.get().is_some() && !local.in_tool.get());
        // The lock comes first, so that reservations are noted in the order of their slots.
        let submission = has_cause.then(|| lock(&self.submission));
        // SAFETY: the caller's promise.
        let (answer, taken) = change(unsafe { self.write_index(queue) });
        if let Some(mut submission) = submission.filter(|_| !taken.is_empty()) {
            submission.reservations.add(taken);
        }
        answer
    }

    /// Gives the device all published packets, for a store of `value` to the doorbell. Gives the value to store in
    /// its place, unless the device has nothing new.
    #[inline]
    pub(super) fn ring(&self, value: i64, nesting: Nesting, tracker: &Tracker) -> Option<i64> {
        let end = (value as u64).wrapping_add(1);
        let submission = match nesting {
            Nesting::Outermost => Some(lock(&self.submission)),
            Nesting::InSubmissionCallback => try_lock(&self.submission),
        };
        let Some(mut submission) = submission else {
            // Whoever holds the lock may be this thread. It will come to the packet, or else a poll will.
            self.rung.fetch_max(end, Ordering::Relaxed);
            return None;
        };
        if end > self.rung.load(Ordering::Relaxed) {
            self.rung.store(end, Ordering::Relaxed);
        }
        submission.submitter.move_here(DOORBELL_STORES);
        let before = self.passed.load(Ordering::Relaxed);
        // SAFETY: a handle is live while it is listed.
        let real = unsafe { submission.handles.first()?.real_write_index() };
        self.skip_to(real, &mut submission, tracker);
        let after = self.pass_on(&mut submission, tracker);
        (after > before || submission.is_bypassed).then_some(after as i64 - 1)
    }

    /// Looks for what no doorbell will tell us of, and says whether a packet was published after its doorbell.
    ///
    /// A device that is rung for a packet keeps looking until it is published. So do we, but it counts as late only on
    /// the second visit, since its producer may be about to ring for it.
    pub(super) fn poll(&self, tracker: &Tracker) -> bool {
        let Some(mut submission) = try_lock(&self.submission) else { return false };
        self.catch_up_with_device(&mut submission, tracker);
        let next = self.passed.load(Ordering::Relaxed);
        let end = self.rung.load(Ordering::Relaxed).min(self.reserved.load(Ordering::Acquire));
        let is_late = next < end && self.is_ready(next, &mut submission);
        std::mem::replace(&mut submission.late, is_late.then_some(next)) == Some(next) && is_late
    }

    /// Gives the device the packets that a poll has found, through a `store` to the doorbell.
    pub(super) fn pass_on_late(&self, tracker: &Tracker, store: impl FnOnce(i64)) {
        let mut submission = lock(&self.submission);
        if submission.late == Some(self.passed.load(Ordering::Relaxed)) && !submission.handles.is_empty() {
            // Under the lock, so that the queue is not destroyed meanwhile.
            store(self.pass_on(&mut submission, tracker) as i64 - 1);
        }
    }

    /// Counts the packets that have reached the device without us.
    pub(super) fn count_bypassed(&self, tracker: &Tracker) {
        try_lock(&self.submission)
            .iter_mut()
            .for_each(|submission| self.catch_up_with_device(submission, tracker));
    }

    /// A program that writes the hardware doorbell itself moves the read index past packets that we never saw.
    fn catch_up_with_device(&self, submission: &mut Submission, tracker: &Tracker) {
        let Some(&handle) = submission.handles.first() else { return };
        // SAFETY: a handle is live while it is listed.
        let (real, read) =
            unsafe { (handle.real_write_index(), DIRECT.hsa_queue_load_read_index_scacquire(handle.0)) };
        self.skip_to(real.max(read), submission, tracker);
    }

    #[inline(always)]
    fn skip_to(&self, index: u64, submission: &mut Submission, tracker: &Tracker) {
        let passed = self.passed.load(Ordering::Relaxed);
        if index > passed {
            std::hint::cold_path();
            submission.is_bypassed = true;
            self.reserved.fetch_max(index, Ordering::SeqCst);
            self.passed.store(index, Ordering::Release);
            tracker.recorder.note_blind_spot(
                submitter::recording_any(PACKET_KINDS),
                BlindSpot::Bypassed { queue: self.id },
                index - passed,
            );
        }
    }

    /// Whether a packet is published. Until the device has read the packet one lap before, its slot holds that one.
    #[inline(always)]
    fn is_ready(&self, index: u64, submission: &mut Submission) -> bool {
        let is_free = |read: u64| index < read + u64::from(self.ring.size());
        if !is_free(submission.read) {
            // SAFETY: a handle is live while it is listed.
            submission.read = unsafe { DIRECT.hsa_queue_load_read_index_scacquire(submission.handles[0].0) };
        }
        is_free(submission.read) && self.ring.is_published(index)
    }

    /// Follows the packets up to the first that is not published, and gives the device's new write index.
    #[inline(never)]
    fn pass_on(&self, submission: &mut Submission, tracker: &Tracker) -> u64 {
        let first = self.passed.load(Ordering::Relaxed);
        let mut index = first;
        loop {
            let (end, reserver) = submission.reservations.run_from(index, &submission.submitter);
            let doorbell = reserver.map(|reserver| submission.submitter.replace_by(reserver));
            index = self.follow(index..end, first, submission, tracker);
            if let Some(doorbell) = doorbell {
                submission.submitter = doorbell;
            }
            if index < end || index >= self.reserved.load(Ordering::Acquire) {
                break;
            }
        }
        if index > first {
            self.passed.store(index, Ordering::Release);
            // A ring in a GPU's memory is written through buffers that a release does not drain.
            fence(Ordering::SeqCst);
            // SAFETY: the handle is live, and the function is hooked while packets are traced.
            unsafe { BELOW_HOOKS.hsa_queue_store_write_index_screlease(submission.handles[0].0, index) };
        }
        index
    }

    /// Follows the published packets of one submitter, in a batch that starts at `first`. Gives the index after them.
    #[inline(always)]
    fn follow(&self, indices: Range<u64>, first: u64, submission: &mut Submission, tracker: &Tracker) -> u64 {
        let (mut index, mut launches) = (indices.start, Launches::of(&submission.submitter, tracker));
        while index < self.reserved.load(Ordering::Acquire).min(indices.end)
            && self.is_ready(index, submission)
        {
            let Submission { packets, swaps, submitter, .. } = submission;
            let (swap, ordinal) = (&mut swaps[index as usize & (swaps.len() - 1)], (index - first) as u32);
            // SAFETY: the packet is published, and lies beyond the device's write index.
            unsafe {
                let mut own = self.ring.get(index).completion_signal();
                if own.handle != 0 && own == swap[0] {
                    own = swap[1];
                    self.ring.set_completion_signal(index, own);
                }
                let packet = self.ring.get(index);
                let proxy = packets.launch(packet, index, ordinal, &mut launches).or_else(|| {
                    launches.unlock();
                    packets.follow(packet, index, ordinal, submitter, tracker)
                });
                if let Some(proxy) = proxy {
                    *swap = [proxy, own];
                    self.ring.set_completion_signal(index, proxy);
                }
            }
            index += 1;
        }
        index
    }
}

/// Where a store to a doorbell is made.
#[derive(Clone, Copy)]
pub(super) enum Nesting {
    Outermost,
    /// This thread holds some queue's lock.
    InSubmissionCallback,
}
