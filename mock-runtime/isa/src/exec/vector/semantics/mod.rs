//! What each vector opcode computes in one lane.

mod compare;
mod convert;
mod division;
mod float;
mod half;
mod integer;
mod narrow;
mod packed;

pub(super) use integer::add;

use super::row::Semantics;
use crate::decode::VectorOpcode;
use crate::exec::table::one_row_for_each_opcode;

static BY_OPCODE: [&Semantics; VectorOpcode::NAMES.len()] = one_row_for_each_opcode(
    VectorOpcode::NAMES,
    &[
        compare::ROWS,
        convert::ROWS,
        division::ROWS,
        float::ROWS,
        half::ROWS,
        integer::ROWS,
        narrow::ROWS,
        packed::ROWS,
    ],
);

// The build fails here, with an opcode's name as the message, if its row has other types than the decoder.
const _: () = {
    let mut opcodes = VectorOpcode::ALL;
    while let &[opcode, ref others @ ..] = opcodes {
        assert!(
            BY_OPCODE[opcode as usize].types.are_those_of(opcode),
            "{}",
            VectorOpcode::NAMES[opcode as usize]
        );
        opcodes = others;
    }
};

pub(super) fn of(opcode: VectorOpcode) -> &'static Semantics {
    BY_OPCODE[opcode as usize]
}
