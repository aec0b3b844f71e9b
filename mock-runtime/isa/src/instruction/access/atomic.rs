//! What each atomic operation makes of the old value and its operands.

use half::{bf16, f16};

use crate::instruction::vector::real::{Real, maximum, minimum};

#[derive(Clone, Copy)]
pub(super) struct Atomic {
    pub(super) words: u32,
    pub(super) combine: fn(old: u64, data: u64, other: u64) -> u64,
}

/// Defines each for 32 and for 64 bits, as `NAME[0]` and `NAME[1]`.
macro_rules! atomics {
    ($($name:ident($old:pat_param, $data:pat_param, $other:pat_param): $narrow:ty, $wide:ty = $new:expr;)*) => {$(
        pub(super) const $name: [Atomic; 2] = [
            atomics!(@one 1, $narrow, $old, $data, $other, $new),
            atomics!(@one 2, $wide, $old, $data, $other, $new),
        ];
    )*};
    (@one $words:literal, $type:ty, $old:pat_param, $data:pat_param, $other:pat_param, $new:expr) => {
        Atomic {
            words: $words,
            combine: |old, data, other| {
                let [$old, $data, $other] = [old, data, other].map(<$type as Value>::from_word);
                <$type as Value>::word($new)
            },
        }
    };
}

atomics! {
    SWAP(_, data, _): u32, u64 = data;
    COMPARE_SWAP(old, new, expected): u32, u64 = if old == expected { new } else { old };
    COMPARE_STORE(old, expected, new): u32, u64 = if old == expected { new } else { old };
    ADD(old, data, _): u32, u64 = old.wrapping_add(data);
    SUBTRACT(old, data, _): u32, u64 = old.wrapping_sub(data);
    SUBTRACT_FROM(old, data, _): u32, u64 = data.wrapping_sub(old);
    SIGNED_MIN(old, data, _): i32, i64 = old.min(data);
    SIGNED_MAX(old, data, _): i32, i64 = old.max(data);
    MIN(old, data, _): u32, u64 = old.min(data);
    MAX(old, data, _): u32, u64 = old.max(data);
    AND(old, data, _): u32, u64 = old & data;
    OR(old, data, _): u32, u64 = old | data;
    XOR(old, data, _): u32, u64 = old ^ data;
    MASK_OR(old, mask, bits): u32, u64 = old & !mask | bits;
    INCREMENT(old, last, _): u32, u64 = if old >= last { 0 } else { old + 1 };
    DECREMENT(old, last, _): u32, u64 = if old == 0 || old > last { last } else { old - 1 };
    WRAP(old, down, up): u32, u64 = if old >= down { old - down } else { old.wrapping_add(up) };
    REAL_ADD(old, data, _): f32, f64 = old + data;
    REAL_MIN(old, data, _): f32, f64 = minimum(old, data);
    REAL_MAX(old, data, _): f32, f64 = maximum(old, data);
    REAL_COMPARE_STORE(old, expected, new): f32, f64 = if old == expected { new } else { old };
}

pub(super) const ADD_HALVES: Atomic = Atomic {
    words: 1,
    combine: |old, data, _| pairwise(old, data, |a, b| (f16::from_bits(a) + f16::from_bits(b)).to_bits()),
};

pub(super) const ADD_BRAIN_HALVES: Atomic = Atomic {
    words: 1,
    combine: |old, data, _| pairwise(old, data, |a, b| (bf16::from_bits(a) + bf16::from_bits(b)).to_bits()),
};

fn pairwise(a: u64, b: u64, combine: fn(u16, u16) -> u16) -> u64 {
    u64::from(combine((a >> 16) as u16, (b >> 16) as u16)) << 16 | u64::from(combine(a as u16, b as u16))
}

trait Value {
    fn from_word(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! values {
    ($($integer:ty),*; $($real:ty),*) => {
        $(impl Value for $integer {
            fn from_word(word: u64) -> Self {
                word as Self
            }

            fn word(self) -> u64 {
                self as u64
            }
        })*
        $(impl Value for $real {
            fn from_word(word: u64) -> Self {
                Self::with_bits(word)
            }

            fn word(self) -> u64 {
                self.bits()
            }
        })*
    };
}

values!(u32, i32, u64, i64; f32, f64);
