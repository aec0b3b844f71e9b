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
use crate::{Fault, KernelPattern, Machine, When, truth};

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
    static INJECTIONS: OnceLock<Vec<Injection>> = OnceLock::new();
    INJECTIONS.get_or_init(|| process::machine().map(Injection::all).unwrap_or_default())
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
        match when {
            When::Always => true,
            When::Nth(nth) => ordinal == u64::from(nth),
            When::Probability(probability) => fraction(mix(self.key ^ ordinal)) < probability,
        }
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
