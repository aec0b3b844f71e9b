//! The names of the opcodes that the interpreter lacks, for error messages.

use super::error::DecodeError;

/// Each line is `ENCODING OPCODE MNEMONIC`. The tests that ask LLVM write it.
const LIST: &str = include_str!("missing.txt");

/// The error for an opcode that is in none of the decoder's tables.
#[cold]
pub(super) fn error(encoding: &'static str, opcode: u32) -> DecodeError {
    let start = format!("{encoding} {opcode} ");
    let mnemonic = LIST.lines().find_map(|line| line.strip_prefix(&start));
    mnemonic.map_or(DecodeError::Opcode { encoding, opcode }, DecodeError::Unimplemented)
}
