//! How a block ends. That is data and not a step, so that a wavefront takes it without a call.

use super::wave::{Flow, Wave};
use crate::decode::{Condition, Control};

#[derive(Clone, Copy, Debug)]
pub(super) enum Exit {
    /// Goes on from wherever the last step has left the program counter.
    Continue,
    Yield(Flow),
    /// By this many bytes.
    Jump(i32),
    /// By this many bytes, if the condition has this value.
    Branch(Condition, bool, i32),
}

impl Exit {
    /// `None` for waits and hints. They do nothing, since each instruction completes before the next begins.
    pub(super) fn of(control: Control) -> Option<Self> {
        Some(match control {
            Control::End => Self::Yield(Flow::End),
            Control::Barrier => Self::Yield(Flow::Barrier),
            Control::Sleep => Self::Yield(Flow::Sleep),
            Control::Jump { offset } => Self::Jump(offset),
            Control::Branch { condition, when, offset } => Self::Branch(condition, when, offset),
            Control::Wait(_) | Control::Hint => return None,
        })
    }

    /// Moves the wavefront on from the end of its block, and tells what it does next.
    #[inline(always)]
    pub(super) fn take(&self, wave: &mut Wave) -> Flow {
        match *self {
            Self::Yield(flow) => return flow,
            Self::Branch(condition, when, bytes) if wave.holds(condition) == when => wave.jump(bytes),
            Self::Jump(bytes) => wave.jump(bytes),
            Self::Branch(..) | Self::Continue => {}
        }
        wave.flow
    }
}
