//! Sorts more records than fit in memory, for joins and timelines over a whole trace.

mod bytes;
mod merge;
mod run;

use std::marker::PhantomData;

#[doc(hidden)]
pub use bytes::ByteSorter;
#[doc(hidden)]
pub use merge::SortedBytes;

use crate::Error;
use crate::container::Schema;
use crate::wire::{self, Field};

pub(crate) const DEFAULT_BUDGET: usize = 32 << 20;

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
    entries: ByteSorter<N>,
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
        Self { entries: ByteSorter::with_budget(bytes), payload: PhantomData }
    }

    /// Adds an entry.
    pub fn push(&mut self, key: [u64; N], payload: &P) -> Result<(), Error> {
        self.entries.push(key, &|out| payload.store(out))
    }

    /// The entries in order.
    pub fn finish(self) -> Result<Sorted<N, P>, Error> {
        Ok(Sorted { entries: self.entries.finish()?, payload: PhantomData })
    }
}

/// The entries of a [`Sorter`], in order.
pub struct Sorted<const N: usize, P = ()> {
    entries: SortedBytes<N>,
    payload: PhantomData<P>,
}

impl<const N: usize, P: Payload> Iterator for Sorted<N, P> {
    type Item = Result<([u64; N], P), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let key = *self.entries.key()?;
        Some(self.entries.take(P::load).map(|payload| (key, payload)))
    }
}
