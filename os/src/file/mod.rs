//! Files that a library writes inside a program, without disturbing it.

mod private;
mod raw;

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub use private::{FileThread, PrivateFile};

/// Writes all of `bytes` at `offset`. Past the process's limit on file size it fails with `EFBIG`, where the kernel
/// would kill the program with SIGXFSZ.
pub fn write_within_limit(file: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if offset + bytes.len() as u64 > limit.rlim_cur {
        return Err(io::Error::from_raw_os_error(libc::EFBIG));
    }
    file.write_all_at(bytes, offset)
}
