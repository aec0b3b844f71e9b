//! Translated code computes indices and addresses once for all lanes, and checks an address register once for several accesses.

use hsalab_isa::Progress;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::gpu::Gpu;

const WORKGROUPS: usize = 4;
/// The words of one workgroup: `v0` to `v7` of each lane, `s0` to `s3`, EXEC, VCC, and then some to load and store.
const WORDS: usize = 1024;

/// `v8` is an offset in LDS and in the words at `s[42:43]`, and `v[10:11]` points to those.
const PROLOGUE: &str = "s_lshl_b32 s6, s6, 12; s_add_u32 s40, s4, s6; s_addc_u32 s41, s5, 0; s_add_u32 s42, s40, 0x900
    s_addc_u32 s43, s41, 0; v_mov_b32 v9, v0; v_lshlrev_b32 v8, 2, v0; v_lshlrev_b32 v20, 5, v0; v_mov_b32 v11, 0
    v_mov_b32 v10, v8; v_lshl_add_u64 v[10:11], v[10:11], 0, s[42:43]; global_load_dwordx4 v[0:3], v20, s[40:41]
    global_load_dwordx4 v[4:7], v20, s[40:41] offset:16; s_load_dwordx4 s[0:3], s[40:41], 0x800; s_mov_b64 vcc, 0
    s_load_dwordx2 s[44:45], s[40:41], 0x810; s_mov_b64 exec, s[44:45]; s_branch @start; start:";
const EPILOGUE: &str = "s_branch @end; end:; s_mov_b64 exec, -1; s_store_dwordx2 vcc, s[40:41], 0x818
    global_store_dwordx4 v20, v[0:3], s[40:41]; global_store_dwordx4 v20, v[4:7], s[40:41] offset:16";

const CHOICES: &[&str] = &[
    "v_mov_b32 v3, s1",
    "v_mov_b32 v1, 0",
    "v_mov_b32 v4, v0",
    "v_add_u32 v0, s0, v0",
    "v_add_u32 v2, v0, v4",
    "v_add_u32 v6, -16, v6",
    "v_lshlrev_b32 v4, 1, v2",
    "v_lshl_add_u32 v2, s2, 8, v0",
    "v_lshl_add_u32 v5, v3, 31, 7",
    "v_ashrrev_i32 v1, 31, v0",
    "v_ashrrev_i32 v3, 31, v3",
    "v_lshlrev_b64 v[0:1], 2, v[0:1]",
    "v_lshlrev_b64 v[4:5], 1, v[2:3]",
    "v_lshlrev_b64 v[6:7], 35, s[0:1]",
    "v_lshlrev_b64 v[2:3], 63, v[6:7]",
    "v_lshl_add_u64 v[2:3], v[0:1], 2, s[2:3]",
    "v_lshl_add_u64 v[6:7], v[4:5], 0, v[0:1]",
    "v_add_co_u32 v2, vcc, s0, v0; v_addc_co_u32 v3, vcc, v3, v1, vcc",
    "v_add_co_u32 v4, vcc, -4, v4; v_addc_co_u32 v5, vcc, -1, v5, vcc",
    "v_add_co_u32 v0, vcc, v6, v2; v_addc_co_u32 v0, vcc, v7, v3, vcc",
    "s_add_u32 s1, s1, s0",
    // These need the lanes: as steps, as code, or in a detour.
    "v_bfrev_b32 v6, v2",
    "v_xor_b32 v7, v2, v3",
    "v_cndmask_b32 v4, v4, v1, vcc",
    "v_add_f32 v3, v3, v0",
    "v_cmp_gt_u32 vcc, v3, v2",
    "v_mov_b32 v12, s0; v_mov_b32 v13, s1; v_mov_b32 v14, s2; v_mov_b32 v15, s3; v_mov_b32 v16, v0; v_mov_b32 v17, 5",
    "v_add3_u32 v7, v12, v14, v16",
    // Accesses, and changes to their addresses.
    "v_lshlrev_b32 v8, 2, v9",
    "v_add_u32 v8, 4, v8",
    "v_xor_b32 v8, 4, v8",
    "v_mov_b32 v10, v8; v_mov_b32 v11, 0; v_lshl_add_u64 v[10:11], v[10:11], 0, s[42:43]",
    "v_add_co_u32 v10, vcc, 8, v10; v_addc_co_u32 v11, vcc, 0, v11, vcc",
    "ds_write_b32 v8, v2",
    "ds_write_b32 v8, v3 offset:16",
    "ds_read2_b32 v[6:7], v8 offset1:4",
    "ds_read_b32 v8, v8 offset:2048",
    "global_store_dword v8, v0, s[42:43]",
    "global_store_dword v[10:11], v4, off offset:4",
    "global_load_dword v5, v[10:11], off",
    "global_load_dword v1, v8, s[42:43] offset:-4",
    "v_mov_b32 v0, v10; v_mov_b32 v1, v11; global_load_dword v0, v[0:1], off",
];

fn pick<T: Copy>(rng: &mut TestRng, choices: &[T]) -> T {
    choices[rng.next_u32() as usize % choices.len()]
}

/// The first workgroup has the code translated. In the others, a lane may break the stride that the code expects.
fn data(rng: &mut TestRng) -> Vec<u32> {
    // From most of these, the lanes reach a change of sign or a carry.
    const FIRST_WORDS: [u32; 10] =
        [0, 0, 77, 0x1234, 0x3fff_ffe0, 0x7fff_ffc0, 0x7fff_ffc1, 0x8000_0000, 0xffff_ff00, 0xffff_ffe0];
    let mut data = Vec::from_iter((0..WORKGROUPS * WORDS).map(|word| word as u32 * 77));
    let strides: [u32; 8] = std::array::from_fn(|register| match register % 2 {
        0 => pick(rng, &[0, 1, 1, 1, 2, 4, 4, 16, 3]),
        _ => pick(rng, &[0, 0, 0, 0, 0, 1]),
    });
    let usual_exec = pick(rng, &[u64::MAX, u64::MAX, u64::MAX, 0xff, 0x1_ffff]);
    for (workgroup, words) in data.chunks_mut(WORDS).enumerate() {
        for (register, stride) in strides.into_iter().enumerate() {
            let first = pick(rng, &FIRST_WORDS);
            (0..64).for_each(|lane| words[8 * lane + register] = first.wrapping_add(lane as u32 * stride));
        }
        words[512..516].fill_with(|| pick(rng, &FIRST_WORDS));
        let mut exec = usual_exec;
        if workgroup > 1 {
            words[rng.next_u32() as usize % 512] ^= 1;
            exec = pick(rng, &[exec, exec, exec, exec << 1, exec << 9 | 1, 0]);
        }
        (words[516], words[517]) = (exec as u32, (exec >> 32) as u32);
    }
    data
}

#[test]
fn random_address_arithmetic_and_accesses_do_what_the_steps_do() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for _ in 0..if cfg!(debug_assertions) { 150 } else { 20_000 } {
        let body = Vec::from_iter((0..14).map(|_| pick(&mut rng, CHOICES))).join("; ");
        let gpu = Gpu::new("gfx942", &format!("{PROLOGUE}; {body}; {EPILOGUE}"), &data(&mut rng));
        // Only a failure shows it.
        eprintln!("{body}");
        assert_eq!(gpu.grid([64 * WORKGROUPS as u32, 1, 1], [64, 1, 1]).outcome().0, Ok(Progress::Done));
    }
}

#[test]
fn addresses_whose_low_word_wraps_between_two_lanes_are_consecutive_all_the_same() {
    // The data starts where the low word is 0, and each workgroup's pointer starts further before that.
    let body = "s_lshl_b32 s9, s6, 6; s_sub_u32 s10, s4, s9; s_subb_u32 s11, s5, 0; s_branch @start; start:
        v_mov_b32 v1, 0; v_lshlrev_b64 v[2:3], 2, v[0:1]; v_mov_b32 v1, s11; v_add_co_u32 v2, vcc, s10, v2
        v_addc_co_u32 v3, vcc, v1, v3, vcc; global_load_dword v1, v[2:3], off offset:256
        v_lshl_add_u32 v0, s6, 6, v0; v_lshlrev_b32 v0, 2, v0; global_store_dword v0, v1, s[4:5] offset:512";
    let data =
        Gpu::new("gfx90a", body, &Vec::from_iter(0..128 + 5 * 64)).grid([5 * 64, 1, 1], [64, 1, 1]).finish();
    assert_eq!(
        data[128..],
        Vec::from_iter((0..5).flat_map(|workgroup| (64..128).map(move |word| word - 16 * workgroup)))
    );
}

#[test]
fn an_offset_that_wraps_between_two_lanes_leads_back_to_its_base() {
    // The base lies nearly 4 GiB before the data. In the second workgroup, lane 32 has the offset 0.
    let body =
        "s_sub_u32 s10, s4, 0xffffff00; s_subb_u32 s11, s5, 0; s_lshl_b32 s9, s6, 7; s_sub_u32 s9, s9, 0x100
        v_lshl_add_u32 v1, v0, 2, s9; v_lshlrev_b64 v[2:3], 0, s[10:11]; global_load_dword v1, v1, s[10:11]";
    let fault = Gpu::new("gfx90a", body, &[0; 128]).grid([128, 1, 1], [64, 1, 1]).outcome().0.unwrap_err();
    assert_eq!((fault.workgroup, fault.work_item.map(|it| it.1)), (Some([1, 0, 0]), Some(32)));
}
