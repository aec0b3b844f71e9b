//! The scalar unit: the encodings SOP1, SOP2, SOPK, SOPC and SOPP.

mod alu;
mod control;
mod opcodes;

pub use alu::ScalarAlu;
pub(super) use alu::decode as decode_alu;
pub(super) use control::decode as decode_control;
pub use control::{Control, WaitCounts};
pub use opcodes::ScalarOpcode;
