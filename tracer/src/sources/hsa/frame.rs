//! A traced HSA call in progress, and what becomes of one that never returns.

use std::cell::Cell;
use std::num::NonZeroU64;

use hsalab_os::long_jump;

use super::{RawCall, raw};
use crate::core::clock;
use crate::core::route::Route;
use crate::core::thread::{self, ThreadState};
use crate::sources::hip;
use crate::types::arguments::peek;
use crate::{CorrelationId, abi};

/// It lies on its thread's stack. The layout is fixed for [`Frame::peek`].
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) id: CorrelationId,
    pub(crate) parent: Option<CorrelationId>,
    /// A raw reading, or [`UNTIMED`](Self::UNTIMED).
    pub(super) start: Cell<u64>,
    enclosing: *const Frame,
    pub(crate) function: abi::Operation,
}

impl Frame {
    /// The start of a call that has no record coming.
    pub(crate) const UNTIMED: u64 = u64::MAX;

    #[inline(always)]
    pub(crate) fn new(local: &ThreadState, id: CorrelationId, function: abi::Operation) -> Self {
        Self {
            id,
            parent: local.parent(),
            start: Cell::new(Self::UNTIMED),
            enclosing: local.frame(),
            function,
        }
    }

    /// Makes it the thread's innermost. It must stay in place until it is left or abandoned.
    #[inline(always)]
    pub(crate) fn enter(&self, local: &ThreadState) {
        local.set_frame(self);
    }

    #[inline(always)]
    pub(crate) fn leave(&self, local: &ThreadState) {
        local.set_frame(self.enclosing);
    }

    /// Runs `forward`, and `on_leave` if that does not return. Only functions that programs jump out of pay for it.
    #[inline(always)]
    pub(super) fn watch(
        function: abi::Operation,
        on_leave: impl FnOnce(),
        forward: impl FnOnce() -> u64,
    ) -> u64 {
        if function.may_be_left() {
            long_jump::watch(on_leave, forward)
        } else {
            long_jump::watch_unwinding(on_leave, forward)
        }
    }

    /// Records the call as unwound, once, and leaves it.
    #[cold]
    #[inline(never)]
    pub(super) fn abandon(&self, local: &ThreadState) {
        let _closed = local.gate.close();
        let (start, function) = (self.start.get(), self.function.into());
        if start != Self::UNTIMED {
            let call = raw(self.id, self.parent, function, [start, clock::read()], 0);
            local.record_unwound(Route::of(function), call);
            self.start.set(Self::UNTIMED);
        }
        self.leave(local);
    }

    /// Copies a frame that another thread may be leaving. Gives its call if it is timed, and the enclosing frame.
    pub(crate) fn peek(frame: *const Self) -> Option<(CorrelationId, Option<RawCall>, *const Self)> {
        let [id, parent, start, enclosing, function] = peek::words(frame.cast())?;
        let [id, parent] = [id, parent].map(|bits| NonZeroU64::new(bits).map(CorrelationId));
        let (id, function) = id.zip(abi::Operation::from_id(function as u16))?;
        let call = (start != Self::UNTIMED).then(|| raw(id, parent, function.into(), [start; 2], 0));
        Some((id, call, std::ptr::without_provenance(enclosing as usize)))
    }
}

/// Abandons the calls that a signal handler had interrupted, as the thread jumps out of the handler.
///
/// The jump's target is in the program's code. So only a call whose callback is running can outlast it.
pub(crate) fn abandon_interrupted() {
    thread::with(|local| {
        // SAFETY: the innermost frame lies further up this thread's stack, which the jump has not touched yet.
        let innermost = || unsafe { local.frame().as_ref() };
        while let Some(frame) = innermost().filter(|frame| !frame.function.calls_back()) {
            frame.abandon(local);
        }
        hip::abandon_calls_after(innermost().map(|frame| frame.id), local);
    });
}
