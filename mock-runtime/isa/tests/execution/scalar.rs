//! The scalar unit: results, SCC, branches and calls.

use crate::edge_values::*;
use crate::gpu::{CODE, Gpu, assert_results};

/// Runs `body` on each case, which has its operands and SCC, and gives the first pair and SCC after it.
fn run(body: &str, cases: &[Vec<u64>]) -> Vec<(u64, bool)> {
    let source = format!(
        "s_load_dword s9, s[4:5], 0
         next:; s_load_dwordx8 s[16:23], s[4:5], 4; s_cmp_lg_u32 s22, 0
         {body}
         s_cselect_b32 s18, 1, 0; s_store_dwordx4 s[16:19], s[4:5], 4
         s_add_u32 s4, s4, 32; s_sub_u32 s9, s9, 1; s_cmp_lg_u32 s9, 0; s_cbranch_scc1 @next"
    );
    let data: Vec<_> =
        [cases.len() as u32].into_iter().chain(cases.iter().flat_map(|case| registers(case))).collect();
    let data = Gpu::new("gfx90a", &source, &data).finish();
    data[1..].as_chunks().0.iter().map(|after| (first_pair(after, 64), after[2] == 1)).collect()
}

/// Each statement of `TEXT (a: KIND, b: KIND) -> KIND = VALUE => SCC;` holds on all edge values, where `$scc` is
/// the old SCC and `$exact` is VALUE before it is cut to size. TEXT is a name, or statements on `s16` and up.
macro_rules! assert_scalars {
    ($scc:ident, $exact:ident; $($text:literal ($($operand:ident: $kind:ty),*) -> $result:ty = $value:expr => $flag:expr;)*) => {$(
        let widths = [<$result>::BITS, $(<$kind>::BITS),*];
        check_scalar($text, &widths, vec![$(<$kind>::edges()),*], &|case| {
            let [$($operand,)* ..] = [case[0], case[1]];
            #[allow(unused_variables, reason = "not every instruction reads it")]
            let $scc = case[2] == 1;
            $(let $operand = <$kind>::value($operand);)*
            let $exact: i128 = $value;
            (<$result>::bits($exact), $flag)
        });
    )*};
}

fn check_scalar(
    text: &str,
    widths: &[u32],
    mut edges: Vec<Vec<u64>>,
    expected: &dyn Fn(&[u64]) -> (u64, bool),
) {
    let names: Vec<_> = (0..).zip(widths).map(|(index, &bits)| register('s', 16 + 2 * index, bits)).collect();
    let body = if text.contains(' ') { text.into() } else { format!("{text} {}", names.join(", ")) };
    edges.resize(2, vec![0]);
    edges.push(vec![0, 1]);
    let cases = combinations(&edges);
    for (case, (value, scc)) in cases.iter().zip(run(&body, &cases)) {
        assert_eq!((value & u64::MAX >> (64 - widths[0]), scc), expected(case), "`{body}` of {case:x?}");
    }
}

fn overflows(exact: i128) -> bool {
    i32::try_from(exact).is_err()
}

#[test]
fn arithmetic_sets_scc_to_its_carry_or_overflow() {
    assert_scalars! { scc, exact;
        "s_add_u32" (a: U32, b: U32) -> U32 = a + b => exact >= 1 << 32;
        "s_sub_u32" (a: U32, b: U32) -> U32 = a - b => exact < 0;
        "s_addc_u32" (a: U32, b: U32) -> U32 = a + b + i128::from(scc) => exact >= 1 << 32;
        "s_subb_u32" (a: U32, b: U32) -> U32 = a - b - i128::from(scc) => exact < 0;
        "s_add_i32" (a: I32, b: I32) -> I32 = a + b => overflows(exact);
        "s_sub_i32" (a: I32, b: I32) -> I32 = a - b => overflows(exact);
        "s_lshl3_add_u32" (a: U32, b: U32) -> U32 = 8 * a + b => exact >= 1 << 32;
        "s_mul_i32" (a: I32, b: I32) -> I32 = a * b => scc;
        "s_mul_hi_u32" (a: U32, b: U32) -> U32 = (a * b) >> 32 => scc;
        "s_mul_hi_i32" (a: I32, b: I32) -> I32 = (a * b) >> 32 => scc;
        "s_min_i32" (a: I32, b: I32) -> I32 = a.min(b) => a < b;
        "s_max_u32" (a: U32, b: U32) -> U32 = a.max(b) => a > b;
        "s_abs_i32" (a: I32) -> I32 = a.abs() => a != 0;
        "s_cselect_b64" (a: U64, b: U64) -> U64 = if scc { a } else { b } => scc;
        "s_mov_b32 s16, s18; s_addk_i32 s16, 0x8001" (a: I32) -> I32 = a - 0x7fff => overflows(exact);
        "s_mov_b32 s16, s18; s_mulk_i32 s16, 0xfffd" (a: I32) -> I32 = a * -3 => scc;
        "s_mov_b32 s16, s18; s_cmovk_i32 s16, 0xffff" (a: I32) -> I32 = if scc { -1 } else { a } => scc;
    }
}

#[test]
fn logic_sets_scc_if_any_bit_is_left() {
    assert_scalars! { scc, exact;
        "s_and_b32" (a: I32, b: I32) -> I32 = a & b => exact != 0;
        "s_or_b64" (a: I64, b: I64) -> I64 = a | b => exact != 0;
        "s_xor_b64" (a: I64, b: I64) -> I64 = a ^ b => exact != 0;
        "s_andn2_b64" (a: I64, b: I64) -> I64 = a & !b => exact != 0;
        "s_orn2_b32" (a: I32, b: I32) -> I32 = a | !b => exact != 0;
        "s_nand_b64" (a: I64, b: I64) -> I64 = !a | !b => exact != 0;
        "s_nor_b32" (a: I32, b: I32) -> I32 = !a & !b => exact != 0;
        "s_xnor_b64" (a: I64, b: I64) -> I64 = !a ^ b => exact != 0;
        "s_not_b64" (a: I64) -> I64 = !a => exact != 0;
        "s_lshl_b32" (a: U32, n: U32) -> U32 = field(a << (n % 32), 0, 32) => exact != 0;
        "s_lshl_b64" (a: U64, n: U32) -> U64 = field(a << (n % 64), 0, 64) => exact != 0;
        "s_lshr_b64" (a: U64, n: U32) -> U64 = a >> (n % 64) => exact != 0;
        "s_ashr_i32" (a: I32, n: U32) -> I32 = a >> (n % 32) => exact != 0;
        "s_ashr_i64" (a: I64, n: U32) -> I64 = a >> (n % 64) => exact != 0;
        "s_bfe_u32" (a: U32, b: U32) -> U32 = field(a, b % 32, field(b, 16, 7).min(64)) => exact != 0;
        "s_bfe_i32" (a: I32, b: U32) -> I32 = signed_field(a, b % 32, field(b, 16, 7).min(64)) => exact != 0;
        "s_bfe_i64" (a: I64, b: U32) -> I64 = signed_field(a, b % 64, field(b, 16, 7).min(64)) => exact != 0;
        "s_bfm_b64" (n: U32, at: U32) -> U64 = field(-1, 0, n % 64) << (at % 64) => scc;
        "s_bcnt1_i32_b64" (a: U64) -> U32 = ones(a) => exact != 0;
        "s_bcnt0_i32_b32" (a: U32) -> U32 = 32 - ones(a) => exact != 0;
        "s_brev_b64" (a: U64) -> U64 = reversed(a, 64) => scc;
        "s_ff1_i32_b64" (a: U64) -> I32 = search(a, 0..64, 1) => scc;
        "s_ff0_i32_b32" (a: U32) -> I32 = search(a, 0..32, 0) => scc;
        "s_flbit_i32_b32" (a: U32) -> I32 = search(a, (0..32).rev(), 1) => scc;
        "s_flbit_i32_i64" (a: I64) -> I32 = search(a, (0..64).rev(), (a >= 0).into()) => scc;
        "s_sext_i32_i8" (a: U32) -> I32 = signed_field(a, 0, 8) => scc;
        "s_pack_lh_b32_b16" (a: U32, b: U32) -> U32 = field(a, 0, 16) + (field(b, 16, 16) << 16) => scc;
        "s_mov_b32 s16, s18; s_bitset1_b32 s16, s20" (a: U32, n: U32) -> U32 = a | 1 << (n % 32) => scc;
    }
}

#[test]
fn comparisons_change_scc_alone() {
    const UNTOUCHED: i128 = 0xdead_beef;
    assert_scalars! { scc, exact;
        "s_cmp_lt_i32 s18, s20" (a: I32, b: I32) -> U32 = UNTOUCHED => a < b;
        "s_cmp_ge_i32 s18, s20" (a: I32, b: I32) -> U32 = UNTOUCHED => a >= b;
        "s_cmp_gt_u32 s18, s20" (a: U32, b: U32) -> U32 = UNTOUCHED => a > b;
        "s_cmp_le_u32 s18, s20" (a: U32, b: U32) -> U32 = UNTOUCHED => a <= b;
        "s_cmp_eq_u64 s[18:19], s[20:21]" (a: U64, b: U64) -> U32 = UNTOUCHED => a == b;
        "s_bitcmp1_b64 s[18:19], s20" (a: U64, n: U32) -> U32 = UNTOUCHED => field(a, n % 64, 1) == 1;
        "s_cmpk_gt_i32 s18, 0xffff" (a: I32) -> U32 = UNTOUCHED => a > -1;
        "s_cmpk_gt_u32 s18, 0xffff" (a: U32) -> U32 = UNTOUCHED => a > 0xffff;
    }
}

#[test]
fn saving_exec_gives_the_old_mask_and_tests_the_new() {
    assert_scalars! { scc, exact;
        "s_mov_b64 exec, s[20:21]; s_and_saveexec_b64 s[16:17], s[18:19]" (a: I64, old: I64) -> I64 = old => a & old != 0;
        "s_mov_b64 exec, s[20:21]; s_andn2_saveexec_b64 s[18:19], s[18:19]; s_mov_b64 s[16:17], exec"
            (a: I64, old: I64) -> I64 = a & !old => exact != 0;
        "s_mov_b64 exec, s[20:21]; s_or_saveexec_b64 s[18:19], s[18:19]; s_mov_b64 s[16:17], exec"
            (a: I64, old: I64) -> I64 = a | old => exact != 0;
    }
}

#[test]
fn branches_follow_their_conditions() {
    assert_scalars! { scc, exact;
        "s_mov_b32 s16, 1; s_cbranch_scc0 @on; s_mov_b32 s16, 0; on:" () -> U32 = (!scc).into() => scc;
        "s_mov_b64 vcc, s[18:19]; s_mov_b32 s16, 1; s_cbranch_vccz @on; s_mov_b32 s16, 0; on:" (a: U64) -> U32 = (a == 0).into() => scc;
        "s_mov_b64 vcc, s[18:19]; s_mov_b32 s16, 1; s_cbranch_vccnz @on; s_mov_b32 s16, 0; on:" (a: U64) -> U32 = (a != 0).into() => scc;
        "s_mov_b64 exec, s[18:19]; s_mov_b32 s16, 1; s_cbranch_execz @on; s_mov_b32 s16, 0; on:" (a: U64) -> U32 = (a == 0).into() => scc;
        "s_mov_b64 exec, s[18:19]; s_mov_b32 s16, 1; s_cbranch_execnz @on; s_mov_b32 s16, 0; on:" (a: U64) -> U32 = (a != 0).into() => scc;
    }
}

#[test]
fn calls_return_to_the_next_instruction() {
    assert_results! {
        "s_call_b64 s[10:11], @callee; v_add_u32 v0, 1, v0; s_swappc_b64 s[10:11], s[12:13]; s_branch @end
         callee:; v_lshlrev_b32 v0, 1, v0; s_swappc_b64 s[12:13], s[10:11]; v_lshlrev_b32 v0, 4, v0; s_setpc_b64 s[10:11]
         end:", [3] => 0x70;
    }
    let own_address =
        Gpu::new("gfx90a", "s_getpc_b64 s[10:11]; s_store_dwordx2 s[10:11], s[4:5], 0", &[9; 2]);
    assert_eq!(own_address.finish(), [CODE as u32 + 4, 0]);
}

#[test]
fn m0_indexes_registers() {
    assert_results! {
        "s_mov_b32 s12, 7; s_mov_b32 m0, 2; s_movrels_b32 s9, s10; s_movreld_b32 s14, s9; v_mov_b32 v0, s16", [] => 7;
        "s_mov_b32 s9, 2; s_set_gpr_idx_on s9, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off", [0, 1, 2, 3] => 3;
        "s_mov_b32 s9, 2; s_set_gpr_idx_on s9, gpr_idx(DST); v_mov_b32 v0, v1; s_set_gpr_idx_off; v_mov_b32 v0, v2", [0, 9] => 9;
    }
}
