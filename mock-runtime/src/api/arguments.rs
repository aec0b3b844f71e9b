//! Reading and writing a call's arguments: pointers, arrays, strings and iteration callbacks.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use hsalab_abi::sys::hsa_profile_t;

use super::{Result, Status};
use crate::runtime::callback::ProgramFunction;

pub(super) const INVALID_ARGUMENT: Status = Status::HSA_STATUS_ERROR_INVALID_ARGUMENT;

/// The callback of an iteration over `T`.
pub(super) type Visitor<T> = Option<unsafe extern "C" fn(T, *mut std::ffi::c_void) -> Status>;

/// Refuses the arguments unless they meet a condition.
pub(super) fn require(condition: bool) -> Result {
    if condition { Ok(()) } else { Err(INVALID_ARGUMENT) }
}

pub(super) fn require_profile(profile: hsa_profile_t) -> Result {
    require(matches!(profile, hsa_profile_t::HSA_PROFILE_BASE | hsa_profile_t::HSA_PROFILE_FULL))
}

pub(super) fn required<T>(pointer: *const T) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or(INVALID_ARGUMENT)
}

/// Checks where a result goes, and only then computes it and writes it there.
///
/// # Safety
/// `out` is null or has room for a `T`.
pub(super) unsafe fn give<T>(out: *mut T, result: impl FnOnce() -> Result<T>) -> Result {
    let out = required(out)?;
    let result = result()?;
    // SAFETY: the caller promises room.
    unsafe { out.write_unaligned(result) };
    Ok(())
}

/// The place for a result, for a function that checks it long before it has the result.
///
/// # Safety
/// `out` is null, or aligned and has room for a `T`.
pub(super) unsafe fn output<'a, T>(out: *mut T) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller promises room.
    required(out).map(|out| unsafe { out.cast().as_mut() })
}

/// An array, whose pointer may be null only if it is empty.
///
/// # Safety
/// `start` is null or points to `count` elements that outlive the result.
pub(super) unsafe fn array<'a, T>(start: *const T, count: u32) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller promises the elements.
    required(start).map(|start| unsafe { std::slice::from_raw_parts(start.as_ptr(), count as usize) })
}

/// # Safety
/// `text` is null or a C string that outlives the result.
pub(super) unsafe fn text<'a>(text: *const c_char) -> Result<&'a [u8]> {
    // SAFETY: the caller promises a C string.
    required(text).map(|text| unsafe { CStr::from_ptr(text.as_ptr()) }.to_bytes())
}

/// Lists objects, and then calls back for each until one call does not succeed. The runtime is not
/// locked by then, so the callback may use it.
///
/// # Safety
/// `callback` may be called with `data`.
pub(super) unsafe fn visit<T>(
    callback: Visitor<T>,
    data: *mut std::ffi::c_void,
    list: impl FnOnce() -> Result<Vec<T>>,
) -> Result {
    let callback = callback.ok_or(INVALID_ARGUMENT)?;
    // SAFETY: the caller gave us the callback for this.
    list()?.into_iter().try_for_each(|object| unsafe { callback.call_back((object, data)) }.result())
}
