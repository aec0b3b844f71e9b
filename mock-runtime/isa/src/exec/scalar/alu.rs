//! Finds the row that executes a scalar instruction.

use super::row::ScalarOperands;
use super::{arithmetic, control};
use crate::decode::{ScalarAlu, ScalarOpcode};
use crate::exec::exit::Exit;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step::Function;
use crate::exec::step_list::StepList;
use crate::exec::table::one_row_for_each_opcode;
use crate::exec::wave::hidden;

static FUNCTIONS: [&Function<ScalarOperands>; ScalarOpcode::NAMES.len()] =
    one_row_for_each_opcode(ScalarOpcode::NAMES, &[arithmetic::ROWS, control::ROWS]);

#[inline(never)]
pub(in crate::exec) fn lower(operation: &ScalarAlu, steps: &mut StepList<'_>) -> Option<Exit> {
    let ([a, b], opcode) = (operation.sources, operation.opcode as usize);
    let operands = ScalarOperands {
        sources: [ScalarInput::lower_optional(a, steps), ScalarInput::lower_optional(b, steps)],
        destination: operation.destination.unwrap_or(hidden::TEMPORARY),
    };
    steps.push_plain(operands, *FUNCTIONS[opcode]);
    control::ROWS.iter().any(|row| row.opcodes.contains(&opcode)).then_some(Exit::Continue)
}
