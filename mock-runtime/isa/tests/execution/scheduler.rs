//! Grids, barriers, and kernels that wait.

use hsalab_isa::{Cause, Progress};

use crate::gpu::{CODE, DATA, Gpu, PROCESSORS};

/// Waits until the data's first word is not 0.
const AWAIT_FLAG: &str = "v_mov_b32 v1, 0; poll:; global_load_dword v2, v1, s[4:5] glc; v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccnz @poll";

#[test]
fn every_work_item_of_a_ragged_grid_runs_once() {
    let body = "v_bfe_u32 v1, v0, 0, 10; v_bfe_u32 v2, v0, 10, 10; v_bfe_u32 v3, v0, 20, 10
                v_mad_u32_u24 v1, s6, 7, v1; v_mad_u32_u24 v2, s7, 5, v2; v_mad_u32_u24 v3, s8, 3, v3
                v_mad_u32_u24 v2, v3, 11, v2; v_mad_u32_u24 v1, v2, 17, v1; v_lshlrev_b32 v2, 2, v1
                global_atomic_add v2, v1, s[4:5]";
    for processor in PROCESSORS {
        let data = Gpu::new(processor, body, &[1; 17 * 11 * 4]).grid([17, 11, 4], [7, 5, 3]).finish();
        assert!(data.into_iter().eq(1..=17 * 11 * 4));
    }
}

#[test]
fn an_empty_grid_is_done_and_an_impossible_workgroup_is_refused() {
    let run = |grid, workgroup| Gpu::new("gfx90a", "s_trap 2", &[]).grid(grid, workgroup).run();
    assert_eq!(run([5, 0, 1], [64, 1, 1]), Ok(Progress::Done));
    for workgroup in [[0, 1, 1], [1025, 1, 1], [u16::MAX; 3]] {
        assert!(matches!(run([1; 3], workgroup).unwrap_err().cause, Cause::Unsupported(_)));
    }
}

#[test]
fn a_barrier_waits_for_all_wavefronts_that_have_not_ended() {
    let body = "v_cmp_gt_u32 vcc, 0xc0, v0; s_cbranch_vccz @end
                v_lshlrev_b32 v1, 2, v0; ds_write_b32 v1, v0; s_barrier
                v_sub_u32 v2, 0x2fc, v1; ds_read_b32 v2, v2; global_store_dword v1, v2, s[4:5]; end:";
    let data = Gpu::new("gfx90a", body, &[0; 192]).grid([256, 1, 1], [256, 1, 1]).finish();
    assert!(data.into_iter().eq((0..192).rev()));
}

#[test]
fn a_kernel_that_polls_is_stuck_until_the_host_writes_and_never_hits_the_limit() {
    let mut gpu =
        Gpu::new("gfx90a", &format!("{AWAIT_FLAG}; global_store_dword v1, v2, s[4:5] offset:4"), &[0; 2]);
    gpu.launch.instruction_limit = 1000;
    assert_eq!(gpu.run(), Ok(Progress::Waiting));
    for _ in 0..50 {
        assert_eq!(gpu.run(), Ok(Progress::Stuck));
    }
    gpu.memory.data()[0] = 7;
    assert_eq!(gpu.finish(), [7, 7]);
}

#[test]
fn a_kernel_that_sleeps_for_a_while_is_not_stuck() {
    let body = "s_mov_b32 s9, 50; again:; s_sleep 1; s_sub_u32 s9, s9, 1; s_cbranch_scc0 @again";
    assert_eq!(Gpu::new("gfx90a", body, &[]).settle(), Ok(Progress::Done));
}

#[test]
fn a_wait_that_counts_outside_the_vector_registers_is_not_stuck() {
    let counters = [
        ("v_accvgpr_read_b32 v2, a0", "v_accvgpr_write_b32 a0, v2"),
        ("scratch_load_dword v2, v1, off", "scratch_store_dword v1, v2, off"),
    ];
    for (load, store) in counters {
        let body = format!(
            "v_mov_b32 v1, 0; again:; v_mov_b32 v2, 0; s_sleep 1
             {load}; v_add_u32 v2, 1, v2; {store}; v_cmp_gt_u32 vcc, 9, v2; s_cbranch_vccnz @again"
        );
        assert_eq!(Gpu::new("gfx90a", &body, &[]).settle(), Ok(Progress::Done), "{load}");
    }
}

#[test]
fn a_workgroup_can_wait_for_a_later_one_only_if_both_fit() {
    let body =
        format!("s_cmp_eq_u32 s6, 3; s_cbranch_scc0 @wait; s_store_dword s6, s[4:5], 0; wait:; {AWAIT_FLAG}");
    for (room, progress) in [(4, Progress::Done), (3, Progress::Stuck)] {
        let mut gpu = Gpu::new("gfx90a", &body, &[0]).grid([256, 1, 1], [64, 1, 1]);
        gpu.launch.units.waves = room;
        assert_eq!(gpu.settle(), Ok(progress));
    }
}

#[test]
fn a_spin_lock_keeps_workgroups_apart() {
    let body = "v_mov_b32 v1, 1
                lock:; global_atomic_swap v2, v0, v1, s[4:5] glc; v_cmp_eq_u32 vcc, 0, v2; s_cbranch_vccz @lock
                global_load_dword v2, v0, s[4:5] offset:4; s_sleep 1; s_sleep 1; v_add_u32 v2, 1, v2
                global_store_dword v0, v2, s[4:5] offset:4; global_store_dword v0, v0, s[4:5]";
    assert_eq!(Gpu::new("gfx90a", body, &[0; 2]).grid([40, 1, 1], [1; 3]).finish(), [0, 40]);
}

#[test]
fn the_grids_barrier_opens_when_all_workgroups_have_come() {
    let body = "v_mov_b32 v2, 1; global_atomic_add v0, v2, s[4:5]; v_mov_b32 v2, 4; ds_gws_barrier v2 gds
                global_load_dword v2, v0, s[4:5]; global_atomic_add v0, v2, s[4:5] offset:4";
    assert_eq!(Gpu::new("gfx90a", body, &[0; 2]).grid([5, 1, 1], [1; 3]).finish(), [5, 25]);
}

/// Loops on the 100 MHz clock for `s14` ticks, and leaves those that have passed in `s9`.
fn delay(label: &str, in_loop: &str) -> String {
    format!(
        "s_memrealtime s[10:11]; {label}:; {in_loop}; s_memrealtime s[12:13]; s_sub_u32 s9, s12, s10
         s_cmp_lt_u32 s9, s14; s_cbranch_scc1 @{label}"
    )
}

#[test]
fn a_delay_of_a_second_ends_well_within_the_limit_even_if_it_writes() {
    for in_loop in ["", "s_store_dword s9, s[4:5], 0"] {
        let body =
            format!("s_mov_b32 s14, 100000000; {}; s_store_dword s9, s[4:5], 0", delay("again", in_loop));
        assert!((100_000_000..101_000_000).contains(&Gpu::new("gfx90a", &body, &[0]).finish()[0]));
    }
}

#[test]
fn all_wavefronts_wait_at_once_and_a_short_delay_after_a_long_one_stays_short() {
    let (long, short) = (delay("long", ""), delay("short", ""));
    let body =
        format!("s_mov_b32 s14, 1000000; {long}; s_movk_i32 s14, 1000; {short}; s_store_dword s9, s[4:5], 0");
    let mut gpu = Gpu::new("gfx90a", &body, &[0]).grid([512, 1, 1], [128, 1, 1]);
    assert_eq!(gpu.settle(), Ok(Progress::Done));
    assert!((1000..1030).contains(&gpu.memory.data()[0]), "{:?}", gpu.memory.data());
    assert!((10_010_000..10_200_000).contains(&gpu.dispatch.unwrap().time_reached()));
}

#[test]
fn workgroups_go_round_the_dies_then_the_engines_and_then_the_units() {
    // Each second wavefront stores its die, and its engine, unit and SIMD, as hexadecimal digits.
    let body = "s_getreg_b32 s9, hwreg(HW_REG_XCC_ID); s_getreg_b32 s10, hwreg(HW_REG_HW_ID, 13, 2)
                s_lshl4_add_u32 s9, s9, s10; s_getreg_b32 s10, hwreg(HW_REG_HW_ID, 8, 4); s_lshl4_add_u32 s9, s9, s10
                s_getreg_b32 s10, hwreg(HW_REG_HW_ID, 4, 2); s_lshl4_add_u32 s9, s9, s10
                s_lshl_b32 s6, s6, 2; s_store_dword s9, s[4:5], s6";
    let mut gpu = Gpu::new("gfx942", body, &[0; 7]).grid([7 * 128, 1, 1], [128, 1, 1]);
    (gpu.launch.units.count, gpu.launch.units.dies, gpu.launch.units.engines_per_die) = (6, 2, 2);
    assert_eq!(gpu.finish(), [0x0001, 0x1001, 0x0101, 0x1101, 0x0011, 0x1011, 0x0001]);
}

#[test]
fn a_workgroup_that_never_ends_hits_the_limit_and_is_named() {
    let mut gpu =
        Gpu::new("gfx90a", "s_cmp_eq_u32 s7, 2; again:; s_cbranch_scc1 @again", &[]).grid([1, 4, 1], [1; 3]);
    gpu.launch.instruction_limit = 5000;
    assert_eq!(gpu.run().unwrap_err().to_string(), "no end after 5000 instructions, in workgroup (0, 2, 0)");
}

#[test]
fn a_fault_names_workgroup_work_item_lane_and_instruction() {
    let body = "v_lshl_add_u32 v1, s6, 7, v0; global_store_byte v1, v0, s[4:5]";
    let fault = Gpu::new("gfx90a", body, &[0; 50]).grid([256, 1, 1], [128, 1, 1]).run().unwrap_err();
    let place = format!(
        "in workgroup (1, 0, 0), work-item (72, 0, 0), lane 8, at global_store_byte ({:#x})",
        CODE + 8
    );
    assert_eq!(fault.to_string(), format!("a 1-byte write at {:#x}, {place}", DATA + 200));
}

#[test]
fn an_unknown_instruction_is_a_fault_only_once_it_is_reached() {
    let unknown = "ds_append v0";
    assert_eq!(Gpu::new("gfx90a", &format!("s_branch @end; {unknown}; end:"), &[]).run(), Ok(Progress::Done));
    let fault = Gpu::new("gfx90a", &format!("s_nop 0; {unknown}"), &[]).run().unwrap_err();
    assert!(fault.to_string().starts_with("the instruction ds_append ("), "{fault}");
}
