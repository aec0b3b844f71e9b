//! Shared virtual memory (SVM): pages of the program's own memory that have attributes, such as the GPUs that may use them.
//!
//! The GPUs have XNACK off, so a page is out of a GPU's reach until it is given access. The bytes never move.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use hsalab_abi::sys::{hsa_access_permission_t as Permission, hsa_agent_t};

use super::GRANULE;

/// How many unmapped ranges are remembered for reports.
const REMEMBERED: usize = 1024;

/// How a GPU may use pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SvmAccess {
    None,
    /// The pages may migrate to it.
    Migrating,
    InPlace,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attributes {
    pub is_coarse: bool,
    pub is_read_only: bool,
    pub is_hive_local: bool,
    pub is_read_mostly: bool,
    pub has_host_access: bool,
    /// The logarithm of how many pages migrate together.
    pub granularity: u64,
    pub preferred: Option<hsa_agent_t>,
    /// Where the latest prefetch goes, whether or not it has run.
    pub prefetched: Option<hsa_agent_t>,
    pub access: BTreeMap<hsa_agent_t, SvmAccess>,
}

/// The driver's defaults.
impl Default for Attributes {
    fn default() -> Self {
        Self {
            is_coarse: false,
            is_read_only: false,
            is_hive_local: false,
            is_read_mostly: false,
            has_host_access: true,
            granularity: 9,
            preferred: None,
            prefetched: None,
            access: BTreeMap::new(),
        }
    }
}

impl Attributes {
    pub fn access_of(&self, gpu: hsa_agent_t) -> SvmAccess {
        self.access.get(&gpu).copied().unwrap_or(SvmAccess::None)
    }

    pub(crate) fn allows(&self, gpu: hsa_agent_t, needed: Permission) -> bool {
        self.access_of(gpu) != SvmAccess::None
            && (!self.is_read_only || needed == Permission::HSA_ACCESS_PERMISSION_RO)
    }
}

/// Pages with the same attributes.
#[derive(Clone, Debug)]
pub struct Span {
    pub pages: Range<usize>,
    /// The bytes that the calls for these pages have named. Kernels are held to them, as to an allocation's size.
    pub(crate) named: Range<usize>,
    pub attributes: Attributes,
}

impl Span {
    /// Its name in reports.
    pub(crate) fn name(&self) -> String {
        name(&self.named)
    }

    /// The words that follow its name in a report, when it has not [allowed](Attributes::allows) an access.
    pub(crate) fn refusal(&self, gpu: hsa_agent_t, node: u32) -> String {
        match self.attributes.access_of(gpu) {
            SvmAccess::None => format!("to which GPU node {node} has no access"),
            _ => format!("which GPU node {node} may only read"),
        }
    }
}

fn name(bytes: &Range<usize>) -> String {
    format!("the SVM range of {} bytes at {:#x}", bytes.len(), bytes.start)
}

/// The whole pages around some bytes, unless there are none.
pub fn pages_around(address: usize, size: usize) -> Option<Range<usize>> {
    let pages = address - address % GRANULE..address.checked_add(size)?.checked_next_multiple_of(GRANULE)?;
    (!pages.is_empty()).then_some(pages)
}

#[derive(Debug, Default)]
pub struct SvmRanges {
    /// By their first addresses. They do not overlap.
    spans: BTreeMap<usize, Span>,
    /// The named bytes of what has been unmapped, newest first.
    unmapped: VecDeque<Range<usize>>,
}

impl SvmRanges {
    /// The spans that have some of these addresses, in order.
    pub fn overlapping(&self, addresses: Range<usize>) -> impl Iterator<Item = &Span> + Clone {
        let first = self.holding(addresses.start).map_or(addresses.start, |span| span.pages.start);
        self.spans.range(first..addresses.end.max(first)).map(|(_, span)| span)
    }

    pub(crate) fn holding(&self, address: usize) -> Option<&Span> {
        self.at_or_below(address).filter(|span| address < span.pages.end)
    }

    pub(crate) fn at_or_below(&self, address: usize) -> Option<&Span> {
        self.spans.range(..=address).next_back().map(|(_, span)| span)
    }

    /// The span that holds an address, and those that follow it without a gap.
    pub(crate) fn adjoining(&self, address: usize) -> impl Iterator<Item = &Span> {
        std::iter::successors(self.holding(address), |span| self.spans.get(&span.pages.end))
    }

    /// Changes the attributes of the pages around some bytes. Those that had none start from the defaults.
    pub fn change(&mut self, bytes: Range<usize>, change: impl Fn(&mut Attributes)) {
        let Some(pages) = pages_around(bytes.start, bytes.len()) else { return };
        let mut old = self.take(&pages).into_iter().peekable();
        let mut start = pages.start;
        while start < pages.end {
            let mut span = old.next_if(|span| span.pages.start == start).unwrap_or_else(|| Span {
                pages: start..old.peek().map_or(pages.end, |next| next.pages.start),
                named: bytes.clone(),
                attributes: Attributes::default(),
            });
            span.named = span.named.start.min(bytes.start)..span.named.end.max(bytes.end);
            change(&mut span.attributes);
            start = span.pages.end;
            self.insert(span);
        }
        // The next span may now be like the last of these.
        self.spans.remove(&pages.end).into_iter().for_each(|next| self.insert(next));
    }

    /// Joins a span to the one before it if they are alike, so that advice which is taken back leaves no trace.
    fn insert(&mut self, span: Span) {
        match self.spans.range_mut(..span.pages.start).next_back() {
            Some((_, last))
                if last.pages.end == span.pages.start
                    && (&last.named, &last.attributes) == (&span.named, &span.attributes) =>
            {
                last.pages.end = span.pages.end;
            }
            _ => _ = self.spans.insert(span.pages.start, span),
        }
    }

    /// Forgets pages that the program is unmapping.
    pub fn forget(&mut self, address: usize, size: usize) {
        let Some(pages) = pages_around(address, size) else { return };
        for span in self.take(&pages) {
            if self.unmapped.front() != Some(&span.named) {
                self.unmapped.push_front(span.named);
            }
        }
        self.unmapped.truncate(REMEMBERED);
    }

    /// The name of the latest range that held an address and has been unmapped.
    pub(crate) fn describe_unmapped(&self, address: usize) -> Option<String> {
        self.unmapped.iter().find(|bytes| bytes.contains(&address)).map(name)
    }

    /// Removes the spans of these pages, in order. What reaches beyond them is cut off and stays.
    fn take(&mut self, pages: &Range<usize>) -> Vec<Span> {
        for cut in [pages.start, pages.end] {
            if let Some((_, lower)) = self.spans.range_mut(..cut).next_back()
                && lower.pages.end > cut
            {
                let upper = Span { pages: cut..lower.pages.end, ..lower.clone() };
                lower.pages.end = cut;
                self.spans.insert(cut, upper);
            }
        }
        self.spans.extract_if(pages.clone(), |_, _| true).map(|(_, span)| span).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        /// An array with an entry for each page is the reference.
        #[test]
        fn every_page_has_the_attribute_that_it_was_last_given(
            steps in prop::collection::vec((0..12_usize, 1..5_usize, prop::option::of(0..3_u64)), 0..12)
        ) {
            let (mut ranges, mut expected) = (SvmRanges::default(), [None; 16]);
            for (first, count, granularity) in steps {
                let bytes = first * GRANULE + 8..(first + count) * GRANULE - 8;
                match granularity {
                    Some(granularity) => ranges.change(bytes, |it| it.granularity = granularity),
                    None => ranges.forget(bytes.start, bytes.len()),
                }
                expected[first..first + count].fill(granularity);
            }
            let found = std::array::from_fn(|page| ranges.holding(page * GRANULE).map(|it| it.attributes.granularity));
            prop_assert_eq!(found, expected);
        }
    }
}
