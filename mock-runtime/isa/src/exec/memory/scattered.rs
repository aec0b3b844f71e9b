//! Moves the data of lanes whose addresses have no pattern, once their bounds have been checked.

use super::checked_bytes::CheckedBytes;
use crate::exec::access::Access;
use crate::exec::simd::transposed;
use crate::lanes::{ALL_LANES, LANES, LaneMask, Lanes, first_lane, lanes_of};

/// For each active lane, `bytes` at its offset allow the access. At least one lane is active.
pub(crate) struct Scattered<'a> {
    start: *mut u8,
    offsets: &'a Lanes,
    active: LaneMask,
    bytes: u32,
    access: Access,
}

impl<'a> Scattered<'a> {
    /// # Safety
    /// Some lane is active, and the `bytes` at each active lane's offset from `start` allow the access throughout `'a`.
    #[inline(always)]
    pub(super) unsafe fn new(
        start: *mut u8,
        offsets: &'a Lanes,
        active: LaneMask,
        bytes: u32,
        access: Access,
    ) -> Self {
        Self { start, offsets, active, bytes, access }
    }

    pub(crate) fn active(&self) -> LaneMask {
        self.active
    }

    /// Hands each active lane its bytes, lowest lane first.
    #[inline(always)]
    pub(crate) fn each(&self, mut act: impl FnMut(usize, CheckedBytes<'_>)) {
        for lane in lanes_of(self.active) {
            act(lane, self.bytes_of(lane));
        }
    }

    /// As [`each`](Self::each), but once for lanes that follow each other and have one address.
    #[inline(always)]
    pub(crate) fn each_place(&self, mut act: impl FnMut(LaneMask, CheckedBytes<'_>)) {
        let mut left = self.active;
        while left != 0 {
            let (first, before) = (first_lane(left), left);
            while left != 0 && self.offsets[first_lane(left)] == self.offsets[first] {
                left &= left - 1;
            }
            act(before ^ left, self.bytes_of(first));
        }
    }

    /// Whether all lanes, active or not, have one address.
    pub(crate) fn is_one_place(&self) -> bool {
        self.offsets.iter().fold(0, |all, offset| all | offset ^ self.offsets[0]) == 0
    }

    /// The first active lane's bytes, if the address of each is a multiple of its size, a power of two.
    pub(crate) fn first_if_aligned(&self) -> Option<CheckedBytes<'_>> {
        let low_bits = |offset: u32| offset.wrapping_add(self.start.addr() as u32) & (self.bytes - 1);
        let is_aligned = self.offsets.iter().fold(0, |all, &offset| all | low_bits(offset)) == 0
            || lanes_of(self.active).all(|lane| low_bits(self.offsets[lane]) == 0);
        is_aligned.then(|| self.bytes_of(first_lane(self.active)))
    }

    /// `lane` is an active one.
    #[inline(always)]
    fn bytes_of(&self, lane: usize) -> CheckedBytes<'_> {
        // SAFETY: `new` was promised this for each active lane.
        unsafe {
            CheckedBytes::new(self.start.wrapping_add(self.offsets[lane] as usize), self.bytes, self.access)
        }
    }

    /// Gives each active lane the `BYTES` at its offset, at most four, as a word with zeros above them.
    #[inline(never)]
    pub(crate) fn load<const BYTES: usize>(&self, register: &mut Lanes) {
        self.each_unrolled(|lane, bytes| {
            let mut word = [0; 4];
            word[..BYTES].copy_from_slice(&bytes.read::<BYTES>(0));
            register[lane] = u32::from_le_bytes(word);
        });
    }

    /// Puts the low `BYTES` of each active lane's word at its offset.
    #[inline(never)]
    pub(crate) fn store<const BYTES: usize>(&self, register: &Lanes) {
        self.each_unrolled(|lane, bytes| {
            bytes.write::<BYTES>(0, *register[lane].to_le_bytes().first_chunk().expect("at most a word"))
        });
    }

    /// As [`each`](Self::each), in more code that is quicker for a full wavefront.
    #[inline(always)]
    fn each_unrolled(&self, mut act: impl FnMut(usize, CheckedBytes<'_>)) {
        if self.active != ALL_LANES {
            return self.each(act);
        }
        for first in groups_of::<8>() {
            (first..first + 8).for_each(|lane| act(lane, self.bytes_of(lane)));
        }
    }

    /// Gives each active lane the `WORDS` at its offset, one in each register. Four lanes go together.
    #[inline(never)]
    pub(crate) fn load_words<const WORDS: usize>(&self, registers: &mut [Lanes; 4]) {
        if self.active != ALL_LANES {
            return self.each(|lane, bytes| {
                (0..WORDS).for_each(|index| registers[index][lane] = bytes.word(index as u32));
            });
        }
        for first in groups_of::<4>() {
            let row = |lane| self.bytes_of(first + lane).words::<WORDS>();
            let columns = transposed([row(0), row(1), row(2), row(3)]);
            (0..WORDS).for_each(|index| registers[index][first..first + 4].copy_from_slice(&columns[index]));
        }
    }

    /// Puts each active lane's `WORDS` at its offset, lowest lane first.
    #[inline(never)]
    pub(crate) fn store_words<const WORDS: usize>(&self, registers: &[Lanes; 4]) {
        for first in groups_of::<4>() {
            let column = |index: usize| registers[index].as_chunks().0[first / 4];
            let rows = transposed([column(0), column(1), column(2), column(3)]);
            for lane in (0..4).filter(|lane| self.active >> first >> lane & 1 == 1) {
                self.bytes_of(first + lane).write_words::<WORDS>(rows[lane]);
            }
        }
    }
}

/// The first lane of each group. Hiding their number keeps the compiler from spending its time on unrolling the loop.
#[inline(always)]
fn groups_of<const SIZE: usize>() -> impl Iterator<Item = usize> {
    (0..std::hint::black_box(LANES / SIZE)).map(|group| group * SIZE % LANES)
}
