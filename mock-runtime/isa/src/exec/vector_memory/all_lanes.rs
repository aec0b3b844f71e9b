//! Loads and stores for a whole wavefront at once.

use std::marker::PhantomData;

use super::address::{Address, Space, or_zeros};
use super::lane_by_lane;
use super::transfer::LoweredTransfer;
use crate::decode::{Transfer, Width};
use crate::exec::access::{Access, AddressSpace};
use crate::exec::bits::join;
use crate::exec::context::Context;
use crate::exec::fault::StepResult;
use crate::exec::memory::{Scattered, Window};
use crate::exec::registers::VectorFile;
use crate::exec::simd::Vectors;
use crate::exec::step::{Routine, Step, Task, run_portable};
use crate::exec::step_list::StepList;
use crate::exec::wave::Wave;
use crate::lanes::{ALL_LANES, first_lane};

struct Operands {
    transfer: LoweredTransfer,
    address: Address,
}

/// The step for a transfer. It reports to no observer.
#[inline(never)]
pub(super) fn step(transfer: Transfer, address: Address, steps: &StepList<'_>) -> Step {
    const GLOBAL: Space = Space::Fixed(AddressSpace::Global);
    const LDS: Space = Space::Fixed(AddressSpace::Lds);
    let transfer = LoweredTransfer::new(transfer);
    // Most transfers are of single words in global memory or LDS, so those have code of their own.
    let routine = match (address.space, transfer.access, transfer.bytes) {
        (_, Access::Atomic, _) => Routine::plain(run_lane_by_lane),
        (GLOBAL, Access::Read, 4) => word_routine::<false, true>(),
        (GLOBAL, Access::Write, 4) => word_routine::<false, false>(),
        (LDS, Access::Read, 4) => word_routine::<true, true>(),
        (LDS, Access::Write, 4) => word_routine::<true, false>(),
        _ => Routine::up_to_avx2::<AllLanes<AnyLoadOrStore>>(),
    };
    steps.step(&routine, Operands { transfer, address })
}

/// The rare x86-64 host without AVX2 makes do with the general code.
fn word_routine<const IS_LDS: bool, const IS_LOAD: bool>() -> Routine<Operands> {
    Routine::one_version::<AllLanes<Word<IS_LDS, IS_LOAD>>>(run_portable::<AllLanes<AnyLoadOrStore>>)
        .and_avx512::<AllLanes<Word<IS_LDS, IS_LOAD>>>()
}

#[inline(never)]
fn run_lane_by_lane(operands: &Operands, wave: &mut Wave, context: &mut Context<'_, '_>) -> StepResult {
    lane_by_lane::run(&operands.transfer, &operands.address.of_each_lane(wave), wave, context)
}

/// What a task knows of its operands at compile time. It reads the rest from them.
trait Specialisation {
    /// It is known to move one word, in this space.
    const WORD_IN: Option<AddressSpace> = None;
    const MAY_LOAD: bool = true;
    const MAY_STORE: bool = true;
}

enum Word<const IS_LDS: bool, const IS_LOAD: bool> {}

impl<const IS_LDS: bool, const IS_LOAD: bool> Specialisation for Word<IS_LDS, IS_LOAD> {
    const WORD_IN: Option<AddressSpace> = Some(if IS_LDS { AddressSpace::Lds } else { AddressSpace::Global });
    const MAY_LOAD: bool = IS_LOAD;
    const MAY_STORE: bool = !IS_LOAD;
}

enum AnyLoadOrStore {}

impl Specialisation for AnyLoadOrStore {}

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
    Operands { transfer, address }: &Operands,
    wave: &mut Wave,
    context: &mut Context<'_, '_>,
) -> Option<()> {
    let active = wave.exec();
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
    let is_load = !S::MAY_STORE || (S::MAY_LOAD && transfer.access == Access::Read);
    let access = if is_load { Access::Read } else { Access::Write };
    let window = match space {
        AddressSpace::Global => context.global.window((first, low[lane]), bytes, access, &transfer.hint)?,
        AddressSpace::Lds => Window::shared(context.lds, base as u32, bytes)?,
        AddressSpace::Scratch => Window::private(scratch, base as u32, bytes)?,
    };
    if bytes == 4
        && let Some(words) = window.contiguous(simd, low, active)
    {
        if space == AddressSpace::Global {
            words.prefetch_next(simd);
        }
        if S::MAY_LOAD && is_load {
            words.load(simd, vectors.get_mut(transfer.register));
        } else if S::MAY_STORE {
            words.store(simd, vectors.get(transfer.register));
        }
    } else if S::MAY_LOAD
        && (is_load && bytes == 4 && active == ALL_LANES)
        && let Some(rows) = window.rows(simd, low)
    {
        rows.load(vectors.get_mut(transfer.register));
    } else {
        let scattered = window.scattered(simd, low, active, &mut context.dispatch.offsets.0)?;
        match (bytes, is_load) {
            (4, true) => scattered.load(vectors.get_mut(transfer.register)),
            (4, false) => scattered.store(vectors.get(transfer.register)),
            _ => move_scattered(transfer, &scattered, vectors),
        }
    }
    if space != AddressSpace::Scratch {
        transfer.note_activity(!is_load, wave);
    }
    Some(())
}

/// Loads or stores other than one word for each lane. The commonest widths get loops of their own.
#[inline(never)]
fn move_scattered(transfer: &LoweredTransfer, scattered: &Scattered<'_>, vectors: &mut VectorFile) {
    macro_rules! each {
        ($method:ident, $width:expr) => {
            match $width {
                Width::Words(2) => {
                    scattered.each(|lane, at| transfer.$method(Width::Words(2), lane, at, vectors))
                }
                Width::Words(4) => {
                    scattered.each(|lane, at| transfer.$method(Width::Words(4), lane, at, vectors))
                }
                width => scattered.each(|lane, at| transfer.$method(width, lane, at, vectors)),
            }
        };
    }
    match transfer.decoded {
        Transfer::Load { width, .. } => each!(load, width),
        Transfer::Store { width, .. } => each!(store, width),
        Transfer::Atomic { .. } => unreachable!("atomic operations go lane by lane"),
    }
}
