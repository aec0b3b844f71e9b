//! The step of `v_cvt_scalef32_*`, whose operands span up to 32 registers.

use super::input::Input;
use crate::decode::{ScaledConversion, Source};
use crate::exec::bits::packed_field;
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::Register;
use crate::exec::small_float::{self, Rounding};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::lanes_of;

/// The most values that a lane converts, and so the most registers that they take.
const MOST: usize = 32;

struct Operands {
    decoded: ScaledConversion,
    /// They take turns to give a value.
    sources: Vec<(Input, Source)>,
    seed: Option<Input>,
    scale: Input,
}

#[inline(never)]
pub(in crate::exec) fn lower(operation: &ScaledConversion, steps: &mut StepList<'_>) {
    let sources = [Some(operation.values), operation.odd_values].into_iter().flatten();
    let operands = Operands {
        decoded: *operation,
        sources: sources.map(|source| (Input::lower(source.operand, steps), source)).collect(),
        seed: operation.seed.map(|seed| Input::lower(seed, steps)),
        scale: Input::lower(operation.scale, steps),
    };
    steps.push_plain(operands, run);
}

/// A lane's word of an operand. A constant is the same in all its words.
fn word(input: Input, index: u32, lane: usize, wave: &Wave) -> u32 {
    match input {
        Input::Vector(register) => wave.vector(register.after(index))[lane],
        Input::Scalar(input) => {
            input.register().map_or_else(|| input.word(wave), |first| wave.scalar(first.after(index as u8)))
        }
    }
}

fn run(operands: &Operands, wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
    let ScaledConversion { to, count, destination, first_destination_bit, .. } = operands.decoded;
    for lane in lanes_of(wave.exec()) {
        let results = operands.convert(lane, wave);
        for (index, &result) in (0..count.into()).zip(&results) {
            let first = u32::from(first_destination_bit) + index * to.bits();
            let field = u64::from(u32::MAX >> (32 - to.bits())) << (first % 32);
            let placed = u64::from(result) << (first % 32);
            // A result of 6 bits may reach into the next register.
            for part in 0..2 {
                let word = &mut wave.vector_mut(Register::from(destination).after(first / 32 + part))[lane];
                *word = *word & !(field >> (32 * part)) as u32 | (placed >> (32 * part)) as u32;
            }
        }
    }
    Ok(())
}

impl Operands {
    /// The bits of one lane's results.
    fn convert(&self, lane: usize, wave: &Wave) -> [u32; MOST] {
        let ScaledConversion { from, to, count, first_source_bit, .. } = self.decoded;
        let (scale, is_narrowing) =
            (small_float::scale(word(self.scale, 0, lane, wave) >> 23), to.bits() <= 8);
        let mut rounding = Rounding {
            random: self.seed.map(|seed| word(seed, 0, lane, wave)),
            saturates: to.bits() <= 16 && wave.mode.saturates_narrow_results(),
        };
        let mut results = [0; MOST];
        for (index, result) in results.iter_mut().enumerate().take(count.into()) {
            let (input, source) = &self.sources[index % self.sources.len()];
            let first = u32::from(first_source_bit) + (index / self.sources.len()) as u32 * from.bits();
            let bits = packed_field(|index| word(*input, index, lane, wave), first, from.bits());
            let value = f64::from(small_float::widen(from, bits));
            let value = if source.is_absolute { value.abs() } else { value };
            let value = if source.is_negated { -value } else { value };
            let scaled = if is_narrowing { value / scale } else { value * scale };
            // The host chooses the sign of a NaN that arithmetic gives.
            *result = small_float::narrow(to, scaled.copysign(value), rounding);
            rounding.random = rounding.random.map(small_float::next_random);
        }
        results
    }
}
