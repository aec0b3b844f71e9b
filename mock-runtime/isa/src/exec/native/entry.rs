//! The way into translated code, and its way back to the steps.

use std::mem::offset_of;
use std::ptr::NonNull;

use super::assembler::{Gpr, Place};
use crate::exec::context::Context;
use crate::exec::fault::Fault;
use crate::exec::memory::Region;
use crate::exec::step::Step;
use crate::exec::wave::Wave;

/// What the general registers hold throughout: the [`Wave`], its first vector register, how many instructions it has run
/// in this turn, and the [`Frame`]. Calls keep all four.
pub(super) const WAVE: Gpr = Gpr(13);
pub(super) const VECTORS: Gpr = Gpr(14);
pub(super) const COUNT: Gpr = Gpr(12);
pub(super) const FRAME: Gpr = Gpr(15);

pub(super) const LDS: Place = Place::Memory(FRAME, offset_of!(Frame, lds) as i32);
pub(super) const LDS_SIZE: Place = Place::Memory(FRAME, offset_of!(Frame, lds_size) as i32);
pub(super) const REGIONS: Place = Place::Memory(FRAME, offset_of!(Frame, regions) as i32);

/// A context, and the parts of it that translated code reads.
pub(crate) struct Frame<'a, 'b, 'c> {
    lds: *mut u8,
    lds_size: usize,
    regions: *const Region,
    pub(crate) context: &'a mut Context<'b, 'c>,
    fault: Option<Box<Fault>>,
}

impl<'a, 'b, 'c> Frame<'a, 'b, 'c> {
    #[inline(always)]
    pub(crate) fn new(context: &'a mut Context<'b, 'c>) -> Self {
        let (lds, lds_size, regions) = (context.lds.as_mut_ptr(), context.lds.len(), context.global.recent());
        Self { lds, lds_size, regions, context, fault: None }
    }
}

/// The start of a translated block. The [`Translations`](super::Translations) that gave it must still have its code.
#[derive(Clone, Copy)]
pub(crate) struct Entry(pub(super) NonNull<u8>);

// SAFETY: it goes from thread to thread together with its code.
unsafe impl Send for Entry {}

impl Entry {
    /// Runs the block, and those after it that are linked, until the wavefront's `flow` is set or its turn is used up.
    /// `count` is how many instructions it has run in that turn. Gives the new count.
    #[inline(always)]
    pub(crate) fn run(
        self,
        wave: &mut Wave,
        frame: &mut Frame<'_, '_, '_>,
        count: u64,
    ) -> Result<u64, Box<Fault>> {
        let count = self.call(wave, frame, count);
        frame.fault.take().map_or(Ok(count), Err)
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn call(self, wave: &mut Wave, frame: &mut Frame<'_, '_, '_>, mut count: u64) -> u64 {
        let vectors = wave.vectors.as_mut_ptr();
        // SAFETY: the code follows the C convention, but for these registers. It touches the wavefront, and memory whose
        // bounds it has checked. The extra word aligns the stack for the calls that it makes.
        unsafe {
            std::arch::asm!(
                "push rax", "call rax", "pop rax",
                inout("rax") self.0.as_ptr() => _,
                in("r13") wave, in("r14") vectors, inout("r12") count, in("r15") frame,
                clobber_abi("C"),
            );
        }
        count
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn call(self, _: &mut Wave, _: &mut Frame<'_, '_, '_>, _: u64) -> u64 {
        unreachable!("only x86-64 has translated code")
    }
}

/// What translated code calls. Tells whether it can go on.
///
/// # Safety
/// There must be `count` steps at `first`.
pub(super) unsafe extern "C" fn run_steps(
    first: *const Step,
    count: usize,
    wave: &mut Wave,
    frame: &mut Frame<'_, '_, '_>,
) -> bool {
    // SAFETY: the caller vouches for them.
    for step in unsafe { std::slice::from_raw_parts(first, count) } {
        if let Err(fault) = step.run_or_tolerate(wave, frame.context) {
            frame.fault = Some(fault);
            return false;
        }
    }
    true
}

/// Where a link leads until its block is translated. A jump here returns from [`Entry::run`].
pub(super) extern "C" fn leave() {}
