//! HIP's functions, under ids that do not depend on the release.

use std::fmt;

use super::names::NAMES;

/// A function of the HIP API.
///
/// ```
/// use hsalab_tracer::{HipFunction, OperationSet};
///
/// let copies: OperationSet = HipFunction::all().filter(|each| each.name().starts_with("hipMemcpy")).collect();
/// assert!(copies.contains(HipFunction::from_name("hipMemcpyAsync").unwrap()));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HipFunction(u16);

impl HipFunction {
    pub(crate) const COUNT: usize = NAMES.len();

    /// Every function that some known release reports.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u16).map(Self)
    }

    /// The function with this C name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    /// Its C name.
    pub const fn name(self) -> &'static str {
        NAMES[self.0 as usize]
    }

    /// Its id, which is the same in every HIP release and every version of hsalab.
    pub const fn id(self) -> u16 {
        self.0
    }
}

impl fmt::Debug for HipFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a function means to the tracer, beyond its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It returns the thread's last error, and clears it.
    TakesLastError,
    BeginsCapture,
    EndsCapture,
    /// It names the stream of the next [`LaunchesConfigured`](Self::LaunchesConfigured).
    Configures,
    LaunchesConfigured,
    /// Its streams are in an array, one for each device.
    LaunchesOnEachDevice,
    Launches,
    Copies,
    Other,
}

impl Role {
    pub(super) fn of(function: HipFunction) -> Self {
        match function.name() {
            "hipGetLastError" | "hipExtGetLastError" => Self::TakesLastError,
            "hipStreamBeginCapture" | "hipStreamBeginCaptureToGraph" => Self::BeginsCapture,
            "hipStreamEndCapture" => Self::EndsCapture,
            "hipConfigureCall" => Self::Configures,
            "hipLaunchByPtr" => Self::LaunchesConfigured,
            name if name.ends_with("MultiDevice") => Self::LaunchesOnEachDevice,
            name if name.contains("Launch") && name.ends_with("Kernel") => Self::Launches,
            name if name.starts_with("hipMemcpy") || name.starts_with("hipDrvMemcpy") => Self::Copies,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_stay_as_they_were_given_out() {
        let ids = ["hipLaunchKernel", "hipMemcpy"].map(|name| HipFunction::from_name(name).unwrap().id());
        assert_eq!(ids, [226, 271]);
    }
}
