//! The faults that a configuration injects: which calls and kernels each one hits, and the record that it did.
//!
//! The counts go on across `hsa_shut_down` and cover `hsa_init` itself, so they belong to the process. They are atomic
//! because calls are counted before any lock is taken. Each submodule holds one family of faults.

pub mod calls;
pub(crate) mod delays;
pub(crate) mod interception;
pub(crate) mod kernels;
pub mod quotas;
pub(crate) mod timestamps;

use std::fmt::Display;
use std::ops::Index;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hsalab_formats::truth::{self as record, CallRef};
use hsalab_mock_config::{Fault, KernelPattern, Machine, When};

use crate::seed::mix;
use crate::truth::Truth;

/// Every configured fault, in the order of the file.
pub struct Faults(Vec<Injection>);

/// One configured fault, and what it has done so far.
pub struct Injection {
    pub(crate) fault: Fault,
    pub(crate) id: InjectionId,
    /// From the seed and the fault's position, so that no fault's choices depend on another's.
    key: u64,
    /// How many of the application's calls or kernels it has been asked about.
    candidates: AtomicU64,
    has_fired: AtomicBool,
    truth: Truth,
}

/// A fault's position in the configuration.
#[derive(Clone, Copy)]
pub(crate) struct InjectionId(u32);

impl Faults {
    pub(crate) fn new(machine: &Machine, truth: &Truth) -> Self {
        let new = |(position, fault): (u32, &Fault)| Injection {
            fault: fault.clone(),
            id: InjectionId(position),
            key: mix(mix(machine.seed) ^ u64::from(position)),
            candidates: AtomicU64::new(0),
            has_fired: AtomicBool::new(false),
            truth: truth.clone(),
        };
        Self((0..).zip(machine.config.faults()).map(new).collect())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn iter(&self) -> impl Iterator<Item = &Injection> {
        self.0.iter()
    }

    /// The fault `complete-at-exit`, if it is configured.
    pub fn complete_at_exit(&self) -> Option<&Injection> {
        self.iter().find(|injection| matches!(injection.fault, Fault::CompleteAtExit {}))
    }

    pub(crate) fn reused_code_addresses(&self) -> Option<&Injection> {
        self.iter().find(|injection| matches!(injection.fault, Fault::ReusedCodeAddresses {}))
    }

    /// Logs the faults that set the clock wrong. They have their effect from the start.
    pub(crate) fn record_clock_skew(&self) {
        for injection in self.iter() {
            match injection.fault {
                Fault::OffsetTimes { by } => {
                    injection.record_once(format_args!("the clock is off by {by} ns"))
                }
                Fault::DriftingTimes { by } => {
                    injection.record_once(format_args!("the clock gains {:.0} ns a second", by * 1e9))
                }
                _ => {}
            }
        }
    }

    /// Names the faults that have had no effect, since a mistyped pattern would otherwise pass for a sound program.
    pub(crate) fn report_unfired(&self) {
        for (number, injection) in
            (1..).zip(self.iter()).filter(|(_, it)| !it.has_fired.load(Ordering::Relaxed))
        {
            let table = injection.fault.to_string();
            let keys = Vec::from_iter(table.lines().skip(1)).join(", ");
            let hint = match injection.candidates.load(Ordering::Relaxed) {
                0 => String::new(),
                matches => format!("; it had {matches} to choose from"),
            };
            injection.truth.say(format_args!("fault {number} never fired ({keys}){hint}"));
        }
    }
}

impl Index<InjectionId> for Faults {
    type Output = Injection;

    fn index(&self, id: InjectionId) -> &Injection {
        &self.0[id.0 as usize]
    }
}

impl Injection {
    /// Counts one more of the application's calls or kernels, and tells whether the fault hits it.
    fn hits(&self, when: When) -> bool {
        let ordinal = self.candidates.fetch_add(1, Ordering::Relaxed) + 1;
        when.includes(ordinal, fraction(self.draw(ordinal)))
    }

    /// The fault's own random number with this ordinal.
    pub fn draw(&self, ordinal: u64) -> u64 {
        mix(self.key ^ ordinal)
    }

    /// Whether the fault hits a dispatch of the kernel `symbol`. Ask once for each of the application's.
    fn hits_kernel(&self, kernels: &KernelPattern, when: When, symbol: &[u8]) -> bool {
        kernels.contains(symbol) && self.hits(when)
    }

    /// Logs in the ground truth that the fault was injected. `effect` says what it hit and how.
    pub fn record(&self, effect: impl Display, call: Option<CallRef>) {
        self.has_fired.store(true, Ordering::Relaxed);
        self.truth.record(|| {
            record::Fault::default()
                .time(self.truth.now())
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
