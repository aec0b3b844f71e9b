//! The loads that a wavefront has not waited for.

use hsalab_isa::Site;
use hsalab_isa::decode::{AnyRegister, Control, Counter, Operation};

/// The hardware's counters hold no more, so a further operation stalls until the oldest has finished.
const MOST_VECTOR: u64 = 63;
const MOST_LDS: u64 = 15;

/// A load into a register.
#[derive(Clone, Copy)]
struct Load {
    counter: Counter,
    /// Its place among its counter's operations, from 1.
    number: u64,
    pc: u64,
}

impl Load {
    const NONE: Self = Self { counter: Counter::Lds, number: 0, pc: 0 };
}

/// The counts go on from one wavefront to the next, so that nothing needs clearing.
pub(super) struct Waits {
    /// For each counter.
    issued: [u64; 3],
    finished: [u64; 3],
    /// The last into each register.
    loads: Box<[Load; AnyRegister::COUNT]>,
}

impl Default for Waits {
    fn default() -> Self {
        Self { issued: [0; _], finished: [0; _], loads: Box::new([Load::NONE; _]) }
    }
}

impl Waits {
    pub(super) fn restart(&mut self) {
        self.finished = self.issued;
    }

    /// Gives a register that the instruction reads too soon, and the address of its load.
    #[inline(always)]
    pub(super) fn step(&mut self, site: &Site<'_>) -> Option<(AnyRegister, u64)> {
        let mut early = None;
        if self.issued != self.finished {
            for &register in &site.uses.reads {
                let load = self.loads[register.index()];
                if load.number > self.finished[load.counter as usize] {
                    early = Some((register, load.pc));
                }
            }
            site.uses.writes.iter().for_each(|register| self.loads[register.index()].number = 0);
            if let Operation::Control(Control::Wait(counts)) = site.instruction.operation {
                self.finish_all_but(Counter::VectorMemory, counts.vm.into());
                self.finish_all_but(Counter::Lds, counts.lgkm.into());
                // Scalar loads finish in any order.
                self.finish_all_but(Counter::ScalarMemory, if counts.lgkm == 0 { 0 } else { u64::MAX });
            }
        }
        if let Some(counter) = site.uses.counter {
            self.issued[counter as usize] += 1;
            let load = Load { counter, number: self.issued[counter as usize], pc: site.pc };
            site.uses.writes.iter().for_each(|register| self.loads[register.index()] = load);
            self.finish_all_but(counter, [MOST_VECTOR, MOST_LDS, u64::MAX][counter as usize]);
        }
        early
    }

    #[inline(always)]
    fn finish_all_but(&mut self, counter: Counter, count: u64) {
        let finished = &mut self.finished[counter as usize];
        *finished = self.issued[counter as usize].saturating_sub(count).max(*finished);
    }
}
