//! Operands that are the same in every lane: scalar registers and constants.

use half::f16;

use crate::execute::wave::{EXEC, LDS_APERTURE, SCRATCH_APERTURE, VCC, Wave};
use crate::instruction::Undecodable;

/// The operand code that stands for the word after the instruction.
pub(in crate::instruction) const LITERAL: u32 = 255;

/// What an instruction takes a constant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::instruction) enum Reading {
    Half,
    Word,
    Unsigned64,
    Signed64,
    Double,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::instruction) enum Uniform {
    Register(u8),
    Constant(u64),
    /// 1 if it holds, and else 0.
    Condition(Condition),
}

#[derive(Clone, Copy, Debug)]
pub(in crate::instruction) enum Condition {
    VccIsZero,
    ExecIsZero,
    Scc,
}

impl Uniform {
    /// `literal` is `None` in the encodings that cannot have one.
    pub(in crate::instruction) fn decode(
        code: u32,
        reading: Reading,
        literal: Option<u32>,
    ) -> Result<Self, Undecodable> {
        let aperture = |high: u32, low: u32| Self::Constant(u64::from(high) << 32 | u64::from(low));
        Ok(match (code, literal) {
            (0..=127, _) => Self::Register(code as u8),
            (128..=192, _) => Self::Constant((code - 128).into()),
            (193..=208, _) => Self::Constant((192 - i64::from(code)) as u64),
            (235, _) => aperture(LDS_APERTURE, 0),
            (236, _) => aperture(LDS_APERTURE, u32::MAX),
            (237, _) => aperture(SCRATCH_APERTURE, 0),
            (238, _) => aperture(SCRATCH_APERTURE, u32::MAX),
            (240..=248, _) => Self::Constant(real_constant(code, reading)),
            (251, _) => Self::Condition(Condition::VccIsZero),
            (252, _) => Self::Condition(Condition::ExecIsZero),
            (253, _) => Self::Condition(Condition::Scc),
            (LITERAL, Some(literal)) => Self::Constant(match reading {
                Reading::Double => u64::from(literal) << 32,
                Reading::Signed64 => literal as i32 as u64,
                _ => literal.into(),
            }),
            _ => return Err(format!("an operand with code {code}")),
        })
    }

    /// As a 64-bit operand.
    #[inline(always)]
    pub(in crate::instruction) fn read(&self, wave: &Wave) -> u64 {
        match *self {
            Self::Register(number) => wave.pair(number),
            Self::Constant(value) => value,
            Self::Condition(condition) => {
                std::hint::cold_path();
                condition.holds(wave).into()
            }
        }
    }

    /// The low half of that.
    #[inline(always)]
    pub(in crate::instruction) fn word(&self, wave: &Wave) -> u32 {
        if let Self::Register(number) = *self { wave.scalar(number) } else { self.read(wave) as u32 }
    }

    /// The operand whose low half is this one's high half.
    pub(in crate::instruction) fn high_half(self) -> Self {
        match self {
            Self::Register(number) => Self::Register(number.wrapping_add(1)),
            Self::Constant(value) => Self::Constant(value >> 32),
            Self::Condition(_) => Self::Constant(0),
        }
    }
}

impl Condition {
    #[inline(always)]
    pub(super) fn holds(self, wave: &Wave) -> bool {
        match self {
            Self::VccIsZero => wave.pair(VCC) == 0,
            Self::ExecIsZero => wave.pair(EXEC) == 0,
            Self::Scc => wave.scc,
        }
    }
}

fn real_constant(code: u32, reading: Reading) -> u64 {
    /// The hardware's 1/2π is one step below the nearest double.
    const TURN_PER_RADIAN: f64 = f64::from_bits(0x3fc4_5f30_6dc9_c882);
    let value = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, TURN_PER_RADIAN][code as usize - 240];
    match reading {
        Reading::Half => f16::from_f64(value).to_bits().into(),
        Reading::Word => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}
