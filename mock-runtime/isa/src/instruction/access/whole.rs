//! Loads and stores for a whole wavefront at once.

use std::marker::PhantomData;

use super::{Movement, Space, Transfer};
use crate::execute::Context;
use crate::execute::memory::{Spread, Window};
use crate::execute::wave::{Aligned, LANES, Lanes, VectorFile, Vgpr, Wave, join};
use crate::instruction::{Executed, Operation};
use crate::simd::{Routine, Task, Vectors};

static ZEROS: Aligned<Lanes> = Aligned([0; LANES]);

/// Each lane's address is `base` plus its value in two registers. In LDS and scratch memory it is the low half of that.
#[derive(Clone, Copy)]
pub(super) struct Addressing {
    pub(super) space: Space,
    pub(super) base: u64,
    pub(super) low: Option<Vgpr>,
    pub(super) high: Option<Vgpr>,
}

/// An encoding's way of finding what an operation moves, and where.
pub(super) trait Encoding {
    fn locate<'a>(operation: &'a Operation, wave: &Wave) -> (&'a Movement, Addressing);
}

/// Single words have code of their own, since most transfers are of those.
const LOAD_WORD: u8 = 0;
const STORE_WORD: u8 = 1;
const OTHER: u8 = 2;

struct Whole<E, const KIND: u8>(PhantomData<E>);

impl Transfer {
    pub(super) fn routine<E: Encoding>(self) -> Routine {
        match self {
            Self::Load(1) => Routine::vectorised::<Whole<E, LOAD_WORD>>(),
            Self::Store(1) => Routine::vectorised::<Whole<E, STORE_WORD>>(),
            Self::Atomic(_) => Routine::plain(by_lane::<E>),
            _ => Routine::vectorised::<Whole<E, OTHER>>(),
        }
    }
}

#[inline(always)]
fn or_zeros(register: Option<Vgpr>, vectors: &VectorFile) -> &Lanes {
    match register {
        Some(register) => vectors.get(register),
        None => &ZEROS.0,
    }
}

#[inline(never)]
fn by_lane<E: Encoding>(operation: &Operation, wave: &mut Wave, context: &mut Context<'_, '_>) -> Executed {
    let (movement, to) = E::locate(operation, wave);
    let (low, high) = (or_zeros(to.low, &wave.vectors), or_zeros(to.high, &wave.vectors));
    let addresses = std::array::from_fn(|lane| to.base.wrapping_add(join(low[lane], high[lane])));
    movement.execute_by_lane((to.space, &addresses, wave.exec()), wave, context)
}

impl<E: Encoding, const KIND: u8> Task for Whole<E, KIND> {
    #[inline(always)]
    fn run<V: Vectors>(
        simd: V,
        operation: &Operation,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Executed {
        let (movement, to) = E::locate(operation, wave);
        match Self::attempt(simd, movement, to, wave, context) {
            Some(()) => Ok(()),
            None => by_lane::<E>(operation, wave, context),
        }
    }
}

impl<E, const KIND: u8> Whole<E, KIND> {
    /// Does nothing, and gives `None`, unless the places of all active lanes lie in one piece of memory.
    #[inline(always)]
    fn attempt<V: Vectors>(
        simd: V,
        movement: &Movement,
        to: Addressing,
        wave: &mut Wave,
        context: &mut Context<'_, '_>,
    ) -> Option<()> {
        let (active, Wave { vectors, scratch, .. }) = (wave.exec(), &mut *wave);
        if active == 0 {
            return Some(());
        }
        let (lane, mut high) = (active.trailing_zeros() as usize % LANES, 0);
        if let Some(register) = to.high {
            high = vectors.get(register)[lane];
            if !simd.all_within(vectors.get(register), high, 0, active) {
                return None;
            }
        }
        let (low, bytes) = (or_zeros(to.low, vectors), if KIND == OTHER { movement.bytes } else { 4 });
        let address = to.base.wrapping_add(join(low[lane], high));
        let space = to.space.of(address);
        let window = match space {
            Space::Global | Space::Flat => {
                context.global.window((address, low[lane]), bytes, movement.access, &movement.hint)?
            }
            // A flat address whose low half wraps has left its aperture.
            _ if to.space == Space::Flat && !simd.all_within(low, 0, !(to.base as u32), active) => {
                return None;
            }
            Space::Lds => Window::shared(context.lds, to.base as u32, bytes)?,
            Space::Scratch => Window::private(scratch, to.base as u32, bytes)?,
        };
        let array = if KIND == OTHER { None } else { window.array(simd, low, active) };
        if let (Some(array), Space::Global | Space::Flat) = (&array, space) {
            array.look_ahead(simd);
        }
        match array {
            Some(array) if KIND == LOAD_WORD => array.load(simd, vectors.get_mut(movement.destination)),
            Some(array) => array.store(simd, vectors.get(movement.data)),
            None if KIND == LOAD_WORD
                && active == u64::MAX
                && let Some(rows) = window.rows(simd, low) =>
            {
                rows.load(vectors.get_mut(movement.destination));
            }
            None => {
                let spread = window.spread(simd, low, active, &mut context.shared.offsets.0)?;
                match KIND {
                    LOAD_WORD => spread.load(vectors.get_mut(movement.destination)),
                    STORE_WORD => spread.store(vectors.get(movement.data)),
                    _ => movement.move_each(&spread, vectors)?,
                }
            }
        }
        if space != Space::Scratch {
            movement.note(KIND == STORE_WORD, wave);
        }
        Some(())
    }
}

impl Movement {
    #[inline(never)]
    fn move_each(&self, spread: &Spread<'_>, vectors: &mut VectorFile) -> Option<()> {
        macro_rules! each {
            ($method:ident($($argument:expr),*)) => {
                spread.each(|lane, place| self.$method($($argument,)* lane, place, vectors))
            };
        }
        match self.transfer {
            Transfer::Load(2) => each!(load(2)),
            Transfer::Load(4) => each!(load(4)),
            Transfer::Load(words) => each!(load(words)),
            Transfer::Store(2) => each!(store(2)),
            Transfer::Store(4) => each!(store(4)),
            Transfer::Store(words) => each!(store(words)),
            Transfer::LoadNarrow(narrow, part) => each!(load_narrow(narrow, part)),
            Transfer::StoreNarrow(narrow, part) => each!(store_narrow(narrow, part)),
            Transfer::Atomic(_) => return None,
        }
        Some(())
    }
}
