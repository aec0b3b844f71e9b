//! Sorts typed values by typed keys, so that several streams can be walked side by side.

use std::marker::PhantomData;

use hsalab_formats::sort::{self, Payload};
use hsalab_formats::truth::CallRef;
use hsalab_formats::{CorrelationId, Error, QueueId, Span, ThreadId};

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
    CorrelationId: id => [id.0, 0, 0], [id, ..] => Self(id);
    ThreadId: thread => [thread.0.into(), 0, 0], [thread, ..] => Self(thread as u32);
    (QueueId, u64): (queue, index) => [queue.0, index, 0], [queue, index, _] => (QueueId(queue), index);
    CallRef: call => [call.thread.0.into(), call.ordinal, 0],
        [thread, ordinal, _] => Self::default().thread(ThreadId(thread as u32)).ordinal(ordinal);
    (ThreadId, Span): (thread, span) => [thread.0.into(), span.start.0, span.end.0],
        [thread, start, end] => (ThreadId(thread as u32), Span::new(start, end));
}

/// A stable sort that spills to disk.
pub(super) struct Sorter<K, V>(sort::Sorter<3, V>, PhantomData<K>);

impl<K, V: Payload> Default for Sorter<K, V> {
    fn default() -> Self {
        Self(sort::Sorter::with_budget(BUDGET), PhantomData)
    }
}

impl<K: Key, V: Payload> Sorter<K, V> {
    pub(super) fn push(&mut self, key: K, value: &V) -> Result<(), Error> {
        self.0.push(key.words(), value)
    }

    pub(super) fn sorted(self) -> Result<Sorted<K, V>, Error> {
        Ok(Sorted(self.0.finish()?, PhantomData))
    }
}

/// The values of a [`Sorter`], in the order of their keys.
pub(super) struct Sorted<K, V>(sort::Sorted<3, V>, PhantomData<K>);

impl<K: Key, V: Payload> Sorted<K, V> {
    /// The key of the next value.
    pub(super) fn key(&self) -> Option<K> {
        self.0.key().map(|words| K::from_words(*words))
    }

    /// The next value, if it has this key.
    #[inline]
    pub(super) fn next_at(&mut self, key: K) -> Result<Option<V>, Error> {
        if self.key() == Some(key) { self.0.next_payload().map(Some) } else { Ok(None) }
    }

    /// The same into `slot`, which spares copying a record from one `Result` to another.
    #[inline]
    pub(super) fn read_at<'a>(
        &mut self,
        key: K,
        slot: &'a mut Option<V>,
    ) -> Result<Option<&'a mut V>, Error> {
        Ok(if self.key() == Some(key) { Some(self.0.read(slot)?) } else { None })
    }
}

/// The least of the keys that several streams are at.
#[inline]
pub(super) fn least<K: Key, const N: usize>(keys: [Option<K>; N]) -> Option<K> {
    let mut least = None;
    for &key in &keys {
        if least.is_none() || (key.is_some() && key < least) {
            least = key;
        }
    }
    least
}
