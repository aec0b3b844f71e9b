//! Loads, stores and atomic operations for a whole wavefront at once.

use std::cell::Cell;
use std::marker::PhantomData;

use super::address::{Address, Space, or_zeros};
use super::transfer::{LoweredTransfer, placed};
use super::{all_atomics, lane_by_lane};
use crate::decode::{Narrow, RegisterPart, Transfer, Width};
use crate::exec::access::{Access, AddressSpace};
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::memory::{RegionHint, Scattered, Window};
use crate::exec::registers::VectorFile;
use crate::exec::simd::Vectors;
use crate::exec::step::{Routine, Step, Task, run_portable};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::{ALL_LANES, first_lane, lanes_of};

struct Operands {
    transfer: LoweredTransfer,
    address: Address,
    /// That of its last run.
    pattern: Cell<Pattern>,
}

/// How the addresses of single words lie.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::exec) enum Pattern {
    Consecutive,
    /// Each 16 lanes have consecutive ones, or one for all.
    ConsecutiveRows,
    UniformRows,
    Scattered,
}

/// The step for a transfer. It reports to no observer.
#[inline(never)]
pub(super) fn step(transfer: Transfer, address: Address, steps: &StepList<'_>) -> Step {
    const GLOBAL: Space = Space::Fixed(AddressSpace::Global);
    const LDS: Space = Space::Fixed(AddressSpace::Lds);
    let transfer = LoweredTransfer::new(transfer);
    // Most transfers are of single words in global memory or LDS, so those have code of their own.
    let routine = match (address.space, transfer.access, transfer.bytes) {
        (GLOBAL, Access::Read, 4) => word_routine::<false, true>(),
        (GLOBAL, Access::Write, 4) => word_routine::<false, false>(),
        (LDS, Access::Read, 4) => word_routine::<true, true>(),
        (LDS, Access::Write, 4) => word_routine::<true, false>(),
        _ => Routine::up_to_avx2::<AllLanes<AnyTransfer>>(),
    };
    steps.step(&routine, Operands { transfer, address, pattern: Cell::new(Pattern::Consecutive) })
}

/// Where a step finds its region, if it is one of these.
pub(in crate::exec) fn hint_of(step: &Step) -> Option<&RegionHint> {
    step.operands::<Operands>().map(|operands| &operands.transfer.hint)
}

pub(in crate::exec) fn pattern_of(step: &Step) -> Option<Pattern> {
    step.operands::<Operands>().map(|operands| operands.pattern.get())
}

/// The rare x86-64 host without AVX2 makes do with the general code.
fn word_routine<const IS_LDS: bool, const IS_LOAD: bool>() -> Routine<Operands> {
    Routine::one_version::<AllLanes<Word<IS_LDS, IS_LOAD>>>(run_portable::<AllLanes<AnyTransfer>>)
}

#[inline(never)]
fn run_lane_by_lane(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    lane_by_lane::run(&operands.transfer, &operands.address.of_each_lane(wave), wave, context)
}

/// What a task knows of its operands at compile time. It reads the rest from them.
trait Specialisation {
    /// It is known to move one word, in this space.
    const WORD_IN: Option<AddressSpace> = None;
    /// Whether that word is loaded, and not stored.
    const IS_LOAD: bool = false;
}

enum Word<const IS_LDS: bool, const IS_LOAD: bool> {}

impl<const IS_LDS: bool, const IS_LOAD: bool> Specialisation for Word<IS_LDS, IS_LOAD> {
    const WORD_IN: Option<AddressSpace> = Some(if IS_LDS { AddressSpace::Lds } else { AddressSpace::Global });
    const IS_LOAD: bool = IS_LOAD;
}

enum AnyTransfer {}

impl Specialisation for AnyTransfer {}

struct AllLanes<S>(PhantomData<S>);

impl<S: Specialisation> Task for AllLanes<S> {
    type Operands = Operands;

    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operands: &Operands,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> StepResult {
        match attempt::<S, V>(simd, operands, wave, context) {
            Some(()) => Ok(()),
            None => run_lane_by_lane(operands, wave, context),
        }
    }
}

/// Does nothing, and returns `None`, unless the accesses of all active lanes lie in one piece of memory.
#[inline(always)]
fn attempt<S: Specialisation, V: Vectors>(
    simd: V,
    Operands { transfer, address, pattern }: &Operands,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Option<()> {
    let active = wave.lane_mask(address.lanes);
    if active == 0 {
        return Some(());
    }
    let is_lds = const { matches!(S::WORD_IN, Some(AddressSpace::Lds)) };
    let base = if is_lds { address.offset as u64 } else { address.shared_part(wave) };
    let (Wave { vectors, scratch, .. }, lane, mut high) = (&mut *wave, first_lane(active), 0);
    if const { !matches!(S::WORD_IN, Some(AddressSpace::Lds)) }
        && let Some(register) = address.high
    {
        high = vectors.get(register)[lane];
        if !simd.all_within(vectors.get(register), high, 0, active) {
            return None;
        }
    }
    let low = or_zeros(address.low, vectors);
    let first = base.wrapping_add(join(low[lane], high));
    let (space, bytes) = match S::WORD_IN {
        Some(space) => (space, 4),
        None => (address.space.of(first), transfer.bytes),
    };
    // A flat address whose low half wraps has left its aperture.
    if const { S::WORD_IN.is_none() }
        && (address.space == Space::Flat && space != AddressSpace::Global)
        && !simd.all_within(low, 0, !(base as u32), active)
    {
        return None;
    }
    let access = match (S::WORD_IN, S::IS_LOAD) {
        (None, _) => transfer.access,
        (Some(_), true) => Access::Read,
        (Some(_), false) => Access::Write,
    };
    let (is_load, mut has_changed) = (access == Access::Read, false);
    let window = match space {
        AddressSpace::Global => context.global.window((first, low[lane]), bytes, access, &transfer.hint)?,
        AddressSpace::Lds => Window::shared(context.lds, base as u32, bytes)?,
        AddressSpace::Scratch => Window::private(scratch, base as u32, bytes)?,
    };
    if (bytes == 4 && access != Access::Atomic)
        && let Some(words) = window.contiguous(simd, low, active)
    {
        pattern.set(Pattern::Consecutive);
        if space == AddressSpace::Global {
            words.prefetch_next(simd);
        }
        if is_load {
            words.load(simd, vectors.get_mut(transfer.register));
        } else {
            words.store(simd, vectors.get(transfer.register));
        }
    } else if S::IS_LOAD
        && active == ALL_LANES
        && let Some(rows) = window.rows(simd, low)
    {
        pattern.set(if rows.is_consecutive { Pattern::ConsecutiveRows } else { Pattern::UniformRows });
        rows.load(vectors.get_mut(transfer.register));
    } else {
        pattern.set(Pattern::Scattered);
        let scattered = window.scattered(simd, low, active, &mut context.dispatch.offsets.0)?;
        match (bytes, access) {
            (_, Access::Atomic) => {
                has_changed = all_atomics::run(transfer.decoded, space, &scattered, vectors)?
            }
            (4, Access::Read) => scattered.load::<4>(vectors.get_mut(transfer.register)),
            (4, Access::Write) => scattered.store::<4>(vectors.get(transfer.register)),
            _ => move_scattered(transfer, &scattered, vectors),
        }
    }
    if space != AddressSpace::Scratch {
        transfer.note_activity(has_changed, wave);
    }
    Some(())
}

/// Loads or stores other than one word for each lane.
#[inline(never)]
fn move_scattered(transfer: &LoweredTransfer, scattered: &Scattered<'_>, vectors: &mut VectorFile) {
    let registers = vectors.four_mut(transfer.register);
    match transfer.decoded {
        Transfer::Load { width: Width::Words(2), .. } => scattered.load_words::<2>(registers),
        Transfer::Load { width: Width::Words(3), .. } => scattered.load_words::<3>(registers),
        Transfer::Load { width: Width::Words(_), .. } => scattered.load_words::<4>(registers),
        Transfer::Store { width: Width::Words(2), .. } => scattered.store_words::<2>(registers),
        Transfer::Store { width: Width::Words(3), .. } => scattered.store_words::<3>(registers),
        Transfer::Store { width: Width::Words(_), .. } => scattered.store_words::<4>(registers),
        Transfer::Load { width: Width::Narrow(narrow, part), .. } => {
            let register = &mut registers[0];
            if transfer.bytes == 1 {
                scattered.load::<1>(register)
            } else {
                scattered.load::<2>(register)
            }
            if matches!(narrow, Narrow::I8 | Narrow::I16) || part == RegisterPart::High {
                lanes_of(scattered.active())
                    .for_each(|lane| register[lane] = placed(register[lane], narrow, part));
            }
        }
        Transfer::Store { width: Width::Narrow(_, part), .. } => {
            let mut words = registers[0];
            words.iter_mut().for_each(|word| *word >>= if part == RegisterPart::High { 16 } else { 0 });
            if transfer.bytes == 1 { scattered.store::<1>(&words) } else { scattered.store::<2>(&words) }
        }
        Transfer::Atomic { .. } => unreachable!("an atomic operation is no load or store"),
    }
}
