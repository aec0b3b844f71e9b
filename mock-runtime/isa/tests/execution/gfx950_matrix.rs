//! gfx950's matrix instructions, which AMD's calculator does not describe.
//!
//! The layouts here are those of AMD's rocjitsu emulator. The `triton` suite confirms the dense ones of 4, 8 and 16 bits.

use crate::gpu::Gpu;

/// A lane's `v0` to `v19`: A, B, a sparse A's indices, and the two scales.
type Lane = [u32; 20];
const B: usize = 8;
const INDICES: usize = 16;
const SCALES: usize = 17;

/// The width of a type, and its bits for 0, 1, 2 and -1.
fn encoding(kind: &str) -> (usize, [u32; 4]) {
    match kind {
        "f16" => (16, [0, 0x3c00, 0x4000, 0xbc00]),
        "bf16" => (16, [0, 0x3f80, 0x4000, 0xbf80]),
        "i8" => (8, [0, 1, 2, 0xff]),
        "fp8" => (8, [0, 0x38, 0x40, 0xb8]),
        "bf8" => (8, [0, 0x3c, 0x40, 0xbc]),
        "fp6" => (6, [0, 0x08, 0x10, 0x28]),
        "bf6" => (6, [0, 0x0c, 0x10, 0x2c]),
        "fp4" => (4, [0, 2, 4, 0xa]),
        _ => panic!("{kind} is no type"),
    }
}

/// A number from 0 to 3.
fn noise(matrix: usize, line: usize, step: usize) -> usize {
    let x = ((matrix << 16 | line << 8 | step) as u32).wrapping_mul(0x9e37_79b1);
    ((x ^ x >> 15).wrapping_mul(0x85eb_ca6b) >> 30) as usize
}

/// Puts a factor into the registers from `first` on, and gives the text for those.
fn place(lanes: &mut [Lane; 64], first: usize, kind: &str, size: usize, depth: usize) -> String {
    let ((bits, codes), groups) = (encoding(kind), 64 / size);
    let run = if bits < 8 { 32 } else { 128 / bits };
    for (line, step) in (0..size).flat_map(|line| (0..depth).map(move |step| (line, step))) {
        let (lane, element) = (step / run % groups * size + line, step / run / groups * run + step % run);
        let placed = u64::from(codes[noise(first, line, step)]) << (element * bits % 32);
        lanes[lane][first + element * bits / 32] |= placed as u32;
        lanes[lane][first + element * bits / 32 + 1] |= (placed >> 32) as u32;
    }
    format!("v[{first}:{}]", first + depth / groups * bits / 32 - 1)
}

/// Checks one entry in each lane, at a register that changes with the lane.
fn check(name: &str, [a, b]: [&str; 2], size: usize, depth: usize, modifiers: &str) {
    let (is_sparse, is_scaled) = (name.contains("smfmac"), name.contains("scale"));
    let mut lanes: [Lane; 64] = std::array::from_fn(|lane| {
        let exponent = |matrix| 126 + noise(matrix, lane, 0) as u32;
        let mut words = [0; 20];
        words[INDICES] = (0..16).map(|at| (noise(INDICES, lane, at) as u32) << (2 * at)).sum();
        (words[SCALES], words[SCALES + 1]) = (exponent(SCALES) << 8, exponent(SCALES + 1) << 16);
        words
    });
    let stored = if is_sparse { depth / 2 } else { depth };
    let factors =
        format!("{}, {}", place(&mut lanes, 0, a, size, stored), place(&mut lanes, B, b, size, depth));
    let results = size * size / 64;
    let rest = match (is_sparse, is_scaled) {
        (true, _) => "v16",
        (_, true) => "0, v17, v18 op_sel:[1,0,0] op_sel_hi:[0,1,0]",
        _ => "0",
    };
    let each = |count, line: fn(usize) -> String| String::from_iter((0..count).step_by(4).map(line));
    let loads =
        each(20, |at| format!("global_load_dwordx4 v[{at}:{}], v31, s[4:5] offset:{};", at + 3, 4 * at));
    let stores =
        each(16, |at| format!("global_store_dwordx4 v31, a[{at}:{}], s[4:5] offset:{};", at + 3, 4 * at));
    let body = format!("{name} a[0:{}], {factors}, {rest} {modifiers}", results - 1);
    let source = format!("v_mul_u32_u24 v31, 80, v0; {loads} {body}; {stores}");
    // One way of running it is enough: `matrix.rs` and the random code compare them.
    let mut gpu = Gpu::new("gfx950", &source, lanes.as_flattened());
    gpu.run().unwrap();

    let value = |matrix, line, step| [0.0, 1.0, 2.0, -1.0][noise(matrix, line, step)];
    for (lane, after) in gpu.memory.data().chunks(20).enumerate() {
        let (element, per_lane) = (lane * 7 / 3 % results, stored * size / 64);
        let (row, column) = (element / 4 * (256 / size) + lane / size * 4 + element % 4, lane % size);
        let term = |step: usize| {
            let second_set = if modifiers.contains("abid:1") { per_lane } else { 0 };
            let index = noise(INDICES, step / per_lane * size + row, second_set + step % per_lane);
            let scale = |matrix, line| 2_f32.powi(noise(matrix, step / 32 * size + line, 0) as i32 - 1);
            let product =
                value(0, row, step) * value(B, column, if is_sparse { step / 2 * 4 + index } else { step });
            if is_scaled { product * scale(SCALES, row) * scale(SCALES + 1, column) } else { product }
        };
        let found = if a == "i8" { after[element] as i32 as f32 } else { f32::from_bits(after[element]) };
        assert_eq!(found, (0..stored).map(term).sum::<f32>(), "`{body}` in lane {lane}");
    }
}

#[test]
fn dense_and_sparse_products_are_twice_as_deep_as_on_gfx942() {
    for size in [16, 32] {
        for (kind, result, depth) in
            [("f16", "f32", 512 / size), ("bf16", "f32", 512 / size), ("i8", "i32", 1024 / size)]
        {
            check(&format!("v_mfma_{result}_{size}x{size}x{depth}_{kind}"), [kind; 2], size, depth, "");
            let name = format!("v_smfmac_{result}_{size}x{size}x{}_{kind}", 2 * depth);
            check(&name, [kind; 2], size, 2 * depth, if kind == "bf16" { "abid:1" } else { "" });
        }
        for [a, b] in [["fp8", "fp8"], ["fp8", "bf8"], ["bf8", "fp8"], ["bf8", "bf8"]] {
            check(
                &format!("v_smfmac_f32_{size}x{size}x{}_{a}_{b}", 2048 / size),
                [a, b],
                size,
                2048 / size,
                "",
            );
        }
    }
}

#[test]
fn factors_of_any_two_small_formats_are_multiplied_with_and_without_scales() {
    const FORMATS: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "fp4"];
    for (a, b, size, scale) in
        [(0, 2, 16, ""), (3, 1, 32, ""), (1, 4, 16, "_scale"), (2, 0, 32, "_scale"), (4, 3, 32, "_scale")]
    {
        let name = format!("v_mfma{scale}_f32_{size}x{size}x{}_f8f6f4", 2048 / size);
        check(&name, [FORMATS[a], FORMATS[b]], size, 2048 / size, &format!("cbsz:{a} blgp:{b}"));
    }
}
