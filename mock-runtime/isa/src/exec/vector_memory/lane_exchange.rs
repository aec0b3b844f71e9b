//! The DS instructions that move words between lanes and touch no memory.

use crate::decode::{LaneExchange, Vgpr};
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::Register;
use crate::exec::simd::{Portable, Vectors};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::{LANES, Lanes, lanes_of};

struct Operands {
    pattern: LaneExchange,
    data: Register,
    destination: Register,
}

pub(super) fn lower(pattern: LaneExchange, data: Vgpr, destination: Vgpr, steps: &mut StepList<'_>) {
    steps.push_plain(Operands { pattern, data: data.into(), destination: destination.into() }, run);
}

/// A lane gets 0 if no active lane gives it a word.
fn run(operands: &Operands, wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
    let (exec, data, mut received) = (wave.exec(), wave.vector(operands.data), [0; LANES]);
    let read = |lane: usize| if exec >> lane & 1 == 1 { data[lane] } else { 0 };
    let named =
        |addresses: &Lanes, offset, lane: usize| addresses[lane].wrapping_add(offset) as usize / 4 % LANES;
    match operands.pattern {
        LaneExchange::Swizzle(pattern) => {
            lanes_of(exec).for_each(|lane| received[lane] = read(swizzled(pattern.into(), lane)));
        }
        LaneExchange::BackwardPermute { address, offset } => {
            let addresses = wave.vector(address.into());
            lanes_of(exec).for_each(|lane| received[lane] = read(named(addresses, offset, lane)));
        }
        LaneExchange::Permute { address, offset } => {
            let addresses = wave.vector(address.into());
            lanes_of(exec).for_each(|lane| received[named(addresses, offset, lane)] = data[lane]);
        }
    }
    Portable.merge(wave.vector_mut(operands.destination), &received, exec);
    Ok(())
}

/// The lane that a lane reads under a swizzle's pattern.
fn swizzled(pattern: usize, lane: usize) -> usize {
    let [and, or, xor] = [pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31];
    match pattern {
        0xc000.. => {
            let (fixed, distance) = (and, if pattern & 0x400 == 0 { or } else { 32 - or });
            lane & (32 | fixed) | (lane + distance) & 31 & !fixed
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => lane & 32 | (lane & and | or) ^ xor,
    }
}
