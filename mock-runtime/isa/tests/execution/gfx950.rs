//! What only gfx950 has. The `hip` and `triton` suites judge most of it again, by AMD's software and by Triton's layouts.

use hsalab_isa::Cause;

use crate::edge_values::*;
use crate::gpu::{Gpu, on_lanes, result_on};

/// Each statement of `BODY, [REGISTERS] => V0` holds.
macro_rules! assert_results {
    ($($body:expr, $values:expr => $expected:expr;)*) => {$(
        let (found, expected): (u32, u32) = (result_on("gfx950", $body, &$values), $expected);
        assert!(found == expected, "`{}` gives {found:#x}, not {expected:#x}", $body);
    )*};
}

const fn bits(value: f32) -> u32 {
    value.to_bits()
}

const SATURATE: &str = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1";

#[test]
fn a_truth_table_is_what_its_operation_makes_of_f0_cc_and_aa() {
    assert_lanes! {
        "gfx950 v_bitop3_b32 bitop3:0x9a" (a: U32, b: U32, c: U32) -> U32 = a & !b ^ c;
    }
    assert_results! {
        "v_bitop3_b32 v0, v1, v2, v3 bitop3:0x65", [0, 0xf0, 0xcc, 0xaa] => 0xffff_ff65;
        "v_bitop3_b16 v0, v1, v2, v3 bitop3:0x47 op_sel:[1,0,0,1]", [0x1234, 0xf0_0000, 0xcc, 0xaa] => 0xff47_1234;
    }
}

#[test]
fn the_other_new_arithmetic_gives_these_results() {
    let nan = 0x7fc0_0001;
    assert_results! {
        "v_minimum3_f32 v0, v1, v2, v3", [0, bits(0.0), bits(-0.0), bits(1.0)] => bits(-0.0);
        "v_minimum3_f32 v0, v1, v2, v3", [0, bits(1.0), nan, bits(2.0)] => nan;
        "v_maximum3_f32 v0, v1, v2, v3", [0, bits(1.0), bits(3.0), bits(2.0)] => bits(3.0);
        "v_pk_minimum3_f16 v0, v1, v2, v3", [0, 0x3c00_4000, 0x7e00_3c00, 0x4000_4200] => 0x7e00_3c00;
        "v_pk_maximum3_f16 v0, v1, v2, v3", [0, 0x3c00_4000, 0xfc00_3c00, 0x4000_4200] => 0x4000_4200;
        "v_dot2_f32_bf16 v0, v1, v2, v3", [0, 0x4000_4040, 0x4080_3f80, bits(0.5)] => bits(11.5);
        "v_dot2c_f32_bf16 v0, 2.0, v1", [bits(1.0), 0x4080_4040] => bits(7.0);
        "v_cvt_f32_bf16_sdwa v0, -v1 src0_sel:WORD_1", [0, 0x4040_1234] => bits(-3.0);
        "v_cvt_pk_bf16_f32 v0, v1, v2", [0, 0x3f80_8000, 0x3f81_8000] => 0x3f82_3f80;
        "v_cvt_pk_bf16_f32 v0, v1, v2", [0, 0x7f7f_ffff, 0x7f80_0001] => 0x7fc0_7f80;
        "v_cvt_pk_f16_f32 v0, v1, -v2", [0, bits(1.0), bits(1e6)] => 0xfc00_3c00;
        "v_cvt_sr_f16_f32 v0, v1, v2", [0x1234_5678, 0x3f80_0800, 0xc000_0000] => 0x1234_3c01;
        "v_cvt_sr_bf16_f32 v0, v1, v2 op_sel:[0,0,1]", [0x1234_5678, 0x3f80_4000, 0xbfff_ffff] => 0x3f80_5678;
        "v_ashr_pk_i8_i32 v0, v1, v2, 4", [0x1234_5678, -4000_i32 as u32, 0x70] => 0x1234_0780;
        "v_ashr_pk_u8_i32 v0, v1, v2, 4", [0, -4000_i32 as u32, 0x7000] => 0xff00;
        "v_prng_b32 v0, v1", [0, 0x8000_0001] => 199;
    }
}

#[test]
fn eight_bit_floats_are_those_of_the_open_compute_project() {
    let (fp8, bf8) = ("v_cvt_pk_fp8_f32 v0, v1, v2", "v_cvt_pk_bf8_f32 v0, v1, v2");
    assert_results! {
        fp8, [0, bits(464.0), bits(465.0)] => 0x7f7e;
        fp8, [0, bits(-0.0), bits(1.0 / 512.0)] => 0x0180;
        bf8, [0, bits(57344.0), bits(-61440.0)] => 0xfc7b;
        "v_cvt_f32_fp8 v0, v1", [0, 0xfe] => bits(-448.0);
        "v_cvt_f32_bf8 v0, v1", [0, 0x7c] => bits(f32::INFINITY);
    }
}

#[test]
fn the_mode_can_keep_finite_narrow_results_finite() {
    let (large, infinity) = (bits(1e6), bits(f32::INFINITY));
    assert_results! {
        &format!("{SATURATE}; v_cvt_pk_fp8_f32 v0, -v1, v2"), [0, large, infinity] => 0x7ffe;
        &format!("{SATURATE}; v_cvt_scalef32_pk_bf8_f32 v0, v1, v2, 1.0"), [0, large, infinity] => 0x7c7b;
        &format!("{SATURATE}; v_cvt_pk_f16_f32 v0, v1, -v2"), [0, large, infinity] => 0xfc00_7bff;
        &format!("{SATURATE}; v_add_f16 v0, v1, v1"), [0, 0x7bff] => 0x7bff;
    }
}

#[test]
fn a_scaled_conversion_takes_and_fills_the_parts_that_it_selects() {
    let (old, three) = (0x1234_5678, bits(3.0));
    assert_results! {
        // Only the scale's exponent counts, so 3 stands for 2.
        "v_cvt_scalef32_f32_fp8 v0, v1, v2 op_sel:[0,1,0]", [0, 0x38_0000, three] => bits(2.0);
        "v_cvt_scalef32_f16_bf8 v0, v1, v2 op_sel:[1,0,1]", [old, 0x3c00, three] => 0x4000_5678;
        "v_cvt_scalef32_pk_bf16_fp8 v0, v1, 0.5 op_sel:[1,0,0]", [0, 0xc038_0000] => 0xbf80_3f00;
        "v_cvt_scalef32_pk_f16_fp4 v0, v1, 1.0 op_sel:[1,1,0]", [0, 0xf100_0000] => 0xc600_3800;
        "v_cvt_scalef32_pk_fp8_f32 v0, -v1, |v2|, 2.0 op_sel:[0,0,0,1]", [old, three, bits(-2.0)] => 0x38bc_5678;
        "v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 1.0 op_sel:[0,0,1,0]", [old, bits(2.5), bits(-99.0)] => 0x1234_f478;
        "v_cvt_scalef32_sr_fp8_f16 v0, v1, v2, 1.0 op_sel:[0,0,0,1]", [old, 0x3c40, 1 << 31] => 0x1239_5678;
        // The second value's random bits are the first's after one step, which here clears the top one.
        "v_cvt_scalef32_sr_pk_fp4_f32 v0, v[2:3], v1, 1.0", [0, 1 << 31, bits(2.5), bits(2.5)] => 0x45;
        "v_cvt_scalef32_f32_fp8 v0, v1, v2", [0, 0x38, bits(f32::INFINITY)] => 0x7fc0_0000;
    }
}

#[test]
fn rows_of_lanes_change_places() {
    let lanes = Vec::from_iter((0..64).map(|lane| [lane, 100 + lane, 0, 0, 0, 0, 0, 0]));
    // The first word of each 16 lanes, in both registers.
    for (body, expected) in [
        ("v_permlane16_swap_b32 v0, v1", [[0, 16], [100, 116], [32, 48], [132, 148]]),
        ("v_permlane32_swap_b32 v0, v1", [[0, 32], [16, 48], [100, 132], [116, 148]]),
    ] {
        for (lane, after) in on_lanes("gfx950", body, &lanes).iter().enumerate() {
            assert_eq!(after[..2], expected[lane / 16].map(|first| first + lane as u32 % 16), "{body}");
        }
    }
}

#[test]
fn a_transposing_read_gives_each_lane_a_column_of_its_sixteen_lanes_rows() {
    let words = Vec::from_iter((1..=128_u32).map(|index| index.wrapping_mul(0x9e37_79b1)));
    let lanes = Vec::from_iter(words.chunks(2).map(|pair| [pair[0], pair[1], 0, 0, 0, 0, 0, 0]));
    let element = |words: &[u32], index: usize, bits: usize| {
        words[index * bits / 32] >> (index * bits % 32) & ((1 << bits) - 1)
    };
    for bits in [4, 8, 16] {
        let body =
            format!("v_lshlrev_b32 v2, 3, v30; ds_write_b64 v2, v[0:1]; ds_read_b64_tr_b{bits} v[2:3], v2");
        for (lane, after) in on_lanes("gfx950", &body, &lanes).iter().enumerate() {
            for row in 0..64 / bits {
                let expected = element(&words[lane / 16 * 32..], 16 * row + lane % 16, bits);
                assert_eq!(element(&after[2..], row, bits), expected, "{bits} bits, lane {lane}");
            }
        }
    }
    let partial = Gpu::new("gfx950", "s_mov_b64 exec, 15; ds_read_b64_tr_b16 v[2:3], v0", &[]).run();
    assert!(
        matches!(partial.unwrap_err().cause, Cause::Unsupported(what) if what.contains("inactive lanes"))
    );
}

#[test]
fn a_wide_load_into_lds_has_sixteen_bytes_for_each_lane_anywhere_in_160_kib() {
    for (load, expected) in [
        ("global_load_lds_dwordx4 v1, s[4:5]", [1, 2, 3, 4, 5, 6, 7, 8]),
        ("global_load_lds_dwordx3 v1, s[4:5]", [1, 2, 3, 0, 5, 6, 7, 0]),
        ("buffer_load_dwordx4 v1, s[4:7], 0 offen lds", [1, 2, 3, 4, 5, 6, 0, 0]),
    ] {
        let body = format!(
            "s_mov_b32 s6, 24; s_mov_b32 m0, 0x27000; v_lshlrev_b32 v1, 4, v0; {load}
             v_add_u32 v2, 0x27000, v1; ds_read_b128 v[4:7], v2; global_store_dwordx4 v1, v[4:7], s[4:5]"
        );
        let mut gpu = Gpu::new("gfx950", &body, &[1, 2, 3, 4, 5, 6, 7, 8]).grid([2, 1, 1], [2, 1, 1]);
        gpu.launch.group_segment_size = 160 << 10;
        assert_eq!(gpu.finish(), expected, "{load}");
    }
}
