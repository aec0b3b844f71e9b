//! Chooses how a vector computation runs: as its row alone, or with modifiers around it.

use super::all_lanes::{RowOperands, VectorInput};
use super::input::Input;
use super::{modifiers, semantics, unmodified};
use crate::decode::{DataType, Destination, Sgpr, VectorAlu, VectorOpcode};
use crate::exec::mode::Mode;
use crate::exec::registers::Register;
use crate::exec::scalar_input::ScalarInput;
use crate::exec::step_list::StepList;

/// `operations` are one, or the two halves of a packed instruction.
#[inline(never)]
pub(in crate::exec) fn lower(operations: &[VectorAlu], steps: &mut StepList<'_>) {
    let mode = steps.options.mode;
    if operations.iter().any(|operation| modifiers::are_needed(operation, mode)) || halves_overlap(operations)
    {
        let mut lowered = Vec::new();
        for operation in operations {
            lowered.push(modifiers::Modified::new(operation, row_operands(operation, steps), steps));
        }
        modifiers::push(lowered, steps);
    } else {
        for operation in operations {
            unmodified::lower(operation, row_operands(operation, steps), steps);
        }
    }
}

/// Whether the high half of a packed instruction reads the register that the low half writes.
#[inline(never)]
fn halves_overlap(operations: &[VectorAlu]) -> bool {
    let [VectorAlu { destination: Some(written), .. }, high] = operations else { return false };
    high.sources.iter().flatten().any(|source| Input::register_of(source) == Some(written.register.into()))
}

/// The sources are left to be filled in.
#[inline(never)]
fn row_operands(operation: &VectorAlu, steps: &mut StepList<'_>) -> RowOperands {
    RowOperands {
        opcode: operation.opcode,
        lane: semantics::of(operation.opcode).lane,
        sources: [VectorInput::Register(Register::V0); 3],
        mask_source: ScalarInput::lower_optional(operation.mask_source, steps),
        destination: operation.destination.map_or(Register::V0, |it| it.register.into()),
        mask_destination: operation.mask_destination.unwrap_or(Sgpr::VCC),
        relations: operation.relations,
        truth_table: operation.truth_table,
        saturates: operation
            .destination
            .is_some_and(|it| saturates(operation.opcode, &it, steps.options.mode)),
    }
}

/// The `clamp` modifier makes integers saturate, and the mode does so for halves and 8-bit floats.
fn saturates(opcode: VectorOpcode, destination: &Destination, mode: Mode) -> bool {
    use VectorOpcode::*;
    match (opcode, destination.data_type) {
        (v_cvt_pk_fp8_f32 | v_cvt_pk_bf8_f32 | v_cvt_pk_fp8_f32_ocp | v_cvt_pk_bf8_f32_ocp, _)
        | (v_cvt_sr_fp8_f32 | v_cvt_sr_bf8_f32 | v_cvt_sr_fp8_f32_ocp | v_cvt_sr_bf8_f32_ocp, _)
        | (_, DataType::F16 | DataType::F16x2) => mode.saturates_narrow_results(),
        (_, DataType::F32 | DataType::F64) => false,
        _ => destination.clamps,
    }
}
