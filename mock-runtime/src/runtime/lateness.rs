//! The faults that hold back handlers and read indices. They count nothing, so they hit a tool's too.

use super::injection::{self, Injection};
use crate::Fault;
use crate::sim::Nanos;

/// Something that a fault can make late.
#[derive(Clone, Copy)]
pub(super) enum Late {
    Handlers,
    ReadIndex,
}

impl Late {
    /// By how much, if at all. Of several faults the longest counts.
    pub(super) fn delay(self) -> Option<Nanos> {
        self.fault().map(|(_, delay)| delay)
    }

    /// Logs the fault, if there is one, the first time that it has an effect.
    #[inline]
    pub(super) fn record(self) {
        if !injection::configured().is_empty() {
            self.record_if_configured();
        }
    }

    fn record_if_configured(self) {
        let Some((injection, Nanos(delay))) = self.fault() else { return };
        match self {
            Self::Handlers => injection.record_once(format_args!("handlers run {delay} ns late")),
            Self::ReadIndex => injection
                .record_once(format_args!("read indices pass a packet {delay} ns after it has completed")),
        }
    }

    fn fault(self) -> Option<(&'static Injection, Nanos)> {
        let with_delay = |injection: &'static Injection| match (self, injection.fault) {
            (Self::Handlers, Fault::LateHandlers { delay })
            | (Self::ReadIndex, Fault::LateReadIndex { delay }) => Some((injection, Nanos::from(*delay))),
            _ => None,
        };
        injection::configured().iter().filter_map(with_delay).max_by_key(|&(_, delay)| delay)
    }
}
