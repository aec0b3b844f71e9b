//! Vector instructions that do not work lane by lane.

use super::opcodes::{VOP1, VOP3};
use crate::decode::encoding::Row;
use crate::decode::instruction_set::InstructionSet;
use crate::decode::operand::{Operand, Sgpr, Vgpr};

/// A vector instruction that moves words between lanes and scalar registers, or has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum CrossLane {
    /// `v_nop` and `v_clrexcp`.
    Nop,
    /// `v_readfirstlane_b32`.
    ReadFirstLane { destination: Sgpr, source: Operand },
    /// `v_readlane_b32`.
    ReadLane { destination: Sgpr, source: Operand, lane: Operand },
    /// `v_writelane_b32`.
    WriteLane { destination: Vgpr, source: Operand, lane: Operand },
    /// `v_swap_b32`.
    Swap(Vgpr, Vgpr),
    /// `v_permlane16_swap_b32` and `v_permlane32_swap_b32`: in rows of `lanes`, each odd row of `first` changes places
    /// with the even row of `second` before it.
    SwapRows { first: Vgpr, second: Vgpr, lanes: u8 },
}

/// Takes the destination's field and the first two operands.
type FromFields = fn(u32, [Operand; 2]) -> CrossLane;

pub(super) static ROWS: &[Row<FromFields>] = &[
    Row::new(VOP1, "v_nop", |_, _| CrossLane::Nop),
    Row::new(VOP1 + 2, "v_readfirstlane_b32", |destination, [source, _]| CrossLane::ReadFirstLane {
        destination: Sgpr::new(destination),
        source,
    }),
    Row::new(VOP1 + 53, "v_clrexcp", |_, _| CrossLane::Nop),
    Row::new(VOP1 + 81, "v_swap_b32", |destination, [source, _]| match source {
        Operand::Vector(source) => CrossLane::Swap(Vgpr::new(destination), source),
        Operand::Scalar(_) => CrossLane::Nop,
    }),
    Row::<FromFields>::new(VOP1 + 89, "v_permlane16_swap_b32", |first, [second, _]| {
        swap_rows(first, second, 16)
    })
    .only_in(InstructionSet::Gfx950),
    Row::<FromFields>::new(VOP1 + 90, "v_permlane32_swap_b32", |first, [second, _]| {
        swap_rows(first, second, 32)
    })
    .only_in(InstructionSet::Gfx950),
    Row::new(VOP3 + 649, "v_readlane_b32", |destination, [source, lane]| CrossLane::ReadLane {
        destination: Sgpr::new(destination),
        source,
        lane,
    }),
    Row::new(VOP3 + 650, "v_writelane_b32", |destination, [source, lane]| CrossLane::WriteLane {
        destination: Vgpr::new(destination),
        source,
        lane,
    }),
];

fn swap_rows(first: u32, second: Operand, lanes: u8) -> CrossLane {
    match second {
        Operand::Vector(second) => CrossLane::SwapRows { first: Vgpr::new(first), second, lanes },
        Operand::Scalar(_) => CrossLane::Nop,
    }
}
