//! What is sorted: the words of a key, then those of a payload, and any bytes that do not fit in words.

/// The most words in an entry.
pub(super) const MAX_WORDS: usize = 32;

/// An entry that is being put together.
#[derive(Debug, Default)]
pub struct Entry {
    words: [u64; MAX_WORDS],
    used: usize,
    /// Only one part of a payload may have any.
    pub bytes: Vec<u8>,
}

impl Entry {
    /// Appends words. One costs least if it is much as it was in a recent entry.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, words: [u64; N]) {
        *self.words[self.used..].first_chunk_mut().expect("an entry has room for its words") = words;
        self.used += N;
    }

    pub(super) fn words(&self) -> &[u64] {
        &self.words[..self.used]
    }

    pub(super) fn clear(&mut self) {
        self.used = 0;
        self.bytes.clear();
    }
}

/// What is yet to be read of an entry.
pub struct Stored<'a> {
    pub(super) words: &'a [u64],
    /// As they were in the [`Entry`].
    pub bytes: &'a [u8],
}

impl Stored<'_> {
    /// Takes the words of one [`Entry::put`].
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> Option<[u64; N]> {
        let (words, rest) = self.words.split_first_chunk()?;
        self.words = rest;
        Some(*words)
    }
}

/// What travels with a key.
pub trait Payload: Sized {
    /// Appends the value.
    fn store(&self, entry: &mut Entry);
    /// Takes what [`store`](Self::store) appended.
    fn load(stored: &mut Stored) -> Option<Self>;
}

impl Payload for () {
    #[inline]
    fn store(&self, _: &mut Entry) {}

    #[inline]
    fn load(_: &mut Stored) -> Option<Self> {
        Some(())
    }
}

impl<A: Payload, B: Payload> Payload for (A, B) {
    fn store(&self, entry: &mut Entry) {
        self.0.store(entry);
        self.1.store(entry);
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        Some((A::load(stored)?, B::load(stored)?))
    }
}

impl<T: Payload> Payload for Option<T> {
    fn store(&self, entry: &mut Entry) {
        entry.put([self.is_some().into()]);
        if let Some(value) = self {
            value.store(entry);
        }
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        if stored.take()? == [0] { Some(None) } else { T::load(stored).map(Some) }
    }
}
