//! Data-parallel primitives: each lane takes its first operand from another.

use crate::execute::wave::{LANES, Lanes};
use crate::instruction::{Undecodable, Words};

const ROW: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Dpp {
    /// The lane that each reads, if it has one.
    sources: [Option<u8>; LANES],
    /// The lanes that the row and bank masks let through.
    enabled: u64,
    /// Whether a lane with no active source reads 0. Otherwise it does not take part.
    reads_zero: bool,
}

impl Dpp {
    pub(super) fn decode(words: Words) -> Result<Self, Undecodable> {
        let (control, banks, rows) = (words.field(40, 9) as usize, words.field(56, 4), words.field(60, 4));
        let (mut sources, mut enabled) = ([None; LANES], 0);
        for (lane, source) in sources.iter_mut().enumerate() {
            *source = source_of(lane, control)?.map(|lane| lane as u8);
            enabled |= u64::from(rows >> (lane / ROW) & banks >> (lane % ROW / 4) & 1) << lane;
        }
        Ok(Self { sources, enabled, reads_zero: words.flag(51) })
    }

    /// Fills `into`, and gives the lanes that may take part.
    pub(super) fn exchange(&self, from: &Lanes, exec: u64, into: &mut Lanes) -> u64 {
        let mut served = 0;
        for (lane, source) in self.sources.iter().enumerate() {
            let source = source.filter(|source| exec >> source & 1 == 1);
            into[lane] = source.map_or(0, |source| from[usize::from(source)]);
            served |= u64::from(source.is_some() || self.reads_zero) << lane;
        }
        served & self.enabled
    }
}

fn source_of(lane: usize, control: usize) -> Result<Option<usize>, Undecodable> {
    let (row, column, count) = (lane / ROW * ROW, lane % ROW, control % ROW);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < ROW).then(|| lane + count),
        0x111..=0x11f => (column >= count).then(|| lane - count),
        0x121..=0x12f => Some(row + (column + ROW - count) % ROW),
        0x130 => (lane + 1 < LANES).then(|| lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + count),
        _ => return Err(format!("the DPP control {control:#x}")),
    })
}
