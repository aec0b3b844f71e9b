//! The vector unit: the encodings VOP1, VOP2, VOPC, VOP3 and VOP3P, with SDWA and DPP.

mod alu;
mod comparisons;
mod conversion;
mod cross_lane;
mod dpp;
mod encodings;
mod matrix;
mod modifiers;
mod opcodes;

pub use alu::{BitField, Destination, Relations, Source, UnusedBits, VectorAlu};
pub use conversion::ScaledConversion;
pub use cross_lane::CrossLane;
pub use dpp::{Dpp, DppControl};
pub(super) use encodings::{Vector, decode_long, decode_short};
pub use matrix::{MatrixElement, MatrixFactor, MatrixMultiply, MatrixScale, MatrixShape, Sparsity};
pub use opcodes::VectorOpcode;
