//! A wavefront's vector registers, and their numbers.

use std::ptr::NonNull;

use super::wave::{LANES, Lanes};

/// A vector register's number. Accumulation registers follow the others, and then come the interpreter's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vgpr(
    /// Less than [`Self::COUNT`].
    u16,
);

impl Vgpr {
    /// How many of each kind an instruction can name.
    const BANK: u16 = 256;
    /// Room for three operands and two results of 64 bits.
    const SPARE: u16 = 10;
    const COUNT: u16 = 2 * Self::BANK + Self::SPARE;

    pub(crate) fn new(number: u32) -> Self {
        Self(number as u16 % Self::BANK)
    }

    /// One of five pairs of registers that no kernel uses.
    pub(crate) fn spare(position: u32) -> Self {
        Self(2 * Self::BANK).after(2 * position)
    }

    /// The accumulation register with the same number.
    pub(crate) fn accumulator(self) -> Self {
        self.after(Self::BANK.into())
    }

    /// Past the end there is only the last.
    #[inline(always)]
    pub(crate) fn after(self, count: u32) -> Self {
        Self(u32::from(self.0).wrapping_add(count).min(u32::from(Self::COUNT) - 1) as u16)
    }

    /// Whether it is one of the `count` registers from `first`.
    pub(crate) fn is_among(self, first: Self, count: u32) -> bool {
        u32::from(self.0.wrapping_sub(first.0)) < count
    }
}

/// One more than can be named, so that each is the low half of a pair.
const REGISTERS: usize = Vgpr::COUNT as usize + 1;

const CACHE_LINE: usize = 64;
const SLACK: usize = CACHE_LINE / size_of::<u32>();

/// Registers that start on a cache line, or each vector access would touch two.
///
/// Zeroed pages cost nothing until they are used, but the allocator gives them only without such an alignment.
pub(crate) struct VectorFile {
    /// The first register. All lie in `_words`, which is touched in no other way.
    first: NonNull<Lanes>,
    _words: Vec<u32>,
}

// SAFETY: it owns what it points to.
unsafe impl Send for VectorFile {}

impl Default for VectorFile {
    fn default() -> Self {
        let mut words = vec![0; REGISTERS * LANES + SLACK];
        let skipped = words.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<u32>();
        Self { first: NonNull::from(&mut words[skipped..]).cast(), _words: words }
    }
}

impl VectorFile {
    /// A register and the next.
    #[inline(always)]
    pub(crate) fn pair(&self, register: Vgpr) -> &[Lanes; 2] {
        // SAFETY: the file has every register, and one more.
        unsafe { self.first.add(register.0.into()).cast().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn get(&self, register: Vgpr) -> &Lanes {
        &self.pair(register)[0]
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, register: Vgpr) -> &mut Lanes {
        // SAFETY: the file has every register, and is borrowed exclusively.
        unsafe { self.first.add(register.0.into()).as_mut() }
    }
}
