//! Runs a row on the active lanes of a wavefront, from registers to registers.

use std::marker::PhantomData;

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
    let RowOperands { opcode, relations, truth_table, saturates, destination, .. } = *operands;
    let ([a, b, c], mask, active) =
        (operands.source_lanes(wave), operands.mask_source.pair(wave), wave.exec());
    let (mut results, mut bits): (_, LaneMask) = ([[0; LANES]; 2], 0);
    let mut state = LaneState { lane: 0, bit: false, relations, truth_table, saturates };
    for lane in lanes_of(active) {
        (state.lane, state.bit) = (lane as u32, mask >> lane & 1 == 1);
        let (result, bit) = (operands.lane)(bits_of(a, lane), bits_of(b, lane), bits_of(c, lane), &state);
        (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
        bits |= LaneMask::from(bit) << lane;
    }
    if let Some(data_type) = opcode.result() {
        if nan::is_suspected(Portable, data_type, &results, active) {
            for lane in lanes_of(active) {
                let sources = [bits_of(a, lane), bits_of(b, lane), bits_of(c, lane)];
                let result = nan::corrected(bits_of(&results, lane), data_type, sources, opcode.sources());
                (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
            }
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

/// A row as a type, so that its function is inlined into a loop of its own.
pub(super) trait Computation {
    type Result: Output;
    /// Whether it is worth the compile time of writing its results inline.
    const IS_HOT: bool;

    fn lane(a: u64, b: u64, c: u64, state: &LaneState) -> (u64, bool);
}

/// Computes all lanes in a loop that the compiler vectorises, and keeps the results of the active ones.
pub(super) struct Vectorised<C>(PhantomData<C>);

impl<C: Computation> Vectorised<C> {
    // As constants, these remove the code that a row does not need before it reaches the optimiser.
    const RESULT_BITS: u32 = if let Some(result) = C::Result::TYPE { result.bits() } else { 0 };
    const IS_FLOAT: bool = matches!(C::Result::TYPE, Some(DataType::F16 | DataType::F32 | DataType::F64));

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
        context: &mut Context<'_, '_>,
    ) -> StepResult {
        let ([a, b, c], mask, active) =
            (operands.source_lanes(wave), operands.mask_source.pair(wave), wave.exec());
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
            };
            let (result, bit) = C::lane(bits_of(a, lane), bits_of(b, lane), bits_of(c, lane), &state);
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
        if Self::IS_FLOAT
            && let Some(data_type) = C::Result::TYPE
            && nan::is_suspected(simd, data_type, &results, active)
        {
            // Starting anew here lets the usual case keep its values in the host's registers.
            std::hint::cold_path();
            return lane_by_lane(operands, wave, context);
        }
        if const { Self::RESULT_BITS > 0 } {
            Self::merge(simd, wave.vector_mut(operands.destination), &results[0], active);
        }
        if const { Self::RESULT_BITS > 32 } {
            Self::merge(simd, wave.vector_mut(operands.destination.after(1)), &results[1], active);
        }
        if C::Result::WRITES_MASK {
            wave.set_lane_mask(operands.mask_destination, simd.signs(&bits) & active);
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
