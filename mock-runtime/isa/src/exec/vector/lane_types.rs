//! The types that a row can give its operands and its result, and the Rust values that it then computes with.
//!
//! With the `Sat*` types a row computes exactly, in an `i64`. The result then wraps, or saturates if the instruction
//! has the `clamp` modifier.

use crate::decode::{DataType, Relations};
use crate::exec::bits::join;
use crate::exec::half_precision::{from_half, to_half_saturating};

/// What a lane knows besides the values of its sources.
#[derive(Clone, Copy)]
pub(super) struct LaneState {
    pub(super) lane: u32,
    /// The lane's bit of the mask source.
    pub(super) bit: bool,
    pub(super) relations: Relations,
    pub(super) truth_table: u8,
    /// Whether an integer or a narrow floating-point result that does not fit becomes the nearest that does.
    pub(super) saturates: bool,
    /// Whether all lanes are computed together. Halves then come and go in single precision, and each NaN is computed again.
    pub(super) is_vectorised: bool,
}

pub(super) trait Input {
    /// `None` if it is no operand of the instruction.
    const TYPE: Option<DataType> = None;
    /// Whether the row takes it in single precision, though it has half.
    const IS_WIDENED: bool = false;
    type Value;

    /// `bits` are those of the source at this position. Any above its type's size are arbitrary.
    fn get(bits: u64, state: &LaneState) -> Self::Value;
}

pub(super) trait Output {
    /// The type of what goes to vector registers.
    const TYPE: Option<DataType>;
    const WRITES_MASK: bool = false;
    /// Whether the row gives it in single precision, though it has half.
    const IS_NARROWED: bool = false;
    type Value;

    /// The bits for the vector registers, and the bit for the mask.
    fn put(value: Self::Value, state: &LaneState) -> (u64, bool);
}

macro_rules! types {
    ($($(#[$doc:meta])* $name:ident: $type:ident, $value:ty, |$bits:ident| $get:expr, |$result:pat_param, $saturates:pat_param| $put:expr;)*) => {$(
        $(#[$doc])*
        pub(super) enum $name {}

        impl Input for $name {
            const TYPE: Option<DataType> = Some(DataType::$type);
            type Value = $value;

            #[inline(always)]
            fn get($bits: u64, _: &LaneState) -> $value {
                $get
            }
        }

        impl Output for $name {
            const TYPE: Option<DataType> = Some(DataType::$type);
            type Value = $value;

            #[inline(always)]
            fn put($result: $value, state: &LaneState) -> (u64, bool) {
                let $saturates = state.saturates;
                ($put, false)
            }
        }
    )*};
}

types! {
    U32: B32, u32, |bits| bits as u32, |value, _| value.into();
    I32: B32, i32, |bits| bits as i32, |value, _| value as u64;
    U64: U64, u64, |bits| bits, |value, _| value;
    I64: I64, i64, |bits| bits as i64, |value, _| value as u64;
    /// A 64-bit integer as its low and its high word. Registers hold it so, and working on the words spares the host's
    /// vector unit from joining and parting them.
    WordPair: U64, (u32, u32), |bits| (bits as u32, (bits >> 32) as u32), |(low, high), _| join(low, high);
    SatU16: B16, i64, |bits| (bits as u16).into(), |value, saturates| fit(value, saturates, 0, 0xffff) & 0xffff;
    SatI16: B16, i64, |bits| (bits as i16).into(), |value, saturates| fit(value, saturates, -0x8000, 0x7fff) & 0xffff;
    SatU32: B32, i64, |bits| (bits as u32).into(), |value, saturates| fit(value, saturates, 0, u32::MAX.into());
    SatI32: B32, i64, |bits| (bits as i32).into(), |value, saturates| fit(value, saturates, i32::MIN.into(), i32::MAX.into());
    F32: F32, f32, |bits| f32::from_bits(bits as u32), |value, _| value.to_bits().into();
    F64: F64, f64, |bits| f64::from_bits(bits), |value, _| value.to_bits();
    /// The bits of two half-precision values.
    F16x2: F16x2, u32, |bits| bits as u32, |value, _| value.into();
    /// The bits of one.
    Bits16: F16, u32, |bits| bits as u32 & 0xffff, |value, _| value.into();
    /// The bits of two bfloat16 values.
    Bf16x2: Bf16x2, u32, |bits| bits as u32, |value, _| value.into();
    /// The bits of one.
    Bf16: Bf16, u32, |bits| bits as u32 & 0xffff, |value, _| value.into();
}

#[inline(always)]
fn fit(value: i64, saturates: bool, least: i64, most: i64) -> u64 {
    (if saturates { value.max(least).min(most) } else { value }) as u64
}

/// Computed in single precision, which has enough spare bits for a sum, product or root to be rounded twice.
pub(super) enum F16 {}

impl Input for F16 {
    const TYPE: Option<DataType> = Some(DataType::F16);
    const IS_WIDENED: bool = true;
    type Value = f32;

    #[inline(always)]
    fn get(bits: u64, state: &LaneState) -> f32 {
        if state.is_vectorised { f32::from_bits(bits as u32) } else { from_half(bits as u32) }
    }
}

impl Output for F16 {
    const TYPE: Option<DataType> = Some(DataType::F16);
    const IS_NARROWED: bool = true;
    type Value = f32;

    #[inline(always)]
    fn put(value: f32, state: &LaneState) -> (u64, bool) {
        let bits =
            if state.is_vectorised { value.to_bits() } else { to_half_saturating(value, state.saturates) };
        (bits.into(), false)
    }
}

/// A lane's bit of a mask: a carry, a condition, or the result of a comparison.
pub(super) enum Bit {}

impl Input for Bit {
    const TYPE: Option<DataType> = Some(DataType::Mask);
    type Value = bool;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> bool {
        state.bit
    }
}

impl Output for Bit {
    const TYPE: Option<DataType> = None;
    const WRITES_MASK: bool = true;
    type Value = bool;

    #[inline(always)]
    fn put(value: bool, _: &LaneState) -> (u64, bool) {
        (0, value)
    }
}

impl<T: Output> Output for (T, Bit) {
    const TYPE: Option<DataType> = T::TYPE;
    const WRITES_MASK: bool = true;
    type Value = (T::Value, bool);

    #[inline(always)]
    fn put((value, bit): Self::Value, state: &LaneState) -> (u64, bool) {
        (T::put(value, state).0, bit)
    }
}

/// The table of `v_bitop3_*`.
pub(super) enum TruthTable {}

impl Input for TruthTable {
    type Value = u8;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> u8 {
        state.truth_table
    }
}

/// Whether the `clamp` modifier or the mode asks for saturation, for rows that saturate by themselves.
pub(super) enum Clamp {}

impl Input for Clamp {
    type Value = bool;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> bool {
        state.saturates
    }
}

/// Whether the row may give NaN for a rare case that takes long. It is then asked again for that lane alone.
pub(super) enum MayDefer {}

impl Input for MayDefer {
    type Value = bool;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> bool {
        state.is_vectorised
    }
}

/// The lane's own number.
pub(super) enum Lane {}

impl Input for Lane {
    type Value = u32;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> u32 {
        state.lane
    }
}

impl Input for Relations {
    type Value = Self;

    #[inline(always)]
    fn get(_: u64, state: &LaneState) -> Self {
        state.relations
    }
}
