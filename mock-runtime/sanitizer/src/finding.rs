//! What the checks find.

use std::sync::Arc;

use hsalab_isa::LANES;
use hsalab_isa::decode::AnyRegister;
use hsalab_mock_config::{Misuse, Sanitize};
use rustc_hash::FxHashSet;

use crate::line::{Visit, WaveNumber};
use crate::rules::{Kind, Parties};
use crate::work::{Kernel, Work};

/// A wavefront of a kernel, and its lane if that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Worker {
    /// Its workgroup's id.
    pub workgroup: [u32; 3],
    /// Its place in that.
    pub wave: u32,
    /// The lane's id in the workgroup.
    pub work_item: Option<[u32; 3]>,
}

impl Worker {
    fn new(kernel: &Kernel, wave: WaveNumber, lane: Option<u32>) -> Self {
        let spread = |number: u32, [width, height, _]: [u32; 3]| {
            [number % width, number / width % height, number / width / height]
        };
        let workgroup = spread(wave.workgroup(), kernel.workgroups());
        // The last workgroup in a dimension may be smaller.
        let size = |axis: usize| {
            let left =
                kernel.grid[axis].saturating_sub(workgroup[axis].saturating_mul(kernel.workgroup[axis]));
            left.min(kernel.workgroup[axis]).max(1)
        };
        let work_item =
            lane.map(|lane| spread(wave.index() * LANES as u32 + lane, std::array::from_fn(size)));
        Self { workgroup, wave: wave.index(), work_item }
    }
}

/// One side of a finding.
#[derive(Clone, Debug)]
pub struct Party {
    /// Who it is.
    pub work: Arc<Work>,
    /// What it did.
    pub kind: Kind,
    /// The address of a kernel's instruction.
    pub pc: Option<u64>,
    /// Absent if it is no kernel, or several of its wavefronts.
    pub worker: Option<Worker>,
}

impl Party {
    /// `offset` is that of a byte that it has accessed, in its line.
    pub(crate) fn new(work: &Arc<Work>, visit: Visit, offset: u64) -> Self {
        let pc = work.address_of(visit.pc);
        let kernel = work.kernel().filter(|_| visit.wave != WaveNumber::SEVERAL);
        let worker = kernel.map(|kernel| Worker::new(kernel, visit.wave, visit.lanes.lane_at(offset)));
        Self { work: work.clone(), kind: visit.kind, pc, worker }
    }
}

/// Where an unwritten value matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It, or something computed from it, is an address.
    Address,
    /// It decides a branch.
    Branch,
    /// Something computed from it goes to global memory.
    Result,
    /// An atomic operation combines it with another value.
    Atomic,
}

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Problem {
    /// Both parties access this byte: of global memory, or of LDS if that is what the check is for.
    Conflict { address: u64 },
    /// The earlier party has read this unwritten byte, and the later one uses the value.
    Unwritten { address: u64, usage: Use },
    /// The later party reads a register that the earlier one may still be loading.
    Unawaited { register: AnyRegister },
}

/// A mistake of the program.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The check that has found it.
    pub check: Misuse,
    /// What is wrong.
    pub problem: Problem,
    /// The party that came first in this run.
    pub earlier: Party,
    /// The other.
    pub later: Party,
}

/// An access that may become a party.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) work: &'a Arc<Work>,
    pub(crate) visit: Visit,
}

impl Side<'_> {
    /// Equal for accesses by the same code. Between pieces of work, it also matters where the host submitted them.
    fn place(&self, other: &Self) -> (u64, u64) {
        let pc = self.work.address_of(self.visit.pc).unwrap_or(0);
        (pc, if Arc::ptr_eq(self.work, other.work) { 0 } else { self.work.place })
    }
}

/// The check that a race in global memory falls under.
pub(crate) fn race_check(earlier: Kind, later: Kind, parties: Parties) -> Misuse {
    match parties {
        _ if earlier == Kind::Free || later == Kind::Free => Misuse::UseAfterFree,
        Parties::OneDispatch => Misuse::GlobalRace,
        Parties::Host => Misuse::HostRace,
        Parties::TwoDispatches | Parties::Other => Misuse::WorkRace,
    }
}

pub(crate) struct Findings {
    pub(crate) checks: Sanitize,
    seen: FxHashSet<(Misuse, [(u64, u64); 2])>,
    new: Vec<Finding>,
}

impl Findings {
    pub(crate) fn new(checks: Sanitize) -> Self {
        Self { checks, seen: FxHashSet::default(), new: Vec::new() }
    }

    /// Keeps a finding, unless its check is off or has had one for this pair of places.
    #[cold]
    pub(crate) fn add(&mut self, check: Misuse, problem: Problem, earlier: Side, later: Side) {
        let (first, second) = (earlier.place(&later), later.place(&earlier));
        if self.checks.contains(check) && self.seen.insert((check, [first.min(second), first.max(second)])) {
            let offset = if let Problem::Conflict { address } = problem {
                address % crate::byte_mask::LINE
            } else {
                0
            };
            let [earlier, later] = [earlier, later].map(|side| Party::new(side.work, side.visit, offset));
            self.new.push(Finding { check, problem, earlier, later });
        }
    }

    pub(crate) fn take(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.new)
    }
}
