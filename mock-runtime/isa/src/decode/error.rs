//! Why some words are not an instruction that the interpreter knows.

use std::fmt;

/// What could not be decoded. It displays as a noun phrase, such as "the instruction ds_append".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum DecodeError {
    /// The instruction with this mnemonic is not interpreted.
    Unimplemented(&'static str),
    /// No instruction has this opcode.
    Opcode { encoding: &'static str, opcode: u32 },
    /// The instruction with this mnemonic exists only from gfx942 on.
    NeedsGfx942(&'static str),
    /// An operand has a code that is reserved, or that the encoding does not allow.
    Operand(u32),
    /// The DPP control has a reserved value.
    DppControl(u32),
    /// The instruction is or uses what the phrase says.
    Unsupported(&'static str),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Opcode { encoding, opcode } => write!(f, "the {encoding} instruction with opcode {opcode}"),
            Self::Unimplemented(mnemonic) => write!(f, "the instruction {mnemonic}"),
            Self::NeedsGfx942(mnemonic) => write!(f, "gfx942's {mnemonic}"),
            Self::Operand(code) => write!(f, "an operand with code {code}"),
            Self::DppControl(control) => write!(f, "the DPP control {control:#x}"),
            Self::Unsupported(what) => f.write_str(what),
        }
    }
}

impl std::error::Error for DecodeError {}
