//! The history of 256 bytes: the accesses that a later one could still race with.
//!
//! A write replaces all that came before it. A read or an atomic operation replaces those of its kind that are ordered before
//! it. Of one dispatch's unordered readers the first and the last stay, so that one of them differs from any writer.

use std::sync::Arc;

use crate::byte_mask::ByteMask;
use crate::clock::Clock;
use crate::rules::{Kind, Parties};
use crate::work::Work;

/// A line with so many entries gives up telling wavefronts apart, before it grows further.
const CROWDED: usize = 16;

/// A wavefront of a dispatch: its workgroup's number, and in the low bits its place in that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WaveNumber(u32);

impl WaveNumber {
    /// It stands for more than one, or for work that has none.
    pub(crate) const SEVERAL: Self = Self(u32::MAX);
    const PER_WORKGROUP: u32 = 16;

    pub(crate) fn new(workgroup: u32, index: u32) -> Self {
        Self(workgroup.wrapping_mul(Self::PER_WORKGROUP) + index % Self::PER_WORKGROUP)
    }

    pub(crate) fn workgroup(self) -> u32 {
        self.0 / Self::PER_WORKGROUP
    }

    pub(crate) fn index(self) -> u32 {
        self.0 % Self::PER_WORKGROUP
    }
}

/// Which lane has accessed each byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LaneMap {
    One(u8),
    /// Lane 0 has, or would have had, this offset, and each lane is `stride` bytes after the one before.
    Strided {
        origin: i16,
        stride: u8,
    },
    /// The same, with each lane `stride` bytes before the one before. `end` is the offset of lane 0's last byte.
    Reversed {
        end: i16,
        stride: u8,
    },
    Unknown,
}

impl LaneMap {
    pub(crate) fn lane_at(self, offset: u64) -> Option<u32> {
        match self {
            Self::One(lane) => Some(lane.into()),
            Self::Strided { origin, stride } => {
                Some((offset as i32 - i32::from(origin)) as u32 / u32::from(stride))
            }
            Self::Reversed { end, stride } => {
                Some((i32::from(end) - offset as i32) as u32 / u32::from(stride))
            }
            Self::Unknown => None,
        }
    }

    #[inline]
    pub(crate) fn merged(self, other: Self) -> Self {
        if self == other { self } else { Self::Unknown }
    }
}

/// An access, but for its bytes and its work.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Visit {
    pub(crate) kind: Kind,
    /// The instruction's distance from its kernel's descriptor.
    pub(crate) pc: i32,
    pub(crate) wave: WaveNumber,
    /// Counts the turns of a dispatch's wavefronts, from 1.
    pub(crate) turn: u32,
    pub(crate) lanes: LaneMap,
}

impl Visit {
    /// One that is not a kernel's.
    pub(crate) fn whole(kind: Kind) -> Self {
        Self { kind, pc: 0, wave: WaveNumber::SEVERAL, turn: 0, lanes: LaneMap::Unknown }
    }
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) bytes: ByteMask,
    /// Absent in LDS, which only one dispatch can reach.
    pub(crate) work: Option<Arc<Work>>,
    pub(crate) visit: Visit,
}

/// Who is making an access, and what is ordered before that.
#[derive(Clone, Copy)]
pub(crate) struct Accessor<'a> {
    pub(crate) work: Option<&'a Arc<Work>>,
    pub(crate) clock: &'a Clock,
    pub(crate) wave: WaveNumber,
    /// The first turn since its workgroup's last barrier.
    pub(crate) since_barrier: u32,
    /// The latest turn in which a flag was written that its workgroup has read.
    pub(crate) acquired: u32,
}

impl<'a> Accessor<'a> {
    /// One that is not a kernel.
    pub(crate) fn whole(work: &'a Arc<Work>, clock: &'a Clock) -> Self {
        Self { work: Some(work), clock, wave: WaveNumber::SEVERAL, since_barrier: 0, acquired: 0 }
    }

    #[inline(always)]
    fn owns(&self, entry: &Entry) -> bool {
        entry.work.as_ref().map(Arc::as_ptr) == self.work.map(Arc::as_ptr)
    }

    #[inline(always)]
    fn follows(&self, entry: &Entry) -> bool {
        let Visit { wave, turn, .. } = entry.visit;
        match &entry.work {
            Some(work) if !self.owns(entry) => self.clock.covers(work.epoch),
            _ => {
                wave == self.wave
                    || wave == WaveNumber::SEVERAL
                    || turn <= self.acquired
                    || turn < self.since_barrier && wave.workgroup() == self.wave.workgroup()
            }
        }
    }

    pub(crate) fn parties(&self, entry: &Entry) -> Parties {
        match self.work.zip(entry.work.as_ref()).filter(|_| !self.owns(entry)) {
            None => Parties::OneDispatch,
            Some((own, other)) if own.is_host() || other.is_host() => Parties::Host,
            Some((own, other)) if own.kernel().and(other.kernel()).is_some() => Parties::TwoDispatches,
            Some(_) => Parties::Other,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Line {
    pub(crate) unwritten: ByteMask,
    /// Oldest first.
    entries: Vec<Entry>,
}

impl Line {
    /// The entries on these bytes that are frees, or that an access of this kind may conflict with.
    #[inline(always)]
    pub(crate) fn unordered<'a>(
        &'a self,
        bytes: ByteMask,
        kind: Kind,
        by: &'a Accessor,
    ) -> impl Iterator<Item = &'a Entry> {
        self.entries.iter().filter(move |entry| {
            let earlier = entry.visit.kind;
            (earlier, kind) != (Kind::Read, Kind::Read)
                && (earlier == Kind::Free || !by.follows(entry))
                && entry.bytes.meets(bytes)
        })
    }

    #[inline]
    pub(crate) fn record(&mut self, bytes: ByteMask, visit: Visit, by: &Accessor) {
        let (mut is_merged, mut first_kept, mut spare, mut emptied) = (false, ByteMask::EMPTY, None, 0);
        for (index, entry) in self.entries.iter_mut().enumerate() {
            let old = entry.visit;
            if old.kind != visit.kind && (old.kind == Kind::Free || !visit.kind.replaces_all()) {
                continue;
            }
            if (old.turn, old.pc, old.kind, old.wave) == (visit.turn, visit.pc, visit.kind, visit.wave)
                && by.owns(entry)
            {
                (entry.bytes, entry.visit.lanes, is_merged) =
                    (entry.bytes | bytes, old.lanes.merged(visit.lanes), true);
                continue;
            }
            let shared = entry.bytes & bytes;
            if shared.is_empty() {
                continue;
            } else if visit.kind.replaces_all() || by.follows(entry) {
                entry.bytes -= shared;
            } else if by.owns(entry) {
                entry.bytes -= shared & first_kept;
                first_kept |= shared;
            }
            if entry.bytes.is_empty() {
                (emptied, spare) = (emptied + 1, Some(index));
            }
        }
        // Taking over an entry saves counting a reference to the work.
        if let Some(index) = spare.filter(|&index| !is_merged && by.owns(&self.entries[index])) {
            (self.entries[index].bytes, self.entries[index].visit) = (bytes, visit);
            (emptied, is_merged) = (emptied - 1, true);
        }
        if emptied > 0 {
            self.entries.retain(|entry| !entry.bytes.is_empty());
        }
        if !is_merged {
            self.push(Entry { bytes, work: by.work.cloned(), visit });
        }
    }

    fn push(&mut self, entry: Entry) {
        let length = self.entries.len();
        if length == self.entries.capacity() {
            if length >= CROWDED && entry.work.is_some() {
                self.merge_wavefronts();
            }
            let length = self.entries.len();
            self.entries.reserve_exact(if length < 4 { 1 } else { length });
        }
        self.entries.push(entry);
    }

    /// Joins the entries of each instruction. Other work can still race with them, and their own dispatch no longer.
    #[cold]
    fn merge_wavefronts(&mut self) {
        let key = |entry: &Entry| (entry.work.as_ref().map(Arc::as_ptr), entry.visit.pc, entry.visit.kind);
        let mut merged = Vec::<Entry>::new();
        for entry in self.entries.drain(..) {
            match merged.iter_mut().find(|other| key(other) == key(&entry)) {
                Some(other) => {
                    other.bytes |= entry.bytes;
                    other.visit.turn = other.visit.turn.max(entry.visit.turn);
                    other.visit.lanes = LaneMap::Unknown;
                    if other.visit.wave != entry.visit.wave {
                        other.visit.wave = WaveNumber::SEVERAL;
                    }
                }
                None => merged.push(entry),
            }
        }
        self.entries.append(&mut merged);
    }

    /// The latest turn in which the accessor's own dispatch has changed any of these bytes.
    pub(crate) fn last_change(&self, bytes: ByteMask, by: &Accessor) -> u32 {
        let is_others = |entry: &&Entry| !entry.visit.kind.only_reads() && entry.visit.wave != by.wave;
        let changes = self.entries.iter().filter(is_others).filter(|it| by.owns(it) && it.bytes.meets(bytes));
        changes.map(|entry| entry.visit.turn).max().unwrap_or(0)
    }

    /// Whether the accessor's own wavefront has read these bytes.
    pub(crate) fn was_read_by(&self, bytes: ByteMask, by: &Accessor) -> bool {
        let is_own_read =
            |it: &&Entry| it.visit.kind == Kind::Read && it.visit.wave == by.wave && by.owns(it);
        self.entries.iter().filter(is_own_read).any(|entry| entry.bytes.meets(bytes))
    }

    /// Forgets all accesses to these bytes.
    pub(crate) fn forget(&mut self, bytes: ByteMask) {
        self.entries.retain_mut(|entry| {
            entry.bytes -= bytes;
            !entry.bytes.is_empty()
        });
    }

    #[inline]
    pub(crate) fn forget_all(&mut self) {
        self.entries.clear();
    }
}
