//! Sorts more records than fit in memory, for joins and timelines over a whole trace.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::{env, mem};

use crate::Error;
use crate::container::Schema;
use crate::wire::{self, Field, Malformed};

const DEFAULT_BUDGET: usize = 32 << 20;

/// What travels with a key: a record of either family, or `()`.
pub trait Payload: Sized {
    /// Appends the value's bytes.
    fn store(&self, out: &mut Vec<u8>);
    /// The value that [`store`](Self::store) made these bytes from.
    fn load(bytes: &[u8]) -> Option<Self>;
}

impl Payload for () {
    fn store(&self, _: &mut Vec<u8>) {}

    fn load(_: &[u8]) -> Option<Self> {
        Some(())
    }
}

impl<R: Schema> Payload for R {
    fn store(&self, out: &mut Vec<u8>) {
        self.encode(out);
    }

    fn load(mut bytes: &[u8]) -> Option<Self> {
        let code = u64::take(&mut bytes).ok()?;
        R::decode(code, &mut wire::take_sized(&mut bytes).ok()?, &mut R::Unpacker::default()).ok()?
    }
}

/// A stable sort by keys of `N` words. What exceeds its budget goes to an unnamed file in `TMPDIR`.
///
/// ```
/// let mut sorter = hsalab_formats::sort::Sorter::default();
/// sorter.push([2, 0], &())?;
/// sorter.push([1, 9], &())?;
/// assert_eq!(sorter.finish()?.next().transpose()?, Some(([1, 9], ())));
/// # Ok::<(), hsalab_formats::Error>(())
/// ```
#[derive(Debug)]
pub struct Sorter<const N: usize, P = ()> {
    budget: usize,
    /// Each key, and the start and end of its payload in `payloads`.
    entries: Vec<([u64; N], u32, u32)>,
    payloads: Vec<u8>,
    file: Option<Arc<File>>,
    /// The sorted runs in `file`, each with its number of entries.
    runs: Vec<(Segment, usize)>,
    payload: PhantomData<P>,
}

impl<const N: usize, P: Payload> Default for Sorter<N, P> {
    /// A sorter with a budget of 32 MiB.
    fn default() -> Self {
        Self::with_budget(DEFAULT_BUDGET)
    }
}

impl<const N: usize, P: Payload> Sorter<N, P> {
    /// A sorter that holds about `bytes` in memory, up to 1 GiB.
    pub fn with_budget(bytes: usize) -> Self {
        let (entries, payloads, file, runs, payload) = Default::default();
        Self { budget: bytes.min(1 << 30), entries, payloads, file, runs, payload }
    }

    /// Adds an entry.
    pub fn push(&mut self, key: [u64; N], payload: &P) -> Result<(), Error> {
        let start = self.payloads.len() as u32;
        payload.store(&mut self.payloads);
        self.entries.push((key, start, self.payloads.len() as u32));
        if size_of_val(self.entries.as_slice()) + self.payloads.len() >= self.budget {
            self.spill().map_err(spill_error)?;
        }
        Ok(())
    }

    /// The entries in order.
    pub fn finish(mut self) -> Result<Sorted<N, P>, Error> {
        let mut runs = Vec::new();
        for (segment, left) in mem::take(&mut self.runs) {
            runs.push(Run {
                input: Box::new(BufReader::with_capacity(32 << 10, segment)),
                left,
                key: [0; N],
            });
        }
        let (mut last, left) = (Vec::new(), self.entries.len());
        self.write_run(&mut last)?;
        runs.push(Run { input: Box::new(io::Cursor::new(last)), left, key: [0; N] });
        let mut sorted = Sorted { runs, heads: BinaryHeap::new(), bytes: Vec::new(), payload: PhantomData };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run)).map_err(spill_error)?;
        Ok(sorted)
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => Arc::clone(file),
            None => Arc::clone(self.file.insert(Arc::new(tempfile::tempfile()?))),
        };
        let (start, count) = ((&*file).stream_position()?, self.entries.len());
        self.write_run(BufWriter::with_capacity(64 << 10, &*file))?;
        let extent = start..(&*file).stream_position()?;
        self.runs.push((Segment { file, extent }, count));
        Ok(())
    }

    /// Moves the entries to `out`, sorted: each key as steps from the last, then its payload.
    fn write_run(&mut self, mut out: impl Write) -> io::Result<()> {
        self.entries.sort_unstable();
        let (mut last, mut steps) = ([0; N], Vec::new());
        for (key, start, end) in self.entries.drain(..) {
            steps.clear();
            wire::put_sized(&mut steps, |steps| {
                last.iter().zip(key).for_each(|(&last, word)| wire::delta(last, word).put(steps));
            });
            (end - start).put(&mut steps);
            out.write_all(&steps)?;
            out.write_all(&self.payloads[start as usize..end as usize])?;
            last = key;
        }
        self.payloads.clear();
        out.flush()
    }
}

/// The entries of a [`Sorter`], in order.
pub struct Sorted<const N: usize, P = ()> {
    runs: Vec<Run<N>>,
    /// The next key of each run that has one. Its payload is still unread.
    heads: BinaryHeap<Reverse<([u64; N], usize)>>,
    bytes: Vec<u8>,
    payload: PhantomData<P>,
}

impl<const N: usize, P: Payload> Sorted<N, P> {
    fn advance(&mut self, index: usize) -> io::Result<()> {
        let run = &mut self.runs[index];
        if run.left > 0 {
            run.left -= 1;
            let mut steps = run.read_sized(&mut self.bytes)?;
            for word in &mut run.key {
                *word =
                    wire::take_delta(&mut steps, *word).map_err(|Malformed(why)| io::Error::other(why))?;
            }
            self.heads.push(Reverse((run.key, index)));
        }
        Ok(())
    }

    fn take_payload(&mut self, index: usize) -> io::Result<P> {
        let payload = P::load(self.runs[index].read_sized(&mut self.bytes)?);
        self.advance(index)?;
        payload.ok_or_else(|| io::Error::other("a temporary file was changed"))
    }
}

impl<const N: usize, P: Payload> Iterator for Sorted<N, P> {
    type Item = Result<([u64; N], P), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let Reverse((key, index)) = self.heads.pop()?;
        Some(self.take_payload(index).map(|payload| (key, payload)).map_err(spill_error))
    }
}

struct Run<const N: usize> {
    input: Box<dyn Read + Send>,
    left: usize,
    key: [u64; N],
}

impl<const N: usize> Run<N> {
    fn read_sized<'a>(&mut self, bytes: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
        let mut length = 0;
        for shift in (0..u32::BITS).step_by(7) {
            let mut byte = [0];
            self.input.read_exact(&mut byte)?;
            length |= usize::from(byte[0] & 0x7f) << shift;
            if byte[0] < 0x80 {
                break;
            }
        }
        bytes.resize(length, 0);
        self.input.read_exact(bytes)?;
        Ok(bytes)
    }
}

/// Part of the spill file. All runs share one descriptor, so their number has no limit.
#[derive(Debug)]
struct Segment {
    file: Arc<File>,
    extent: Range<u64>,
}

impl Read for Segment {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let wanted = bytes.len().min((self.extent.end - self.extent.start) as usize);
        let count = self.file.read_at(&mut bytes[..wanted], self.extent.start)?;
        self.extent.start += count as u64;
        Ok(count)
    }
}

fn spill_error(error: io::Error) -> Error {
    let advice = format!("cannot sort in a temporary file ({error}); set TMPDIR to a folder with room");
    Error::at(&env::temp_dir(), io::Error::new(error.kind(), advice))
}
