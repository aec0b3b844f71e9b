//! Creating, reading and changing signals. Every memory order is served with the strongest.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;

use hsalab_abi::Operation;
use hsalab_abi::sys::*;
use hsalab_mock_model::host_memory::NotASignal;
use hsalab_mock_model::{CallerKind, Doorbell, Object, ObjectKind, SignalId};

use super::arguments::{INVALID_ARGUMENT, array, output};
use super::{Call, Result, Status};
use crate::host::signal_block::{self, block};
use crate::message;
use crate::process::{end, state};
use crate::runtime::sanitize;

/// Looks a signal up for a function that returns a status.
#[inline]
pub(super) fn find(call: &Call, signal: hsa_signal_t) -> Result<SignalId> {
    signal_block::find(signal).map_err(|why| refuse(call, signal, why))
}

#[cold]
fn refuse(call: &Call, signal: hsa_signal_t, why: NotASignal) -> Status {
    let status = call.refuse(ObjectKind::Signal.object(signal.handle));
    if why == NotASignal::Null { INVALID_ARGUMENT } else { status }
}

/// Looks a signal up for a function that has no way to refuse it.
#[inline]
pub(super) fn require(call: &Call, signal: hsa_signal_t) -> SignalId {
    signal_block::find(signal)
        .unwrap_or_else(|_| stop_at(call.operation, ObjectKind::Signal.object(signal.handle)))
}

/// Reports a bad handle that a function without a status was given, and ends the program. ROCr would follow the handle.
///
/// It takes no [`Call`], so that the quick functions can keep theirs in registers.
#[cold]
pub(super) fn stop_at(operation: Operation, object: Object) -> ! {
    let _ = state::caller().refuse(object);
    end::end_if_failed();
    message::stop(format_args!(
        "{operation} was given {:#x}, a bad handle that it cannot refuse",
        object.handle
    ))
}

pub(crate) unsafe fn create(
    call: &Call,
    value: i64,
    consumer_count: u32,
    consumers: *const hsa_agent_t,
    signal: *mut hsa_signal_t,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { create_with_attributes(call, value, consumer_count, consumers, 0, signal) }
}

pub(crate) unsafe fn create_with_attributes(
    call: &Call,
    value: i64,
    consumer_count: u32,
    consumers: *const hsa_agent_t,
    attributes: u64,
    signal: *mut hsa_signal_t,
) -> Result {
    const NO_INTERRUPTS: u32 = hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY.0
        | hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_IPC.0;
    // SAFETY: the caller gives a place for the signal.
    let signal = unsafe { output(signal) }?;
    let mut runtime = call.lock()?;
    let mut interrupts = attributes & u64::from(NO_INTERRUPTS) == 0;
    if interrupts && consumer_count > 0 {
        // SAFETY: the caller gives this many consumers.
        let consumers = BTreeSet::from_iter(unsafe { array(consumers, consumer_count) }?);
        if consumers.len() != consumer_count as usize {
            return Err(INVALID_ARGUMENT);
        }
        interrupts = runtime
            .platform
            .agents()
            .iter()
            .any(|agent| !agent.is_gpu() && consumers.contains(&agent.handle));
    }
    let id = match attributes & u64::from(hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_IPC.0) {
        0 => runtime.signals.create(call, value)?,
        _ => runtime.signals.create_shareable(call, value)?,
    };
    if call.kind() == CallerKind::Application {
        runtime.signals.number(id);
    }
    let block = block(id);
    if interrupts {
        block.attach_mailbox(id.0 + 1);
    }
    signal.write(block.handle());
    Ok(())
}

pub(crate) unsafe fn event_id(call: &Call, signal: hsa_signal_t, id: *mut u32) -> Result {
    // SAFETY: the caller gives a place for the id.
    unsafe { output(id) }?.write(block(find(call, signal)?).event_id());
    Ok(())
}

pub(crate) fn destroy(call: &Call, signal: hsa_signal_t) -> Result {
    // Clean-up code does this as it does `free(NULL)`, so it is not reported.
    if signal.handle == 0 {
        return Err(INVALID_ARGUMENT);
    }
    let mut runtime = call.lock()?;
    if signal_block::find(signal) == Err(NotASignal::Destroyed) {
        // ROCr reports success, and corrupts its heap.
        let _ = call.refuse_to_destroy(ObjectKind::Signal.object(signal.handle));
        return Ok(());
    }
    let id = find(call, signal)?;
    if runtime.signals[id].doorbell_of.is_some() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_SIGNAL);
    }
    runtime.destroy_signal(call, id);
    Ok(())
}

pub(crate) unsafe fn value_pointer(call: &Call, signal: hsa_signal_t, pointer: *mut *mut i64) -> Result {
    // SAFETY: the caller gives a place for the pointer.
    let pointer = unsafe { output(pointer) }?;
    let block = block(find(call, signal)?);
    if block.has_mailbox() {
        return Err(INVALID_ARGUMENT);
    }
    pointer.write(block.value().as_ptr());
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn load(call: &Call, signal: hsa_signal_t) -> Result<i64> {
    let id = require(call, signal);
    let value = call.poll(signal.handle, || block(id).load() as u64) as i64;
    sanitize::sees(call, id);
    Ok(value)
}

pub(crate) fn store(call: &Call, signal: hsa_signal_t, value: i64) -> Result {
    change(call, signal, |cell| cell.swap(value, SeqCst));
    Ok(())
}

pub(crate) fn exchange(call: &Call, signal: hsa_signal_t, value: i64) -> Result<i64> {
    Ok(read_and_change(call, signal, |cell| cell.swap(value, SeqCst)))
}

pub(crate) fn compare_and_swap(call: &Call, signal: hsa_signal_t, expected: i64, value: i64) -> Result<i64> {
    Ok(read_and_change(call, signal, |cell| {
        cell.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|seen| seen)
    }))
}

macro_rules! arithmetic {
    ($($name:ident = $method:ident),*) => {$(
        pub(crate) fn $name(call: &Call, signal: hsa_signal_t, value: i64) -> Result {
            change(call, signal, |cell| cell.$method(value, SeqCst));
            Ok(())
        }
    )*};
}

arithmetic!(add = fetch_add, subtract = fetch_sub, and = fetch_and, or = fetch_or, xor = fetch_xor);

fn read_and_change(call: &Call, signal: hsa_signal_t, operation: impl FnOnce(&AtomicI64) -> i64) -> i64 {
    let previous = change(call, signal, operation);
    signal_block::find(signal).into_iter().for_each(|id| sanitize::sees(call, id));
    previous
}

/// Changes a signal's value, and lets that take effect. A signal outlasts a shutdown, as a bare number.
fn change(call: &Call, signal: hsa_signal_t, operation: impl FnOnce(&AtomicI64) -> i64) -> i64 {
    let runtime = call.lock();
    let Ok(id) = signal_block::find(signal) else {
        drop(runtime);
        stop_at(call.operation, ObjectKind::Signal.object(signal.handle))
    };
    let previous = operation(block(id).value());
    let Ok(mut runtime) = runtime else { return previous };
    match runtime.signals[id].doorbell_of {
        Some(queue) => match runtime.ring_doorbell(call, queue) {
            Doorbell::Done => runtime.perform_effects(),
            // A shutdown during an intercept handler abandons the packets, as it does all work.
            Doorbell::Intercepted => _ = runtime.ring_intercept_queue(call, queue),
        },
        None => {
            if let Some(sanitizing) =
                runtime.sanitizing.as_mut().filter(|_| call.kind() == CallerKind::Application)
            {
                sanitizing.host_signals(id);
            }
            runtime.announce_signal(id);
        }
    }
    previous
}
