//! Untyped buffers: the encoding MUBUF.

use super::opcodes::BUFFER;
use super::transfer::{AtomicOperation, Transfer, TransferKind, data_register};
use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{DataType, ScalarOperand, Sgpr, Vgpr};

/// An access through a buffer descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferAccess {
    /// What is moved.
    pub transfer: Transfer,
    /// The first of the four registers that describe the buffer.
    pub descriptor: Sgpr,
    /// Each lane's record, with `idxen`.
    pub index: Option<Vgpr>,
    /// Each lane's offset in bytes, with `offen`.
    pub vector_offset: Option<Vgpr>,
    /// Bytes that are added to the buffer's base.
    pub scalar_offset: ScalarOperand,
    /// Bytes that are added to each lane's offset.
    pub offset: u32,
    /// Whether a load goes to LDS and not to its destination: 4 or 16 bytes for each lane, from M0 plus `offset` on.
    pub is_into_lds: bool,
}

static CACHE_CONTROL: &[Row<()>] = &[
    Row::new(40, "buffer_wbl2", ()),
    Row::new(41, "buffer_invl2", ()).only_in(InstructionSet::Gfx90a),
    Row::new(41, "buffer_inv", ()).only_in(InstructionSet::Gfx942),
    Row::new(62, "buffer_wbinvl1", ()),
    Row::new(63, "buffer_wbinvl1_vol", ()),
];

/// The operation is `None` for an instruction that controls a cache.
#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Result<Decoded<Option<BufferAccess>>, DecodeError> {
    let opcode = words.field(18, 7);
    if let Some(row) = words.find(CACHE_CONTROL, opcode) {
        return Ok(Decoded { mnemonic: row.mnemonic, size: 8, operation: None });
    }
    let row = words.require("MUBUF", BUFFER, opcode)?;
    if matches!(row.details, TransferKind::Atomic(AtomicOperation::PackedAddBf16, _))
        && words.set != InstructionSet::Gfx950
    {
        return Err(DecodeError::Unsupported("an atomic addition of bfloat16 in a buffer"));
    }
    let is_into_lds = words.flag(16);
    if is_into_lds {
        row.details.check_into_lds(words.set)?;
    }
    let (data, address) = (data_register(words, 40, 55), Vgpr::new(words.field(32, 8)));
    let (has_offset, has_index) = (words.flag(12), words.flag(13));
    let access = BufferAccess {
        transfer: row.details.with_adjacent(data, data, words.flag(14)),
        descriptor: Sgpr::new(4 * words.field(48, 5)),
        index: has_index.then_some(address),
        vector_offset: has_offset.then(|| address.after(has_index.into())),
        scalar_offset: ScalarOperand::decode(words.field(56, 8), DataType::B32, None)?,
        offset: words.field(0, 12),
        is_into_lds,
    };
    Ok(Decoded { mnemonic: row.mnemonic, size: 8, operation: Some(access) })
}
