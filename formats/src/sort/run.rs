//! A run: entries in their order, in memory or in the temporary file.
//!
//! An entry is the words of its key and its serial number, a length of four bytes, and the payload. A word is the count
//! of its low bytes that differ from the last entry's, and the difference in those.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::{env, io, mem};

use crate::Error;

const WORD: usize = size_of::<u64>();
const LENGTH: usize = size_of::<u32>();

/// How much of the file a run reads at once.
const BLOCK: usize = 32 << 10;

/// A key, and then how many entries came before. That makes the sort stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank<const N: usize> {
    pub(super) key: [u64; N],
    pub(super) serial: u64,
}

impl<const N: usize> Rank<N> {
    const ZERO: Self = Self { key: [0; N], serial: 0 };

    /// The most bytes before a payload.
    const LONGEST: usize = (N + 1) * (1 + WORD) + LENGTH;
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
#[derive(Debug)]
pub(super) struct Run<const N: usize> {
    pub(super) last: Rank<N>,
    entries: u64,
    /// Its bytes are those in the file, and then these.
    spilt: VecDeque<Range<u64>>,
    tail: Vec<u8>,
}

impl<const N: usize> Run<N> {
    pub(super) fn new() -> Self {
        Self { last: Rank::ZERO, entries: 0, spilt: VecDeque::new(), tail: Vec::new() }
    }

    /// Adds an entry that is no less than the last, and tells how many bytes that took.
    #[inline]
    pub(super) fn push(&mut self, rank: Rank<N>, store: impl FnOnce(&mut Vec<u8>)) -> usize {
        let start = self.tail.len();
        self.tail.resize(start + Rank::<N>::LONGEST, 0);
        let (out, mut at) = (&mut self.tail[start..], 0);
        let mut put = |change: u64| {
            let length = WORD - change.leading_zeros() as usize / 8;
            let out = &mut out[at..at + 1 + WORD];
            out[0] = length as u8;
            out[1..].copy_from_slice(&change.to_le_bytes());
            at += 1 + length;
        };
        (0..N).for_each(|word| put(rank.key[word] ^ self.last.key[word]));
        put(rank.serial ^ self.last.serial);
        let payload = start + at + LENGTH;
        self.tail.truncate(payload);
        store(&mut self.tail);
        let length = (self.tail.len() - payload) as u32;
        self.tail[payload - LENGTH..payload].copy_from_slice(&length.to_le_bytes());
        (self.last, self.entries) = (rank, self.entries + 1);
        self.tail.len() - start
    }

    pub(super) fn bytes_in_memory(&self) -> usize {
        self.tail.len()
    }

    /// Moves its bytes to the file, and keeps room for `room` more.
    pub(super) fn spill(&mut self, spill: &mut Spill, room: usize) -> Result<(), Error> {
        if !self.tail.is_empty() {
            let extent = spill.append(&self.tail).map_err(failure)?;
            match self.spilt.back_mut() {
                Some(last) if last.end == extent.start => last.end = extent.end,
                _ => self.spilt.push_back(extent),
            }
        }
        self.tail.clear();
        self.tail.shrink_to(room);
        Ok(())
    }

    pub(super) fn read(self) -> Cursor<N> {
        Cursor { rank: Rank::ZERO, rest: self, buffer: Vec::new(), payload: 0..0 }
    }
}

/// A run that is being read.
pub(super) struct Cursor<const N: usize> {
    /// The current entry's, once there is one.
    pub(super) rank: Rank<N>,
    rest: Run<N>,
    buffer: Vec<u8>,
    payload: Range<usize>,
}

impl<const N: usize> Cursor<N> {
    #[inline]
    pub(super) fn is_before(&self, other: &Self) -> bool {
        let words = self.rank.key.iter().zip(&other.rank.key).map(|(own, other)| own.cmp(other));
        let order = words.into_iter().find(|&order| order != Ordering::Equal);
        order.unwrap_or_else(|| self.rank.serial.cmp(&other.rank.serial)).is_lt()
    }

    pub(super) fn payload(&self) -> &[u8] {
        &self.buffer[self.payload.clone()]
    }

    /// Moves to the next entry, if there is one.
    pub(super) fn advance(&mut self, spill: &Spill) -> Result<bool, Error> {
        let Some(fewer) = self.rest.entries.checked_sub(1) else { return Ok(false) };
        self.rest.entries = fewer;
        let start = self.fetch(self.payload.end, Rank::<N>::LONGEST, spill)?;
        let (head, mut at) = (&self.buffer[start..start + Rank::<N>::LONGEST], 0);
        let mut take = |word: &mut u64| {
            let [length, bytes @ ..] =
                *head[at..].first_chunk::<{ 1 + WORD }>().expect("the head is that long");
            let length = usize::from(length).min(WORD);
            *word ^= u64::from_le_bytes(bytes) & u64::MAX.unbounded_shr(8 * (WORD - length) as u32);
            at += 1 + length;
        };
        self.rank.key.iter_mut().for_each(&mut take);
        take(&mut self.rank.serial);
        let length = u32::from_le_bytes(*head[at..].first_chunk().expect("the head is that long")) as usize;
        let start = self.fetch(start + at + LENGTH, length, spill)?;
        self.payload = start..start + length;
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
            self.buffer.reserve_exact(Rank::<N>::LONGEST);
            self.buffer.resize(self.buffer.len() + Rank::<N>::LONGEST, 0);
        }
        if self.buffer.len() < count { Err(changed()) } else { Ok(()) }
    }
}
