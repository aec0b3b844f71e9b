//! Gathers records into chunks and appends them.

use std::fs::File;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::{io, mem, process};

use hsalab_os::file::PrivateFile;

use super::framing::{self, CHUNK_HEAD, ChunkHead, PREAMBLE};
use super::{MAX_CHUNK, MAX_RECORD, Schema, Storage};
use crate::wire::Field;
use crate::{Error, Header, WriteError, file_names};

/// A chunk is written once it has gained this many bytes.
const CHUNK_TARGET: usize = 64 << 10;

/// Writes one file. Records are buffered until a chunk fills, [`flush`](Self::flush) or drop.
///
/// A failed write loses the buffered records, except definitions and the like, which are tried
/// again. The writer itself records the loss, even on a full disk, so the caller only has to tell
/// the user. A forked child's copy of a writer never touches the file.
#[derive(Debug)]
pub struct Writer<R: Schema, S: Storage = File> {
    storage: S,
    path: Option<PathBuf>,
    owner: u32,
    /// The header's.
    created: u64,
    /// The file is valid up to here.
    length: u64,
    sequence: u32,
    /// Room for a chunk's head, then the frames that wait.
    chunk: Vec<u8>,
    full_at: usize,
    /// A copy of the essential frames in `chunk`, and how many they are.
    essential: (Vec<u8>, u64),
    /// How many other records `chunk` holds.
    expendable: u64,
    unwritten: u64,
    /// The last write failed, and the truncation that removes its partial chunk may have failed too.
    has_failed: bool,
    records: PhantomData<fn(R)>,
}

impl<R: Schema> Writer<R> {
    /// Starts this process's file in `folder`, which is made if need be. Overwrites nothing.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        Self::create_for(folder, &Header::of_this_process())
    }

    /// Starts a file in `folder` for the process that `header` describes. Overwrites nothing.
    pub fn create_for(folder: &Path, header: &Header) -> Result<Self, Error> {
        Self::create_as(folder, header, |_, file| Ok(file))
    }
}

impl<R: Schema> Writer<R, PrivateFile> {
    /// As [`create`](Writer::create), for a library that lives in somebody else's program.
    #[doc(hidden)]
    pub fn create_private(folder: &Path) -> Result<Self, Error> {
        Self::create_as(folder, &Header::of_this_process(), PrivateFile::new)
    }

    #[doc(hidden)]
    pub fn file(&mut self) -> &mut PrivateFile {
        &mut self.storage
    }
}

impl<R: Schema, S: Storage> Writer<R, S> {
    fn create_as(
        folder: &Path,
        header: &Header,
        storage: fn(&Path, File) -> io::Result<S>,
    ) -> Result<Self, Error> {
        let (path, file) = file_names::create_file(folder, header, R::CONTENT)?;
        let storage = storage(&path, file).map_err(|error| Error::at(&path, error))?;
        let mut writer = Self::new(storage, header).map_err(|error| Error::at(&path, error))?;
        writer.path = Some(path);
        Ok(writer)
    }

    /// Writes `header` to empty `storage`.
    pub fn new(mut storage: S, header: &Header) -> Result<Self, Error> {
        let mut payload = Vec::new();
        header.put(&mut payload);
        if payload.len() > MAX_RECORD {
            return Err(too_large().into());
        }
        let start = [&framing::preamble(R::CONTENT, 0)[..], &ChunkHead::encode(0, &payload), &payload];
        storage.write_at(0, &start.concat())?;
        let mut chunk = Vec::with_capacity(2 * CHUNK_TARGET);
        chunk.resize(CHUNK_HEAD, 0);
        Ok(Self {
            storage,
            path: None,
            owner: process::id(),
            created: header.created,
            length: (PREAMBLE + CHUNK_HEAD + payload.len()) as u64,
            sequence: 1,
            chunk,
            full_at: CHUNK_TARGET,
            essential: (Vec::new(), 0),
            expendable: 0,
            unwritten: 0,
            has_failed: false,
            records: PhantomData,
        })
    }

    /// The file's path, if the writer created it.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(crate) fn created(&self) -> u64 {
        self.created
    }

    /// The number of the chunk that gets the next record.
    pub(crate) fn next_chunk(&self) -> u32 {
        self.sequence
    }

    /// Adds one record.
    pub fn write(&mut self, record: &R) -> Result<(), WriteError> {
        let start = self.chunk.len();
        record.encode(&mut self.chunk);
        if self.chunk.len() - start > MAX_RECORD {
            self.chunk.truncate(start);
            return Err(self.count_loss(1, too_large()));
        }
        if record.is_essential() {
            self.essential.0.extend_from_slice(&self.chunk[start..]);
            self.essential.1 += 1;
        } else {
            self.expendable += 1;
        }
        self.flush_if_full()
    }

    /// Lets `pack` add a frame of many records, and stop once the buffer has the length given to
    /// it. It returns how many records it added.
    pub(crate) fn write_packed(
        &mut self,
        pack: impl FnOnce(&mut Vec<u8>, usize) -> u64,
    ) -> Result<(), WriteError> {
        self.expendable += pack(&mut self.chunk, self.full_at);
        self.flush_if_full()
    }

    /// Hands what is buffered to the operating system, so that it survives the process.
    pub fn flush(&mut self) -> Result<(), WriteError> {
        if self.chunk.len() == CHUNK_HEAD {
            return Ok(());
        }
        let outcome = self.append_chunk();
        self.chunk.truncate(CHUNK_HEAD);
        let mut lost = mem::take(&mut self.expendable);
        if outcome.is_ok() || self.essential.0.len() > MAX_CHUNK / 2 {
            lost += self.forget_essential();
        }
        self.chunk.extend_from_slice(&self.essential.0);
        self.full_at = self.chunk.len() + CHUNK_TARGET;
        outcome.map_err(|cause| self.count_loss(lost, cause))
    }

    /// Flushes and closes the file. This does not write the `End` record.
    pub fn finish(mut self) -> Result<(), WriteError> {
        self.flush_for_good()
    }

    /// Flushes, and has `last` at the end of the file while `leave` runs. They are taken off again if `leave`
    /// returns, as a failed `exec` does.
    #[doc(hidden)]
    pub fn end_during(
        &mut self,
        last: impl IntoIterator<Item = R>,
        leave: impl FnOnce(),
    ) -> Result<(), WriteError> {
        let flushed = self.flush_for_good();
        let before = (self.length, self.sequence);
        let written = last.into_iter().map(|record| self.write(&record)).fold(Ok(()), Result::and);
        let ended = written.and(self.flush_for_good());
        leave();
        (self.length, self.sequence) = before;
        self.has_failed |= self.storage.truncate(self.length).is_err();
        flushed.and(ended)
    }

    fn flush_for_good(&mut self) -> Result<(), WriteError> {
        let Err(first) = self.flush() else { return Ok(()) };
        // The essential records alone are small, and may fit where the whole chunk did not.
        let Err(WriteError { cause, .. }) = self.flush() else { return Err(first) };
        self.chunk.truncate(CHUNK_HEAD);
        let lost = self.forget_essential();
        Err(WriteError { lost: first.lost + lost, ..self.count_loss(lost, cause) })
    }

    fn flush_if_full(&mut self) -> Result<(), WriteError> {
        if self.chunk.len() < self.full_at { Ok(()) } else { self.flush() }
    }

    fn forget_essential(&mut self) -> u64 {
        self.essential.0.clear();
        mem::take(&mut self.essential.1)
    }

    fn append_chunk(&mut self) -> io::Result<()> {
        if process::id() != self.owner {
            return Err(io::Error::other("the file belongs to the parent process"));
        }
        if self.has_failed {
            // Part of a failed chunk may be left, and would read as corruption behind a shorter one.
            self.storage.truncate(self.length)?;
            self.store_count();
            self.has_failed = false;
        }
        let (head, payload) = self.chunk.split_at_mut(CHUNK_HEAD);
        head.copy_from_slice(&ChunkHead::encode(self.sequence, payload));
        if let Err(error) = self.storage.write_at(self.length, &self.chunk) {
            // Should this fail too, the partial chunk reads as a file that was cut short.
            self.storage.truncate(self.length).ok();
            return Err(error);
        }
        self.length += self.chunk.len() as u64;
        self.sequence = self.sequence.wrapping_add(1);
        Ok(())
    }

    pub(crate) fn count_loss(&mut self, lost: u64, cause: io::Error) -> WriteError {
        self.unwritten += lost;
        self.has_failed = true;
        self.store_count();
        WriteError { lost, cause }
    }

    fn store_count(&mut self) {
        if process::id() == self.owner {
            // The caller hears of the loss either way, and the next chunk tries this again.
            self.storage.write_at(0, &framing::preamble(R::CONTENT, self.unwritten)).ok();
        }
    }
}

impl<R: Schema, S: Storage> Drop for Writer<R, S> {
    fn drop(&mut self) {
        // A failure is counted in the file; `finish` is for callers who want to hear of it.
        self.flush_for_good().ok();
    }
}

fn too_large() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "a record is over the limit of 1 MiB")
}
