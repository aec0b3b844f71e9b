//! The code of scalar arithmetic. The first source goes to RAX and the second to RCX, and the result comes from RAX.

use super::assembler::{Flags, Gpr, Integer, OnByte, RAX, RCX, RDX, Size, Unary};
use super::builder::{Builder, SCC, scalar};
use crate::decode::{ScalarAlu, ScalarOpcode, ScalarOperand, Sgpr};

#[derive(Clone, Copy)]
enum Form {
    Move,
    /// With the flags that go to SCC, if any do.
    Combine(Integer, Option<Flags>),
    /// It takes SCC as its carry, and gives its own.
    Carrying(Integer),
    AndNot,
    Shift(Unary),
    /// The first source if the two compare so, which SCC then tells, and otherwise the second.
    Pick(Flags, Flags),
    Select,
    /// Combines the source with EXEC, into EXEC. The result is the old one.
    SaveExec(Integer),
    AndNotSavingExec,
}

fn form(opcode: ScalarOpcode) -> Option<Form> {
    use {Flags::*, Form::*, ScalarOpcode::*};
    let compare = |flags| Combine(Integer::COMPARE, Some(flags));
    Some(match opcode {
        s_mov_b32 | s_mov_b64 | s_movk_i32 => Move,
        s_add_u32 => Combine(Integer::ADD, Some(Below)),
        s_sub_u32 => Combine(Integer::SUBTRACT, Some(Below)),
        s_add_i32 | s_addk_i32 => Combine(Integer::ADD, Some(Overflow)),
        s_sub_i32 => Combine(Integer::SUBTRACT, Some(Overflow)),
        s_addc_u32 => Carrying(Integer::ADD_WITH_CARRY),
        s_subb_u32 => Carrying(Integer::SUBTRACT_WITH_BORROW),
        s_mul_i32 | s_mulk_i32 => Combine(Integer::MULTIPLY, None),
        s_and_b32 | s_and_b64 => Combine(Integer::AND, Some(NotEqual)),
        s_or_b32 | s_or_b64 => Combine(Integer::OR, Some(NotEqual)),
        s_xor_b32 | s_xor_b64 => Combine(Integer::XOR, Some(NotEqual)),
        s_andn2_b32 | s_andn2_b64 => AndNot,
        s_lshl_b32 | s_lshl_b64 => Shift(Unary::SHIFT_LEFT),
        s_lshr_b32 | s_lshr_b64 => Shift(Unary::SHIFT_RIGHT),
        s_ashr_i32 | s_ashr_i64 => Shift(Unary::SHIFT_RIGHT_SIGNED),
        s_min_i32 => Pick(Less, GreaterOrEqual),
        s_min_u32 => Pick(Below, AboveOrEqual),
        s_max_i32 => Pick(Greater, LessOrEqual),
        s_max_u32 => Pick(Above, BelowOrEqual),
        s_cselect_b32 | s_cselect_b64 => Select,
        s_and_saveexec_b64 => SaveExec(Integer::AND),
        s_or_saveexec_b64 => SaveExec(Integer::OR),
        s_andn2_saveexec_b64 => AndNotSavingExec,
        s_cmp_eq_i32 | s_cmp_eq_u32 | s_cmp_eq_u64 | s_cmpk_eq_i32 => compare(Equal),
        s_cmp_lg_i32 | s_cmp_lg_u32 | s_cmp_lg_u64 | s_cmpk_lg_i32 => compare(NotEqual),
        // The immediate of `s_cmpk_*` is the first source.
        s_cmp_gt_i32 | s_cmpk_lt_i32 => compare(Greater),
        s_cmp_ge_i32 | s_cmpk_le_i32 => compare(GreaterOrEqual),
        s_cmp_lt_i32 | s_cmpk_gt_i32 => compare(Less),
        s_cmp_le_i32 | s_cmpk_ge_i32 => compare(LessOrEqual),
        s_cmp_gt_u32 => compare(Above),
        s_cmp_ge_u32 => compare(AboveOrEqual),
        s_cmp_lt_u32 => compare(Below),
        s_cmp_le_u32 => compare(BelowOrEqual),
        _ => return None,
    })
}

/// `None`, with nothing done, if the instruction is left to its steps.
#[inline(never)]
pub(super) fn translate(operation: &ScalarAlu, builder: &mut Builder) -> Option<()> {
    let form = form(operation.opcode)?;
    let is_plain =
        |source: &_| matches!(source, None | Some(ScalarOperand::Register(_) | ScalarOperand::Constant(_)));
    operation.sources.iter().all(is_plain).then(|| builder.catch_up())?;

    let size_of = |position: usize| {
        if operation.opcode.sources()[position].bits() == 64 { Size::Pair } else { Size::Word }
    };
    for (position, source) in operation.sources.iter().enumerate() {
        let register: Gpr = [RAX, RCX][position];
        match *source {
            Some(ScalarOperand::Register(from)) => {
                let from = builder.scalar(from, size_of(position));
                builder.code.integer(Integer::LOAD, size_of(position), register, from)
            }
            Some(ScalarOperand::Constant(value)) => builder.code.set(register, value),
            _ => {}
        }
    }
    let (size, code, exec) = (size_of(0), &mut builder.code, scalar(Sgpr::EXEC, 0));
    let is_saving = matches!(form, Form::SaveExec(_) | Form::AndNotSavingExec);
    if is_saving {
        code.integer(Integer::LOAD, size, RCX, exec);
    }
    let (opcode, flags) = match form {
        Form::Move => (None, None),
        Form::Combine(opcode, flags) => (Some(opcode), flags),
        Form::SaveExec(opcode) => (Some(opcode), Some(Flags::NotEqual)),
        Form::Carrying(opcode) => {
            code.integer(Integer::LOAD_BYTE, Size::Word, RDX, SCC);
            code.immediate(Integer::ADD, Size::Word, RDX.into(), -1);
            (Some(opcode), Some(Flags::Below))
        }
        Form::AndNot | Form::AndNotSavingExec => {
            code.unary(Unary::NOT, size, RCX.into());
            (Some(Integer::AND), Some(Flags::NotEqual))
        }
        Form::Shift(opcode) => {
            code.unary(opcode, size, RAX.into());
            code.integer(Integer::TEST, size, RAX, RAX.into());
            (None, Some(Flags::NotEqual))
        }
        Form::Pick(first, second) => {
            code.integer(Integer::COMPARE, size, RAX, RCX.into());
            (Some(Integer::load_if(second)), Some(first))
        }
        Form::Select => {
            code.on_byte(OnByte::COMPARE, SCC, 0);
            (Some(Integer::load_if(Flags::Equal)), None)
        }
    };
    opcode.into_iter().for_each(|opcode| code.integer(opcode, size, RAX, RCX.into()));
    flags.into_iter().for_each(|flags| code.unary(Unary::set_if(flags), Size::Word, SCC));
    if is_saving {
        if matches!(form, Form::AndNotSavingExec) {
            code.unary(Unary::NOT, size, RCX.into());
        }
        builder.set_scalar(Sgpr::EXEC, size);
        builder.code.integer(Integer::LOAD, size, RAX, RCX.into());
    }
    if let (Some(destination), Some(_)) = (operation.destination, operation.opcode.result()) {
        builder.set_scalar(destination, size);
    }
    Some(())
}
