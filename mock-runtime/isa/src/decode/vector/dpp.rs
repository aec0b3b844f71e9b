//! Data-parallel primitives, with which each lane takes its first operand from another.

use crate::decode::encoding::Words;
use crate::decode::error::DecodeError;

/// The DPP modifier. A row is 16 lanes, and a bank is a group of four in each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dpp {
    /// Which lane each lane reads.
    pub control: DppControl,
    /// A bit for each row that takes part.
    pub row_mask: u8,
    /// A bit for each bank that takes part.
    pub bank_mask: u8,
    /// `bound_ctrl`: a lane with no active source reads 0. Without it, such a lane does not take part.
    pub reads_zero: bool,
}

/// Which lane each lane reads. "Left" takes values from higher lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the other names are those of assembly, spelt out")]
pub enum DppControl {
    /// Two bits for each lane of a group of four, which name its source in that group.
    QuadPermute(u8),
    RowShiftLeft(u8),
    RowShiftRight(u8),
    RowRotateRight(u8),
    WaveShiftLeft,
    WaveRotateLeft,
    WaveShiftRight,
    WaveRotateRight,
    RowMirror,
    RowHalfMirror,
    /// Each row reads the last lane of the row before.
    RowBroadcast15,
    /// The lanes from 32 on read lane 31.
    RowBroadcast31,
    /// Each row reads this one of its own lanes.
    RowNewBroadcast(u8),
}

impl Dpp {
    pub(super) fn decode(words: Words) -> Result<Self, DecodeError> {
        use DppControl::*;
        let count = words.field(40, 4) as u8;
        let control = match words.field(40, 9) {
            sources @ 0..=0xff => QuadPermute(sources as u8),
            0x101..=0x10f => RowShiftLeft(count),
            0x111..=0x11f => RowShiftRight(count),
            0x121..=0x12f => RowRotateRight(count),
            0x130 => WaveShiftLeft,
            0x134 => WaveRotateLeft,
            0x138 => WaveShiftRight,
            0x13c => WaveRotateRight,
            0x140 => RowMirror,
            0x141 => RowHalfMirror,
            0x142 => RowBroadcast15,
            0x143 => RowBroadcast31,
            0x150..=0x15f => RowNewBroadcast(count),
            other => return Err(DecodeError::DppControl(other)),
        };
        let (row_mask, bank_mask) = (words.field(60, 4) as u8, words.field(56, 4) as u8);
        Ok(Self { control, row_mask, bank_mask, reads_zero: words.flag(51) })
    }
}
