//! Which lanes of a wavefront's registers hold values that nobody has written.

use std::ops::BitOr;

use hsalab_isa::LaneMask;
use hsalab_isa::decode::AnyRegister;
use hsalab_mock_config::Misuse;

use crate::line::Visit;

/// A load of unwritten bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Load {
    /// The check for its kind of memory.
    pub(super) check: Misuse,
    pub(super) visit: Visit,
    pub(super) address: u64,
}

/// A register's unwritten lanes. A scalar has all or none, unless it holds a bit for each lane.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    pub(super) lanes: LaneMask,
    /// Those of them that hold more than a copy.
    pub(super) computed: LaneMask,
    /// One of the loads that they come from, by its place in [`Marks::loads`].
    pub(super) load: u32,
}

impl Mark {
    #[inline]
    pub(super) fn within(self, lanes: LaneMask) -> Self {
        Self { lanes: self.lanes & lanes, computed: self.computed & lanes, ..self }
    }

    #[inline]
    pub(super) fn computed(self) -> Self {
        Self { computed: self.lanes, ..self }
    }

    /// The same mark in every lane, if any has it.
    #[inline]
    pub(super) fn spread(self) -> Self {
        let all = |lanes: LaneMask| if lanes == 0 { 0 } else { LaneMask::MAX };
        Self { lanes: all(self.lanes), computed: all(self.computed), ..self }
    }

    /// For a value that may come from any of these lanes: marked only if all of them are.
    #[inline]
    pub(super) fn if_all(self, lanes: LaneMask) -> Self {
        if self.lanes & lanes == lanes { self.within(lanes).spread() } else { Self::default() }
    }

    /// The lanes that both have.
    #[inline]
    pub(super) fn meet(self, other: Self) -> Self {
        (self | other).within(self.lanes & other.lanes)
    }
}

impl BitOr for Mark {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        let load = if self.lanes == 0 { other.load } else { self.load };
        Self { lanes: self.lanes | other.lanes, computed: self.computed | other.computed, load }
    }
}

#[derive(Default)]
pub(super) struct Marks {
    /// Empty until the first mark, and then one for each register.
    registers: Vec<Mark>,
    /// How many registers have one.
    marked: usize,
    /// The latest of each instruction.
    loads: Vec<Load>,
}

impl Marks {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.marked == 0
    }

    #[inline]
    pub(super) fn restart(&mut self) {
        if !self.is_empty() {
            self.registers.fill(Mark::default());
            self.marked = 0;
        }
        self.loads.clear();
    }

    #[inline]
    pub(super) fn get(&self, register: impl Into<AnyRegister>) -> Mark {
        self.registers.get(register.into().index()).copied().unwrap_or_default()
    }

    /// Replaces the marks of some lanes.
    pub(super) fn set(&mut self, register: AnyRegister, lanes: LaneMask, mark: Mark) {
        let old = self.get(register);
        let new = mark.within(lanes) | old.within(!lanes);
        if old.lanes | new.lanes != 0 {
            self.registers.resize(AnyRegister::COUNT, Mark::default());
            self.registers[register.index()] = new;
            self.marked = self.marked + usize::from(new.lanes != 0) - usize::from(old.lanes != 0);
        }
    }

    /// Gives a load the number by which marks refer to it.
    pub(super) fn add_load(&mut self, load: Load) -> u32 {
        let known = self.loads.iter().position(|it| (it.visit.pc, it.check) == (load.visit.pc, load.check));
        let index = known.unwrap_or(self.loads.len());
        self.loads.resize(self.loads.len().max(index + 1), load);
        self.loads[index] = load;
        index as u32
    }

    pub(super) fn load_of(&self, mark: Mark) -> Load {
        self.loads[mark.load as usize]
    }
}
