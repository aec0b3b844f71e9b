//! Reads the modifiers of SDWA, DPP, VOP3 and VOP3P into an operation whose operands are known.

use super::alu::{BitField, Source, UnusedBits, VectorAlu};
use super::dpp::Dpp;
use super::opcodes::{FIRST_VOP3_ONLY, Form};
use crate::decode::encoding::Words;
use crate::decode::error::DecodeError;
use crate::decode::operand::{DataType, Operand, Sgpr};

pub(super) fn add_sdwa(operation: &mut VectorAlu, words: Words) -> Result<(), DecodeError> {
    let selector = |first| match words.field(first, 3) as u8 {
        byte @ 0..=3 => Ok(BitField { first: 8 * byte, width: 8 }),
        half @ 4..=5 => Ok(BitField::half(half == 5)),
        6 => Ok(BitField::WHOLE),
        _ => Err(DecodeError::Unsupported("a reserved SDWA selector")),
    };
    for (source, first) in operation.sources.iter_mut().zip([48, 56]) {
        let Some(source) = source else { continue };
        (source.bits, source.extends_sign) = (selector(first)?, words.flag(first + 3));
        (source.is_negated, source.is_absolute) = (words.flag(first + 4), words.flag(first + 5));
    }
    if let Some(destination) = &mut operation.destination {
        use UnusedBits::*;
        destination.bits = selector(40)?;
        destination.unused = [Zero, SignExtend, Preserve, Zero][words.field(43, 2) as usize];
        (destination.clamps, destination.scale) = (words.flag(45), scale(words.field(46, 2)));
    } else if words.flag(47) {
        operation.mask_destination = Some(Sgpr::new(words.field(40, 7)));
    }
    Ok(())
}

pub(super) fn add_dpp(operation: &mut VectorAlu, words: Words) -> Result<(), DecodeError> {
    operation.dpp = Some(Dpp::decode(words)?);
    for (source, first) in operation.sources.iter_mut().zip([52, 54]) {
        let Some(source) = source else { continue };
        (source.is_negated, source.is_absolute) = (words.flag(first), words.flag(first + 1));
    }
    Ok(())
}

pub(super) fn add_vop3(operation: &mut VectorAlu, opcode: u32, words: Words) {
    // With both a result and a mask, the mask's register takes the bits of `abs` and `op_sel`.
    let has_both = operation.mask_destination.is_some() && operation.destination.is_some();
    if let Some(register) = &mut operation.mask_destination {
        *register = Sgpr::new(words.field(if has_both { 8 } else { 0 }, 7));
    }
    let form = operation.opcode.form();
    let (mut neg, mut abs, mut omod) = (words.field(61, 3), words.field(8, 3), words.field(59, 2));
    if form == Form::TruthTable {
        operation.truth_table = (omod << 6 | abs << 3 | neg) as u8;
        (neg, abs, omod) = (0, 0, 0);
    }
    for (position, source) in (0..).zip(&mut operation.sources) {
        let Some(source) = source else { continue };
        (source.is_absolute, source.is_negated) =
            (!has_both && abs >> position & 1 == 1, neg >> position & 1 == 1);
        if source.data_type.bits() == 16 && words.flag(11 + position) {
            source.bits = BitField::half(true);
        }
    }
    let Some(destination) = &mut operation.destination else { return };
    destination.scale = scale(omod);
    let keeps_other_half = opcode >= FIRST_VOP3_ONLY && form != Form::Legacy;
    if form == Form::IntoByte {
        destination.bits = BitField { first: 8 * words.field(13, 2) as u8, width: 8 };
        destination.unused = UnusedBits::Preserve;
    } else if (destination.data_type.bits() == 16 && keeps_other_half) || form == Form::IntoHalf {
        write_half(operation, words.flag(14));
    }
}

/// The two operations of a packed instruction.
pub(super) fn packed_halves(whole: &VectorAlu, words: Words) -> [VectorAlu; 2] {
    let (bits, is_move) = (PackedBits::read(words), whole.opcode.form() == Form::PackedMove);
    let mut halves = [*whole; 2];
    for (half, operation) in halves.iter_mut().enumerate() {
        for (position, source) in operation.sources.iter_mut().enumerate() {
            let Some(source) = source else { continue };
            let is_high = bits.selects[if is_move { 0 } else { half }][position];
            source.is_negated = bits.negates[half][position];
            if source.data_type.bits() == 16 {
                source.bits = BitField::half(is_high);
            } else {
                source.is_high_word = is_high;
            }
        }
        if is_move {
            operation.sources[0] = operation.sources[half];
        }
        match &mut operation.destination {
            Some(destination) if destination.data_type.bits() > 16 => {
                destination.register = destination.register.after(half as u32);
            }
            _ => write_half(operation, half == 1),
        }
    }
    halves
}

/// `v_fma_mix*` uses the bits for the high half to mean "half precision" and `abs`.
pub(super) fn add_mixed(operation: &mut VectorAlu, codes: [u32; 3], words: Words) -> Result<(), DecodeError> {
    let PackedBits { selects: [is_high, is_half], negates: [is_negated, is_absolute] } =
        PackedBits::read(words);
    for (position, source) in operation.sources.iter_mut().enumerate() {
        let data_type = if is_half[position] { DataType::F16 } else { DataType::F32 };
        *source = Some(Source {
            bits: if is_half[position] { BitField::half(is_high[position]) } else { BitField::WHOLE },
            is_absolute: is_absolute[position],
            is_negated: is_negated[position],
            is_widened: is_half[position],
            ..Source::plain(Operand::decode(codes[position], data_type, None)?, data_type)
        });
    }
    if operation.opcode.result() == Some(DataType::F16) {
        write_half(operation, operation.opcode.form() == Form::MixedHigh);
    }
    Ok(())
}

/// A dot product takes both halves of its first two operands at once.
pub(super) fn add_dot_product(operation: &mut VectorAlu, words: Words) -> Result<(), DecodeError> {
    let PackedBits { selects: [low, high], negates } = PackedBits::read(words);
    for (position, source) in operation.sources.iter_mut().enumerate() {
        let Some(source) = source else { continue };
        if position == 2 {
            source.is_negated = negates[0][position];
            continue;
        }
        if low[position] || !high[position] {
            if operation.opcode.form() != Form::DotOfPairs {
                return Err(DecodeError::Unsupported("a dot product of small elements that selects halves"));
            }
            source.halves = Some([BitField::half(low[position]), BitField::half(high[position])]);
        }
        (source.is_low_half_negated, source.is_negated) = (negates[0][position], negates[1][position]);
    }
    Ok(())
}

/// VOP3P's modifiers, for the low and the high half of the result and then for each operand.
struct PackedBits {
    /// `op_sel` and `op_sel_hi`: whether the operand's high half is taken.
    selects: [[bool; 3]; 2],
    /// `neg_lo` and `neg_hi`.
    negates: [[bool; 3]; 2],
}

impl PackedBits {
    fn read(words: Words) -> Self {
        let flags = |a, b, c| [words.flag(a), words.flag(b), words.flag(c)];
        Self {
            selects: [flags(11, 12, 13), flags(59, 60, 14)],
            negates: [flags(61, 62, 63), flags(8, 9, 10)],
        }
    }
}

fn write_half(operation: &mut VectorAlu, is_high: bool) {
    if let Some(destination) = &mut operation.destination {
        (destination.bits, destination.unused) = (BitField::half(is_high), UnusedBits::Preserve);
    }
}

fn scale(omod: u32) -> Option<f32> {
    [None, Some(2.0), Some(4.0), Some(0.5)][omod as usize]
}
