//! Every opcode of every encoding, each in several forms.
//!
//! LLVM wants the fields that an instruction does not use to be zero, so forms differ in which they fill.

pub struct Encoding {
    pub name: &'static str,
    pub opcodes: std::ops::Range<u32>,
    pub forms: fn(opcode: u32) -> Vec<[u32; 2]>,
}

/// Operand codes.
const V0: u32 = 0x100;
const SDWA: u32 = 249;
const DPP: u32 = 250;
const LITERAL: u32 = 255;

pub const ENCODINGS: &[Encoding] = &[
    Encoding {
        name: "SOP2",
        opcodes: 0..96,
        forms: |opcode| scalar(0x8000_0000 | opcode << 23, &[4, LITERAL, LITERAL << 8]),
    },
    Encoding {
        name: "SOPK",
        opcodes: 0..29,
        forms: |opcode| scalar(0xb000_0000 | opcode << 23, &[1, LITERAL]),
    },
    Encoding {
        name: "SOP1",
        opcodes: 0..256,
        forms: |opcode| scalar(0xbe80_0000 | opcode << 8, &[0, 4, LITERAL]),
    },
    Encoding {
        name: "SOPC",
        opcodes: 0..128,
        forms: |opcode| scalar(0xbf00_0000 | opcode << 16, &[4, LITERAL]),
    },
    Encoding {
        name: "SOPP",
        opcodes: 0..128,
        forms: |opcode| scalar(0xbf80_0000 | opcode << 16, &[0, LITERAL]),
    },
    Encoding {
        name: "SMEM",
        opcodes: 0..256,
        forms: |opcode| scalar(0xc000_0000 | opcode << 18, &[0, 1 << 17, 3 << 16]),
    },
    Encoding {
        name: "VOP1",
        opcodes: 0..256,
        forms: |opcode| short(0x7e00_0000 | opcode << 9, (opcode < 128).then_some(0x140 + opcode)),
    },
    Encoding { name: "VOP2", opcodes: 0..62, forms: |opcode| short(opcode << 25, Some(0x100 + opcode)) },
    Encoding {
        name: "VOPC",
        opcodes: 0..256,
        forms: |opcode| short(0x7c00_0000 | opcode << 17, Some(opcode)),
    },
    Encoding { name: "VOP3", opcodes: 0x1c0..0x380, forms: long },
    Encoding { name: "VOP3P", opcodes: 0..128, forms: packed },
    Encoding { name: "DS", opcodes: 0..256, forms: lds },
    Encoding { name: "FLAT", opcodes: 0..128, forms: |opcode| vec![[0xdc00_0000 | opcode << 18, 0]] },
    Encoding { name: "GLOBAL", opcodes: 0..128, forms: |opcode| segment(0xdc00_8000 | opcode << 18) },
    Encoding { name: "SCRATCH", opcodes: 0..128, forms: |opcode| segment(0xdc00_4000 | opcode << 18) },
    Encoding { name: "MUBUF", opcodes: 0..128, forms: |opcode| buffer(0xe000_0000 | opcode << 18) },
    Encoding { name: "MTBUF", opcodes: 0..16, forms: |opcode| buffer(0xe800_0000 | opcode << 15) },
];

fn scalar(word: u32, fields: &[u32]) -> Vec<[u32; 2]> {
    fields.iter().map(|fields| [word | fields, 100]).collect()
}

fn short(word: u32, long_opcode: Option<u32>) -> Vec<[u32; 2]> {
    let seconds = [
        (V0, 0),
        (0, 0),
        (LITERAL, 100),
        (SDWA, 0x0606_0600),
        (SDWA, 0x6_0600),
        (SDWA, 0x0606_0000),
        (DPP, 0xff01_5100),
    ];
    let forms = seconds.into_iter().map(|(code, second)| [word | code, second]);
    forms.chain(long_opcode.into_iter().flat_map(long)).collect()
}

fn long(opcode: u32) -> Vec<[u32; 2]> {
    // A mask comes from scalar registers, though LLVM also lists a vector register there.
    let third = if matches!(opcode, 0x100 | 0x11c..=0x11e) { 2 } else { V0 };
    let operands = [V0 | V0 << 9 | third << 18, V0 | V0 << 9, V0, 0];
    operands.map(|operands| [0xd000_0000 | opcode << 16, operands]).into()
}

/// With the selectors for the high halves set, as they are by default. The `f8f6f4` instructions have no such bits.
fn packed(opcode: u32) -> Vec<[u32; 2]> {
    if matches!(opcode, 45 | 46) {
        return long(0x380 + opcode);
    }
    long(0x380 + opcode).into_iter().map(|[first, second]| [first | 1 << 14, second | 3 << 27]).collect()
}

/// The opcodes of the global wave sync unit need the bit for the global data share.
fn lds(opcode: u32) -> Vec<[u32; 2]> {
    vec![[0xd800_0000 | opcode << 17 | u32::from((152..160).contains(&opcode)) << 16, 0]]
}

fn segment(word: u32) -> Vec<[u32; 2]> {
    vec![[word, 0x7f << 16], [word, 2 << 16], [word | 1 << 16, 0x7f << 16]]
}

fn buffer(word: u32) -> Vec<[u32; 2]> {
    vec![[word, 0], [word | 1 << 12, 0]]
}
