//! The opcodes of VOPC. Each type has a run of them, whose low bits say which relations count as true.

use super::alu::Relations;
use super::opcodes::VectorOpcode::{self, *};

/// What a VOPC opcode stands for.
pub(super) struct Comparison {
    pub(super) mnemonic: &'static str,
    pub(super) opcode: VectorOpcode,
    pub(super) relations: Relations,
    pub(super) writes_exec: bool,
}

/// The comparisons of one type.
struct Run {
    first: u32,
    /// How much further on the same comparisons lie as `v_cmpx_*`.
    to_cmpx: u32,
    opcode: VectorOpcode,
    /// For each condition, the mnemonic with `v_cmp` and with `v_cmpx`.
    mnemonics: &'static [[&'static str; 2]],
}

macro_rules! mnemonics {
    (float $type:ident) => { mnemonics!($type: f lt eq le gt lg ge o u nge nlg ngt nle neq nlt tru) };
    (integer $type:ident) => { mnemonics!($type: f lt eq le gt ne ge t) };
    ($type:ident: $($condition:ident)*) => {
        &[$([
            concat!("v_cmp_", stringify!($condition), "_", stringify!($type)),
            concat!("v_cmpx_", stringify!($condition), "_", stringify!($type)),
        ]),*]
    };
}

static RUNS: [Run; 12] = [
    Run { first: 0x10, to_cmpx: 1, opcode: v_cmp_class_f32, mnemonics: mnemonics!(f32: class) },
    Run { first: 0x12, to_cmpx: 1, opcode: v_cmp_class_f64, mnemonics: mnemonics!(f64: class) },
    Run { first: 0x14, to_cmpx: 1, opcode: v_cmp_class_f16, mnemonics: mnemonics!(f16: class) },
    Run { first: 0x20, to_cmpx: 16, opcode: v_cmp_f16, mnemonics: mnemonics!(float f16) },
    Run { first: 0x40, to_cmpx: 16, opcode: v_cmp_f32, mnemonics: mnemonics!(float f32) },
    Run { first: 0x60, to_cmpx: 16, opcode: v_cmp_f64, mnemonics: mnemonics!(float f64) },
    Run { first: 0xa0, to_cmpx: 16, opcode: v_cmp_i16, mnemonics: mnemonics!(integer i16) },
    Run { first: 0xa8, to_cmpx: 16, opcode: v_cmp_u16, mnemonics: mnemonics!(integer u16) },
    Run { first: 0xc0, to_cmpx: 16, opcode: v_cmp_i32, mnemonics: mnemonics!(integer i32) },
    Run { first: 0xc8, to_cmpx: 16, opcode: v_cmp_u32, mnemonics: mnemonics!(integer u32) },
    Run { first: 0xe0, to_cmpx: 16, opcode: v_cmp_i64, mnemonics: mnemonics!(integer i64) },
    Run { first: 0xe8, to_cmpx: 16, opcode: v_cmp_u64, mnemonics: mnemonics!(integer u64) },
];

pub(super) fn find(opcode: u32) -> Option<Comparison> {
    for run in &RUNS {
        for (variant, first) in [run.first, run.first + run.to_cmpx].into_iter().enumerate() {
            let condition = opcode.wrapping_sub(first);
            let Some(mnemonics) = run.mnemonics.get(condition as usize) else { continue };
            let has = |bit: u32| condition & bit != 0;
            return Some(Comparison {
                mnemonic: mnemonics[variant],
                opcode: run.opcode,
                relations: Relations { less: has(1), equal: has(2), greater: has(4), unordered: has(8) },
                writes_exec: variant == 1,
            });
        }
    }
    None
}
