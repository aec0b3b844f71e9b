//! What is kept of a dispatch, its workgroups and their wavefronts.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::marks::{Load, Marks};
use super::waits::Waits;
use crate::byte_mask::{ByteMask, LINE};
use crate::clock::Clock;
use crate::line::Line;
use crate::work::Work;

/// A kernel that is being watched, from its first slice to its last.
pub struct KernelRun {
    pub(super) work: Arc<Work>,
    /// A copy of the work's.
    pub(super) clock: Clock,
    pub(super) descriptor: u64,
    pub(super) workgroups: [u32; 3],
    /// Its arguments, which the host writes unseen and nobody else touches.
    pub(super) arguments: Range<u64>,
    /// How many turns its wavefronts have had.
    pub(super) turn: u32,
    /// The workgroups that have begun and are not having a turn, by their numbers.
    pub(super) waiting: FxHashMap<u32, Box<Workgroup>>,
}

impl KernelRun {
    /// Gives `None` unless the work is a kernel.
    pub fn new(work: Arc<Work>, arguments: Range<u64>) -> Option<Self> {
        let (kernel, clock) = (work.kernel()?, work.clock().clone());
        let (descriptor, workgroups) = (kernel.descriptor, kernel.workgroups());
        Some(Self { work, clock, descriptor, workgroups, arguments, turn: 0, waiting: FxHashMap::default() })
    }

    /// The kernel.
    pub fn work(&self) -> &Arc<Work> {
        &self.work
    }
}

#[derive(Default)]
pub(super) struct Wave {
    pub(super) waits: Waits,
    pub(super) marks: Marks,
    /// Whether it has passed a fence or taken a lock, so that its writes may be flags.
    pub(super) may_publish: bool,
}

#[derive(Default)]
pub(super) struct Workgroup {
    /// Absent once it has ended.
    pub(super) number: Option<u32>,
    /// How often its barrier has opened, and the first turn since.
    pub(super) barriers: u64,
    pub(super) since_barrier: u32,
    /// The latest turn in which a flag was written that it has read.
    pub(super) acquired: u32,
    pub(super) waves: Vec<Wave>,
    pub(super) lds: Lds,
}

impl Workgroup {
    pub(super) fn restart(&mut self, number: u32) {
        (self.number, self.barriers, self.since_barrier, self.acquired) = (Some(number), 0, 0, 0);
        for wave in &mut self.waves {
            wave.waits.restart();
            wave.marks.restart();
            wave.may_publish = false;
        }
        self.lds.restart();
    }
}

/// The history of a workgroup's LDS since its last barrier.
#[derive(Default)]
pub(super) struct Lds {
    lines: Vec<LdsLine>,
    /// How many of them this workgroup has come to. The rest are left from another.
    used: usize,
    /// The last load whose unwritten values were stored here, and whether anything had been computed from them.
    pub(super) carried: Option<(Load, bool)>,
}

#[derive(Default)]
pub(super) struct LdsLine {
    pub(super) history: Line,
    /// Those of its unwritten bytes that got an unwritten value from elsewhere.
    pub(super) carried: ByteMask,
}

impl Lds {
    fn restart(&mut self) {
        (self.used, self.carried) = (0, None);
    }

    pub(super) fn pass_barrier(&mut self) {
        self.lines[..self.used].iter_mut().for_each(|line| line.history.forget_all());
    }

    /// The line of an offset that lies within LDS.
    #[inline(always)]
    pub(super) fn line(&mut self, offset: u64) -> &mut LdsLine {
        let index = (offset / LINE) as usize;
        if index >= self.used {
            self.extend_to(index + 1);
        }
        &mut self.lines[index]
    }

    #[inline(never)]
    fn extend_to(&mut self, count: usize) {
        self.lines.resize_with(self.lines.len().max(count), LdsLine::default);
        for line in &mut self.lines[self.used..count] {
            line.history.forget_all();
            (line.history.unwritten, line.carried) = (ByteMask::FULL, ByteMask::EMPTY);
        }
        self.used = count;
    }
}
