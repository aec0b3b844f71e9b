//! Identifiers and times.

use crate::wire::{self, Field, Malformed};

numbers! {
    /// A time in nanoseconds, on the runtime's clock.
    Nanos(u64);
    /// Names a call, a marker or a piece of device work. Never zero, never reused in a process.
    CorrelationId(u64);
    /// An id that a tool or framework attached to what happens on a thread.
    ExternalId(u64);
    /// The operating system's id of a thread.
    ThreadId(u32);
    /// Names an operation within one file, across all domains.
    OperationId(u32);
    /// Names an agent within one trace file.
    AgentId(u32);
    /// The driver's number for a CPU or GPU (`HSA_AGENT_INFO_NODE`).
    NodeId(u32);
    /// Names a loaded kernel within one trace file.
    KernelId(u64);
    /// `hsa_queue_t.id`, as the application sees it.
    QueueId(u64);
    /// An opaque value that names a signal, stream or other object while it lives.
    Handle(u64);
    /// An address in the traced process.
    Address(u64);
}

/// When something began and ended, as measured: hardware does report an end before its start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// When it began.
    pub start: Nanos,
    /// When it ended.
    pub end: Nanos,
}

impl Span {
    /// The span between two times in nanoseconds.
    #[inline]
    pub const fn new(start: u64, end: u64) -> Self {
        Self { start: Nanos(start), end: Nanos(end) }
    }

    /// Its length in nanoseconds, or `None` if it ends before it starts.
    pub const fn duration(self) -> Option<u64> {
        self.end.0.checked_sub(self.start.0)
    }

    /// Whether `inner` neither starts earlier nor ends later.
    pub fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// Why these times cannot be a measurement, if they cannot. Statistics leave such spans out.
    pub fn flaw(self) -> Option<Flaw> {
        match self.duration() {
            None if self.end.0 == 0 => Some(Flaw::Unset),
            None => Some(Flaw::Inverted),
            Some(_) if self.start.0 == 0 => Some(Flaw::Unset),
            Some(_) => None,
        }
    }
}

kinds! {
    /// What is wrong with a [`Span`].
    pub enum Flaw {
        /// A time is zero, which is what a runtime reports when it took none.
        Unset = 1 as "zero",
        /// The end is before the start.
        Inverted = 2 as "inverted",
    }
}

impl Field for Span {
    fn put(&self, out: &mut Vec<u8>) {
        self.start.put(out);
        wire::delta(self.start.0, self.end.0).put(out);
    }

    fn take(input: &mut &[u8]) -> Result<Self, Malformed> {
        let start = u64::take(input)?;
        Ok(Self::new(start, wire::take_delta(input, start)?))
    }
}
