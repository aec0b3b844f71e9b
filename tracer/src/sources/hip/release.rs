//! The HIP releases whose hook is known, and the structure in which each reports a call.

use crate::HipFunction;
use crate::types::hip_call::Signature;

/// More than any release's highest function id.
pub(super) const ID_LIMIT: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Release {
    V5_2,
    V6_3,
}

impl Release {
    pub(super) const ALL: [Self; 2] = [Self::V5_2, Self::V6_3];

    pub(super) fn version(self) -> &'static str {
        match self {
            Self::V5_2 => "5.2",
            Self::V6_3 => "6.3",
        }
    }

    /// The functions that have an id, but never call the hook.
    pub(super) fn unreported(self) -> &'static [&'static str] {
        match self {
            Self::V5_2 => &["hipDriverGetVersion", "hipGetDeviceCount", "hipRuntimeGetVersion"],
            Self::V6_3 => &[],
        }
    }

    /// Reads what `tracer/describe-hip` wrote.
    pub(super) fn layout(self) -> Option<Layout> {
        let description = match self {
            Self::V5_2 => include_str!("releases/5.2.txt"),
            Self::V6_3 => include_str!("releases/6.3.txt"),
        };
        let mut lines = description.lines();
        let size = lines.next()?.parse().ok()?;
        let mut signatures = Vec::from_iter((0..ID_LIMIT).map(|_| None));
        for line in lines {
            let (id, signature) = line.split_once(' ')?;
            *signatures.get_mut(id.parse::<usize>().ok()?)? = Some(Signature::parse(signature, size)?);
        }
        Some(Layout { size, signatures })
    }
}

pub(super) fn versions() -> [&'static str; Release::ALL.len()] {
    Release::ALL.map(Release::version)
}

/// A release's `hip_api_data_t`.
pub(super) struct Layout {
    pub(super) size: usize,
    /// By the release's own id.
    signatures: Vec<Option<Signature>>,
}

impl Layout {
    pub(super) fn signature(&self, id: u32) -> Option<&Signature> {
        self.signatures.get(id as usize)?.as_ref()
    }

    /// The release's ids, each with its function.
    pub(super) fn functions(&self) -> impl Iterator<Item = (u32, HipFunction)> {
        (0..ID_LIMIT).filter_map(|id| Some((id, self.signature(id)?.function)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::OperationSet;

    #[test]
    fn the_releases_are_well_formed_and_have_every_function_between_them() {
        let layouts = Release::ALL.map(|release| release.layout().unwrap());
        let reported = layouts.iter().flat_map(Layout::functions).map(|(_, function)| function);
        assert_eq!(reported.collect::<OperationSet>(), HipFunction::all().collect());
    }
}
