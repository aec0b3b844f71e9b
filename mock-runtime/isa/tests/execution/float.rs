//! Floating-point arithmetic, conversions and comparisons.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::f64::consts::TAU;

use crate::edge_values::*;
use crate::gpu::{assert_results, result_on};

/// The numbers among the values, in order, with -0 below +0. With none, a NaN.
fn sorted<const N: usize>(values: [impl Into<f64>; N]) -> Vec<f64> {
    let mut numbers: Vec<f64> = values.map(Into::into).into_iter().filter(|value| !value.is_nan()).collect();
    numbers.sort_by(f64::total_cmp);
    if numbers.is_empty() { vec![f64::NAN] } else { numbers }
}

fn flushed(value: f32) -> f32 {
    if value.is_subnormal() { value * 0.0 } else { value }
}

/// The exponent that C's `frexp` gives, found by halving and doubling.
fn exponent(value: f64) -> i128 {
    match value.abs() {
        size if size == 0.0 || !size.is_finite() => 0,
        size if size >= 1.0 => exponent(size / 2.0) + 1,
        size if size < 0.5 => exponent(size * 2.0) - 1,
        _ => 0,
    }
}

fn mantissa(value: f64) -> f64 {
    let power = -exponent(value) as i32;
    value * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2)
}

#[test]
fn single_precision_is_ieee() {
    assert_lanes! {
        "v_add_f32", "v_add_f32_e64" (a: F32, b: F32) -> F32 = a + b;
        "v_sub_f32", "v_subrev_f32 v0, v4, v2" (a: F32, b: F32) -> F32 = a - b;
        "v_mul_f32" (a: F32, b: F32) -> F32 = a * b;
        "v_fma_f32", "v_mov_b32 v0, v6; v_fmac_f32 v0, v2, v4" (a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
        "gfx942 v_fmamk_f32 v0, v2, 0x40400000, v4" (a: F32, c: F32) -> F32 = a.mul_add(3.0, c);
        "gfx942 v_fmaak_f32 v0, v2, v4, 0x40400000" (a: F32, b: F32) -> F32 = a.mul_add(b, 3.0);
        "v_mad_f32" (a: F32, b: F32, c: F32) -> F32 = flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
        "v_min_f32" (a: F32, b: F32) -> F32 = sorted([a, b])[0] as f32;
        "v_max_f32" (a: F32, b: F32) -> F32 = sorted([a, b]).pop().unwrap() as f32;
        "v_max3_f32" (a: F32, b: F32, c: F32) -> F32 = sorted([a, b, c]).pop().unwrap() as f32;
        "v_med3_f32" (a: F32, b: F32, c: F32) -> F32 = { let all = sorted([a, b, c]); all[all.len() / 3] as f32 };
        "v_trunc_f32" (a: F32) -> F32 = a.trunc();
        "v_ceil_f32" (a: F32) -> F32 = a.ceil();
        "v_floor_f32" (a: F32) -> F32 = a.floor();
        "v_rndne_f32" (a: F32) -> F32 = a.round_ties_even();
        "v_fract_f32" (a: F32) -> F32 = (a - a.floor()).clamp(0.0, 1_f32.next_down());
        "v_frexp_exp_i32_f32" (a: F32) -> I32 = exponent(a.into());
        "v_frexp_mant_f32" (a: F32) -> F32 = mantissa(a.into()) as f32;
        "v_ldexp_f32" (a: F32, n: I32) -> F32 = (f64::from(a) * 2_f64.powi(n.clamp(-400, 400) as i32)) as f32;
        "v_rcp_f32", "v_rcp_iflag_f32" (a: F32) -> F32 = flushed(1.0 / flushed(a));
        "v_sqrt_f32" (a: F32) -> F32 = flushed(a).sqrt();
        "v_rsq_f32" (a: F32) -> F32 = (1.0 / f64::from(flushed(a)).sqrt()) as f32;
        "v_exp_f32" (a: F32) -> F32 = flushed(2_f64.powf(a.into()) as f32);
        "v_log_f32" (a: F32) -> F32 = f64::from(flushed(a)).log(2.0) as f32;
    }
}

#[test]
fn sines_take_whole_turns() {
    let (sine, cosine) = ("v_sin_f32 v0, v0", "v_cos_f32 v0, v0");
    for turns in (-40..40).map(|step| step as f32 * 0.0625) {
        let expected = (f64::from(turns) * TAU).sin_cos();
        for (body, expected) in [(sine, expected.0), (cosine, expected.1)] {
            let found = f32::from_bits(result_on("gfx90a", body, &[turns.to_bits()]));
            assert!((f64::from(found) - expected).abs() < 1e-7, "`{body}` of {turns} gives {found}");
        }
    }
}

#[test]
fn double_precision_is_ieee() {
    assert_lanes! {
        "v_add_f64" (a: F64, b: F64) -> F64 = a + b;
        "v_mul_f64" (a: F64, b: F64) -> F64 = a * b;
        "v_fma_f64" (a: F64, b: F64, c: F64) -> F64 = a.mul_add(b, c);
        "v_mov_b32 v0, v4; v_mov_b32 v1, v5; v_fmac_f64 v[0:1], 0x40080000, v[2:3]" (a: F64, c: F64) -> F64 = a.mul_add(3.0, c);
        "v_min_f64" (a: F64, b: F64) -> F64 = sorted([a, b])[0];
        "v_max_f64" (a: F64, b: F64) -> F64 = sorted([a, b]).pop().unwrap();
        "v_trunc_f64" (a: F64) -> F64 = a.trunc();
        "v_ceil_f64" (a: F64) -> F64 = a.ceil();
        "v_floor_f64" (a: F64) -> F64 = a.floor();
        "v_rndne_f64" (a: F64) -> F64 = a.round_ties_even();
        "v_fract_f64" (a: F64) -> F64 = (a - a.floor()).clamp(0.0, 1_f64.next_down());
        "v_frexp_exp_i32_f64" (a: F64) -> I32 = exponent(a);
        "v_frexp_mant_f64" (a: F64) -> F64 = mantissa(a);
        "v_ldexp_f64 v[0:1], v[2:3], -3" (a: F64) -> F64 = a / 8.0;
        "v_ldexp_f64 v[0:1], v[2:3], 60" (a: F64) -> F64 = a * 2_f64.powi(60);
        "v_rcp_f64" (a: F64) -> F64 = 1.0 / a;
        "v_sqrt_f64" (a: F64) -> F64 = a.sqrt();
        "v_trig_preop_f64 v[0:1], 1.0, 0; v_trig_preop_f64 v[2:3], 1.0, 1; v_add_f64 v[0:1], v[0:1], v[2:3]" () -> F64 =
            std::f64::consts::FRAC_2_PI;
    }
}

#[test]
fn half_precision_rounds_once() {
    assert_lanes! {
        "v_add_f16", "v_pk_add_f16" (a: F16, b: F16) -> F16 = a + b;
        "v_sub_f16", "v_pk_add_f16 neg_lo:[0,1]" (a: F16, b: F16) -> F16 = a - b;
        "v_mul_f16", "v_pk_mul_f16 v0, v2, v4 op_sel_hi:[0,0]; v_lshrrev_b32 v0, 16, v0" (a: F16, b: F16) -> F16 = a * b;
        "v_fma_f16", "v_pk_fma_f16", "v_mov_b32 v0, v6; v_pk_fmac_f16 v0, v2, v4" (a: F16, b: F16, c: F16) -> F16 = a * b + c;
        "v_min_f16", "v_pk_min_f16" (a: F16, b: F16) -> F16 = sorted([a, b])[0];
        "v_max_f16", "v_pk_max_f16" (a: F16, b: F16) -> F16 = sorted([a, b]).pop().unwrap();
        "v_rcp_f16" (a: F16) -> F16 = 1.0 / a;
        "v_sqrt_f16" (a: F16) -> F16 = a.sqrt();
        "v_exp_f16" (a: F16) -> F16 = a.exp2();
        "v_floor_f16" (a: F16) -> F16 = a.floor();
        "v_rndne_f16" (a: F16) -> F16 = a.round_ties_even();
        "v_frexp_exp_i16_f16" (a: F16) -> I16 = exponent(a);
        "v_ldexp_f16" (a: F16, n: I16) -> F16 = a * 2_f64.powi(n.clamp(-99, 99) as i32);
        "v_fma_mix_f32 op_sel_hi:[1,0,1]" (a: F16, b: F32, c: F16) -> F32 = (a as f32).mul_add(b, c as f32);
        "v_fma_mixlo_f16 v0, -v2, |v4|, 1.0 op_sel_hi:[1,0,0]" (a: F16, b: F32) -> F16 = (-a as f32).mul_add(b.abs(), 1.0).into();
    }
    assert_results! {
        // 683 * 3 lies halfway between two halves, and the least denormal decides.
        "v_fma_f16 v0, v1, v2, v3", [0, 0x6156, 0x4200, 1] => 0x6801;
        "v_dot2_f32_f16 v0, v1, v2, 1.0", [0, 0x4000_4200, 0x4400_3800] => 10.5_f32.to_bits();
        "v_dot2_f32_f16 v0, v1, 2.0, 0 op_sel_hi:[1,0,1]", [0, 0x4000_4200] => 10_f32.to_bits();
        "v_pk_fmac_f16 v0, 2.0, v1", [0x3c00, 0x4200] => 0x4700;
    }
}

#[test]
fn the_extremes_of_a_signalling_nan_and_itself_are_quiet() {
    assert_results! {
        "v_max_f32 v0, v0, v0", [0x7f80_0001] => 0x7fc0_0001;
        "v_min_f32 v0, v0, v0", [0xff80_0001] => 0xffc0_0001;
    }
}

#[test]
fn a_nan_result_is_the_first_nan_operand_made_quiet_or_else_the_negative_one() {
    const ONE: u32 = 0x3f80_0000;
    const INFINITY: u32 = 0x7f80_0000;
    crate::gpu::assert_results! {
        "v_add_f32 v0, v0, v1", [0x7f80_0001, 0xffc0_0002] => 0x7fc0_0001;
        "v_add_f32 v0, v1, v0", [0x7f80_0001, 0xffc0_0002] => 0xffc0_0002;
        "v_fma_f32 v0, v0, v1, v2", [ONE, 0x7fc0_0001, 0x7fc0_0002] => 0x7fc0_0001;
        "v_fma_f32 v0, v0, v1, v2", [INFINITY, 0, 0x7fc0_0002] => 0x7fc0_0002;
        "v_mul_f32 v0, -v0, v1", [0x7fc0_0001, ONE] => 0xffc0_0001;
        "v_sub_f32 v0, v0, v0", [INFINITY] => 0xffc0_0000;
        "v_add_f64 v[0:1], v[2:3], v[0:1]", [5, 0x7ff0_0000, 0, 0x7ff0_0000] => 5;
        "v_cvt_f32_f64 v0, v[0:1]", [0x2000_0000, 0xfff0_0000] => 0xffc0_0001;
        "v_add_f16 v0, v0, v1", [0x7c01, 0xfe02] => 0x7e01;
    }
}

#[test]
fn conversions_round_to_nearest_or_saturate() {
    let whole = |value: f64, least: i128, most: i128| (value as i128).clamp(least, most);
    assert_lanes! {
        "v_cvt_f32_i32" (a: I32) -> F32 = a as f32;
        "v_cvt_f32_u32" (a: U32) -> F32 = a as f32;
        "v_cvt_f64_i32" (a: I32) -> F64 = a as f64;
        "v_cvt_f64_u32" (a: U32) -> F64 = a as f64;
        "v_cvt_f16_i16" (a: I16) -> F16 = a as f64;
        "v_cvt_f16_u16" (a: U16) -> F16 = a as f64;
        "v_cvt_f32_ubyte2" (a: U32) -> F32 = field(a, 16, 8) as f32;
        "v_cvt_i32_f32" (a: F32) -> I32 = whole(a.into(), -1 << 31, (1 << 31) - 1);
        "v_cvt_u32_f32" (a: F32) -> U32 = whole(a.into(), 0, (1 << 32) - 1);
        "v_cvt_i32_f64" (a: F64) -> I32 = whole(a, -1 << 31, (1 << 31) - 1);
        "v_cvt_u32_f64" (a: F64) -> U32 = whole(a, 0, (1 << 32) - 1);
        "v_cvt_i16_f16" (a: F16) -> I16 = whole(a, -0x8000, 0x7fff);
        "v_cvt_u16_f16" (a: F16) -> U16 = whole(a, 0, 0xffff);
        "v_cvt_f32_f64" (a: F64) -> F32 = a as f32;
        "v_cvt_f64_f32" (a: F32) -> F64 = a.into();
        "v_cvt_f16_f32" (a: F32) -> F16 = a.into();
        "v_cvt_f32_f16" (a: F16) -> F32 = a as f32;
        "v_cvt_pk_u16_u32" (a: U32, b: U32) -> U32 = b.min(0xffff) << 16 | a.min(0xffff);
    }
    assert_results! {
        "v_cvt_pkrtz_f16_f32 v0, v0, v1", [1.9999_f32, -1e9].map(f32::to_bits) => 0xfbff_3fff;
        "v_cvt_pknorm_i16_f32 v0, v0, v1", [1_f32, -2.0].map(f32::to_bits) => 0x8001_7fff;
    }
}

#[test]
fn every_eight_bit_float_survives_a_round_trip() {
    for (format, largest) in [("fp8", 240_f32), ("bf8", 57344.0)] {
        let widen = format!("v_cvt_f32_{format} v0, v0");
        assert_eq!(result_on("gfx942", &widen, &[0x7f]), largest.to_bits());
        let lanes: Vec<_> = (0..256).map(|bits| [bits; 8]).collect();
        let after = crate::gpu::on_lanes(
            "gfx942",
            &format!("{widen}; v_cvt_pk_{format}_f32 v1, 0, v0 op_sel:[0,0,1]"),
            &lanes,
        );
        (0..).zip(after).for_each(|(bits, after)| assert_eq!(after[1], bits << 24 | bits));
    }
}

#[test]
fn stochastic_rounding_goes_up_as_often_as_the_value_is_near_the_next() {
    // Each value is a quarter of the way from the one with these bits to the next.
    for (format, value, below) in
        [("fp8", 1.03125_f32, 0x40), ("fp8", -1.90625, 0xc7), ("fp8", 0.25 / 1024.0, 0), ("bf8", 2.125, 0x44)]
    {
        let lanes = Vec::from_iter((0..64).map(|part| [0, value.to_bits(), part << 26, 0, 0, 0, 0, 0]));
        let after = crate::gpu::on_lanes("gfx942", &format!("v_cvt_sr_{format}_f32 v0, v1, v2"), &lanes);
        let count = |bits| after.iter().filter(|registers| registers[0] == bits).count();
        assert_eq!([count(below), count(below + 1)], [48, 16], "{value}");
    }
    for (selector, expected) in [("1,0", 0x1111_4011), ("0,1", 0x1140_1111), ("1,1", 0x4011_1111)] {
        let body = format!("v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,{selector}]");
        assert_eq!(result_on("gfx942", &body, &[0x1111_1111, 1_f32.to_bits(), u32::MAX]), expected);
    }
}

fn compares<K: Kind<Value: PartialOrd>>(suffix: &str) {
    let conditions: [(_, _, &[Ordering]); _] = [
        ("lt", "nlt", &[Less]),
        ("eq", "neq", &[Equal]),
        ("le", "nle", &[Less, Equal]),
        ("gt", "ngt", &[Greater]),
        ("lg", "nlg", &[Less, Greater]),
        ("ge", "nge", &[Greater, Equal]),
        ("o", "u", &[Less, Equal, Greater]),
    ];
    for (name, opposite, orders) in conditions {
        let holds = |a: K::Value, b: K::Value| a.partial_cmp(&b).is_some_and(|order| orders.contains(&order));
        check_comparison::<K>(&format!("{name}_{suffix}"), &holds);
        check_comparison::<K>(&format!("{opposite}_{suffix}"), &|a, b| !holds(a, b));
    }
}

#[test]
fn comparisons_tell_unordered_from_unequal() {
    compares::<F16>("f16");
    compares::<F32>("f32");
    compares::<F64>("f64");
}

#[test]
fn each_value_is_in_one_class() {
    for (suffix, bits, fraction) in [("f16", 16, 10), ("f32", 32, 23), ("f64", 64, 52)] {
        let (sign, normal) = (1_u64 << (bits - 1), 1 << fraction);
        let infinity = sign - normal;
        let members = [
            infinity + 1,
            infinity + normal / 2,
            sign | infinity,
            sign | normal,
            sign | 1,
            sign,
            0,
            normal - 1,
            infinity - 1,
            infinity,
        ];
        let body =
            format!("v_cmp_class_{suffix} vcc, {}, v4; v_cndmask_b32 v0, 0, 1, vcc", register('v', 2, bits));
        let operands = [(64, members.to_vec()), (32, (0..10).map(|class| 1 << class).collect())];
        check::<U32>(&body, &operands, &|case| (members[case[1].ilog2() as usize] == case[0]).into());
    }
}
