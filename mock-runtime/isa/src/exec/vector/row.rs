//! The macro for rows of vector instructions.

use super::all_lanes::{LaneFunction, RowOperands, lane_by_lane};
use crate::decode::{DataType, VectorOpcode};
use crate::exec::step::Routine;
use crate::exec::table::{Row, same_types};

/// Each row is `#[SPEED] MNEMONIC | ... (a: TYPE, ...) -> TYPE = RESULT;`, with the types of [`super::lane_types`].
/// The build fails if they differ from the decoder's.
///
/// The speed is optional, and trades compile time for run time. It changes no result.
///
/// | Speed | Compiled as |
/// |---|---|
/// | None | A function for one lane, which is called for each |
/// | `#[common]` | Also a loop over all lanes in the host's vector instructions: AVX2 on x86-64 |
/// | `#[hot]` | That with its stores inline, and also such a loop for x86-64 without AVX2 |
macro_rules! rows {
    ($($(#[$speed:ident])? $($name:ident)|+ ($($operand:ident: $type:ty),*) -> $result:ty = $value:expr;)*) => {{
        use $crate::decode::VectorOpcode;
        use $crate::exec::step::Routine;
        use $crate::exec::table::Row;
        use $crate::exec::vector::all_lanes::lane_by_lane;
        use $crate::exec::vector::row::{Semantics, has_types};
        &[$({
            #[inline(always)]
            fn lane(a: u64, b: u64, c: u64, state: &LaneState) -> (u64, bool) {
                let [$($operand,)* ..] = [a, b, c, 0, 0];
                $(let $operand = <$type as Input>::get($operand, state);)*
                <$result as Output>::put($value, state)
            }
            let sources = &[$(<$type as Input>::TYPE),*];
            $(assert!(
                has_types(VectorOpcode::$name, sources, <$result as Output>::TYPE, <$result as Output>::WRITES_MASK),
                concat!("the decoder has other types for ", stringify!($name)),
            );)+
            let routine = rows!(@routine [$($speed)?] lane, $result, $($type),*);
            Row { opcodes: &[$(VectorOpcode::$name as usize),+], semantics: Semantics { lane, routine } }
        }),*]
    }};
    (@routine [] $lane:ident, $result:ty, $($type:ty),*) => { Routine::plain(lane_by_lane) };
    (@routine [$speed:ident] $lane:ident, $result:ty, $($type:ty),*) => {{
        use $crate::exec::vector::all_lanes::{Computation, Vectorised};
        enum This {}
        impl Computation for This {
            type Result = $result;
            const IS_HOT: bool = rows!(@is_hot $speed);
            const WIDENED: &[bool] = &[$(<$type as Input>::IS_WIDENED,)* false, false];

            #[inline(always)]
            fn lane(a: u64, b: u64, c: u64, state: &LaneState) -> (u64, bool) {
                $lane(a, b, c, state)
            }
        }
        rows!(@versions $speed Vectorised<This>)
    }};
    (@is_hot common) => { false };
    (@is_hot hot) => { true };
    (@versions common $task:ty) => { Routine::one_version::<$task>(lane_by_lane) };
    (@versions hot $task:ty) => { Routine::up_to_avx2::<$task>() };
}
pub(super) use rows;

pub(super) type Rows = &'static [Row<Semantics>];

/// The code of a row.
pub(super) struct Semantics {
    pub(super) lane: LaneFunction,
    /// Runs it on all lanes, unless it saturates.
    pub(super) routine: Routine<RowOperands>,
}

impl Semantics {
    /// What runs it on all lanes, with these operands.
    pub(super) fn routine(&self, operands: &RowOperands) -> &Routine<RowOperands> {
        if operands.saturates { const { &Routine::plain(lane_by_lane) } } else { &self.routine }
    }
}

pub(super) const fn has_types(
    opcode: VectorOpcode,
    sources: &[Option<DataType>],
    result: Option<DataType>,
    writes_mask: bool,
) -> bool {
    same_types(sources, opcode.sources())
        && same_types(&[result], opcode.result().as_slice())
        && writes_mask == opcode.writes_mask()
}
