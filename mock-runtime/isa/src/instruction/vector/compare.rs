//! Comparisons. An opcode's low bits say which relations count as true: less, equal, greater, unordered.

use std::sync::LazyLock;

use super::prelude::*;
use super::real::is_in_class;

const REAL: &[&str] =
    &["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER: &[&str] = &["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

/// Comparisons of one type, with an opcode for each condition. Their twins that set EXEC lie further on.
struct Group {
    first: u16,
    to_twin: u16,
    suffix: &'static str,
    conditions: &'static [&'static str],
    /// One for all conditions, or one for each.
    semantics: &'static [Semantics],
}

/// Indices are compared so often that each of their conditions has code of its own.
macro_rules! comparisons {
    ($kind:ty) => { &[semantics!((a: $kind, b: $kind, opcode: Opcode) -> Bit = holds(a, b, opcode))] };
    ($kind:ty, each) => { comparisons!($kind, 0 1 2 3 4 5 6 7) };
    ($kind:ty, $($condition:literal)*) => { &[$(semantics!((a: $kind, b: $kind) -> Bit = holds(a, b, $condition))),*] };
}

macro_rules! groups {
    ($($first:literal $suffix:ident $conditions:ident $kind:ty $(, $each:ident)?;)* @classes $($class:literal $name:ident $bits:ty, $fields:expr;)*) => {[
        $(Group {
            first: $first,
            to_twin: 16,
            suffix: stringify!($suffix),
            conditions: $conditions,
            semantics: comparisons!($kind $(, $each)?),
        },)*
        $(Group {
            first: $class,
            to_twin: 1,
            suffix: stringify!($name),
            conditions: &["class"],
            semantics: &[semantics!((a: $bits, classes: U32) -> Bit = is_in_class(a.word(), $fields, classes))],
        },)*
    ]};
}

static GROUPS: [Group; 12] = groups! {
    0x20 f16 REAL F16;
    0x40 f32 REAL F32;
    0x60 f64 REAL F64;
    0xa0 i16 INTEGER Int16;
    0xa8 u16 INTEGER Nat16;
    0xc0 i32 INTEGER I32, each;
    0xc8 u32 INTEGER U32, each;
    0xe0 i64 INTEGER I64;
    0xe8 u64 INTEGER U64;
    @classes
    0x10 f32 U32, (8, 23);
    0x12 f64 F64, (11, 52);
    0x14 f16 Bits16, (5, 10);
};

pub(super) static ROWS: LazyLock<Vec<Row<Semantics>>> = LazyLock::new(|| {
    let mut rows = Vec::new();
    for Group { first, to_twin, suffix, conditions, semantics } in &GROUPS {
        for ((opcode, condition), semantics) in (*first..).zip(*conditions).zip(semantics.iter().cycle()) {
            let name = |verb: &str| &*format!("v_{verb}_{condition}_{suffix}").leak();
            rows.push(Row::new(opcode, name("cmp"), *semantics));
            rows.push(Row::new(opcode + to_twin, name("cmpx"), semantics.with(Form::SetsExec)));
        }
    }
    rows
});

#[inline(always)]
fn holds<T: PartialOrd>(a: T, b: T, opcode: u16) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    let counts = |bit: u16| opcode & bit != 0;
    less & counts(1) | equal & counts(2) | greater & counts(4) | !(less | equal | greater) & counts(8)
}

/// The bits of a class comparison's operand.
trait Word {
    fn word(self) -> u64;
}

impl Word for u32 {
    fn word(self) -> u64 {
        self.into()
    }
}

impl Word for f64 {
    fn word(self) -> u64 {
        self.to_bits()
    }
}
