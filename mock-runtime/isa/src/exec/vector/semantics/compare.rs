//! Comparisons. One row serves all conditions of a type.

use crate::decode::Relations;
use crate::exec::float::is_in_class;
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    #[common] v_cmp_f16(a: F16, b: F16, wanted: Relations) -> Bit = relates(a, b, wanted);
    #[common] v_cmp_f32(a: F32, b: F32, wanted: Relations) -> Bit = relates(a, b, wanted);
    #[common] v_cmp_f64(a: F64, b: F64, wanted: Relations) -> Bit = relates(a, b, wanted);
    v_cmp_i16(a: SatI16, b: SatI16, wanted: Relations) -> Bit = orders(a, b, wanted);
    #[common] v_cmp_u16(a: SatU16, b: SatU16, wanted: Relations) -> Bit = orders(a, b, wanted);
    #[hot] v_cmp_i32(a: I32, b: I32, wanted: Relations) -> Bit = orders(a, b, wanted);
    #[hot] v_cmp_u32(a: U32, b: U32, wanted: Relations) -> Bit = orders(a, b, wanted);
    #[common] v_cmp_i64(a: I64, b: I64, wanted: Relations) -> Bit = orders(a, b, wanted);
    #[common] v_cmp_u64(a: U64, b: U64, wanted: Relations) -> Bit = orders(a, b, wanted);

    v_cmp_class_f16(a: Bits16, classes: U32) -> Bit = is_in_class(a.into(), (5, 10), classes);
    #[common] v_cmp_class_f32(a: U32, classes: U32) -> Bit = is_in_class(a.into(), (8, 23), classes);
    #[common] v_cmp_class_f64(a: F64, classes: U32) -> Bit = is_in_class(a.to_bits(), (11, 52), classes);
};

/// Whether two floating-point values relate in one of the wanted ways.
#[inline(always)]
fn relates<T: PartialOrd>(a: T, b: T, wanted: Relations) -> bool {
    let (less, equal, greater) = (a < b, a == b, a > b);
    less & wanted.less
        | equal & wanted.equal
        | greater & wanted.greater
        | !(less | equal | greater) & wanted.unordered
}

/// The same for integers. Starting from the answer for equal values takes two comparisons, and not three.
#[inline(always)]
fn orders<T: Ord>(a: T, b: T, wanted: Relations) -> bool {
    wanted.equal ^ (a < b) & (wanted.less ^ wanted.equal) ^ (a > b) & (wanted.greater ^ wanted.equal)
}
