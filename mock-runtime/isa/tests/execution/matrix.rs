//! Matrix instructions. `tests/fixtures/matrix-digests` says where the expected layouts come from.

use half::{bf16, f16};

use crate::gpu::Gpu;

/// A lane's registers: A from `v0`, B from `v4`, a sparse A's indices in `v8`, and C and D from `a0`.
#[derive(Clone, Copy, Default)]
struct Lane {
    a: [u32; 4],
    b: [u32; 4],
    indices: [u32; 4],
    c: [u32; 32],
}

/// Each lane's `a0` to `a31` after `body`.
fn run(processor: &str, body: &str, lanes: [Lane; 64]) -> Vec<[u32; 32]> {
    let each = |line: fn(String, usize) -> String| {
        String::from_iter((0..8).map(|at| line(format!("a[{}:{}]", 4 * at, 4 * at + 3), 48 + 16 * at)))
    };
    let load =
        each(|registers, offset| format!("global_load_dwordx4 {registers}, v31, s[4:5] offset:{offset};"));
    let store =
        each(|registers, offset| format!("global_store_dwordx4 v31, {registers}, s[4:5] offset:{offset};"));
    let source = format!(
        "v_mul_u32_u24 v31, 176, v0; global_load_dwordx4 v[0:3], v31, s[4:5]
         global_load_dwordx4 v[4:7], v31, s[4:5] offset:16; global_load_dword v8, v31, s[4:5] offset:32
         {load} {body}; s_mov_b64 exec, -1; {store}"
    );
    let data = lanes.map(|lane| [&lane.a[..], &lane.b, &lane.indices, &lane.c].concat()).concat();
    let after = Gpu::new(processor, &source, &data).finish();
    after.chunks(44).map(|lane| *lane.last_chunk().unwrap()).collect()
}

fn noise(operand: u32, lane: usize, element: usize) -> u32 {
    let x = (operand << 16 | (lane << 8 | element) as u32).wrapping_mul(0x9e37_79b1);
    (x ^ x >> 15).wrapping_mul(0x85eb_ca6b)
}

/// The width of a type, and its bits for an integer from -4 to 4.
fn encode(kind: &str, value: i32) -> (usize, u64) {
    let eight_bits = |sizes: [u64; 5]| sizes[value.unsigned_abs() as usize] | u64::from(value < 0) << 7;
    match kind {
        "f64" => (64, f64::from(value).to_bits()),
        "f32" | "xf32" => (32, (value as f32).to_bits().into()),
        "i32" => (32, (value as u32).into()),
        "f16" => (16, f16::from_f32(value as f32).to_bits().into()),
        "bf16" => (16, bf16::from_f32(value as f32).to_bits().into()),
        "i8" => (8, (value as u8).into()),
        "fp8" => (8, eight_bits([0, 0x40, 0x48, 0x4c, 0x50])),
        "bf8" => (8, eight_bits([0, 0x40, 0x44, 0x46, 0x48])),
        _ => panic!("{kind} is no type"),
    }
}

fn filled<const N: usize>(kind: &str, operand: u32, lane: usize) -> [u32; N] {
    let width = encode(kind, 0).0;
    let bytes = Vec::from_iter((0..32 * N / width).flat_map(|element| {
        let value = (noise(operand, lane, element) >> 8) as i32 % 9 - 4;
        encode(kind, value).1.to_le_bytes().into_iter().take(width / 8)
    }));
    std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
}

fn registers(bank: char, first: usize, bits: usize) -> String {
    if bits == 32 { format!("{bank}{first}") } else { format!("{bank}[{first}:{}]", first + bits / 32 - 1) }
}

#[test]
fn every_instruction_finds_its_entries_where_amds_calculator_puts_them() {
    for line in include_str!("../fixtures/matrix-digests.txt").lines() {
        let [processor, expected, blocks, name, modifiers @ ..] = &Vec::from_iter(line.split(' '))[..] else {
            panic!("{line}")
        };
        // A mnemonic has the result's type, the shape, and the types of A and B.
        let [_, kind, result, rest] = Vec::from_iter(name.splitn(4, '_'))[..] else { panic!("{line}") };
        let mut numbers = rest.split(|c: char| !c.is_ascii_digit()).map(|digits| digits.parse::<usize>());
        let (size, depth) = (numbers.next().unwrap().unwrap(), numbers.nth(1).unwrap().unwrap());
        let types = Vec::from_iter(rest.split('_').filter_map(|word| {
            let known = ["f64", "xf32", "f32", "bf16", "f16", "i8", "fp8", "bf8"];
            known.into_iter().find(|known| word.ends_with(known))
        }));
        let (a, b, is_sparse) = (types[0], types[types.len() - 1], kind == "smfmac");
        let rows = size * blocks.parse::<usize>().unwrap();
        let (factor_bits, results) = (rows * depth / 64 * encode(a, 0).0, rows * size / 64);

        let d = registers('a', 0, results * encode(result, 0).0);
        let (a_bits, third) = if is_sparse { (factor_bits / 2, "v8") } else { (factor_bits, &*d) };
        let factors = format!("{}, {}", registers('v', 0, a_bits), registers('v', 4, factor_bits));
        let lanes = std::array::from_fn(|lane| Lane {
            a: filled(a, 0, lane),
            b: filled(b, 1, lane),
            c: filled(result, 2, lane),
            indices: [noise(3, lane, 0); 4],
        });
        let after = run(processor, &format!("{name} {d}, {factors}, {third} {}", modifiers.join(" ")), lanes);

        let entries = after.iter().flat_map(|words| {
            (0..results).map(move |at| match result {
                "f64" => f64::from_bits(u64::from(words[2 * at + 1]) << 32 | u64::from(words[2 * at])) as i32,
                "f32" => f32::from_bits(words[at]) as i32,
                _ => words[at] as i32,
            })
        });
        let digest = entries.fold(0_u32, |sum, entry| sum.wrapping_mul(1_000_003).wrapping_add_signed(entry));
        assert_eq!(format!("{digest:08x}"), *expected, "{line}");
    }
}

/// The first word of D, if every lane has these first words of A, B and C, and zeros after them.
fn uniform(processor: &str, body: &str, [a, b, c]: [u32; 3]) -> u32 {
    let mut lane = Lane::default();
    (lane.a[0], lane.b[0], lane.c[0]) = (a, b, c);
    run(processor, body, [lane; 64])[0][0]
}

const ONE: u32 = 1_f32.to_bits();
const NAN: u32 = 0xffc0_0000;
const SINGLES: &str = "v_mfma_f32_4x4x1f32 a[0:3], v0, v4, a[0:3]";
const HALVES: &str = "v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[4:5], a[0:3]";

#[test]
fn operands_may_be_in_either_bank_and_c_may_be_a_constant() {
    let [two, three, five] = [2_f32, 3.0, 5.0].map(f32::to_bits);
    for (body, expected) in [
        ("v_mfma_f32_4x4x1f32 a[0:3], v0, v4, 0.5", 6.5_f32),
        ("v_mfma_f32_4x4x1f32 a[0:3], a0, v4, 0", 15.0),
        ("v_mfma_f32_4x4x1f32 a[0:3], v0, a0, a[0:3]", 15.0),
        ("v_mfma_f32_4x4x1f32 v[0:3], v0, v4, v[4:7]; v_accvgpr_write_b32 a0, v0", 9.0),
        ("s_mov_b64 exec, 0; v_mfma_f32_4x4x1f32 a[0:3], v0, v4, a[0:3]", 11.0),
    ] {
        assert_eq!(f32::from_bits(uniform("gfx90a", body, [two, three, five])), expected, "{body}");
    }
    let doubles = run("gfx90a", "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[4:5], -2.0", [Lane::default(); 64]);
    assert_eq!(doubles[63][..3], [0, ((-2_f64).to_bits() >> 32) as u32, 0]);
}

#[test]
fn a_product_is_not_rounded_and_xf32_drops_the_low_bits_of_its_factors() {
    let (near_one, square) = (1.0 + f32::EPSILON, 1.0 + 2.0 * f32::EPSILON);
    let fused = uniform("gfx90a", SINGLES, [near_one, near_one, -square].map(f32::to_bits));
    assert_eq!(f32::from_bits(fused), f32::EPSILON * f32::EPSILON);
    let xf32 = "v_mfma_f32_32x32x4_xf32 a[0:15], v[0:1], v[4:5], 0";
    assert_eq!(f32::from_bits(uniform("gfx942", xf32, [ONE | 0x3fff, ONE, 0])), 2.0 + 2.0 / 1024.0);
}

#[test]
fn sums_of_integers_are_exact_and_wrap() {
    let body = "v_mfma_i32_16x16x32_i8 a[0:3], v[0:1], v[4:5], a[0:3]";
    let most = i32::MAX as u32;
    assert_eq!(uniform("gfx942", body, [0x8080_8080, 0x8080_8080, most]), most + 16 * 128 * 128);
    assert_eq!(uniform("gfx942", body, [0x8080_8080, 0x7f7f_7f7f, 1]) as i32, 1 - 16 * 128 * 127);
}

/// MIOpen's manual describes this under "MI200 matrix fused multiply-add (MFMA) behavior specifics".
#[test]
fn only_gfx90a_flushes_denormals_in_16_bit_products() {
    let on_gfx942 = "v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[4:5], a[0:3]";
    for (values, kept) in [([1, 0x3c00, 0], f16::from_bits(1).to_f32().to_bits()), ([0, 0, 1], 1)] {
        assert_eq!(uniform("gfx90a", HALVES, values), 0);
        assert_eq!(uniform("gfx942", on_gfx942, values), kept);
    }
    assert_eq!(uniform("gfx90a", SINGLES, [1, ONE, 0]), 1);
}

#[test]
fn infinities_and_nans_pass_through() {
    assert_eq!(uniform("gfx90a", HALVES, [0xfc00, 0x3c00, 0]), f32::NEG_INFINITY.to_bits());
    assert_eq!(uniform("gfx90a", HALVES, [0x7bff, 0x3c00, 0]), 65504_f32.to_bits());
    assert_eq!(uniform("gfx90a", HALVES, [0x7c00, 0, 0]), NAN);
    assert_eq!(uniform("gfx90a", HALVES, [0x7c01, 0x3c00, 0]), NAN);
    assert_eq!(uniform("gfx90a", SINGLES, [ONE, 0x7fc1_2345, 0x7fc5_4321]), NAN);
    // The indices are all 0, so B's second row takes no part.
    let sparse = "v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[4:7], v8";
    assert_eq!(uniform("gfx942", sparse, [0x3c00, 0x7e00_3c00, 0]), 4_f32.to_bits());
}

#[test]
fn eight_bit_floats_have_their_whole_range() {
    for (format, least, largest) in [("fp8", 1.0 / 1024.0, 240_f32), ("bf8", 1.0 / 131_072.0, 57344.0)] {
        let body = format!("v_mfma_f32_32x32x16_{format}_fp8 a[0:15], v[0:1], v[4:5], 0");
        let twice = |bits| uniform("gfx942", &body, [bits, 0x40, 0]);
        assert_eq!([1, 0xff, 0x80].map(twice), [f32::to_bits(2.0 * least), (-2.0 * largest).to_bits(), NAN]);
    }
}
