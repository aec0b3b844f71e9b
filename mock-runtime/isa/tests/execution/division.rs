//! The sequences that compilers emit for a division give IEEE 754's quotient.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::edge_values::*;
use crate::gpu::on_lanes;

const SINGLE: &str = "
    v_div_scale_f32 v8, s[10:11], v4, v4, v2; v_rcp_f32 v9, v8; v_div_scale_f32 v10, vcc, v2, v4, v2
    v_fma_f32 v11, -v8, v9, 1.0; v_fmac_f32 v9, v11, v9; v_mul_f32 v11, v10, v9
    v_fma_f32 v12, -v8, v11, v10; v_fmac_f32 v11, v12, v9; v_fma_f32 v8, -v8, v11, v10
    v_div_fmas_f32 v8, v8, v9, v11; v_div_fixup_f32 v0, v8, v4, v2";

const DOUBLE: &str = "
    v_div_scale_f64 v[8:9], s[10:11], v[4:5], v[4:5], v[2:3]; v_rcp_f64 v[10:11], v[8:9]
    v_div_scale_f64 v[12:13], vcc, v[2:3], v[4:5], v[2:3]
    v_fma_f64 v[14:15], -v[8:9], v[10:11], 1.0; v_fmac_f64 v[10:11], v[10:11], v[14:15]
    v_fma_f64 v[14:15], -v[8:9], v[10:11], 1.0; v_fmac_f64 v[10:11], v[10:11], v[14:15]
    v_mul_f64 v[14:15], v[12:13], v[10:11]; v_fma_f64 v[8:9], -v[8:9], v[14:15], v[12:13]
    v_div_fmas_f64 v[8:9], v[8:9], v[10:11], v[14:15]; v_div_fixup_f64 v[0:1], v[8:9], v[4:5], v[2:3]";

const HALF: &str = "
    v_cvt_f32_f16 v8, v4; v_rcp_f32 v8, v8; v_cvt_f32_f16 v9, v2; v_mul_f32 v8, v9, v8; v_cvt_f16_f32 v8, v8
    v_div_fixup_f16 v0, v8, v4, v2";

/// Favours the ends of the range, and fractions with few bits or nearly all, whose quotients make ties.
fn random<K: Kind>(rng: &mut TestRng, fraction_bits: u32) -> u64 {
    let exponents = 1 << (K::BITS - 1 - fraction_bits);
    let [choice, any, bits] = [(); 3].map(|()| rng.next_u64());
    let near = any % u64::from(fraction_bits + 4);
    let exponent =
        [any % exponents, near, exponents - 2 - near, exponents / 2 - 4 + near][choice as usize % 4];
    let fraction =
        [bits, bits << 61, !(bits >> 61 << (64 - fraction_bits)), bits >> near][choice as usize / 4 % 4];
    (choice >> 63 << (K::BITS - 1)) | exponent << fraction_bits | fraction >> (64 - fraction_bits)
}

fn divides_random_values<K: Kind<Value: std::ops::Div<Output = K::Value>>>(body: &str, fraction_bits: u32) {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let cases: Vec<_> = (0..50_000).map(|_| [(); 2].map(|()| random::<K>(&mut rng, fraction_bits))).collect();
    let lanes: Vec<_> = cases.iter().map(|case| registers(case)).collect();
    for ([a, b], after) in cases.into_iter().zip(on_lanes("gfx90a", body, &lanes)) {
        let (found, expected) = (first_pair(&after, K::BITS), K::bits(K::value(a) / K::value(b)));
        assert!(
            found == expected || K::is_nan(found) && K::is_nan(expected),
            "{a:#x} / {b:#x} gives {found:#x}, not {expected:#x}"
        );
    }
}

fn divides_edge_values<K: Kind<Value: std::ops::Div<Output = K::Value>>>(body: &str) {
    let operands = [(K::BITS, K::edges()), (K::BITS, K::edges())];
    check::<K>(body, &operands, &|case| K::bits(K::value(case[0]) / K::value(case[1])));
}

#[test]
fn single_precision_divides_exactly() {
    divides_edge_values::<F32>(SINGLE);
    divides_random_values::<F32>(SINGLE, 23);
}

#[test]
fn double_precision_divides_exactly() {
    divides_edge_values::<F64>(DOUBLE);
    divides_random_values::<F64>(DOUBLE, 52);
}

#[test]
fn half_precision_divides_its_special_cases() {
    divides_edge_values::<F16>(HALF);
}
