//! An instruction of any family, and the choice of the decoder for its encoding.

use super::encoding::{Decoded, Words};
use super::error::DecodeError;
use super::instruction_set::InstructionSet;
use super::memory::{self, BufferAccess, FlatAccess, Lds, ScalarMemory};
use super::missing;
use super::scalar::{self, Control, ScalarAlu};
use super::vector::{self, CrossLane, MatrixMultiply, ScaledConversion, Vector, VectorAlu};

/// A decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Instruction {
    /// As LLVM spells it, without a suffix for the encoding such as `_e64`.
    pub mnemonic: &'static str,
    /// In bytes, with any literal.
    pub size: u32,
    /// What it does, and to which operands.
    pub operation: Operation,
    /// Whether it is an access whose cache bits are set, as those of an atomic or volatile load are.
    pub has_scope: bool,
}

/// An instruction's opcode, operands and modifiers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Operation {
    /// A branch, a barrier, a wait or the end of the program.
    Control(Control),
    /// Any other instruction of SOP1, SOP2, SOPK, SOPC and SOPP.
    Scalar(ScalarAlu),
    /// SMEM.
    ScalarMemory(ScalarMemory),
    /// A computation in each lane: most of VOP1, VOP2, VOPC, VOP3 and VOP3P.
    Vector(VectorAlu),
    /// A `v_pk_*` instruction, as its low and its high half. Both read their sources before either writes.
    Packed([VectorAlu; 2]),
    /// A vector instruction that does not work lane by lane.
    CrossLane(CrossLane),
    /// A `v_mfma_*` or `v_smfmac_*` instruction.
    Matrix(MatrixMultiply),
    /// A `v_cvt_scalef32_*` instruction.
    Conversion(ScaledConversion),
    /// FLAT, GLOBAL and SCRATCH.
    Flat(FlatAccess),
    /// An access of MUBUF.
    Buffer(BufferAccess),
    /// DS.
    Lds(Lds),
    /// An instruction of SMEM or MUBUF that writes back, invalidates or probes a cache.
    CacheControl,
}

impl Instruction {
    /// The most words that an instruction has.
    pub const MAX_WORDS: usize = 4;

    /// Decodes the instruction that `code` starts with. If that is longer than `code`, zeros stand for the rest.
    #[inline(never)]
    pub fn decode(code: &[u32], set: InstructionSet) -> Result<Self, DecodeError> {
        use Operation::*;
        let words = Words::new(code, set);
        let instruction = match words.field(26, 6) {
            0x00..=0x1f => Self::new(vector::decode_short(words)?, Operation::of_vector),
            0x20..=0x2f => match scalar::decode_control(words) {
                Some(control) => Self::new(control, Control),
                None => Self::new(scalar::decode_alu(words)?, Scalar),
            },
            0x30 => Self::new(memory::decode_scalar(words)?, |it| it.map_or(CacheControl, ScalarMemory)),
            0x34 => {
                let next = Words::new(code.get(2..).unwrap_or_default(), set);
                Self::new(vector::decode_long(words, next)?, Operation::of_vector)
            }
            0x36 => Self::new(memory::decode_lds(words)?, Lds),
            0x37 => Self::new(memory::decode_flat(words)?, Flat),
            0x38 => Self::new(memory::decode_buffer(words)?, |it| it.map_or(CacheControl, Buffer)),
            0x3a => return Err(missing::error("MTBUF", words.field(15, 4))),
            0x3c => return Err(DecodeError::Unsupported("an image instruction")),
            _ => return Err(DecodeError::Unsupported("an instruction of no known encoding")),
        };
        // The first bit is `glc` or `sc0`, and the second `sc1`, which gfx90a leaves clear. With `slc` too, `glc`
        // only makes an access nontemporal.
        let has_scope = match instruction.operation {
            ScalarMemory(_) => words.flag(16),
            Flat(_) => words.flag(16) && !words.flag(17) || words.flag(25),
            Buffer(_) => words.flag(14) && !words.flag(17) || words.flag(15),
            _ => false,
        };
        Ok(Self { has_scope, ..instruction })
    }

    fn new<T>(decoded: Decoded<T>, wrap: impl FnOnce(T) -> Operation) -> Self {
        Self {
            mnemonic: decoded.mnemonic,
            size: decoded.size,
            operation: wrap(decoded.operation),
            has_scope: false,
        }
    }
}

impl Operation {
    fn of_vector(vector: Vector) -> Self {
        match vector {
            Vector::Alu(operation) => Self::Vector(operation),
            Vector::Packed(halves) => Self::Packed(halves),
            Vector::CrossLane(operation) => Self::CrossLane(operation),
            Vector::Matrix(operation) => Self::Matrix(operation),
            Vector::Conversion(operation) => Self::Conversion(operation),
        }
    }
}
