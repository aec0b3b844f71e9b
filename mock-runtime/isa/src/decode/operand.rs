//! Registers, constants, and the types as which instructions read them.

use std::fmt;

use half::f16;

use super::error::DecodeError;

/// The operand code that stands for the word after the instruction.
pub(super) const LITERAL: u32 = 255;
/// The operand code of `v0`.
pub(super) const FIRST_VGPR: u32 = 256;

/// A scalar register, or the first of several. It displays as in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sgpr(u8);

impl Sgpr {
    /// The low half of the vector condition code.
    pub const VCC: Self = Self(106);
    /// The register that holds offsets for indexing, among other things.
    pub const M0: Self = Self(124);
    /// The low half of the mask of active lanes.
    pub const EXEC: Self = Self(126);

    pub(crate) const fn new(number: u32) -> Self {
        Self(number as u8)
    }

    /// The number by which instructions name it.
    #[inline(always)]
    pub const fn number(self) -> u8 {
        self.0
    }

    /// The register `count` places further on.
    #[inline(always)]
    pub const fn after(self, count: u8) -> Self {
        Self(self.0.wrapping_add(count))
    }
}

impl fmt::Display for Sgpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.0 {
            102 => "flat_scratch_lo",
            103 => "flat_scratch_hi",
            104 => "xnack_mask_lo",
            105 => "xnack_mask_hi",
            106 => "vcc_lo",
            107 => "vcc_hi",
            number @ 108..=123 => return write!(f, "ttmp{}", number - 108),
            124 => "m0",
            126 => "exec_lo",
            127 => "exec_hi",
            number => return write!(f, "s{number}"),
        })
    }
}

/// A vector or an accumulation register, or the first of several. It displays as in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vgpr(u16);

impl Vgpr {
    /// How many registers of each of the two kinds an instruction can name.
    pub const BANK: u16 = 256;

    /// The vector register in the low eight bits of a field or an operand code.
    pub(crate) const fn new(code: u32) -> Self {
        Self(code as u16 % Self::BANK)
    }

    /// The accumulation register with the same number.
    pub(crate) const fn accumulator(self) -> Self {
        Self(self.0 + Self::BANK)
    }

    /// Its place among all of a wavefront's: `vN` has N, and `aN` has [`BANK`](Self::BANK) + N.
    pub const fn index(self) -> u16 {
        self.0
    }

    /// The register `count` places further on.
    pub const fn after(self, count: u32) -> Self {
        Self(self.0.wrapping_add(count as u16))
    }
}

impl fmt::Display for Vgpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_sub(Self::BANK) {
            Some(number) => write!(f, "a{number}"),
            None => write!(f, "v{}", self.0),
        }
    }
}

/// The type of an operand or a result. It decides how many registers that takes, and which bits a constant has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// A 16-bit integer, signed or not.
    B16,
    /// A 32-bit integer, signed or not.
    B32,
    /// A 64-bit integer, for which a literal is extended with zeros.
    U64,
    /// A 64-bit integer, for which a literal is extended with its sign.
    I64,
    /// Half precision.
    F16,
    /// Two half-precision values in one register. A constant gives the low one.
    F16x2,
    /// The high half of a single-precision value.
    Bf16,
    /// Two of those in one register. A constant gives the low one.
    Bf16x2,
    /// Single precision.
    F32,
    /// Double precision. A literal gives the high word.
    F64,
    /// A bit for each lane, in scalar registers.
    Mask,
}

impl DataType {
    /// How many bits a lane's value has.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Mask => 1,
            Self::B16 | Self::F16 | Self::Bf16 => 16,
            Self::B32 | Self::F16x2 | Self::Bf16x2 | Self::F32 => 32,
            Self::U64 | Self::I64 | Self::F64 => 64,
        }
    }
}

/// An operand of a vector instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Each lane has its own value.
    Vector(Vgpr),
    /// All lanes have the same.
    Scalar(ScalarOperand),
}

impl Operand {
    pub(super) fn decode(code: u32, data_type: DataType, literal: Option<u32>) -> Result<Self, DecodeError> {
        match code {
            FIRST_VGPR.. => Ok(Self::Vector(Vgpr::new(code))),
            _ => ScalarOperand::decode(code, data_type, literal).map(Self::Scalar),
        }
    }
}

/// An operand that has one value for the whole wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarOperand {
    /// One register, or a pair for a 64-bit type.
    Register(Sgpr),
    /// The bits of an inline constant, a literal or an immediate, in the operand's type.
    Constant(u64),
    /// 1 if the condition holds, and 0 if not.
    Condition(Condition),
    /// The first flat address of an aperture: `src_shared_base` or `src_private_base`.
    ApertureBase(Aperture),
    /// The last: `src_shared_limit` or `src_private_limit`.
    ApertureLimit(Aperture),
}

/// What a branch can test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// No lane's bit of VCC is set.
    VccIsZero,
    /// No lane is active.
    ExecIsZero,
    /// The scalar condition code is set.
    Scc,
}

/// A range of flat addresses that stands for other memory than global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Aperture {
    Lds,
    Scratch,
}

impl ScalarOperand {
    /// `literal` is `None` in the encodings that cannot have one.
    #[inline(never)]
    pub(super) fn decode(code: u32, data_type: DataType, literal: Option<u32>) -> Result<Self, DecodeError> {
        Ok(match (code, literal) {
            (0..=127, _) => Self::Register(Sgpr::new(code)),
            (128..=192, _) => Self::Constant((code - 128).into()),
            (193..=208, _) => Self::Constant((192 - i64::from(code)) as u64),
            (235, _) => Self::ApertureBase(Aperture::Lds),
            (236, _) => Self::ApertureLimit(Aperture::Lds),
            (237, _) => Self::ApertureBase(Aperture::Scratch),
            (238, _) => Self::ApertureLimit(Aperture::Scratch),
            (240..=248, _) => Self::Constant(float_constant(code, data_type)),
            (251, _) => Self::Condition(Condition::VccIsZero),
            (252, _) => Self::Condition(Condition::ExecIsZero),
            (253, _) => Self::Condition(Condition::Scc),
            (LITERAL, Some(literal)) => Self::Constant(match data_type {
                DataType::F64 => u64::from(literal) << 32,
                DataType::I64 => literal as i32 as u64,
                _ => literal.into(),
            }),
            _ => return Err(DecodeError::Operand(code)),
        })
    }
}

fn float_constant(code: u32, data_type: DataType) -> u64 {
    /// The hardware's 1/2π is one step below the nearest double.
    const TURN_PER_RADIAN: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, TURN_PER_RADIAN][code as usize - 240];
    match data_type {
        DataType::F16 | DataType::F16x2 => f16::from_f64(value).to_bits().into(),
        DataType::Bf16 | DataType::Bf16x2 => ((value as f32).to_bits() >> 16).into(),
        DataType::B16 | DataType::B32 | DataType::F32 => (value as f32).to_bits().into(),
        DataType::U64 | DataType::I64 | DataType::F64 | DataType::Mask => value.to_bits(),
    }
}
