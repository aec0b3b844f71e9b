//! The operations that each set of host instructions provides, and those that are built on them.

use crate::lanes::{ALL_LANES, LANES, LaneMask, Lanes};

/// Operations on [`WIDTH`](Self::WIDTH) lanes at once. In `bits`, the lowest stands for the first of them.
pub(crate) trait Vectors: Copy {
    const WIDTH: usize;
    /// Whether a fused multiply-add is an instruction, and not a call of the C library.
    const HAS_FMA: bool = true;
    type Words: Copy;

    fn splat(self, word: u32) -> Self::Words;
    fn load(self, lanes: &Lanes, first: usize) -> Self::Words;
    fn store(self, lanes: &mut Lanes, first: usize, words: Self::Words);
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn subtract(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn greater(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn select(self, bits: u64, set: Self::Words, clear: Self::Words) -> Self::Words;
    fn is_negative(self, a: Self::Words) -> u64;
    fn is_above(self, a: Self::Words, b: Self::Words) -> u64;

    /// Runs `work` in a function of its own, which has these instructions. Only what is inlined into `work` gets them.
    fn call<R, F: FnOnce() -> R>(self, work: F) -> R;

    /// A hint, for which any address will do.
    fn prefetch(self, _address: *const u8) {}

    /// # Safety
    /// The words at `from` whose bits are set can be read. They need no alignment.
    unsafe fn read_where(self, bits: u64, from: *const u8, otherwise: Self::Words) -> Self::Words;

    /// # Safety
    /// The words at `to` whose bits are set can be written. They need no alignment.
    unsafe fn write_where(self, bits: u64, to: *mut u8, words: Self::Words);

    /// The first lane of each part of a register.
    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = usize> {
        (0..LANES / Self::WIDTH).map(|part| part * Self::WIDTH)
    }

    /// Whether any active lane's word is above `limit`. `words` gives those of the part that starts at a lane.
    #[inline(always)]
    fn exceeds(self, words: impl Fn(usize) -> Self::Words, limit: u32, active: LaneMask) -> bool {
        let mut most = self.splat(0);
        if active == ALL_LANES {
            for first in self.parts() {
                most = self.greater(most, words(first));
            }
        } else {
            for first in self.parts() {
                most = self.select(active >> first, self.greater(most, words(first)), most);
            }
        }
        self.is_above(most, self.splat(limit)) != 0
    }

    /// The lanes whose word is above `limit`.
    #[inline(always)]
    fn above(self, lanes: &Lanes, limit: u32) -> LaneMask {
        let mut above = 0;
        for first in self.parts() {
            above |= self.is_above(self.load(lanes, first), self.splat(limit)) << first;
        }
        above
    }

    /// Whether each active lane's word is `origin` plus at most `span`, wrapping.
    #[inline(always)]
    fn all_within(self, lanes: &Lanes, origin: u32, span: u32, active: LaneMask) -> bool {
        !self.exceeds(
            #[inline(always)]
            |first| self.subtract(self.load(lanes, first), self.splat(origin)),
            span,
            active,
        )
    }

    /// Whether any active lane is above `limit` in these bits.
    #[inline(always)]
    fn any_exceeds_in(self, bits: u32, lanes: &Lanes, limit: u32, active: LaneMask) -> bool {
        self.exceeds(
            #[inline(always)]
            |first| self.and(self.load(lanes, first), self.splat(bits)),
            limit,
            active,
        )
    }

    /// Each lane's top bit.
    #[inline(always)]
    fn signs(self, lanes: &Lanes) -> LaneMask {
        let mut signs = 0;
        for first in self.parts() {
            signs |= self.is_negative(self.load(lanes, first)) << first;
        }
        signs
    }

    /// As [`merge`](Self::merge), in one copy of the code that all callers share.
    #[inline(always)]
    fn merge_by_call(self, register: &mut Lanes, new: &Lanes, active: LaneMask) {
        self.call(
            #[inline(always)]
            move || self.merge(register, new, active),
        )
    }

    /// Gives the `active` lanes of a register new values.
    #[inline(always)]
    fn merge(self, register: &mut Lanes, new: &Lanes, active: LaneMask) {
        if active == ALL_LANES {
            for first in self.parts() {
                self.store(register, first, self.load(new, first));
            }
        } else {
            for first in self.parts() {
                let words = self.select(active >> first, self.load(new, first), self.load(register, first));
                self.store(register, first, words);
            }
        }
    }
}
