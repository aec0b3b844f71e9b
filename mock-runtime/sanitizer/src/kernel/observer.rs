//! Follows a slice of a kernel: whose turn it is, and each instruction.

use std::ops::Range;

use hsalab_isa::decode::{AnyRegister, Counter, Lds, Operation};
use hsalab_isa::{LaneMask, Site, WaveId};
use hsalab_mock_config::Misuse;

use super::flow;
use super::idioms::Idioms;
use super::marks::Mark;
use super::pieces::Piece;
use super::state::{KernelRun, Wave, Workgroup};
use crate::finding::{Findings, Problem, Side, Use};
use crate::line::{LaneMap, Visit, WaveNumber};
use crate::order::Order;
use crate::rules::Kind;
use crate::sanitizer::Sanitizer;
use crate::shadow::{Memory, PAGE, PageId, Shadow};

/// How many pages are found without asking where they lie.
const RECENT_PAGES: usize = 1024;

/// What one slice leaves to the next, of any kernel, so that a launch allocates little.
pub struct Workspace {
    /// That of the wavefront whose turn it is.
    pub(super) workgroup: Box<Workgroup>,
    pub(super) pieces: Vec<Piece>,
    pub(super) idioms: Idioms,
    /// By the low bits of a page's number: the slice that found it, its address as the kernel sees it, and its history.
    recent: Vec<Option<(u64, u64, PageId)>>,
    slices: u64,
    touched: Vec<Range<u64>>,
}

impl Default for Workspace {
    fn default() -> Self {
        let (workgroup, pieces, idioms, slices, touched) = Default::default();
        Self { workgroup, pieces, idioms, recent: vec![None; RECENT_PAGES], slices, touched }
    }
}

/// Checks one slice of a kernel. [Finish](Self::finish) it afterwards.
pub struct KernelObserver<'a> {
    pub(super) run: &'a mut KernelRun,
    pub(super) space: &'a mut Workspace,
    pub(super) shadow: &'a mut Shadow,
    pub(super) findings: &'a mut Findings,
    pub(super) order: &'a mut Order,
    pub(super) memory: &'a dyn Memory,
    pub(super) wave: WaveNumber,
    checks_waits: bool,
    /// Whether the kernel has read a flag of the host's in this slice.
    pub(super) follows_host: bool,
}

impl<'a> KernelObserver<'a> {
    /// Begins a slice.
    pub fn new(
        sanitizer: &'a mut Sanitizer,
        space: &'a mut Workspace,
        run: &'a mut KernelRun,
        memory: &'a dyn Memory,
    ) -> Self {
        let Sanitizer { order, shadow, findings } = sanitizer;
        space.slices += 1;
        space.idioms.forget();
        let checks_waits = findings.checks.contains(Misuse::MissingWaitcnt);
        Self {
            run,
            space,
            shadow,
            findings,
            order,
            memory,
            wave: WaveNumber::SEVERAL,
            checks_waits,
            follows_host: false,
        }
    }

    /// Ends the slice, and gives the host's addresses of the pages that it has touched.
    pub fn finish(mut self) -> Vec<Range<u64>> {
        self.switch_workgroup(None);
        std::mem::take(&mut self.space.touched)
    }

    pub(super) fn begin_turn(&mut self, wave: WaveId, barriers: u64) {
        let ([x, y, z], [width, height, _]) = (wave.workgroup, self.run.workgroups);
        let number = z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x);
        if self.space.workgroup.number != Some(number) {
            self.switch_workgroup(Some(number));
        }
        self.run.turn = self.run.turn.saturating_add(1);
        self.wave = WaveNumber::new(number, wave.index);
        let workgroup = &mut self.space.workgroup;
        if std::mem::replace(&mut workgroup.barriers, barriers) != barriers {
            workgroup.since_barrier = self.run.turn;
            workgroup.lds.pass_barrier();
        }
        if workgroup.waves.len() <= wave.index as usize {
            workgroup.waves.resize_with(wave.index as usize + 1, Wave::default);
        }
    }

    fn switch_workgroup(&mut self, next: Option<u32>) {
        let (current, waiting) = (&mut self.space.workgroup, &mut self.run.waiting);
        let resumed = next.and_then(|number| waiting.remove(&number));
        let is_new = resumed.is_none();
        match (current.number, resumed) {
            (Some(number), resumed) => {
                _ = waiting.insert(number, std::mem::replace(current, resumed.unwrap_or_default()))
            }
            (None, Some(resumed)) => *current = resumed,
            (None, None) => {}
        }
        next.into_iter().filter(|_| is_new).for_each(|number| current.restart(number));
    }

    #[inline(always)]
    pub(super) fn wave(&mut self) -> &mut Wave {
        &mut self.space.workgroup.waves[self.wave.index() as usize]
    }

    #[inline(always)]
    pub(super) fn visit(&self, kind: Kind, pc: u64, lanes: LaneMap) -> Visit {
        Visit {
            kind,
            pc: pc.wrapping_sub(self.run.descriptor) as i32,
            wave: self.wave,
            turn: self.run.turn,
            lanes,
        }
    }

    #[inline(always)]
    pub(super) fn follow(&mut self, site: &Site<'_>, exec: LaneMask) {
        match site.instruction.operation {
            Operation::CacheControl if site.uses.counter == Some(Counter::VectorMemory) => {
                self.wave().may_publish = true
            }
            // It is repeated until all workgroups have come to it.
            Operation::Lds(Lds::GridBarrier { .. }) => self.space.workgroup.acquired = self.run.turn,
            _ => {}
        }
        let (checks_waits, wave) = (self.checks_waits, self.wave());
        let unwritten = if wave.marks.is_empty() { None } else { flow::step(&mut wave.marks, site, exec) };
        if checks_waits && let Some((register, load)) = wave.waits.step(site) {
            self.report_early_read(register, load, site.pc);
        }
        if let Some((mark, usage)) = unwritten {
            self.report_use(mark, usage, site.pc);
        }
    }

    #[cold]
    fn report_early_read(&mut self, register: AnyRegister, load: u64, pc: u64) {
        let visits = [load, pc].map(|pc| self.visit(Kind::Read, pc, LaneMap::Unknown));
        let [earlier, later] = visits.map(|visit| Side { work: &self.run.work, visit });
        self.findings.add(Misuse::MissingWaitcnt, Problem::Unawaited { register }, earlier, later);
    }

    #[cold]
    pub(super) fn report_use(&mut self, mark: Mark, usage: Use, pc: u64) {
        let load = self.wave().marks.load_of(mark);
        let visit = self.visit(Kind::Read, pc, LaneMap::One(mark.lanes.trailing_zeros() as u8));
        let [earlier, later] = [load.visit, visit].map(|visit| Side { work: &self.run.work, visit });
        self.findings.add(load.check, Problem::Unwritten { address: load.address, usage }, earlier, later);
    }

    /// The history of the page of an address, unless the runtime does not manage that.
    #[inline(always)]
    pub(super) fn page_of(&mut self, address: u64) -> Option<PageId> {
        let number = address / PAGE;
        match self.space.recent[number as usize % RECENT_PAGES] {
            Some((slice, known, id)) if (slice, known) == (self.space.slices, number) => Some(id),
            _ => self.find_page(address),
        }
    }

    #[inline(never)]
    fn find_page(&mut self, address: u64) -> Option<PageId> {
        let (id, number) = (self.shadow.find(address, self.memory)?, address / PAGE);
        self.space.recent[number as usize % RECENT_PAGES] = Some((self.space.slices, number, id));
        let host = self.shadow.page(id).host;
        // A kernel usually goes through a few arrays side by side.
        let touched = &mut self.space.touched;
        match touched.iter_mut().rev().take(8).find(|range| range.start <= host && host <= range.end) {
            Some(range) => range.end = range.end.max(host + PAGE),
            None => touched.push(host..host + PAGE),
        }
        Some(id)
    }
}
