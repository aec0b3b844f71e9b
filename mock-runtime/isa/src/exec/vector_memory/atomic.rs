//! What each atomic operation makes of the old value and its operands.

use half::{bf16, f16};

use crate::decode::AtomicOperation::{self, *};
use crate::exec::float::{Float, maximum, minimum};

/// The values have `words` words, one or two. The operands' bits above those are ignored.
#[inline(never)]
pub(super) fn new_value(operation: AtomicOperation, words: u32, old: u64, [a, b]: [u64; 2]) -> u64 {
    let unused = 64 - 32 * words;
    let (unsigned, signed) = (|value: u64| value << unused >> unused, |value: u64| (value << unused) as i64);
    let (a, b) = (unsigned(a), unsigned(b));
    let float = |single: Combine<f32>, double: Combine<f64>| {
        if words == 1 { on_bits(single, old, a, b) } else { on_bits(double, old, a, b) }
    };
    unsigned(match operation {
        Swap => a,
        CompareSwap if old == b => a,
        CompareStore if old == a => b,
        CompareSwap | CompareStore => old,
        Add => old.wrapping_add(a),
        Subtract => old.wrapping_sub(a),
        SubtractFrom => a.wrapping_sub(old),
        SignedMin => std::cmp::min_by_key(old, a, |&value| signed(value)),
        SignedMax => std::cmp::max_by_key(old, a, |&value| signed(value)),
        Min => old.min(a),
        Max => old.max(a),
        And => old & a,
        Or => old | a,
        Xor => old ^ a,
        MaskOr => old & !a | b,
        Increment if old >= a => 0,
        Increment => old + 1,
        Decrement if old == 0 || old > a => a,
        Decrement => old - 1,
        Wrap if old >= a => old - a,
        Wrap => old.wrapping_add(b),
        FloatAdd => float(add, add),
        FloatMin => float(least, least),
        FloatMax => float(greatest, greatest),
        FloatCompareStore => float(compare_store, compare_store),
        PackedAddF16 => pairwise(old, a, |old, a| (f16::from_bits(old) + f16::from_bits(a)).to_bits()),
        PackedAddBf16 => pairwise(old, a, |old, a| (bf16::from_bits(old) + bf16::from_bits(a)).to_bits()),
    })
}

/// Takes the old value and the two operands.
type Combine<T> = fn(T, T, T) -> T;

fn on_bits<T: Float>(combine: Combine<T>, old: u64, a: u64, b: u64) -> u64 {
    combine(T::with_bits(old), T::with_bits(a), T::with_bits(b)).bits()
}

fn add<T: Float>(old: T, a: T, _: T) -> T {
    old + a
}

fn least<T: Float>(old: T, a: T, _: T) -> T {
    minimum(old, a)
}

fn greatest<T: Float>(old: T, a: T, _: T) -> T {
    maximum(old, a)
}

fn compare_store<T: Float>(old: T, expected: T, new: T) -> T {
    if old == expected { new } else { old }
}

fn pairwise(a: u64, b: u64, combine: fn(u16, u16) -> u16) -> u64 {
    u64::from(combine((a >> 16) as u16, (b >> 16) as u16)) << 16 | u64::from(combine(a as u16, b as u16))
}
