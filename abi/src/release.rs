//! ROCm releases.

use std::fmt;
use std::str::FromStr;

macro_rules! releases {
    ($($variant:ident $name:literal)*) => {
        /// A ROCm release whose table layout is known. Later releases compare greater.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Release {
            $(#[doc = concat!("ROCm ", $name, ".")] $variant,)*
        }

        impl Release {
            /// Every release, oldest first.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The major and minor number, as in `6.3`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

releases! {
    V5_2 "5.2" V5_3 "5.3" V5_4 "5.4" V5_5 "5.5" V5_6 "5.6" V5_7 "5.7"
    V6_0 "6.0" V6_1 "6.1" V6_2 "6.2" V6_3 "6.3" V6_4 "6.4"
    V7_0 "7.0" V7_2 "7.2"
    V10_0 "10.0"
}

impl Release {
    /// The release whose headers the bindings come from.
    pub const NEWEST: Self = Self::V10_0;
}

/// ROCm 7.2, the newest release whose real runtime hsalab is tested against.
impl Default for Release {
    fn default() -> Self {
        Self::V7_2
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Reads `6.3`, and also `6.3.3`: patch releases share their tables. `10` is `10.0`.
impl FromStr for Release {
    type Err = UnknownRelease;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim() == "10" {
            return Ok(Self::V10_0);
        }
        let is_patch = |rest: &str| rest.strip_prefix('.').is_some_and(|patch| patch.parse::<u8>().is_ok());
        let is_named = |release: &Self| {
            text.trim().strip_prefix(release.name()).is_some_and(|rest| rest.is_empty() || is_patch(rest))
        };
        Self::ALL.iter().copied().find(is_named).ok_or_else(|| UnknownRelease(text.to_owned()))
    }
}

/// Text that names no known [`Release`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownRelease(String);

impl fmt::Display for UnknownRelease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Release::ALL.iter().map(|release| release.name()).collect();
        write!(f, "unknown ROCm release {:?}; choose from {}", self.0, names.join(", "))
    }
}

impl std::error::Error for UnknownRelease {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_parses_from_its_name_with_or_without_a_patch_number() {
        for &release in Release::ALL {
            assert_eq!(release.to_string().parse(), Ok(release));
            assert_eq!(format!(" {release}.3 ").parse(), Ok(release));
        }
    }

    #[test]
    fn rocm_10_needs_no_minor_number_and_is_not_the_default() {
        assert_eq!("10".parse(), Ok(Release::V10_0));
        assert_eq!(Release::default(), Release::V7_2);
    }

    #[test]
    fn other_text_is_refused_with_the_choices() {
        for text in ["", "6", "6.33", "6.3.", "6.3.x", "8.0", "1", "10.", "10.7"] {
            let message = text.parse::<Release>().unwrap_err().to_string();
            assert!(message.contains("choose from 5.2, "), "{message}");
        }
    }
}
