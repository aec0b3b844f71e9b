//! The memory that a kernel reaches.

mod spread;

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub(crate) use self::spread::{Spread, Window};
use super::Cause;

/// What is done to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Access {
    Read,
    Write,
    Atomic,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic operation",
        })
    }
}

/// The GPU's page tables.
pub trait Device {
    /// The memory around an address, if a kernel may access it in this way.
    fn region(&mut self, address: u64, access: Access) -> Option<Region>;
}

/// A range of a GPU's addresses, and the host's memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    start: u64,
    size: u64,
    host: *mut u8,
}

impl Region {
    const EMPTY: Self = Self { start: 0, size: 0, host: std::ptr::null_mut() };

    /// The `size` bytes at `host`, which a kernel sees at `start`.
    ///
    /// # Safety
    /// They must allow the access that was asked for, until the call of [`Dispatch`](super::Dispatch) that
    /// asked returns.
    pub unsafe fn new(start: u64, size: u64, host: *mut u8) -> Self {
        Self { start, size, host }
    }

    #[inline(always)]
    fn holds(&self, address: u64, bytes: u32) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.size && u64::from(bytes) <= self.size - offset
    }
}

/// The device's memory during one call of a [`Dispatch`](super::Dispatch).
pub(crate) struct Global<'a> {
    device: &'a mut dyn Device,
    /// For each kind of access, the regions last asked for.
    recent: [[Region; RECENT]; 3],
    /// How many have been asked for, which tells the next to be replaced.
    asked: [usize; 3],
}

const RECENT: usize = 16;

/// Where among the recent regions an instruction last found its own. Most find it there again.
#[derive(Default)]
pub(crate) struct Hint(Cell<u8>);

impl<'a> Global<'a> {
    pub(crate) fn new(device: &'a mut dyn Device) -> Self {
        Self { device, recent: [[Region::EMPTY; _]; _], asked: [0; _] }
    }

    #[inline(always)]
    pub(crate) fn place(
        &mut self,
        address: u64,
        bytes: u32,
        access: Access,
        hint: &Hint,
    ) -> Result<Place<'_>, Cause> {
        match self.find(address, bytes, access, hint) {
            Some((region, offset)) => Ok(Place {
                start: region.host.wrapping_add(offset as usize),
                bytes,
                access,
                borrow: PhantomData,
            }),
            None => Err(Cause::Memory { address, bytes, access }),
        }
    }

    /// The region that holds all the bytes, and their offset in it.
    #[inline(always)]
    fn find(&mut self, address: u64, bytes: u32, access: Access, hint: &Hint) -> Option<(Region, u64)> {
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

    pub(crate) fn read_words(&mut self, address: u64, words: &mut [u32]) -> Result<(), Cause> {
        let place = self.place(address, size_of_val(words) as u32, Access::Read, &Hint::default())?;
        (0..).zip(words).for_each(|(index, word)| *word = place.word(index));
        Ok(())
    }
}

/// A few bytes that may be accessed. The host's threads may be at them too, so no reference is ever made.
pub(crate) struct Place<'a> {
    start: *mut u8,
    bytes: u32,
    access: Access,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Place<'a> {
    /// A part of LDS or of scratch memory.
    #[inline(always)]
    pub(crate) fn within(memory: &'a mut [u8], offset: u32, bytes: u32) -> Option<Self> {
        let start = memory.get_mut(offset as usize..)?.get_mut(..bytes as usize)?.as_mut_ptr();
        Some(Self { start, bytes, access: Access::Write, borrow: PhantomData })
    }

    #[inline(always)]
    pub(crate) fn word(&self, index: u32) -> u32 {
        u32::from_le_bytes(self.read(index * 4))
    }

    #[inline(always)]
    pub(crate) fn read<const N: usize>(&self, offset: u32) -> [u8; N] {
        assert!(offset as usize + N <= self.bytes as usize);
        // SAFETY: the bytes lie in the place, and every place can be read.
        unsafe { self.start.add(offset as usize).cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    pub(crate) fn write<const N: usize>(&self, offset: u32, value: [u8; N]) {
        assert!(offset as usize + N <= self.bytes as usize && self.access != Access::Read);
        // SAFETY: the bytes lie in the place, which is writable.
        unsafe { self.start.add(offset as usize).cast::<[u8; N]>().write(value) }
    }

    /// Changes a place of 4 or 8 bytes atomically. Gives the old value, or `None` if the place is misaligned.
    pub(crate) fn update(&self, change: impl Fn(u64) -> u64) -> Option<u64> {
        assert!(matches!(self.bytes, 4 | 8) && self.access != Access::Read);
        if !self.start.addr().is_multiple_of(self.bytes as usize) {
            return None;
        }
        // SAFETY: the place is writable, and has the integer's size and alignment.
        unsafe {
            if self.bytes == 8 {
                AtomicU64::from_ptr(self.start.cast())
                    .fetch_update(SeqCst, SeqCst, |old| Some(change(old)))
                    .ok()
            } else {
                let change = |old: u32| Some(change(old.into()) as u32);
                AtomicU32::from_ptr(self.start.cast())
                    .fetch_update(SeqCst, SeqCst, change)
                    .ok()
                    .map(u64::from)
            }
        }
    }
}
