//! Vector instructions that do not work lane by lane.

use super::input::Input;
use crate::decode::{CrossLane, Sgpr};
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::Register;
use crate::exec::step_list::StepList;
use crate::exec::wave::{NAMED_SCALARS, Wave, hidden};
use crate::lanes::{LANES, first_lane, lanes_of};

#[inline(never)]
pub(in crate::exec) fn lower(operation: &CrossLane, steps: &mut StepList<'_>) {
    match *operation {
        CrossLane::Nop => {}
        CrossLane::ReadFirstLane { destination, source } => {
            let operands = (writable(destination), Input::lower(source, steps));
            steps.push_plain(operands, |&(destination, source), wave, _| {
                wave.set_scalar(destination, read(source, first_lane(wave.exec()), wave));
                Ok(())
            });
        }
        CrossLane::ReadLane { destination, source, lane } => {
            let operands = (writable(destination), Input::lower(source, steps), Input::lower(lane, steps));
            steps.push_plain(operands, |&(destination, source, lane), wave, _| {
                wave.set_scalar(destination, read(source, read(lane, 0, wave) as usize, wave));
                Ok(())
            });
        }
        CrossLane::WriteLane { destination, source, lane } => {
            let operands =
                (Register::from(destination), Input::lower(source, steps), Input::lower(lane, steps));
            steps.push_plain(operands, |&(destination, source, lane), wave, _| {
                let (value, lane) = (read(source, 0, wave), read(lane, 0, wave));
                wave.vector_mut(destination)[lane as usize % LANES] = value;
                Ok(())
            });
        }
        CrossLane::Swap(a, b) => {
            steps.push_plain((Register::from(a), Register::from(b)), |&(a, b), wave, _| {
                for lane in lanes_of(wave.exec()) {
                    let values = (wave.vector(b)[lane], wave.vector(a)[lane]);
                    (wave.vector_mut(a)[lane], wave.vector_mut(b)[lane]) = values;
                }
                Ok(())
            })
        }
        CrossLane::SwapRows { first, second, lanes } => {
            steps.push_plain((Register::from(first), Register::from(second), usize::from(lanes)), swap_rows)
        }
    }
}

/// An active lane takes its partner's word whether or not that is active.
fn swap_rows(
    &(first, second, lanes): &(Register, Register, usize),
    wave: &mut Wave,
    _: &mut Context<'_, '_>,
) -> StepResult {
    let (old_first, old_second) = (*wave.vector(first), *wave.vector(second));
    for lane in lanes_of(wave.exec()) {
        let (register, old) = if lane & lanes == 0 { (second, &old_first) } else { (first, &old_second) };
        wave.vector_mut(register)[lane] = old[lane ^ lanes];
    }
    Ok(())
}

/// The destination's field is wide enough to name the interpreter's own registers, which a kernel must not change.
fn writable(destination: Sgpr) -> Sgpr {
    if destination.number() < NAMED_SCALARS { destination } else { hidden::TEMPORARY }
}

fn read(input: Input, lane: usize, wave: &Wave) -> u32 {
    match input {
        Input::Vector(register) => wave.vector(register)[lane % LANES],
        Input::Scalar(input) => input.word(wave),
    }
}
