//! The matrix instructions, `v_mfma_*` and `v_smfmac_*`, which have fields of their own in VOP3P.

use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{DataType, Operand, Vgpr};

/// `D = A × B + C` for one or more blocks, on matrices that are spread over all lanes. It ignores EXEC.
///
/// A modifier that the opcode does not have is zero here, whatever its field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixMultiply {
    /// The sizes of the matrices.
    pub shape: MatrixShape,
    /// A and B.
    pub factors: [MatrixFactor; 2],
    /// C: its first register, or one value for all its elements.
    pub addend: Operand,
    /// The first register of D.
    pub destination: Vgpr,
    /// Whether A, B and C are negated, which gfx942 offers in double precision.
    pub negates: [bool; 3],
    /// CBSZ: each group of 2 to this power of blocks shares one A.
    pub broadcast_size: u8,
    /// ABID: the block in each group that has that A.
    pub broadcast_block: u8,
    /// BLGP: which lanes B is taken from.
    pub lane_pattern: u8,
    /// Where the elements of A belong, if only two of every four in a row are stored.
    pub sparsity: Option<Sparsity>,
    /// Whether denormals in all four matrices count as zero, as in gfx90a's 16-bit floating-point instructions.
    pub flushes_denormals: bool,
}

/// In each block, A has `size` rows and `depth` columns, B the reverse, and C and D are square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    /// M and N.
    pub size: u8,
    /// K.
    pub depth: u8,
    /// How many independent products there are.
    pub blocks: u8,
}

/// A or B.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixFactor {
    /// The first of its registers.
    pub register: Vgpr,
    /// The type of its elements.
    pub element: MatrixElement,
}

/// The type of a factor's elements. C and D are `f64` with `F64`, `i32` with `I8`, and otherwise `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the other names say it all")]
pub enum MatrixElement {
    F64,
    F32,
    /// Single precision, of which only the first 10 bits of the fraction count.
    Xf32,
    F16,
    Bf16,
    I8,
    Fp8,
    Bf8,
}

impl MatrixElement {
    /// How many bits of a register an element takes.
    pub const fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::I8 | Self::Fp8 | Self::Bf8 => 8,
        }
    }
}

/// The positions of a sparse A's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sparsity {
    /// Each lane has two bits here for each of its elements of A: the element's place among four columns.
    pub indices: Vgpr,
    /// The bit at which those start.
    pub first_bit: u8,
}

/// Each row is `OPCODE MNEMONIC(TYPE OF A, TYPE OF B) SIZE, DEPTH, BLOCKS;`.
macro_rules! rows {
    ($($set:ident { $($opcode:literal $name:ident($a:ident, $b:ident) $size:literal, $depth:literal, $blocks:literal;)* })*) => {
        &[$($(Row::new(
            $opcode,
            stringify!($name),
            ([MatrixElement::$a, MatrixElement::$b], MatrixShape { size: $size, depth: $depth, blocks: $blocks }),
        )
        .only_in(InstructionSet::$set),)*)*]
    };
}

static ROWS: &[Row<([MatrixElement; 2], MatrixShape)>] = rows! {
    Gfx90a {
        64 v_mfma_f32_32x32x1f32(F32, F32) 32, 1, 2;
        65 v_mfma_f32_16x16x1f32(F32, F32) 16, 1, 4;
        66 v_mfma_f32_4x4x1f32(F32, F32) 4, 1, 16;
        68 v_mfma_f32_32x32x2f32(F32, F32) 32, 2, 1;
        69 v_mfma_f32_16x16x4f32(F32, F32) 16, 4, 1;
        72 v_mfma_f32_32x32x4f16(F16, F16) 32, 4, 2;
        73 v_mfma_f32_16x16x4f16(F16, F16) 16, 4, 4;
        74 v_mfma_f32_4x4x4f16(F16, F16) 4, 4, 16;
        76 v_mfma_f32_32x32x8f16(F16, F16) 32, 8, 1;
        77 v_mfma_f32_16x16x16f16(F16, F16) 16, 16, 1;
        80 v_mfma_i32_32x32x4i8(I8, I8) 32, 4, 2;
        81 v_mfma_i32_16x16x4i8(I8, I8) 16, 4, 4;
        82 v_mfma_i32_4x4x4i8(I8, I8) 4, 4, 16;
        84 v_mfma_i32_32x32x8i8(I8, I8) 32, 8, 1;
        85 v_mfma_i32_16x16x16i8(I8, I8) 16, 16, 1;
        99 v_mfma_f32_32x32x4bf16_1k(Bf16, Bf16) 32, 4, 2;
        100 v_mfma_f32_16x16x4bf16_1k(Bf16, Bf16) 16, 4, 4;
        101 v_mfma_f32_4x4x4bf16_1k(Bf16, Bf16) 4, 4, 16;
        102 v_mfma_f32_32x32x8bf16_1k(Bf16, Bf16) 32, 8, 1;
        103 v_mfma_f32_16x16x16bf16_1k(Bf16, Bf16) 16, 16, 1;
        104 v_mfma_f32_32x32x2bf16(Bf16, Bf16) 32, 2, 2;
        105 v_mfma_f32_16x16x2bf16(Bf16, Bf16) 16, 2, 4;
        107 v_mfma_f32_4x4x2bf16(Bf16, Bf16) 4, 2, 16;
        108 v_mfma_f32_32x32x4bf16(Bf16, Bf16) 32, 4, 1;
        109 v_mfma_f32_16x16x8bf16(Bf16, Bf16) 16, 8, 1;
        110 v_mfma_f64_16x16x4f64(F64, F64) 16, 4, 1;
        111 v_mfma_f64_4x4x4f64(F64, F64) 4, 4, 4;
    }
    Gfx942 {
        62 v_mfma_f32_16x16x8_xf32(Xf32, Xf32) 16, 8, 1;
        63 v_mfma_f32_32x32x4_xf32(Xf32, Xf32) 32, 4, 1;
        64 v_mfma_f32_32x32x1_2b_f32(F32, F32) 32, 1, 2;
        65 v_mfma_f32_16x16x1_4b_f32(F32, F32) 16, 1, 4;
        66 v_mfma_f32_4x4x1_16b_f32(F32, F32) 4, 1, 16;
        68 v_mfma_f32_32x32x2_f32(F32, F32) 32, 2, 1;
        69 v_mfma_f32_16x16x4_f32(F32, F32) 16, 4, 1;
        72 v_mfma_f32_32x32x4_2b_f16(F16, F16) 32, 4, 2;
        73 v_mfma_f32_16x16x4_4b_f16(F16, F16) 16, 4, 4;
        74 v_mfma_f32_4x4x4_16b_f16(F16, F16) 4, 4, 16;
        76 v_mfma_f32_32x32x8_f16(F16, F16) 32, 8, 1;
        77 v_mfma_f32_16x16x16_f16(F16, F16) 16, 16, 1;
        80 v_mfma_i32_32x32x4_2b_i8(I8, I8) 32, 4, 2;
        81 v_mfma_i32_16x16x4_4b_i8(I8, I8) 16, 4, 4;
        82 v_mfma_i32_4x4x4_16b_i8(I8, I8) 4, 4, 16;
        86 v_mfma_i32_32x32x16_i8(I8, I8) 32, 16, 1;
        87 v_mfma_i32_16x16x32_i8(I8, I8) 16, 32, 1;
        93 v_mfma_f32_32x32x4_2b_bf16(Bf16, Bf16) 32, 4, 2;
        94 v_mfma_f32_16x16x4_4b_bf16(Bf16, Bf16) 16, 4, 4;
        95 v_mfma_f32_4x4x4_16b_bf16(Bf16, Bf16) 4, 4, 16;
        96 v_mfma_f32_32x32x8_bf16(Bf16, Bf16) 32, 8, 1;
        97 v_mfma_f32_16x16x16_bf16(Bf16, Bf16) 16, 16, 1;
        98 v_smfmac_f32_16x16x32_f16(F16, F16) 16, 32, 1;
        100 v_smfmac_f32_32x32x16_f16(F16, F16) 32, 16, 1;
        102 v_smfmac_f32_16x16x32_bf16(Bf16, Bf16) 16, 32, 1;
        104 v_smfmac_f32_32x32x16_bf16(Bf16, Bf16) 32, 16, 1;
        106 v_smfmac_i32_16x16x64_i8(I8, I8) 16, 64, 1;
        108 v_smfmac_i32_32x32x32_i8(I8, I8) 32, 32, 1;
        110 v_mfma_f64_16x16x4_f64(F64, F64) 16, 4, 1;
        111 v_mfma_f64_4x4x4_4b_f64(F64, F64) 4, 4, 4;
        112 v_mfma_f32_16x16x32_bf8_bf8(Bf8, Bf8) 16, 32, 1;
        113 v_mfma_f32_16x16x32_bf8_fp8(Bf8, Fp8) 16, 32, 1;
        114 v_mfma_f32_16x16x32_fp8_bf8(Fp8, Bf8) 16, 32, 1;
        115 v_mfma_f32_16x16x32_fp8_fp8(Fp8, Fp8) 16, 32, 1;
        116 v_mfma_f32_32x32x16_bf8_bf8(Bf8, Bf8) 32, 16, 1;
        117 v_mfma_f32_32x32x16_bf8_fp8(Bf8, Fp8) 32, 16, 1;
        118 v_mfma_f32_32x32x16_fp8_bf8(Fp8, Bf8) 32, 16, 1;
        119 v_mfma_f32_32x32x16_fp8_fp8(Fp8, Fp8) 32, 16, 1;
        120 v_smfmac_f32_16x16x64_bf8_bf8(Bf8, Bf8) 16, 64, 1;
        121 v_smfmac_f32_16x16x64_bf8_fp8(Bf8, Fp8) 16, 64, 1;
        122 v_smfmac_f32_16x16x64_fp8_bf8(Fp8, Bf8) 16, 64, 1;
        123 v_smfmac_f32_16x16x64_fp8_fp8(Fp8, Fp8) 16, 64, 1;
        124 v_smfmac_f32_32x32x32_bf8_bf8(Bf8, Bf8) 32, 32, 1;
        125 v_smfmac_f32_32x32x32_bf8_fp8(Bf8, Fp8) 32, 32, 1;
        126 v_smfmac_f32_32x32x32_fp8_bf8(Fp8, Bf8) 32, 32, 1;
        127 v_smfmac_f32_32x32x32_fp8_fp8(Fp8, Fp8) 32, 32, 1;
    }
};

/// `None` unless the VOP3P instruction is a matrix instruction.
pub(super) fn decode(words: Words) -> Result<Option<Decoded<MatrixMultiply>>, DecodeError> {
    use MatrixElement::{Bf16, F16, F32, F64};
    let Some(row) = words.find(ROWS, words.field(16, 7)) else { return Ok(None) };
    let ([a, b], shape) = row.details;
    let in_bank = |register: Vgpr, bit| if words.flag(bit) { register.accumulator() } else { register };
    let register = |first, bit| in_bank(Vgpr::new(words.field(first, 8)), bit);
    let (cbsz, abid, blgp) = (words.field(8, 3) as u8, words.field(11, 4) as u8, words.field(61, 3) as u8);
    let (is_gfx90a, destination) = (words.set == InstructionSet::Gfx90a, register(0, 15));

    // A lane has 64 bits of a sparse A, so the register has room for several sets of indices. ABID picks one.
    let sparsity = row.mnemonic.starts_with("v_smfmac").then(|| Sparsity {
        indices: Vgpr::new(words.field(50, 8)),
        first_bit: if cbsz % 4 == 0 { (u32::from(abid) * (2 * 64 / a.bits()) % 32) as u8 } else { 0 },
    });
    let addend_type = if a == F64 { DataType::F64 } else { DataType::F32 };
    let addend = match sparsity {
        Some(_) => Operand::Vector(destination),
        None => match Operand::decode(words.field(50, 9), addend_type, None)? {
            Operand::Vector(register) => Operand::Vector(in_bank(register, 15)),
            scalar => scalar,
        },
    };
    let broadcast_size = if a == F64 { 0 } else { cbsz.min(shape.blocks.ilog2() as u8) };
    let has_lane_pattern = a != F64 && (is_gfx90a || a == F32 || shape.blocks > 1);
    let operation = MatrixMultiply {
        shape,
        factors: [
            MatrixFactor { register: register(32, 59), element: a },
            MatrixFactor { register: register(41, 60), element: b },
        ],
        addend,
        destination,
        negates: [61, 62, 63].map(|bit| a == F64 && !is_gfx90a && words.flag(bit)),
        broadcast_size,
        broadcast_block: abid % (1 << broadcast_size),
        lane_pattern: if has_lane_pattern { blgp } else { 0 },
        sparsity,
        flushes_denormals: is_gfx90a && matches!(a, F16 | Bf16),
    };
    Ok(Some(Decoded { mnemonic: row.mnemonic, size: 8, operation }))
}
