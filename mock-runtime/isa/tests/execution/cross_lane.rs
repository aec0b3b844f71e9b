//! Instructions by which lanes see each other's values.

use crate::gpu::on_lanes;

const OLD: u32 = 999;

/// Each lane starts with [`OLD`] in `v0` and 100 more than its number in `v1`. `source` gives whose `v1` ends in `v0`.
#[track_caller]
fn assert_moves(body: &str, otherwise: u32, source: impl Fn(u32) -> Option<u32>) {
    assert_each(body, |lane| source(lane).map_or(otherwise, |source| 100 + source));
}

#[track_caller]
fn assert_each(body: &str, expected: impl Fn(u32) -> u32) {
    let lanes: Vec<_> = (0..64).map(|lane| [OLD, 100 + lane, 0, 0, 0, 0, 0, 0]).collect();
    let found: Vec<_> = on_lanes("gfx90a", body, &lanes).iter().map(|after| after[0]).collect();
    assert_eq!(found, (0..64).map(expected).collect::<Vec<_>>(), "{body}");
}

#[test]
fn dpp_patterns_name_each_lanes_source() {
    type Source = fn(u32) -> Option<u32>;
    let patterns: [(_, Source); _] = [
        ("quad_perm:[3,3,0,1]", |lane| Some(lane / 4 * 4 + [3, 3, 0, 1][lane as usize % 4])),
        ("row_shl:3", |lane| (lane % 16 < 13).then_some(lane + 3)),
        ("row_shr:2", |lane| (lane % 16 > 1).then(|| lane - 2)),
        ("row_ror:1", |lane| Some(if lane % 16 == 0 { lane + 15 } else { lane - 1 })),
        ("wave_shl:1", |lane| (lane < 63).then_some(lane + 1)),
        ("wave_shr:1", |lane| lane.checked_sub(1)),
        ("wave_rol:1", |lane| Some((lane + 1) % 64)),
        ("wave_ror:1", |lane| Some((lane + 63) % 64)),
        ("row_mirror", |lane| Some(lane / 16 * 16 + 15 - lane % 16)),
        ("row_half_mirror", |lane| Some(lane / 8 * 8 + 7 - lane % 8)),
        ("row_newbcast:5", |lane| Some(lane / 16 * 16 + 5)),
    ];
    for (pattern, source) in patterns {
        assert_moves(&format!("v_mov_b32_dpp v0, v1 {pattern}"), OLD, source);
        assert_moves(&format!("v_mov_b32_dpp v0, v1 {pattern} bound_ctrl:1"), 0, source);
    }
}

#[test]
fn dpp_masks_and_inactive_sources_leave_lanes_alone() {
    assert_moves("v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] row_mask:0x5 bank_mask:0x2", OLD, |lane| {
        matches!(lane, 4..8 | 36..40).then_some(lane)
    });
    assert_moves("s_mov_b64 exec, -2; v_mov_b32_dpp v0, v1 wave_shr:1", OLD, |lane| {
        (lane > 1).then(|| lane - 1)
    });
}

#[test]
fn the_compilers_scan_adds_up_a_wavefront() {
    let steps = [
        "row_shr:1",
        "row_shr:2",
        "row_shr:4",
        "row_shr:8",
        "row_bcast:15 row_mask:0xa",
        "row_bcast:31 row_mask:0xc",
    ];
    let body = steps.map(|step| format!("v_add_u32_dpp v1, v1, v1 {step};")).concat() + "v_mov_b32 v0, v1";
    assert_each(&body, |lane| (100..=100 + lane).sum());
}

#[test]
fn single_lanes_are_read_and_written_whatever_exec_says() {
    assert_moves(
        "s_mov_b64 exec, 48; v_readfirstlane_b32 s9, v1; s_mov_b64 exec, -1; v_mov_b32 v0, s9",
        0,
        |_| Some(4),
    );
    assert_moves("s_mov_b64 exec, 0; v_readlane_b32 s9, v1, 63; v_writelane_b32 v0, s9, 2", OLD, |lane| {
        (lane == 2).then_some(63)
    });
    assert_moves("s_mov_b64 exec, 15; v_swap_b32 v0, v1", OLD, |lane| (lane < 4).then_some(lane));
    assert_each(
        "s_mov_b32 s9, 0x55555555; v_mbcnt_lo_u32_b32 v0, s9, 0; v_mbcnt_hi_u32_b32 v0, s9, v0",
        |lane| lane.div_ceil(2),
    );
}

#[test]
fn permutations_pull_push_and_swizzle() {
    let next = "v_lshlrev_b32 v2, 2, v30";
    assert_moves(&format!("{next}; ds_bpermute_b32 v0, v2, v1 offset:12"), 0, |lane| Some((lane + 3) % 64));
    assert_moves(&format!("{next}; ds_permute_b32 v0, v2, v1 offset:12"), 0, |lane| Some((lane + 61) % 64));
    assert_each(&format!("{next}; s_mov_b64 exec, 3; ds_bpermute_b32 v0, v2, v1 offset:4"), |lane| {
        [101, 0, OLD][lane.min(2) as usize]
    });
    assert_moves("ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)", 0, |lane| Some(lane ^ 16));
    assert_moves("ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,3)", 0, |lane| Some(lane / 8 * 8 + 3));
    assert_moves("ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,1,2,3,0)", 0, |lane| {
        Some(lane / 4 * 4 + (lane + 1) % 4)
    });
}
