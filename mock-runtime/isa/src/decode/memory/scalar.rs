//! Scalar memory and the clocks: the encoding SMEM.

use self::Kind::*;
use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::error::DecodeError;
use crate::decode::operand::Sgpr;

/// An SMEM instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum ScalarMemory {
    /// `s_load_*`. It is uncached with `glc`.
    Load { destination: Sgpr, words: u8, address: ScalarAddress, is_uncached: bool },
    /// `s_store_*`.
    Store { data: Sgpr, words: u8, address: ScalarAddress },
    /// `s_memtime`.
    ShaderClock { destination: Sgpr },
    /// `s_memrealtime`.
    RealTimeClock { destination: Sgpr },
}

/// The address is the sum of the three, rounded down to a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScalarAddress {
    /// A pair of registers.
    pub base: Sgpr,
    /// In bytes.
    pub offset: i32,
    /// One register, unsigned.
    pub offset_register: Option<Sgpr>,
}

enum Kind {
    /// Of this many words.
    Load(u8),
    Store(u8),
    ShaderClock,
    RealTimeClock,
    CacheControl,
}

static ROWS: &[Row<Kind>] = &[
    Row::new(0, "s_load_dword", Load(1)),
    Row::new(1, "s_load_dwordx2", Load(2)),
    Row::new(2, "s_load_dwordx4", Load(4)),
    Row::new(3, "s_load_dwordx8", Load(8)),
    Row::new(4, "s_load_dwordx16", Load(16)),
    Row::new(16, "s_store_dword", Store(1)),
    Row::new(17, "s_store_dwordx2", Store(2)),
    Row::new(18, "s_store_dwordx4", Store(4)),
    Row::new(32, "s_dcache_inv", CacheControl),
    Row::new(33, "s_dcache_wb", CacheControl),
    Row::new(34, "s_dcache_inv_vol", CacheControl),
    Row::new(35, "s_dcache_wb_vol", CacheControl),
    Row::new(36, "s_memtime", ShaderClock),
    Row::new(37, "s_memrealtime", RealTimeClock),
    Row::new(38, "s_atc_probe", CacheControl),
    Row::new(39, "s_atc_probe_buffer", CacheControl),
    Row::new(40, "s_dcache_discard", CacheControl),
    Row::new(41, "s_dcache_discard_x2", CacheControl),
];

/// The operation is `None` for an instruction that controls a cache.
#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Result<Decoded<Option<ScalarMemory>>, DecodeError> {
    let row = words.require("SMEM", ROWS, words.field(18, 8))?;
    let (has_immediate, has_register) = (words.flag(17), words.flag(14));
    let address = ScalarAddress {
        base: Sgpr::new(2 * words.field(0, 6)),
        offset: if has_immediate { words.signed(32, 21) } else { 0 },
        offset_register: match (has_register, has_immediate) {
            (true, _) => Some(Sgpr::new(words.field(57, 7))),
            (false, false) => Some(Sgpr::new(words.field(32, 7))),
            (false, true) => None,
        },
    };
    let (register, is_uncached) = (Sgpr::new(words.field(6, 7)), words.flag(16));
    let operation = match row.details {
        Load(words) => Some(ScalarMemory::Load { destination: register, words, address, is_uncached }),
        Store(words) => Some(ScalarMemory::Store { data: register, words, address }),
        ShaderClock => Some(ScalarMemory::ShaderClock { destination: register }),
        RealTimeClock => Some(ScalarMemory::RealTimeClock { destination: register }),
        CacheControl => None,
    };
    Ok(Decoded { mnemonic: row.mnemonic, size: 8, operation })
}
