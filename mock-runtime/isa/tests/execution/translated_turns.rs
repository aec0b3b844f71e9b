//! Translated code passes the turn from one wavefront to the next. They take the same turns as without it.

use hsalab_isa::{Cause, Dispatch, Progress};

use crate::gpu::Gpu;

/// `s10` is the wavefront's index.
const START: &str = "v_readfirstlane_b32 s10, v0; s_lshr_b32 s10, s10, 6; v_mov_b32 v1, s10; v_mov_b32 v2, 0";
/// Appends that to a list whose length is the first word. Nothing is atomic, so the list shows the order of the turns.
const SIGN: &str = "s_load_dword s11, s[4:5], 0; s_add_u32 s11, s11, 1; v_mov_b32 v3, s11
    global_store_dword v2, v3, s[4:5]; v_lshlrev_b32 v3, 2, v3; global_store_dword v3, v1, s[4:5]";

/// The list that each of three workgroups of three wavefronts makes.
#[track_caller]
fn turns(body: &str) -> Vec<u32> {
    let data =
        Gpu::new("gfx90a", &format!("{START}; {body}"), &[0; 64]).grid([3 * 192, 1, 1], [192, 1, 1]).finish();
    let lists = Vec::from_iter(data[1..=data[0] as usize].chunks(data[0] as usize / 3));
    assert_eq!(lists, [lists[0]; 3]);
    lists[0].to_vec()
}

#[test]
fn wavefronts_go_on_from_their_own_barriers() {
    let body = format!(
        "s_barrier; s_cmp_eq_u32 s10, 1; s_cbranch_scc1 @other; s_barrier; {SIGN}; s_barrier; s_endpgm
         other:; {SIGN}; s_barrier; {SIGN}; {SIGN}; s_barrier; {SIGN}"
    );
    assert_eq!(turns(&body), [1, 0, 1, 1, 2, 1]);
}

#[test]
fn a_wavefront_that_has_ended_gets_no_more_turns() {
    let body = format!("again:; {SIGN}; s_barrier; s_sub_u32 s10, s10, 1; s_cbranch_scc0 @again");
    assert_eq!(turns(&body), [0, 1, 2, 1, 2, 2]);
    assert_eq!(turns(&format!("s_sub_u32 s10, 2, s10; {body}")), [0, 1, 2, 0, 1, 0]);
}

#[test]
fn a_turn_that_ends_before_the_barrier_keeps_that_shut() {
    let long_loop = "s_movk_i32 s12, 6000; again:; s_sub_u32 s12, s12, 1; s_cbranch_scc0 @again";
    for delay in ["s_sleep 1", long_loop] {
        let body = format!(
            "s_barrier; s_cmp_eq_u32 s10, 1; s_cbranch_scc0 @on; {delay}; on:; {SIGN}; s_barrier; {SIGN}"
        );
        assert_eq!(turns(&body), [0, 2, 1, 0, 1, 2], "{delay}");
    }
}

#[test]
fn the_clock_and_the_limit_count_the_instructions_of_every_turn() {
    // Each of two wavefronts runs 1 + 100 * 3 instructions, and then the 3 that are left.
    let body = "s_movk_i32 s12, 99; again:; s_barrier; s_sub_u32 s12, s12, 1; s_cbranch_scc0 @again
                s_memtime s[10:11]; s_store_dword s10, s[4:5], 0";
    let gpu = |limit| {
        let mut gpu = Gpu::new("gfx90a", body, &[0]).grid([128, 1, 1], [128, 1, 1]);
        gpu.launch.instruction_limit = limit;
        gpu
    };
    // The second reads the clock last, after all those of the first, and each reading takes a tick.
    assert_eq!(gpu(2 * 299).finish(), [304 + 301 + 2]);
    assert_eq!(gpu(2 * 299 - 1).outcome().0.unwrap_err().cause, Cause::Limit(2 * 299 - 1));
}

#[test]
fn a_call_ends_after_about_a_million_instructions_however_many_barriers_they_have() {
    let source = format!("again:; {} s_barrier; s_branch @again", "s_nop 0; ".repeat(200));
    let mut gpu = Gpu::new("gfx90a", &source, &[]).grid([128, 1, 1], [128, 1, 1]);
    gpu.launch.instruction_limit = 1_001_000;
    let mut dispatch = Dispatch::new(gpu.launch, &mut gpu.memory).unwrap();
    assert_eq!(dispatch.run(&mut gpu.program, &mut gpu.memory, 0), Ok(Progress::Busy));
    assert!(dispatch.run(&mut gpu.program, &mut gpu.memory, 0).is_err());
}

#[test]
fn a_wavefront_gives_way_after_32_polls_whatever_it_did_before_the_barrier() {
    const POLL: &str = "ds_add_rtn_u32 v3, v2, v2;";
    for earlier in [20, 40] {
        // The first wavefront counts its polls until it finds what the second writes.
        let body = format!(
            "{START}; {} s_barrier; s_cmp_eq_u32 s10, 1; s_cbranch_scc1 @write
             again:; {POLL} s_add_u32 s12, s12, 1; v_cmp_eq_u32 vcc, 0, v3; s_cbranch_vccnz @again
             s_store_dword s12, s[4:5], 0; s_endpgm; write:; ds_write_b32 v2, v1",
            POLL.repeat(earlier)
        );
        assert_eq!(Gpu::new("gfx90a", &body, &[0]).grid([3 * 128, 1, 1], [128, 1, 1]).finish(), [33]);
    }
}
