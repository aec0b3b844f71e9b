//! HIP's functions, under ids that do not depend on the release.

mod names;
mod new_names;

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
    #[doc(hidden)]
    pub const COUNT: usize = NAMES.len() + new_names::CAPACITY;

    /// Every function that some known release reports, and then the [new](Self::is_new) ones that have been found.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..(NAMES.len() + new_names::count()) as u16).map(Self)
    }

    #[doc(hidden)]
    pub fn known() -> impl Iterator<Item = Self> {
        (0..NAMES.len() as u16).map(Self)
    }

    /// The ids that new functions have or may get, for tables of routes. They must not be asked for their names.
    #[doc(hidden)]
    pub fn spare() -> impl Iterator<Item = Self> {
        (NAMES.len() as u16..Self::COUNT as u16).map(Self)
    }

    /// The function with this name, which becomes a new one if need be. `None` if there is no room for more.
    #[doc(hidden)]
    pub fn adopt(name: &'static str) -> Option<Self> {
        Self::from_name(name).or_else(|| Some(Self((NAMES.len() + new_names::add(name)?) as u16)))
    }

    /// Whether it belongs to a HIP release that is newer than hsalab. Its calls have times, but no arguments and an
    /// unknown result, `Call::UNKNOWN_RESULT`.
    ///
    /// Such a function is found only with HIP, which is after a tool is configured. So a service that has every
    /// known function gets the new ones too, and others can ask with `Services::new_hip_functions`.
    /// `Tool::hip_attached` may disable them before any is called.
    #[inline]
    pub const fn is_new(self) -> bool {
        self.0 as usize >= NAMES.len()
    }

    /// The function with this C name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|function| function.name() == name)
    }

    /// Its C name.
    pub const fn name(self) -> &'static str {
        match (self.0 as usize).checked_sub(NAMES.len()) {
            // SAFETY: a new function is handed out only after its name has been added.
            Some(index) => unsafe { new_names::get(index) },
            None => NAMES[self.0 as usize],
        }
    }

    /// Its id, which is the same in every HIP release and every version of hsalab. A new function's holds only in
    /// this process.
    #[inline]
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
