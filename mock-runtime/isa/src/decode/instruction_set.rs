//! The instruction sets that can be decoded.

use crate::target::Target;

/// The instructions of a processor, or of several that have the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// CDNA 2.
    Gfx90a,
    /// CDNA 3: gfx940, gfx941 and gfx942.
    Gfx942,
    /// CDNA 4.
    Gfx950,
}

impl InstructionSet {
    /// `None` if the target's instructions cannot be decoded.
    pub fn of(target: Target) -> Option<Self> {
        match target.processor() {
            "gfx90a" => Some(Self::Gfx90a),
            "gfx940" | "gfx941" | "gfx942" | "gfx9-4-generic" => Some(Self::Gfx942),
            "gfx950" => Some(Self::Gfx950),
            _ => None,
        }
    }

    /// Whether it has the opcodes that the tables list for `set`. gfx950 has those of gfx942 as well as its own.
    pub(super) fn includes(self, set: Self) -> bool {
        self == set || (self, set) == (Self::Gfx950, Self::Gfx942)
    }
}
