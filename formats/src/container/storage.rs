//! Where a writer's bytes go.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// A file, or something that stands for one. It starts empty.
pub trait Storage {
    /// Writes all of `bytes` at `offset`, which is not past the end. A failure may write some.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Drops everything after the first `length` bytes.
    fn truncate(&mut self, length: u64) -> io::Result<()>;
}

impl Storage for File {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        // The kernel would answer with SIGXFSZ, which kills the program that is being recorded.
        if offset + bytes.len() as u64 > size_limit() {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        self.write_all_at(bytes, offset)
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }
}

/// The most bytes that this process may have in a file.
fn size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

impl Storage for &mut Vec<u8> {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let start = offset as usize;
        let (over, beyond) = bytes.split_at(bytes.len().min(self.len() - start));
        self[start..start + over.len()].copy_from_slice(over);
        self.extend_from_slice(beyond);
        Ok(())
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        Vec::truncate(self, length as usize);
        Ok(())
    }
}
