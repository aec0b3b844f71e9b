//! Instructions that do not work lane by lane.

use super::lanewise::Origin;
use super::{VOP1, VOP3};
use crate::execute::wave::{LANES, Vgpr, Wave, lanes_of};
use crate::instruction::{Operation, Row, Step};
use crate::simd::Routine;

type Run = fn(&CrossLane, &mut Wave);

pub(super) static ROWS: &[Row<Run>] = &[
    Row::new(VOP1, "v_nop", |_, _| {}),
    Row::new(VOP1 + 2, "v_readfirstlane_b32", |operation, wave| {
        operation.read_lane(wave.exec().trailing_zeros(), wave);
    }),
    Row::new(VOP1 + 53, "v_clrexcp", |_, _| {}),
    Row::new(VOP1 + 81, "v_swap_b32", |operation, wave| {
        let (Origin::Vector(one), other) = (operation.sources[0], Vgpr::new(operation.destination)) else {
            return;
        };
        for lane in lanes_of(wave.exec()) {
            let values = [other, one].map(|register| wave.vector(register)[lane]);
            wave.vector_mut(one)[lane] = values[0];
            wave.vector_mut(other)[lane] = values[1];
        }
    }),
    Row::new(VOP3 + 649, "v_readlane_b32", |operation, wave| {
        operation.read_lane(operation.source(1, 0, wave), wave)
    }),
    Row::new(VOP3 + 650, "v_writelane_b32", |operation, wave| {
        let [value, lane] = [0, 1].map(|position| operation.source(position, 0, wave));
        wave.vector_mut(Vgpr::new(operation.destination))[lane as usize % LANES] = value;
    }),
];

pub(in crate::instruction) struct CrossLane {
    pub(super) run: Run,
    pub(super) sources: [Origin; 2],
    /// A vector or a scalar register's number.
    pub(super) destination: u32,
}

impl CrossLane {
    pub(super) fn into_step(self) -> Step {
        let routine = Routine::plain(|operation, wave, _| {
            let Operation::CrossLane(operation) = operation else { unreachable!() };
            (operation.run)(operation, wave);
            Ok(())
        });
        Step::new(routine, Operation::CrossLane(self))
    }

    fn source(&self, position: usize, lane: u32, wave: &Wave) -> u32 {
        match self.sources[position] {
            Origin::Vector(register) => wave.vector(register)[lane as usize % LANES],
            Origin::Uniform(uniform) => uniform.read(wave) as u32,
        }
    }

    fn read_lane(&self, lane: u32, wave: &mut Wave) {
        wave.set_scalar(self.destination as u8, self.source(0, lane, wave));
    }
}
