//! `ds_gws_barrier`, at which the wavefronts of a cooperative launch wait for each other.

use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::Register;
use crate::exec::wave::{Flow, Wave};
use crate::lanes::first_lane;

const INSTRUCTION_SIZE: i32 = 8;

/// The first active lane of `others` holds how many other wavefronts to wait for. Until they come, the instruction repeats.
pub(super) fn wait(others: &Register, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    let barrier = &mut context.dispatch.grid_barrier;
    if wave.grid_round.is_none() {
        wave.grid_round = Some(barrier.round);
        wave.note_write();
        barrier.arrived += 1;
        if barrier.arrived > wave.vector(*others)[first_lane(wave.exec())] {
            (barrier.arrived, barrier.round) = (0, barrier.round + 1);
        }
    }
    if wave.grid_round.take_if(|round| *round < barrier.round).is_some() {
        wave.flow = Flow::Next;
    } else {
        wave.jump(-INSTRUCTION_SIZE);
        wave.flow = Flow::Sleep;
    }
    Ok(())
}
