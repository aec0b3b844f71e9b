//! Where code objects come from: readers of files and memory, and the deprecated serialized form.

use std::ffi::{c_char, c_void};
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use hsalab_abi::sys::*;
use hsalab_mock_model::Caller;
use hsalab_mock_model::platform::loader::Source;

use super::arguments::{give, require};
use super::{Call, Result, Status};
use crate::{message, runtime};

const INVALID_CODE_OBJECT: Status = Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
const INVALID_FILE: Status = Status::HSA_STATUS_ERROR_INVALID_FILE;

/// The largest file that is read: 4 GiB.
const MAX_SIZE: usize = 4 << 30;

pub(crate) unsafe fn reader_from_memory(
    call: &Call,
    start: *const c_void,
    size: usize,
    out: *mut hsa_code_object_reader_t,
) -> Result {
    // SAFETY: the caller has that many bytes there, and room for the handle.
    unsafe { give(out, || copy_memory(start, size).and_then(|source| add_reader(call, source))) }
}

pub(crate) unsafe fn reader_from_file(
    call: &Call,
    file: hsa_file_t,
    out: *mut hsa_code_object_reader_t,
) -> Result {
    // SAFETY: the caller keeps the file open during the call, and has room for the handle.
    unsafe { give(out, || read_file(file, 0, None).and_then(|source| add_reader(call, source))) }
}

pub(super) fn add_reader(caller: &Caller, source: Source) -> Result<hsa_code_object_reader_t> {
    Ok(hsa_code_object_reader_t {
        handle: runtime::lock()?.platform.loader.readers.insert(caller, Arc::new(source)),
    })
}

pub(crate) fn destroy_reader(call: &Call, reader: hsa_code_object_reader_t) -> Result {
    call.lock()?.platform.loader.readers.remove(call, reader.handle).map(drop)
}

/// As in ROCr, the bytes are not checked until they are loaded or asked about.
pub(crate) unsafe fn deserialize(
    call: &Call,
    start: *mut c_void,
    size: usize,
    _options: *const c_char,
    out: *mut hsa_code_object_t,
) -> Result {
    let create = || {
        // SAFETY: the caller has that many bytes there.
        let source = Source { original: None, ..unsafe { copy_memory(start, size) }? };
        Ok(hsa_code_object_t { handle: call.lock()?.platform.loader.deserialize(call, source) })
    };
    // SAFETY: the caller has room for the handle.
    unsafe { give(out, create) }
}

pub(crate) fn destroy(call: &Call, object: hsa_code_object_t) -> Result {
    call.lock()?.platform.loader.destroy_deserialized(call, object.handle)
}

fn check_size(size: usize) -> Result {
    if size > MAX_SIZE {
        message::say(format_args!(
            "a code object of {size} bytes exceeds the limit of {} GiB",
            MAX_SIZE >> 30
        ));
        return Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    }
    Ok(())
}

/// # Safety
/// `start` is null or has `size` readable bytes.
unsafe fn copy_memory(start: *const c_void, size: usize) -> Result<Source> {
    require(!start.is_null() && size != 0)?;
    check_size(size)?;
    // SAFETY: the caller promises the bytes.
    let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), size) }.into();
    let uri = format!("memory://{}#offset={start:p}&size={size}", std::process::id());
    Ok(Source { bytes, uri, original: Some(start.expose_provenance()) })
}

/// Reads `size` bytes, or all of them, without moving the file's position.
///
/// # Safety
/// Nobody closes `descriptor` during the call.
pub(super) unsafe fn read_file(descriptor: hsa_file_t, offset: usize, size: Option<usize>) -> Result<Source> {
    require(descriptor != -1)?;
    // SAFETY: it is not -1. It is only duplicated, which fails cleanly if it is not open.
    let file =
        unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned().map_err(|_| INVALID_FILE)?;
    let file = File::from(file);
    let metadata = file.metadata().ok().filter(std::fs::Metadata::is_file).ok_or(INVALID_FILE)?;
    let rest =
        (metadata.len() as usize).checked_sub(offset).filter(|&rest| rest != 0).ok_or(INVALID_CODE_OBJECT)?;
    let length =
        Some(size.unwrap_or(rest)).filter(|length| (1..=rest).contains(length)).ok_or(INVALID_CODE_OBJECT)?;
    check_size(length)?;
    let mut bytes = vec![0; length].into_boxed_slice();
    file.read_exact_at(&mut bytes, offset as u64).map_err(|_| INVALID_FILE)?;

    let path = std::fs::read_link(format!("/proc/self/fd/{descriptor}")).unwrap_or_default();
    let part = size.map(|size| format!("#offset={offset}&size={size}")).unwrap_or_default();
    Ok(Source { bytes, uri: format!("file://{}{part}", hsalab_os::uri::path(&path)), original: None })
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    #[test]
    fn part_of_a_file_is_read_and_named_by_a_uri() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a b#.co");
        std::fs::write(&path, b"0123456789").unwrap();
        let file = File::open(path).unwrap();
        // SAFETY: the file stays open.
        let read = |offset, size| unsafe { read_file(file.as_raw_fd(), offset, size) };

        let source = read(2, Some(3)).unwrap();
        assert_eq!(&*source.bytes, b"234");
        assert!(source.uri.ends_with("/a%20b%23.co#offset=2&size=3"), "{}", source.uri);
        assert_eq!(read(0, None).unwrap().bytes.len(), 10);
        assert_eq!(read(8, Some(3)).unwrap_err(), INVALID_CODE_OBJECT);
    }
}
