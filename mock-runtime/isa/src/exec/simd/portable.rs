//! Plain arrays, for which the compiler uses what every processor of the target has.

use std::array::from_fn;

use super::vectors::Vectors;
use crate::lanes::{ALL_LANES, LaneMask, Lanes, lanes_of};

const WIDTH: usize = 4;

type Words = [u32; WIDTH];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

impl Vectors for Portable {
    const WIDTH: usize = WIDTH;
    const HAS_FMA: bool = cfg!(not(target_arch = "x86_64"));
    type Words = Words;

    #[inline(never)]
    fn call<R, F: FnOnce() -> R>(self, work: F) -> R {
        work()
    }

    #[inline]
    fn splat(self, word: u32) -> Words {
        [word; WIDTH]
    }

    #[inline]
    fn load(self, lanes: &Lanes, first: usize) -> Words {
        lanes.as_chunks().0[first / WIDTH]
    }

    #[inline]
    fn store(self, lanes: &mut Lanes, first: usize, words: Words) {
        lanes.as_chunks_mut().0[first / WIDTH] = words;
    }

    #[inline]
    fn and(self, a: Words, b: Words) -> Words {
        from_fn(|lane| a[lane] & b[lane])
    }

    #[inline]
    fn subtract(self, a: Words, b: Words) -> Words {
        from_fn(|lane| a[lane].wrapping_sub(b[lane]))
    }

    #[inline]
    fn select(self, bits: u64, set: Words, clear: Words) -> Words {
        from_fn(|lane| std::hint::select_unpredictable(bits as u32 & 1 << lane != 0, set[lane], clear[lane]))
    }

    #[inline]
    fn is_negative(self, a: Words) -> u64 {
        a.iter().rev().fold(0, |signs, word| signs << 1 | u64::from(word >> 31))
    }

    #[inline]
    fn is_above(self, a: Words, b: Words) -> u64 {
        (0..WIDTH).fold(0, |bits, lane| bits | u64::from(a[lane] > b[lane]) << lane)
    }

    #[inline]
    fn greater(self, a: Words, b: Words) -> Words {
        from_fn(|lane| a[lane].max(b[lane]))
    }

    // Sixteen parts are too many to repeat in every row, so the next three are not inlined.

    #[inline(never)]
    fn any_exceeds_in(self, bits: u32, lanes: &Lanes, limit: u32, active: LaneMask) -> bool {
        lanes.iter().fold(false, |any, word| any | (word & bits > limit))
            && lanes_of(active).any(|lane| lanes[lane] & bits > limit)
    }

    #[inline(never)]
    fn signs(self, lanes: &Lanes) -> LaneMask {
        lanes.iter().rev().fold(0, |signs, word| signs << 1 | u64::from(word >> 31))
    }

    #[inline(never)]
    fn merge(self, register: &mut Lanes, new: &Lanes, active: LaneMask) {
        if active == ALL_LANES {
            *register = *new;
        } else {
            lanes_of(active).for_each(|lane| register[lane] = new[lane]);
        }
    }

    #[inline]
    fn merge_by_call(self, register: &mut Lanes, new: &Lanes, active: LaneMask) {
        self.merge(register, new, active);
    }

    #[inline]
    unsafe fn read_where(self, bits: u64, from: *const u8, otherwise: Words) -> Words {
        // SAFETY: the caller vouches for the words whose bits are set.
        let read = |lane: usize| unsafe { from.wrapping_add(4 * lane).cast::<u32>().read_unaligned() };
        from_fn(|lane| if bits >> lane & 1 == 1 { read(lane) } else { otherwise[lane] })
    }

    #[inline]
    unsafe fn write_where(self, bits: u64, to: *mut u8, words: Words) {
        for lane in (0..WIDTH).filter(|lane| bits >> lane & 1 == 1) {
            // SAFETY: the caller vouches for the words whose bits are set.
            unsafe { to.wrapping_add(4 * lane).cast::<u32>().write_unaligned(words[lane]) }
        }
    }
}
