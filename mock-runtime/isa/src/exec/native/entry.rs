//! The way into translated code, and its way back to the steps.

use std::any::Any;
use std::cell::Cell;
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{self, NonNull};

use super::assembler::{Gpr, Place};
use crate::exec::context::Context;
use crate::exec::fault::Fault;
use crate::exec::memory::Region;
use crate::exec::step::Step;
use crate::exec::wave::{Flow, Wave};

/// What the general registers hold throughout: the [`Wave`], its first vector register, how many instructions it has run
/// in this turn, and the [`Frame`]. Calls keep all four.
pub(super) const WAVE: Gpr = Gpr(13);
pub(super) const VECTORS: Gpr = Gpr(14);
pub(super) const COUNT: Gpr = Gpr(12);
pub(super) const FRAME: Gpr = Gpr(15);

pub(super) const LDS: Place = Place::Memory(FRAME, offset_of!(Frame, lds) as i32);
pub(super) const LDS_SIZE: Place = Place::Memory(FRAME, offset_of!(Frame, lds_size) as i32);
pub(super) const REGIONS: Place = Place::Memory(FRAME, offset_of!(Frame, regions) as i32);
pub(super) const FIRST_WAVE: Place = Place::Memory(FRAME, offset_of!(Frame, first_wave) as i32);
pub(super) const LAST_WAVE: Place = Place::Memory(FRAME, offset_of!(Frame, last_wave) as i32);
pub(super) const BUDGET: Place = Place::Memory(FRAME, offset_of!(Frame, budget) as i32);
pub(super) const EXECUTED: Place = Place::Memory(FRAME, offset_of!(Frame, executed) as i32);
pub(super) const ROUNDS: Place = Place::Memory(FRAME, offset_of!(Frame, rounds) as i32);
pub(super) const ENDED: Place = Place::Memory(FRAME, offset_of!(Frame, ended) as i32);

/// How many words the frame has for the code's own use.
pub(super) const SPARE_WORDS: usize = 8;

pub(super) fn spare_word(index: usize) -> Place {
    Place::Memory(FRAME, (offset_of!(Frame, spare_words) + 4 * index) as i32)
}

/// A context, and what translated code reads and writes besides wavefronts.
pub(crate) struct Frame<'a, 'b, 'c> {
    lds: *mut u8,
    lds_size: usize,
    regions: *const Region,
    /// The wavefronts that pass the turn to each other. With a null `last_wave` and no `budget`, the code returns after one turn.
    first_wave: *mut Wave,
    last_wave: *mut Wave,
    /// Another round starts only if fewer instructions than this have run.
    budget: u64,
    /// As in [`Turns`].
    executed: u64,
    rounds: u64,
    ended: usize,
    spare_words: [u32; SPARE_WORDS],
    pub(crate) context: &'a mut Context<'b, 'c>,
    stop: Option<Stop>,
}

/// Why a step has not let the code go on.
enum Stop {
    Fault(Box<Fault>),
    /// It cannot unwind through translated code.
    Panic(Box<dyn Any + Send>),
}

impl<'a, 'b, 'c> Frame<'a, 'b, 'c> {
    #[inline(always)]
    pub(crate) fn new(context: &'a mut Context<'b, 'c>) -> Self {
        let (lds, lds_size, regions) = (context.lds.as_mut_ptr(), context.lds.len(), context.global.recent());
        let (first_wave, last_wave) = (ptr::null_mut(), ptr::null_mut());
        Self {
            lds,
            lds_size,
            regions,
            first_wave,
            last_wave,
            budget: 0,
            executed: 0,
            rounds: 0,
            ended: 0,
            spare_words: [0; _],
            context,
            stop: None,
        }
    }

    #[inline(always)]
    fn outcome(&mut self) -> Result<(), Box<Fault>> {
        match self.stop.take() {
            None => Ok(()),
            Some(Stop::Fault(fault)) => Err(fault),
            Some(Stop::Panic(payload)) => resume_unwind(payload),
        }
    }
}

/// How code reaches the block at `pc`: with the link's address in RAX, it jumps to `code`. Until the block is translated,
/// the code there gives the wavefront that `pc`, and returns.
#[repr(C)]
pub(super) struct Link {
    pub(super) code: Cell<usize>,
    pub(super) pc: u64,
}

/// The start of a translated block. The [`Translations`](super::Translations) that gave it must still have its code.
#[derive(Clone, Copy)]
pub(crate) struct Entry(pub(super) NonNull<Link>);

// SAFETY: it goes from thread to thread together with its code.
unsafe impl Send for Entry {}

/// How far [`Entry::run_turns`] has come.
pub(crate) struct Turns {
    /// How many rounds have ended with all wavefronts at a barrier, which has then opened.
    pub(crate) rounds: u64,
    /// Whose turn it is in the next. The `flow` of each wavefront before it is `Barrier` or `End`.
    pub(crate) position: usize,
    /// How many instructions that turn has taken so far, and how many all before it took.
    pub(crate) count: u64,
    pub(crate) executed: u64,
    /// Whether every wavefront has ended in that round, the last with that turn.
    pub(crate) have_all_ended: bool,
}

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
        // SAFETY: the frame has no other wavefronts.
        let (_, count) = unsafe { self.call(wave, frame, count) };
        frame.outcome().map(|()| count)
    }

    /// Runs rounds of turns for wavefronts that all stand at this block, which is linked. It goes on for as long as each turn
    /// is all translated code and ends at a barrier or the kernel's end. A round is the last if a wavefront ends in it, or
    /// if `budget` instructions have run by its end.
    #[inline(always)]
    pub(crate) fn run_turns(
        self,
        waves: &mut [Wave],
        frame: &mut Frame<'_, '_, '_>,
        budget: u64,
    ) -> Result<Turns, Box<Fault>> {
        for wave in &mut *waves {
            wave.start_turn();
            wave.link = self.0.as_ptr().expose_provenance();
        }
        let last = waves.len().checked_sub(1).expect("a workgroup has a wavefront");
        let first = waves.as_mut_ptr();
        (frame.first_wave, frame.last_wave) = (first, first.wrapping_add(last));
        (frame.budget, frame.executed, frame.rounds, frame.ended) = (budget, 0, 0, 0);
        // SAFETY: the frame's wavefronts are `waves`, and each has a link.
        let (current, count) = unsafe { self.call(first, frame, 0) };
        (frame.last_wave, frame.budget) = (ptr::null_mut(), 0);
        let position = (current.addr() - first.addr()) / size_of::<Wave>();
        let have_all_ended = frame.ended == waves.len();
        for (index, wave) in waves.iter_mut().enumerate().take_while(|_| !have_all_ended) {
            if index != position && wave.flow != Flow::End {
                // SAFETY: the code has left the address of one of its links there.
                wave.pc = unsafe { (*ptr::with_exposed_provenance::<Link>(wave.link)).pc };
                wave.flow = Flow::Barrier;
            }
        }
        frame.outcome().map(|()| Turns {
            rounds: frame.rounds,
            position,
            count,
            executed: frame.executed,
            have_all_ended,
        })
    }

    /// Gives the wavefront whose turn it is in the end, and its count.
    ///
    /// # Safety
    /// `wave` and the frame's wavefronts must be borrowed exclusively.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn call(
        self,
        mut wave: *mut Wave,
        frame: &mut Frame<'_, '_, '_>,
        mut count: u64,
    ) -> (*mut Wave, u64) {
        // SAFETY: the code follows the C convention, but for these registers. It touches the wavefronts, and memory whose
        // bounds it has checked. The extra word aligns the stack for the calls that it makes.
        unsafe {
            let vectors = (*wave).vectors.as_mut_ptr();
            std::arch::asm!(
                "push rax", "call [rax]", "pop rax",
                inout("rax") self.0.as_ptr() => _,
                inout("r13") wave, inout("r14") vectors => _, inout("r12") count, in("r15") frame,
                clobber_abi("C"),
            );
        }
        (wave, count)
    }

    #[cfg(not(target_arch = "x86_64"))]
    unsafe fn call(self, _: *mut Wave, _: &mut Frame<'_, '_, '_>, _: u64) -> (*mut Wave, u64) {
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
    let steps = unsafe { std::slice::from_raw_parts(first, count) };
    let run = || steps.iter().try_for_each(|step| step.run_or_tolerate(wave, frame.context));
    frame.stop = Some(match catch_unwind(AssertUnwindSafe(run)) {
        Ok(Ok(())) => return true,
        Ok(Err(fault)) => Stop::Fault(fault),
        Err(payload) => Stop::Panic(payload),
    });
    false
}
