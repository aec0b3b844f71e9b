//! The steps of matrix instructions.
//!
//! A step first unpacks A and B into arrays of one [`number`] type: double precision, or single for all other types,
//! whose elements it holds exactly. It then computes the result in [`tiles`] of four elements in each of 16 lanes. The
//! [`layout`], which is worked out once for an instruction, says where each tile finds its factors. So every opcode
//! shares the same few loops.

mod layout;
mod number;
mod tiles;

pub(super) use tiles::lower;
