//! The scalar unit: the encodings SOP1, SOP2, SOPK, SOPC and SOPP.

/// Rows of the form `OPCODE NAME(a: TYPE, ...) = RESULT;`, where `$wave` names the wavefront.
///
/// The result's type says what becomes of it: see [`Outcome`]. SOP1 has the destination as a second operand.
/// SOPK has the immediate and then the destination, and SOPP the immediate.
macro_rules! rows {
    ($wave:ident; $($opcode:literal $name:ident($($operand:ident: $type:ty),*) = $result:expr;)*) => {
        &[$(Row::new($opcode, stringify!($name), Semantics {
            readings: &[$(<$type as Operand>::READING),*],
            routine: Routine::plain(|operation, $wave, _| {
                let crate::instruction::Operation::Scalar(operation) = operation else { unreachable!() };
                let [$($operand,)* ..] = &operation.sources;
                $(let $operand = <$type as Operand>::read($operand, $wave);)*
                Outcome::settle($result, $wave, operation.destination)
            }),
        })),*]
    };
}

mod arithmetic;
mod control;
pub(super) mod exit;
pub(super) mod memory;
pub(super) mod operand;

use self::exit::Exit;
use self::operand::{LITERAL, Reading, Uniform};
use super::{Executed, Instruction, Row, Step, Undecodable, Words};
use crate::execute::wave::{SPARE, Wave};
use crate::simd::Routine;

type Table = &'static [Row<Semantics>];

struct Semantics {
    readings: &'static [Reading],
    routine: Routine,
}

pub(super) struct Operation {
    sources: [Uniform; 2],
    destination: u8,
}

/// Where an operand comes from.
#[derive(Clone, Copy)]
enum Field {
    Code(u32),
    Immediate,
}

pub(super) fn decode(words: Words) -> Result<Instruction, Undecodable> {
    use Field::{Code, Immediate};
    if words.field(23, 7) == 0x7f
        && let Some((name, exit)) = Exit::decode(words)
    {
        return Ok(Instruction { exit: Some(exit), ..Instruction::new(name, 4, []) });
    }
    let (first, second, destination) = (words.field(0, 8), words.field(8, 8), words.field(16, 7));
    let (encoding, tables, opcode, fields) = match words.field(23, 7) {
        0x7f => ("SOPP", [control::HINTS, control::SOPP], destination, [Immediate; 2]),
        0x7e => ("SOPC", [arithmetic::SOPC, control::SOPC], destination, [Code(first), Code(second)]),
        0x7d => ("SOP1", [arithmetic::SOP1, control::SOP1], second, [Code(first), Code(destination)]),
        0x74 => ("SOPK", [&[], control::SOPK], 20, [Immediate, Code(LITERAL)]),
        code @ 0x60.. => {
            ("SOPK", [arithmetic::SOPK, control::SOPK], code - 0x60, [Immediate, Code(destination)])
        }
        code => ("SOP2", [arithmetic::SOP2, &[]], code, [Code(first), Code(second)]),
    };
    let row = words.find(encoding, &tables, opcode)?;
    let (mut sources, mut size) = ([Uniform::Constant(0); 2], 4);
    for ((source, field), &reading) in sources.iter_mut().zip(fields).zip(row.does.readings) {
        *source = match field {
            Code(code) => Uniform::decode(code, reading, Some(words.second()))?,
            Immediate => Uniform::Constant(words.signed(0, 16) as u64),
        };
        if matches!(field, Code(LITERAL)) {
            size = 8;
        }
    }
    let is_in = |table: Table| table.as_ptr_range().contains(&std::ptr::from_ref(row));
    let operation = super::Operation::Scalar(Operation { sources, destination: destination as u8 });
    let steps = if is_in(control::HINTS) { Vec::new() } else { vec![Step::new(row.does.routine, operation)] };
    Ok(Instruction {
        exit: is_in(tables[1]).then_some(Exit::ONWARD),
        ..Instruction::new(row.name, size, steps)
    })
}

/// A type that a row can give an operand.
trait Operand {
    const READING: Reading;

    fn read(source: &Uniform, wave: &Wave) -> Self;
}

/// What a row can give: an integer for the destination, a `bool` for SCC, a pair of the two, `()`, or a fault.
trait Outcome {
    fn settle(self, wave: &mut Wave, destination: u8) -> Executed;
}

macro_rules! integers {
    ($($type:ty: $reading:ident, $set:ident;)*) => {$(
        impl Operand for $type {
            const READING: Reading = Reading::$reading;

            #[inline(always)]
            fn read(source: &Uniform, wave: &Wave) -> Self {
                if Self::BITS == 64 { source.read(wave) as Self } else { source.word(wave) as Self }
            }
        }

        impl Outcome for $type {
            #[inline(always)]
            fn settle(self, wave: &mut Wave, destination: u8) -> Executed {
                wave.$set(destination, self as _);
                Ok(())
            }
        }
    )*};
}

integers! {
    u16: Word, set_scalar;
    u32: Word, set_scalar;
    i32: Word, set_scalar;
    u64: Unsigned64, set_pair;
    i64: Signed64, set_pair;
}

/// An operand's register number, to which M0 is added.
struct Relative(u8);

impl Operand for Relative {
    const READING: Reading = Reading::Word;

    fn read(source: &Uniform, wave: &Wave) -> Self {
        let base = if let Uniform::Register(number) = *source { number } else { 0 };
        Self(base.wrapping_add(wave.scalar(crate::execute::wave::M0) as u8) % SPARE)
    }
}

/// An operand's register number itself.
struct Number(u32);

impl Operand for Number {
    const READING: Reading = Reading::Word;

    fn read(source: &Uniform, _: &Wave) -> Self {
        Self(if let Uniform::Register(number) = *source { number.into() } else { 0 })
    }
}

impl Outcome for bool {
    #[inline(always)]
    fn settle(self, wave: &mut Wave, _: u8) -> Executed {
        wave.scc = self;
        Ok(())
    }
}

impl<T: Outcome> Outcome for (T, bool) {
    #[inline(always)]
    fn settle(self, wave: &mut Wave, destination: u8) -> Executed {
        wave.scc = self.1;
        self.0.settle(wave, destination)
    }
}

impl Outcome for () {
    #[inline(always)]
    fn settle(self, _: &mut Wave, _: u8) -> Executed {
        Ok(())
    }
}

impl<T: Outcome> Outcome for Result<T, Box<crate::execute::Stop>> {
    #[inline(always)]
    fn settle(self, wave: &mut Wave, destination: u8) -> Executed {
        self?.settle(wave, destination)
    }
}
