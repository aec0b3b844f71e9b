//! A traced HSA call in progress.

use std::cell::Cell;
use std::num::NonZeroU64;

use crate::core::raw::{RawCall, raw_call};
use crate::types::arguments::peek;
use crate::{CorrelationId, abi};

/// It lies on its thread's stack. The layout is fixed for [`Frame::peek`].
#[repr(C)]
pub(crate) struct Frame {
    pub(crate) id: CorrelationId,
    pub(crate) parent: Option<CorrelationId>,
    /// A raw reading, or [`UNTIMED`](Self::UNTIMED).
    pub(crate) start: Cell<u64>,
    pub(super) enclosing: *const Frame,
    pub(crate) function: abi::Operation,
}

impl Frame {
    /// The start of a call that has no record coming.
    pub(crate) const UNTIMED: u64 = u64::MAX;

    /// Its record, if it is timed.
    #[inline(always)]
    pub(crate) fn call(&self, end: u64, result: u64) -> RawCall {
        raw_call(self.id, self.parent, self.function.into(), [self.start.get(), end], result)
    }

    /// Copies a frame that another thread may be leaving. Gives its call if it is timed, and the enclosing frame.
    pub(crate) fn peek(frame: *const Self) -> Option<(CorrelationId, Option<RawCall>, *const Self)> {
        let [id, parent, start, enclosing, function] = peek::words(frame.cast())?;
        let [id, parent] = [id, parent].map(|bits| NonZeroU64::new(bits).map(CorrelationId));
        let (id, function) = id.zip(abi::Operation::from_id(function as u16))?;
        let call = (start != Self::UNTIMED).then(|| raw_call(id, parent, function.into(), [start; 2], 0));
        Some((id, call, std::ptr::without_provenance(enclosing as usize)))
    }
}
