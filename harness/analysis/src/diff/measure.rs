//! What is compared.

use std::fmt;

use crate::report::units;

/// A quantity that two traces are compared by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Measure {
    /// Dispatches, by kernel.
    Kernels,
    /// The sum of their grids.
    WorkItems,
    /// The sum of their durations, in nanoseconds.
    KernelTime,
    /// Copies, by direction.
    Copies,
    /// The bytes that they move.
    CopyBytes,
    /// Calls that copy or fill, by function. The host may do a small copy itself, which is then no device work.
    CopyCalls,
    /// Fills of device memory.
    Memsets,
    /// Allocations, by device.
    Allocations,
    /// The bytes that they take.
    AllocatedBytes,
    /// The most bytes that a process holds on each device at once, summed over the processes.
    PeakMemory,
    /// Calls that wait for a device, a stream, an event or a signal, by function.
    Synchronisations,
    /// All other calls but polls, by function.
    Calls,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Count,
    Bytes,
    Nanos,
}

impl Measure {
    /// Every measure.
    pub const ALL: &[Self] = &[
        Self::Kernels,
        Self::WorkItems,
        Self::KernelTime,
        Self::Copies,
        Self::CopyBytes,
        Self::CopyCalls,
        Self::Memsets,
        Self::Allocations,
        Self::AllocatedBytes,
        Self::PeakMemory,
        Self::Synchronisations,
        Self::Calls,
    ];

    /// What limits and the output call it, such as `copy-bytes`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::WorkItems => "work-items",
            Self::KernelTime => "kernel-time",
            Self::Copies => "copies",
            Self::CopyBytes => "copy-bytes",
            Self::CopyCalls => "copy-calls",
            Self::Memsets => "memsets",
            Self::Allocations => "allocations",
            Self::AllocatedBytes => "allocated-bytes",
            Self::PeakMemory => "peak-memory",
            Self::Synchronisations => "synchronisations",
            Self::Calls => "calls",
        }
    }

    pub(super) fn unit(self) -> Unit {
        match self {
            Self::CopyBytes | Self::AllocatedBytes | Self::PeakMemory => Unit::Bytes,
            Self::KernelTime => Unit::Nanos,
            _ => Unit::Count,
        }
    }

    /// An amount of it, as people read it.
    pub(super) fn show(self, amount: u64) -> String {
        match self.unit() {
            Unit::Count => units::count(amount),
            Unit::Bytes => units::size(amount as f64),
            Unit::Nanos => units::time(amount as f64),
        }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
