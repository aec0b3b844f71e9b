//! The steps of scalar instructions.

mod alu;
mod arithmetic;
mod control;
mod memory;
mod row;

pub(super) use alu::lower as lower_alu;
pub(super) use memory::{hint_of, lower as lower_memory};
