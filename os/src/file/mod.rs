//! Files that a library writes inside a program, without disturbing it.

mod mapped;
mod private;
mod raw;

use std::ffi::{CStr, CString, OsStr};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub use mapped::{MappedFile, Pages};
pub use private::{FileThread, PrivateFile};

/// Writes all of `bytes` at `offset`. Past the process's limit on file size it fails with `EFBIG`, where the kernel
/// would kill the program with SIGXFSZ.
pub fn write_within_limit(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    check_limit(offset + bytes.len() as u64)?;
    file.write_all_at(bytes, offset)
}

/// Fails if the process may not make a file this long.
fn check_limit(length: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if length > limit.rlim_cur { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// As [`Path::canonicalize`], which has the C library allocate the result on the program's heap.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut buffer = vec![0; libc::PATH_MAX as usize];
    // SAFETY: the path is a C string, and the buffer is as long as the function needs. It then holds a C string.
    unsafe {
        if libc::realpath(path.as_ptr(), buffer.as_mut_ptr()).is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok(OsStr::from_bytes(CStr::from_ptr(buffer.as_ptr()).to_bytes()).into())
    }
}
