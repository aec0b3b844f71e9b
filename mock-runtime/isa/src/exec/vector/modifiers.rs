//! The step of an instruction with modifiers. Its row runs on temporary registers: operands are changed on their way
//! into those, and results on their way out.

use super::all_lanes::{RowOperands, VectorInput};
use super::dpp::LaneMap;
use super::half_lanes::widen_lanes;
use super::input::Input;
use super::semantics;
use crate::decode::{BitField, DataType, Destination, Sgpr, Source, UnusedBits, VectorAlu};
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::float::Float;
use crate::exec::half_precision::{from_half, to_half};
use crate::exec::mode::Mode;
use crate::exec::registers::Register;
use crate::exec::simd::Vectors;
use crate::exec::step::{Handler, Routine, Task};
use crate::exec::step_list::StepList;
use crate::exec::wave::{Wave, hidden};
use crate::lanes::{LaneMask, Lanes};

/// Whether the instruction or the mode asks for more than the operation's row does.
#[inline(never)]
pub(in crate::exec) fn are_needed(operation: &VectorAlu, mode: Mode) -> bool {
    let changes_result = |it: Destination| {
        it.bits != BitField::WHOLE
            || it.scale.is_some()
            || it.clamps
            || (it.data_type == DataType::F32 && mode.flushes_single_results())
    };
    operation.dpp.is_some()
        || operation.writes_exec
        || mode.0 & Mode::INDEXING != 0
        || operation.destination.is_some_and(changes_result)
        || operation.sources.iter().flatten().any(|source| changes_source(source, mode))
}

#[inline(never)]
fn changes_source(source: &Source, mode: Mode) -> bool {
    source.bits != BitField::WHOLE
        || source.halves.is_some()
        || source.is_absolute
        || source.is_negated
        || source.is_low_half_negated
        || source.is_widened
        || flushes(source, mode)
}

fn flushes(source: &Source, mode: Mode) -> bool {
    source.data_type == DataType::F32 && mode.flushes_single_inputs()
}

/// An operation with modifiers, or one half of a packed instruction.
pub(super) struct Modified {
    handler: Handler<RowOperands>,
    /// Its sources and destinations are replaced for each run.
    operands: RowOperands,
    sources: Vec<ModifiedSource>,
    dpp: Option<LaneMap>,
    destination: Option<Destination>,
    mask_destination: Option<Sgpr>,
    writes_exec: bool,
}

struct ModifiedSource {
    input: Input,
    modifiers: Source,
    is_changed: bool,
}

impl Modified {
    #[inline(never)]
    pub(super) fn new(operation: &VectorAlu, operands: RowOperands, steps: &mut StepList<'_>) -> Self {
        let mut sources = Vec::new();
        for source in operation.sources.iter().flatten() {
            let (input, is_changed) =
                (Input::lower_source(source, steps), changes_source(source, steps.options.mode));
            sources.push(ModifiedSource { input, modifiers: *source, is_changed });
        }
        Self {
            handler: semantics::of(operation.opcode).routine(&operands).choose(steps.options.simd),
            operands,
            sources,
            dpp: operation.dpp.map(LaneMap::new),
            destination: operation.destination,
            mask_destination: operation.mask_destination,
            writes_exec: operation.writes_exec,
        }
    }
}

/// Appends one step for one operation, or for both halves of a packed instruction.
pub(super) fn push(operations: Vec<Modified>, steps: &mut StepList<'_>) {
    steps.push(&Routine::up_to_avx2::<Modified>(), operations);
}

impl Task for Modified {
    type Operands = Vec<Self>;

    /// Both halves of a packed instruction read before either writes.
    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operations: &Vec<Self>,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> StepResult {
        let (indexing, mut active) = (Indexing::of(wave), wave.exec());
        let result = |half: usize| Register::temporary(3 + half as u32);
        for (half, operation) in operations.iter().enumerate() {
            let mut operands = RowOperands {
                destination: result(half),
                mask_destination: hidden::TEMPORARY,
                ..operation.operands
            };
            let mut dpp = operation.dpp.as_ref();
            for (position, source) in operation.sources.iter().enumerate() {
                let register = source.fetch(simd, position as u32, indexing, dpp.take(), &mut active, wave);
                operands.sources[position] = VectorInput::Register(register);
            }
            operation.handler.call(&operands, wave, context)?;
        }
        for (half, operation) in operations.iter().enumerate() {
            if let Some(destination) = &operation.destination {
                let register = indexing.apply(operation.operands.destination, Indexing::DESTINATION);
                let mut value = *wave.vectors.pair(result(half));
                modify_result(destination, wave.mode, &mut value);
                place_in_field(destination, &mut value[0], wave.vector(register));
                simd.merge_by_call(wave.vector_mut(register), &value[0], active);
                if destination.data_type.bits() == 64 {
                    simd.merge_by_call(wave.vector_mut(register.after(1)), &value[1], active);
                }
            }
            if let Some(register) = operation.mask_destination {
                let mask = wave.lane_mask(hidden::TEMPORARY) & active;
                wave.set_lane_mask(register, mask);
                if operation.writes_exec {
                    wave.set_lane_mask(Sgpr::EXEC, mask);
                }
            }
        }
        Ok(())
    }
}

/// The value of M0 between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`, and otherwise 0.
#[derive(Clone, Copy)]
struct Indexing(u32);

impl Indexing {
    /// The position of the destination, after those of the three sources.
    const DESTINATION: u32 = 3;

    #[inline(always)]
    fn of(wave: &Wave) -> Self {
        Self(if wave.mode.0 & Mode::INDEXING == 0 { 0 } else { wave.scalar(Sgpr::M0) })
    }

    #[inline(always)]
    fn apply(self, register: Register, position: u32) -> Register {
        if self.0 >> (12 + position) & 1 == 1 { register.after(self.0 & 0xff) } else { register }
    }
}

impl ModifiedSource {
    /// Returns the register that holds the operand as the row wants it: its own, or a temporary.
    /// DPP may leave fewer lanes active.
    #[inline(always)]
    fn fetch<V: Vectors>(
        &self,
        simd: V,
        position: u32,
        indexing: Indexing,
        dpp: Option<&LaneMap>,
        active: &mut LaneMask,
        wave: &mut Wave,
    ) -> Register {
        if let (Input::Vector(register), None, false) = (self.input, dpp, self.is_changed) {
            return indexing.apply(register, position);
        }
        let (temporary, words) =
            (Register::temporary(position), self.modifiers.data_type.bits().div_ceil(32));
        for word in 0..words {
            let mut lanes = match self.input {
                Input::Vector(register) => *wave.vector(indexing.apply(register, position).after(word)),
                Input::Scalar(input) => [(input.pair(wave) >> (32 * word)) as u32; _],
            };
            if let Some(dpp) = dpp {
                *active &= dpp.apply(&mut lanes, wave.exec());
            }
            if self.is_changed && word + 1 == words {
                modify_source(simd, &self.modifiers, wave.mode, &mut lanes);
            }
            *wave.vector_mut(temporary.after(word)) = lanes;
        }
        temporary
    }
}

/// Applies a source's modifiers to its top word.
#[inline(always)]
fn modify_source<V: Vectors>(simd: V, source: &Source, mode: Mode, words: &mut Lanes) {
    if let Some([low, high]) = source.halves {
        change(words, |word| word >> low.first & 0xffff | word >> high.first << 16);
    }
    let sign = if source.data_type.bits() == 16 { 15 } else { 31 };
    let clear = u32::from(source.is_absolute) << sign;
    let flip = u32::from(source.is_negated) << sign | u32::from(source.is_low_half_negated) << 15;
    let (up, down) = (32 - source.bits.first - source.bits.width, 32 - source.bits.width);
    // A shift with the sign serves both cases, if the copies of the sign are then cleared for one of them.
    let kept = if source.extends_sign { u32::MAX } else { u32::MAX >> down } & !clear;
    change(words, |word| ((word << up) as i32 >> down) as u32 & kept ^ flip);
    if source.is_widened {
        *words = widen_lanes(simd, words);
    } else if flushes(source, mode) {
        change(words, flush);
    }
}

/// Scales, clamps and flushes a floating-point result.
#[inline(always)]
fn modify_result(destination: &Destination, mode: Mode, value: &mut [Lanes; 2]) {
    if destination.scale.is_some() || destination.clamps {
        scale_and_clamp(destination, mode, value);
    }
    if destination.data_type == DataType::F32 && mode.flushes_single_results() {
        change(&mut value[0], flush);
    }
}

#[inline(never)]
fn scale_and_clamp(destination: &Destination, mode: Mode, [low, high]: &mut [Lanes; 2]) {
    // Only single precision can flush its results, so only it is ever scaled.
    let (scale, clamps) = (destination.scale.filter(|_| mode.scales_single_results()), destination.clamps);
    match destination.data_type {
        DataType::F16 => change(low, |word| to_half(clamp_if(clamps, from_half(word)))),
        DataType::F32 => {
            change(low, |word| clamp_if(clamps, f32::from_bits(word) * scale.unwrap_or(1.0)).to_bits())
        }
        DataType::F64 if clamps => {
            for (low, high) in low.iter_mut().zip(high) {
                let bits = clamp_if(true, f64::from_bits(join(*low, *high))).to_bits();
                (*low, *high) = (bits as u32, (bits >> 32) as u32);
            }
        }
        _ => {}
    }
}

/// To between 0 and 1. NaN becomes 0.
fn clamp_if<T: Float>(clamps: bool, value: T) -> T {
    let (zero, one) = (T::rounded(0.0), T::rounded(1.0));
    match value {
        _ if !clamps => value,
        _ if value > one => one,
        _ if value > zero => value,
        _ => zero,
    }
}

/// Moves a result into the bits that the destination selects, and fills the others. `old` is the register's value.
#[inline(always)]
fn place_in_field(destination: &Destination, result: &mut Lanes, old: &Lanes) {
    if destination.bits == BitField::WHOLE {
        return;
    }
    let BitField { first, width } = destination.bits;
    let field = u32::MAX >> (32 - width) << first;
    // Which bits come from the result with its sign extended, and which from the old value.
    let (from_result, from_old) = match destination.unused {
        UnusedBits::Zero => (field, 0),
        UnusedBits::SignExtend => (u32::MAX, 0),
        UnusedBits::Preserve => (field, !field),
    };
    for (new, old) in result.iter_mut().zip(old) {
        let extended = ((*new << (32 - width)) as i32 >> (32 - width)) as u32;
        *new = extended << first & from_result | old & from_old;
    }
}

#[inline(always)]
fn change(words: &mut Lanes, change: impl Fn(u32) -> u32) {
    for word in words {
        *word = change(*word);
    }
}

fn flush(word: u32) -> u32 {
    f32::from_bits(word).flushed().to_bits()
}
