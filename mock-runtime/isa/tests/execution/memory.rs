//! Addressing in each kind of memory, atomic operations, and faults.

use hsalab_isa::{Access, Cause, Overrun, Progress};

use crate::edge_values::*;
use crate::gpu::{CODE, DATA, Gpu, PROCESSORS, assert_results, on_lanes, result_on};

/// Puts the address of the data in `v[10:11]`.
const POINTER: &str = "v_mov_b32 v10, s4; v_mov_b32 v11, s5";
/// Describes the data's first 16 bytes as a buffer, in `s[12:15]`.
const BUFFER: &str = "s_mov_b64 s[12:13], s[4:5]; s_mov_b32 s14, 16; s_mov_b32 s15, 0x20000";

/// A work-item's registers come from the data, so loads find these there.
const WORDS: [u32; 8] = [0xaaaa_bbbb, 4, 0x8081_f2f3, 13, 14, 15, 16, 17];

#[test]
fn loads_add_up_their_base_and_offsets() {
    assert_results! {
        "global_load_dword v0, v1, s[4:5] offset:8", WORDS => 13;
        "s_add_u32 s10, s4, 20; s_mov_b32 s11, s5; global_load_dword v0, v1, s[10:11] offset:-8", WORDS => 14;
        &format!("{POINTER}; global_load_dwordx3 v[10:12], v[10:11], off offset:12; v_mov_b32 v0, v12"), WORDS => 15;
        &format!("{POINTER}; flat_load_dword v0, v[10:11] offset:28"), WORDS => 17;
        "global_load_dword v0, v1, s[4:5] offset:6", WORDS => 0x000d_8081;
        "s_mov_b32 s9, 16; s_load_dwordx2 s[10:11], s[4:5], s9 offset:4; v_mov_b32 v0, s11", WORDS => 16;
        "s_mov_b32 s9, 16; s_load_dword s10, s[4:5], s9; v_mov_b32 v0, s10", WORDS => 14;
        &format!("{BUFFER}; buffer_load_dword v0, v1, s[12:15], 4 offen offset:4"), WORDS => 13;
        &format!("{BUFFER}; s_bitset1_b32 s13, 18; buffer_load_dword v0, v1, s[12:15], 0 idxen offset:4"), WORDS => 15;
    }
}

#[test]
fn narrow_transfers_extend_or_touch_only_their_part() {
    let stored = |store| format!("{store}; global_load_dword v0, v1, s[4:5] offset:4");
    assert_results! {
        "global_load_ubyte v0, v1, s[4:5] offset:5", WORDS => 0xf2;
        "global_load_sbyte v0, v1, s[4:5] offset:5", WORDS => 0xffff_fff2;
        "global_load_ushort v0, v1, s[4:5] offset:6", WORDS => 0x8081;
        "global_load_sshort v0, v1, s[4:5] offset:6", WORDS => 0xffff_8081;
        &stored("global_store_byte v1, v0, s[4:5] offset:5"), WORDS => 0x8081_bbf3;
        &stored("global_store_short_d16_hi v1, v0, s[4:5] offset:4"), WORDS => 0x8081_aaaa;
        "ds_write_b32 v1, v2; ds_write_b8_d16_hi v1, v0 offset:1; ds_read_i16 v0, v1", WORDS => 0xffff_aaf3;
    }
}

/// LLVM's `d16PreservesUnusedBits` is false wherever SRAM ECC is on.
#[test]
fn a_load_into_half_a_register_clears_the_other_half() {
    assert_results! {
        "global_load_sbyte_d16 v0, v1, s[4:5] offset:4", WORDS => 0x0000_fff3;
        "global_load_short_d16_hi v0, v1, s[4:5] offset:4", WORDS => 0xf2f3_0000;
        &format!("{POINTER}; flat_load_ubyte_d16_hi v0, v[10:11] offset:8"), WORDS => 0x00f3_0000;
        &format!("{BUFFER}; buffer_load_short_d16 v0, off, s[12:15], 0 offset:8"), WORDS => 0x0000_f2f3;
        &format!("{BUFFER}; buffer_load_short_d16 v0, off, s[12:15], 0 offset:16"), WORDS => 0;
        "scratch_store_dword v1, v2, off; scratch_load_short_d16 v0, v1, off", WORDS => 0x0000_f2f3;
        "ds_write_b32 v1, v2; ds_read_i8_d16_hi v0, v1", WORDS => 0xfff3_0000;
        "ds_write_b32 v1, v2; ds_read_u16_d16 v0, v1", WORDS => 0x0000_f2f3;
    }
}

#[test]
fn past_a_buffers_end_loads_give_zero_and_stores_vanish() {
    assert_results! {
        &format!("{BUFFER}; buffer_load_dword v0, v1, s[12:15], 0 offen offset:12"), WORDS => 0;
        &format!("{BUFFER}; buffer_store_dword v0, off, s[12:15], 0 offset:16; global_load_dword v0, v1, s[4:5] offset:12"), WORDS => 14;
    }
}

#[test]
fn each_word_of_a_wide_access_is_checked_against_the_buffers_end() {
    let after = |body| on_lanes("gfx90a", &format!("{BUFFER}; {body}"), &[WORDS])[0];
    assert_eq!(
        after("buffer_load_dwordx4 v[0:3], v1, s[12:15], 0 offen offset:4")[..4],
        [WORDS[2], 13, 0, 0]
    );
    let store = "buffer_store_dwordx4 v[4:7], v1, s[12:15], 0 offen; global_load_dwordx4 v[0:3], v1, s[4:5]";
    assert_eq!(after(store)[..4], [14, 15, 16, WORDS[4]]);
}

#[test]
fn a_load_into_lds_puts_a_word_for_each_active_lane_after_m0_and_its_offset() {
    let data = [0x10, 0x21, 0x82f2, 0x43, 0x54];
    let words = [0x21, 0x82f2, 9, 0x54];
    for (processor, load, expected) in [
        ("gfx90a", "global_load_dword v1, s[4:5] offset:4 lds", words),
        ("gfx942", "global_load_lds_dword v1, s[4:5] offset:4", words),
        ("gfx942", "global_load_lds_ubyte v1, s[4:5] offset:4", [0x21, 0xf2, 9, 0x54]),
        ("gfx942", "global_load_lds_sshort v1, s[4:5] offset:4", [0x21, 0xffff_82f2, 9, 0x54]),
        (
            "gfx942",
            "scratch_store_dword off, v0, off offset:4; scratch_load_lds_dword off, off offset:4",
            [0, 1, 9, 3],
        ),
        // The last lane is past the buffer's end.
        ("gfx90a", "buffer_load_dword v1, s[12:15], 0 offen offset:4 lds", [0x21, 0x82f2, 9, 0]),
        ("gfx942", "buffer_load_ushort v1, s[12:15], 0 offen offset:4 lds", [0x21, 0x82f2, 9, 0]),
    ] {
        let body = format!(
            "{BUFFER}; v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, 9; ds_write_b32 v1, v2 offset:36
             s_mov_b32 m0, 32; s_mov_b64 exec, 11; {load}; s_mov_b64 exec, 15
             v_lshlrev_b32 v1, 2, v0; ds_read_b32 v2, v1 offset:36; global_store_dword v1, v2, s[4:5]"
        );
        assert_eq!(
            Gpu::new(processor, &body, &data).grid([4, 1, 1], [4, 1, 1]).finish()[..4],
            expected,
            "{load}"
        );
    }
}

#[test]
fn lds_pairs_count_their_offsets_in_elements() {
    assert_results! {
        "ds_write2_b32 v1, v3, v4 offset0:1 offset1:3; ds_read_b32 v0, v1 offset:12", WORDS => 14;
        "ds_write2st64_b64 v1, v[4:5], v[6:7] offset1:2; ds_read_b32 v0, v1 offset:1028", WORDS => 17;
        "v_mov_b32 v0, 16; ds_write_b128 v0, v[4:7]; ds_read2_b32 v[0:1], v0 offset0:3 offset1:1; v_sub_u32 v0, v0, v1", WORDS => 2;
        "s_mov_b64 s[10:11], src_shared_base; v_mov_b32 v10, 8; v_mov_b32 v11, s11; flat_store_dword v[10:11], v5
         ds_read_b32 v0, v1 offset:4", WORDS => 15;
    }
}

#[test]
fn a_pair_of_loads_may_overwrite_its_own_address() {
    let fill = "v_mov_b32 v8, 0; ds_write_b128 v8, v[4:7]; v_mov_b32 v0, 4; v_mov_b32 v1, 4";
    assert_results! {
        &format!("{fill}; ds_read2_b32 v[0:1], v0 offset1:2; v_lshl_or_b32 v0, v1, 8, v0"), WORDS => 17 << 8 | 15;
        &format!("{fill}; ds_read2_b32 v[0:1], v1 offset1:2; v_lshl_or_b32 v0, v1, 8, v0"), WORDS => 17 << 8 | 15;
    }
}

#[test]
fn each_lane_has_one_stack_however_it_is_addressed() {
    let stores = [
        ("gfx90a", "s_movk_i32 s9, 0x200; buffer_store_dword v30, off, s[0:3], s9 offset:4"),
        ("gfx90a", "buffer_store_dword v30, v1, s[0:3], 0 offen offset:8"),
        ("gfx90a", "scratch_store_dword v1, v30, off offset:8"),
        ("gfx942", "s_mov_b32 s9, 16; scratch_store_dword off, v30, s9 offset:-4"),
        ("gfx942", "s_mov_b32 s9, 8; scratch_store_dword v1, v30, s9"),
        ("gfx942", "scratch_store_dword off, v30, off offset:12"),
    ];
    let load = "s_mov_b64 s[10:11], src_private_base; v_mov_b32 v10, 12; v_mov_b32 v11, s11; flat_load_dword v0, v[10:11]";
    for (processor, store) in stores {
        let after = on_lanes(processor, &format!("{store}; {load}"), &[WORDS; 64]);
        assert!(after.iter().map(|registers| registers[0]).eq(0..64), "{store}");
    }
}

/// Checks what becomes of memory, and that the old value comes back, in global memory and in LDS.
fn check_atomic<K: Kind>(global: &str, lds: &str, expected: fn(K::Value, K::Value) -> K::Value) {
    let [result, data] = [0, 4].map(|first| register('v', first, K::BITS));
    let in_global = format!("global_atomic_{global} {result}, v31, {data}, s[4:5] offset:8 glc");
    let in_lds = format!("v_lshlrev_b32 v9, 3, v30; ds_write_b64 v9, v[2:3]; ds_{lds} {result}, v9, {data}");
    let operands = [(K::BITS, K::edges()), (K::BITS, K::edges())];
    let reads = ["global_load_dwordx2 v[0:1], v31, s[4:5] offset:8", "ds_read_b64 v[0:1], v9"];
    for (body, read) in [in_global, in_lds].into_iter().zip(reads) {
        check::<K>(&body, &operands, &|case| case[0]);
        let new = |case: &[u64]| K::bits(expected(K::value(case[0]), K::value(case[1])));
        check::<K>(&format!("{body}; {read}"), &operands, &new);
    }
}

#[test]
fn atomics_combine_and_give_the_old_value() {
    check_atomic::<U32>("swap", "wrxchg_rtn_b32", |_, data| data);
    check_atomic::<U32>("add", "add_rtn_u32", |old, data| old + data);
    check_atomic::<U64>("add_x2", "add_rtn_u64", |old, data| old + data);
    check_atomic::<U64>("sub_x2", "sub_rtn_u64", |old, data| old - data);
    check_atomic::<I32>("smin", "min_rtn_i32", i128::min);
    check_atomic::<I64>("smax_x2", "max_rtn_i64", i128::max);
    check_atomic::<U32>("umax", "max_rtn_u32", i128::max);
    check_atomic::<U64>("umin_x2", "min_rtn_u64", i128::min);
    check_atomic::<U32>("and", "and_rtn_b32", |old, data| old & data);
    check_atomic::<U32>("or", "or_rtn_b32", |old, data| old | data);
    check_atomic::<U64>("xor_x2", "xor_rtn_b64", |old, data| old ^ data);
    check_atomic::<U32>("inc", "inc_rtn_u32", |old, last| (old + 1) * i128::from(old < last));
    check_atomic::<U32>(
        "dec",
        "dec_rtn_u32",
        |old, last| if (1..=last).contains(&old) { old - 1 } else { last },
    );
    check_atomic::<F32>("add_f32", "add_rtn_f32", |old, data| old + data);
    check_atomic::<F64>("add_f64", "add_rtn_f64", |old, data| old + data);
}

#[test]
fn global_memory_and_lds_order_the_operands_of_a_comparison_differently() {
    let global = "global_atomic_cmpswap v1, v[2:3], s[4:5]; global_load_dword v0, v1, s[4:5]";
    let lds = "ds_write_b32 v1, v1; ds_cmpst_b32 v1, v3, v2; ds_read_b32 v0, v1";
    for body in [global, lds] {
        assert_results! {
            body, [0, 4, 9, 4] => 9;
            body, [0, 4, 9, 5] => 4;
        }
    }
    let halves =
        "global_atomic_pk_add_bf16 v1, v2, s[4:5] offset:4; global_load_dword v0, v1, s[4:5] offset:4";
    assert_eq!(result_on("gfx942", halves, &[0, 4, 0x3f80_4040]), 0x4000_40c0);
}

#[test]
fn every_lane_of_every_workgroup_adds_to_one_counter() {
    for processor in PROCESSORS {
        let gpu = Gpu::new(processor, "v_mov_b32 v1, 0; global_atomic_add v1, v0, s[4:5]", &[0]);
        assert_eq!(gpu.grid([1000, 1, 1], [100, 1, 1]).finish(), [10 * (0..100).sum::<u32>()]);
    }
}

#[test]
fn a_bad_access_is_a_fault_that_names_its_cause() {
    use Access::{Read, Write};
    let faults = [
        (
            "global_load_dwordx2 v[2:3], v0, s[4:5] offset:12",
            Cause::Memory { address: DATA + 12, bytes: 8, access: Read },
        ),
        (
            "global_store_byte v0, v0, s[4:5] offset:-1",
            Cause::Memory { address: DATA - 1, bytes: 1, access: Write },
        ),
        ("s_load_dword s9, s[4:5], 16", Cause::Memory { address: DATA + 16, bytes: 4, access: Read }),
        (
            "s_getpc_b64 s[10:11]; global_store_dword v0, v0, s[10:11]",
            Cause::Memory { address: CODE + 4, bytes: 4, access: Write },
        ),
        ("s_mov_b64 s[10:11], 0; s_setpc_b64 s[10:11]", Cause::Memory { address: 0, bytes: 4, access: Read }),
        ("global_atomic_add v0, v0, s[4:5] offset:2", Cause::Misaligned { address: DATA + 2, bytes: 4 }),
        ("ds_write_b32 v0, v0 offset:4096", Cause::Lds { offset: 4096, bytes: 4, access: Write, size: 4096 }),
        (
            "scratch_load_dword v0, v0, off offset:64",
            Cause::Scratch { offset: 64, bytes: 4, access: Read, size: 64 },
        ),
        ("s_trap 2", Cause::Trap),
    ];
    for (body, cause) in faults {
        assert_eq!(
            Gpu::new("gfx90a", body, &[0; 4]).run().map_err(|fault| fault.cause),
            Err(cause),
            "{body}"
        );
    }
}

#[test]
fn a_tolerated_overrun_reads_zero_and_writes_nothing() {
    // The lanes' offsets are 60 and 64 in the stack, and 4092 and 4096 in LDS. Each loads over a 7.
    for (access, kind, expected) in [
        ("ds_write_b32 v1, v3 offset:4092; v_mov_b32 v4, 4092; ds_read_b32 v2, v4", Overrun::Lds, [5, 5]),
        ("v_mov_b32 v4, 4092; ds_write_b32 v4, v3; ds_read_b32 v2, v1 offset:4092", Overrun::LdsRead, [5, 0]),
        ("ds_add_u32 v1, v3 offset:4092; ds_add_rtn_u32 v2, v1, v3 offset:4092", Overrun::Lds, [5, 0]),
        ("v_mov_b32 v4, 0xf00000; ds_read_b32 v2, v4", Overrun::FarLds, [0, 0]),
        ("v_mov_b32 v4, 0xf00000; ds_write_b32 v4, v3", Overrun::FarLds, [7, 7]),
        ("v_mov_b32 v4, -4; ds_read_b32 v2, v4", Overrun::LdsRead, [0, 0]),
        // The data has two words. Those of an access that lie inside are still moved.
        ("global_load_dword v2, v1, s[4:5] offset:4", Overrun::Global, [9, 0]),
        ("global_load_dwordx2 v[2:3], v1, s[4:5]; v_add_u32 v2, v2, v3", Overrun::Global, [18, 9]),
        ("global_store_dwordx2 v1, v[2:3], s[4:5] offset:4; s_endpgm", Overrun::Global, [9, 7]),
        ("s_load_dwordx2 s[8:9], s[4:5], 4; s_add_u32 s9, s8, s9; v_mov_b32 v2, s9", Overrun::Global, [9, 9]),
        (
            "scratch_store_dword v1, v3, off offset:60; scratch_load_dword v2, v1, off offset:60",
            Overrun::Stack,
            [5, 0],
        ),
    ] {
        let body = format!(
            "v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, 7; v_mov_b32 v3, 5; {access}; global_store_dword v1, v2, s[4:5]"
        );
        let gpu = |tolerated| {
            let mut gpu = Gpu::new("gfx90a", &body, &[9; 2]).grid([2, 1, 1], [2, 1, 1]);
            gpu.launch.tolerated = tolerated;
            gpu
        };
        let mut others =
            vec![Overrun::FarLds, Overrun::LdsRead, Overrun::Lds, Overrun::Stack, Overrun::Global];
        others.retain(|&other| other != kind);
        let fault = gpu(others).run().expect_err(access);

        let mut tolerant = gpu(vec![kind]);
        assert_eq!(tolerant.run(), Ok(Progress::Done), "{access}");
        assert_eq!(tolerant.memory.data(), expected, "{access}");
        assert_eq!(tolerant.dispatch.unwrap().take_tolerated(), [fault], "{access}");
    }
}

#[test]
fn inactive_lanes_touch_nothing() {
    let body = "v_lshlrev_b32 v1, 2, v0; v_cmpx_gt_u32 vcc, 3, v0; global_store_dword v1, v0, s[4:5]";
    assert_eq!(Gpu::new("gfx90a", body, &[9; 4]).finish(), [0, 1, 2, 9]);
}
