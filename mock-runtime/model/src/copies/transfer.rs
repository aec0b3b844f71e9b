//! The bytes that a copy moves: one row, or a rectangle of rows and slices.

use hsalab_formats::truth::Digest;

use crate::costs::Route;
use crate::host_memory::HostMemory;
use crate::packet::digest;
use crate::platform::memory::Memory;
use crate::platform::{Agent, Platform};

/// One side of a copy.
#[derive(Clone, Copy)]
pub struct Side {
    /// The agent that the program named. It decides which engine copies, and need not own the memory.
    pub agent: Agent,
    /// The first byte, as agents see it.
    pub address: usize,
    /// The distance between rows, and between slices.
    pub strides: [usize; 2],
}

/// The bytes to move. A linear copy is one row.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub source: Side,
    pub destination: Side,
    /// Bytes in a row, rows in a slice, and slices. Only a broadcast can have rows of no bytes.
    pub shape: [usize; 3],
}

/// What happens to the two sides of a transfer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CopyMode {
    Copy,
    /// They exchange their bytes.
    Swap,
}

/// A side of a copy that does not lie within its memory.
pub(crate) struct Overrun {
    pub(crate) address: usize,
    pub(crate) extent: usize,
}

impl Transfer {
    pub fn bytes(&self) -> u64 {
        self.shape.iter().fold(1, |bytes, &size| bytes.saturating_mul(size as u64))
    }

    /// Tells the ground truth whether what ran is what was submitted.
    pub(super) fn digest(&self) -> Digest {
        digest::of(([&self.source, &self.destination].map(|side| (side.address, side.strides)), &self.shape))
    }

    /// Moves the bytes, unless a side overruns the runtime's memory or lies in memory that has been freed.
    pub(super) fn run(&self, mode: CopyMode, blocks: &Memory, host: &impl HostMemory) -> Result<(), Overrun> {
        let Self { source, destination, shape: [width, rows, slices] } = *self;
        let host_address = |side: &Side| {
            let extent = side.extent(&self.shape);
            blocks.host_address(side.address, extent).ok_or(Overrun { address: side.address, extent })
        };
        let (from, to) = (host_address(&source)?, host_address(&destination)?);
        for (slice, row) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
            let (from, to) = (from + source.offset(row, slice), to + destination.offset(row, slice));
            match mode {
                CopyMode::Copy => host.copy(from, to, width),
                CopyMode::Swap => host.swap(from, to, width),
            }
        }
        Ok(())
    }

    /// The agents that own the source and the destination. Memory that the runtime does not know is the named agent's.
    pub(super) fn ends(&self, platform: &Platform) -> [Agent; 2] {
        [self.source, self.destination].map(|side| match platform.memory.block(side.address) {
            Some(block) if block.is_locked() => platform.agents()[0],
            Some(block) => block.pool.owner,
            None => side.agent,
        })
    }

    pub(super) fn route(&self, platform: &Platform) -> Route {
        let [source, destination] = self.ends(platform);
        match (source.is_gpu(), destination.is_gpu()) {
            (false, false) => Route::WithinHost,
            (true, true) if source.node == destination.node => Route::WithinDevice,
            (true, true) => Route::BetweenDevices,
            _ => Route::HostAndDevice,
        }
    }
}

impl Side {
    /// The distance from its first byte to the end of its last.
    pub(crate) fn extent(&self, &[width, rows, slices]: &[usize; 3]) -> usize {
        self.offset(rows - 1, slices - 1).saturating_add(width)
    }

    pub(crate) fn offset(&self, row: usize, slice: usize) -> usize {
        row.saturating_mul(self.strides[0]).saturating_add(slice.saturating_mul(self.strides[1]))
    }
}
