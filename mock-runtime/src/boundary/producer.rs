//! What the application does to its queues, as seen at the exports. A tool's wrappers may hide it from the mock.

use hsalab_abi::Operation;
use hsalab_abi::sys::{hsa_queue_t, hsa_signal_t};

use super::caller::Caller;
use super::entry::Entry;
use super::stores::is_store;
use super::table::tables;
use crate::misuse::Site;
use crate::os::{queue_block, signal_block};
use crate::runtime::originals::{Answerer, Reservation};
use crate::runtime::{self, Locked};

/// Comes before the tools' wrappers get a call.
#[inline(never)]
pub(super) fn enter(caller: &Caller, entry: &Entry) {
    if let Some((mut runtime, queue)) = wrapped_doorbell(entry) {
        let &Entry { operation, reference, .. } = entry;
        runtime.note_doorbell(queue, Site::Application { operation, reference, thread: caller.number() });
    }
}

/// Comes after they have given their `result`.
#[inline(never)]
pub(super) fn leave(entry: &Entry, result: u64) {
    let answerer = if entry.served.get().is_some() { Answerer::Runtime } else { Answerer::Tool };
    if let Some(reservation) = reservation(entry, result)
        && let Ok(mut runtime) = runtime::lock()
        && let Some(queue) = queue_block::find(entry.arguments[0] as *const hsa_queue_t)
    {
        runtime.note_reservation(queue.id(), reservation, answerer);
    } else if answerer == Answerer::Tool
        && let Some((mut runtime, _)) = wrapped_doorbell(entry)
    {
        runtime.activate_caller();
    }
}

/// The runtime and a queue's id, if the call rings that queue's doorbell through a tool's wrapper.
fn wrapped_doorbell(entry: &Entry) -> Option<(Locked, u64)> {
    if !is_store(entry.operation) || !tables().is_swapped(entry.operation) {
        return None;
    }
    let runtime = runtime::lock().ok()?;
    let signal = signal_block::find(hsa_signal_t { handle: entry.arguments[0] }).ok()?;
    let queue = runtime.signals[signal].doorbell_of?;
    Some((runtime, queue))
}

fn reservation(entry: &Entry, result: u64) -> Option<Reservation> {
    use Operation::*;
    match (entry.operation, entry.arguments) {
        (
            hsa_queue_add_write_index_scacq_screl
            | hsa_queue_add_write_index_scacquire
            | hsa_queue_add_write_index_relaxed
            | hsa_queue_add_write_index_screlease,
            &[_, slots],
        ) => Some(Reservation::Slots(result..result.saturating_add(slots))),
        (
            hsa_queue_cas_write_index_scacq_screl
            | hsa_queue_cas_write_index_scacquire
            | hsa_queue_cas_write_index_relaxed
            | hsa_queue_cas_write_index_screlease,
            &[_, expected, new],
        ) if result == expected => Some(Reservation::Slots(expected..new)),
        (hsa_queue_store_write_index_relaxed | hsa_queue_store_write_index_screlease, &[_, new]) => {
            Some(Reservation::UpTo(new))
        }
        _ => None,
    }
}
