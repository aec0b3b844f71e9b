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

pub(super) fn of(opcode: VectorOpcode) -> &'static Semantics {
    BY_OPCODE[opcode as usize]
}
