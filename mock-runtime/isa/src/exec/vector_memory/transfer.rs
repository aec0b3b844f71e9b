//! Moves one lane's data between its registers and bytes whose bounds have been checked.

use super::atomic;
use crate::decode::{Narrow, RegisterPart, Transfer, Width};
use crate::exec::access::Access;
use crate::exec::bits::join;
use crate::exec::memory::{CheckedBytes, RegionHint};
use crate::exec::registers::{Register, VectorFile};
use crate::exec::wave::Wave;
use crate::lanes::{LaneMask, lanes_of};

/// A [`Transfer`], with what its steps need of it worked out.
pub(super) struct LoweredTransfer {
    pub(super) decoded: Transfer,
    pub(super) bytes: u32,
    pub(super) access: Access,
    /// A load's destination, or else the register with the data.
    pub(super) register: Register,
    pub(super) hint: RegionHint,
    /// Whether a wavefront that repeats it may be waiting for a value to change.
    may_poll: bool,
}

/// What an atomic operation did.
pub(super) enum Update {
    Changed,
    Unchanged,
    Misaligned,
}

pub(super) fn access_of(transfer: Transfer) -> Access {
    match transfer {
        Transfer::Load { .. } => Access::Read,
        Transfer::Store { .. } => Access::Write,
        Transfer::Atomic { .. } => Access::Atomic,
    }
}

impl LoweredTransfer {
    pub(super) fn new(decoded: Transfer) -> Self {
        let (register, may_poll) = match decoded {
            Transfer::Load { destination, is_uncached, .. } => (destination, is_uncached),
            Transfer::Store { data, .. } => (data, false),
            Transfer::Atomic { operands, destination, .. } => (operands[0], destination.is_some()),
        };
        let (bytes, access, hint) = (decoded.bytes(), access_of(decoded), RegionHint::default());
        Self { decoded, bytes, access, register: register.into(), hint, may_poll }
    }

    /// Notes an access to memory that other wavefronts can see. A store always counts as a change.
    #[inline(always)]
    pub(super) fn note_activity(&self, has_changed: bool, wave: &mut Wave) {
        if has_changed || self.access == Access::Write {
            wave.note_write();
        } else if self.may_poll {
            wave.note_poll();
        }
    }

    #[inline(always)]
    fn load(&self, width: Width, lane: usize, bytes: CheckedBytes<'_>, vectors: &mut VectorFile) {
        match width {
            Width::Words(words) => {
                for index in 0..words {
                    vectors.get_mut(self.register.after(index))[lane] = bytes.word(index);
                }
            }
            Width::Narrow(narrow, part) => {
                let value = match narrow {
                    Narrow::U8 | Narrow::I8 => u8::from_le_bytes(bytes.read(0)).into(),
                    Narrow::U16 | Narrow::I16 => u16::from_le_bytes(bytes.read(0)).into(),
                };
                vectors.get_mut(self.register)[lane] = placed(value, narrow, part);
            }
        }
    }

    #[inline(always)]
    fn store(&self, width: Width, lane: usize, bytes: CheckedBytes<'_>, vectors: &VectorFile) {
        match width {
            Width::Words(words) => {
                for index in 0..words {
                    bytes.write(4 * index, vectors.get(self.register.after(index))[lane].to_le_bytes());
                }
            }
            Width::Narrow(narrow, part) => {
                let value =
                    vectors.get(self.register)[lane] >> if part == RegisterPart::High { 16 } else { 0 };
                match narrow {
                    Narrow::U8 | Narrow::I8 => bytes.write(0, [value as u8]),
                    Narrow::U16 | Narrow::I16 => bytes.write(0, (value as u16).to_le_bytes()),
                }
            }
        }
    }

    /// Does the transfer, of whatever kind, for one lane.
    #[inline(always)]
    pub(super) fn apply(&self, lane: usize, bytes: CheckedBytes<'_>, vectors: &mut VectorFile) -> Update {
        match self.decoded {
            Transfer::Load { width, .. } => {
                self.load(width, lane, bytes, vectors);
                Update::Unchanged
            }
            Transfer::Store { width, .. } => {
                self.store(width, lane, bytes, vectors);
                Update::Changed
            }
            Transfer::Atomic { operation, words, operands, destination } => {
                let value =
                    |first: Register| join(vectors.get(first)[lane], vectors.get(first.after(1))[lane]);
                let operands = [value(operands[0].into()), value(operands[1].into())];
                let change = |old| atomic::new_value(operation, words, old, operands);
                let Some(old) = bytes.update(change) else { return Update::Misaligned };
                if let Some(first) = destination.map(Register::from) {
                    for index in 0..words {
                        vectors.get_mut(first.after(index))[lane] = (old >> (32 * index)) as u32;
                    }
                }
                if change(old) == old { Update::Unchanged } else { Update::Changed }
            }
        }
    }

    /// Gives lanes what they would get if memory held zeros.
    #[inline(never)]
    pub(super) fn load_zeros(&self, lanes: LaneMask, wave: &mut Wave) {
        let (first, words) = match self.decoded {
            Transfer::Load { destination, .. } | Transfer::Atomic { destination: Some(destination), .. } => {
                (destination, self.bytes.div_ceil(4))
            }
            _ => return,
        };
        for index in 0..words {
            let register = wave.vector_mut(first.after(index).into());
            lanes_of(lanes).for_each(|lane| register[lane] = 0);
        }
    }
}

/// A register after a load into a part of it. With SRAM ECC a load writes whole registers, so the other half is zero.
#[inline(always)]
pub(super) fn placed(bits: u32, narrow: Narrow, part: RegisterPart) -> u32 {
    let value = match narrow {
        Narrow::I8 => bits as i8 as u32,
        Narrow::I16 => bits as i16 as u32,
        Narrow::U8 | Narrow::U16 => bits,
    };
    match part {
        RegisterPart::Whole => value,
        RegisterPart::Low => value & 0xffff,
        RegisterPart::High => value << 16,
    }
}
