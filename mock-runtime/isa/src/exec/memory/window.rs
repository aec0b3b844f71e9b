//! Checks the bounds of all lanes' addresses at once, when they lie in one piece of memory, and recognises patterns in
//! them that allow copying whole vectors. That is what makes loads and stores quick.

use std::marker::PhantomData;

use super::global::{GlobalMemory, RegionHint};
use super::scattered::Scattered;
use crate::exec::access::Access;
use crate::exec::registers::Aligned;
use crate::exec::simd::Vectors;
use crate::lanes::{ALL_LANES, LANES, LaneMask, Lanes, first_lane};

/// Each lane's offset in an array of words.
static CONSECUTIVE: Aligned<Lanes> = {
    let (mut offsets, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        offsets[lane] = 4 * lane as u32;
        lane += 1;
    }
    Aligned(offsets)
};

/// How many bytes after its own words a wavefront asks the host to fetch those of a later one.
pub(crate) const PREFETCH_DISTANCE: usize = 8 * size_of::<Lanes>();

/// How many lanes make a row.
const ROW: usize = 16;

/// A piece of memory, and the values of an address register that point into it.
pub(crate) struct Window<'a> {
    start: *mut u8,
    /// The value that points at the start.
    origin: u32,
    /// The greatest offset at which `bytes` still fit.
    last: u32,
    /// How far each lane's own window is from the one before, or 0 if they share one.
    stride: u32,
    bytes: u32,
    access: Access,
    borrow: PhantomData<&'a mut [u8]>,
}

impl GlobalMemory<'_> {
    /// The window around an address, for which the register has this value.
    #[inline(always)]
    pub(crate) fn window(
        &mut self,
        (address, value): (u64, u32),
        bytes: u32,
        access: Access,
        hint: &RegionHint,
    ) -> Option<Window<'_>> {
        let (region, offset) = self.find(address, bytes, access, hint)?;
        // The window ends where the register's value would wrap.
        let below = offset.min(value.into()) as u32;
        let above = (region.size - offset - u64::from(bytes)).min((u32::MAX - value).into()) as u32;
        let (start, origin, last) =
            (region.host.wrapping_add(offset as usize - below as usize), value - below, below + above);
        Some(Window { start, origin, last, stride: 0, bytes, access, borrow: PhantomData })
    }
}

impl<'a> Window<'a> {
    /// All of `memory`, where an offset is the register's value plus `base`.
    #[inline(always)]
    pub(crate) fn shared(memory: &'a mut [u8], base: u32, bytes: u32) -> Option<Self> {
        let last = u32::try_from(memory.len()).ok()?.checked_sub(bytes)?;
        let (start, origin) = (memory.as_mut_ptr(), base.wrapping_neg());
        Some(Self { start, origin, last, stride: 0, bytes, access: Access::Write, borrow: PhantomData })
    }

    /// As [`shared`](Self::shared), with an equal part of `memory` for each lane.
    #[inline(always)]
    pub(crate) fn private(memory: &'a mut [u8], base: u32, bytes: u32) -> Option<Self> {
        let stride = (memory.len() / LANES) as u32;
        Some(Self { last: stride.checked_sub(bytes)?, stride, ..Self::shared(memory, base, bytes)? })
    }

    /// `None` unless the `active` lanes address consecutive words in the window, lane by lane.
    #[inline(always)]
    pub(crate) fn contiguous<V: Vectors>(
        &self,
        simd: V,
        register: &Lanes,
        active: LaneMask,
    ) -> Option<Contiguous<'_>> {
        let (first, last) = (first_lane(active) as u32, active.checked_ilog2()?);
        let value = register[first as usize];
        let offset = value.wrapping_sub(self.origin);
        let fits = u64::from(offset) + u64::from(4 * (last - first)) <= self.last.into();
        // A look at the last lane turns most other patterns away at once.
        let may_be = register[last as usize].wrapping_sub(value) == 4 * (last - first);
        if self.bytes != 4 || self.stride != 0 || !fits || !may_be {
            return None;
        }
        let origin = simd.splat(value.wrapping_sub(4 * first));
        let deviates = simd.exceeds(
            #[inline(always)]
            |at| simd.subtract(simd.subtract(simd.load(register, at), simd.load(&CONSECUTIVE.0, at)), origin),
            0,
            active,
        );
        let start = self.start.wrapping_add(offset as usize).wrapping_sub(4 * first as usize);
        (!deviates).then_some(Contiguous { start, active, access: self.access, borrow: PhantomData })
    }

    /// `None` unless all lanes have words in the window, and those of each row are the same one or consecutive ones. In a
    /// workgroup of two dimensions they mostly are.
    #[inline(always)]
    pub(crate) fn rows<V: Vectors>(&self, simd: V, register: &Lanes) -> Option<Rows<'_>> {
        // The first row tells which of the two all must be.
        if register[0] == register[1] {
            self.rows_of::<V, false>(simd, register)
        } else {
            self.rows_of::<V, true>(simd, register)
        }
    }

    #[inline(always)]
    fn rows_of<V: Vectors, const IS_CONSECUTIVE: bool>(&self, simd: V, register: &Lanes) -> Option<Rows<'_>> {
        let reach = if IS_CONSECUTIVE { 4 * (ROW as u32 - 1) } else { 0 };
        let last = self.last.checked_sub(reach).filter(|_| self.bytes == 4 && self.stride == 0)?;
        let (mut deviation, mut starts) = (simd.splat(0), [self.start; LANES / ROW]);
        for (row, start) in starts.iter_mut().enumerate() {
            let offset =
                Some(register[row * ROW].wrapping_sub(self.origin)).filter(|&offset| offset <= last)?;
            *start = start.wrapping_add(offset as usize);
            for at in (0..ROW / V::WIDTH).map(|part| part * V::WIDTH) {
                let mut distances =
                    simd.subtract(simd.load(register, row * ROW + at), simd.splat(register[row * ROW]));
                if IS_CONSECUTIVE {
                    distances = simd.subtract(distances, simd.load(&CONSECUTIVE.0, at));
                }
                deviation = simd.greater(deviation, distances);
            }
        }
        let rows = Rows { starts, is_consecutive: IS_CONSECUTIVE, borrow: PhantomData };
        (simd.is_above(deviation, simd.splat(0)) == 0).then_some(rows)
    }

    /// `None` unless the accesses of all `active` lanes lie in the window.
    #[inline(always)]
    pub(crate) fn scattered<V: Vectors>(
        self,
        simd: V,
        register: &Lanes,
        active: LaneMask,
        offsets: &'a mut Lanes,
    ) -> Option<Scattered<'a>> {
        if active == 0 || !simd.all_within(register, self.origin, self.last, active) {
            return None;
        }
        for first in simd.parts() {
            simd.store(offsets, first, simd.subtract(simd.load(register, first), simd.splat(self.origin)));
        }
        if self.stride != 0 {
            (0..)
                .zip(&mut *offsets)
                .for_each(|(lane, offset)| *offset = offset.wrapping_add(lane * self.stride));
        }
        // SAFETY: the offset of each active lane has been checked.
        Some(unsafe { Scattered::new(self.start, offsets, active, self.bytes, self.access) })
    }
}

/// A word for each lane, one after another. Those of the active lanes allow the access.
pub(crate) struct Contiguous<'a> {
    start: *mut u8,
    active: LaneMask,
    access: Access,
    borrow: PhantomData<&'a mut [u8]>,
}

impl Contiguous<'_> {
    /// Asks for the words that a later wavefront will probably want. The host's own prefetching stops at each page.
    #[inline(always)]
    pub(crate) fn prefetch_next<V: Vectors>(&self, simd: V) {
        for line in 0..size_of::<Lanes>() / 64 {
            simd.prefetch(self.start.wrapping_add(PREFETCH_DISTANCE + 64 * line));
        }
    }

    #[inline(always)]
    pub(crate) fn load<V: Vectors>(&self, simd: V, register: &mut Lanes) {
        if self.active == ALL_LANES {
            // SAFETY: all lanes' words can be read.
            return *register = unsafe { self.start.cast::<Lanes>().read_unaligned() };
        }
        for first in simd.parts() {
            let (bits, from) = (self.active >> first, self.start.wrapping_add(4 * first));
            // SAFETY: the active lanes' words can be read.
            let words = unsafe { simd.read_where(bits, from, simd.load(register, first)) };
            simd.store(register, first, words);
        }
    }

    #[inline(always)]
    pub(crate) fn store<V: Vectors>(&self, simd: V, register: &Lanes) {
        assert!(self.access != Access::Read);
        if self.active == ALL_LANES {
            // SAFETY: all lanes' words can be written.
            return unsafe { self.start.cast::<Lanes>().write_unaligned(*register) };
        }
        for first in simd.parts() {
            let (bits, to) = (self.active >> first, self.start.wrapping_add(4 * first));
            // SAFETY: the active lanes' words can be written.
            unsafe { simd.write_where(bits, to, simd.load(register, first)) }
        }
    }
}

/// For each row of lanes, one word that can be read, or one for each of its lanes.
pub(crate) struct Rows<'a> {
    starts: [*mut u8; LANES / ROW],
    pub(crate) is_consecutive: bool,
    borrow: PhantomData<&'a [u8]>,
}

impl Rows<'_> {
    #[inline(always)]
    pub(crate) fn load(&self, register: &mut Lanes) {
        let rows: &mut [[u32; ROW]] = register.as_chunks_mut().0;
        if self.is_consecutive {
            for (index, row) in rows.iter_mut().enumerate() {
                // SAFETY: the row has a word for each lane.
                *row = unsafe { self.starts[index].cast::<[u32; ROW]>().read_unaligned() };
            }
        } else {
            for (index, row) in rows.iter_mut().enumerate() {
                // SAFETY: the row has one word.
                *row = [unsafe { self.starts[index].cast::<u32>().read_unaligned() }; ROW];
            }
        }
    }
}
