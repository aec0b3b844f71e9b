//! The names of statuses, kinds and operations.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use super::answer::{Out, give, status};
use crate::abi::{BufferKind, CallbackKind, Opaque, RequestKind, Status};
use crate::kind::{operation_name, with_same_operations};

type KindCallback = unsafe extern "C-unwind" fn(u32, Opaque) -> c_int;
type OperationCallback = unsafe extern "C-unwind" fn(u32, i32, Opaque) -> c_int;
type Name<'a> = Out<'a, *const c_char>;

/// Stores a name and its length, each if there is a place for it.
fn give_name(found: Result<&CStr, Status>, name: Name, length: Out<u64>) -> Status {
    let _ = give(name, found.map_or(ptr::null(), CStr::as_ptr));
    let _ = give(length, found.map_or(0, |name| name.count_bytes() as u64));
    status(|| found.map(drop))
}

fn kind_name(names: &[&'static CStr], kind: u32) -> Result<&'static CStr, Status> {
    names.get(kind as usize).copied().ok_or(Status::KindNotFound)
}

fn name_of_operation(kind: Option<CallbackKind>, operation: i32) -> Result<&'static CStr, Status> {
    operation_name(kind.ok_or(Status::KindNotFound)?, operation).ok_or(Status::OperationNotFound)
}

fn of_buffer(kind: u32) -> Option<CallbackKind> {
    BufferKind::new(kind).map(with_same_operations)
}

/// A callback ends an iteration by a result other than 0.
fn each_kind(count: usize, callback: Option<KindCallback>, data: Opaque) -> Status {
    let Some(callback) = callback else { return Status::InvalidArgument };
    // SAFETY: the client gave the function and its pointer.
    let _ = (0..count as u32).any(|kind| unsafe { callback(kind, data) } != 0);
    Status::Success
}

fn each_operation(
    number: u32,
    kind: Option<CallbackKind>,
    callback: Option<OperationCallback>,
    data: Opaque,
) -> Status {
    let Some(callback) = callback else { return Status::InvalidArgument };
    let Some(kind) = kind else { return Status::KindNotFound };
    let mut operations = (0..).take_while(|&operation| operation_name(kind, operation).is_some());
    // SAFETY: the client gave the function and its pointer.
    let _ = operations.any(|operation| unsafe { callback(number, operation, data) } != 0);
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_callback_tracing_kind_name(
    kind: u32,
    name: Name,
    length: Out<u64>,
) -> Status {
    give_name(kind_name(CallbackKind::NAMES, kind), name, length)
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_buffer_tracing_kind_name(kind: u32, name: Name, length: Out<u64>) -> Status {
    give_name(kind_name(BufferKind::NAMES, kind), name, length)
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_external_correlation_id_request_kind_name(
    kind: u32,
    name: Name,
    length: Out<u64>,
) -> Status {
    give_name(kind_name(RequestKind::NAMES, kind), name, length)
}

/// A table's kind is a bit.
#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_intercept_table_name(kind: u32, name: Name, length: Out<u64>) -> Status {
    const NAMES: &[&CStr] = &[
        c"HSA",
        c"HIP (runtime)",
        c"HIP (compiler)",
        c"MARKER (ROCTx)",
        c"MARKER (ROCTx Control)",
        c"MARKER (ROCTx Name)",
        c"RCCL",
        c"rocDecode",
        c"rocJPEG",
    ];
    give_name(kind_name(NAMES, if kind.is_power_of_two() { kind.ilog2() } else { u32::MAX }), name, length)
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_callback_tracing_kind_operation_name(
    kind: u32,
    operation: i32,
    name: Name,
    length: Out<u64>,
) -> Status {
    give_name(name_of_operation(CallbackKind::new(kind), operation), name, length)
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_query_buffer_tracing_kind_operation_name(
    kind: u32,
    operation: i32,
    name: Name,
    length: Out<u64>,
) -> Status {
    give_name(name_of_operation(of_buffer(kind), operation), name, length)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn rocprofiler_iterate_callback_tracing_kinds(
    callback: Option<KindCallback>,
    data: Opaque,
) -> Status {
    each_kind(CallbackKind::ALL.len(), callback, data)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn rocprofiler_iterate_buffer_tracing_kinds(
    callback: Option<KindCallback>,
    data: Opaque,
) -> Status {
    each_kind(BufferKind::ALL.len(), callback, data)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn rocprofiler_iterate_callback_tracing_kind_operations(
    kind: u32,
    callback: Option<OperationCallback>,
    data: Opaque,
) -> Status {
    each_operation(kind, CallbackKind::new(kind), callback, data)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn rocprofiler_iterate_buffer_tracing_kind_operations(
    kind: u32,
    callback: Option<OperationCallback>,
    data: Opaque,
) -> Status {
    each_operation(kind, of_buffer(kind), callback, data)
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_status_name(status: u32) -> *const c_char {
    Status::new(status).map_or(ptr::null(), |status| status.name().as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_status_string(status: u32) -> *const c_char {
    let explain = |status| match status {
        Status::Success => c"Success",
        Status::Error => c"The library failed, and has said why on stderr",
        Status::ContextNotFound => c"No context has this id",
        Status::BufferNotFound => c"No buffer has this id, or it has been destroyed",
        Status::KindNotFound => c"No kind of tracing has this number",
        Status::OperationNotFound => c"The kind has no operation with this number",
        Status::ThreadNotFound => c"No callback thread has this id",
        Status::ContextIdNotZero => c"The id for a new context must be 0 beforehand",
        Status::BufferBusy => c"A buffer's callback cannot wait for a buffer",
        Status::ServiceAlreadyConfigured => c"The context already has this service",
        Status::ConfigurationLocked => c"It is too late: the tools have been initialised, or finalised",
        Status::NotImplemented => c"Not implemented in hsalab's librocprofiler-sdk, which only traces",
        Status::IncompatibleAbi => c"The tool's structure is larger than the library's",
        Status::InvalidArgument => c"An argument is null or out of range",
        Status::Finalized => c"The library has been finalised",
        Status::OutOfResources => c"There is no room for another context, buffer or thread",
        other => other.name(),
    };
    Status::new(status).map_or(ptr::null(), |status| explain(status).as_ptr())
}
