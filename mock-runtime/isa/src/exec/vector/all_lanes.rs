//! Runs a row on the active lanes of a wavefront, from registers to registers.

use std::marker::PhantomData;

use super::half_lanes::{narrow_lanes, widen_lanes};
use super::lane_types::{LaneState, Output};
use super::nan;
use crate::decode::{DataType, Relations, Sgpr, VectorOpcode};
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::registers::{Aligned, Register};
use crate::exec::scalar_input::ScalarInput;
use crate::exec::simd::{Portable, Vectors};
use crate::exec::step::Task;
use crate::exec::wave::Wave;
use crate::lanes::{LANES, LaneMask, Lanes, lanes_of};

/// What a row makes of the bits of one lane's sources: the bits of its result, and its bit of a mask.
pub(super) type LaneFunction = fn(u64, u64, u64, &LaneState) -> (u64, bool);

/// Where a row finds its operands and puts its results. It ignores those that its opcode lacks.
#[derive(Clone, Copy)]
pub(super) struct RowOperands {
    pub(super) opcode: VectorOpcode,
    pub(super) lane: LaneFunction,
    pub(super) sources: [VectorInput; 3],
    pub(super) mask_source: ScalarInput,
    pub(super) destination: Register,
    pub(super) mask_destination: Sgpr,
    pub(super) relations: Relations,
    pub(super) truth_table: u8,
    /// Only [`lane_by_lane`] heeds this.
    pub(super) saturates: bool,
}

/// The low and the high word of a value in each lane.
#[derive(Clone, Copy)]
pub(super) enum VectorInput {
    Register(Register),
    Constant(&'static [Lanes; 2]),
}

impl VectorInput {
    /// The inline integer constants are so common that each has its lanes ready. Other values give `None`.
    pub(super) fn constant(value: u64) -> Option<Self> {
        const LEAST: i64 = -16;
        static SMALL: Aligned<[[Lanes; 2]; 81]> = {
            let (mut all, mut index) = ([[[0; LANES]; 2]; _], 0);
            while index < all.len() {
                let value = LEAST + index as i64;
                all[index] = [[value as u32; LANES], [(value >> 32) as u32; LANES]];
                index += 1;
            }
            Aligned(all)
        };
        SMALL.0.get(usize::try_from((value as i64).checked_sub(LEAST)?).ok()?).map(Self::Constant)
    }

    #[inline(always)]
    pub(super) fn lanes<'a>(&self, wave: &'a Wave) -> &'a [Lanes; 2] {
        match *self {
            Self::Register(register) => wave.vectors.pair(register),
            Self::Constant(lanes) => lanes,
        }
    }
}

impl RowOperands {
    #[inline(always)]
    fn source_lanes<'a>(&self, wave: &'a Wave) -> [&'a [Lanes; 2]; 3] {
        let [a, b, c] = &self.sources;
        [a.lanes(wave), b.lanes(wave), c.lanes(wave)]
    }
}

#[inline(always)]
fn bits_of([low, high]: &[Lanes; 2], lane: usize) -> u64 {
    join(low[lane], high[lane])
}

/// Calls the row's function for each active lane. This serves every row and every case.
#[inline(never)]
pub(super) fn lane_by_lane(operands: &RowOperands, wave: &mut Wave, _: &mut Context<'_, '_>) -> StepResult {
    let (RowOperands { opcode, destination, .. }, active) = (*operands, wave.exec());
    let mut results = [[0; LANES]; 2];
    let bits = compute(operands, active, wave, &mut results);
    if let Some(data_type) = opcode.result() {
        if nan::is_suspected(Portable, data_type, &results, active) {
            correct_nans(operands, data_type, active, wave, &mut results);
        }
        Portable.merge(wave.vector_mut(destination), &results[0], active);
        if data_type.bits() == 64 {
            Portable.merge(wave.vector_mut(destination.after(1)), &results[1], active);
        }
    }
    if opcode.writes_mask() {
        wave.set_lane_mask(operands.mask_destination, bits);
    }
    Ok(())
}

/// Calls the row's function for some lanes, and gives their bits of the mask.
#[inline(never)]
fn compute(operands: &RowOperands, lanes: LaneMask, wave: &Wave, results: &mut [Lanes; 2]) -> LaneMask {
    let RowOperands { relations, truth_table, saturates, .. } = *operands;
    let ([a, b, c], mask, mut bits) = (operands.source_lanes(wave), operands.mask_source.pair(wave), 0);
    let mut state =
        LaneState { lane: 0, bit: false, relations, truth_table, saturates, is_vectorised: false };
    for lane in lanes_of(lanes) {
        (state.lane, state.bit) = (lane as u32, mask >> lane & 1 == 1);
        let (result, bit) = (operands.lane)(bits_of(a, lane), bits_of(b, lane), bits_of(c, lane), &state);
        (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
        bits |= LaneMask::from(bit) << lane;
    }
    bits
}

#[inline(never)]
fn correct_nans(
    operands: &RowOperands,
    data_type: DataType,
    lanes: LaneMask,
    wave: &Wave,
    results: &mut [Lanes; 2],
) {
    let [a, b, c] = operands.source_lanes(wave);
    for lane in lanes_of(lanes) {
        let sources = [bits_of(a, lane), bits_of(b, lane), bits_of(c, lane)];
        let result = nan::corrected(bits_of(results, lane), data_type, sources, operands.opcode.sources());
        (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
    }
}

/// Writes the floating-point results of all lanes, after it has computed those that may be NaNs again, one by one.
/// Gives those lanes, and their bits of the mask.
#[inline(always)]
fn write_floats<V: Vectors>(
    simd: V,
    operands: &RowOperands,
    data_type: DataType,
    results: &mut [Lanes; 2],
    wave: &mut Wave,
) -> (LaneMask, LaneMask) {
    simd.call(
        #[inline(always)]
        move || {
            let (active, mut lanes, mut bits) = (wave.exec(), 0, 0);
            if nan::is_suspected(simd, data_type, results, active) {
                lanes = nan::suspects(data_type, results, active);
                bits = compute(operands, lanes, wave, results);
                correct_nans(operands, data_type, lanes, wave, results);
            }
            simd.merge(wave.vector_mut(operands.destination), &results[0], active);
            if data_type == DataType::F64 {
                simd.merge_by_call(wave.vector_mut(operands.destination.after(1)), &results[1], active);
            }
            (lanes, bits)
        },
    )
}

/// A row as a type, so that its function is inlined into a loop of its own.
pub(super) trait Computation {
    type Result: Output;
    /// Whether it is worth the compile time of writing its results inline.
    const IS_HOT: bool;
    /// For each source, whether it has half precision and the row takes it in single.
    const WIDENED: &[bool];

    fn lane(a: u64, b: u64, c: u64, state: &LaneState) -> (u64, bool);
}

/// Computes all lanes in a loop that the compiler vectorises, and keeps the results of the active ones.
pub(super) struct Vectorised<C>(PhantomData<C>);

impl<C: Computation> Vectorised<C> {
    // As constants, these remove the code that a row does not need before it reaches the optimiser.
    const RESULT_BITS: u32 = if let Some(result) = C::Result::TYPE { result.bits() } else { 0 };
    const FLOAT: Option<DataType> = match C::Result::TYPE {
        float @ Some(DataType::F16 | DataType::F32 | DataType::F64) => float,
        _ => None,
    };

    #[inline(always)]
    fn merge<V: Vectors>(simd: V, register: &mut Lanes, new: &Lanes, active: LaneMask) {
        if C::IS_HOT { simd.merge(register, new, active) } else { simd.merge_by_call(register, new, active) }
    }
}

impl<C: Computation> Task for Vectorised<C> {
    type Operands = RowOperands;

    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operands: &RowOperands,
        wave: &mut Wave,
        _: &mut Context<'_, '_>,
    ) -> StepResult {
        let ([[a, a_high], [b, b_high], [c, c_high]], mask, active) =
            (operands.source_lanes(wave), operands.mask_source.pair(wave), wave.exec());
        let a = if const { C::WIDENED[0] } { &widen_lanes(simd, a) } else { a };
        let b = if const { C::WIDENED[1] } { &widen_lanes(simd, b) } else { b };
        let c = if const { C::WIDENED[2] } { &widen_lanes(simd, c) } else { c };
        // A lane's bit for the mask is the sign of its word in `bits`.
        let (mut results, mut bits) = ([[0; LANES]; 2], [0; LANES]);
        let mut lane = 0;
        while lane < LANES {
            let state = LaneState {
                lane: lane as u32,
                bit: bit_of(mask, lane),
                relations: operands.relations,
                truth_table: operands.truth_table,
                saturates: false,
                is_vectorised: true,
            };
            let (result, bit) = C::lane(
                join(a[lane], a_high[lane]),
                join(b[lane], b_high[lane]),
                join(c[lane], c_high[lane]),
                &state,
            );
            if const { Self::RESULT_BITS > 0 } {
                results[0][lane] = result as u32;
            }
            if const { Self::RESULT_BITS > 32 } {
                results[1][lane] = (result >> 32) as u32;
            }
            if C::Result::WRITES_MASK {
                bits[lane] = u32::from(bit).wrapping_neg();
            }
            lane += 1;
        }
        if C::Result::IS_NARROWED {
            narrow_lanes(simd, &mut results[0]);
        }
        let (again, their_bits) = match const { Self::FLOAT } {
            Some(data_type) if !C::IS_HOT => write_floats(simd, operands, data_type, &mut results, wave),
            Some(data_type) if nan::is_suspected(simd, data_type, &results, active) => {
                // The copy lets the usual case keep its values in the host's registers.
                std::hint::cold_path();
                write_floats(simd, operands, data_type, &mut { results }, wave)
            }
            _ => {
                if const { Self::RESULT_BITS > 0 } {
                    Self::merge(simd, wave.vector_mut(operands.destination), &results[0], active);
                }
                if const { Self::RESULT_BITS > 32 } {
                    Self::merge(simd, wave.vector_mut(operands.destination.after(1)), &results[1], active);
                }
                (0, 0)
            }
        };
        if C::Result::WRITES_MASK {
            wave.set_lane_mask(operands.mask_destination, simd.signs(&bits) & active & !again | their_bits);
        }
        Ok(())
    }
}

/// Testing half the mask against a table lets the compiler do several lanes at once.
#[inline(always)]
fn bit_of(mask: LaneMask, lane: usize) -> bool {
    const BITS: &Lanes = &{
        let (mut bits, mut lane) = ([0; LANES], 0);
        while lane < LANES {
            bits[lane] = 1 << (lane % 32);
            lane += 1;
        }
        bits
    };
    (if lane < 32 { mask as u32 } else { (mask >> 32) as u32 }) & BITS[lane] != 0
}
