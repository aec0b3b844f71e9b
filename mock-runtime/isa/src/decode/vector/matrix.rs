//! The matrix instructions, `v_mfma_*` and `v_smfmac_*`, which have fields of their own in VOP3P.

use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::float_format::FloatFormat;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{DataType, Operand, Vgpr};
use crate::lanes::LANES;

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
    /// The factors' scales, in `v_mfma_scale_*`.
    pub scales: Option<[MatrixScale; 2]>,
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
    /// A floating-point format of 8 bits or fewer.
    Small(FloatFormat),
}

impl MatrixElement {
    /// How many bits of a register an element takes.
    pub const fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::Xf32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::I8 => 8,
            Self::Small(format) => format.bits(),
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

/// A power of two for each 32 steps of a row of A or a column of B.
///
/// Consecutive lanes have those of the rows or columns, and the lanes after them those of the next 32 steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixScale {
    /// Each lane has an exponent of 8 bits here, biased by 127. 255 stands for NaN.
    pub exponents: Operand,
    /// The bit at which it starts.
    pub first_bit: u8,
}

/// The type in a row of the table. `Any` is chosen by the instruction, and each processor has its own 8-bit formats.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    F64,
    F32,
    Xf32,
    F16,
    Bf16,
    I8,
    Fp8,
    Bf8,
    Any,
}

impl Kind {
    /// `code` is CBSZ for A, and BLGP for B.
    fn element(self, code: u8, set: InstructionSet) -> Result<MatrixElement, DecodeError> {
        use FloatFormat::{Bf6, Bf8, Bf8Fnuz, Fp4, Fp6, Fp8, Fp8Fnuz};
        let is_gfx950 = set == InstructionSet::Gfx950;
        Ok(match self {
            Self::F64 => MatrixElement::F64,
            Self::F32 => MatrixElement::F32,
            Self::Xf32 if is_gfx950 => return Err(DecodeError::Unsupported("xf32 on gfx950")),
            Self::Xf32 => MatrixElement::Xf32,
            Self::F16 => MatrixElement::F16,
            Self::Bf16 => MatrixElement::Bf16,
            Self::I8 => MatrixElement::I8,
            Self::Fp8 => MatrixElement::Small(if is_gfx950 { Fp8 } else { Fp8Fnuz }),
            Self::Bf8 => MatrixElement::Small(if is_gfx950 { Bf8 } else { Bf8Fnuz }),
            Self::Any => match [Fp8, Bf8, Fp6, Bf6, Fp4].get(usize::from(code)) {
                Some(&format) => MatrixElement::Small(format),
                None => return Err(DecodeError::Unsupported("a matrix of a reserved format")),
            },
        })
    }
}

/// Each row is `OPCODE MNEMONIC(TYPE OF A, TYPE OF B) SIZE, DEPTH, BLOCKS;`.
macro_rules! rows {
    ($($set:ident { $($opcode:literal $name:ident($a:ident, $b:ident) $size:literal, $depth:literal, $blocks:literal;)* })*) => {
        &[$($(Row::new(
            $opcode,
            stringify!($name),
            ([Kind::$a, Kind::$b], MatrixShape { size: $size, depth: $depth, blocks: $blocks }),
        )
        .only_in(InstructionSet::$set),)*)*]
    };
}

static ROWS: &[Row<([Kind; 2], MatrixShape)>] = rows! {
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
    Gfx950 {
        45 v_mfma_f32_16x16x128_f8f6f4(Any, Any) 16, 128, 1;
        46 v_mfma_f32_32x32x64_f8f6f4(Any, Any) 32, 64, 1;
        53 v_mfma_f32_16x16x32_bf16(Bf16, Bf16) 16, 32, 1;
        54 v_mfma_i32_16x16x64_i8(I8, I8) 16, 64, 1;
        55 v_mfma_f32_32x32x16_bf16(Bf16, Bf16) 32, 16, 1;
        56 v_mfma_i32_32x32x32_i8(I8, I8) 32, 32, 1;
        57 v_smfmac_f32_16x16x64_bf16(Bf16, Bf16) 16, 64, 1;
        58 v_smfmac_i32_16x16x128_i8(I8, I8) 16, 128, 1;
        59 v_smfmac_f32_16x16x128_bf8_bf8(Bf8, Bf8) 16, 128, 1;
        60 v_smfmac_f32_16x16x128_bf8_fp8(Bf8, Fp8) 16, 128, 1;
        61 v_smfmac_f32_16x16x128_fp8_bf8(Fp8, Bf8) 16, 128, 1;
        67 v_smfmac_f32_16x16x128_fp8_fp8(Fp8, Fp8) 16, 128, 1;
        70 v_smfmac_f32_32x32x32_bf16(Bf16, Bf16) 32, 32, 1;
        71 v_smfmac_i32_32x32x64_i8(I8, I8) 32, 64, 1;
        75 v_smfmac_f32_32x32x64_bf8_bf8(Bf8, Bf8) 32, 64, 1;
        78 v_smfmac_f32_32x32x64_bf8_fp8(Bf8, Fp8) 32, 64, 1;
        79 v_smfmac_f32_32x32x64_fp8_bf8(Fp8, Bf8) 32, 64, 1;
        83 v_smfmac_f32_32x32x64_fp8_fp8(Fp8, Fp8) 32, 64, 1;
        84 v_mfma_f32_16x16x32_f16(F16, F16) 16, 32, 1;
        85 v_mfma_f32_32x32x16_f16(F16, F16) 32, 16, 1;
        90 v_smfmac_f32_16x16x64_f16(F16, F16) 16, 64, 1;
        91 v_smfmac_f32_32x32x32_f16(F16, F16) 32, 32, 1;
    }
};

/// The opcode of two words that give the matrix instruction after them its scales. Assembly writes all four as one.
const LOAD_SCALES: u32 = 44;

/// `None` unless the VOP3P instruction is a matrix instruction. `next` are the two words after it.
#[inline(never)]
pub(super) fn decode(words: Words, next: Words) -> Result<Option<Decoded<MatrixMultiply>>, DecodeError> {
    if (words.field(16, 7), words.set) != (LOAD_SCALES, InstructionSet::Gfx950) {
        return decode_unscaled(words);
    }
    let mnemonic = match next.field(16, 16) {
        0xd3ad => "v_mfma_scale_f32_16x16x128_f8f6f4",
        0xd3ae => "v_mfma_scale_f32_32x32x64_f8f6f4",
        _ => return Ok(None),
    };
    let scale = |position: u32| {
        let exponents = Operand::decode(words.field(32 + 9 * position, 9), DataType::F32, None)?;
        let byte = words.field(59 + position, 1) << 1 | words.field(11 + position, 1);
        // The hardware takes the exponent of a scalar operand, whichever byte is selected.
        let first_bit = if matches!(exponents, Operand::Vector(_)) { 8 * byte as u8 } else { 23 };
        Ok(MatrixScale { exponents, first_bit })
    };
    // The first bit of ABID turns the scales on.
    let scales = next.flag(11).then_some([scale(0)?, scale(1)?]);
    let scaled =
        |it: Decoded<_>| Decoded { mnemonic, size: 16, operation: MatrixMultiply { scales, ..it.operation } };
    Ok(decode_unscaled(next)?.map(scaled))
}

fn decode_unscaled(words: Words) -> Result<Option<Decoded<MatrixMultiply>>, DecodeError> {
    use MatrixElement::{Bf16, F16, F32, F64};
    let Some(row) = words.find(ROWS, words.field(16, 7)) else { return Ok(None) };
    let ([a, b], shape) = row.details;
    let in_bank = |register: Vgpr, bit| if words.flag(bit) { register.accumulator() } else { register };
    let register = |first, bit| in_bank(Vgpr::new(words.field(first, 8)), bit);
    let (cbsz, abid, blgp) = (words.field(8, 3) as u8, words.field(11, 4) as u8, words.field(61, 3) as u8);
    let (is_gfx90a, destination) = (words.set == InstructionSet::Gfx90a, register(0, 15));
    let (a, b) = (a.element(cbsz, words.set)?, b.element(blgp, words.set)?);

    // The register may have room for several sets of a lane's indices. ABID picks one.
    let index_bits = u32::from(shape.size) * u32::from(shape.depth) / LANES as u32;
    let sparsity = row.mnemonic.starts_with("v_smfmac").then(|| Sparsity {
        indices: Vgpr::new(words.field(50, 8)),
        first_bit: if cbsz % 4 == 0 { (u32::from(abid) * index_bits % 32) as u8 } else { 0 },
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
        scales: None,
        flushes_denormals: is_gfx90a && matches!(a, F16 | Bf16),
    };
    Ok(Some(Decoded { mnemonic: row.mnemonic, size: 8, operation }))
}
