//! Where the value of each vector register is at some point of the code.

use super::assembler::Place;
use super::entry::SPARE_WORDS;
use crate::exec::registers::{Aligned, Register};
use crate::lanes::{LANES, Lanes};

/// The first of the four host registers that each slot has. Those from 16 on come first, since they need no clearing afterwards.
pub(super) const SLOTS: [u8; 6] = [24, 28, 0, 4, 8, 12];

#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    /// Each is newer than its copy in memory.
    pub(super) slots: [Option<Register>; SLOTS.len()],
    /// Whether any of the first 16 vector registers has been used.
    pub(super) needs_clearing: bool,
    /// Whether the mask registers have EXEC.
    pub(super) has_exec: bool,
    /// Where the active lanes have been found to address consecutive words.
    pub(super) consecutive: Option<AddressRegisters>,
    /// Each may keep its first word in the frame's spare word with the same index. None of them is in a slot.
    pub(super) linear: [Option<LinearRegister>; SPARE_WORDS],
}

/// The vector registers with the low and the high word of an address.
pub(super) type AddressRegisters = (Register, Option<Register>);

/// A value in all lanes that grows by `stride` from each to the next, and wraps. Indices and addresses mostly do.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    /// The word of lane 0: a constant, or one in memory.
    pub(super) first: Place,
    /// 0, or one for which there are [`multiples`].
    pub(super) stride: u32,
}

#[derive(Clone, Copy)]
pub(super) struct LinearRegister {
    pub(super) register: Register,
    pub(super) value: Linear,
    /// Whether the register's lanes in memory have the value too.
    pub(super) is_stored: bool,
}

impl Held {
    #[inline(never)]
    pub(super) fn slot_of(&self, register: Register) -> Option<usize> {
        self.slots.iter().position(|&held| held == Some(register))
    }

    /// Its index in `linear`, and what is there.
    #[inline(never)]
    pub(super) fn find_linear(&self, register: Register) -> Option<(usize, LinearRegister)> {
        for index in 0..SPARE_WORDS {
            if let Some(found) = self.linear[index]
                && found.register == register
            {
                return Some((index, found));
            }
        }
        None
    }

    /// Drops what is known of a register's value, because it is about to change.
    #[inline(never)]
    pub(super) fn forget(&mut self, register: Register) {
        self.consecutive.take_if(|&mut (low, high)| low == register || high == Some(register));
        if let Some((index, _)) = self.find_linear(register) {
            self.linear[index] = None;
        }
    }
}

/// The address of each lane's number times `stride`, if that is a power of two up to 16.
pub(super) fn multiples(stride: u64) -> Option<u64> {
    static TABLES: Aligned<[Lanes; 5]> = {
        let (mut tables, mut index) = ([[0; LANES]; 5], 0);
        while index < tables.len() * LANES {
            tables[index / LANES][index % LANES] = ((index % LANES) << (index / LANES)) as u32;
            index += 1;
        }
        Aligned(tables)
    };
    let table = TABLES.0.get(stride.trailing_zeros() as usize).filter(|_| stride.is_power_of_two())?;
    Some(table.as_ptr().expose_provenance() as u64)
}
