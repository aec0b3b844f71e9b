//! The encodings FLAT, GLOBAL and SCRATCH.

use super::opcodes::{FLAT, GLOBAL, GLOBAL_INTO_LDS, SCRATCH, SCRATCH_INTO_LDS};
use super::transfer::{Transfer, TransferKind, data_register};
use crate::decode::encoding::{Decoded, Words};
use crate::decode::error::DecodeError;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{Sgpr, Vgpr};

/// The scalar base that assembly writes as `off`.
const NO_SCALAR: u32 = 0x7f;

/// Atomic additions in single and half precision, which gfx90a has for global addresses alone.
const SHORT_FLOAT_ADDS: [u16; 2] = [77, 78];

/// An access whose address is the sum of scalar registers, vector registers and an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlatAccess {
    /// The memory that the address refers to.
    pub segment: Segment,
    /// What is moved.
    pub transfer: Transfer,
    /// The low word of each lane's part of the address.
    pub low: Option<Vgpr>,
    /// Its high word, if there is no scalar base and the segment is not scratch.
    pub high: Option<Vgpr>,
    /// A pair of registers, or one for scratch.
    pub base: Option<Sgpr>,
    /// In bytes.
    pub offset: i32,
    /// Whether a load goes to LDS and not to its destination: 4 or 16 bytes for each lane, from M0 plus `offset` on.
    pub is_into_lds: bool,
}

/// The first word of the mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// LDS or scratch memory if the address lies in an aperture, and otherwise global memory.
    Flat,
    /// Global memory.
    Global,
    /// Each work-item's own memory.
    Scratch,
}

#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Result<Decoded<FlatAccess>, DecodeError> {
    let (segment, encoding, table, into_lds) = match words.field(14, 2) {
        0 => (Segment::Flat, "FLAT", FLAT, &[][..]),
        1 => (Segment::Scratch, "SCRATCH", SCRATCH, SCRATCH_INTO_LDS),
        2 => (Segment::Global, "GLOBAL", GLOBAL, GLOBAL_INTO_LDS),
        _ => return Err(DecodeError::Unsupported("an instruction of no known segment")),
    };
    let opcode = words.field(18, 7);
    let lds_row = words.find(into_lds, opcode);
    let row = lds_row.map_or_else(|| words.require(encoding, table, opcode), Ok)?;
    let is_atomic = matches!(row.details, TransferKind::Atomic(..));
    if is_atomic && segment == Segment::Scratch {
        return Err(DecodeError::Unsupported("an atomic scratch instruction"));
    }
    if (segment, words.set) == (Segment::Flat, InstructionSet::Gfx90a)
        && SHORT_FLOAT_ADDS.contains(&row.opcode)
    {
        return Err(DecodeError::NeedsGfx942(row.mnemonic));
    }
    let base = Some(words.field(48, 7)).filter(|&code| code != NO_SCALAR && segment != Segment::Flat);
    // One bit means "into LDS" on gfx90a, and "has a vector address" on gfx942.
    let is_into_lds = lds_row.is_some() || (words.set == InstructionSet::Gfx90a && words.flag(13));
    if is_into_lds {
        row.details.check_into_lds(words.set)?;
    }
    let has_vector = match (words.set, segment) {
        (InstructionSet::Gfx942 | InstructionSet::Gfx950, Segment::Scratch) => words.flag(13),
        (InstructionSet::Gfx942 | InstructionSet::Gfx950, _) | (_, Segment::Flat) if words.flag(13) => {
            return Err(DecodeError::Unsupported("an access with a reserved bit set"));
        }
        (_, Segment::Scratch) => base.is_none(),
        _ => true,
    };
    // Bit 25 is gfx942's `sc1`, which also takes a load past the first cache.
    let glc = words.flag(16) || (words.flag(25) && !is_atomic);
    let low = has_vector.then(|| Vgpr::new(words.field(32, 8)));
    let is_wide = base.is_none() && segment != Segment::Scratch;
    let operation = FlatAccess {
        segment,
        transfer: row.details.with_adjacent(data_register(words, 40, 55), data_register(words, 56, 55), glc),
        low,
        high: low.filter(|_| is_wide).map(|low| low.after(1)),
        base: base.map(Sgpr::new),
        offset: if segment == Segment::Flat { words.field(0, 12) as i32 } else { words.signed(0, 13) },
        is_into_lds,
    };
    Ok(Decoded { mnemonic: row.mnemonic, size: 8, operation })
}
