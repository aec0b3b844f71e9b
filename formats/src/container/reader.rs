//! Streams the records of a file, one chunk in memory at a time.

use std::fs::File;
use std::io::{BufReader, Read};
use std::mem;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::framing::{self, CHUNK_HEAD, ChunkHead, PREAMBLE};
use super::{Leftovers, MAX_RECORD, Schema};
use crate::wire::{self, Field, Malformed};
use crate::{Error, ErrorKind, Header};

/// How whole a file is. Final once its reader has returned `None`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Condition {
    /// The file has its `End` record. Without one the process was killed, crashed or still runs.
    pub ended: bool,
    /// The file stops inside a chunk, of which this many bytes are there and cannot be used.
    pub truncated: Option<u64>,
    /// Records of kinds that this reader does not know, which it skipped.
    pub unknown_records: u64,
}

impl Condition {
    /// Whether the file is all there. Its records may still tell of losses.
    pub fn is_complete(&self) -> bool {
        self.ended && self.truncated.is_none()
    }
}

/// An iterator over the records of one file, in the order written.
///
/// A file that was cut short gives what it holds, and its [`condition`](Self::condition) says so.
/// Corruption is an error, and the last item. Records that the writer could not write come first,
/// as one `Loss`.
pub struct Reader<R: Schema, I = File> {
    /// A file that was written through record by record has chunks of a few bytes.
    input: BufReader<I>,
    path: Option<PathBuf>,
    header: Header,
    catalogue: R::Catalogue,
    condition: Condition,
    unwritten: u64,
    finished: bool,
    /// Where the current chunk lies in the file, and the number of the next.
    extent: Range<u64>,
    sequence: u32,
    chunk: Vec<u8>,
    /// The current frame's code, and the part of `chunk` that is its unread body.
    code: u64,
    body: Range<usize>,
    unpacker: R::Unpacker,
    /// Set once the file has run out before its end.
    leftovers: Option<Leftovers>,
}

impl<R: Schema> Reader<R> {
    /// Opens a file and reads its header. If it is the trace of a killed process, the last calls come from the
    /// journal beside it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let opened = File::open(path).map_err(Error::from).and_then(Self::new);
        Ok(Self { path: Some(path.to_owned()), ..opened.map_err(|error| Error::at(path, error))? })
    }
}

impl<R: Schema, I: Read> Reader<R, I> {
    /// Reads the header from `input`, which needs no buffering.
    pub fn new(input: I) -> Result<Self, Error> {
        let mut reader = Self {
            input: BufReader::new(input),
            path: None,
            header: Header::default(),
            catalogue: R::Catalogue::default(),
            condition: Condition::default(),
            unwritten: 0,
            finished: false,
            extent: 0..PREAMBLE as u64,
            sequence: 0,
            chunk: Vec::new(),
            code: 0,
            body: 0..0,
            unpacker: R::Unpacker::default(),
            leftovers: None,
        };
        reader.fill(PREAMBLE)?;
        reader.unwritten = framing::parse_preamble(&reader.chunk, R::CONTENT)?;
        if !reader.next_chunk()? {
            return Err(ErrorKind::Headerless.into());
        }
        let header = take_body(&mut reader.chunk.as_slice()).and_then(Header::from_fields);
        reader.header = header.map_err(|Malformed(reason)| reader.corrupt(reason))?;
        reader.chunk.clear();
        Ok(reader)
    }

    /// Which process wrote the file.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The definitions read so far.
    pub fn catalogue(&self) -> &R::Catalogue {
        &self.catalogue
    }

    /// The definitions read so far, to keep.
    pub fn into_catalogue(self) -> R::Catalogue {
        self.catalogue
    }

    /// How whole the file is, as far as it has been read.
    pub fn condition(&self) -> Condition {
        self.condition
    }

    /// As `next`, but the record goes to `slot`. That spares copying it from one `Result` to another.
    #[doc(hidden)]
    pub fn read<'a>(&mut self, slot: &'a mut Option<R>) -> Result<Option<&'a R>, Error> {
        if self.finished {
            return Ok(None);
        }
        let outcome = self.next_record(slot);
        self.finished = !matches!(outcome, Ok(true));
        match (outcome, &self.path) {
            (Ok(is_read), _) => Ok(if is_read { slot.as_ref() } else { None }),
            (Err(error), Some(path)) if error.path().is_none() => Err(Error::at(path, error)),
            (Err(error), _) => Err(error),
        }
    }

    fn next_record(&mut self, slot: &mut Option<R>) -> Result<bool, Error> {
        if self.unwritten > 0 {
            *slot = Some(R::unwritten(mem::take(&mut self.unwritten)));
            return Ok(true);
        }
        loop {
            while self.body.start == self.chunk.len() {
                if !(self.leftovers.is_none() && self.next_chunk()? || self.next_leftovers()?) {
                    return Ok(false);
                }
            }
            self.decode(slot).map_err(|Malformed(reason)| self.corrupt(reason))?;
            match slot {
                None => self.condition.unknown_records += 1,
                Some(record) => {
                    record.define(&mut self.catalogue);
                    self.condition.ended |= record.is_end();
                    return Ok(true);
                }
            }
        }
    }

    fn decode(&mut self, slot: &mut Option<R>) -> Result<(), Malformed> {
        if self.body.is_empty() {
            let mut rest = &self.chunk[self.body.end..];
            self.code = u64::take(&mut rest)?;
            let length = take_body(&mut rest)?.len();
            let end = self.chunk.len() - rest.len();
            self.body = end - length..end;
            self.unpacker = R::Unpacker::default();
        }
        let mut body = &self.chunk[self.body.clone()];
        match R::decode(self.code, &mut body, &mut self.unpacker) {
            Ok(record) => *slot = record,
            Err(malformed) => return Err(malformed),
        }
        self.body.start = self.body.end - body.len();
        Ok(())
    }

    /// Loads the next chunk, if the file has all of it.
    #[inline(never)]
    fn next_chunk(&mut self) -> Result<bool, Error> {
        self.extent.start = self.extent.end;
        self.body = 0..0;
        let present = self.fill(CHUNK_HEAD)?;
        if present < CHUNK_HEAD {
            self.condition.truncated = (present > 0).then_some(present as u64);
            return Ok(false);
        }
        let head = ChunkHead::parse(&self.chunk, self.sequence).map_err(|reason| self.corrupt(reason))?;
        let present = self.fill(head.length)?;
        if present < head.length {
            self.condition.truncated = Some((CHUNK_HEAD + present) as u64);
            return Ok(false);
        }
        if !head.matches(&self.chunk) {
            return Err(self.corrupt("a chunk fails its checksum"));
        }
        self.extent.end += (CHUNK_HEAD + head.length) as u64;
        self.sequence = self.sequence.wrapping_add(1);
        Ok(true)
    }

    /// Loads frames from beside a file that has no end, in place of a chunk.
    #[cold]
    fn next_leftovers(&mut self) -> Result<bool, Error> {
        let Some(path) = self.path.as_ref().filter(|_| !self.condition.ended) else { return Ok(false) };
        let (created, length) =
            (self.header.created, self.extent.end + self.condition.truncated.unwrap_or(0));
        let at =
            self.leftovers.get_or_insert(Leftovers { created, length, chunks: self.sequence, offset: 0 });
        self.body = 0..0;
        self.chunk.clear();
        R::recover(path, at, &mut self.chunk)
    }

    /// Replaces `chunk` with the next `length` bytes, or as many as are left.
    fn fill(&mut self, length: usize) -> Result<usize, Error> {
        read_up_to(&mut self.input, length, &mut self.chunk)
    }

    fn corrupt(&self, reason: &'static str) -> Error {
        ErrorKind::Corrupt { offset: self.extent.start, reason }.into()
    }
}

fn read_up_to(input: &mut dyn Read, length: usize, bytes: &mut Vec<u8>) -> Result<usize, Error> {
    bytes.clear();
    Ok(input.take(length as u64).read_to_end(bytes)?)
}

fn take_body<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Malformed> {
    let body = wire::take_sized(input)?;
    if body.len() > MAX_RECORD { Err(Malformed("a record is over the limit of 1 MiB")) } else { Ok(body) }
}

impl<R: Schema, I: Read> Iterator for Reader<R, I> {
    type Item = Result<R, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut slot = None;
        match self.read(&mut slot) {
            Ok(Some(_)) => slot.map(Ok),
            Ok(None) => None,
            Err(error) => Some(Err(error)),
        }
    }
}
