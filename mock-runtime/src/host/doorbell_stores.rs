//! Which signals the application is storing to at this moment, between an export's entry and its exit.
//!
//! When two threads ring one doorbell at once, either store may be the one that submits a packet, and a
//! tool that looks a moment before the mock may rightly credit the other. The ground truth says when.

use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_abi::Operation;

/// Signals share counters, so a race may be reported where there was none, but never missed.
static COUNTERS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; _];

fn counter(signal: u64) -> &'static AtomicU32 {
    &COUNTERS[(signal.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - COUNTERS.len().ilog2())) as usize]
}

/// Whether a function stores to a signal, and so may ring a doorbell.
#[inline]
pub(crate) fn is_store(operation: Operation) -> bool {
    use Operation::*;
    matches!(
        operation,
        hsa_signal_store_relaxed
            | hsa_signal_store_screlease
            | hsa_signal_silent_store_relaxed
            | hsa_signal_silent_store_screlease
    )
}

/// A store in progress.
pub(crate) struct Store(&'static AtomicU32);

impl Store {
    /// Counts the call until the result is dropped, if it is a store to a signal.
    #[inline]
    pub(crate) fn begin(operation: Operation, arguments: &[u64]) -> Option<Self> {
        if !is_store(operation) {
            return None;
        }
        let counter = counter(*arguments.first()?);
        counter.fetch_add(1, Ordering::SeqCst);
        Some(Self(counter))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Whether more than one store to the signal is in progress.
pub(crate) fn are_racing(signal: u64) -> bool {
    counter(signal).load(Ordering::SeqCst) > 1
}
