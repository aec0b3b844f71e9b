//! Translated code does what the steps do. Every other test also runs translated; these aim at its short cuts.

use std::collections::BTreeSet;

use hsalab_isa::{Cause, Program, Progress, Target};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::assembler::assemble;
use crate::edge_values::{F32, Kind, U64};
use crate::gpu::{FLUSH_SINGLES, Gpu};

/// Values for `v0` to `v7`, then for `s0` to `s7`, VCC and EXEC. The results replace them, with SCC after those.
const PROLOGUE: &str =
    "s_mov_b64 s[40:41], s[4:5]; v_lshlrev_b32 v20, 5, v0; global_load_dwordx4 v[0:3], v20, s[40:41]
    global_load_dwordx4 v[4:7], v20, s[40:41] offset:16; s_load_dwordx8 s[0:7], s[40:41], 0x800
    s_load_dwordx2 vcc, s[40:41], 0x820; s_load_dwordx2 s[42:43], s[40:41], 0x828; s_mov_b64 exec, s[42:43]
    s_branch @start; start:";
const EPILOGUE: &str = "s_branch @end; end:; s_mov_b64 s[44:45], vcc; s_mov_b64 s[46:47], exec; s_cselect_b32 s48, 1, 0
    s_mov_b64 exec, -1; global_store_dwordx4 v20, v[0:3], s[40:41]; global_store_dwordx4 v20, v[4:7], s[40:41] offset:16
    s_store_dwordx4 s[0:3], s[40:41], 0x800; s_store_dwordx4 s[4:7], s[40:41], 0x810
    s_store_dwordx4 s[44:47], s[40:41], 0x820; s_store_dword s48, s[40:41], 0x830; s_endpgm";

/// The starts of the mnemonics that may have code of their own.
const TRANSLATED: &str = "s_mov s_add s_sub s_mul s_and s_or_ s_xor_b s_lsh s_ashr s_min s_max s_cselect s_cmp v_mov v_cndmask
    v_not v_and v_or v_xor v_bf v_lsh v_ashrrev_i32 v_add v_sub v_min_ v_max_ v_mul v_mad_u v_fma v_rndne_f32 v_floor_f32 v_trunc_f32
    v_cvt_f32_ v_cvt_f16_f32 v_rcp v_div_ v_cmp_ v_cmpx_lt_u32 v_pk_add_f v_pk_mul_f v_pk_fma_f v_pk_min_f v_pk_max_f v_pk_mov";

struct Generator {
    rng: TestRng,
    program: Program,
    starts: Vec<&'static str>,
    names: BTreeSet<&'static str>,
}

impl Generator {
    fn pick(&mut self, choices: &[u32]) -> u32 {
        choices[self.rng.next_u32() as usize % choices.len()]
    }

    /// An even register, VCC or EXEC.
    fn scalar(&mut self) -> u32 {
        self.pick(&[0, 0, 2, 2, 4, 4, 6, 6, 106, 106, 106, 126])
    }

    fn scalar_source(&mut self) -> u32 {
        let (register, any) = (self.scalar(), self.rng.next_u32());
        self.pick(&[register, register, register, any % 8, 128 + any % 81, 240 + any % 14])
    }

    fn source(&mut self) -> u32 {
        if self.rng.next_u32().is_multiple_of(3) {
            self.scalar_source()
        } else {
            256 + self.rng.next_u32() % 8
        }
    }

    /// One instruction or a 64-bit addition, on few registers.
    fn words(&mut self) -> [u32; 2] {
        let [any, more] = [self.rng.next_u32(), self.rng.next_u32()];
        let (rare, to, second) = (any & more & self.rng.next_u32(), more % 8, more / 8 % 8);
        let sources = self.source() | self.source() << 9 | self.source() << 18;
        match self.rng.next_u32() % 12 {
            0 => [
                2 << 30
                    | any & 0x3f << 23
                    | self.scalar() << 16
                    | self.scalar_source() << 8
                    | self.scalar_source(),
                more,
            ],
            1 => [0xb << 28 | any & 0x0f80_ffff | self.scalar() << 16, more],
            2 => [0x17d << 23 | self.scalar() << 16 | any & 0x3f00 | self.scalar_source(), more],
            3 => [0x17e << 23 | any & 0x1f << 16 | self.scalar_source() << 8 | self.scalar_source(), more],
            4 => [any & 0x3f << 25 | to << 17 | second << 9 | self.source(), more],
            5 => [any & 0x3f << 25 | to << 17 | second << 9 | 249, more & 0x3f3f_1f07],
            6 => [0x3f << 25 | to << 17 | any & 0x7f << 9 | self.source(), more],
            7 => [
                25 << 25 | to << 17 | second << 9 | self.source(),
                28 << 25 | (any % 8) << 17 | (any / 8 % 8) << 9 | sources & 0x1ff,
            ],
            8 => {
                [0x1a7 << 23 | any & 0x3f_7800 | rare & 0x700 | to, sources | more & 3 << 27 | rare & 7 << 29]
            }
            9 => [0x34 << 26 | any & 0x3ff << 16 | self.scalar() << 8 | to, sources],
            _ => [0x34 << 26 | any & 0x3ff << 16 | rare & 0x5f00 | to, sources | rare & 7 << 29],
        }
    }

    fn push_instruction(&mut self, code: &mut Vec<u32>) {
        loop {
            let words = self.words();
            let Some((name, size)) = self.program.identify(&words) else { continue };
            let is_pair = words[0] >> 25 == 25
                && size == 4
                && self.program.identify(&words[1..]) == Some(("v_addc_co_u32", 4));
            // Comparisons are most of all opcodes.
            let is_left_out = name.starts_with("v_cmp_")
                && !(name.ends_with("32") && self.rng.next_u32().is_multiple_of(4));
            if !is_left_out && self.starts.iter().any(|start| name.starts_with(start)) {
                self.names.insert(name);
                return code.extend(&words[..if is_pair { 2 } else { size as usize / 4 }]);
            }
        }
    }

    /// In some cases every word is a moderate number in single precision, and two in half, so that none takes a detour.
    fn data(&mut self, edges: &[u64]) -> Vec<u32> {
        let kind = self.rng.next_u32() % 4;
        let mut data = Vec::from_iter((0..525).map(|_| match (kind, self.rng.next_u32()) {
            (0, any) => (edges[any as usize % edges.len()] >> (any >> 31 << 5)) as u32,
            (1, any) => any,
            (_, any) => any & 0x83ff_87ff ^ 0x3c00_3800 ^ ((any >> 11 & 1) * 0x7c00_0000),
        }));
        match self.rng.next_u32() % 6 {
            0..3 => data[522..524].fill(u32::MAX),
            3 => (data[522], data[523]) = (data[522] >> self.pick(&[0, 15, 16]), 0),
            _ => {}
        }
        // With no bit in VCC, a division is not scaled.
        data[520..522].iter_mut().for_each(|vcc| *vcc *= u32::from(kind != 3));
        data
    }
}

#[test]
fn random_arithmetic_leaves_every_register_as_the_steps_do() {
    let program = Program::new(Target::from_name("amdgcn-amd-amdhsa--gfx942").unwrap()).unwrap();
    let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let (mut generator, edges) = (
        Generator { rng, program, starts: TRANSLATED.split_whitespace().collect(), names: BTreeSet::new() },
        [U64::edges(), F32::edges()].concat(),
    );
    let [prologue, epilogue] = [PROLOGUE, EPILOGUE].map(|source| assemble("gfx942", source));
    for case in 0..if cfg!(debug_assertions) { 600 } else { 60_000 } {
        let mut code = Vec::new();
        (0..[1, 2, 4, 12][case % 4]).for_each(|_| generator.push_instruction(&mut code));
        let mut gpu =
            Gpu::with_code("gfx942", &[&prologue[..], &code, &epilogue].concat(), &generator.data(&edges));
        if case % 50 == 0 {
            gpu = gpu.mode(FLUSH_SINGLES);
        }
        // Only a failure shows it.
        eprintln!("{code:08x?}");
        assert_eq!(gpu.outcome().0, Ok(Progress::Done));
    }
    assert!(generator.names.len() > 200, "only {} instructions were tried", generator.names.len());
}

#[test]
fn a_load_that_was_translated_for_one_pattern_serves_every_other_and_finds_the_lane_outside() {
    const ARRAY_BYTES: u32 = 1024;
    let patterns: [fn(u32) -> u32; 5] = [
        |lane| 4 * lane,
        |lane| lane % 16 * 4,
        |lane| lane / 16 * 84,
        |lane| lane % 16 * 4 + lane / 16 * 64 % 192,
        |lane| lane * 36 % 256,
    ];
    // Each workgroup replaces its offsets by the array's words there. The array follows them, and LDS has a copy.
    let start = "v_lshlrev_b32 v9, 4, v0; s_add_u32 s10, s4, 0x1000; s_addc_u32 s11, s5, 0; global_load_dwordx4 v[4:7], v9, s[10:11]
        ds_write_b128 v9, v[4:7] offset:3072; v_lshl_add_u32 v8, s6, 6, v0; v_lshlrev_b32 v8, 2, v8; global_load_dword v1, v8, s[4:5]";
    for load in [
        "global_load_dword v1, v1, s[10:11]",
        "v_mov_b32 v2, s11; v_add_co_u32 v0, vcc, s10, v1; v_addc_co_u32 v1, vcc, 0, v2, vcc; global_load_dword v1, v[0:1], off",
        "ds_read_b32 v1, v1 offset:3072",
    ] {
        for first in patterns {
            let mut offsets = Vec::from_iter((0..64).map(first));
            for workgroup in 1..15 {
                let pattern = [first, patterns[workgroup as usize % 5]][workgroup as usize % 2];
                offsets.extend(
                    (0..64).map(|lane| pattern(lane) + 4 * workgroup + 4 * u32::from(lane == 7 * workgroup)),
                );
            }
            let end = (0..64).map(first).max().unwrap();
            offsets.extend((0..64).map(|lane| first(lane) + ARRAY_BYTES - end));
            let data =
                [&offsets[..], &Vec::from_iter((0..ARRAY_BYTES).step_by(4).map(|offset| !offset))].concat();
            let source = format!("{start}; {load}; global_store_dword v8, v1, s[4:5]");
            let (fault, after) =
                Gpu::new("gfx90a", &source, &data).grid([16 * 64, 1, 1], [64, 1, 1]).outcome();

            assert_eq!(
                after[..15 * 64],
                Vec::from_iter(offsets[..15 * 64].iter().map(|offset| !offset)),
                "{load}"
            );
            let (fault, lane) = (fault.unwrap_err(), (0..64).find(|&lane| first(lane) == end));
            assert!(matches!(fault.cause, Cause::Memory { .. } | Cause::Lds { .. }), "{fault}");
            assert_eq!((fault.workgroup, fault.work_item.map(|it| it.1)), (Some([15, 0, 0]), lane), "{load}");
        }
    }
}
