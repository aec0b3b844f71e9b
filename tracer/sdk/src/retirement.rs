//! Says when no further record will have a correlation id.

use std::collections::hash_map::Entry;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_tracer::__export::layer::{lock, time};
use rustc_hash::FxHashMap;

use crate::abi::{Record, RetirementRecord, size};
use crate::context;
use crate::kind::Kind;
use crate::per_process::PerProcess;

/// Ids are counted only if some context has the service.
static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// For each id, how many calls and pieces of work are yet to be reported with it.
static HOLDERS: PerProcess<Mutex<FxHashMap<u64, u32>>> = PerProcess::new();

pub(crate) fn want() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_wanted() -> bool {
    IS_WANTED.load(Ordering::Relaxed)
}

pub(crate) fn hold(id: u64) {
    if is_wanted() {
        *lock(&HOLDERS).entry(id).or_default() += 1;
    }
}

/// Holds an id, unless it has been retired or was never held. Says whether it can be used.
pub(crate) fn hold_again(id: u64) -> bool {
    !is_wanted() || lock(&HOLDERS).get_mut(&id).map(|holders| *holders += 1).is_some()
}

/// Ends one hold, after the holder's records have gone into their buffers.
pub(crate) fn release(id: u64) {
    if !is_wanted() {
        return;
    }
    match lock(&HOLDERS).entry(id) {
        Entry::Occupied(holders) if *holders.get() == 1 => holders.remove(),
        entry => {
            entry.and_modify(|holders| *holders -= 1);
            return;
        }
    };
    retire(id);
}

/// Retires what is still held at the end.
pub(crate) fn release_all() {
    let held = std::mem::take(&mut *lock(&HOLDERS));
    held.into_keys().for_each(retire);
}

/// A context that has been stopped since may have records with the id, so that too is told.
fn retire(internal_correlation_id: u64) {
    let (size, kind) = (size::<RetirementRecord>(), Kind::RETIREMENT.buffer as u64);
    let record = RetirementRecord { size, kind, timestamp: time().0, internal_correlation_id };
    for buffer in context::all().filter_map(|context| context.buffer_of(Kind::RETIREMENT)) {
        buffer.add(&[record.words()]);
    }
}
