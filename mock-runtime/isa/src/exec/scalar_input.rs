//! Scalar operands in a form that is read without a branch.

use super::bits::join;
use super::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use super::step_list::StepList;
use super::wave::{NAMED_SCALARS, Wave, hidden};
use crate::decode::{Aperture, ScalarOperand, Sgpr};

/// The value is that of the register ORed with the constant. One of the two is always zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScalarInput {
    register: Sgpr,
    constant: u64,
}

impl ScalarInput {
    pub(crate) const ZERO: Self = Self { register: hidden::ZERO, constant: 0 };

    /// For a condition, this appends a step that puts its value in a register.
    #[inline(never)]
    pub(crate) fn lower(operand: ScalarOperand, steps: &mut StepList<'_>) -> Self {
        let constant = |constant| Self { constant, ..Self::ZERO };
        let high = |aperture| if aperture == Aperture::Lds { LDS_APERTURE } else { SCRATCH_APERTURE };
        match operand {
            ScalarOperand::Register(register) => Self { register, constant: 0 },
            ScalarOperand::Constant(value) => constant(value),
            ScalarOperand::ApertureBase(aperture) => constant(join(0, high(aperture))),
            ScalarOperand::ApertureLimit(aperture) => constant(join(u32::MAX, high(aperture))),
            ScalarOperand::Condition(condition) => {
                steps.push_plain(condition, |&condition, wave, _| {
                    wave.set_pair(hidden::condition(condition), wave.holds(condition).into());
                    Ok(())
                });
                Self { register: hidden::condition(condition), constant: 0 }
            }
        }
    }

    /// Zero stands in for an operand that the instruction lacks.
    pub(crate) fn lower_optional(operand: Option<ScalarOperand>, steps: &mut StepList<'_>) -> Self {
        operand.map_or(Self::ZERO, |operand| Self::lower(operand, steps))
    }

    #[inline(always)]
    pub(crate) fn pair(&self, wave: &Wave) -> u64 {
        wave.pair(self.register) | self.constant
    }

    #[inline(always)]
    pub(crate) fn word(&self, wave: &Wave) -> u32 {
        wave.scalar(self.register) | self.constant as u32
    }

    /// The input whose word is this one's high word.
    pub(crate) fn high_word(self) -> Self {
        Self { register: self.register.after(1), constant: self.constant >> 32 }
    }

    /// The register that the instruction named, if it named one.
    pub(crate) fn register(self) -> Option<Sgpr> {
        (self.register.number() < NAMED_SCALARS).then_some(self.register)
    }

    pub(crate) fn constant(self) -> Option<u64> {
        (self.register.number() >= hidden::ZERO.number()).then_some(self.constant)
    }
}
