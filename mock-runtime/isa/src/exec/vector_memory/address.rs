//! How each lane's address is made from registers.

use crate::decode::Sgpr;
use crate::exec::access::AddressSpace;
use crate::exec::bits::join;
use crate::exec::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::exec::registers::{Aligned, Register, VectorFile};
use crate::exec::wave::Wave;
use crate::lanes::{LANES, LaneMask, Lanes};

/// The memory that an instruction's addresses refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Fixed(AddressSpace),
    /// Each address tells by its high half.
    Flat,
}

impl Space {
    #[inline(always)]
    pub(super) fn of(self, address: u64) -> AddressSpace {
        match (self, (address >> 32) as u32) {
            (Self::Fixed(space), _) => space,
            (Self::Flat, LDS_APERTURE) => AddressSpace::Lds,
            (Self::Flat, SCRATCH_APERTURE) => AddressSpace::Scratch,
            (Self::Flat, _) => AddressSpace::Global,
        }
    }
}

/// A lane's address is the sum of a pair of scalar registers, an offset, and the lane's value in two vector registers.
/// In LDS and scratch memory it is the low half of that sum.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) space: Space,
    pub(super) base: Sgpr,
    pub(super) offset: i64,
    pub(super) low: Option<Register>,
    pub(super) high: Option<Register>,
    /// The mask of the lanes that take part.
    pub(super) lanes: Sgpr,
}

/// The lanes that take part in an access, and their addresses.
pub(super) struct LaneAddresses {
    pub(super) space: Space,
    pub(super) lanes: LaneMask,
    pub(super) addresses: [u64; LANES],
}

impl Address {
    /// The part that all lanes share.
    #[inline(always)]
    pub(super) fn shared_part(&self, wave: &Wave) -> u64 {
        wave.pair(self.base).wrapping_add_signed(self.offset)
    }

    #[inline(never)]
    pub(super) fn of_each_lane(&self, wave: &Wave) -> LaneAddresses {
        let (low, high) = (or_zeros(self.low, &wave.vectors), or_zeros(self.high, &wave.vectors));
        let mut addresses = [self.shared_part(wave); LANES];
        for (lane, address) in addresses.iter_mut().enumerate() {
            *address = address.wrapping_add(join(low[lane], high[lane]));
        }
        LaneAddresses { space: self.space, lanes: wave.lane_mask(self.lanes), addresses }
    }
}

#[inline(always)]
pub(super) fn or_zeros(register: Option<Register>, vectors: &VectorFile) -> &Lanes {
    static ZEROS: Aligned<Lanes> = Aligned([0; LANES]);
    match register {
        Some(register) => vectors.get(register),
        None => &ZEROS.0,
    }
}
