//! The vector unit: the encodings VOP1, VOP2, VOPC, VOP3 and VOP3P, with SDWA and DPP.
//!
//! A row says only what one lane computes. Masking is the same for all rows and happens in [`row`], and so are modifiers,
//! in [`lanewise`]. Rows have their VOP3 opcode, from which the short encodings differ by a constant.

/// Rows of the form `OPCODE NAME [FORM] GENERATION (a: KIND, ...) -> KIND = RESULT;`, where the [`Form`] and the
/// one generation that has it are optional. The [kinds](kind) say how registers are read and written.
macro_rules! rows {
    ($first:expr; $($opcode:literal $name:ident $([$form:ident])? $($only:ident)?
        ($($operand:tt: $kind:ty),*) -> $result:ty = $value:expr;)*) => {
        &[$(
            Row::new($first + $opcode, stringify!($name), semantics!(($($operand: $kind),*) -> $result = $value)$(.with(Form::$form))?)
                $(.only(Generation::$only))?
        ),*]
    };
}

macro_rules! semantics {
    (($($operand:tt: $kind:ty),*) -> $result:ty = $value:expr) => {{
        enum This {}
        impl Rule for This {
            const OPERANDS: &[Type] = &[$(<$kind as Input>::TYPE),*];
            const RESULT: Type = <$result as Output>::TYPE;
            const HAS_FLAG: bool = <$result as Output>::HAS_FLAG;

            #[inline(always)]
            fn apply(inputs: &Inputs<'_>, outputs: &mut Outputs) {
                let [$($operand,)* ..] = [0, 1, 2, 3];
                for lane in 0..LANES {
                    $(let $operand = <$kind as Input>::get(inputs, $operand, lane);)*
                    <$result as Output>::put($value, inputs.saturates, outputs, lane);
                }
            }
        }
        // Half precision is converted lane by lane, so wider instructions would only lengthen the build.
        const HAS_HALVES: bool = This::RESULT.has_halves() $(|| <$kind as Input>::TYPE.has_halves())*;
        Semantics {
            form: Form::Plain,
            operands: This::OPERANDS,
            result: This::RESULT,
            has_flag: This::HAS_FLAG,
            routine: if HAS_HALVES { Routine::portable::<Run<This>>() } else { Routine::vectorised::<Run<This>>() },
        }
    }};
}

/// What a file of rows needs.
mod prelude {
    pub(super) use super::kind::*;
    pub(super) use super::row::{Rule, Run};
    pub(super) use super::{Form, Semantics, Table, VOP1, VOP2, VOP3};
    pub(super) use crate::execute::wave::{LANES, join};
    pub(super) use crate::instruction::{Generation, Row};
    pub(super) use crate::simd::Routine;
}

mod compare;
mod convert;
mod cross_lane;
mod decode;
mod direct;
mod division;
mod dpp;
mod float;
mod half;
mod integer;
mod kind;
mod lanewise;
mod nan;
mod packed;
pub(super) mod real;
mod row;
mod small_float;
mod sum;

pub(super) use cross_lane::CrossLane;
pub(super) use decode::{decode_long, decode_short};
pub(super) use direct::Broadcast;
pub(super) use lanewise::Lanewise;
pub(super) use row::Registers;
pub(super) use sum::Sum;

use self::kind::Type;
use super::Row;
use crate::simd::Routine;

/// Where each encoding's opcodes start among VOP3's.
const VOP2: u16 = 0x100;
const VOP1: u16 = 0x140;
const VOP3: u16 = 0;
const VOP3P: u16 = 0x380;

type Table = &'static [Row<Semantics>];

#[derive(Clone, Copy)]
struct Semantics {
    form: Form,
    operands: &'static [Type],
    result: Type,
    /// Whether each lane gives a bit for a scalar register.
    has_flag: bool,
    routine: Routine,
}

impl Semantics {
    const fn with(mut self, form: Form) -> Self {
        self.form = form;
        self
    }
}

/// How a row's operands and result differ from what its encoding's fields say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Plain,
    /// The third operand is the destination.
    Accumulate,
    /// The second operand, or the third, is the word after the instruction.
    LiteralFactor,
    LiteralAddend,
    /// The flag goes to EXEC too.
    SetsExec,
    /// A 16-bit result of VOP3 clears the rest of its register, as those of VOP1 and VOP2 do.
    Legacy,
    /// It is computed twice, for the low and for the high half of the destination.
    Packed,
    /// As `Packed`, with the second operand standing in for the first in the high half.
    PackedMove,
    /// The instruction selects both halves of the first two operands.
    DotOfPairs,
    /// Each operand is single or half precision, as the instruction says. The result goes to this part.
    Mixed,
    MixedHigh,
    FromAccumulator,
    ToAccumulator,
    BetweenAccumulators,
    /// A 16-bit result goes to the half that the instruction selects, and the other half stays.
    IntoHalf,
}
