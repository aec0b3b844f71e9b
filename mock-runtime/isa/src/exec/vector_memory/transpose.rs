//! The exchange between lanes that follows the load of `ds_read_b64_tr_*`.

use crate::decode::Vgpr;
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::{StepFault, StepResult};
use crate::exec::registers::Register;
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::{ALL_LANES, LANES};

/// How many lanes share their elements, which is also how many elements a row has.
const COLUMNS: usize = 16;

/// Appends the step that transposes what has been loaded into a pair of registers.
pub(super) fn push(pair: Vgpr, element_bits: u32, steps: &mut StepList<'_>) {
    steps.push_plain((Register::from(pair), element_bits as usize), run);
}

fn run(&(pair, bits): &(Register, usize), wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
    match wave.exec() {
        0 => return Ok(()),
        ALL_LANES => {}
        // AMD's manual requires all lanes, and does not say what the others would give.
        _ => return Err(StepFault::unsupported("a transposing read with inactive lanes")),
    }
    let [low, high] = *wave.vectors.pair(pair);
    for lane in 0..LANES {
        let (first_lane, column, mut elements) = (lane - lane % COLUMNS, lane % COLUMNS, 0);
        for row in 0..64 / bits {
            let bit = (row * COLUMNS + column) * bits;
            let source = first_lane + bit / 64;
            elements |= (join(low[source], high[source]) >> (bit % 64) & ((1 << bits) - 1)) << (row * bits);
        }
        wave.vector_mut(pair)[lane] = elements as u32;
        wave.vector_mut(pair.after(1))[lane] = (elements >> 32) as u32;
    }
    Ok(())
}
