//! Finds the row that executes a scalar instruction.

use super::row::{ScalarOperands, Semantics};
use super::{arithmetic, control};
use crate::decode::{ScalarAlu, ScalarOpcode};
use crate::exec::exit::Exit;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step_list::StepList;
use crate::exec::table::{one_row_for_each_opcode, same_types};
use crate::exec::wave::hidden;

static BY_OPCODE: [&Semantics; ScalarOpcode::NAMES.len()] =
    one_row_for_each_opcode(ScalarOpcode::NAMES, &[arithmetic::ROWS, control::ROWS]);

// The build fails here, with an opcode's name as the message, if its row has other types than the decoder.
const _: () = {
    let mut opcodes = ScalarOpcode::ALL;
    while let &[opcode, ref others @ ..] = opcodes {
        assert!(
            same_types(BY_OPCODE[opcode as usize].sources, opcode.sources()),
            "{}",
            ScalarOpcode::NAMES[opcode as usize]
        );
        opcodes = others;
    }
};

#[inline(never)]
pub(in crate::exec) fn lower(operation: &ScalarAlu, steps: &mut StepList<'_>) -> Option<Exit> {
    let ([a, b], opcode) = (operation.sources, operation.opcode as usize);
    let operands = ScalarOperands {
        sources: [ScalarInput::lower_optional(a, steps), ScalarInput::lower_optional(b, steps)],
        destination: operation.destination.unwrap_or(hidden::TEMPORARY),
    };
    steps.push_plain(operands, BY_OPCODE[opcode].run);
    control::ROWS.iter().any(|row| row.opcodes.contains(&opcode)).then_some(Exit::Continue)
}
