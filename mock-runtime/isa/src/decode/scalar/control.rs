//! The SOPP instructions that steer a wavefront: branches, barriers, waits and the end of the program.

use crate::decode::encoding::{Decoded, Row, Words};
use crate::decode::operand::Condition::{self, ExecIsZero, Scc, VccIsZero};

/// What an instruction does to the flow of a wavefront. An offset counts bytes from the next instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Control {
    /// `s_endpgm`.
    End,
    /// `s_branch`.
    Jump { offset: i32 },
    /// `s_cbranch_*`, which is taken if the condition's value is `when`.
    Branch { condition: Condition, when: bool, offset: i32 },
    /// `s_barrier`.
    Barrier,
    /// `s_sleep`.
    Sleep,
    /// `s_waitcnt`.
    Wait(WaitCounts),
    /// It concerns only timing, the instruction cache or profiling.
    Hint,
}

/// How many operations of each kind may still be outstanding after an `s_waitcnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitCounts {
    /// `vmcnt`, at most 63: vector memory.
    pub vm: u8,
    /// `expcnt`, at most 7: exports.
    pub exp: u8,
    /// `lgkmcnt`, at most 15: LDS, scalar memory and messages.
    pub lgkm: u8,
}

type FromWords = fn(Words) -> Control;

static ROWS: &[Row<FromWords>] = &[
    Row::new(0, "s_nop", hint),
    Row::new(1, "s_endpgm", |_| Control::End),
    Row::new(2, "s_branch", |words| Control::Jump { offset: offset(words) }),
    Row::new(3, "s_wakeup", hint),
    Row::new(4, "s_cbranch_scc0", |words| branch(Scc, false, words)),
    Row::new(5, "s_cbranch_scc1", |words| branch(Scc, true, words)),
    Row::new(6, "s_cbranch_vccz", |words| branch(VccIsZero, true, words)),
    Row::new(7, "s_cbranch_vccnz", |words| branch(VccIsZero, false, words)),
    Row::new(8, "s_cbranch_execz", |words| branch(ExecIsZero, true, words)),
    Row::new(9, "s_cbranch_execnz", |words| branch(ExecIsZero, false, words)),
    Row::new(10, "s_barrier", |_| Control::Barrier),
    Row::new(12, "s_waitcnt", wait),
    Row::new(14, "s_sleep", |_| Control::Sleep),
    Row::new(15, "s_setprio", hint),
    Row::new(19, "s_icache_inv", hint),
    Row::new(20, "s_incperflevel", hint),
    Row::new(21, "s_decperflevel", hint),
    Row::new(22, "s_ttracedata", hint),
];

/// `None` for any other scalar instruction.
#[inline(never)]
pub(in crate::decode) fn decode(words: Words) -> Option<Decoded<Control>> {
    let is_sopp = words.field(23, 7) == 0x7f;
    let row = words.find(ROWS, words.field(16, 7)).filter(|_| is_sopp)?;
    Some(Decoded { mnemonic: row.mnemonic, size: 4, operation: (row.details)(words) })
}

fn offset(words: Words) -> i32 {
    4 * words.signed(0, 16)
}

fn branch(condition: Condition, when: bool, words: Words) -> Control {
    Control::Branch { condition, when, offset: offset(words) }
}

fn wait(words: Words) -> Control {
    let vm = words.field(14, 2) << 4 | words.field(0, 4);
    Control::Wait(WaitCounts { vm: vm as u8, exp: words.field(4, 3) as u8, lgkm: words.field(8, 4) as u8 })
}

fn hint(_: Words) -> Control {
    Control::Hint
}
