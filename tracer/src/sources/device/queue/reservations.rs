//! Which call of an API above HSA has reserved each slot of a queue.
//!
//! HIP's streams share hardware queues. So one thread's store to the doorbell may hand over a packet that another has just
//! published, or one that had to wait behind this thread's own. That packet still belongs to the call that reserved its slot.

use std::collections::VecDeque;
use std::ops::Range;

use crate::abi::Operation;
use crate::sources::device::submitter::Submitter;

/// The functions that reserve slots.
const RESERVING: &[Operation] = &[
    Operation::hsa_queue_add_write_index_relaxed,
    Operation::hsa_queue_add_write_index_scacquire,
    Operation::hsa_queue_add_write_index_screlease,
    Operation::hsa_queue_add_write_index_scacq_screl,
    Operation::hsa_queue_cas_write_index_relaxed,
    Operation::hsa_queue_cas_write_index_scacquire,
    Operation::hsa_queue_cas_write_index_screlease,
    Operation::hsa_queue_cas_write_index_scacq_screl,
];

/// Those whose packets the device has not been given, in the order of their slots.
#[derive(Default)]
pub(super) struct Reservations(VecDeque<(Range<u64>, Submitter)>);

impl Reservations {
    /// Notes that the calling thread's call has reserved these slots.
    #[inline]
    pub(super) fn add(&mut self, indices: Range<u64>) {
        self.0.push_back_mut((indices, Submitter::BLANK)).1.move_here(RESERVING);
    }

    /// Where the packets from `index` on stop having one submitter, and that submitter unless it is the `doorbell`'s call.
    #[inline]
    pub(super) fn run_from(&mut self, index: u64, doorbell: &Submitter) -> (u64, Option<&Submitter>) {
        while self.0.pop_front_if(|(indices, _)| indices.end <= index).is_some() {}
        match self.0.front() {
            None => (u64::MAX, None),
            Some((indices, _)) if index < indices.start => (indices.start, None),
            Some((indices, reserver)) => {
                (indices.end, Some(reserver).filter(|it| !it.has_cause_of(doorbell)))
            }
        }
    }
}
