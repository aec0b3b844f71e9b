//! Decoded instructions say what the assembly that LLVM made their words from says.

use std::collections::BTreeSet;

use hsalab_isa::Target;
use hsalab_isa::decode::*;

use crate::assembler::{assemble, listed};

fn decode(processor: &str, words: &[u32]) -> Result<Instruction, DecodeError> {
    let target = Target::from_name(&format!("amdgcn-amd-amdhsa--{processor}")).unwrap();
    Instruction::decode(words, InstructionSet::of(target).unwrap())
}

fn operation(text: &str) -> Operation {
    decode("gfx90a", &assemble("gfx90a", text)).unwrap().operation
}

/// The first register of each operand in a line of assembly.
fn registers_in_text(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_[:".contains(c)).skip(1);
    let first = |word: &str| match word {
        "vcc" | "exec" => Some(format!("{word}_lo")),
        "vcc_lo" | "vcc_hi" | "exec_lo" | "exec_hi" | "m0" => Some(word.into()),
        _ => {
            let number: u8 = word
                .strip_prefix(['v', 's', 'a'])?
                .trim_start_matches('[')
                .split(':')
                .next()?
                .parse()
                .ok()?;
            Some(format!("{}{number}", &word[..1]))
        }
    };
    words.filter_map(first).collect()
}

/// The same, from a decoded instruction.
#[derive(Default)]
struct Registers(BTreeSet<String>);

impl Registers {
    fn add<T: ToString>(&mut self, registers: impl IntoIterator<Item = T>) {
        self.0.extend(registers.into_iter().map(|register| register.to_string()));
    }

    fn add_operands(&mut self, operands: impl IntoIterator<Item = Operand>) {
        for operand in operands {
            match operand {
                Operand::Vector(register) => self.add([register]),
                Operand::Scalar(ScalarOperand::Register(register)) => self.add([register]),
                Operand::Scalar(_) => {}
            }
        }
    }

    fn add_transfer(&mut self, transfer: Transfer) {
        match transfer {
            Transfer::Load { destination: register, .. } | Transfer::Store { data: register, .. } => {
                self.add([register])
            }
            Transfer::Atomic { operands, destination, .. } => {
                self.add(destination.into_iter().chain([operands[0]]))
            }
        }
    }

    fn add_vector(&mut self, operation: VectorAlu) {
        self.add_operands(operation.sources.iter().flatten().map(|source| source.operand));
        // These read VCC without naming it.
        if !matches!(operation.opcode, VectorOpcode::v_div_fmas_f32 | VectorOpcode::v_div_fmas_f64) {
            self.add_operands(operation.mask_source.map(Operand::Scalar));
        }
        self.add(operation.destination.map(|destination| destination.register));
        self.add(operation.mask_destination);
    }

    fn add_lds(&mut self, operation: Lds) {
        use AtomicOperation::{CompareStore, FloatCompareStore, MaskOr, Wrap};
        match operation {
            Lds::Access(access) | Lds::Transposed { access, .. } => {
                self.add([access.address]);
                self.add_transfer(access.transfer);
                if let Transfer::Atomic {
                    operation: CompareStore | FloatCompareStore | MaskOr | Wrap,
                    operands,
                    ..
                } = access.transfer
                {
                    self.add(operands);
                }
            }
            Lds::TwoAccesses([first, second]) => {
                self.add_lds(Lds::Access(first));
                // Two loads share one operand.
                if let Transfer::Store { data, .. } = second.transfer {
                    self.add([data]);
                }
            }
            Lds::Exchange { pattern, data, destination } => {
                self.add([data, destination]);
                if let LaneExchange::Permute { address, .. } | LaneExchange::BackwardPermute { address, .. } =
                    pattern
                {
                    self.add([address]);
                }
            }
            Lds::GridBarrier { others } => self.add([others]),
            _ => {}
        }
    }

    fn add_operation(&mut self, operation: Operation) {
        match operation {
            Operation::Matrix(it) => {
                self.add(it.factors.map(|factor| factor.register));
                self.add(it.sparsity.map(|sparsity| sparsity.indices).into_iter().chain([it.destination]));
                self.add_operands([it.addend]);
                self.add_operands(it.scales.into_iter().flatten().map(|scale| scale.exponents));
            }
            Operation::Conversion(it) => {
                self.add([it.destination]);
                self.add_operands([it.values.operand, it.scale].into_iter().chain(it.seed));
                self.add_operands(it.odd_values.map(|source| source.operand));
            }
            Operation::Scalar(it) => {
                // The second field of this one holds flags.
                let count = if it.opcode == ScalarOpcode::s_set_gpr_idx_on { 1 } else { 2 };
                self.add_operands(it.sources.into_iter().take(count).flatten().map(Operand::Scalar));
                self.add(it.destination);
            }
            Operation::ScalarMemory(
                ScalarMemory::Load { destination: data, address, .. }
                | ScalarMemory::Store { data, address, .. },
            ) => self.add([data, address.base].into_iter().chain(address.offset_register)),
            Operation::ScalarMemory(
                ScalarMemory::ShaderClock { destination } | ScalarMemory::RealTimeClock { destination },
            ) => self.add([destination]),
            Operation::Vector(it) | Operation::Packed([it, _]) => self.add_vector(it),
            Operation::CrossLane(CrossLane::ReadFirstLane { destination, source }) => {
                self.add([destination]);
                self.add_operands([source]);
            }
            Operation::CrossLane(CrossLane::ReadLane { destination, source, lane }) => {
                self.add([destination]);
                self.add_operands([source, lane]);
            }
            Operation::CrossLane(CrossLane::WriteLane { destination, source, lane }) => {
                self.add_operands([Operand::Vector(destination), source, lane]);
            }
            Operation::CrossLane(CrossLane::Swap(a, b) | CrossLane::SwapRows { first: a, second: b, .. }) => {
                self.add([a, b])
            }
            Operation::Flat(it) => {
                if !it.is_into_lds {
                    self.add_transfer(it.transfer);
                }
                self.add(it.low);
                self.add(it.base);
            }
            Operation::Buffer(it) => {
                if !it.is_into_lds {
                    self.add_transfer(it.transfer);
                }
                self.add(it.index.or(it.vector_offset));
                self.add([it.descriptor]);
                self.add_operands([Operand::Scalar(it.scalar_offset)]);
            }
            Operation::Lds(it) => self.add_lds(it),
            _ => {}
        }
    }
}

#[test]
fn every_assembled_line_decodes_to_its_mnemonic_size_and_registers() {
    let (mut wrong, mut count) = (String::new(), 0);
    for (processor, text, words) in listed() {
        // Other tests use a few instructions that the interpreter lacks.
        let Ok(instruction) = decode(&processor, &words) else { continue };
        let name = text.split(' ').next().unwrap();
        let name =
            ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
        let mut registers = Registers::default();
        registers.add_operation(instruction.operation);
        let found = (instruction.mnemonic, instruction.size as usize, registers.0);
        if found != (name, 4 * words.len(), registers_in_text(&text)) {
            wrong += &format!("{processor} {text}: {found:?}\n");
        }
        count += 1;
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(count > 800, "only {count} lines were decoded");
}

#[test]
fn a_wait_has_its_counts_and_a_branch_its_condition() {
    let counts = |text| match operation(text) {
        Operation::Control(Control::Wait(counts)) => (counts.vm, counts.exp, counts.lgkm),
        other => panic!("{other:?}"),
    };
    assert_eq!(counts("s_waitcnt vmcnt(37) expcnt(2) lgkmcnt(9)"), (37, 2, 9));
    assert_eq!(counts("s_waitcnt lgkmcnt(0)"), (63, 7, 0));
    let branch = Control::Branch { condition: Condition::ExecIsZero, when: false, offset: -12 };
    assert_eq!(operation("s_cbranch_execnz -3"), Operation::Control(branch));
}

#[test]
fn a_vector_instruction_has_its_modifiers() {
    let vector = |text| if let Operation::Vector(it) = operation(text) { it } else { panic!("{text}") };

    let fma = vector("v_fma_f32 v0, -v1, |v2|, 0.5 clamp mul:4");
    let signs = fma.sources.map(|source| source.map(|it| (it.is_negated, it.is_absolute)));
    assert_eq!(signs, [Some((true, false)), Some((false, true)), Some((false, false))]);
    assert_eq!(fma.sources[2].unwrap().operand, Operand::Scalar(ScalarOperand::Constant(0x3f00_0000)));
    assert_eq!(fma.destination.map(|it| (it.clamps, it.scale)), Some((true, Some(4.0))));

    let sdwa =
        vector("v_mov_b32_sdwa v0, sext(v1) dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2");
    let (source, destination) = (sdwa.sources[0].unwrap(), sdwa.destination.unwrap());
    assert_eq!((source.bits, source.extends_sign), (BitField { first: 16, width: 8 }, true));
    assert_eq!(
        (destination.bits, destination.unused),
        (BitField { first: 16, width: 16 }, UnusedBits::Preserve)
    );

    let dpp = vector("v_mov_b32_dpp v0, v1 row_shr:3 row_mask:0xa bank_mask:0x7 bound_ctrl:1").dpp.unwrap();
    assert_eq!(
        (dpp.control, dpp.row_mask, dpp.bank_mask, dpp.reads_zero),
        (DppControl::RowShiftRight(3), 0xa, 7, true)
    );

    let comparison = vector("v_cmpx_nlt_f32 vcc, v1, v2");
    assert_eq!((comparison.opcode, comparison.writes_exec), (VectorOpcode::v_cmp_f32, true));
    assert_eq!(comparison.relations, Relations { less: false, equal: true, greater: true, unordered: true });
}

#[test]
fn an_error_says_what_is_unknown() {
    for (assembled_for, text, message) in [
        ("gfx90a", "ds_append v0", "the instruction ds_append"),
        ("gfx90a", "v_cubeid_f32 v0, v1, v2, v3", "the instruction v_cubeid_f32"),
        ("gfx90a", "v_screen_partition_4se_b32_e64 v0, v1", "the instruction v_screen_partition_4se_b32"),
        ("gfx90a", "s_buffer_load_dword s0, s[4:7], 0", "the instruction s_buffer_load_dword"),
        ("gfx90a", "tbuffer_load_format_xy v[0:1], off, s[4:7], 0", "the instruction tbuffer_load_format_xy"),
        ("gfx950", "v_prng_b32 v0, v1", "the VOP1 instruction with opcode 88"),
        ("gfx942", "flat_atomic_add_f32 v[0:1], v2", "gfx942's flat_atomic_add_f32"),
    ] {
        assert_eq!(decode("gfx90a", &assemble(assembled_for, text)).unwrap_err().to_string(), message);
    }
}
