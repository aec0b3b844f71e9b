//! What the application does to its queues, as seen at the exports. A tool's wrappers may hide it from the mock.

use hsalab_abi::Operation;
use hsalab_abi::sys::{hsa_queue_t, hsa_signal_t};
use hsalab_mock_model::queues::{Answerer, Reservation};

use super::is_wrapped;
use crate::host::doorbell_stores::is_store;
use crate::host::{queue_block, signal_block};
use crate::process::calling_thread::CallingThread;
use crate::process::entry::Entry;
use crate::runtime::{self, Locked};

/// Comes before the tools' wrappers get a call.
#[inline(never)]
pub(super) fn enter(thread: &CallingThread, entry: &Entry) {
    if let Some((mut runtime, queue)) = wrapped_doorbell(entry) {
        runtime
            .packet_processor(queue)
            .into_iter()
            .for_each(|mut it| it.note_doorbell(thread.site_of(entry)));
    }
}

/// Comes after they have given their `result`.
#[inline(never)]
pub(super) fn leave(entry: &Entry, result: u64) {
    let answerer = if entry.served.get().is_some() { Answerer::Runtime } else { Answerer::Tool };
    if let Some(reservation) = reservation(entry, result)
        && let Ok(mut runtime) = runtime::lock()
        && let Some(queue) = queue_block::find(entry.arguments[0] as *const hsa_queue_t)
        && let Some(queue) = runtime.queues.active(queue.id())
    {
        queue.note_reservation(reservation, answerer);
    }
}

/// The runtime and a queue's id, if the call rings that queue's doorbell through a tool's wrapper.
fn wrapped_doorbell(entry: &Entry) -> Option<(Locked, u64)> {
    if !is_store(entry.operation) || !is_wrapped(entry.operation) {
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
