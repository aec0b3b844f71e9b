//! The ground truth: the log of what really happened, against which a trace is checked.

use std::fmt::Display;
use std::sync::Arc;

use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::truth::Record;
use hsalab_formats::{Handle, Span};

use crate::clock_skew::ClockSkew;
use crate::time::Nanos;

/// Where the model's records and messages go.
///
/// The model calls it at once, and does not return records among its effects. A program can end the moment that it
/// sees a signal change, so the record of the work must have been written before then.
pub trait Log: Send + Sync {
    /// Whether records are wanted. If not, the model makes none.
    fn wants_records(&self) -> bool;

    fn record(&self, record: &Record);

    /// Saves the records so far, because the program may be about to crash.
    fn flush(&self);

    /// Tells the user something, in one line.
    fn say(&self, message: &dyn Display);

    /// The time for the record of a fault or misuse, which may happen while no model exists.
    fn now(&self) -> Nanos;

    /// Notes that the calling thread has failed a misuse check, and must end the program when its call returns.
    fn fail_call(&self);

    /// Whether [`fail_call`](Self::fail_call) has been called on this thread.
    fn has_call_failed(&self) -> bool;
}

/// A [`Log`], and the conversion of true times to those that the program sees.
#[derive(Clone)]
pub struct Truth {
    pub(crate) log: Arc<dyn Log>,
    skew: ClockSkew,
}

impl Truth {
    pub(crate) fn new(log: Arc<dyn Log>, skew: ClockSkew) -> Self {
        Self { log, skew }
    }

    /// Logs a record, which is not even made unless the log wants it.
    #[inline]
    pub fn record<R: Into<Record>>(&self, make: impl FnOnce() -> R) {
        if self.log.wants_records() {
            self.log.record(&make().into());
        }
    }

    pub fn say(&self, message: impl Display) {
        self.log.say(&message);
    }

    /// The time that programs, tools and records are given for a true one.
    #[inline]
    pub fn shown(&self, time: Nanos) -> hsalab_formats::Nanos {
        hsalab_formats::Nanos(self.skew.apply(time).0)
    }

    /// Two true times, as they are [shown](Self::shown).
    #[inline]
    pub fn span(&self, start: Nanos, end: Nanos) -> Span {
        Span { start: self.shown(start), end: self.shown(end) }
    }

    /// The present time, as it is [shown](Self::shown).
    pub fn now(&self) -> hsalab_formats::Nanos {
        self.shown(self.log.now())
    }
}

pub(crate) fn optional_signal(signal: hsa_signal_t) -> Option<Handle> {
    (signal.handle != 0).then_some(Handle(signal.handle))
}
