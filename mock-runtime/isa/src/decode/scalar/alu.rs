//! The operands of scalar instructions.

use super::opcodes::{SOP1, SOP2, SOPC, SOPK, SOPP, ScalarOpcode};
use crate::decode::encoding::{Decoded, Words};
use crate::decode::error::DecodeError;
use crate::decode::operand::{LITERAL, ScalarOperand, Sgpr};

/// A scalar instruction. Its opcode gives the types of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScalarAlu {
    /// What it does.
    pub opcode: ScalarOpcode,
    /// An immediate comes first. A destination that is also read comes second.
    pub sources: [Option<ScalarOperand>; 2],
    /// Where the result goes. SCC, EXEC and M0 are not listed where only the opcode implies them.
    pub destination: Option<Sgpr>,
}

/// Where an operand comes from.
#[derive(Clone, Copy)]
enum Field {
    Code(u32),
    Immediate,
}

#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Result<Decoded<ScalarAlu>, DecodeError> {
    use Field::{Code, Immediate};
    let (first, second, destination) = (words.field(0, 8), words.field(8, 8), words.field(16, 7));
    let (encoding, table, opcode, fields) = match words.field(23, 7) {
        0x7f => ("SOPP", SOPP, destination, [Immediate; 2]),
        0x7e => ("SOPC", SOPC, destination, [Code(first), Code(second)]),
        0x7d => ("SOP1", SOP1, second, [Code(first), Code(destination)]),
        // s_setreg_imm32_b32 is the one SOPK instruction with a literal.
        0x74 => ("SOPK", SOPK, 20, [Immediate, Code(LITERAL)]),
        code @ 0x60.. => ("SOPK", SOPK, code - 0x60, [Immediate, Code(destination)]),
        code => ("SOP2", SOP2, code, [Code(first), Code(second)]),
    };
    let row = words.require(encoding, table, opcode)?;
    let (opcode, mut sources, mut size) = (row.details, [None; 2], 4);
    for (position, &data_type) in opcode.sources().iter().enumerate() {
        sources[position] = Some(match fields[position] {
            Code(code) => ScalarOperand::decode(code, data_type, Some(words.second()))?,
            Immediate => ScalarOperand::Constant(words.signed(0, 16) as u64),
        });
        if matches!(fields[position], Code(LITERAL)) {
            size = 8;
        }
    }
    let destination = opcode.result().map(|_| Sgpr::new(destination));
    Ok(Decoded { mnemonic: row.mnemonic, size, operation: ScalarAlu { opcode, sources, destination } })
}
