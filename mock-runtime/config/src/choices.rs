//! The settings that have a flag of their own and a fixed set of values, and how they are read from text.

use std::fmt;
use std::str::FromStr;

use hsalab_formats::spelling;

use crate::table::fold;

pub(crate) fn whole_number(what: &str, text: &str, max: u64) -> Result<u64, InvalidSetting> {
    let number = text.trim().parse().ok().filter(|&number| number <= max);
    number.ok_or_else(|| {
        InvalidSetting(format!("invalid {what} {text:?}; give a whole number from 0 to {max}"))
    })
}

/// Declares an enum whose variants are chosen by name.
macro_rules! choices {
    ($(#[$doc:meta])* $type:ident, $what:literal { $($(#[$meta:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$meta])* $variant,)*
        }

        impl $type {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that chooses it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        /// Ignores letter case, spaces, hyphens and underscores.
        impl FromStr for $type {
            type Err = InvalidSetting;

            fn from_str(text: &str) -> Result<Self, InvalidSetting> {
                choose($what, text, &[$($name),*]).map(|index| Self::ALL[index])
            }
        }
    };
}

choices! {
    /// A model of GPU.
    Gpu, "GPU" {
        /// AMD Instinct MI210 (gfx90a).
        #[default]
        Mi210 = "mi210",
        /// One die of an AMD Instinct MI250 (gfx90a).
        Mi250 = "mi250",
        /// AMD Instinct MI300X (gfx942).
        Mi300x = "mi300x",
        /// AMD Radeon RX 7900 XTX (gfx1100).
        Rx7900xtx = "rx7900xtx",
        /// AMD Instinct MI355X (gfx950).
        Mi355x = "mi355x",
    }
}

choices! {
    /// Whether kernels execute, or only take time.
    Kernels, "kernel mode" {
        /// Execute them if the GPU's instructions can be interpreted, and else skip them and say so.
        #[default]
        Auto = "auto",
        /// Execute them. On a GPU whose instructions cannot be interpreted, a dispatch is an error.
        Run = "run",
        /// Only take time.
        Skip = "skip",
    }
}

choices! {
    /// What paces simulated work.
    Clock, "clock" {
        /// The program's own calls and waits, so that a seed replays a run.
        #[default]
        Virtual = "virtual",
        /// The host's clock, for tools that mix host and device times. Nothing replays.
        Host = "host",
    }
}

choices! {
    /// How the program's threads run.
    Threads, "thread mode" {
        /// One at a time, in an order that the seed picks. Sleeps, timeouts and the C library's clocks are virtual.
        #[default]
        Seeded = "seeded",
        /// The same, but threads also take turns inside tools' wrappers, at their HSA calls and locks. That finds a tool's
        /// races, and lets a tool change the program's order.
        Fine = "fine",
        /// Side by side, and by the host's clocks. Nothing is promised to replay.
        Parallel = "parallel",
    }
}

choices! {
    /// Whether the seed picks what a GPU leaves open: what fresh memory and LDS hold, and the order of workgroups and
    /// wavefronts.
    Chaos, "mode" {
        /// Memory is zeros, and all start in their order.
        #[default]
        Off = "off",
        /// The seed picks garbage and an order.
        On = "on",
    }
}

fn choose(what: &str, text: &str, names: &[&str]) -> Result<usize, InvalidSetting> {
    let wanted = fold(text);
    names.iter().position(|name| *name == wanted).ok_or_else(|| {
        let nearest = spelling::nearest(&wanted, names.iter().copied(), fold);
        let nearest = nearest.filter(|name| spelling::slips(&wanted, name) <= name.len() / 3);
        let hint = nearest.map(|name| format!(" (did you mean {name}?)")).unwrap_or_default();
        InvalidSetting(format!("unknown {what} {text:?}{hint}; choose from {}", names.join(", ")))
    })
}

/// A number of GPUs, from 0 to [`GpuCount::MAX`]. The default is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuCount(u32);

impl GpuCount {
    /// The most GPUs that a machine can have.
    pub const MAX: u32 = 64;

    /// The count, unless it exceeds [`Self::MAX`].
    pub const fn new(count: u32) -> Option<Self> {
        if count <= Self::MAX { Some(Self(count)) } else { None }
    }

    /// The count as a number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl Default for GpuCount {
    fn default() -> Self {
        Self(1)
    }
}

impl fmt::Display for GpuCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for GpuCount {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        whole_number("number of GPUs", text, Self::MAX.into()).map(|count| Self(count as u32))
    }
}

/// A number of host threads that run a kernel, from 1 to [`KernelThreadCount::MAX`]. The default is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KernelThreadCount(u32);

impl KernelThreadCount {
    /// The most threads that can run a kernel.
    pub const MAX: u32 = 256;

    /// The count, unless it is 0 or exceeds [`Self::MAX`].
    pub const fn new(count: u32) -> Option<Self> {
        if count >= 1 && count <= Self::MAX { Some(Self(count)) } else { None }
    }

    /// The count as a number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl Default for KernelThreadCount {
    fn default() -> Self {
        Self(1)
    }
}

impl fmt::Display for KernelThreadCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for KernelThreadCount {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        text.trim().parse().ok().and_then(Self::new).ok_or_else(|| {
            InvalidSetting(format!(
                "invalid number of kernel threads {text:?}; give a whole number from 1 to {}",
                Self::MAX
            ))
        })
    }
}

/// Text that is not a valid value of a setting. Its message gives the valid ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidSetting(pub(crate) String);

impl fmt::Display for InvalidSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidSetting {}
