//! Vector integer instructions.

use crate::edge_values::*;

fn middle(mut values: [i128; 3]) -> i128 {
    values.sort_unstable();
    values[1]
}

/// The sum of `term` over the fields of a word that have this width. It gets their first bit.
fn over(width: i128, term: impl Fn(i128) -> i128) -> i128 {
    (0..32 / width).map(|index| term(index * width)).sum()
}

#[test]
fn sums_wrap_or_saturate_and_give_their_carries() {
    assert_lanes! {
        "v_add_u32", "v_add_u32_e64", "v_add_i32" (a: U32, b: U32) -> U32 = a + b;
        "v_sub_u32", "v_sub_i32" (a: U32, b: U32) -> U32 = a - b;
        "v_subrev_u32" (a: U32, b: U32) -> U32 = b - a;
        "v_add_u32 clamp" (a: U32, b: U32) -> U32 = (a + b).min(0xffff_ffff);
        "v_sub_u32 clamp" (a: U32, b: U32) -> U32 = (a - b).max(0);
        "v_add_i32 clamp" (a: I32, b: I32) -> I32 = (a + b).clamp(-1 << 31, (1 << 31) - 1);
        "v_add3_u32" (a: U32, b: U32, c: U32) -> U32 = a + b + c;
        "v_add_co_u32 v0, vcc, v2, v4; v_addc_co_u32 v1, vcc, v3, v5, vcc",
        "v_add_co_u32 v0, s[10:11], v2, v4; v_addc_co_u32 v1, s[12:13], v3, v5, s[10:11]" (a: U64, b: U64) -> U64 = a + b;
        "v_sub_co_u32 v0, vcc, v2, v4; v_subb_co_u32 v1, vcc, v3, v5, vcc",
        "v_subrev_co_u32 v0, vcc, v4, v2; v_subbrev_co_u32 v1, vcc, v5, v3, vcc" (a: U64, b: U64) -> U64 = a - b;
        "v_sub_co_u32 v0, vcc, v2, v4; v_subb_co_u32 v1, vcc, v3, v5, vcc; v_cndmask_b32 v0, 0, 1, vcc"
            (a: U64, b: U64) -> U32 = (a < b).into();
        "gfx942 v_lshl_add_u64 v[0:1], v[2:3], 3, v[4:5]" (a: U64, b: U64) -> U64 = 8 * a + b;
        "gfx942 v_mov_b64" (a: U64) -> U64 = a;
    }
}

#[test]
fn products_are_exact() {
    assert_lanes! {
        "v_mul_lo_u32" (a: U32, b: U32) -> U32 = a * b;
        "v_mul_hi_u32" (a: U32, b: U32) -> U32 = (a * b) >> 32;
        "v_mul_hi_i32" (a: I32, b: I32) -> I32 = (a * b) >> 32;
        "v_mul_u32_u24" (a: U32, b: U32) -> U32 = field(a, 0, 24) * field(b, 0, 24);
        "v_mul_hi_u32_u24" (a: U32, b: U32) -> U32 = (field(a, 0, 24) * field(b, 0, 24)) >> 32;
        "v_mul_i32_i24" (a: U32, b: U32) -> U32 = signed_field(a, 0, 24) * signed_field(b, 0, 24);
        "v_mul_hi_i32_i24" (a: U32, b: U32) -> U32 = (signed_field(a, 0, 24) * signed_field(b, 0, 24)) >> 32;
        "v_mad_u32_u24" (a: U32, b: U32, c: U32) -> U32 = field(a, 0, 24) * field(b, 0, 24) + c;
        "v_mad_i32_i24" (a: U32, b: U32, c: U32) -> U32 = signed_field(a, 0, 24) * signed_field(b, 0, 24) + c;
        "v_mad_u64_u32 v[0:1], vcc, v2, v4, v[6:7]" (a: U32, b: U32, c: U64) -> U64 = a * b + c;
        "v_mad_i64_i32 v[0:1], vcc, v2, v4, v[6:7]" (a: I32, b: I32, c: I64) -> I64 = a * b + c;
        "v_mad_i32_i16" (a: I16, b: I16, c: I32) -> I32 = a * b + c;
        "v_dot4_u32_u8" (a: U32, b: U32, c: U32) -> U32 = c + over(8, |at| field(a, at, 8) * field(b, at, 8));
        "v_dot8_i32_i4", "v_mov_b32 v0, v6; v_dot8c_i32_i4 v0, v2, v4" (a: U32, b: U32, c: I32) -> I32 =
            c + over(4, |at| signed_field(a, at, 4) * signed_field(b, at, 4));
        "v_dot2_i32_i16 clamp" (a: U32, b: U32, c: I32) -> I32 =
            (c + over(16, |at| signed_field(a, at, 16) * signed_field(b, at, 16))).clamp(-1 << 31, (1 << 31) - 1);
        "v_dot2_u32_u16 op_sel:[1,0,0] op_sel_hi:[0,0,1]" (a: U32, b: U32, c: U32) -> U32 =
            c + over(16, |at| field(a, at, 16) * field(b, 0, 16));
    }
}

#[test]
fn shifts_and_fields_use_the_low_bits_of_their_counts() {
    assert_lanes! {
        "v_lshlrev_b32" (n: U32, a: U32) -> U32 = a << (n % 32);
        "v_lshrrev_b32" (n: U32, a: U32) -> U32 = a >> (n % 32);
        "v_ashrrev_i32" (n: U32, a: I32) -> I32 = a >> (n % 32);
        "v_lshlrev_b64" (n: U32, a: U64) -> U64 = a << (n % 64);
        "v_lshrrev_b64" (n: U32, a: U64) -> U64 = a >> (n % 64);
        "v_ashrrev_i64" (n: U32, a: I64) -> I64 = a >> (n % 64);
        "v_lshl_add_u32" (a: U32, n: U32, c: U32) -> U32 = (a << (n % 32)) + c;
        "v_add_lshl_u32" (a: U32, b: U32, n: U32) -> U32 = (a + b) << (n % 32);
        "v_lshl_or_b32" (a: U32, n: U32, c: U32) -> U32 = a << (n % 32) | c;
        "v_bfe_u32" (a: U32, at: U32, n: U32) -> U32 = field(a, at % 32, n % 32);
        "v_bfe_i32" (a: I32, at: U32, n: U32) -> I32 = signed_field(a, at % 32, n % 32);
        "v_bfm_b32" (n: U32, at: U32) -> U32 = field(-1, 0, n % 32) << (at % 32);
        "v_alignbit_b32" (a: U32, b: U32, n: U32) -> U32 = (a << 32 | b) >> (n % 32);
        "v_alignbyte_b32" (a: U32, b: U32, n: U32) -> U32 = (a << 32 | b) >> (n % 4 * 8);
    }
}

#[test]
fn logic_searches_and_choices_match_their_definitions() {
    assert_lanes! {
        "v_and_b32" (a: U32, b: U32) -> U32 = a & b;
        "v_or_b32" (a: U32, b: U32) -> U32 = a | b;
        "v_xor_b32" (a: U32, b: U32) -> U32 = a ^ b;
        "v_xnor_b32" (a: U32, b: U32) -> U32 = !a ^ b;
        "v_not_b32" (a: U32) -> U32 = -1 - a;
        "v_bfi_b32" (mask: U32, a: U32, b: U32) -> U32 = b ^ (a ^ b) & mask;
        "v_and_or_b32" (a: U32, b: U32, c: U32) -> U32 = a & b | c;
        "v_or3_b32" (a: U32, b: U32, c: U32) -> U32 = a | b | c;
        "v_xad_u32" (a: U32, b: U32, c: U32) -> U32 = (a ^ b) + c;
        "v_bfrev_b32" (a: U32) -> U32 = reversed(a, 32);
        "v_bcnt_u32_b32" (a: U32, b: U32) -> U32 = ones(a) + b;
        "v_ffbl_b32" (a: U32) -> I32 = search(a, 0..32, 1);
        "v_ffbh_u32" (a: U32) -> I32 = search(a, (0..32).rev(), 1);
        "v_ffbh_i32" (a: I32) -> I32 = search(a, (0..32).rev(), (a >= 0).into());
        "v_min_i32" (a: I32, b: I32) -> I32 = a.min(b);
        "v_max_i32" (a: I32, b: I32) -> I32 = a.max(b);
        "v_min_u32" (a: U32, b: U32) -> U32 = a.min(b);
        "v_max_u32" (a: U32, b: U32) -> U32 = a.max(b);
        "v_min3_i32" (a: I32, b: I32, c: I32) -> I32 = a.min(b.min(c));
        "v_max3_u32" (a: U32, b: U32, c: U32) -> U32 = a.max(b.max(c));
        "v_med3_i32" (a: I32, b: I32, c: I32) -> I32 = middle([a, b, c]);
        "v_med3_u32" (a: U32, b: U32, c: U32) -> U32 = middle([a, b, c]);
        "v_sad_u32" (a: U32, b: U32, c: U32) -> U32 = a.max(b) - a.min(b) + c;
        "v_sad_u8" (a: U32, b: U32, c: U32) -> U32 = c + over(8, |at| (field(a, at, 8) - field(b, at, 8)).abs());
        "v_perm_b32" (a: U32, b: U32, picks: U32) -> U32 = over(8, |at| match field(picks, at, 8) {
            byte @ 0..8 => field(a << 32 | b, 8 * byte, 8),
            sign @ 8..12 => 255 * field(a << 32 | b, 16 * (sign - 8) + 15, 1),
            other => 255 * i128::from(other > 12),
        } << at);
    }
}

#[test]
fn halves_of_registers_compute_alone_and_in_pairs() {
    let unsigned = |a, b, f: fn(i128, i128) -> i128| {
        over(16, |at| field(f(field(a, at, 16), field(b, at, 16)), 0, 16) << at)
    };
    let signed = |a, b, f: fn(i128, i128) -> i128| {
        over(16, |at| field(f(signed_field(a, at, 16), signed_field(b, at, 16)), 0, 16) << at)
    };
    assert_lanes! {
        "v_add_u16", "v_add_i16" (a: U16, b: U16) -> U16 = a + b;
        "v_sub_u16", "v_sub_i16" (a: U16, b: U16) -> U16 = a - b;
        "v_sub_i16 clamp" (a: I16, b: I16) -> I16 = (a - b).clamp(-0x8000, 0x7fff);
        "v_mul_lo_u16" (a: U16, b: U16) -> U16 = a * b;
        "v_mad_u16", "v_mad_i16", "v_mad_legacy_u16" (a: U16, b: U16, c: U16) -> U16 = a * b + c;
        "v_lshlrev_b16" (n: U16, a: U16) -> U16 = a << (n % 16);
        "v_lshrrev_b16" (n: U16, a: U16) -> U16 = a >> (n % 16);
        "v_ashrrev_i16" (n: U16, a: I16) -> I16 = a >> (n % 16);
        "v_min_i16" (a: I16, b: I16) -> I16 = a.min(b);
        "v_max_u16" (a: U16, b: U16) -> U16 = a.max(b);
        "v_med3_i16" (a: I16, b: I16, c: I16) -> I16 = middle([a, b, c]);
        "v_pk_add_u16", "v_pk_add_i16" (a: U32, b: U32) -> U32 = unsigned(a, b, |a, b| a + b);
        "v_pk_sub_u16 clamp" (a: U32, b: U32) -> U32 = unsigned(a, b, |a, b| (a - b).max(0));
        "v_pk_add_i16 clamp" (a: U32, b: U32) -> U32 = signed(a, b, |a, b| (a + b).clamp(-0x8000, 0x7fff));
        "v_pk_mul_lo_u16" (a: U32, b: U32) -> U32 = unsigned(a, b, |a, b| a * b);
        "v_pk_lshlrev_b16" (n: U32, a: U32) -> U32 = unsigned(n, a, |n, a| a << (n % 16));
        "v_pk_ashrrev_i16" (n: U32, a: U32) -> U32 = signed(n, a, |n, a| a >> (n & 15));
        "v_pk_max_i16" (a: U32, b: U32) -> U32 = signed(a, b, i128::max);
        "v_pk_min_u16" (a: U32, b: U32) -> U32 = unsigned(a, b, i128::min);
    }
}

fn compares<K: Kind<Value = i128>>(suffix: &str) {
    type Relation = fn(&i128, &i128) -> bool;
    let relations: [(_, Relation); _] = [
        ("lt", i128::lt),
        ("eq", i128::eq),
        ("le", i128::le),
        ("gt", i128::gt),
        ("ne", i128::ne),
        ("ge", i128::ge),
    ];
    for (name, holds) in relations {
        check_comparison::<K>(&format!("{name}_{suffix}"), &|a, b| holds(&a, &b));
    }
}

#[test]
fn comparisons_know_width_and_sign() {
    compares::<I16>("i16");
    compares::<U16>("u16");
    compares::<I32>("i32");
    compares::<U32>("u32");
    compares::<I64>("i64");
    compares::<U64>("u64");
}

/// Adjacent ones are joined into one step, and `v_nop` keeps them apart.
#[test]
fn an_addition_and_the_one_that_takes_its_carry_give_the_same_together_and_apart() {
    let edges = [0, 1, 0x8000_0000, u32::MAX];
    let lanes: Vec<_> =
        (0..256).map(|case| std::array::from_fn(|at| edges[case >> (2 * (at % 4)) & 3])).collect();
    for (low, high) in [
        ("v_add_co_u32 v0, vcc, v0, v2", "v_addc_co_u32 v1, vcc, v1, v3, vcc"),
        ("v_add_co_u32 v5, vcc, -1, v2", "v_addc_co_u32 v2, vcc, 0, v3, vcc"),
        ("v_add_co_u32 v0, vcc, v0, v2", "v_addc_co_u32 v0, vcc, v1, v3, vcc"),
        ("v_add_co_u32 v0, vcc, v0, v2", "v_addc_co_u32 v1, vcc, v0, v3, vcc"),
        ("v_add_co_u32 v0, vcc, v0, v2", "v_addc_co_u32 v1, s[10:11], v1, v3, vcc"),
        ("v_add_co_u32 v0, s[10:11], v0, v2", "v_addc_co_u32 v1, vcc, v1, v3, vcc"),
    ] {
        for exec in ["s_nop 0", "s_mov_b32 exec_lo, 0x1234"] {
            let [together, apart] = ["s_nop 0", "v_nop"].map(|between| {
                let body =
                    format!("{exec}; {low}; {between}; {high}; v_mov_b32 v6, vcc_lo; v_mov_b32 v7, s10");
                crate::gpu::on_lanes("gfx90a", &body, &lanes)
            });
            assert_eq!(together, apart, "{low}; {high}");
        }
    }
}
