//! Moves an operand between lanes, as the DPP modifier says.

use crate::decode::{Dpp, DppControl};
use crate::lanes::{LANES, LaneMask, Lanes};

const ROW: usize = 16;

/// A [`Dpp`], worked out for each lane.
pub(super) struct LaneMap {
    /// The lane that each reads, if it has one.
    sources: [Option<u8>; LANES],
    /// The lanes that the row and bank masks let through.
    enabled: LaneMask,
    reads_zero: bool,
}

impl LaneMap {
    pub(super) fn new(dpp: Dpp) -> Self {
        let (mut sources, mut enabled) = ([None; LANES], 0);
        for (lane, source) in sources.iter_mut().enumerate() {
            *source = source_of(lane, dpp.control).map(|lane| lane as u8);
            enabled |=
                LaneMask::from(dpp.row_mask >> (lane / ROW) & dpp.bank_mask >> (lane % ROW / 4) & 1) << lane;
        }
        Self { sources, enabled, reads_zero: dpp.reads_zero }
    }

    /// Gives each lane its source's word, and returns the lanes that may take part.
    #[inline(never)]
    pub(super) fn apply(&self, words: &mut Lanes, exec: LaneMask) -> LaneMask {
        let (before, mut served) = (*words, 0);
        for (lane, source) in self.sources.iter().enumerate() {
            let source = source.filter(|source| exec >> source & 1 == 1);
            words[lane] = source.map_or(0, |source| before[usize::from(source)]);
            served |= LaneMask::from(source.is_some() || self.reads_zero) << lane;
        }
        served & self.enabled
    }
}

#[inline(never)]
fn source_of(lane: usize, control: DppControl) -> Option<usize> {
    use DppControl::*;
    let (row, column) = (lane / ROW * ROW, lane % ROW);
    match control {
        QuadPermute(sources) => Some(lane & !3 | usize::from(sources) >> (2 * (lane & 3)) & 3),
        RowShiftLeft(count) => (column + usize::from(count) < ROW).then(|| lane + usize::from(count)),
        RowShiftRight(count) => column.checked_sub(count.into()).map(|column| row + column),
        RowRotateRight(count) => Some(row + (column + ROW - usize::from(count)) % ROW),
        WaveShiftLeft => (lane + 1 < LANES).then(|| lane + 1),
        WaveRotateLeft => Some((lane + 1) % LANES),
        WaveShiftRight => lane.checked_sub(1),
        WaveRotateRight => Some((lane + LANES - 1) % LANES),
        RowMirror => Some(lane ^ 15),
        RowHalfMirror => Some(lane ^ 7),
        RowBroadcast15 => row.checked_sub(1),
        RowBroadcast31 => (lane >= 32).then_some(31),
        RowNewBroadcast(column) => Some(row + usize::from(column)),
    }
}
