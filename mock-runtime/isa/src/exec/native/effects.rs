//! What instructions may do to scalar registers. When in doubt, they may.

use crate::decode::{
    AnyRegister, Control, Instruction, Operand, Operation, RegisterUse, ScalarOperand, Sgpr, VectorAlu,
};

#[inline(never)]
fn has_part_of(registers: &[AnyRegister], pair: Sgpr) -> bool {
    registers.iter().any(|&register| register == pair.into() || register == pair.after(1).into())
}

/// Whether it reaches scalar registers that it does not name.
#[inline(never)]
fn is_indirect(instruction: &Instruction) -> bool {
    let is_condition = |operand| matches!(operand, Some(ScalarOperand::Condition(_)));
    let has_condition = |operation: &VectorAlu| {
        let is_condition = |position: usize| {
            matches!(
                operation.sources[position].map(|it| it.operand),
                Some(Operand::Scalar(ScalarOperand::Condition(_)))
            )
        };
        is_condition(0) || is_condition(1) || is_condition(2)
    };
    match &instruction.operation {
        Operation::Scalar(operation) => {
            instruction.mnemonic.starts_with("s_movrel")
                || is_condition(operation.sources[0])
                || is_condition(operation.sources[1])
        }
        Operation::Vector(operation) => has_condition(operation) || is_condition(operation.mask_source),
        Operation::Control(control) => !matches!(control, Control::Wait(_) | Control::Hint),
        Operation::Flat(_) | Operation::Lds(_) | Operation::ScalarMemory(_) => false,
        _ => true,
    }
}

pub(super) fn may_change_exec(instruction: &Instruction) -> bool {
    let is_implied = match &instruction.operation {
        Operation::Scalar(_) => instruction.mnemonic.ends_with("exec_b64") || is_indirect(instruction),
        Operation::Vector(operation) => operation.writes_exec,
        _ => false,
    };
    is_implied || has_part_of(&RegisterUse::of(instruction).writes, Sgpr::EXEC)
}

/// Whether nothing can tell what a mask is before these instructions, which end a block. Most carries are like that.
#[inline(never)]
pub(super) fn is_unused(mask: Sgpr, following: &[Instruction]) -> bool {
    /// Looking further seldom helps.
    const REACH: usize = 16;
    for instruction in following.iter().take(if mask.number() <= Sgpr::VCC.number() { REACH } else { 0 }) {
        match &instruction.operation {
            Operation::Control(Control::End) => return true,
            _ if is_indirect(instruction) || has_part_of(&RegisterUse::of(instruction).reads, mask) => break,
            Operation::Vector(operation) if operation.mask_destination == Some(mask) => return true,
            _ => {}
        }
    }
    false
}
