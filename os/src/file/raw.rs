//! A file that is written by raw system calls, on a thread with a descriptor table of its own.
//!
//! A preloaded library's `open` or `pwrite` would take its number for one of the program's. It may also call `dlsym`,
//! whose lock the waiting thread holds if it is in a library's constructor.

use std::ffi::{CString, c_int, c_long};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::{io, mem};

/// Its thread must block SIGXFSZ, or stay within the limit on file size.
pub(super) struct RawFile(c_long);

fn checked(result: c_long) -> io::Result<c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl RawFile {
    /// Gives the calling thread an empty table of its own, and opens the file there.
    pub(super) fn open_privately(path: &Path) -> io::Result<Self> {
        // SAFETY: nothing on this thread uses a descriptor.
        checked(unsafe { libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) })?;
        Self::open(path, libc::O_WRONLY)
    }

    pub(super) fn open(path: &Path, flags: c_int) -> io::Result<Self> {
        let (path, flags) = (CString::new(path.as_os_str().as_bytes())?, flags | libc::O_CLOEXEC);
        // SAFETY: the path is a C string.
        checked(unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), flags, 0o666) })
            .map(Self)
    }

    /// Its device and inode.
    pub(super) fn identity(&self) -> io::Result<(u64, u64)> {
        self.status().map(|status| (status.st_dev, status.st_ino))
    }

    pub(super) fn status(&self) -> io::Result<libc::stat> {
        // SAFETY: zeros are a valid status, and it is writable.
        unsafe {
            let mut status: libc::stat = mem::zeroed();
            checked(libc::syscall(libc::SYS_fstat, self.0, &raw mut status))?;
            Ok(status)
        }
    }

    /// The magic number of its file system.
    pub(super) fn file_system(&self) -> io::Result<c_long> {
        // SAFETY: as above.
        unsafe {
            let mut status: libc::statfs = mem::zeroed();
            checked(libc::syscall(libc::SYS_fstatfs, self.0, &raw mut status))?;
            Ok(status.f_type)
        }
    }

    /// Has Btrfs, which may lie under an overlay, rewrite this empty file in place. Others refuse, and need not.
    pub(super) fn forbid_copy_on_write(&self) {
        const FS_NOCOW_FL: c_int = 0x0080_0000;
        let mut flags: c_int = 0;
        // SAFETY: both requests take a pointer to an `int`.
        unsafe {
            if libc::syscall(libc::SYS_ioctl, self.0, libc::FS_IOC_GETFLAGS, &raw mut flags) == 0 {
                flags |= FS_NOCOW_FL;
                libc::syscall(libc::SYS_ioctl, self.0, libc::FS_IOC_SETFLAGS, &raw const flags);
            }
        }
    }

    /// Maps a part of it, shared and writable.
    ///
    /// # Safety
    /// The caller must have mapped these pages, and nothing may be using them.
    pub(super) unsafe fn map_over(&self, start: NonNull<u8>, bytes: usize, offset: u64) -> io::Result<()> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_FIXED);
        // SAFETY: the caller's promise.
        checked(unsafe {
            libc::syscall(libc::SYS_mmap, start.as_ptr(), bytes, access, flags, self.0, offset)
        })
        .map(drop)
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

impl Drop for RawFile {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's.
        unsafe { libc::syscall(libc::SYS_close, self.0) };
    }
}
