//! One scenario under one set of circumstances.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use super::{Entry, SuiteError};
use crate::Release;

/// How intercept handlers get the packets of one doorbell. ROCr batches them from 7.2 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// One in each call.
    Single,
    /// All in one call.
    Batched,
}

impl Delivery {
    /// What a release does by itself.
    pub(super) fn of(release: Release) -> Self {
        if release >= Release::V7_2 { Self::Batched } else { Self::Single }
    }

    /// Every way.
    pub const ALL: &[Self] = &[Self::Single, Self::Batched];

    /// The name that it displays as and parses from.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Single => "single",
            Self::Batched => "batched",
        }
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Delivery {
    type Err = SuiteError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL.iter().find(|delivery| delivery.name().eq_ignore_ascii_case(text.trim()));
        let names = Self::ALL.iter().map(|delivery| delivery.name());
        found.copied().ok_or_else(|| SuiteError::unknown("delivery", text, names))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    /// Its place in the order in which cases start.
    pub(super) number: u64,
    pub(super) entry: &'static Entry,
    pub(super) rocm: Release,
    pub(super) delivery: Delivery,
    pub(super) seed: u64,
}

impl Case {
    /// Where its files are kept, within the output folder.
    pub(super) fn folder(&self) -> PathBuf {
        let Self { rocm, seed, delivery, .. } = self;
        [self.entry.name(), &format!("rocm-{rocm}-seed-{seed}-{delivery}")].iter().collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ROCm {}, seed {}, {} delivery", self.rocm, self.seed, self.delivery)
    }
}

pub(super) fn listed<'a>(releases: impl IntoIterator<Item = &'a Release>) -> String {
    Vec::from_iter(releases.into_iter().map(|release| release.name())).join(", ")
}
