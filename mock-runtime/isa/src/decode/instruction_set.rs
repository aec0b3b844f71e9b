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
}

impl InstructionSet {
    /// `None` if the target's instructions cannot be decoded.
    pub fn of(target: Target) -> Option<Self> {
        match target.processor() {
            "gfx90a" => Some(Self::Gfx90a),
            "gfx940" | "gfx941" | "gfx942" | "gfx9-4-generic" => Some(Self::Gfx942),
            _ => None,
        }
    }
}
