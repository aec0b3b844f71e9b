//! The commonest ends of a block: branches, barriers and the end of the program. They are data and not steps, so that
//! the scheduler takes them without a call.

use super::operand::Condition::{self, ExecIsZero, Scc, VccIsZero};
use crate::execute::wave::Wave;
use crate::instruction::{Flow, Row, Words};

/// What comes after a block's steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exit(Way);

#[derive(Clone, Copy, Debug)]
enum Way {
    /// Wherever the last step has sent the wavefront.
    Onward,
    Yield(Flow),
    Jump(i32),
    /// By this many bytes, if the condition is as given.
    Branch(Condition, bool, i32),
}

/// Takes the distance that the instruction gives, in bytes.
type ToWay = fn(i32) -> Way;

static SOPP: &[Row<ToWay>] = &[
    Row::new(1, "s_endpgm", |_| Way::Yield(Flow::End)),
    Row::new(2, "s_branch", Way::Jump),
    Row::new(4, "s_cbranch_scc0", |bytes| Way::Branch(Scc, false, bytes)),
    Row::new(5, "s_cbranch_scc1", |bytes| Way::Branch(Scc, true, bytes)),
    Row::new(6, "s_cbranch_vccz", |bytes| Way::Branch(VccIsZero, true, bytes)),
    Row::new(7, "s_cbranch_vccnz", |bytes| Way::Branch(VccIsZero, false, bytes)),
    Row::new(8, "s_cbranch_execz", |bytes| Way::Branch(ExecIsZero, true, bytes)),
    Row::new(9, "s_cbranch_execnz", |bytes| Way::Branch(ExecIsZero, false, bytes)),
    Row::new(10, "s_barrier", |_| Way::Yield(Flow::Barrier)),
    Row::new(14, "s_sleep", |_| Way::Yield(Flow::Sleep)),
];

impl Exit {
    pub(crate) const ONWARD: Self = Self(Way::Onward);

    /// The name and the exit of a SOPP instruction, if it is one.
    pub(super) fn decode(words: Words) -> Option<(&'static str, Self)> {
        let row = words.find("SOPP", &[SOPP], words.field(16, 7)).ok()?;
        Some((row.name, Self((row.does)(4 * words.signed(0, 16)))))
    }

    /// Moves the wavefront on from the end of its block, and tells what it does next.
    #[inline(always)]
    pub(crate) fn take(&self, wave: &mut Wave) -> Flow {
        match self.0 {
            Way::Yield(flow) => return flow,
            Way::Branch(condition, wanted, bytes) if condition.holds(wave) == wanted => jump(bytes, wave),
            Way::Jump(bytes) => jump(bytes, wave),
            Way::Branch(..) | Way::Onward => {}
        }
        wave.flow
    }
}

#[inline(always)]
pub(super) fn jump(bytes: i32, wave: &mut Wave) {
    wave.pc = wave.pc.wrapping_add_signed(bytes.into());
}
