//! The deprecated questions about a code object that has not been loaded.
//!
//! ROCr answers them as for version 2 of the format. So it finds no version, profile or ISA in a current
//! code object, and takes a kernel's descriptor for a variable.

use std::ffi::{c_char, c_void};

use hsalab_abi::sys::{hsa_code_object_info_t as ObjectInfo, hsa_code_symbol_info_t as A, *};
use hsalab_isa::DataSymbol;
use hsalab_mock_model::platform::loader::Outline;

use super::arguments::{INVALID_ARGUMENT, give, required, text};
use super::attribute::{UNKNOWN, Value, answer};
use super::executable::status_of_load_error;
use super::symbol::qualified_name;
use super::{Call, Result, Status};
use crate::runtime::callback::ProgramFunction;

type Allocator = unsafe extern "C" fn(usize, hsa_callback_data_t, *mut *mut c_void) -> Status;
type Callback = unsafe extern "C" fn(hsa_code_object_t, hsa_code_symbol_t, *mut c_void) -> Status;

fn outline(call: &Call, object: hsa_code_object_t) -> Result<Outline> {
    call.lock()?
        .platform
        .loader
        .outline(call, object.handle)
        .map_err(|error| status_of_load_error("a code object", error))
}

pub(crate) unsafe fn serialize(
    call: &Call,
    object: hsa_code_object_t,
    allocate: Option<Allocator>,
    data: hsa_callback_data_t,
    _options: *const c_char,
    out: *mut *mut c_void,
    out_size: *mut usize,
) -> Result {
    let allocate = allocate.ok_or(INVALID_ARGUMENT)?;
    required(out).and(required(out_size))?;
    let Outline { source, size, .. } = outline(call, object)?;
    // SAFETY: the caller has room for both results, and its callback gives room for `size` bytes or fails.
    unsafe {
        allocate.call_back((size, data, out)).result()?;
        let copy = required(out.read()).map_err(|_| Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        copy.cast::<u8>().as_ptr().copy_from_nonoverlapping(source.bytes[..size].as_ptr(), size);
        give(out_size, || Ok(size))
    }
}

pub(crate) fn get_object_info(
    call: &Call,
    object: hsa_code_object_t,
    attribute: ObjectInfo,
    value: *mut c_void,
) -> Result {
    required(value)?;
    outline(call, object)?;
    Err(match attribute {
        ObjectInfo::HSA_CODE_OBJECT_INFO_ISA => Status::HSA_STATUS_ERROR_INVALID_ISA_NAME,
        ObjectInfo::HSA_CODE_OBJECT_INFO_VERSION
        | ObjectInfo::HSA_CODE_OBJECT_INFO_MACHINE_MODEL
        | ObjectInfo::HSA_CODE_OBJECT_INFO_PROFILE
        | ObjectInfo::HSA_CODE_OBJECT_INFO_DEFAULT_FLOAT_ROUNDING_MODE => {
            Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT
        }
        _ => UNKNOWN,
    })
}

pub(crate) unsafe fn by_name(
    call: &Call,
    object: hsa_code_object_t,
    name: *const c_char,
    out: *mut hsa_code_symbol_t,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { by_module_and_name(call, object, std::ptr::null(), name, out) }
}

pub(crate) unsafe fn by_module_and_name(
    call: &Call,
    object: hsa_code_object_t,
    module: *const c_char,
    name: *const c_char,
    out: *mut hsa_code_symbol_t,
) -> Result {
    // SAFETY: each is null or a C string.
    let name = unsafe { qualified_name(text(module).unwrap_or_default(), text(name)?) };
    let find = || {
        let handles = outline(call, object)?.symbols;
        let symbols = &call.lock()?.platform.loader.code_symbols;
        let is_named = |&&handle: &&u64| symbols.get(call, handle).is_ok_and(|symbol| *symbol.name == *name);
        let handle = *handles.iter().find(is_named).ok_or(Status::HSA_STATUS_ERROR_INVALID_SYMBOL_NAME)?;
        Ok(hsa_code_symbol_t { handle })
    };
    // SAFETY: the caller has room for the handle.
    unsafe { give(out, find) }
}

pub(crate) unsafe fn iterate(
    call: &Call,
    object: hsa_code_object_t,
    callback: Option<Callback>,
    data: *mut c_void,
) -> Result {
    let callback = callback.ok_or(INVALID_ARGUMENT)?;
    let handles = outline(call, object)?.symbols;
    handles.iter().try_for_each(|&handle| {
        // SAFETY: the caller gave us the callback for this.
        unsafe { callback.call_back((object, hsa_code_symbol_t { handle }, data)) }.result()
    })
}

pub(crate) unsafe fn get_info(
    call: &Call,
    symbol: hsa_code_symbol_t,
    attribute: A,
    value: *mut c_void,
) -> Result {
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe {
        answer(value, || info(call.lock()?.platform.loader.code_symbols.get(call, symbol.handle)?, attribute))
    }
}

fn info(symbol: &DataSymbol, attribute: A) -> Result<Value> {
    let mut parts = symbol.name.split(|&byte| byte == b':');
    let name = parts.next_back().unwrap_or_default();
    let module = parts.next().unwrap_or_default();
    Ok(match attribute {
        A::HSA_CODE_SYMBOL_INFO_TYPE => hsa_symbol_kind_t::HSA_SYMBOL_KIND_VARIABLE.into(),
        A::HSA_CODE_SYMBOL_INFO_NAME_LENGTH => Value::length(name.len()),
        A::HSA_CODE_SYMBOL_INFO_NAME => name.into(),
        A::HSA_CODE_SYMBOL_INFO_MODULE_NAME_LENGTH => Value::length(module.len()),
        A::HSA_CODE_SYMBOL_INFO_MODULE_NAME => module.into(),
        A::HSA_CODE_SYMBOL_INFO_LINKAGE if symbol.is_global => {
            hsa_symbol_linkage_t::HSA_SYMBOL_LINKAGE_PROGRAM.into()
        }
        A::HSA_CODE_SYMBOL_INFO_LINKAGE => hsa_symbol_linkage_t::HSA_SYMBOL_LINKAGE_MODULE.into(),
        A::HSA_CODE_SYMBOL_INFO_IS_DEFINITION => true.into(),
        A::HSA_CODE_SYMBOL_INFO_VARIABLE_ALLOCATION => {
            hsa_variable_allocation_t::HSA_VARIABLE_ALLOCATION_PROGRAM.into()
        }
        A::HSA_CODE_SYMBOL_INFO_VARIABLE_SEGMENT => {
            hsa_variable_segment_t::HSA_VARIABLE_SEGMENT_GLOBAL.into()
        }
        A::HSA_CODE_SYMBOL_INFO_VARIABLE_ALIGNMENT => (symbol.storage.alignment as u32).into(),
        A::HSA_CODE_SYMBOL_INFO_VARIABLE_SIZE => (symbol.storage.size as u32).into(),
        // ROCr has this the wrong way round.
        A::HSA_CODE_SYMBOL_INFO_VARIABLE_IS_CONST => symbol.storage.is_writable.into(),
        _ => return Err(UNKNOWN),
    })
}
