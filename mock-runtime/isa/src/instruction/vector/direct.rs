//! The steps of an instruction without modifiers: its row, after any operand that all lanes share is spread over them.

use super::Form;
use super::kind::Type;
use super::lanewise::{Lanewise, Origin, Part, Source};
use super::row::Slot;
use crate::execute::Context;
use crate::execute::wave::{Mode, Vgpr, Wave};
use crate::instruction::scalar::operand::Uniform;
use crate::instruction::{Executed, Operation, Step};
use crate::simd::{Routine, Task, Vectors};

const MOVE: u16 = super::VOP1 + 1;

/// Copies a word to the active lanes of a register.
pub(in crate::instruction) struct Broadcast {
    word: Uniform,
    register: Vgpr,
}

impl Broadcast {
    fn step(word: Uniform, register: Vgpr) -> Step {
        Step::new(Routine::vectorised::<Self>(), Operation::Broadcast(Self { word, register }))
    }
}

impl Task for Broadcast {
    #[inline(always)]
    fn run<V: Vectors>(simd: V, operation: &Operation, wave: &mut Wave, _: &mut Context<'_, '_>) -> Executed {
        let Operation::Broadcast(Self { word, register }) = operation else { unreachable!() };
        let (words, active) = ([word.word(wave); _], wave.exec());
        simd.merge(wave.vector_mut(*register), &words, active);
        Ok(())
    }
}

impl Lanewise {
    /// `None` if the instruction or the mode asks for more than its row does.
    pub(super) fn direct_steps(operations: &[Self], mode: Mode) -> Option<Vec<Step>> {
        // The halves of a packed instruction can go one after the other unless the second needs what the first replaces.
        if let [low, high] = operations {
            let is_replaced =
                |origin| matches!(origin, Origin::Vector(register) if register == low.destination.register);
            if high.sources.iter().flatten().any(|source| is_replaced(source.origin)) {
                return None;
            }
        }
        let steps: Option<Vec<_>> = operations.iter().map(|operation| operation.own_steps(mode)).collect();
        Some(steps?.into_iter().flatten().collect())
    }

    fn own_steps(&self, mode: Mode) -> Option<Vec<Step>> {
        let (semantics, destination) = (self.semantics, &self.destination);
        let is_modified = self.dpp.is_some()
            || self.sources.iter().flatten().any(|source| source.is_modified(mode))
            || destination.part != Part::WHOLE
            || destination.scale.is_some()
            || destination.clamps
            || (semantics.result == Type::Single && mode.flushes_single_results())
            || semantics.form == Form::SetsExec
            || mode.0 & Mode::INDEXING != 0;
        if is_modified {
            return None;
        }
        if let (MOVE, Some(Source { origin: Origin::Uniform(word), .. })) = (self.opcode, self.sources[0]) {
            return Some(vec![Broadcast::step(word, destination.register)]);
        }
        let (mut registers, mut steps) = (self.registers(destination.register, self.flags), Vec::new());
        let mut broadcast = |word, register| steps.push(Broadcast::step(word, register));
        for ((position, slot), source) in
            (0..).zip(&mut registers.operands).zip(self.sources.iter().flatten())
        {
            *slot = match source.origin {
                Origin::Vector(register) => Slot::Register(register),
                Origin::Uniform(Uniform::Constant(value)) if let Some(ready) = Slot::constant(value) => ready,
                Origin::Uniform(uniform) => {
                    broadcast(uniform, Vgpr::spare(position));
                    if source.read_as.bits() == 64 {
                        broadcast(uniform.high_half(), Vgpr::spare(position).after(1));
                    }
                    Slot::Register(Vgpr::spare(position))
                }
            };
        }
        steps.push(Step::new(semantics.routine, Operation::Row(registers)));
        Some(steps)
    }
}
