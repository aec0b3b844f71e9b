//! Global memory, with a cache of the regions that the device has granted.

use std::cell::Cell;

use super::checked_bytes::CheckedBytes;
use super::device::{Device, Region};
use crate::exec::access::Access;
use crate::exec::fault::Cause;

/// The device's memory during one call of a [`Dispatch`](crate::Dispatch).
pub(crate) struct GlobalMemory<'a> {
    device: &'a mut dyn Device,
    /// For each kind of access, the regions last asked for.
    recent: [[Region; RECENT]; 3],
    /// How many have been asked for, which tells which one to replace next.
    asked: [usize; 3],
}

const RECENT: usize = 16;

/// Where among the recent regions an instruction last found its own. Most find it there again.
#[derive(Default)]
pub(crate) struct RegionHint(Cell<u8>);

impl RegionHint {
    /// The byte there is always a place among the recent regions.
    pub(crate) fn as_ptr(&self) -> *const u8 {
        self.0.as_ptr()
    }
}

impl<'a> GlobalMemory<'a> {
    /// Where the regions for a kind of access are, in bytes from [`recent`](Self::recent).
    pub(crate) fn offset_of_recent(access: Access) -> usize {
        access as usize * size_of::<[Region; RECENT]>()
    }

    #[inline(always)]
    pub(crate) fn recent(&self) -> *const Region {
        (&raw const self.recent).cast()
    }

    pub(crate) fn new(device: &'a mut dyn Device) -> Self {
        Self { device, recent: [[Region::EMPTY; _]; _], asked: [0; _] }
    }

    #[inline(always)]
    pub(crate) fn bytes(
        &mut self,
        address: u64,
        bytes: u32,
        access: Access,
        hint: &RegionHint,
    ) -> Result<CheckedBytes<'_>, Cause> {
        let Some((region, offset)) = self.find(address, bytes, access, hint) else {
            return Err(Cause::Memory { address, bytes, access });
        };
        // SAFETY: the region holds the bytes, and allows the access for as long as `self` lives.
        Ok(unsafe { CheckedBytes::new(region.host.wrapping_add(offset as usize), bytes, access) })
    }

    /// The region that holds all the bytes, and their offset in it.
    #[inline(always)]
    pub(super) fn find(
        &mut self,
        address: u64,
        bytes: u32,
        access: Access,
        hint: &RegionHint,
    ) -> Option<(Region, u64)> {
        let mut region = self.recent[access as usize][usize::from(hint.0.get()) % RECENT];
        if !region.holds(address, bytes) {
            let position = self.look_up(address, bytes, access)?;
            hint.0.set(position as u8);
            region = self.recent[access as usize][position % RECENT];
        }
        Some((region, address.wrapping_sub(region.start)))
    }

    /// Where the region that holds all the bytes is among the recent ones.
    #[inline(never)]
    fn look_up(&mut self, address: u64, bytes: u32, access: Access) -> Option<usize> {
        let (recent, asked) = (&mut self.recent[access as usize], &mut self.asked[access as usize]);
        recent.iter().position(|region| region.holds(address, bytes)).or_else(|| {
            let position = *asked % RECENT;
            recent[position] =
                self.device.region(address, access).filter(|region| region.holds(address, bytes))?;
            *asked += 1;
            Some(position)
        })
    }

    #[inline(never)]
    pub(crate) fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Cause> {
        let bytes = self.bytes(address, size_of_val(words) as u32, Access::Read, &RegionHint::default())?;
        for (index, word) in words.iter_mut().enumerate() {
            *word = bytes.word(index as u32);
        }
        Ok(())
    }
}
