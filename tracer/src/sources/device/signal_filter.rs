//! A quick way to tell that a signal is of no interest, which spares nearly every change of a signal all other work.
//!
//! It holds the doorbells of traced queues, and the program's signals that belong to work in flight. A signal that
//! was never added may be taken for one that was, but not the other way round.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::abi::sys::hsa_signal_t;

const BITS: u32 = 12;

/// How many signals hash to each entry.
static COUNTS: [AtomicU32; 1 << BITS] = [const { AtomicU32::new(0) }; _];

#[inline(always)]
fn count(signal: hsa_signal_t) -> &'static AtomicU32 {
    &COUNTS[((signal.handle as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - BITS)) as usize]
}

#[inline]
pub(super) fn add(signal: hsa_signal_t) {
    count(signal).fetch_add(1, Ordering::Relaxed);
}

#[inline]
pub(super) fn remove(signal: hsa_signal_t) {
    count(signal).fetch_sub(1, Ordering::Relaxed);
}

#[inline(always)]
pub(super) fn may_hold(signal: hsa_signal_t) -> bool {
    count(signal).load(Ordering::Relaxed) != 0
}
