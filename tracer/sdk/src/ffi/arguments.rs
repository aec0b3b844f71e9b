//! Iteration over a call's arguments.

use std::ffi::{c_char, c_int, c_void};

use crate::abi::{
    BufferKind, CallRecord, CallbackKind, CallbackRecord, Category, Opaque, RecordHeader, Status,
};
use crate::functions::{self, Payload};
use crate::kind::Kind;

type Text = *const c_char;
/// It takes the kind, the operation, the position, the address, the number of stars, the type, the name and the value.
type OfRecord =
    unsafe extern "C-unwind" fn(u32, i32, u32, *const c_void, i32, Text, Text, Text, Opaque) -> c_int;
/// It also takes how many pointers were followed.
type OfCallback =
    unsafe extern "C-unwind" fn(u32, i32, u32, *const c_void, i32, Text, Text, Text, i32, Opaque) -> c_int;

struct Argument {
    position: u32,
    address: *const c_void,
    stars: i32,
    type_name: Text,
    name: Text,
    value: Text,
    followed: i32,
}

/// Gives `visit` each argument, until its result is not 0. Each text lives until the last has been visited.
///
/// # Safety
/// `arguments` must point to those of the operation.
unsafe fn each(
    kind: CallbackKind,
    operation: i32,
    arguments: *const u8,
    may_follow: i32,
    visit: &dyn Fn(Argument) -> c_int,
) -> Status {
    let Some(api) = functions::of(kind) else { return Status::NotImplemented };
    let Some(function) = api.functions.get(operation as usize) else { return Status::OperationNotFound };
    let mut texts = Vec::with_capacity(function.parameters.len());
    for (position, parameter) in (0..).zip(&function.parameters) {
        let address = arguments.wrapping_add(parameter.offset);
        // SAFETY: the caller's promise.
        let (value, followed) = unsafe { parameter.text(address, may_follow) };
        let (type_name, name, value) =
            (parameter.type_name.as_ptr(), parameter.name.as_ptr(), texts.push_mut(value).as_ptr());
        let (address, stars) = (address.cast(), parameter.indirections());
        if visit(Argument { position, address, stars, type_name, name, value, followed }) != 0 {
            break;
        }
    }
    Status::Success
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn rocprofiler_iterate_callback_tracing_kind_operation_args(
    record: CallbackRecord,
    callback: Option<OfCallback>,
    may_follow: i32,
    data: Opaque,
) -> Status {
    let CallbackRecord { kind, operation, payload, .. } = record;
    let Some(callback) = callback.filter(|_| !payload.is_null()) else { return Status::InvalidArgument };
    let Some(known) = CallbackKind::new(kind).filter(|&kind| kind != CallbackKind::None) else {
        return Status::KindNotFound;
    };
    // SAFETY: the record is one that the client was given, and it gave the function and its pointer.
    unsafe {
        each(known, operation, payload.cast::<u8>().add(Payload::ARGUMENTS), may_follow, &|it| {
            callback(
                kind,
                operation,
                it.position,
                it.address,
                it.stars,
                it.type_name,
                it.name,
                it.value,
                it.followed,
                data,
            )
        })
    }
}

/// The call has returned, so no pointer is followed but that to a string, and that safely.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn rocprofiler_iterate_buffer_tracing_record_args(
    header: RecordHeader,
    callback: Option<OfRecord>,
    data: Opaque,
) -> Status {
    let RecordHeader { category, kind, payload } = header;
    let Some(callback) = callback.filter(|_| !payload.is_null()) else { return Status::InvalidArgument };
    let number = BufferKind::new(kind)
        .filter(|&kind| category == Category::Tracing as u32 && kind != BufferKind::None);
    let Some(number) = number else { return Status::KindNotFound };
    let Some(known) = Kind::of_buffer(number).filter(|known| known.extended == number) else {
        return Status::NotImplemented;
    };
    // SAFETY: the header is one that the client was given, and it gave the function and its pointer.
    unsafe {
        let record = payload.cast::<CallRecord>();
        let operation = (*record).operation;
        each(known.callback, operation, record.add(1).cast(), 0, &|it| {
            callback(
                kind,
                operation,
                it.position,
                it.address,
                it.stars,
                it.type_name,
                it.name,
                it.value,
                data,
            )
        })
    }
}
