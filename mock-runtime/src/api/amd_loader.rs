//! AMD's loader extension, through which tools find loaded code. Its functions are not in the API table,
//! so no tool sees them called.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::with_exposed_provenance as pointer;

use hsalab_abi::sys::{
    hsa_ven_amd_loader_code_object_storage_type_t as Storage,
    hsa_ven_amd_loader_loaded_code_object_info_t as A, *,
};
use hsalab_mock_model::CallSite;
use hsalab_mock_model::platform::loader::LoadedCode;
use hsalab_os::long_jump;

use super::arguments::{INVALID_ARGUMENT, Visitor, give, require, required, visit};
use super::attribute::{UNKNOWN, Value, answer};
use super::code_object::{add_reader, read_file};
use super::{Result, Status};
use crate::process::calling_thread::{self, CallingThread};
use crate::process::end;
use crate::process::state::caller;
use crate::runtime::callback::ProgramFunction;
use crate::runtime::lock;

/// The entry of a function that lets its callback's exception pass.
macro_rules! may_unwind {
    ($function:ident $parameters:tt) => {
        // SAFETY: the two types differ only in whether Rust expects unwinding, and C calls the entry.
        Some(unsafe {
            std::mem::transmute::<unsafe extern "C-unwind" fn $parameters -> Status, unsafe extern "C" fn $parameters -> Status>($function)
        })
    };
}

pub(super) static TABLE: hsa_ven_amd_loader_1_03_pfn_t = hsa_ven_amd_loader_1_03_pfn_t {
    hsa_ven_amd_loader_query_host_address: Some(query_host_address),
    hsa_ven_amd_loader_query_segment_descriptors: Some(query_segments),
    hsa_ven_amd_loader_query_executable: Some(query_executable),
    hsa_ven_amd_loader_executable_iterate_loaded_code_objects: may_unwind!(iterate_code(_, _, _)),
    hsa_ven_amd_loader_loaded_code_object_get_info: Some(get_info),
    hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size: Some(reader_from_file_part),
    hsa_ven_amd_loader_iterate_executables: may_unwind!(iterate_executables(_, _)),
};

/// Runs a function once the runtime is known to be up, and keeps its panics out of C.
fn serve(function: impl FnOnce() -> Result) -> Status {
    catch_unwind(AssertUnwindSafe(|| serve_calling_back(function))).unwrap_or(Status::HSA_STATUS_ERROR_FATAL)
}

/// The same for a function whose callback may throw, which `catch_unwind` would not let pass.
fn serve_calling_back(function: impl FnOnce() -> Result) -> Status {
    let (thread, _closed) = (CallingThread::current(), calling_thread::gate().close());
    let outer = thread.site.replace(CallSite::Loader(calling_thread::caller_kind()));
    let result = long_jump::watch(|| thread.site.set(outer), || lock().map(drop).and_then(|()| function()));
    end::end_if_failed();
    thread.site.set(outer);
    result.err().unwrap_or(Status::HSA_STATUS_SUCCESS)
}

fn with_code_at<T>(address: *const c_void, read: impl FnOnce(&LoadedCode) -> T) -> Result<T> {
    lock()?.platform.loader.code_at(address.addr()).map(read).ok_or(INVALID_ARGUMENT)
}

unsafe extern "C" fn query_host_address(address: *const c_void, out: *mut *const c_void) -> Status {
    let find = || with_code_at(address, |code| pointer(code.host_copy + (address.addr() - code.address)));
    // SAFETY: the caller has room for a pointer.
    serve(|| unsafe { give(out, find) })
}

unsafe extern "C" fn query_executable(address: *const c_void, out: *mut hsa_executable_t) -> Status {
    // SAFETY: the caller has room for the handle.
    serve(|| unsafe {
        give(out, || with_code_at(address, |code| hsa_executable_t { handle: code.executable }))
    })
}

/// Gives the number of segments if `count` is 0, and otherwise exactly that many descriptors.
unsafe extern "C" fn query_segments(
    out: *mut hsa_ven_amd_loader_segment_descriptor_t,
    count: *mut usize,
) -> Status {
    serve(|| {
        // SAFETY: the caller's count is readable and writable.
        let count = unsafe { required(count)?.as_mut() };
        require((*count == 0) == out.is_null())?;
        let segments: Vec<_> = lock()?.platform.loader.loaded.iter().map(|(_, code)| segment(code)).collect();
        match *count {
            0 => *count = segments.len(),
            // SAFETY: the caller has room for that many.
            room if room == segments.len() => unsafe {
                out.copy_from_nonoverlapping(segments.as_ptr(), room)
            },
            _ => return Err(Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
        }
        Ok(())
    })
}

fn segment(code: &LoadedCode) -> hsa_ven_amd_loader_segment_descriptor_t {
    hsa_ven_amd_loader_segment_descriptor_t {
        agent: code.scope.unwrap_or_default(),
        executable: hsa_executable_t { handle: code.executable },
        code_object_storage_type: Storage::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY,
        code_object_storage_base: pointer(code.source.address()),
        code_object_storage_size: code.source.bytes.len(),
        code_object_storage_offset: 0,
        segment_base: pointer(code.address),
        segment_size: code.size,
    }
}

unsafe extern "C-unwind" fn iterate_code(
    executable: hsa_executable_t,
    callback: Option<unsafe extern "C" fn(hsa_executable_t, hsa_loaded_code_object_t, *mut c_void) -> Status>,
    data: *mut c_void,
) -> Status {
    serve_calling_back(|| {
        let callback = callback.ok_or(INVALID_ARGUMENT)?;
        let handles = lock()?.platform.loader.executables.get(&caller(), executable.handle)?.loaded.clone();
        let mut loaded = handles.into_iter().map(|handle| hsa_loaded_code_object_t { handle });
        // SAFETY: the caller gave us the callback for this.
        loaded.try_for_each(|code| unsafe { callback.call_back((executable, code, data)) }.result())
    })
}

unsafe extern "C-unwind" fn iterate_executables(
    callback: Visitor<hsa_executable_t>,
    data: *mut c_void,
) -> Status {
    let list = || {
        Ok(lock()?
            .platform
            .loader
            .executables
            .iter()
            .map(|(handle, _)| hsa_executable_t { handle })
            .collect())
    };
    // SAFETY: the caller gave us the callback for this.
    serve_calling_back(|| unsafe { visit(callback, data, list) })
}

unsafe extern "C" fn get_info(code: hsa_loaded_code_object_t, attribute: A, value: *mut c_void) -> Status {
    // SAFETY: the caller's buffer has room for the attribute.
    serve(|| unsafe {
        answer(value, || info(lock()?.platform.loader.loaded.get(&caller(), code.handle)?, attribute))
    })
}

fn info(code: &LoadedCode, attribute: A) -> Result<Value> {
    use hsa_ven_amd_loader_loaded_code_object_kind_t as Kind;
    Ok(match attribute {
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_EXECUTABLE => code.executable.into(),
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_KIND => match code.scope {
            Some(_) => Kind::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_AGENT.into(),
            None => Kind::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_KIND_PROGRAM.into(),
        },
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT => code.scope.ok_or(UNKNOWN)?.handle.into(),
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE => {
            Storage::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY.into()
        }
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE => {
            code.source.address().into()
        }
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE => {
            code.source.bytes.len().into()
        }
        // An image begins at the file's address 0.
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA
        | A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE => code.address.into(),
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE => code.size.into(),
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH => Value::length(code.source.uri.len()),
        A::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI => code.source.uri.as_bytes().into(),
        _ => return Err(UNKNOWN),
    })
}

unsafe extern "C" fn reader_from_file_part(
    file: hsa_file_t,
    offset: usize,
    size: usize,
    out: *mut hsa_code_object_reader_t,
) -> Status {
    // SAFETY: the caller keeps the file open during the call, and has room for the handle.
    serve(|| unsafe {
        give(out, || read_file(file, offset, Some(size)).and_then(|source| add_reader(&caller(), source)))
    })
}
