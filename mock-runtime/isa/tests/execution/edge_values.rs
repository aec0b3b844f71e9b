//! The edge values of each kind of operand, and a check of one instruction on all their combinations.
//!
//! Expected integers are computed exactly, in 128 bits, and expected halves in double precision.

use half::f16;

use crate::gpu::{Registers, on_lanes};

pub trait Kind {
    const BITS: u32;
    type Value;

    fn edges() -> Vec<u64>;
    fn value(bits: u64) -> Self::Value;
    fn bits(value: Self::Value) -> u64;

    fn is_nan(_bits: u64) -> bool {
        false
    }
}

macro_rules! integers {
    ($($kind:ident $type:ty),*) => {$(
        pub enum $kind {}

        impl Kind for $kind {
            const BITS: u32 = <$type>::BITS;
            type Value = i128;

            fn edges() -> Vec<u64> {
                let (all, top) = (u64::MAX >> (64 - Self::BITS), 1 << (Self::BITS - 1));
                let patterns = [0x8765_4321_0c80_ff0a, 0x0123_4567_89ab_cdef, 0x8_0004, 0x1_0000_0000];
                [0, 1, 5, 31, 32, 63, top - 1, top, all].into_iter().chain(patterns).map(|bits| bits & all).collect()
            }

            fn value(bits: u64) -> i128 {
                (bits as $type).into()
            }

            fn bits(value: i128) -> u64 {
                value as u64 & u64::MAX >> (64 - Self::BITS)
            }
        }
    )*};
}

integers!(U16 u16, I16 i16, U32 u32, I32 i32, U64 u64, I64 i64);

macro_rules! reals {
    ($($kind:ident $type:ident $value:ty, $narrow:expr;)*) => {$(
        pub enum $kind {}

        impl Kind for $kind {
            const BITS: u32 = 8 * size_of::<$type>() as u32;
            type Value = $value;

            fn edges() -> Vec<u64> {
                let plain = [0.0, -0.0, 1.0, -1.5, 2.5, 0.1, -1e-3, 3e4, 3e9, f64::NEG_INFINITY, f64::NAN];
                let ends = [$type::from_bits(1), -$type::MIN_POSITIVE, $type::MAX].map(|end| end.to_bits() as _);
                plain.into_iter().map(|value| Self::bits(value as _)).chain::<[u64; 3]>(ends).collect()
            }

            fn value(bits: u64) -> $value {
                $type::from_bits(bits as _).into()
            }

            fn bits(value: $value) -> u64 {
                $narrow(value).to_bits() as _
            }

            fn is_nan(bits: u64) -> bool {
                Self::value(bits).is_nan()
            }
        }
    )*};
}

reals! {
    F16 f16 f64, nearest_half;
    F32 f32 f32, f32::from;
    F64 f64 f64, f64::from;
}

/// Rounds once, which a conversion by way of single precision would not.
fn nearest_half(value: f64) -> f16 {
    let step = 2_f64.powi((value.abs().log2().floor() as i32).clamp(-14, 16) - 10);
    f16::from_f64((value / step).round_ties_even() * step)
}

/// The register or pair, of the file `v` or `s`, that holds a value of this many bits.
pub fn register(file: char, first: usize, bits: u32) -> String {
    if bits == 64 { format!("{file}[{first}:{}]", first + 1) } else { format!("{file}{first}") }
}

/// Every way to take one value from each list.
pub fn combinations(lists: &[Vec<u64>]) -> Vec<Vec<u64>> {
    lists.iter().fold(vec![vec![]], |cases, list| {
        cases.iter().flat_map(|case| list.iter().map(move |&value| [case, &[value][..]].concat())).collect()
    })
}

/// The operands go to the pairs from the second on. The first is for the result.
pub fn registers(operands: &[u64]) -> Registers {
    std::array::from_fn(|at| match (at / 2).checked_sub(1).and_then(|index| operands.get(index)) {
        Some(operand) => (operand >> (at % 2 * 32)) as u32,
        None => 0xdead_beef,
    })
}

pub fn first_pair(registers: &Registers, bits: u32) -> u64 {
    (u64::from(registers[1]) << 32 | u64::from(registers[0])) & u64::MAX >> (64 - bits)
}

/// `text` is whole statements, or else an instruction's name and perhaps modifiers, to be given its operands.
pub fn check<R: Kind>(text: &str, operands: &[(u32, Vec<u64>)], expected: &dyn Fn(&[u64]) -> u64) {
    let (processor, text) =
        text.split_once(' ').filter(|(word, _)| word.starts_with("gfx")).unwrap_or(("gfx90a", text));
    let (name, modifiers) = text.split_once(' ').unwrap_or((text, ""));
    let widths = [R::BITS].into_iter().chain(operands.iter().map(|operand| operand.0));
    let names: Vec<_> = widths.enumerate().map(|(index, bits)| register('v', 2 * index, bits)).collect();
    let body =
        if text.contains(", ") { text.into() } else { format!("{name} {} {modifiers}", names.join(", ")) };
    // What lies above a 16-bit operand must not matter.
    let littered = |(bits, edges): &(u32, Vec<u64>)| {
        edges.iter().map(|edge| if *bits == 16 { edge | 0xa5a5_0000 } else { *edge }).collect()
    };
    let cases = combinations(&operands.iter().map(littered).collect::<Vec<_>>());
    let lanes: Vec<_> = cases.iter().map(|case| registers(case)).collect();
    for (case, after) in cases.iter().zip(on_lanes(processor, &body, &lanes)) {
        let (found, expected) = (first_pair(&after, R::BITS), expected(case));
        let is_right = found == expected || (R::is_nan(found) && R::is_nan(expected));
        assert!(is_right, "`{body}` of {case:x?} gives {found:#x}, not {expected:#x}");
    }
}

/// Each statement of `TEXT, ... (a: KIND, ...) -> KIND = VALUE;` holds on all edge values. See [`check`].
macro_rules! assert_lanes {
    ($($($text:literal),+ ($($operand:ident: $kind:ty),*) -> $result:ty = $value:expr;)*) => {$(
        for text in [$($text),+] {
            check::<$result>(text, &[$((<$kind>::BITS, <$kind>::edges())),*], &|case| {
                let &[$($operand),*] = case else { unreachable!() };
                $(let $operand = <$kind>::value($operand);)*
                <$result>::bits($value)
            });
        }
    )*};
}

/// `width` bits from `first` on.
pub fn field(value: i128, first: i128, width: i128) -> i128 {
    (value >> first).rem_euclid(1 << width)
}

pub fn signed_field(value: i128, first: i128, width: i128) -> i128 {
    let field = field(value, first, width);
    if 2 * field >= 1 << width { field - (1 << width) } else { field }
}

/// How many of the bits at these positions come before the first that equals `bit`, or -1.
pub fn search(value: i128, mut positions: impl Iterator<Item = i128>, bit: i128) -> i128 {
    positions.position(|at| field(value, at, 1) == bit).map_or(-1, |count| count as i128)
}

pub fn ones(value: i128) -> i128 {
    (0..64).map(|at| field(value, at, 1)).sum()
}

pub fn reversed(value: i128, width: i128) -> i128 {
    (0..width).map(|at| field(value, at, 1) << (width - 1 - at)).sum()
}

/// `condition` is what follows `v_cmp_`.
pub fn check_comparison<K: Kind>(condition: &str, holds: &dyn Fn(K::Value, K::Value) -> bool) {
    let [a, b] = [2, 4].map(|first| register('v', first, K::BITS));
    let body = format!("v_cmp_{condition} vcc, {a}, {b}; v_cndmask_b32 v0, 0, 1, vcc");
    let operands = [(K::BITS, K::edges()), (K::BITS, K::edges())];
    check::<U32>(&body, &operands, &|case| holds(K::value(case[0]), K::value(case[1])).into());
}
