//! The kinds of record that another tool can be judged on.

use std::fmt;
use std::str::FromStr;

/// What one of another tool's [`records`](fn@super::records) is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A kernel dispatch.
    Kernel,
    /// An asynchronous copy.
    Copy,
    /// A barrier packet.
    Barrier,
    /// A call of an HSA function.
    Call,
    /// A memset. Only [HIP's level](super::Level::Hip) has them.
    Fill,
}

/// A word is not the name of a [`Kind`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("is not a kind of record: use kernel, copy, fill, barrier or call")]
#[non_exhaustive]
pub struct UnknownKind;

impl Kind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Kernel, Self::Copy, Self::Barrier, Self::Call, Self::Fill];

    /// The kind's stable name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Barrier => "barrier",
            Self::Call => "call",
            Self::Fill => "fill",
        }
    }

    pub(super) const fn plural(self) -> &'static str {
        match self {
            Self::Kernel => "kernels",
            Self::Copy => "copies",
            Self::Barrier => "barriers",
            Self::Call => "calls",
            Self::Fill => "fills",
        }
    }

    pub(super) const fn is_transfer(self) -> bool {
        matches!(self, Self::Copy | Self::Fill)
    }
}

/// Takes a name or its plural in any case, and the words that ROCm's profilers use.
impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        match text.to_ascii_lowercase().replace(['_', '-', ' '], "").as_str() {
            "kernel" | "kernels" | "dispatch" | "kerneldispatch" | "kernelexecution" => Ok(Self::Kernel),
            "copy" | "copies" | "memcpy" | "memorycopy" | "gpumemcpy" => Ok(Self::Copy),
            "fill" | "fills" | "memset" | "gpumemset" => Ok(Self::Fill),
            "barrier" | "barriers" => Ok(Self::Barrier),
            "call" | "calls" | "api" | "hsaapi" => Ok(Self::Call),
            _ => Err(UnknownKind),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
