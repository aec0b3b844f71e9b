//! What another tool's records are held to.

use std::fmt;
use std::str::FromStr;

use super::Kind;

/// Which of a tool's records are judged, and how strictly.
///
/// By default: the kinds that the rows have, at HSA's level, with their starts and ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Criteria {
    pub(super) kinds: Vec<Kind>,
    pub(super) level: Level,
    pub(super) by_durations: bool,
}

impl Criteria {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Judges only these kinds, unless there are none.
    pub fn kinds(self, kinds: &[Kind]) -> Self {
        Self { kinds: kinds.to_vec(), ..self }
    }

    /// Says what the tool's rows stand for.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Judges how long each piece of work took, and not when it ran.
    pub fn durations(self) -> Self {
        Self { by_durations: true, ..self }
    }

    /// The kinds that were asked for.
    pub fn chosen_kinds(&self) -> &[Kind] {
        &self.kinds
    }

    /// The level that was asked for.
    pub fn chosen_level(&self) -> Level {
        self.level
    }

    /// Whether only durations are judged.
    pub fn is_by_durations(&self) -> bool {
        self.by_durations
    }
}

/// Where a tool watches a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// It has a row for each packet and each asynchronous copy.
    #[default]
    Hsa,
    /// It has a row for each of HIP's launches, fills and copies, however HIP carries them out.
    Hip,
}

/// A word is not the name of a [`Level`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("is not a level: use hsa or hip")]
#[non_exhaustive]
pub struct UnknownLevel;

impl Level {
    /// Every level.
    pub const ALL: &[Self] = &[Self::Hsa, Self::Hip];

    /// The level's stable name.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hsa => "hsa",
            Self::Hip => "hip",
        }
    }
}

impl FromStr for Level {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        Self::ALL
            .iter()
            .copied()
            .find(|level| level.name().eq_ignore_ascii_case(text.trim()))
            .ok_or(UnknownLevel)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
