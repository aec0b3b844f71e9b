//! Memory instructions: the encodings SMEM, FLAT, GLOBAL, SCRATCH, MUBUF and DS.

mod buffer;
mod flat;
mod lds;
mod opcodes;
mod scalar;
mod transfer;

pub use buffer::BufferAccess;
pub(super) use buffer::decode as decode_buffer;
pub(super) use flat::decode as decode_flat;
pub use flat::{FlatAccess, Segment};
pub(super) use lds::decode as decode_lds;
pub use lds::{LaneExchange, Lds, LdsAccess};
pub(super) use scalar::decode as decode_scalar;
pub use scalar::{ScalarAddress, ScalarMemory};
pub use transfer::{AtomicOperation, Narrow, RegisterPart, Transfer, Width};
