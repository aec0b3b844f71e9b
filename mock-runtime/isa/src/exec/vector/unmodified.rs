//! The steps of an instruction without modifiers: its row, after any scalar operand has been copied to all lanes.

use super::all_lanes::{RowOperands, VectorInput};
use super::input::Input;
use super::{add64, semantics};
use crate::decode::{VectorAlu, VectorOpcode};
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::Register;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::simd::Vectors;
use crate::exec::step::{Routine, Task};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;

#[inline(never)]
pub(super) fn lower(operation: &VectorAlu, mut operands: RowOperands, steps: &mut StepList<'_>) {
    for (position, source) in operation.sources.iter().enumerate() {
        let Some(source) = source else { break };
        operands.sources[position] = match Input::lower_source(source, steps) {
            Input::Vector(register) => VectorInput::Register(register),
            Input::Scalar(word) if operation.opcode == VectorOpcode::v_mov_b32 => {
                return Broadcast::push(word, operands.destination, steps);
            }
            Input::Scalar(input) if let Some(ready) = input.constant().and_then(VectorInput::constant) => {
                ready
            }
            Input::Scalar(input) => {
                let temporary = Register::temporary(position as u32);
                Broadcast::push(input, temporary, steps);
                if source.data_type.bits() == 64 {
                    Broadcast::push(input.high_word(), temporary.after(1), steps);
                }
                VectorInput::Register(temporary)
            }
        };
    }
    if !add64::join_to_last_step(&operands, steps) {
        steps.push(semantics::of(operation.opcode).routine(&operands), operands);
    }
}

/// Copies a word to the active lanes of a register.
struct Broadcast {
    word: ScalarInput,
    register: Register,
}

impl Broadcast {
    #[inline(never)]
    fn push(word: ScalarInput, register: Register, steps: &mut StepList<'_>) {
        steps.push(&Routine::up_to_avx2::<Self>(), Self { word, register });
    }
}

impl Task for Broadcast {
    type Operands = Self;

    #[inline(always)]
    fn run<V: Vectors>(simd: V, this: &Self, wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
        let (words, active) = ([this.word.word(wave); _], wave.exec());
        simd.merge(wave.vector_mut(this.register), &words, active);
        Ok(())
    }
}
