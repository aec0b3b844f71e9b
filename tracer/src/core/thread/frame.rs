//! A traced call in progress.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ptr;

use crate::core::raw::{RawCall, raw_call};
use crate::types::arguments::peek;
use crate::{CorrelationId, Operation, abi};

/// An HSA call's lies on its thread's stack, or in its [poll](super::poll::Poll). The layout is fixed for [`peek()`].
#[repr(C)]
pub(crate) struct Frame<F = abi::Operation> {
    pub(crate) id: CorrelationId,
    pub(crate) parent: Option<CorrelationId>,
    /// A raw reading, or [`UNTIMED`](Self::UNTIMED).
    pub(crate) start: Cell<u64>,
    pub(super) enclosing: *const Self,
    pub(crate) function: F,
}

impl Frame {
    /// The start of a call that has no record coming.
    pub(crate) const UNTIMED: u64 = u64::MAX;

    /// Its record, if it is timed.
    #[inline(always)]
    pub(crate) fn call(&self, end: u64, result: u64) -> RawCall {
        raw_call(self.id, self.parent, self.function.into(), [self.start.get(), end], result)
    }
}

/// The frame of a call that is a [scope](super::Scope), with its operation's index. It lies on the heap.
pub(crate) type ScopedFrame = Frame<u16>;

impl ScopedFrame {
    /// One that is no call's yet.
    pub(crate) fn blank() -> Self {
        let (id, start) = (CorrelationId(NonZeroU64::MAX), Cell::new(Frame::UNTIMED));
        Self { id, parent: None, start, enclosing: ptr::null(), function: 0 }
    }
}

/// Copies a frame of either kind that another thread may be leaving. Gives its id, its call if it is timed, and the
/// enclosing frame. `operation` reads the last field.
pub(super) fn peek(
    frame: *const (),
    operation: fn(u16) -> Option<Operation>,
) -> Option<(CorrelationId, Option<RawCall>, *const ())> {
    let [id, parent, start, enclosing, function] = peek::words(frame.cast())?;
    let [id, parent] = [id, parent].map(|bits| NonZeroU64::new(bits).map(CorrelationId));
    let (id, operation) = id.zip(operation(function as u16))?;
    let call = (start != Frame::UNTIMED).then(|| raw_call(id, parent, operation, [start; 2], 0));
    Some((id, call, ptr::without_provenance(enclosing as usize)))
}
