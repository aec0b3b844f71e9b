//! Calls, traps and the hardware's own registers.

use super::exit::jump;
use super::{Number, Operand, Outcome, Routine, Row, Semantics, Table};
use crate::execute::wave::{LDS_APERTURE, M0, Mode, SCRATCH_APERTURE, Wave};
use crate::execute::{Cause, Stop};
use crate::instruction::Executed;

/// They concern timing, caches and profiling. Every instruction here is complete before the next begins.
pub(super) static HINTS: Table = rows! { wave;
    0 s_nop() = ();
    3 s_wakeup() = ();
    12 s_waitcnt() = ();
    15 s_setprio() = ();
    19 s_icache_inv() = ();
    20 s_incperflevel() = ();
    21 s_decperflevel() = ();
    22 s_ttracedata() = ();
};

pub(super) static SOPP: Table = rows! { wave;
    16 s_sendmsg(message: u16) = send(message);
    18 s_trap(id: u16) = trap(id);
    // No debugger is attached.
    23 s_cbranch_cdbgsys() = ();
    24 s_cbranch_cdbguser() = ();
    25 s_cbranch_cdbgsys_or_user() = ();
    26 s_cbranch_cdbgsys_and_user() = ();
    28 s_set_gpr_idx_off() = wave.mode.0 &= !Mode::INDEXING;
    29 s_set_gpr_idx_mode(operands: u32) = index(wave.scalar(M0), operands, wave);
};

pub(super) static SOP1: Table = rows! { wave;
    28 s_getpc_b64() = wave.pc;
    29 s_setpc_b64(address: u64) = wave.pc = address;
    30 s_swappc_b64(address: u64) = std::mem::replace(&mut wave.pc, address);
    50 s_set_gpr_idx_idx(offset: u32) = index(offset, wave.scalar(M0) >> 12, wave);
};

pub(super) static SOPC: Table = rows! { wave;
    17 s_set_gpr_idx_on(offset: u32, operands: Number) = {
        wave.mode.0 |= Mode::INDEXING;
        index(offset, operands.0, wave)
    };
};

pub(super) static SOPK: Table = rows! { wave;
    17 s_getreg_b32(field: u16) = Field::from(field).get(wave);
    18 s_setreg_b32(field: u16, value: u32) = Field::from(field).set(value, wave);
    20 s_setreg_imm32_b32(field: u16, value: u32) = Field::from(field).set(value, wave);
    21 s_call_b64(words: i32) = {
        let next = wave.pc;
        jump(4 * words, wave);
        next
    };
};

/// An interrupt follows a change to a signal, which the caller finds in memory.
fn send(message: u16) -> Executed {
    const INTERRUPT: u16 = 1;
    match message & 0xf {
        INTERRUPT => Ok(()),
        other => Err(Stop::unsupported(format_args!("message {other}"))),
    }
}

fn trap(id: u16) -> Executed {
    const FOR_A_DEBUGGER: u16 = 3;
    if id & 0xff == FOR_A_DEBUGGER { Ok(()) } else { Err(Cause::Trap.into()) }
}

/// M0 holds the offset that is added to register numbers, and a bit for each operand that gets it.
fn index(offset: u32, operands: u32, wave: &mut Wave) {
    wave.set_scalar(M0, wave.scalar(M0) & !0xf0ff | (operands & 0xf) << 12 | offset & 0xff);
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
    const PLACE: u16 = 4;
    const APERTURES: u16 = 15;
    const DIE: u16 = 20;

    fn get(self, wave: &Wave) -> Result<u32, Box<Stop>> {
        let whole = match self.register {
            Self::MODE => wave.mode.0,
            Self::APERTURES => LDS_APERTURE | SCRATCH_APERTURE >> 16,
            // Every wavefront claims the first compute unit.
            Self::PLACE | Self::DIE => 0,
            other => return Err(Stop::unsupported(format_args!("hardware register {other}"))),
        };
        Ok(whole >> self.first & self.mask)
    }

    fn set(self, value: u32, wave: &mut Wave) -> Result<(), Box<Stop>> {
        match self.register {
            Self::MODE => {
                wave.mode.0 = wave.mode.0 & !(self.mask << self.first) | (value & self.mask) << self.first
            }
            Self::TRAP_STATUS => {}
            other => return Err(Stop::unsupported(format_args!("hardware register {other}"))),
        }
        wave.mode.unsupported().map_or(Ok(()), |what| Err(Stop::unsupported(what)))
    }
}
