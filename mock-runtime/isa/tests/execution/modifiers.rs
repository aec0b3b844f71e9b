//! What surrounds a vector instruction: constants, modifiers, parts of registers, the mode and EXEC.

use hsalab_isa::Cause;

use crate::edge_values::*;
use crate::gpu::{FLUSH_SINGLES, Gpu, assert_results, on_lanes};

#[test]
fn constants_take_the_precision_of_their_operand() {
    assert_lanes! {
        "v_mul_f16 v0, -4.0, v2" (a: F16) -> F16 = -4.0 * a;
        "v_mul_f32 v0, 0.15915494, v2" (a: F32) -> F32 = a * 0.159_154_94;
        "v_mul_f64 v[0:1], 0.5, v[2:3]" (a: F64) -> F64 = a / 2.0;
        "v_add_u32 v0, -16, v2" (a: U32) -> U32 = a - 16;
        "v_add_u32 v0, 0x12345678, v2" (a: U32) -> U32 = a + 0x1234_5678;
        "v_lshrrev_b64 v[0:1], v2, -2" (n: U32) -> U64 = ((1 << 64) - 2) >> (n % 64);
        "s_mov_b64 s[10:11], 0x80000000; v_lshlrev_b64 v[0:1], 0, s[10:11]" () -> U64 = 1 << 31;
    }
}

#[test]
fn signs_change_before_and_clamping_comes_after() {
    let unit = |value: f64| if value > 0.0 { value.min(1.0) } else { 0.0 };
    assert_lanes! {
        "v_add_f32 v0, -|v2|, |v4|", "v_add_f32_sdwa v0, -|v2|, |v4|", "v_add_f32_dpp v0, -|v2|, |v4| quad_perm:[0,1,2,3]"
            (a: F32, b: F32) -> F32 = b.abs() - a.abs();
        "v_fma_f64 v[0:1], -v[2:3], |v[4:5]|, -|v[6:7]|" (a: F64, b: F64, c: F64) -> F64 = (-a).mul_add(b.abs(), -c.abs());
        "v_mul_f16 v0, -v2, |v4|" (a: F16, b: F16) -> F16 = -a * b.abs();
        "s_mov_b64 vcc, 0; v_cndmask_b32 v0, -v2, v4, vcc" (a: F32) -> F32 = -a;
        "v_add_f16 clamp" (a: F16, b: F16) -> F16 = unit(a + b);
        "v_add_f32 clamp" (a: F32, b: F32) -> F32 = unit((a + b).into()) as f32;
        "v_add_f64 clamp" (a: F64, b: F64) -> F64 = unit(a + b);
    }
}

#[test]
fn the_mode_flushes_denormals_and_allows_output_factors() {
    let flushing = |body| format!("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 10), {FLUSH_SINGLES}; {body}");
    let (three, least_normal) = (3_f32.to_bits(), f32::MIN_POSITIVE.to_bits());
    assert_results! {
        &flushing("v_mul_f32 v0, 4.0, v0"), [least_normal - 1] => 0;
        &flushing("v_mul_f32 v0, -0.5, v0"), [least_normal] => 1 << 31;
        &flushing("v_add_f32 v0, v0, v0 mul:4"), [three] => 24_f32.to_bits();
        &flushing("v_add_f32 v0, v0, v0 div:2"), [three] => three;
        "v_add_f32 v0, v0, v0 mul:4", [three] => 6_f32.to_bits();
        &flushing("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 9, 1), 1; v_add_f32 v0, v0, v0 mul:4"), [three] => 6_f32.to_bits();
    }
}

#[test]
fn a_rounding_mode_that_is_not_modelled_is_refused() {
    let fault = Gpu::new("gfx90a", "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3", &[]).run().unwrap_err();
    assert!(matches!(fault.cause, Cause::Unsupported(what) if what.contains("rounding")));
}

#[test]
fn sdwa_selects_parts_of_operands_and_result() {
    let values = [0xaaaa_aaaa, 0x0180_7f02, 0xfffe_0010];
    assert_results! {
        "v_add_u32_sdwa v0, v1, v2 src0_sel:BYTE_2 src1_sel:WORD_1", values => 0x80 + 0xfffe;
        "v_add_u32_sdwa v0, sext(v1), sext(v2) src0_sel:BYTE_2 src1_sel:WORD_1", values => -130_i32 as u32;
        "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2", values => 0x8000;
        "v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2", values => 0xffff_8000;
        "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE", values => 0x7f02_aaaa;
        "s_movk_i32 s9, 0x300; v_sub_u16_sdwa v0, s9, 1 src0_sel:BYTE_1", values => 2;
        "v_cvt_f32_f16_sdwa v0, -v0 src0_sel:WORD_1", [0x4200_0000] => (-3_f32).to_bits();
        "v_cmp_eq_u32_sdwa s[10:11], v1, 1 src0_sel:BYTE_3; v_mov_b32 v0, s10", values => 1;
    }
}

#[test]
fn sixteen_bit_results_clear_or_keep_the_other_half() {
    let values = [0xaaaa_bbbb, 0x0002_0003, 0x0005_0007];
    assert_results! {
        "v_add_u16 v0, v1, v2", values => 10;
        "v_mad_legacy_u16 v0, v1, v2, 1", values => 22;
        "v_mad_u16 v0, v1, v2, 1", values => 0xaaaa_0016;
        "v_mad_u16 v0, v1, v2, 1 op_sel:[1,0,0,1]", values => 0x000f_bbbb;
        "v_pack_b32_f16 v0, v1, -v2 op_sel:[1,0,0]", values => 0x8007_0002;
        "v_fma_mixhi_f16 v0, 2.0, 2.0, -1.0", values => 0x4200_bbbb;
    }
}

#[test]
fn packed_halves_choose_their_operands_and_read_before_they_write() {
    let singles = [2_f32, 3.0, 5.0, 7.0].map(f32::to_bits);
    assert_results! {
        "v_pk_add_u16 v0, v0, v1 op_sel:[1,0] op_sel_hi:[0,1]", [0x0001_0002, 0x0010_0020] => 0x0012_0021;
        "v_pk_mul_f16 v0, v0, 2.0 op_sel_hi:[1,0] neg_hi:[1,0]", [0x3c00_4200] => 0xc000_4600;
        "v_pk_mul_f32 v[0:1], v[0:1], v[2:3] op_sel:[1,0] op_sel_hi:[0,1]; v_sub_f32 v0, v0, v1", singles => 1_f32.to_bits();
        "v_pk_fma_f32 v[0:1], v[0:1], 2.0, v[2:3] op_sel_hi:[1,0,1] neg_hi:[0,0,1]; v_mov_b32 v0, v1", singles => (-1_f32).to_bits();
        "v_pk_mov_b32 v[0:1], v[0:1], v[2:3] op_sel:[1,0]; v_lshl_or_b32 v0, v1, 4, v0", [1, 2, 3, 4] => 0x32;
    }
}

#[test]
fn accumulation_registers_are_a_file_of_their_own() {
    assert_results! {
        "v_accvgpr_write_b32 a1, v2; v_accvgpr_mov_b32 a2, a1; v_accvgpr_read_b32 v0, a2; v_add_u32 v0, v0, v1", [0, 1, 20] => 21;
        "global_load_dword a3, v31, s[4:5] offset:4; ds_write_b32 v0, a3; ds_read_b32 v0, v0", [0, 8] => 8;
    }
}

#[test]
fn inactive_lanes_keep_their_registers_and_give_no_flags() {
    let body = "v_cmpx_lt_u32 vcc, 39, v30; v_mov_b32 v0, 1; v_lshlrev_b64 v[2:3], 0, -1; v_add_co_u32 v1, s[10:11], -1, v1
                s_mov_b64 exec, -1; v_mov_b32 v4, s10; v_mov_b32 v5, s11; v_mov_b32 v6, vcc_hi";
    for (lane, after) in on_lanes("gfx90a", body, &[[7; 8]; 64]).into_iter().enumerate() {
        assert_eq!(after[..4], if lane < 40 { [7; 4] } else { [1, 6, u32::MAX, u32::MAX] });
        assert_eq!(after[4..7], [0, 0xffff_ff00, 0xffff_ff00]);
    }
}
