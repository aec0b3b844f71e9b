//! Where a vector instruction's source is, before any modifier.

use crate::decode::{Operand, Source};
use crate::exec::registers::Register;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step_list::StepList;

#[derive(Clone, Copy)]
pub(super) enum Input {
    Vector(Register),
    Scalar(ScalarInput),
}

impl Input {
    pub(super) fn lower(operand: Operand, steps: &mut StepList<'_>) -> Self {
        match operand {
            Operand::Vector(register) => Self::Vector(register.into()),
            Operand::Scalar(operand) => Self::Scalar(ScalarInput::lower(operand, steps)),
        }
    }

    /// As [`lower`](Self::lower), at the word that the source selects.
    pub(super) fn lower_source(source: &Source, steps: &mut StepList<'_>) -> Self {
        match Self::lower(source.operand, steps) {
            Self::Vector(register) if source.is_high_word => Self::Vector(register.after(1)),
            Self::Scalar(input) if source.is_high_word => Self::Scalar(input.high_word()),
            input => input,
        }
    }

    /// The first vector register that a source reads, if it reads one.
    pub(super) fn register_of(source: &Source) -> Option<Register> {
        let Operand::Vector(register) = source.operand else { return None };
        Some(register.after(source.is_high_word.into()).into())
    }
}
