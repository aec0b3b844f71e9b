//! Whatever words a kernel is made of, it ends or faults, stays inside its device, and does the same with any of the
//! host's vector instructions, and with an observer.

use std::collections::BTreeSet;

use hsalab_isa::{Program, Progress, Target};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::assembler::assemble;
use crate::edge_values::{F32, F64, Kind, U64};
use crate::gpu::{Gpu, PROCESSORS};
use crate::observer::Recorder;

/// The top bits of each encoding, and how many they are.
const ENCODINGS: [(u32, u32); 13] = [
    (0, 1),
    (0x3e, 7),
    (0x3f, 7),
    (2, 2),
    (0xb, 4),
    (0x17d, 9),
    (0x17e, 9),
    (0x17f, 9),
    (0x30, 6),
    (0x34, 6),
    (0x36, 6),
    (0x37, 6),
    (0x38, 6),
];

/// Edge values in the first vector registers, and an address inside the data in the first scalar ones.
const PROLOGUE: &str = "v_lshlrev_b32 v8, 5, v0; global_load_dwordx4 v[0:3], v8, s[4:5]
                        global_load_dwordx4 v[4:7], v8, s[4:5] offset:16; s_mov_b64 s[0:1], s[4:5]";

const EPILOGUE: &str = "s_mov_b64 exec, -1; v_mov_b32 v7, vcc_lo; global_store_dwordx4 v8, v[0:3], s[4:5]
                        global_store_dwordx4 v8, v[4:7], s[4:5] offset:16; s_endpgm";

/// Half the time, the operand fields are made to name the registers that the prologue has filled.
fn random_words(rng: &mut TestRng) -> [u32; 2] {
    let (top, bits) = ENCODINGS[rng.next_u32() as usize % ENCODINGS.len()];
    let [first, second] = [top << (32 - bits) | rng.next_u32() >> bits, rng.next_u32()];
    match (rng.next_u32() % 2, top) {
        (0, 0 | 0x3e | 0x3f) => [first & !0xf8 & if top == 0x3e { !0 } else { !0x01f0_0000 } | 0x100, second],
        (0, 0x34) => [first & !0xf8, second & 0xf81c_0e07 | 0x0402_0100],
        (0, 0x30..) => [first & !0x1f00, second & 0x0700_0708],
        _ => [first, second],
    }
}

#[test]
fn random_instructions_never_panic_hang_leave_the_device_or_depend_on_the_host() {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let edges = [U64::edges(), F64::edges(), F32::edges()].concat();
    let mut names = BTreeSet::new();
    for processor in PROCESSORS {
        let program =
            Program::new(Target::from_name(&format!("amdgcn-amd-amdhsa--{processor}")).unwrap()).unwrap();
        let (prologue, end) = (assemble(processor, PROLOGUE), assemble(processor, EPILOGUE));
        let values = (0..256).map(|_| edges[rng.next_u32() as usize % edges.len()]);
        let data: Vec<_> = values.flat_map(|value| [value as u32, (value >> 32) as u32]).collect();
        for case in 0..2000 {
            let mut code = prologue.clone();
            while code.len() < prologue.len() + 8 {
                let words = random_words(&mut rng);
                if let Some((name, size)) = program.identify(&words) {
                    names.insert(name);
                    code.extend(&words[..size as usize / 4]);
                }
            }
            let new_gpu = || {
                let mut gpu = Gpu::with_code(processor, &[&code[..], &end].concat(), &data);
                gpu.launch.instruction_limit = 100;
                gpu
            };
            // Any outcome will do. The GPU checks the words around its memory.
            // Without optimisation the host's instructions hardly differ, and comparing them is slow.
            if cfg!(debug_assertions) && case % 8 != 0 {
                let _ = new_gpu().settle();
                continue;
            }
            let mut observed = new_gpu();
            let end = std::iter::repeat_with(|| observed.run_with(Some(&mut Recorder::default())))
                .find(|progress| *progress != Ok(Progress::Waiting))
                .unwrap();
            assert_eq!((end, observed.memory.data().to_vec()), new_gpu().outcome());
        }
    }
    assert!(names.len() > 900, "only {} instructions were tried", names.len());
}
