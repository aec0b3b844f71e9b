//! A thread's state for one context: its external ids, and the journal or the ring that takes its calls.

use std::mem::{self, MaybeUninit};

use super::poll::Poll;
use crate::core::delivery::CallWriter;
use crate::core::journal::JournalWriter;
use crate::core::raw::RawCall;

/// No method runs a tool's code, so none is entered while another has the state borrowed.
#[repr(C)]
pub(crate) struct ContextState {
    /// It comes first, so that one pointer leads to both.
    pub(crate) poll: MaybeUninit<Poll>,
    context: usize,
    external: u64,
    covered_externals: Vec<u64>,
    /// Once it is there, it stays.
    pub(crate) journal: Option<JournalWriter>,
    writer: Option<CallWriter>,
}

impl ContextState {
    pub(super) fn new(context: usize) -> Self {
        Self {
            poll: MaybeUninit::uninit(),
            context,
            external: 0,
            covered_externals: Vec::new(),
            journal: None,
            writer: None,
        }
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

    /// Adds a call, if that takes no more than writing it.
    #[inline(always)]
    pub(crate) fn try_record(&mut self, call: RawCall) -> bool {
        match &mut self.journal {
            Some(journal) => journal.try_push(call),
            None => self.writer.as_mut().is_some_and(|writer| writer.try_push(call)),
        }
    }

    /// Adds a call to the ring, whatever that takes. `open` makes the ring if there is none.
    pub(crate) fn record(&mut self, call: RawCall, open: impl FnOnce() -> Option<CallWriter>) {
        if self.writer.is_none() {
            self.writer = open();
        }
        if let Some(writer) = &mut self.writer {
            writer.push(call);
        }
    }

    /// Ends the ring and the use of the journal. What they hold is still delivered.
    pub(super) fn close_call_writer(&mut self) {
        self.journal.iter_mut().for_each(JournalWriter::close);
        self.writer = None;
    }
}
