//! Runs a row from registers to registers. Each row has its own copy of this, so that its values stay in the host's
//! vector registers. An instruction without modifiers, as most are, needs nothing else.

use std::marker::PhantomData;

use super::kind::{Inputs, Operand, Outputs, Type};
use super::nan;
use crate::execute::Context;
use crate::execute::wave::{Aligned, LANES, Vgpr, Wave};
use crate::instruction::scalar::operand::Uniform;
use crate::instruction::{Executed, Operation};
use crate::simd::{Routine, Simd, Task, Vectors};

/// What a row computes, as a plain loop over the lanes that the compiler can vectorise.
pub(super) trait Rule {
    const OPERANDS: &[Type];
    const RESULT: Type;
    /// Whether each lane gives a bit for a scalar register.
    const HAS_FLAG: bool;

    fn apply(inputs: &Inputs<'_>, outputs: &mut Outputs);
}

/// Where a row finds its operands and puts its results.
#[derive(Clone, Copy)]
pub(in crate::instruction) struct Registers {
    pub(super) operands: [Slot; 3],
    /// Where a [`Bit`](super::kind::Bit) operand comes from.
    pub(super) mask: Uniform,
    pub(super) destination: Vgpr,
    /// The scalar registers for each lane's flag.
    pub(super) flags: u8,
    pub(super) opcode: u16,
    /// Only the portable form heeds this.
    pub(super) saturates: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Slot {
    Register(Vgpr),
    Constant(&'static Operand),
}

impl Slot {
    /// Small integers are so common that each has its lanes ready.
    pub(super) fn constant(value: u64) -> Option<Self> {
        const LEAST: i64 = -16;
        static SMALL: Aligned<[Operand; 81]> = {
            let (mut all, mut index) = ([[[0; LANES]; 2]; _], 0);
            while index < all.len() {
                let value = LEAST + index as i64;
                all[index] = [[value as u32; LANES], [(value >> 32) as u32; LANES]];
                index += 1;
            }
            Aligned(all)
        };
        SMALL.0.get(usize::try_from((value as i64).checked_sub(LEAST)?).ok()?).map(Self::Constant)
    }

    #[inline(always)]
    pub(super) fn lanes<'a>(&self, wave: &'a Wave) -> &'a Operand {
        match *self {
            Self::Register(register) => wave.vectors.pair(register),
            Self::Constant(lanes) => lanes,
        }
    }
}

pub(super) struct Run<R>(PhantomData<R>);

impl<R: Rule> Task for Run<R> {
    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operation: &Operation,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Executed {
        let Operation::Row(registers) = operation else { unreachable!() };
        let [a, b, c] = &registers.operands;
        let inputs = Inputs {
            operands: [a.lanes(wave), b.lanes(wave), c.lanes(wave)],
            mask: registers.mask.read(wave),
            opcode: registers.opcode,
            saturates: V::IS_PORTABLE && registers.saturates,
        };
        let (active, mut outputs) = (wave.exec(), Outputs { value: [[0; LANES]; 2], flags: [0; LANES] });
        R::apply(&inputs, &mut outputs);
        if nan::is_suspected(simd, R::RESULT, &outputs.value, active) {
            // The portable form starts anew, so that the others never need their values in memory.
            if !V::IS_PORTABLE {
                std::hint::cold_path();
                return Routine::portable::<Self>().choose(Simd::PORTABLE).call(operation, wave, context);
            }
            nan::settle(R::OPERANDS, &inputs.operands, R::RESULT, &mut outputs.value);
        }
        if R::RESULT.bits() > 0 {
            simd.merge(wave.vector_mut(registers.destination), &outputs.value[0], active);
        }
        if R::RESULT.bits() > 32 {
            simd.merge(wave.vector_mut(registers.destination.after(1)), &outputs.value[1], active);
        }
        if R::HAS_FLAG {
            wave.set_pair(registers.flags, simd.signs(&outputs.flags) & active);
        }
        Ok(())
    }
}
