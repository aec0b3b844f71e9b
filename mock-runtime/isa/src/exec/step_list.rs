//! Collects the steps of a block while its instructions are lowered.

use super::access::{Access, AddressSpace};
use super::context::Context;
use super::mode::Mode;
use super::observer::{MemoryAccess, Registers, Site, WaveId};
use super::simd::Simd;
use super::step::{Function, Operands, Routine, Step};
use super::wave::Wave;
use crate::decode::{Instruction, InstructionSet, RegisterUse, Transfer};
use crate::lanes::{LANES, LaneMask};

/// What the steps of an instruction depend on, besides the instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) set: InstructionSet,
    pub(crate) simd: Simd,
    pub(crate) mode: Mode,
    /// Whether to add the steps that report to an observer.
    pub(crate) is_observed: bool,
}

/// Appends the steps of one instruction to those of its block.
pub(crate) struct StepList<'a> {
    pub(crate) steps: &'a mut Vec<Step>,
    pub(crate) options: Options,
    pub(crate) instruction: &'a Instruction,
    pub(crate) pc: u64,
}

impl StepList<'_> {
    /// A step of this instruction that is not yet in the list.
    pub(crate) fn step<T: Operands>(&self, routine: &Routine<T>, operands: T) -> Step {
        Step::new(routine.choose(self.options.simd), operands, self.instruction.mnemonic, self.pc)
    }

    pub(crate) fn push<T: Operands>(&mut self, routine: &Routine<T>, operands: T) {
        self.push_step(self.step(routine, operands));
    }

    /// Appends a step that has one version for every host.
    pub(crate) fn push_plain<T: Operands>(&mut self, operands: T, function: Function<T>) {
        self.push(&Routine::plain(function), operands);
    }

    #[inline(never)]
    pub(crate) fn push_step(&mut self, step: Step) {
        self.steps.push(step);
    }

    /// What a step needs in order to report this instruction, or `None` if nobody observes it.
    #[inline(never)]
    pub(crate) fn reporter(&self) -> Option<Reporter> {
        self.options.is_observed.then(|| Reporter {
            instruction: Box::new(*self.instruction),
            uses: RegisterUse::of(self.instruction),
            pc: self.pc,
        })
    }
}

/// Tells the observer of one instruction.
pub(crate) struct Reporter {
    instruction: Box<Instruction>,
    uses: RegisterUse,
    pc: u64,
}

impl Reporter {
    fn site<'a>(&'a self, wave: &'a Wave, context: &Context<'_, '_>) -> Site<'a> {
        let (registers, wave) =
            (Registers(wave), WaveId { workgroup: *context.workgroup, index: wave.index });
        Site { wave, pc: self.pc, instruction: &self.instruction, uses: &self.uses, registers }
    }

    pub(crate) fn report_instruction(&self, wave: &Wave, context: &mut Context<'_, '_>) {
        context.observer.instruction(self.site(wave, context), wave.exec());
    }

    /// Reports nothing if `lanes` is empty.
    pub(crate) fn report_access(
        &self,
        (space, kind, bytes, transfer): (AddressSpace, Access, u32, Option<Transfer>),
        (lanes, addresses): (LaneMask, &[u64; LANES]),
        wave: &Wave,
        context: &mut Context<'_, '_>,
    ) {
        if lanes != 0 {
            let (site, lds) = (self.site(wave, context), &*context.lds);
            context.observer.access(&MemoryAccess {
                site,
                space,
                kind,
                bytes,
                lanes,
                transfer,
                lds,
                addresses,
            });
        }
    }
}
