//! What the decoders of all families share: reading fields, and finding an opcode in a table.

use super::error::DecodeError;
use super::instruction_set::InstructionSet;
use super::missing;

/// One opcode of an encoding. `T` is what the family's decoder needs to know of it.
pub(super) struct Row<T> {
    pub(super) opcode: u16,
    pub(super) mnemonic: &'static str,
    /// `None` if every instruction set has it. See [`InstructionSet::includes`].
    only_in: Option<InstructionSet>,
    pub(super) details: T,
}

impl<T> Row<T> {
    pub(super) const fn new(opcode: u16, mnemonic: &'static str, details: T) -> Self {
        Self { opcode, mnemonic, only_in: None, details }
    }

    pub(super) const fn only_in(mut self, set: InstructionSet) -> Self {
        self.only_in = Some(set);
        self
    }
}

/// What a family's decoder returns.
pub(super) struct Decoded<T> {
    pub(super) mnemonic: &'static str,
    /// In bytes.
    pub(super) size: u32,
    pub(super) operation: T,
}

/// An instruction's first two words. Bits are numbered from the lowest of the first word.
#[derive(Clone, Copy)]
pub(super) struct Words {
    bits: u64,
    pub(super) set: InstructionSet,
}

impl Words {
    /// Zeros stand for words that `code` lacks.
    pub(super) fn new(code: &[u32], set: InstructionSet) -> Self {
        let [first, second] = [*code.first().unwrap_or(&0), *code.get(1).unwrap_or(&0)];
        Self { bits: u64::from(second) << 32 | u64::from(first), set }
    }

    pub(super) fn field(self, first: u32, width: u32) -> u32 {
        (self.bits >> first & ((1 << width) - 1)) as u32
    }

    pub(super) fn signed(self, first: u32, width: u32) -> i32 {
        (self.field(first, width) << (32 - width)) as i32 >> (32 - width)
    }

    pub(super) fn flag(self, bit: u32) -> bool {
        self.field(bit, 1) == 1
    }

    pub(super) fn second(self) -> u32 {
        self.field(32, 32)
    }

    /// The table's row for an opcode in this instruction set. Of two, the later counts.
    pub(super) fn find<T>(self, table: &'static [Row<T>], opcode: u32) -> Option<&'static Row<T>> {
        let mut rows = table;
        while let [earlier @ .., row] = rows {
            if row.opcode as u32 == opcode && row.only_in.is_none_or(|set| self.set.includes(set)) {
                return Some(row);
            }
            rows = earlier;
        }
        None
    }

    /// As [`find`](Self::find), with an error that names the encoding.
    pub(super) fn require<T>(
        self,
        encoding: &'static str,
        table: &'static [Row<T>],
        opcode: u32,
    ) -> Result<&'static Row<T>, DecodeError> {
        self.find(table, opcode).ok_or_else(|| missing::error(encoding, opcode))
    }
}
