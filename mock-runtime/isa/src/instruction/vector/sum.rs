//! An addition and the one that takes its carry, as one step. On gfx90a nearly every address is made by such a pair.

use super::VOP2;
use super::integer::add;
use super::row::{Registers, Slot};
use crate::execute::Context;
use crate::execute::wave::{LANES, VCC, Wave};
use crate::instruction::scalar::operand::Uniform;
use crate::instruction::{Executed, Operation, Step};
use crate::simd::{Routine, Task, Vectors};

const ADD: u16 = VOP2 + 25;
const ADD_CARRY: u16 = VOP2 + 28;

/// The low words' registers and the high words'.
pub(in crate::instruction) struct Sum(Box<[Registers; 2]>);

impl Step {
    /// One step that does what `first` and then this do, if there is one.
    pub(crate) fn joined_to(&self, first: &Operation) -> Option<Self> {
        let (Operation::Row(low), Operation::Row(high)) = (first, &self.operation) else { return None };
        let is_low_sum =
            |slot: &Slot| matches!(*slot, Slot::Register(register) if register == low.destination);
        // The first carry must go to the second addition alone, which overwrites it.
        let is_pair = (low.opcode, high.opcode) == (ADD, ADD_CARRY)
            && matches!(high.mask, Uniform::Register(carry) if carry == low.flags && carry == high.flags && carry <= VCC)
            && !high.operands[..2].iter().any(is_low_sum);
        is_pair.then(|| Self::new(Routine::vectorised::<Sum>(), Operation::Sum(Sum(Box::new([*low, *high])))))
    }
}

impl Task for Sum {
    #[inline(always)]
    fn run<V: Vectors>(simd: V, operation: &Operation, wave: &mut Wave, _: &mut Context<'_, '_>) -> Executed {
        let Operation::Sum(Self(pair)) = operation else { unreachable!() };
        let [low, high] = &**pair;
        let ([a, _], [b, _]) = (low.operands[0].lanes(wave), low.operands[1].lanes(wave));
        let ([c, _], [d, _]) = (high.operands[0].lanes(wave), high.operands[1].lanes(wave));
        let (active, [mut lows, mut highs, mut carries]) = (wave.exec(), [[0; LANES]; 3]);
        for lane in 0..LANES {
            let mut carry;
            (lows[lane], carry) = add(a[lane], b[lane], false, false);
            (highs[lane], carry) = add(c[lane], d[lane], carry, false);
            carries[lane] = u32::from(carry).wrapping_neg();
        }
        simd.merge(wave.vector_mut(low.destination), &lows, active);
        simd.merge(wave.vector_mut(high.destination), &highs, active);
        wave.set_pair(high.flags, simd.signs(&carries) & active);
        Ok(())
    }
}
