//! Loads and stores take short cuts when their addresses have a pattern. Each gives what going lane by lane does.

use hsalab_isa::{Cause, Progress};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::gpu::{DATA, Gpu};

/// The data holds each lane's offset, then its result, then EXEC, and ends in the array that is accessed.
const RESULTS: usize = 64;
const EXEC: usize = 128;
const ARRAY: usize = 132;
const ARRAY_BYTES: u32 = 1024;

/// Puts a lane's offset in `v1` and its number in `v2`, and gives LDS a copy of the array at its end.
const PROLOGUE: &str = "v_mov_b32 v2, v0; v_lshlrev_b32 v8, 2, v0; global_load_dword v1, v8, s[4:5]
    v_lshlrev_b32 v9, 4, v0; global_load_dwordx4 v[4:7], v9, s[4:5] offset:528; ds_write_b128 v9, v[4:7] offset:3072
    v_add_co_u32 v10, vcc, s4, v1; v_mov_b32 v11, s5; s_load_dwordx2 s[10:11], s[4:5], 0x200; s_mov_b64 exec, s[10:11]";
const EPILOGUE: &str = "s_mov_b64 exec, -1; global_store_dword v8, v2, s[4:5] offset:256";
const LDS_BACK: &str = "s_mov_b64 exec, -1; ds_read_b128 v[4:7], v9 offset:3072; global_store_dwordx4 v9, v[4:7], s[4:5] offset:528";

fn offsets(rng: &mut TestRng) -> [u32; 64] {
    let start = [0, 1, 4, 256, 764, 768, 769, 772, 960, 964][rng.next_u32() as usize % 10];
    let pattern: fn(u32, u32) -> u32 = match rng.next_u32() % 7 {
        0 | 1 => |lane, _| 4 * lane,
        2 => |_, _| 0,
        3 => |lane, _| lane % 16 * 4,
        4 => |lane, _| lane / 16 * 64,
        5 => |lane, _| 252 - 4 * lane,
        _ => |_, random| random % 252,
    };
    let mut offsets = std::array::from_fn(|lane| start + pattern(lane as u32, rng.next_u32()));
    if rng.next_u32().is_multiple_of(3) {
        offsets[rng.next_u32() as usize % 64] = [8, 1020, 1021, 1024, 1 << 31][rng.next_u32() as usize % 5];
    }
    offsets
}

fn active_lanes(rng: &mut TestRng) -> u64 {
    let shift = rng.next_u32() % 64;
    [u64::MAX, u64::MAX, u64::MAX >> shift, u64::MAX << shift, 1 << shift, rng.next_u64(), 0]
        [rng.next_u32() as usize % 7]
}

fn check(access: &str, is_store: bool) {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let (mut faults, cases) = (0, 150);
    for _ in 0..cases {
        let (offsets, exec) = (offsets(&mut rng), active_lanes(&mut rng));
        let array: Vec<_> = (0..ARRAY_BYTES / 4).map(|_| rng.next_u32()).collect();
        let data = [&offsets[..], &[0; 64], &[exec as u32, (exec >> 32) as u32, 0, 0], &array].concat();
        let (end, after) = Gpu::new("gfx90a", &format!("{PROLOGUE}; {access}; {EPILOGUE}"), &data).outcome();

        let active = (0..64).filter(|lane| exec >> lane & 1 == 1);
        if let Some(lane) = active.clone().find(|&lane| offsets[lane] > ARRAY_BYTES - 4) {
            let fault = end.expect_err("a lane is outside");
            assert!(matches!(fault.cause, Cause::Memory { .. } | Cause::Lds { .. }), "{fault}");
            assert_eq!(fault.work_item.map(|(_, lane)| lane as usize), Some(lane), "{offsets:?} {exec:#x}");
            faults += 1;
            continue;
        }
        let mut bytes: Vec<_> = array.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut results: Vec<u32> = (0..64).collect();
        for lane in active {
            let place = bytes[offsets[lane] as usize..].first_chunk_mut().unwrap();
            if is_store {
                *place = results[lane].to_le_bytes();
            } else {
                results[lane] = u32::from_le_bytes(*place);
            }
        }
        let array: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
        assert_eq!(end, Ok(Progress::Done));
        assert_eq!(
            (&after[RESULTS..EXEC], &after[ARRAY..]),
            (&results[..], &array[..]),
            "{offsets:?} {exec:#x}"
        );
    }
    assert!((10..cases * 2 / 3).contains(&faults), "{faults} cases were faults");
}

#[test]
fn a_load_of_any_pattern_gives_each_active_lane_its_word_or_blames_the_first_outside() {
    check("global_load_dword v2, v1, s[4:5] offset:528", false);
    check("flat_load_dword v2, v[10:11] offset:528", false);
    check("ds_read_b32 v2, v1 offset:3072", false);
}

#[test]
fn a_store_of_any_pattern_writes_active_lanes_in_order_or_blames_the_first_outside() {
    check("global_store_dword v[10:11], v2, off offset:528", true);
    check(&format!("ds_write_b32 v1, v2 offset:3072; {LDS_BACK}"), true);
}

/// Loads `bytes` at each lane's offset into `v[12:15]`, and stores those in the neighbouring 16 bytes. A buffer ends
/// with the first half of the array.
fn check_copy(load: &str, store: &str, bytes: usize, end: u32) {
    let source = format!(
        "{PROLOGUE}; s_add_u32 s12, s4, 528; s_mov_b32 s13, s5; s_movk_i32 s14, 0x200; s_mov_b32 s15, 0
         {load}; v_xor_b32 v1, 16, v1; {store}"
    );
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    for _ in 0..20 {
        let (offsets, exec): ([u32; 64], _) =
            (std::array::from_fn(|_| rng.next_u32() % 64 * 16), active_lanes(&mut rng));
        let array: Vec<_> = (0..ARRAY_BYTES / 4).map(|_| rng.next_u32()).collect();
        let data = [&offsets[..], &[0; 64], &[exec as u32, (exec >> 32) as u32, 0, 0], &array].concat();
        let before: Vec<_> = array.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut expected = before.clone();
        for offset in (0..64)
            .filter(|lane| exec >> lane & 1 == 1)
            .map(|lane| offsets[lane])
            .filter(|&offset| offset < end)
        {
            expected[offset as usize ^ 16..][..bytes].copy_from_slice(&before[offset as usize..][..bytes]);
        }
        let after = Gpu::new("gfx90a", &source, &data).finish();
        assert_eq!(
            Vec::from_iter(after[ARRAY..].iter().flat_map(|word| word.to_le_bytes())),
            expected,
            "{load} {exec:#x}"
        );
    }
}

#[test]
fn transfers_of_every_width_move_each_active_lanes_bytes_that_are_inside() {
    for (load, store, registers, bytes) in [
        ("sbyte", "byte", "v12", 1),
        ("short_d16_hi", "short_d16_hi", "v12", 2),
        ("dword", "dword", "v12", 4),
        ("dwordx2", "dwordx2", "v[12:13]", 8),
        ("dwordx3", "dwordx3", "v[12:14]", 12),
        ("dwordx4", "dwordx4", "v[12:15]", 16),
    ] {
        let global =
            [format!("global_load_{load} {registers}, v1"), format!("global_store_{store} v1, {registers}")];
        let [from, to] = global.map(|start| format!("{start}, s[4:5] offset:528"));
        check_copy(&from, &to, bytes, ARRAY_BYTES);
        let [from, to] = [("load", load), ("store", store)]
            .map(|(kind, width)| format!("buffer_{kind}_{width} {registers}, v1, s[12:15], 0 offen"));
        check_copy(&from, &to, bytes, ARRAY_BYTES / 2);
    }
}

#[test]
fn lanes_that_share_an_address_do_their_atomic_operations_in_order() {
    type Combine = fn(u32, u32) -> u32;
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let add_floats: Combine = |old, lane| (f32::from_bits(old) + f32::from_bits(lane)).to_bits();
    for (global, lds, combine) in [
        ("add", "add_rtn_u32", u32::wrapping_add as Combine),
        ("add_f32", "add_rtn_f32", add_floats),
        ("swap", "wrxchg_rtn_b32", |_, lane| lane),
    ] {
        for access in [
            format!("global_atomic_{global} v2, v1, v2, s[4:5] offset:528 glc"),
            format!("ds_{lds} v2, v1, v2 offset:3072; {LDS_BACK}"),
        ] {
            for places in [1, 2, 3, 64] {
                let (offsets, exec): ([u32; 64], _) =
                    (std::array::from_fn(|_| rng.next_u32() % places * 4), active_lanes(&mut rng));
                let (mut array, mut olds) = (vec![1000; ARRAY_BYTES as usize / 4], Vec::from_iter(0..64));
                let data =
                    [&offsets[..], &[0; 64], &[exec as u32, (exec >> 32) as u32, 0, 0], &array].concat();
                for lane in (0..64).filter(|lane| exec >> lane & 1 == 1) {
                    let word = &mut array[offsets[lane] as usize / 4];
                    (olds[lane], *word) = (*word, combine(*word, lane as u32));
                }
                let after = Gpu::new("gfx90a", &format!("{PROLOGUE}; {access}; {EPILOGUE}"), &data).finish();
                assert_eq!(
                    (&after[RESULTS..EXEC], &after[ARRAY..]),
                    (&olds[..], &array[..]),
                    "{access} {exec:#x}"
                );
            }
        }
    }
}

#[test]
fn a_lane_that_is_four_gigabytes_off_is_a_fault() {
    let second_lane = "v_cmp_eq_u32 vcc, 1, v0; v_lshlrev_b32 v10, 2, v0; v_mov_b32 v11, s5";
    for (source, address) in [
        // Its high word differs.
        ("v_addc_co_u32 v11, vcc, 0, v11, vcc; global_load_dword v2, v[10:11], off", DATA + (1 << 32) + 4),
        // Its low word is just before the others', if that wraps.
        (
            "v_cndmask_b32 v10, v10, -4, vcc; global_load_dword v2, v[10:11], off offset:8",
            DATA + (1 << 32) + 4,
        ),
    ] {
        let (end, _) = Gpu::new("gfx90a", &format!("{second_lane}; {source}"), &[0; 128]).outcome();
        assert!(matches!(end.unwrap_err().cause, Cause::Memory { address: found, .. } if found == address));
    }
}
