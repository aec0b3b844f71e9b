//! The two types in which matrices are multiplied, and how they are read from registers and written back.

use super::layout::WIDTH;
use crate::decode::{FloatFormat, MatrixElement};
use crate::exec::bits::join;
use crate::exec::registers::{Register, VectorFile, Workspace};
use crate::exec::small_float;
use crate::lanes::LANES;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = f32::INFINITY.to_bits();
/// Every NaN in a result is this one, since the host's choice depends on its processor.
const NAN: u32 = 0xffc0_0000;
const DOUBLE_NAN: u64 = 0xfff8 << 48;

/// Added to this, an integer below 2²² in size lies in the fraction's bits. No sum of 8-bit products is larger.
const INTEGER_ORIGIN: f32 = (3 << 22) as f32;

/// How a matrix's elements are read.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// For C and D, the type of A's elements.
    pub(super) element: MatrixElement,
    pub(super) is_negated: bool,
    pub(super) flushes_denormals: bool,
}

impl Format {
    /// Single precision, as it is.
    pub(super) const PLAIN: Self =
        Self { element: MatrixElement::F32, is_negated: false, flushes_denormals: false };
}

pub(super) trait Number: Copy + Default + 'static {
    /// How many registers an element of C or D takes.
    const WORDS: u32;

    /// Room for the elements of A and B.
    fn workspace(workspace: &mut Workspace) -> &mut [[Self; LANES]];

    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// `self + part * scale`. The scale may be beyond this type's range.
    fn add_scaled(self, part: Self, scale: f64) -> Self;

    /// One element of A or B in every lane.
    fn unpack(
        format: Format,
        vectors: &VectorFile,
        first: Register,
        element: u32,
        values: &mut [Self; LANES],
    );

    /// What a sum starts from, given the bits of C.
    fn start(format: Format, words: &Words) -> [Self; WIDTH];

    /// The bits of D, given the sum and the bits of C.
    fn finish(format: Format, sums: &[Self; WIDTH], words: &Words) -> Words;
}

/// The low and the high words of one element in a tile's lanes. Single precision uses only the low ones.
pub(super) type Words = [[u32; WIDTH]; 2];

/// Zero in place of a value whose size is below `least`, with the sign in the top bit.
#[inline(always)]
fn flushed(bits: u32, least: u32) -> u32 {
    if bits & !SIGN < least { bits & SIGN } else { bits }
}

/// The bits of the least normal value, if denormals are flushed, in a format that starts at a word's top bit.
#[inline(always)]
fn least_kept(format: Format, exponent_bits: u32) -> u32 {
    u32::from(format.flushes_denormals) << (31 - exponent_bits)
}

/// A finite value of a narrow format that starts at a word's top bit.
#[inline(always)]
fn widened(bits: u32, exponent_bits: u32, bias: u32) -> u32 {
    let scale = f32::from_bits((2 * 127 - bias) << 23);
    (f32::from_bits((bits & !SIGN) >> (8 - exponent_bits)) * scale).to_bits() | bits & SIGN
}

/// One element of a small format in every lane. It may reach into the next register.
#[inline(never)]
fn look_up(
    format: FloatFormat,
    vectors: &VectorFile,
    first: Register,
    element: u32,
    values: &mut [f32; LANES],
) {
    let (table, bit) = (small_float::values(format), element * format.bits());
    let [low, high] = vectors.pair(first.after(bit / 32));
    for (lane, value) in values.iter_mut().enumerate() {
        *value = table[usize::from((join(low[lane], high[lane]) >> (bit % 32)) as u8)];
    }
}

impl Number for f32 {
    const WORDS: u32 = 1;

    #[inline(always)]
    fn workspace(workspace: &mut Workspace) -> &mut [[Self; LANES]] {
        &mut workspace.singles.0
    }

    #[inline(always)]
    fn add_scaled(self, part: Self, scale: f64) -> Self {
        (f64::from(self) + f64::from(part) * scale) as f32
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn unpack(
        format: Format,
        vectors: &VectorFile,
        first: Register,
        element: u32,
        values: &mut [Self; LANES],
    ) {
        use MatrixElement::*;
        let bits = format.element.bits().min(32);
        let words = vectors.get(first.after(element * bits / 32));
        let shift = (32 - bits).saturating_sub(element * bits % 32);
        // Xf32 has a sign, an exponent of 8 bits and a fraction of 10.
        let mask = u32::MAX << (32 - if format.element == Xf32 { 19 } else { bits });
        macro_rules! each {
            (|$top:ident| $value:expr) => {
                for (value, word) in values.iter_mut().zip(words) {
                    let $top = word << shift & mask;
                    *value = f32::from_bits($value);
                }
            };
        }
        match format.element {
            F32 if !format.flushes_denormals => {
                values.iter_mut().zip(words).for_each(|(value, &word)| *value = f32::from_bits(word))
            }
            F64 | F32 | Xf32 | Bf16 => each!(|top| flushed(top, least_kept(format, 8))),
            I8 => each!(|top| ((top as i32 >> 24) as f32).to_bits()),
            F16 => each!(|top| {
                let is_special = top & !SIGN >= 0x7c00 << 16;
                widened(flushed(top, least_kept(format, 5)), 5, 15) | if is_special { INFINITY } else { 0 }
            }),
            Small(format) => look_up(format, vectors, first, element, values),
        }
    }

    #[inline(always)]
    fn start(format: Format, [words, _]: &Words) -> [Self; WIDTH] {
        let mut sums = [INTEGER_ORIGIN; WIDTH];
        if format.element != MatrixElement::I8 {
            for (sum, &word) in sums.iter_mut().zip(words) {
                *sum = f32::from_bits(flushed(word, least_kept(format, 8)));
            }
        }
        sums
    }

    #[inline(always)]
    fn finish(format: Format, sums: &[Self; WIDTH], words: &Words) -> Words {
        let mut words = *words;
        if format.element == MatrixElement::I8 {
            for (word, sum) in words[0].iter_mut().zip(sums) {
                *word = word.wrapping_add(sum.to_bits().wrapping_sub(INTEGER_ORIGIN.to_bits()));
            }
        } else {
            for (word, sum) in words[0].iter_mut().zip(sums) {
                *word = if sum.is_nan() { NAN } else { flushed(sum.to_bits(), least_kept(format, 8)) };
            }
        }
        words
    }
}

#[inline(always)]
fn double(format: Format, low: u32, high: u32) -> f64 {
    f64::from_bits(join(low, high ^ u32::from(format.is_negated) << 31))
}

impl Number for f64 {
    const WORDS: u32 = 2;

    #[inline(always)]
    fn workspace(workspace: &mut Workspace) -> &mut [[Self; LANES]] {
        &mut workspace.doubles.0
    }

    #[inline(always)]
    fn add_scaled(self, part: Self, scale: f64) -> Self {
        self + part * scale
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }

    #[inline(always)]
    fn unpack(
        format: Format,
        vectors: &VectorFile,
        first: Register,
        element: u32,
        values: &mut [Self; LANES],
    ) {
        let [low, high] = vectors.pair(first.after(2 * element));
        (0..LANES).for_each(|lane| values[lane] = double(format, low[lane], high[lane]));
    }

    #[inline(always)]
    fn start(format: Format, [low, high]: &Words) -> [Self; WIDTH] {
        let mut sums = [0.0; WIDTH];
        for lane in 0..WIDTH {
            sums[lane] = double(format, low[lane], high[lane]);
        }
        sums
    }

    #[inline(always)]
    fn finish(_: Format, sums: &[Self; WIDTH], _: &Words) -> Words {
        let mut words = [[0; WIDTH]; 2];
        for (lane, sum) in sums.iter().enumerate() {
            let bits = if sum.is_nan() { DOUBLE_NAN } else { sum.to_bits() };
            (words[0][lane], words[1][lane]) = (bits as u32, (bits >> 32) as u32);
        }
        words
    }
}
