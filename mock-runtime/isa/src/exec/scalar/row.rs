//! The macro for rows of scalar instructions, and the types that a row can take and give.

use crate::decode::{DataType, ScalarOpcode, Sgpr};
use crate::exec::fault::{StepFault, StepResult};
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step::Function;
use crate::exec::table::Row;
use crate::exec::wave::{NAMED_SCALARS, Wave};

/// Each row is `MNEMONIC(a: TYPE, ...) = RESULT;`, where `$wave` names the wavefront.
///
/// A type is an [`Input`], and the result is an [`Output`]. The build fails if they differ from the decoder's.
macro_rules! rows {
    ($wave:ident; $($name:ident($($operand:ident: $type:ty),*) = $result:expr;)*) => {{
        use $crate::decode::ScalarOpcode;
        use $crate::exec::context::Context;
        use $crate::exec::fault::StepResult;
        use $crate::exec::scalar::row::{Input, ScalarOperands, Semantics, result_bits, write};
        use $crate::exec::table::Row;
        &[$({
            fn run(operands: &ScalarOperands, $wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
                let [$($operand,)* ..] = &operands.sources;
                $(let $operand = <$type as Input>::read($operand, $wave);)*
                write::<_, { result_bits(ScalarOpcode::$name) }>($result, $wave, operands.destination)
            }
            Row { opcodes: &[ScalarOpcode::$name as usize], semantics: Semantics { run, sources: &[$(Some(<$type as Input>::TYPE)),*] } }
        }),*]
    }};
}
pub(super) use rows;

pub(super) type Rows = &'static [Row<Semantics>];

pub(super) struct Semantics {
    pub(super) run: Function<ScalarOperands>,
    /// The types as which it takes its operands.
    pub(super) sources: &'static [Option<DataType>],
}

pub(super) struct ScalarOperands {
    pub(super) sources: [ScalarInput; 2],
    pub(super) destination: Sgpr,
}

/// A type as which a row can take an operand.
pub(super) trait Input {
    const TYPE: DataType;

    fn read(source: &ScalarInput, wave: &Wave) -> Self;
}

/// What a row can give: an integer for the destination, a `bool` for SCC, a pair of the two, `()`, or a fault.
pub(super) trait Output {
    /// How many bits go to the destination.
    const BITS: u32 = 0;

    fn write(self, wave: &mut Wave, destination: Sgpr) -> StepResult;
}

pub(super) const fn result_bits(opcode: ScalarOpcode) -> u32 {
    if let Some(result) = opcode.result() { result.bits() } else { 0 }
}

/// Writes a result for which the decoder expects this many bits.
#[inline(always)]
pub(super) fn write<T: Output, const BITS: u32>(result: T, wave: &mut Wave, destination: Sgpr) -> StepResult {
    const { assert!(T::BITS == BITS, "the decoder has another type for this row's result") };
    result.write(wave, destination)
}

macro_rules! integers {
    ($($type:ty: $data_type:ident, $get:ident, $set:ident;)*) => {$(
        impl Input for $type {
            const TYPE: DataType = DataType::$data_type;

            #[inline(always)]
            fn read(source: &ScalarInput, wave: &Wave) -> Self {
                source.$get(wave) as Self
            }
        }

        impl Output for $type {
            const BITS: u32 = DataType::$data_type.bits();

            #[inline(always)]
            fn write(self, wave: &mut Wave, destination: Sgpr) -> StepResult {
                wave.$set(destination, self as _);
                Ok(())
            }
        }
    )*};
}

integers! {
    u16: B32, word, set_scalar;
    u32: B32, word, set_scalar;
    i32: B32, word, set_scalar;
    u64: U64, pair, set_pair;
    i64: I64, pair, set_pair;
}

/// The number of an operand's register, and not its value.
pub(super) struct RegisterNumber(pub(super) u32);

impl Input for RegisterNumber {
    const TYPE: DataType = DataType::B32;

    fn read(source: &ScalarInput, _: &Wave) -> Self {
        Self(source.register().map_or(0, Sgpr::number).into())
    }
}

/// The register that lies M0 places after an operand's.
pub(super) struct Relative(pub(super) Sgpr);

impl Input for Relative {
    const TYPE: DataType = DataType::B32;

    fn read(source: &ScalarInput, wave: &Wave) -> Self {
        let number = RegisterNumber::read(source, wave).0.wrapping_add(wave.scalar(Sgpr::M0));
        Self(Sgpr::new(number % u32::from(NAMED_SCALARS)))
    }
}

impl Output for bool {
    #[inline(always)]
    fn write(self, wave: &mut Wave, _: Sgpr) -> StepResult {
        wave.scc = self;
        Ok(())
    }
}

impl<T: Output> Output for (T, bool) {
    const BITS: u32 = T::BITS;

    #[inline(always)]
    fn write(self, wave: &mut Wave, destination: Sgpr) -> StepResult {
        wave.scc = self.1;
        self.0.write(wave, destination)
    }
}

impl Output for () {
    #[inline(always)]
    fn write(self, _: &mut Wave, _: Sgpr) -> StepResult {
        Ok(())
    }
}

impl<T: Output> Output for Result<T, Box<StepFault>> {
    const BITS: u32 = T::BITS;

    #[inline(always)]
    fn write(self, wave: &mut Wave, destination: Sgpr) -> StepResult {
        self?.write(wave, destination)
    }
}
