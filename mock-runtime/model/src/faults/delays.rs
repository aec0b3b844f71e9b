//! The faults `late-handlers` and `late-read-index`. They count nothing, so they hit a tool's handlers and queues too.

use hsalab_mock_config::Fault;

use super::{Faults, Injection};
use crate::time::Nanos;

/// Something that a fault can make late.
#[derive(Clone, Copy)]
pub(crate) enum Late {
    Handlers,
    ReadIndex,
}

impl Faults {
    /// How late something is, if at all. Of several faults the longest counts.
    pub(crate) fn delay(&self, what: Late) -> Option<Nanos> {
        self.longest_delay(what).map(|(_, delay)| delay)
    }

    /// Logs the fault that makes something late, if there is one, the first time that it has an effect.
    #[cold]
    pub(crate) fn record_delay(&self, what: Late) {
        let Some((injection, Nanos(delay))) = self.longest_delay(what) else { return };
        match what {
            Late::Handlers => injection.record_once(format_args!("handlers run {delay} ns late")),
            Late::ReadIndex => injection
                .record_once(format_args!("read indices pass a packet {delay} ns after it has completed")),
        }
    }

    fn longest_delay(&self, what: Late) -> Option<(&Injection, Nanos)> {
        let delays = self.iter().filter_map(|injection| match (what, &injection.fault) {
            (Late::Handlers, Fault::LateHandlers { delay })
            | (Late::ReadIndex, Fault::LateReadIndex { delay }) => Some((injection, Nanos::from(*delay))),
            _ => None,
        });
        delays.max_by_key(|&(_, delay)| delay)
    }
}
