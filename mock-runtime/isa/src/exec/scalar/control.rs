//! Calls, traps and the hardware's own registers. Each of these instructions ends its block.

use super::row::{RegisterNumber, Rows, rows};
use crate::decode::Sgpr;
use crate::exec::fault::{Cause, StepFault, StepResult};
use crate::exec::memory::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::exec::mode::Mode;
use crate::exec::wave::Wave;

pub(super) const ROWS: Rows = rows! { wave;
    s_sendmsg(message: u16) = send(message);
    s_trap(id: u16) = trap(id);
    // No debugger is attached.
    s_cbranch_cdbgsys() = ();
    s_cbranch_cdbguser() = ();
    s_cbranch_cdbgsys_or_user() = ();
    s_cbranch_cdbgsys_and_user() = ();
    s_set_gpr_idx_off() = wave.mode.0 &= !Mode::INDEXING;
    s_set_gpr_idx_mode(operands: u32) = set_indexing(wave.scalar(Sgpr::M0), operands, wave);

    s_getpc_b64() = wave.pc;
    s_setpc_b64(address: u64) = wave.pc = address;
    s_swappc_b64(address: u64) = std::mem::replace(&mut wave.pc, address);
    s_set_gpr_idx_idx(offset: u32) = set_indexing(offset, wave.scalar(Sgpr::M0) >> 12, wave);

    s_set_gpr_idx_on(offset: u32, operands: RegisterNumber) = {
        wave.mode.0 |= Mode::INDEXING;
        set_indexing(offset, operands.0, wave)
    };

    s_getreg_b32(field: u16) = Field::from(field).get(wave);
    s_setreg_b32(field: u16, value: u32) = Field::from(field).set(value, wave);
    s_setreg_imm32_b32(field: u16, value: u32) = Field::from(field).set(value, wave);
    s_call_b64(words: i32) = {
        let next = wave.pc;
        wave.jump(4 * words);
        next
    };
};

/// A kernel sends an interrupt after it has changed a signal. The runtime finds that change in memory.
fn send(message: u16) -> StepResult {
    const INTERRUPT: u16 = 1;
    match message & 0xf {
        INTERRUPT => Ok(()),
        other => Err(StepFault::unsupported(format_args!("message {other}"))),
    }
}

fn trap(id: u16) -> StepResult {
    const FOR_A_DEBUGGER: u16 = 3;
    if id & 0xff == FOR_A_DEBUGGER { Ok(()) } else { Err(Cause::Trap.into()) }
}

/// M0 holds the offset that is added to register numbers, and a bit for each operand that gets it.
fn set_indexing(offset: u32, operands: u32, wave: &mut Wave) {
    wave.set_scalar(Sgpr::M0, wave.scalar(Sgpr::M0) & !0xf0ff | (operands & 0xf) << 12 | offset & 0xff);
}

/// Some bits of a hardware register.
struct Field {
    register: u16,
    first: u16,
    mask: u32,
}

impl From<u16> for Field {
    fn from(code: u16) -> Self {
        Self { register: code & 0x3f, first: code >> 6 & 0x1f, mask: u32::MAX >> (31 - (code >> 11)) }
    }
}

impl Field {
    const MODE: u16 = 1;
    const TRAP_STATUS: u16 = 3;
    const HW_ID: u16 = 4;
    const APERTURES: u16 = 15;
    const XCC_ID: u16 = 20;

    fn get(self, wave: &Wave) -> Result<u32, Box<StepFault>> {
        let whole = match self.register {
            Self::MODE => wave.mode.0,
            Self::APERTURES => LDS_APERTURE | SCRATCH_APERTURE >> 16,
            Self::HW_ID => wave.place.hardware_id(wave.index),
            Self::XCC_ID => wave.place.die.into(),
            other => return Err(StepFault::unsupported(format_args!("hardware register {other}"))),
        };
        Ok(whole >> self.first & self.mask)
    }

    fn set(self, value: u32, wave: &mut Wave) -> Result<(), Box<StepFault>> {
        match self.register {
            Self::MODE => {
                wave.mode.0 = wave.mode.0 & !(self.mask << self.first) | (value & self.mask) << self.first
            }
            Self::TRAP_STATUS => {}
            other => return Err(StepFault::unsupported(format_args!("hardware register {other}"))),
        }
        wave.mode.unsupported().map_or(Ok(()), |what| Err(StepFault::unsupported(what)))
    }
}
