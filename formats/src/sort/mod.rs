//! Sorts more records than fit in memory, for joins and timelines over a whole trace.
//!
//! The types here are thin. All sorts share one copy of the code behind them, whatever their keys and payloads.

mod entry;
mod merge;
mod payloads;
mod run;
mod runs;

use std::marker::PhantomData;

pub use entry::{Entry, Payload, Stored};
use merge::Merge;
pub(crate) use payloads::take_frame;
use runs::Runs;

use crate::Error;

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
    runs: Box<Runs>,
    payload: PhantomData<P>,
}

impl<const N: usize, P: Payload> Default for Sorter<N, P> {
    /// A sorter with a budget of 32 MiB.
    fn default() -> Self {
        Self::with_budget(32 << 20)
    }
}

impl<const N: usize, P: Payload> Sorter<N, P> {
    /// A sorter that holds about `bytes` in memory, up to 1 GiB.
    pub fn with_budget(bytes: usize) -> Self {
        Self { runs: Runs::new(N, bytes), payload: PhantomData }
    }

    /// Adds an entry.
    pub fn push(&mut self, key: [u64; N], payload: &P) -> Result<(), Error> {
        self.runs.next.put(key);
        payload.store(&mut self.runs.next);
        self.runs.push()
    }

    /// Adds an entry whose payload will not be [loaded](Sorted::next_payload).
    pub(crate) fn push_key(&mut self, key: [u64; N]) -> Result<(), Error> {
        self.runs.next.put(key);
        self.runs.push()
    }

    /// The entries in order.
    pub fn finish(self) -> Result<Sorted<N, P>, Error> {
        Ok(Sorted { merge: self.runs.finish()?, payload: PhantomData })
    }
}

/// The entries of a [`Sorter`], in order.
pub struct Sorted<const N: usize, P = ()> {
    merge: Box<Merge>,
    payload: PhantomData<P>,
}

impl<const N: usize, P: Payload> Sorted<N, P> {
    /// The next entry's key.
    #[inline]
    pub fn key(&self) -> Option<&[u64; N]> {
        self.merge.words()?.first_chunk()
    }

    /// Passes the next entry, of which there must be one.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result<(), Error> {
        self.merge.advance()
    }

    /// Takes the next entry, of which there must be one.
    #[inline]
    pub fn next_payload(&mut self) -> Result<P, Error> {
        let payload = P::load(&mut self.merge.payload());
        self.advance()?;
        payload.ok_or_else(run::changed)
    }

    /// The same into `slot`, which spares copying a large payload from one `Result` to another.
    #[inline]
    pub fn read<'a>(&mut self, slot: &'a mut Option<P>) -> Result<&'a mut P, Error> {
        *slot = P::load(&mut self.merge.payload());
        self.advance()?;
        slot.as_mut().ok_or_else(run::changed)
    }
}

impl<const N: usize, P: Payload> Iterator for Sorted<N, P> {
    type Item = Result<([u64; N], P), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let key = *self.key()?;
        Some(self.next_payload().map(|payload| (key, payload)))
    }
}
