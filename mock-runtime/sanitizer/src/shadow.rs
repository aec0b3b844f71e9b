//! The history of global memory, by the host's addresses. A page has one from its first access on.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use hsalab_isa::decode::Instruction;
use hsalab_mock_config::{Misuse, Sanitize};
use rustc_hash::FxHashMap;
use slab::Slab;

use crate::byte_mask::{ByteMask, LINE, lines_of};
use crate::line::{Accessor, Line, Visit};
use crate::rules::Kind;
use crate::work::Work;

/// Memory is mapped in multiples of this.
pub const PAGE: u64 = 4096;

/// Where the host finds a byte.
#[derive(Clone, Copy, Debug)]
pub struct Located {
    /// It has the same offset in its page as the address that was asked for.
    pub host: u64,
    /// Whether it is the host's own memory, and not a GPU's.
    pub is_system: bool,
}

/// The program's memory.
pub trait Memory {
    /// Gives `None` for memory that the runtime does not manage, which is not checked.
    fn locate(&self, address: u64) -> Option<Located>;

    /// Whether nobody can have written to a page yet.
    fn is_untouched(&self, host_page: u64) -> bool;

    /// Reads bytes within one page that has been located.
    fn read(&self, host: u64, into: &mut [u8]);

    /// The instruction at an address of loaded code.
    fn instruction(&self, address: u64) -> Option<Instruction>;
}

pub(crate) struct Page {
    pub(crate) host: u64,
    pub(crate) is_system: bool,
    /// Whether a pool has handed some of it out again, so that unwritten bytes have old values.
    pub(crate) is_reused: bool,
    lines: [Line; (PAGE / LINE) as usize],
}

impl Page {
    /// The line at an address's offset.
    #[inline(always)]
    pub(crate) fn line(&mut self, address: u64) -> &mut Line {
        &mut self.lines[(address % PAGE / LINE) as usize]
    }
}

/// A page's key in the shadow, until memory is next forgotten.
#[derive(Clone, Copy)]
pub(crate) struct PageId(usize);

pub(crate) struct Shadow {
    pages: Slab<Box<Page>>,
    by_address: FxHashMap<u64, PageId>,
    /// By their starts, the ranges that have been freed in a stream. Their pages may have no history yet.
    freed: BTreeMap<u64, (u64, Arc<Work>)>,
    pub(crate) tracks_writing: bool,
}

impl Shadow {
    pub(crate) fn new(checks: Sanitize) -> Self {
        let (pages, by_address, freed) = Default::default();
        Self { pages, by_address, freed, tracks_writing: checks.contains(Misuse::UnwrittenMemory) }
    }

    #[inline(always)]
    pub(crate) fn page(&mut self, id: PageId) -> &mut Page {
        &mut self.pages[id.0]
    }

    /// The page of an address, as agents or as the host see it.
    pub(crate) fn find(&mut self, address: u64, memory: &dyn Memory) -> Option<PageId> {
        let Located { host, is_system } = memory.locate(address)?;
        let host = host - host % PAGE;
        if let Some(&id) = self.by_address.get(&host) {
            return Some(id);
        }
        let mut page = Box::new(Page { host, is_system, is_reused: false, lines: Default::default() });
        if self.tracks_writing && !is_system && memory.is_untouched(host) {
            page.lines.iter_mut().for_each(|line| line.unwritten = ByteMask::FULL);
        }
        for (&start, (end, work)) in
            self.freed.range(..host + PAGE).rev().take_while(|(_, (end, _))| *end > host)
        {
            for (line, bytes) in lines_of(start.max(host)..(host + PAGE).min(*end)) {
                page.line(line).record(
                    bytes,
                    Visit::whole(Kind::Free),
                    &Accessor::whole(work, &work.clock()),
                );
            }
        }
        let id = PageId(self.pages.insert(page));
        self.by_address.insert(host, id);
        Some(id)
    }

    /// The pages among these addresses that have a history, in order.
    fn pages_in(&self, range: &Range<u64>) -> Vec<(u64, PageId)> {
        let pages = range.start - range.start % PAGE..range.end;
        if (pages.end - pages.start) / PAGE <= self.by_address.len() as u64 {
            return pages
                .step_by(PAGE as usize)
                .filter_map(|host| Some((host, *self.by_address.get(&host)?)))
                .collect();
        }
        let known = self.by_address.iter().filter(|(host, _)| pages.contains(host));
        BTreeMap::from_iter(known.map(|(&host, &id)| (host, id))).into_iter().collect()
    }

    /// Visits each line among these addresses that has a history, with its address and those of its bytes.
    pub(crate) fn for_each_line(
        &mut self,
        range: &Range<u64>,
        visit: &mut dyn FnMut(u64, &mut Line, ByteMask),
    ) {
        for (host, id) in self.pages_in(range) {
            for (line, bytes) in lines_of(range.start.max(host)..range.end.min(host + PAGE)) {
                visit(line, self.pages[id.0].line(line), bytes);
            }
        }
    }

    pub(crate) fn note_freed(&mut self, range: Range<u64>, work: Arc<Work>) {
        self.unfree(&range);
        self.freed.insert(range.start, (range.end, work));
    }

    fn unfree(&mut self, range: &Range<u64>) {
        let overlapping = self.freed.range(..range.end).rev().take_while(|(_, (end, _))| *end > range.start);
        for (start, (end, work)) in Vec::from_iter(overlapping.map(|(&start, it)| (start, it.clone()))) {
            self.freed.remove(&start);
            let remainders = [start..range.start, range.end..end].into_iter().filter(|it| !it.is_empty());
            remainders.for_each(|it| _ = self.freed.insert(it.start, (it.end, work.clone())));
        }
    }

    /// Forgets the accesses to some memory, which has a new owner.
    pub(crate) fn renew(&mut self, range: &Range<u64>) {
        self.unfree(range);
        let unwritten = if self.tracks_writing { ByteMask::FULL } else { ByteMask::EMPTY };
        self.pages_in(range).into_iter().for_each(|(_, id)| self.pages[id.0].is_reused = true);
        self.for_each_line(range, &mut |_, line, bytes| {
            line.forget(bytes);
            line.unwritten |= bytes & unwritten;
        });
    }

    /// Forgets memory that is gone. It may share its first and last page with other memory.
    pub(crate) fn forget(&mut self, range: &Range<u64>) {
        self.unfree(range);
        for (host, id) in self.pages_in(range) {
            if range.start <= host && host + PAGE <= range.end {
                self.by_address.remove(&host);
                self.pages.remove(id.0);
            }
        }
        self.for_each_line(range, &mut |_, line, bytes| line.forget(bytes));
    }
}
