//! An addition and the one that takes its carry, as one step. On gfx90a nearly every address is made by such a pair.

use super::all_lanes::{RowOperands, VectorInput};
use super::semantics::add;
use crate::decode::Sgpr;
use crate::decode::VectorOpcode::{v_add_co_u32, v_addc_co_u32};
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::simd::Vectors;
use crate::exec::step::{Routine, Task};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::LANES;

struct Add64 {
    low: RowOperands,
    high: RowOperands,
}

/// If the last step and `high` are such a pair, replaces that step with one that does both. Returns whether it has.
pub(super) fn join_to_last_step(high: &RowOperands, steps: &mut StepList<'_>) -> bool {
    let Some(&low) = steps.steps.last().and_then(|step| step.operands::<RowOperands>()) else { return false };
    let is_low_sum =
        |source: &VectorInput| matches!(*source, VectorInput::Register(it) if it == low.destination);
    let carry = low.mask_destination;
    // The first carry must go to the second addition alone, which overwrites it. It must not be EXEC.
    let is_pair = (low.opcode, high.opcode) == (v_add_co_u32, v_addc_co_u32)
        && (high.mask_source.register(), high.mask_destination) == (Some(carry), carry)
        && carry.number() <= Sgpr::VCC.number()
        && !high.sources[..2].iter().any(is_low_sum);
    if is_pair {
        steps.steps.pop();
        steps.push(&Routine::up_to_avx2::<Add64>(), Add64 { low, high: *high });
    }
    is_pair
}

impl Task for Add64 {
    type Operands = Self;

    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        Self { low, high }: &Self,
        wave: &mut Wave,
        _: &mut Context<'_, '_>,
    ) -> StepResult {
        let ([a, _], [b, _]) = (low.sources[0].lanes(wave), low.sources[1].lanes(wave));
        let ([c, _], [d, _]) = (high.sources[0].lanes(wave), high.sources[1].lanes(wave));
        let (active, [mut lows, mut highs, mut carries]) = (wave.exec(), [[0; LANES]; 3]);
        for lane in 0..LANES {
            let mut carry;
            (lows[lane], carry) = add(a[lane], b[lane], false, false);
            (highs[lane], carry) = add(c[lane], d[lane], carry, false);
            carries[lane] = u32::from(carry).wrapping_neg();
        }
        simd.merge(wave.vector_mut(low.destination), &lows, active);
        simd.merge(wave.vector_mut(high.destination), &highs, active);
        wave.set_lane_mask(high.mask_destination, simd.signs(&carries) & active);
        Ok(())
    }
}
