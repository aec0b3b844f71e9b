//! One description for the operands and modifiers of every vector encoding.

use super::dpp::Dpp;
use super::opcodes::VectorOpcode;
use crate::decode::operand::{DataType, Operand, ScalarOperand, Sgpr, Vgpr};

/// A computation that each active lane does by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct VectorAlu {
    /// What a lane computes.
    pub opcode: VectorOpcode,
    /// For a comparison, the relations for which it is true.
    pub relations: Relations,
    /// For `v_bitop3_*`, the result for each combination of three bits. The first source's bit counts 4 in the index.
    pub truth_table: u8,
    /// The values that it computes with, implied ones included, such as the accumulator of `v_fmac_f32`.
    pub sources: [Option<Source>; 3],
    /// A bit that each lane reads, such as a carry or the condition of `v_cndmask_b32`.
    pub mask_source: Option<ScalarOperand>,
    /// Where each lane's result goes. A comparison has none.
    pub destination: Option<Destination>,
    /// The registers for a bit that each lane writes, such as a carry or a comparison's result.
    pub mask_destination: Option<Sgpr>,
    /// Whether those bits go to EXEC too, as in `v_cmpx_*`.
    pub writes_exec: bool,
    /// How the first source is taken from other lanes.
    pub dpp: Option<Dpp>,
}

/// A set of the four ways in which two values can relate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Relations {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// One of them is a NaN.
    pub unordered: bool,
}

/// An operand with its modifiers, which apply in the order of the fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Source {
    /// Where the value is.
    pub operand: Operand,
    /// What it is read as.
    pub data_type: DataType,
    /// Whether it is the second word of a 64-bit operand, as in a half of `v_pk_add_f32`.
    pub is_high_word: bool,
    /// Where the low and the high half come from, if a dot product rearranges them.
    pub halves: Option<[BitField; 2]>,
    /// The bits that SDWA or `op_sel` selects.
    pub bits: BitField,
    /// Whether those are extended with their sign, and not with zeros.
    pub extends_sign: bool,
    /// The `abs` modifier.
    pub is_absolute: bool,
    /// The `neg` modifier. For a pair of halves it concerns the high one.
    pub is_negated: bool,
    /// Whether the low one of a pair of halves is negated.
    pub is_low_half_negated: bool,
    /// Whether it is converted from half to single precision, as in `v_fma_mix_f32`.
    pub is_widened: bool,
}

impl Source {
    pub(super) fn plain(operand: Operand, data_type: DataType) -> Self {
        Self {
            operand,
            data_type,
            is_high_word: false,
            halves: None,
            bits: BitField::WHOLE,
            extends_sign: false,
            is_absolute: false,
            is_negated: false,
            is_low_half_negated: false,
            is_widened: false,
        }
    }
}

/// A result's register with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Destination {
    /// One register, or the first of a pair.
    pub register: Vgpr,
    /// The result's type.
    pub data_type: DataType,
    /// The factor of the `omod` modifier.
    pub scale: Option<f32>,
    /// The `clamp` modifier: a floating-point result stays between 0 and 1, and an integer saturates.
    pub clamps: bool,
    /// The bits that take the result.
    pub bits: BitField,
    /// What becomes of the others.
    pub unused: UnusedBits,
}

impl Destination {
    pub(super) fn plain(register: Vgpr, data_type: DataType) -> Self {
        Self {
            register,
            data_type,
            scale: None,
            clamps: false,
            bits: BitField::WHOLE,
            unused: UnusedBits::Zero,
        }
    }
}

/// Some adjacent bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    /// The lowest of them.
    pub first: u8,
    /// How many they are.
    pub width: u8,
}

impl BitField {
    /// All 32.
    pub const WHOLE: Self = Self { first: 0, width: 32 };

    pub(super) fn half(is_high: bool) -> Self {
        Self { first: if is_high { 16 } else { 0 }, width: 16 }
    }
}

/// What becomes of a destination's bits outside the field that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnusedBits {
    /// They are cleared.
    Zero,
    /// Those above the field get its sign, and those below are cleared.
    SignExtend,
    /// They keep their values.
    Preserve,
}
