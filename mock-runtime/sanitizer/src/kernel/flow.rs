//! How marks pass from an instruction's operands to its results.
//!
//! Compilers widen loads and copy padding, and libraries compute with whole tiles and then drop the edges. So a mark is
//! followed until it matters. Where it cannot be followed exactly, it is dropped.

use hsalab_isa::decode::{
    AnyRegister, Condition, Control, CrossLane, DataType, Lds, Operand, Operation, ScalarAlu, ScalarOperand,
    Sgpr, Source, UnusedBits, VectorAlu, VectorOpcode,
};
use hsalab_isa::{LANES, LaneMask, Site};

use super::marks::{Mark, Marks};
use crate::finding::Use;

const ALL: LaneMask = LaneMask::MAX;

/// What a vector instruction does with its sources.
#[derive(PartialEq, Eq)]
enum Flow {
    Move,
    Select,
    /// It takes some bits of each, as code does that packs and unpacks fields.
    Bits,
    Arithmetic,
}

fn flow_of(opcode: VectorOpcode) -> Flow {
    use VectorOpcode::*;
    match opcode {
        v_mov_b32 | v_mov_b64 | v_pk_mov_b32 | v_accvgpr_mov_b32 | v_accvgpr_read_b32
        | v_accvgpr_write_b32 => Flow::Move,
        v_cndmask_b32 => Flow::Select,
        v_and_b32 | v_or_b32 | v_or3_b32 | v_and_or_b32 | v_lshl_or_b32 | v_bfe_u32 | v_bfe_i32
        | v_bfi_b32 | v_perm_b32 | v_alignbit_b32 | v_alignbyte_b32 | v_pack_b32_f16 | v_bitop3_b16
        | v_bitop3_b32 | v_lshlrev_b16 | v_lshrrev_b16 | v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32
        | v_lshlrev_b64 | v_lshrrev_b64 => Flow::Bits,
        _ => Flow::Arithmetic,
    }
}

/// Moves the marks as an instruction moves values. Gives the marked lanes, and their use, if they matter here.
///
/// A load's registers are cleared. Its access marks them afterwards.
#[inline(never)]
pub(super) fn step(marks: &mut Marks, site: &Site<'_>, exec: LaneMask) -> Option<(Mark, Use)> {
    let (uses, mut flow) = (site.uses, Step { site, exec, marks });
    let decides_branch = match &site.instruction.operation {
        Operation::Control(Control::Branch { condition, .. }) => flow.condition(*condition),
        Operation::Scalar(alu) => flow.scalar(alu),
        _ if uses.reads.iter().chain(&uses.writes).all(|&it| flow.marks.get(it).lanes == 0) => return None,
        Operation::Vector(alu) => flow.vector(std::slice::from_ref(alu)),
        Operation::Packed(halves) => flow.vector(halves),
        Operation::CrossLane(operation) => flow.cross_lane(*operation),
        Operation::Matrix(_) => {
            let mark =
                uses.reads.iter().fold(Mark::default(), |all, &it| all | flow.marks.get(it).if_all(ALL));
            flow.write_all(ALL, mark.computed())
        }
        Operation::Lds(Lds::Exchange { data, .. }) => {
            flow.write_all(exec, flow.marks.get(*data).if_all(exec))
        }
        _ => {
            let address =
                uses.reads[..uses.addressing].iter().fold(Mark::default(), |all, &it| all | flow.value(it));
            flow.write_all(exec, Mark::default());
            return Some((address.within(exec), Use::Address)).filter(|(mark, _)| mark.lanes != 0);
        }
    };
    (decides_branch.lanes != 0).then_some((decides_branch, Use::Branch))
}

struct Step<'a> {
    site: &'a Site<'a>,
    exec: LaneMask,
    marks: &'a mut Marks,
}

/// The methods for a kind of instruction give the marked lanes whose activity it decides.
impl Step<'_> {
    /// A register's mark, as each lane reads it.
    fn value(&self, register: AnyRegister) -> Mark {
        let mark = self.marks.get(register);
        if register.is_scalar() { mark.spread() } else { mark }
    }

    fn operand(&self, operand: Operand) -> Mark {
        AnyRegister::of(operand).map(|it| self.value(it)).unwrap_or_default()
    }

    /// The mark and the bits of an operand that has a bit for each lane.
    fn lane_bits(&self, operand: Option<ScalarOperand>) -> (Mark, LaneMask) {
        match operand {
            Some(ScalarOperand::Register(first)) => (self.marks.get(first), self.site.registers.pair(first)),
            Some(ScalarOperand::Constant(bits)) => (Mark::default(), bits),
            _ => Default::default(),
        }
    }

    fn write_all(&mut self, lanes: LaneMask, mark: Mark) -> Mark {
        for &register in &self.site.uses.writes {
            self.marks.set(register, if register.is_scalar() { ALL } else { lanes }, mark);
        }
        Mark::default()
    }

    fn condition(&self, condition: Condition) -> Mark {
        match condition {
            Condition::Scc => self.marks.get(AnyRegister::SCC).within(self.exec),
            Condition::VccIsZero => any_is_set(self.lane_bits(Some(ScalarOperand::Register(Sgpr::VCC)))),
            Condition::ExecIsZero => Mark::default(),
        }
    }

    /// One word of a result.
    fn result(&self, alu: &VectorAlu, word: u32) -> Mark {
        let flow = flow_of(alu.opcode);
        let source = |index: usize| {
            let Some(source) = &alu.sources[index] else { return Mark::default() };
            let Some(first) = AnyRegister::of_source(source) else { return Mark::default() };
            let (low, high) = (self.value(first), self.value(first.after(1)));
            let mark = match source.data_type {
                DataType::U64 | DataType::I64 | DataType::F64 if flow == Flow::Move => {
                    [low, high][word as usize]
                }
                DataType::U64 | DataType::I64 | DataType::F64 if flow == Flow::Bits => low.meet(high),
                // Where only the low word of a result is used, the compiler passes any register as the high one.
                DataType::U64 | DataType::I64 if word == 0 && alu.destination.is_some() => low,
                DataType::U64 | DataType::I64 | DataType::F64 => low | high,
                _ => low,
            };
            if index == 0 && alu.dpp.is_some() { mark.if_all(self.exec) } else { mark }
        };
        let (bit_mark, bits) = self.lane_bits(alu.mask_source);
        match flow {
            Flow::Move => source(0),
            Flow::Select => source(0).within(!bits) | source(1).within(bits) | bit_mark.computed(),
            Flow::Bits => {
                let is_vector = |source: Source| matches!(source.operand, Operand::Vector(_));
                let vectors =
                    (0..alu.sources.len()).filter(|&index| alu.sources[index].is_some_and(is_vector));
                vectors.map(source).reduce(Mark::meet).unwrap_or_default()
            }
            Flow::Arithmetic => (source(0) | source(1) | source(2) | bit_mark).computed(),
        }
    }

    fn vector(&mut self, parts: &[VectorAlu]) -> Mark {
        let mut results = [[Mark::default(); 2]; 2];
        for (alu, result) in parts.iter().zip(&mut results) {
            let is_wide = alu.destination.is_some_and(|it| it.data_type.bits() == 64);
            *result = [self.result(alu, 0), if is_wide { self.result(alu, 1) } else { Mark::default() }];
        }
        let mut decides_branch = Mark::default();
        for (alu, [low, high]) in parts.iter().zip(results) {
            if let Some(destination) = alu.destination {
                let first = AnyRegister::from(destination.register);
                let keeps_some = destination.unused == UnusedBits::Preserve
                    && destination.bits.width < 32
                    && parts.len() == 1;
                self.marks.set(
                    first,
                    self.exec,
                    if keeps_some { low.meet(self.marks.get(first)) } else { low },
                );
                if destination.data_type.bits() == 64 {
                    self.marks.set(first.after(1), self.exec, high);
                }
            }
            let bits = (low | high).within(self.exec);
            if let Some(first) = alu.mask_destination {
                [0, 1].into_iter().for_each(|word| self.marks.set(first.after(word).into(), ALL, bits));
            }
            if alu.writes_exec {
                decides_branch = bits;
            }
        }
        decides_branch
    }

    fn cross_lane(&mut self, operation: CrossLane) -> Mark {
        let lane_of = |operand| match operand {
            Operand::Scalar(operand) => 1 << (self.lane_bits(Some(operand)).1 % LANES as u64),
            Operand::Vector(_) => ALL,
        };
        match operation {
            CrossLane::ReadFirstLane { source, .. } => {
                let first = 1 << (self.exec.trailing_zeros() % LANES as u32);
                self.write_all(ALL, self.operand(source).if_all(first))
            }
            CrossLane::ReadLane { source, lane, .. } => {
                self.write_all(ALL, self.operand(source).if_all(lane_of(lane)))
            }
            // This spills scalar registers, and a mark on some lanes' bits has no place in one lane.
            CrossLane::WriteLane { source, lane, .. } => {
                let mark = AnyRegister::of(source).map(|it| self.marks.get(it).if_all(ALL));
                self.write_all(lane_of(lane), mark.unwrap_or_default())
            }
            CrossLane::Swap(first, second) => {
                for (register, mark) in [(first, self.marks.get(second)), (second, self.marks.get(first))] {
                    self.marks.set(register.into(), self.exec, mark);
                }
                Mark::default()
            }
            _ => self.write_all(ALL, Mark::default()),
        }
    }

    fn scalar(&mut self, alu: &ScalarAlu) -> Mark {
        let name = self.site.instruction.mnemonic.trim_start_matches("s_");
        let (operation, _) = name.split_once('_').unwrap_or((name, ""));
        let sets_exec = name.contains("exec");
        let first = self.lane_bits(alu.sources[0]);
        let exec = (Mark::default(), self.exec);
        let second = if sets_exec { exec } else { self.lane_bits(alu.sources[1]) };
        let not = |(mark, bits): (Mark, LaneMask)| (mark, !bits);
        let scc = self.marks.get(AnyRegister::SCC);
        let is_on_lanes = alu.opcode.result() == Some(DataType::U64);
        let (result, new_scc) = match operation {
            "mov" if is_on_lanes => return self.move_pair(alu),
            "mov" => (first.0, scc),
            "cselect" => {
                let chosen = if self.site.registers.holds(Condition::Scc) { first.0 } else { second.0 };
                (if is_on_lanes { chosen.if_all(ALL) } else { chosen } | scc, scc)
            }
            "and" | "andn1" | "andn2" | "or" | "orn1" | "orn2" | "xor" if is_on_lanes => {
                let (mark, bits) = match operation {
                    "and" => and(first, second),
                    "andn1" => and(not(first), second),
                    "andn2" => and(first, not(second)),
                    "or" => not(and(not(first), not(second))),
                    "orn1" => not(and(first, not(second))),
                    "orn2" => not(and(not(first), second)),
                    _ => (first.0 | second.0, first.1 ^ second.1),
                };
                (mark, any_is_set((mark, bits)).spread())
            }
            "cmp" | "cmpk" => (Mark::default(), (first.0 | second.0).spread().computed()),
            "mul" | "mulk" => ((first.0 | second.0).spread().computed(), scc),
            "add" | "addc" | "addk" | "sub" | "subb" | "min" | "max" | "lshl" | "lshr" | "ashr" | "abs" => {
                ((first.0 | second.0).spread().computed(), Mark::default())
            }
            _ => Default::default(),
        };
        self.marks.set(AnyRegister::SCC, ALL, new_scc);
        let decides_branch = sets_exec || alu.destination == Some(Sgpr::EXEC);
        self.write_all(ALL, if decides_branch { Mark::default() } else { result });
        if decides_branch { result } else { Mark::default() }
    }

    fn move_pair(&mut self, alu: &ScalarAlu) -> Mark {
        let source = alu.sources[0].and_then(|it| AnyRegister::of(Operand::Scalar(it)));
        let words = [0, 1].map(|word| source.map(|it| self.marks.get(it.after(word))).unwrap_or_default());
        if alu.destination == Some(Sgpr::EXEC) {
            return words[0];
        }
        self.site
            .uses
            .writes
            .iter()
            .zip(words)
            .for_each(|(&register, mark)| self.marks.set(register, ALL, mark));
        Mark::default()
    }
}

/// A lane's result is known if either side is a written 0 there.
fn and((first, first_bits): (Mark, LaneMask), (second, second_bits): (Mark, LaneMask)) -> (Mark, LaneMask) {
    let known_zeros = (!first.lanes & !first_bits) | (!second.lanes & !second_bits);
    ((first | second).within(!known_zeros), first_bits & second_bits)
}

/// The mark of whether any bit is set, which is known if a written one is.
fn any_is_set((mark, bits): (Mark, LaneMask)) -> Mark {
    if bits & !mark.lanes == 0 { mark } else { Mark::default() }
}
