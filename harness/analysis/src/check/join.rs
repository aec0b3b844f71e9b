//! Sorts typed values by typed keys, so that several streams can be walked side by side.

use std::marker::PhantomData;

use hsalab_formats::sort::{ByteSorter, Payload, SortedBytes};
use hsalab_formats::truth::CallRef;
use hsalab_formats::{CorrelationId, Error, Nanos, QueueId, Span, ThreadId, trace, truth};

/// What one sorter holds in memory. A check has about ten.
const BUDGET: usize = 12 << 20;

type Words = [u64; 3];

/// A small value whose words sort as it does.
pub(super) trait Key: Copy + Ord {
    fn words(self) -> Words;
    fn from_words(words: Words) -> Self;
}

macro_rules! keys {
    ($($key:ty: $value:pat => $words:expr, $pattern:pat => $rebuilt:expr;)*) => {$(
        impl Key for $key {
            fn words(self) -> Words {
                let $value = self;
                $words
            }

            fn from_words($pattern: Words) -> Self {
                $rebuilt
            }
        }
    )*};
}

keys! {
    bool: flag => [flag.into(), 0, 0], [flag, ..] => flag != 0;
    CorrelationId: id => [id.0, 0, 0], [id, ..] => Self(id);
    Nanos: time => [time.0, 0, 0], [time, ..] => Self(time);
    ThreadId: thread => [thread.0.into(), 0, 0], [thread, ..] => Self(thread as u32);
    (QueueId, u64): (queue, index) => [queue.0, index, 0], [queue, index, _] => (QueueId(queue), index);
    CallRef: call => [call.thread.0.into(), call.ordinal, 0],
        [thread, ordinal, _] => Self::default().thread(ThreadId(thread as u32)).ordinal(ordinal);
    (ThreadId, Span): (thread, span) => [thread.0.into(), span.start.0, span.end.0],
        [thread, start, end] => (ThreadId(thread as u32), Span::new(start, end));
    Span: span => [span.start.0, span.end.0, 0], [start, end, _] => Span::new(start, end);
    Option<Span>: span => span.map_or([0; 3], |span| [1, span.start.0, span.end.0]),
        [known, start, end] => (known != 0).then_some(Span::new(start, end));
}

/// What can travel with a key.
pub(super) trait Value: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(bytes: &[u8]) -> Option<Self>;
}

impl Value for () {
    fn put(&self, _: &mut Vec<u8>) {}

    fn take(_: &[u8]) -> Option<Self> {
        Some(())
    }
}

impl Value for trace::Record {
    fn put(&self, out: &mut Vec<u8>) {
        self.store(out);
    }

    fn take(bytes: &[u8]) -> Option<Self> {
        Self::load(bytes)
    }
}

macro_rules! true_values {
    ($($kind:ident),*) => {$(
        impl Value for truth::$kind {
            fn put(&self, out: &mut Vec<u8>) {
                truth::Record::$kind(self.clone()).store(out);
            }

            fn take(bytes: &[u8]) -> Option<Self> {
                let truth::Record::$kind(value) = truth::Record::load(bytes)? else { return None };
                Some(value)
            }
        }
    )*};
}

true_values!(Call, PacketSubmitted, PacketRaced, PacketExecuted, CopySubmitted);

impl<K: Key, V: Value> Value for (K, V) {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.0.words().map(u64::to_ne_bytes).as_flattened());
        self.1.put(out);
    }

    fn take(bytes: &[u8]) -> Option<Self> {
        let words: [[u8; 8]; 3] = *bytes.as_chunks().0.first_chunk()?;
        Some((K::from_words(words.map(u64::from_ne_bytes)), V::take(&bytes[size_of::<Words>()..])?))
    }
}

/// A stable sort that spills to disk.
pub(super) struct Sorter<K, V> {
    entries: ByteSorter<3>,
    types: PhantomData<(K, V)>,
}

impl<K, V> Default for Sorter<K, V> {
    fn default() -> Self {
        Self { entries: ByteSorter::with_budget(BUDGET), types: PhantomData }
    }
}

impl<K: Key, V: Value> Sorter<K, V> {
    pub(super) fn push(&mut self, key: K, value: &V) -> Result<(), Error> {
        self.entries.push(key.words(), &|out| value.put(out))
    }

    pub(super) fn sorted(self) -> Result<Sorted<K, V>, Error> {
        Ok(Sorted { entries: self.entries.finish()?, types: PhantomData })
    }
}

/// The values of a [`Sorter`], in the order of their keys.
pub(super) struct Sorted<K, V> {
    entries: SortedBytes<3>,
    types: PhantomData<(K, V)>,
}

impl<K: Key, V: Value> Sorted<K, V> {
    /// The key of the next value.
    pub(super) fn key(&self) -> Option<K> {
        self.entries.key().map(|words| K::from_words(*words))
    }

    /// The next value, if it has this key.
    pub(super) fn next_at(&mut self, key: K) -> Result<Option<V>, Error> {
        if self.entries.key() == Some(&key.words()) { self.entries.take(V::take).map(Some) } else { Ok(None) }
    }
}
