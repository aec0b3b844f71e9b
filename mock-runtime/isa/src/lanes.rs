//! The size of a wavefront, and the types that depend on it.

/// How many lanes a wavefront has.
pub const LANES: usize = 64;

/// A bit for each lane, with lane 0 in the lowest.
pub type LaneMask = u64;

pub(crate) const ALL_LANES: LaneMask = LaneMask::MAX >> (LaneMask::BITS as usize - LANES);

/// The contents of one vector register.
pub(crate) type Lanes = [u32; LANES];

/// The lowest lane in a mask, or lane 0 if it is empty.
#[inline(always)]
pub(crate) fn first_lane(mask: LaneMask) -> usize {
    (mask & ALL_LANES).trailing_zeros() as usize % LANES
}

/// The lanes in a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes_of(mask: LaneMask) -> impl Iterator<Item = usize> {
    LaneIterator(mask)
}

struct LaneIterator(LaneMask);

impl Iterator for LaneIterator {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = first_lane(self.0);
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
