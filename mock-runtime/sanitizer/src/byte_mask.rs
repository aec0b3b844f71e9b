//! Sets of the bytes in a line.

use std::array::from_fn;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub, SubAssign};

/// The shadow's unit of memory, in bytes. A wavefront that loads a word in each lane covers one.
pub(crate) const LINE: u64 = 256;

const WORDS: usize = LINE as usize / 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteMask([u64; WORDS]);

/// For each number of bytes, the mask of that many from the start.
static PREFIXES: [ByteMask; LINE as usize + 1] = {
    let (mut masks, mut byte) = ([ByteMask::EMPTY; LINE as usize + 1], 0);
    while byte < LINE as usize {
        masks[byte + 1] = masks[byte];
        masks[byte + 1].0[byte / 64] |= 1 << (byte % 64);
        byte += 1;
    }
    masks
};

impl ByteMask {
    pub(crate) const EMPTY: Self = Self([0; WORDS]);
    pub(crate) const FULL: Self = Self([u64::MAX; WORDS]);

    /// The bytes at these offsets, none of which may lie past the line's end.
    #[inline(always)]
    pub(crate) fn of(offsets: Range<u64>) -> Self {
        PREFIXES[offsets.end as usize] - PREFIXES[offsets.start as usize]
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) == 0
    }

    #[inline(always)]
    pub(crate) fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    #[inline]
    pub(crate) fn has(self, offset: u64) -> bool {
        self.0[(offset / 64) as usize % WORDS] >> (offset % 64) & 1 == 1
    }

    /// The lowest offset, or [`LINE`] if there is none.
    pub(crate) fn first(self) -> u64 {
        let word = self.0.iter().position(|&word| word != 0);
        word.map_or(LINE, |word| 64 * word as u64 + u64::from(self.0[word].trailing_zeros()))
    }

    /// Its stretches of adjacent bytes, lowest first.
    pub(crate) fn runs(mut self) -> impl Iterator<Item = Range<u64>> {
        std::iter::from_fn(move || {
            let start = Some(self.first()).filter(|&start| start < LINE)?;
            let end = (Self::of(start..LINE) - self).first();
            self -= Self::of(start..end);
            Some(start..end)
        })
    }
}

/// The lines that some addresses lie in, each by its first address and with those bytes.
#[inline(always)]
pub(crate) fn lines_of(Range { mut start, end }: Range<u64>) -> impl Iterator<Item = (u64, ByteMask)> {
    std::iter::from_fn(move || {
        let (line, first) = (start - start % LINE, Some(start).filter(|&start| start < end)?);
        start = line.saturating_add(LINE);
        Some((line, ByteMask::of(first - line..end.min(start) - line)))
    })
}

macro_rules! operators {
    ($($trait:ident $method:ident |$a:ident, $b:ident| $word:expr;)*) => {$(
        impl $trait for ByteMask {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|index| {
                    let ($a, $b) = (self.0[index], other.0[index]);
                    $word
                }))
            }
        }
    )*};
}

operators! {
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    Sub sub |a, b| a & !b;
}

impl BitOrAssign for ByteMask {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl SubAssign for ByteMask {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}
