//! HIP's functions, under ids that do not depend on the release.

mod names;

use std::fmt;

use self::names::NAMES;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_stay_as_they_were_given_out() {
        let ids = ["hipLaunchKernel", "hipMemcpy"].map(|name| HipFunction::from_name(name).unwrap().id());
        assert_eq!(ids, [226, 271]);
    }
}
