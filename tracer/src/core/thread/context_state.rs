//! A thread's share of one context: its external ids and its lane.

use std::mem;

use crate::ThreadId;
use crate::core::delivery::CallWriter;
use crate::lifecycle::session::Session;
use crate::sources::hsa::RawCall;

/// No method runs a tool's code, so none is entered while another has the share borrowed.
pub(crate) struct ContextState {
    context: usize,
    external: u64,
    covered_externals: Vec<u64>,
    lane: Option<CallWriter>,
}

impl ContextState {
    pub(super) fn new(context: usize) -> Self {
        Self { context, external: 0, covered_externals: Vec::new(), lane: None }
    }

    pub(crate) fn context(&self) -> usize {
        self.context
    }

    #[inline(always)]
    pub(crate) fn external(&self) -> u64 {
        self.external
    }

    pub(super) fn push_external(&mut self, id: u64) {
        self.covered_externals.push(mem::replace(&mut self.external, id));
    }

    pub(super) fn pop_external(&mut self) -> Option<u64> {
        self.covered_externals.pop().map(|covered| mem::replace(&mut self.external, covered))
    }

    /// Adds a call to the lane, if that takes no more than writing it.
    #[inline(always)]
    pub(crate) fn try_record(&mut self, call: RawCall) -> bool {
        self.lane.as_mut().is_some_and(|lane| lane.try_push(call))
    }

    /// Adds a call that [`try_record`](Self::try_record) would not take.
    pub(super) fn record(&mut self, call: RawCall, session: &Session, thread: ThreadId) {
        if self.lane.is_none() {
            self.lane = session.open_call_writer(self.context, thread);
        }
        if let Some(lane) = &mut self.lane {
            lane.push(call);
        }
    }

    /// Ends the lane. What it holds is still delivered.
    pub(super) fn close_call_writer(&mut self) {
        self.lane = None;
    }
}
