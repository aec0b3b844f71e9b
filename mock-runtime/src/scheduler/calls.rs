//! What a call costs, and when a poll or a reading of the time moves the clock.
//!
//! Most calls never take the runtime's lock, so these rules look only at the calling thread.

use hsalab_abi::Operation;
use hsalab_mock_model::CallerKind;

use super::Role;
use super::limits::{FREE_READINGS, FREE_TOOL_READINGS};

/// A calling thread, as these rules see it.
#[derive(Clone, Copy)]
pub(crate) struct CallRules {
    pub(crate) role: Role,
    /// Whether the clock is the host's.
    pub(crate) follows_host: bool,
}

/// What a reading of the time does to the clock.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    Free,
    /// The time of this many calls passes.
    Costs(u64),
    /// The thread loops on a clock that it cannot move, so the watchdog is to move it.
    AwaitsClock,
}

impl CallRules {
    #[inline]
    pub(crate) fn moves_clock(self) -> bool {
        self.role != Role::Passive && !self.follows_host
    }

    /// Whether one of the application's calls begins by letting time pass. On the host's clock, that runs what is due.
    #[inline]
    pub(crate) fn charges(self, operation: Operation) -> bool {
        (self.role != Role::Passive || self.follows_host) && !is_free(operation)
    }

    /// Whether one of the application's calls ends by waiting for the turns that it has begun.
    #[inline]
    pub(crate) fn awaits_turns(self, operation: Operation) -> bool {
        self.moves_clock() && !is_free(operation)
    }

    /// Whether a poll counts towards a spin. A tool's own threads poll as they like.
    #[inline]
    pub(crate) fn counts_polls(self, kind: CallerKind) -> bool {
        (kind == CallerKind::Application || self.role != Role::Passive) && !self.follows_host
    }

    /// The effect of the last of `readings` readings of the time in a row.
    #[inline]
    pub(crate) fn reading(self, kind: CallerKind, readings: u64) -> Reading {
        let free = if kind == CallerKind::Tool { FREE_TOOL_READINGS } else { FREE_READINGS };
        match readings.saturating_sub(free) {
            0 => Reading::Free,
            _ if self.follows_host => Reading::Free,
            // The steps grow, so that a loop that waits for an hour ends too.
            excess if self.moves_clock() => Reading::Costs(excess),
            _ if kind == CallerKind::Application => Reading::AwaitsClock,
            _ => Reading::Free,
        }
    }
}

/// Reading the time must not change it. And no tool can read it once the runtime has shut down, so that
/// call ends when it starts.
#[inline]
fn is_free(operation: Operation) -> bool {
    matches!(operation, Operation::hsa_system_get_info | Operation::hsa_shut_down)
}
