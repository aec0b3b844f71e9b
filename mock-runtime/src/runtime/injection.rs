//! Deciding what a configured fault hits, and recording that it did.
//!
//! The counts belong to the process, so they go on across `hsa_shut_down` and cover `hsa_init` itself. What a
//! fault then does is the business of whoever asks.

use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hsalab_formats::truth::{self as record, CallRef};

use super::clock;
use crate::boundary::process;
use crate::sim::mix;
use crate::{Fault, KernelPattern, Machine, When, message, truth};

static INJECTIONS: OnceLock<Vec<Injection>> = OnceLock::new();
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// One configured fault, and what it has done so far.
pub(crate) struct Injection {
    pub(crate) fault: &'static Fault,
    /// From the seed and the fault's position, so that no fault's choices depend on another's.
    key: u64,
    /// How many of the application's calls or kernels it has been asked about.
    candidates: AtomicU64,
    has_fired: AtomicBool,
}

/// Every configured fault, in the order of the file.
#[inline]
pub(crate) fn configured() -> &'static [Injection] {
    INJECTIONS.get_or_init(|| process::machine().map(Injection::all).unwrap_or_default())
}

/// Notes, in a forked child, that the pending work and the faults still to fire are its parent's.
pub(crate) fn disown() {
    IS_FORKED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_first_process() -> bool {
    !IS_FORKED.load(Ordering::Relaxed)
}

/// Names the faults that have had no effect, since a mistyped pattern would otherwise pass for a sound program.
/// A process that never used the runtime, such as a wrapping shell, says nothing.
pub(crate) fn report_unfired() {
    let injections = INJECTIONS.get().filter(|_| is_first_process()).into_iter().flatten();
    for (number, injection) in (1..).zip(injections).filter(|(_, it)| !it.has_fired.load(Ordering::Relaxed)) {
        let table = injection.fault.to_string();
        let keys = Vec::from_iter(table.lines().skip(1)).join(", ");
        let hint = match injection.candidates.load(Ordering::Relaxed) {
            0 => String::new(),
            matches => format!("; it had {matches} to choose from"),
        };
        message::say(format_args!("fault {number} never fired ({keys}){hint}"));
    }
}

impl Injection {
    fn all(machine: &'static Machine) -> Vec<Self> {
        let new = |(position, fault)| Self {
            fault,
            key: mix(mix(machine.seed) ^ position),
            candidates: AtomicU64::new(0),
            has_fired: AtomicBool::new(false),
        };
        (0..).zip(machine.config.faults()).map(new).collect()
    }

    /// Counts one more of the application's calls or kernels, and tells whether the fault hits it.
    pub(crate) fn hits(&self, when: When) -> bool {
        let ordinal = self.candidates.fetch_add(1, Ordering::Relaxed) + 1;
        when.includes(ordinal, fraction(self.draw(ordinal)))
    }

    /// The fault's own random number with this ordinal.
    pub(crate) fn draw(&self, ordinal: u64) -> u64 {
        mix(self.key ^ ordinal)
    }

    /// Whether the fault hits a dispatch of the kernel `symbol`. Ask once for each of the application's.
    pub(crate) fn hits_kernel(&self, kernels: &KernelPattern, when: When, symbol: &[u8]) -> bool {
        kernels.contains(symbol) && self.hits(when)
    }

    /// Logs in the ground truth that the fault was injected. `effect` says what it hit and how.
    pub(crate) fn record(&self, effect: impl Display, call: Option<CallRef>) {
        self.has_fired.store(true, Ordering::Relaxed);
        truth::record(|| {
            record::Fault::default()
                .time(clock::now().into())
                .name(self.fault.name().into())
                .message(effect.to_string().into())
                .call(call)
        });
    }

    /// Logs a fault that lasts, such as a drifting clock, the first time that it has an effect.
    pub(crate) fn record_once(&self, effect: impl Display) {
        if !self.has_fired.load(Ordering::Relaxed) && !self.has_fired.swap(true, Ordering::Relaxed) {
            self.record(effect, None);
        }
    }
}

/// Spreads hashes evenly from 0 up to, and never at, 1.
fn fraction(hash: u64) -> f64 {
    (hash >> 11) as f64 / (1_u64 << 53) as f64
}
