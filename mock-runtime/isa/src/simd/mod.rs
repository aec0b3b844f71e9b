//! The host's vector instructions, chosen at run time.
//!
//! What works on all lanes is written once, over [`Vectors`], and compiled for each implementation. A value of such a
//! type is the proof that the processor has its instructions.

mod portable;
mod routine;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fmt;

pub(crate) use routine::{Handler, Routine, Task};

use self::portable::Portable;
use crate::execute::wave::{LANES, Lanes};

/// A set of the host's instructions that can run kernels here. All give the same results, to the bit.
///
/// ```
/// use hsalab_isa::Simd;
///
/// assert_eq!(Simd::available().last().unwrap().to_string(), "portable");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(Choice);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Simd {
    pub(crate) const PORTABLE: Self = Self(Choice::Portable);

    /// Those that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let choices = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::is_present().then_some(Choice::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::is_present().then_some(Choice::Avx2),
            Some(Choice::Portable),
        ];
        choices.into_iter().flatten().map(Self)
    }
}

/// The fastest.
impl Default for Simd {
    fn default() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512 => "avx512",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2 => "avx2",
            Choice::Portable => "portable",
        })
    }
}

/// Operations on [`WIDTH`](Self::WIDTH) lanes at once. In `bits`, the lowest stands for the first of them.
pub(crate) trait Vectors: Copy {
    const IS_PORTABLE: bool = false;
    const WIDTH: usize;
    type Words: Copy;

    fn splat(self, word: u32) -> Self::Words;
    fn load(self, lanes: &Lanes, first: usize) -> Self::Words;
    fn store(self, lanes: &mut Lanes, first: usize, words: Self::Words);
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn subtract(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn greater(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn select(self, bits: u64, set: Self::Words, clear: Self::Words) -> Self::Words;
    fn is_negative(self, a: Self::Words) -> u64;
    fn any_above(self, a: Self::Words, b: Self::Words) -> bool;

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
    fn exceeds(self, words: impl Fn(usize) -> Self::Words, limit: u32, active: u64) -> bool {
        let mut most = self.splat(0);
        if active == u64::MAX {
            for first in self.parts() {
                most = self.greater(most, words(first));
            }
        } else {
            for first in self.parts() {
                most = self.select(active >> first, self.greater(most, words(first)), most);
            }
        }
        self.any_above(most, self.splat(limit))
    }

    /// Whether each active lane's word is `origin` plus at most `span`, wrapping.
    #[inline(always)]
    fn all_within(self, lanes: &Lanes, origin: u32, span: u32, active: u64) -> bool {
        !self.exceeds(
            #[inline(always)]
            |first| self.subtract(self.load(lanes, first), self.splat(origin)),
            span,
            active,
        )
    }

    /// Whether any active lane is above `limit` in these bits.
    #[inline(always)]
    fn any_exceeds_in(self, bits: u32, lanes: &Lanes, limit: u32, active: u64) -> bool {
        self.exceeds(
            #[inline(always)]
            |first| self.and(self.load(lanes, first), self.splat(bits)),
            limit,
            active,
        )
    }

    /// Each lane's top bit.
    #[inline(always)]
    fn signs(self, lanes: &Lanes) -> u64 {
        let mut signs = 0;
        for first in self.parts() {
            signs |= self.is_negative(self.load(lanes, first)) << first;
        }
        signs
    }

    /// Gives the `active` lanes of a register new values.
    #[inline(always)]
    fn merge(self, register: &mut Lanes, new: &Lanes, active: u64) {
        if active == u64::MAX {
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
