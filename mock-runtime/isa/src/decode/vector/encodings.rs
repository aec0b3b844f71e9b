//! Finds a vector instruction's opcode and operands in the fields of each encoding.

use super::alu::{Destination, Relations, Source, VectorAlu};
use super::conversion::{self, ScaledConversion};
use super::cross_lane::{self, CrossLane};
use super::matrix::{self, MatrixMultiply};
use super::opcodes::{self, FIRST_VOP3_ONLY, Form, VOP1, VOP2, VOP3P};
use super::{comparisons, modifiers};
use crate::decode::encoding::{Decoded, Words};
use crate::decode::error::DecodeError;
use crate::decode::missing;
use crate::decode::operand::{DataType, FIRST_VGPR, LITERAL, Operand, ScalarOperand, Sgpr, Vgpr};

/// The operand codes that announce a second word of modifiers.
const SDWA: u32 = 249;
const DPP: u32 = 250;

pub(in crate::decode) enum Vector {
    Alu(VectorAlu),
    Packed([VectorAlu; 2]),
    CrossLane(CrossLane),
    Matrix(MatrixMultiply),
    Conversion(ScaledConversion),
}

/// The fields that every encoding has.
struct Fields {
    /// As VOP3 numbers it.
    opcode: u32,
    operand_codes: [u32; 3],
    destination: u32,
    literal: Option<u32>,
}

/// VOP1, VOP2 and VOPC.
#[inline(never)]
pub(in crate::decode) fn decode_short(words: Words) -> Result<Decoded<Vector>, DecodeError> {
    let opcode = match words.field(25, 6) {
        0x3f => u32::from(VOP1) + words.field(9, 8),
        0x3e => words.field(17, 8),
        opcode => u32::from(VOP2) + opcode,
    };
    if opcode >= FIRST_VOP3_ONLY {
        return Err(DecodeError::Opcode { encoding: "VOP1", opcode: words.field(9, 8) });
    }
    let (first, second, vcc) = (words.field(0, 9), words.field(9, 8), Sgpr::VCC.number().into());
    let code = |number, is_scalar: bool| if is_scalar { number } else { FIRST_VGPR + number };
    let operand_codes = match first {
        SDWA => [code(words.field(32, 8), words.flag(55)), code(second, words.flag(63)), vcc],
        DPP => [FIRST_VGPR + words.field(32, 8), FIRST_VGPR + second, vcc],
        _ => [first, FIRST_VGPR + second, vcc],
    };
    let (destination, literal) = (words.field(17, 8), Some(words.second()));
    let fields = Fields { opcode, operand_codes, destination, literal };
    let size = if matches!(first, SDWA | DPP | LITERAL) { 8 } else { 4 };
    if let Some(decoded) = fields.cross_lane(words, size)? {
        return Ok(decoded);
    }
    let (mnemonic, mut operation) = fields.unmodified(words)?;
    match first {
        SDWA => modifiers::add_sdwa(&mut operation, words)?,
        DPP => modifiers::add_dpp(&mut operation, words)?,
        _ => {}
    }
    let has_constant = matches!(operation.opcode.form(), Form::LiteralFactor | Form::LiteralAddend);
    Ok(Decoded { mnemonic, size: if has_constant { 8 } else { size }, operation: Vector::Alu(operation) })
}

/// VOP3 and VOP3P. `next` are the two words that follow.
#[inline(never)]
pub(in crate::decode) fn decode_long(words: Words, next: Words) -> Result<Decoded<Vector>, DecodeError> {
    let opcode = words.field(16, 10);
    let is_vop3p = opcode >= VOP3P.into();
    if is_vop3p && let Some(Decoded { mnemonic, size, operation }) = matrix::decode(words, next)? {
        return Ok(Decoded { mnemonic, size, operation: Vector::Matrix(operation) });
    }
    if let Some(Decoded { mnemonic, size, operation }) = conversion::decode(words)? {
        return Ok(Decoded { mnemonic, size, operation: Vector::Conversion(operation) });
    }
    let fields = Fields {
        opcode,
        operand_codes: [words.field(32, 9), words.field(41, 9), words.field(50, 9)],
        destination: words.field(0, 8),
        literal: None,
    };
    if let Some(decoded) = fields.cross_lane(words, 8)? {
        return Ok(decoded);
    }
    let (mnemonic, mut operation) = fields.unmodified(words)?;
    if let Some(destination) = &mut operation.destination {
        destination.clamps = words.flag(15);
    }
    match operation.opcode.form() {
        _ if !is_vop3p => modifiers::add_vop3(&mut operation, opcode, words),
        Form::Packed | Form::PackedMove => {
            let halves = modifiers::packed_halves(&operation, words);
            return Ok(Decoded { mnemonic, size: 8, operation: Vector::Packed(halves) });
        }
        Form::Mixed | Form::MixedHigh => modifiers::add_mixed(&mut operation, fields.operand_codes, words)?,
        Form::Plain | Form::DotOfPairs => modifiers::add_dot_product(&mut operation, words)?,
        _ => {}
    }
    Ok(Decoded { mnemonic, size: 8, operation: Vector::Alu(operation) })
}

impl Fields {
    fn cross_lane(&self, words: Words, size: u32) -> Result<Option<Decoded<Vector>>, DecodeError> {
        let Some(row) = words.find(cross_lane::ROWS, self.opcode) else { return Ok(None) };
        let operand = |position| Operand::decode(self.operand_codes[position], DataType::B32, self.literal);
        let operation = (row.details)(self.destination, [operand(0)?, operand(1)?]);
        Ok(Some(Decoded { mnemonic: row.mnemonic, size, operation: Vector::CrossLane(operation) }))
    }

    /// The error for an opcode that no table has. It counts from the start of its shortest encoding.
    fn unknown(&self) -> DecodeError {
        let (encoding, first) = match self.opcode as u16 {
            ..VOP2 => ("VOPC", 0),
            VOP2..VOP1 => ("VOP2", VOP2),
            VOP3P.. => ("VOP3P", VOP3P),
            _ if self.opcode < FIRST_VOP3_ONLY => ("VOP1", VOP1),
            _ => ("VOP3", 0),
        };
        missing::error(encoding, self.opcode - u32::from(first))
    }

    /// The mnemonic, and the operation without its modifiers.
    fn unmodified(&self, words: Words) -> Result<(&'static str, VectorAlu), DecodeError> {
        let (mnemonic, opcode, relations, writes_exec) = if let Some(it) = comparisons::find(self.opcode) {
            (it.mnemonic, it.opcode, it.relations, it.writes_exec)
        } else {
            let row = words.find(opcodes::ROWS, self.opcode).ok_or_else(|| self.unknown())?;
            (row.mnemonic, row.details, Relations::default(), false)
        };
        let (form, [first, second, third]) = (opcode.form(), self.operand_codes);
        // Only `v_div_fmas_*` has a fourth operand, and that is always VCC.
        let vcc = Sgpr::VCC.number().into();
        let codes = match form {
            Form::Accumulate => [first, second, FIRST_VGPR + self.destination, vcc],
            Form::LiteralFactor => [first, LITERAL, second, vcc],
            Form::LiteralAddend => [first, second, LITERAL, vcc],
            _ => [first, second, third, vcc],
        };
        let (mut sources, mut mask_source) = ([None; 3], None);
        for (position, &data_type) in opcode.sources().iter().enumerate() {
            if data_type == DataType::Mask {
                mask_source = Some(ScalarOperand::decode(codes[position], data_type, None)?);
            } else {
                let operand = Operand::decode(codes[position], data_type, self.literal)?;
                sources[position] = Some(Source::plain(operand, data_type));
            }
        }
        if matches!(form, Form::FromAccumulator | Form::BetweenAccumulators) {
            sources[0] = Some(Source::plain(Operand::Vector(Vgpr::new(first).accumulator()), DataType::B32));
        }
        let mut register = Vgpr::new(self.destination);
        if matches!(form, Form::ToAccumulator | Form::BetweenAccumulators) {
            register = register.accumulator();
        }
        let operation = VectorAlu {
            opcode,
            relations,
            truth_table: 0,
            sources,
            mask_source,
            destination: opcode.result().map(|data_type| Destination::plain(register, data_type)),
            mask_destination: opcode.writes_mask().then_some(Sgpr::VCC),
            writes_exec,
            dpp: None,
        };
        Ok((mnemonic, operation))
    }
}
