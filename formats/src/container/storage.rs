//! Where a writer's bytes go.

use std::fs::File;
use std::io;

use hsalab_os::file::{self, PrivateFile};

/// A file, or something that stands for one. It starts empty.
pub trait Storage {
    /// Writes all of `bytes` at `offset`, which is not past the end. A failure may write some.
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Drops everything after the first `length` bytes.
    fn truncate(&mut self, length: u64) -> io::Result<()>;
}

impl Storage for File {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        file::write_within_limit(self, offset, bytes)
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }
}

impl Storage for PrivateFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        PrivateFile::write_at(self, offset, bytes)
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        PrivateFile::truncate(self, length)
    }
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
