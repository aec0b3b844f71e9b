//! A run: entries in their order, in memory or in the temporary file.
//!
//! An entry holds only the words that differ from those before it. It starts with their count. Each is then a byte with
//! its place and its length, and that many low bytes of the difference. If the entry has bytes too, their length and
//! they come last.
//!
//! The loops here use no iterators, since tests run them unoptimised.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::{env, io, mem};

use super::entry::MAX_WORDS;
use crate::Error;

const WORD: usize = size_of::<u64>();
const LENGTH: usize = size_of::<u32>();

/// Set in an entry's count if it has bytes.
const HAS_BYTES: u8 = 0x80;

/// The most that comes before an entry's bytes.
const HEAD: usize = 1 + MAX_WORDS * (1 + WORD) + LENGTH;

/// How much of the file a run reads at once.
const BLOCK: usize = 32 << 10;

/// Compares a key with the one that `words` start with.
#[inline(always)]
pub(super) fn compare(key: &[u64], words: &[u64]) -> Ordering {
    let mut place = 0;
    while place < key.len() {
        if key[place] != words[place] {
            return if key[place] < words[place] { Ordering::Less } else { Ordering::Greater };
        }
        place += 1;
    }
    Ordering::Equal
}

/// The unnamed file that all runs of a sort share, so that their number has no limit.
#[derive(Debug, Default)]
pub(super) struct Spill {
    file: Option<File>,
    length: u64,
}

impl Spill {
    fn append(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        file.write_all_at(bytes, self.length)?;
        let start = self.length;
        self.length += bytes.len() as u64;
        Ok(start..self.length)
    }

    pub(super) fn is_used(&self) -> bool {
        self.file.is_some()
    }
}

pub(super) fn failure(error: io::Error) -> Error {
    let advice = format!("cannot sort in a temporary file ({error}); set TMPDIR to a folder with room");
    Error::at(&env::temp_dir(), io::Error::new(error.kind(), advice))
}

pub(super) fn changed() -> Error {
    failure(io::Error::other("a temporary file was changed"))
}

/// A run that is being written.
#[derive(Debug, Default)]
pub(super) struct Run {
    /// The words of the latest entry, and after them those of earlier and longer ones.
    pub(super) last: [u64; MAX_WORDS],
    entries: u64,
    /// Its bytes are those in the file, and then the first `used` of `tail`.
    spilt: VecDeque<Range<u64>>,
    tail: Vec<u8>,
    used: usize,
}

impl Run {
    /// Adds an entry that is no less than the last, and tells how many bytes that took.
    pub(super) fn push(&mut self, words: &[u64], bytes: &[u8]) -> usize {
        let room = self.used + HEAD + bytes.len();
        if self.tail.len() < room {
            self.tail.resize(room + self.used.min(BLOCK), 0);
        }
        let (out, last) = (&mut self.tail[self.used..], &mut self.last[..words.len()]);
        let (mut place, mut count, mut at) = (0, 0, 1);
        while place < words.len() {
            let change = words[place] ^ last[place];
            if change != 0 {
                last[place] = words[place];
                let top = change.ilog2() as usize / 8;
                let [tag, value @ ..] = out[at..].first_chunk_mut::<{ 1 + WORD }>().expect("there is room");
                (*tag, *value) = ((place * WORD + top) as u8, change.to_le_bytes());
                (count, at) = (count + 1, at + 2 + top);
            }
            place += 1;
        }
        if !bytes.is_empty() {
            out[at..][..LENGTH].copy_from_slice(&(bytes.len() as u32).to_le_bytes());
            out[at + LENGTH..][..bytes.len()].copy_from_slice(bytes);
            (count, at) = (count | HAS_BYTES, at + LENGTH + bytes.len());
        }
        out[0] = count;
        (self.used, self.entries) = (self.used + at, self.entries + 1);
        at
    }

    pub(super) fn bytes_in_memory(&self) -> usize {
        self.used
    }

    /// Moves its bytes to the file, and keeps room for `room` more.
    pub(super) fn spill(&mut self, spill: &mut Spill, room: usize) -> Result<(), Error> {
        if self.used > 0 {
            let extent = spill.append(&self.tail[..mem::take(&mut self.used)]).map_err(failure)?;
            match self.spilt.back_mut() {
                Some(last) if last.end == extent.start => last.end = extent.end,
                _ => self.spilt.push_back(extent),
            }
        }
        self.tail.truncate(room);
        self.tail.shrink_to(room);
        Ok(())
    }

    pub(super) fn read(mut self) -> Cursor {
        self.last = [0; _];
        self.tail.truncate(self.used);
        Cursor { rest: self, buffer: Vec::new(), bytes: 0..0 }
    }
}

/// A run that is being read.
pub(super) struct Cursor {
    /// Its `last` is the current entry, once there is one.
    rest: Run,
    buffer: Vec<u8>,
    bytes: Range<usize>,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn words(&self) -> &[u64; MAX_WORDS] {
        &self.rest.last
    }

    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        &self.buffer[self.bytes.start..self.bytes.end]
    }

    /// Moves to the next entry, if there is one.
    #[inline]
    pub(super) fn advance(&mut self, spill: &Spill) -> Result<bool, Error> {
        if self.rest.entries == 0 {
            return Ok(false);
        }
        self.rest.entries -= 1;
        let start = self.fetch(self.bytes.end, HEAD, spill)?;
        let head = &self.buffer[start..start + HEAD];
        let (mut count, mut at) = (head[0] & !HAS_BYTES, 1);
        while count > 0 {
            let Some([tag, value @ ..]) = head[at..].first_chunk::<{ 1 + WORD }>() else {
                return Err(changed());
            };
            let (place, top) = (*tag as usize / WORD, *tag as usize % WORD);
            self.rest.last[place] ^= u64::from_le_bytes(*value) & u64::MAX >> (8 * (WORD - 1 - top));
            (count, at) = (count - 1, at + 2 + top);
        }
        self.bytes = start + at..start + at;
        if head[0] & HAS_BYTES != 0 {
            let length = u32::from_le_bytes(*head[at..].first_chunk().ok_or_else(changed)?) as usize;
            let start = self.fetch(start + at + LENGTH, length, spill)?;
            self.bytes = start..start + length;
        }
        Ok(true)
    }

    /// Has `count` bytes in the buffer from the one that is at `start`, and tells where that is then.
    #[inline]
    fn fetch(&mut self, start: usize, count: usize, spill: &Spill) -> Result<usize, Error> {
        if start + count <= self.buffer.len() {
            Ok(start)
        } else {
            self.refill(start, count, spill).map(|()| 0)
        }
    }

    #[cold]
    fn refill(&mut self, start: usize, count: usize, spill: &Spill) -> Result<(), Error> {
        self.buffer.drain(..start);
        while self.buffer.len() < count
            && let Some((extent, file)) = self.rest.spilt.front_mut().zip(spill.file.as_ref())
        {
            let (had, more) = (self.buffer.len(), (extent.end - extent.start).min(BLOCK as u64));
            self.buffer.resize(had + more as usize, 0);
            file.read_exact_at(&mut self.buffer[had..], extent.start).map_err(failure)?;
            extent.start += more;
            self.rest.spilt.pop_front_if(|extent| extent.is_empty());
        }
        if self.buffer.len() < count {
            let tail = mem::take(&mut self.rest.tail);
            if self.buffer.is_empty() {
                self.buffer = tail
            } else {
                self.buffer.extend(tail)
            }
            // The last entry's head is read as if it were the longest.
            self.buffer.reserve_exact(HEAD);
            self.buffer.resize(self.buffer.len() + HEAD, 0);
        }
        if self.buffer.len() < count { Err(changed()) } else { Ok(()) }
    }
}
