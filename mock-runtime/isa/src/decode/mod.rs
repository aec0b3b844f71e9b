//! Turns machine code into typed instructions. Nothing here executes anything or depends on a wavefront's state.
//!
//! ```
//! use hsalab_isa::decode::{Instruction, InstructionSet, Operation, Transfer, Width};
//!
//! // global_load_dword v0, v1, s[4:5] offset:8
//! let instruction = Instruction::decode(&[0xdc50_8008, 0x0004_0001], InstructionSet::Gfx90a)?;
//! assert_eq!((instruction.mnemonic, instruction.size), ("global_load_dword", 8));
//! let Operation::Flat(access) = instruction.operation else { panic!() };
//! assert!(matches!(access.transfer, Transfer::Load { width: Width::Words(1), .. }));
//! assert_eq!(access.offset, 8);
//! # Ok::<(), hsalab_isa::decode::DecodeError>(())
//! ```
//!
//! Each family of encodings has a table of its opcodes, a type for its operands and modifiers, and a function that fills
//! that type from the encoding's fields. The tables hold the opcodes that the interpreter implements.

mod encoding;
mod error;
mod float_format;
mod instruction;
mod instruction_set;
mod memory;
mod missing;
mod operand;
mod register_use;
mod scalar;
mod vector;

pub use error::DecodeError;
pub use float_format::FloatFormat;
pub use instruction::{Instruction, Operation};
pub use instruction_set::InstructionSet;
pub use memory::{
    AtomicOperation, BufferAccess, FlatAccess, LaneExchange, Lds, LdsAccess, Narrow, RegisterPart,
    ScalarAddress, ScalarMemory, Segment, Transfer, Width,
};
pub use operand::{Aperture, Condition, DataType, Operand, ScalarOperand, Sgpr, Vgpr};
pub use register_use::{AnyRegister, Counter, RegisterUse};
pub use scalar::{Control, ScalarAlu, ScalarOpcode, WaitCounts};
pub use vector::{
    BitField, CrossLane, Destination, Dpp, DppControl, MatrixElement, MatrixFactor, MatrixMultiply,
    MatrixScale, MatrixShape, Relations, ScaledConversion, Source, Sparsity, UnusedBits, VectorAlu,
    VectorOpcode,
};
