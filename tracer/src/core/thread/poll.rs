//! A call that its thread keeps repeating.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};

use super::frame::Frame;

/// What the rounds of a polling loop have in common. They are outermost calls, and all use one frame.
#[repr(C)]
pub(crate) struct Poll {
    pub(crate) frame: Frame,
    /// The id of the next round. If the thread's next is another, it has begun something else, or a round is in progress.
    pub(crate) next_id: u64,
    pub(crate) result: u64,
    /// The thread's pointer to its innermost frame.
    pub(super) innermost: NonNull<AtomicPtr<Frame>>,
}

impl Poll {
    /// Leaves the frame of a round that has been recorded as a repeat.
    #[inline(always)]
    pub(crate) fn end_round(&mut self) {
        self.next_id += 1;
        // SAFETY: a poll stays on its thread, which is alive.
        unsafe { self.innermost.as_ref() }.store(ptr::null_mut(), Ordering::Release);
    }
}
