//! The macro for rows of vector instructions.

use super::all_lanes::{LaneFunction, RowOperands, lane_by_lane};
use super::lane_types::Output;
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
        use $crate::exec::vector::all_lanes::{LaneFunction, lane_by_lane};
        use $crate::exec::vector::row::{Semantics, Types};
        &[$({
            let (lane, routine) = rows!(@code [$($speed)?] $result, [$($type),*]
                #[inline(always)]
                fn lane(a: u64, b: u64, c: u64, state: &LaneState) -> (u64, bool) {
                    let ($($operand,)* ..) = (a, b, c, 0, 0);
                    $(let $operand = <$type as Input>::get($operand, state);)*
                    <$result as Output>::put($value, state)
                }
            );
            let types = Types::of::<$result>(&[$(<$type as Input>::TYPE),*]);
            Row { opcodes: &[$(VectorOpcode::$name as usize),+], semantics: Semantics { lane, routine, types } }
        }),*]
    }};
    (@code [] $result:ty, [$($type:ty),*] $($function:tt)*) => {{
        $($function)*
        (lane as LaneFunction, Routine::plain(lane_by_lane))
    }};
    (@code [$speed:ident] $result:ty, [$($type:ty),*] $($function:tt)*) => {{
        use $crate::exec::vector::all_lanes::{Computation, Vectorised};
        enum This {}
        impl Computation for This {
            type Result = $result;
            const IS_HOT: bool = rows!(@is_hot $speed);
            const WIDENED: &[bool] = &[$(<$type as Input>::IS_WIDENED,)* false, false];

            $($function)*
        }
        (This::lane as LaneFunction, rows!(@versions $speed Vectorised<This>))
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
    pub(super) types: Types,
}

impl Semantics {
    /// What runs it on all lanes, with these operands.
    pub(super) fn routine(&self, operands: &RowOperands) -> &Routine<RowOperands> {
        if operands.saturates { const { &Routine::plain(lane_by_lane) } } else { &self.routine }
    }
}

/// Those of a row's operands and result.
pub(super) struct Types {
    sources: &'static [Option<DataType>],
    result: Option<DataType>,
    writes_mask: bool,
}

impl Types {
    pub(super) const fn of<R: Output>(sources: &'static [Option<DataType>]) -> Self {
        Self { sources, result: R::TYPE, writes_mask: R::WRITES_MASK }
    }

    pub(super) const fn are_those_of(&self, opcode: VectorOpcode) -> bool {
        same_types(self.sources, opcode.sources())
            && same_types(&[self.result], opcode.result().as_slice())
            && self.writes_mask == opcode.writes_mask()
    }
}
