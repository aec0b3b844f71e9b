//! The kinds of operand and result that a row can name, and the Rust values that it computes with.
//!
//! The kinds `Nat` and `Int` are exact: a row computes in 64 bits, and the result wraps, or saturates if the
//! instruction has the clamp bit.

use half::f16;

use crate::execute::wave::{LANES, Lanes, join};
use crate::instruction::scalar::operand::Reading;

/// What the decoder and the modifiers need to know of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Integer16,
    Half,
    Integer32,
    /// Two halves in a register. A constant is the low one.
    Halves,
    Single,
    Unsigned64,
    Signed64,
    Double,
    /// A bit for each lane, in a pair of scalar registers.
    Mask,
    /// It takes no field of the instruction.
    Absent,
}

impl Type {
    #[inline(always)]
    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Integer16 | Self::Half => 16,
            Self::Integer32 | Self::Halves | Self::Single => 32,
            Self::Unsigned64 | Self::Signed64 | Self::Double => 64,
            Self::Mask | Self::Absent => 0,
        }
    }

    pub(super) const fn has_halves(self) -> bool {
        matches!(self, Self::Half | Self::Halves)
    }

    pub(super) fn reading(self) -> Reading {
        match self {
            Self::Half | Self::Halves => Reading::Half,
            Self::Unsigned64 | Self::Mask => Reading::Unsigned64,
            Self::Signed64 => Reading::Signed64,
            Self::Double => Reading::Double,
            _ => Reading::Word,
        }
    }
}

/// The low and the high word of a value in each lane.
pub(super) type Operand = [Lanes; 2];

pub(super) struct Inputs<'a> {
    pub(super) operands: [&'a Operand; 3],
    pub(super) mask: u64,
    pub(super) opcode: u16,
    /// Whether an integer result that does not fit becomes the nearest that does.
    pub(super) saturates: bool,
}

pub(super) struct Outputs {
    pub(super) value: Operand,
    /// Each lane's flag is the sign of its word.
    pub(super) flags: Lanes,
}

pub(super) trait Input {
    const TYPE: Type;
    type Value;

    fn get(inputs: &Inputs<'_>, position: usize, lane: usize) -> Self::Value;
}

pub(super) trait Output {
    const TYPE: Type;
    const HAS_FLAG: bool = false;
    type Value;

    fn put(value: Self::Value, saturates: bool, outputs: &mut Outputs, lane: usize);
}

macro_rules! kinds {
    ($($kind:ident: $type:ident, $value:ty, |$bits:ident| $get:expr, |$result:ident, $saturates:pat_param| $put:expr;)*) => {$(
        pub(super) enum $kind {}

        impl Input for $kind {
            const TYPE: Type = Type::$type;
            type Value = $value;

            #[inline(always)]
            fn get(inputs: &Inputs<'_>, position: usize, lane: usize) -> $value {
                let [low, high] = inputs.operands[position];
                let $bits = join(low[lane], if Type::$type.bits() == 64 { high[lane] } else { 0 });
                $get
            }
        }

        impl Output for $kind {
            const TYPE: Type = Type::$type;
            type Value = $value;

            #[inline(always)]
            fn put($result: $value, $saturates: bool, outputs: &mut Outputs, lane: usize) {
                let bits: u64 = $put;
                outputs.value[0][lane] = bits as u32;
                if Type::$type.bits() == 64 {
                    outputs.value[1][lane] = (bits >> 32) as u32;
                }
            }
        }
    )*};
}

kinds! {
    U32: Integer32, u32, |bits| bits as u32, |value, _| value.into();
    I32: Integer32, i32, |bits| bits as i32, |value, _| value as u64;
    U64: Unsigned64, u64, |bits| bits, |value, _| value;
    I64: Signed64, i64, |bits| bits as i64, |value, _| value as u64;
    Nat16: Integer16, i64, |bits| (bits as u16).into(), |value, saturates| fit(value, saturates, 0, 0xffff) & 0xffff;
    Int16: Integer16, i64, |bits| (bits as i16).into(), |value, saturates| fit(value, saturates, -0x8000, 0x7fff) & 0xffff;
    Nat32: Integer32, i64, |bits| (bits as u32).into(), |value, saturates| fit(value, saturates, 0, u32::MAX.into());
    Int32: Integer32, i64, |bits| (bits as i32).into(), |value, saturates| fit(value, saturates, i32::MIN.into(), i32::MAX.into());
    // Single precision has enough spare bits for a sum, product or root to be rounded twice without harm.
    F16: Half, f32, |bits| from_half(bits as u32), |value, _| to_half(value).into();
    F32: Single, f32, |bits| f32::from_bits(bits as u32), |value, _| value.to_bits().into();
    F64: Double, f64, |bits| f64::from_bits(bits), |value, _| value.to_bits();
    F16x2: Halves, u32, |bits| bits as u32, |value, _| value.into();
    Bits16: Half, u32, |bits| bits as u32 & 0xffff, |value, _| value.into();
}

#[inline(always)]
fn fit(value: i64, saturates: bool, least: i64, most: i64) -> u64 {
    (if saturates { value.clamp(least, most) } else { value }) as u64
}

/// The value of the low 16 bits.
#[inline(never)]
pub(super) fn from_half(bits: u32) -> f32 {
    f16::from_bits(bits as u16).to_f32()
}

#[inline(never)]
pub(super) fn to_half(value: f32) -> u32 {
    f16::from_f32(value).to_bits().into()
}

/// A lane's bit of a mask: a carry, a condition, or the result of a comparison.
pub(super) enum Bit {}

impl Input for Bit {
    const TYPE: Type = Type::Mask;
    type Value = bool;

    #[inline(always)]
    fn get(inputs: &Inputs<'_>, _: usize, lane: usize) -> bool {
        /// Testing half the mask against a table lets the compiler do several lanes at once.
        const BITS: Lanes = {
            let (mut bits, mut lane) = ([0; LANES], 0);
            while lane < LANES {
                bits[lane] = 1 << (lane % 32);
                lane += 1;
            }
            bits
        };
        (if lane < 32 { inputs.mask as u32 } else { (inputs.mask >> 32) as u32 }) & BITS[lane] != 0
    }
}

impl Output for Bit {
    const TYPE: Type = Type::Absent;
    const HAS_FLAG: bool = true;
    type Value = bool;

    #[inline(always)]
    fn put(value: bool, _: bool, outputs: &mut Outputs, lane: usize) {
        outputs.flags[lane] = u32::from(value).wrapping_neg();
    }
}

impl<T: Output> Output for (T, Bit) {
    const TYPE: Type = T::TYPE;
    const HAS_FLAG: bool = true;
    type Value = (T::Value, bool);

    #[inline(always)]
    fn put((value, flag): Self::Value, saturates: bool, outputs: &mut Outputs, lane: usize) {
        T::put(value, saturates, outputs, lane);
        Bit::put(flag, saturates, outputs, lane);
    }
}

/// A 64-bit integer as its low and its high word. Registers hold it so, and working on the words spares the host's
/// vector unit from joining and parting them.
pub(super) enum Words {}

impl Input for Words {
    const TYPE: Type = Type::Unsigned64;
    type Value = (u32, u32);

    #[inline(always)]
    fn get(inputs: &Inputs<'_>, position: usize, lane: usize) -> (u32, u32) {
        let [low, high] = inputs.operands[position];
        (low[lane], high[lane])
    }
}

impl Output for Words {
    const TYPE: Type = Type::Unsigned64;
    type Value = (u32, u32);

    #[inline(always)]
    fn put(words: (u32, u32), _: bool, outputs: &mut Outputs, lane: usize) {
        (outputs.value[0][lane], outputs.value[1][lane]) = words;
    }
}

/// Whether the instruction has the clamp bit, for rows that saturate by themselves.
pub(super) enum Clamp {}

impl Input for Clamp {
    const TYPE: Type = Type::Absent;
    type Value = bool;

    #[inline(always)]
    fn get(inputs: &Inputs<'_>, _: usize, _: usize) -> bool {
        inputs.saturates
    }
}

/// The lane's own number.
pub(super) enum Lane {}

impl Input for Lane {
    const TYPE: Type = Type::Absent;
    type Value = u32;

    #[inline(always)]
    fn get(_: &Inputs<'_>, _: usize, lane: usize) -> u32 {
        lane as u32
    }
}

/// The instruction's opcode, for rows that share their code.
pub(super) enum Opcode {}

impl Input for Opcode {
    const TYPE: Type = Type::Absent;
    type Value = u16;

    #[inline(always)]
    fn get(inputs: &Inputs<'_>, _: usize, _: usize) -> u16 {
        inputs.opcode
    }
}
