//! A wavefront's vector registers, and their numbers.

use std::ptr::NonNull;

use crate::decode::Vgpr;
use crate::lanes::{LANES, Lanes};

/// A value that starts on a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(crate) struct Aligned<T>(pub(crate) T);

/// Room for the unpacked factors of a matrix instruction. It is too large to be cleared for each.
#[derive(Debug)]
pub(crate) struct Workspace {
    pub(crate) singles: Aligned<[[f32; LANES]; 64]>,
    pub(crate) doubles: Aligned<[[f64; LANES]; 2]>,
}

impl Workspace {
    #[cold]
    #[inline(never)]
    pub(crate) fn boxed() -> Box<Self> {
        // SAFETY: zeros are numbers.
        unsafe { Box::new_zeroed().assume_init() }
    }
}

/// A place in a [`VectorFile`]: a register that instructions can name, or one of the interpreter's temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register(
    /// Less than [`Self::COUNT`].
    u16,
);

impl Register {
    const FIRST_TEMPORARY: u16 = 2 * Vgpr::BANK;
    /// There are temporaries for three operands and two results of 64 bits.
    const COUNT: u16 = Self::FIRST_TEMPORARY + 10;

    pub(crate) const V0: Self = Self(0);
    /// The first temporary, for steps that are made from a decoded transfer.
    pub(crate) const STAGING: Vgpr = Vgpr::new(0).after(Self::FIRST_TEMPORARY as u32);

    /// One of five pairs of registers that no kernel uses.
    #[inline(always)]
    pub(crate) fn temporary(pair: u32) -> Self {
        Self(Self::FIRST_TEMPORARY).after(2 * pair)
    }

    /// Where it is in the file, in bytes.
    pub(crate) fn offset(self) -> usize {
        usize::from(self.0) * size_of::<Lanes>()
    }

    /// The register `count` places further on, or the last one if there are not so many.
    #[inline(always)]
    pub(crate) fn after(self, count: u32) -> Self {
        Self(u32::from(self.0).wrapping_add(count).min(u32::from(Self::COUNT) - 1) as u16)
    }
}

impl From<Vgpr> for Register {
    fn from(register: Vgpr) -> Self {
        Self::V0.after(register.index().into())
    }
}

/// Three more than a [`Register`] can be, so that each is the first of four.
const REGISTERS: usize = Register::COUNT as usize + 3;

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
    /// Where it keeps the address of its first register.
    pub(crate) const OFFSET_OF_FIRST: usize = std::mem::offset_of!(Self, first);

    #[inline(always)]
    pub(crate) fn as_mut_ptr(&mut self) -> *mut Lanes {
        self.first.as_ptr()
    }

    /// A register and the next.
    #[inline(always)]
    pub(crate) fn pair(&self, register: Register) -> &[Lanes; 2] {
        // SAFETY: the file has every register, and three more.
        unsafe { self.first.add(register.0.into()).cast().as_ref() }
    }

    /// A register and the next three.
    #[inline(always)]
    pub(crate) fn four_mut(&mut self, register: Register) -> &mut [Lanes; 4] {
        // SAFETY: the file has every register and three more, and is borrowed exclusively.
        unsafe { self.first.add(register.0.into()).cast().as_mut() }
    }

    #[inline(always)]
    pub(crate) fn get(&self, register: Register) -> &Lanes {
        &self.pair(register)[0]
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, register: Register) -> &mut Lanes {
        // SAFETY: the file has every register, and is borrowed exclusively.
        unsafe { self.first.add(register.0.into()).as_mut() }
    }
}
