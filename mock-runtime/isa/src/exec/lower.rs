//! Turns a decoded instruction into steps.

use super::exit::Exit;
use super::step_list::StepList;
use super::{matrix, scalar, vector, vector_memory};
use crate::decode::Operation;

/// Appends the steps of the list's instruction.
///
/// Returns an exit if the instruction ends its block, which it must if it uses the program counter or changes the mode.
pub(super) fn lower(steps: &mut StepList<'_>) -> Option<Exit> {
    if let Some(reporter) = steps.reporter() {
        steps.push_plain(reporter, |reporter, wave, context| {
            reporter.report_instruction(wave, context);
            Ok(())
        });
    }
    match &steps.instruction.operation {
        Operation::Control(control) => return Exit::of(*control),
        Operation::Scalar(operation) => return scalar::lower_alu(operation, steps),
        Operation::Lds(operation) => return vector_memory::lower_lds(operation, steps),
        Operation::ScalarMemory(operation) => return scalar::lower_memory(operation, steps),
        Operation::Vector(operation) => vector::lower_alu(std::slice::from_ref(operation), steps),
        Operation::Packed(halves) => vector::lower_alu(halves, steps),
        Operation::CrossLane(operation) => vector::lower_cross_lane(operation, steps),
        Operation::Matrix(operation) => matrix::lower(operation, steps),
        Operation::Conversion(operation) => vector::lower_conversion(operation, steps),
        Operation::Flat(access) => vector_memory::lower_flat(access, steps),
        Operation::Buffer(access) => vector_memory::lower_buffer(access, steps),
        // There are no caches.
        Operation::CacheControl => {}
    }
    None
}
