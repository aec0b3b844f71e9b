//! A file that is written by raw system calls, on a thread with a descriptor table of its own.
//!
//! A preloaded library's `open` or `pwrite` would take its number for one of the program's. It may also call `dlsym`,
//! whose lock the waiting thread holds if it is in a library's constructor.

use std::ffi::{CString, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{io, mem};

/// It is closed with its thread's table. The thread must block SIGXFSZ.
pub(super) struct RawFile(c_long);

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl RawFile {
    /// Gives the calling thread an empty table of its own, and opens the file there.
    pub(super) fn open_privately(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string, and nothing on this thread uses a descriptor.
        unsafe {
            checked(libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE))?;
            checked(libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), libc::O_WRONLY)).map(Self)
        }
    }

    /// Its device and inode.
    pub(super) fn identity(&self) -> io::Result<(u64, u64)> {
        // SAFETY: zeros are a valid status, and it is writable.
        unsafe {
            let mut status: libc::stat = mem::zeroed();
            checked(libc::syscall(libc::SYS_fstat, self.0, &raw mut status))?;
            Ok((status.st_dev, status.st_ino))
        }
    }

    pub(super) fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut done = 0;
        while done < bytes.len() {
            let (rest, offset) = (&bytes[done..], offset + done as u64);
            // SAFETY: that many bytes are readable.
            match checked(unsafe {
                libc::syscall(libc::SYS_pwrite64, self.0, rest.as_ptr(), rest.len(), offset)
            }) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => done += count as usize,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(super) fn truncate(&self, length: u64) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        checked(unsafe { libc::syscall(libc::SYS_ftruncate, self.0, length) }).map(drop)
    }
}
