//! A second stack, for a thread whose own has too little room for this library.
//!
//! A program may give a thread 16 KiB, of which glibc takes a third. Interpreting a kernel needs more, and so does
//! loading a tool. Exceptions, `longjmp`, `pthread_exit` and debuggers all pass from one stack to the other.
//!
//! Only a thread that is on its own stack switches. So a nested call stays on the side stack, and a coroutine on its own.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::pages::{self, Area};
use crate::thread_exit::AtThreadExit;
use crate::{errno, thread};

/// A thread with less room than this switches. A sanitizer gives each thread 128 KiB, and must not see a switch.
const ENOUGH: usize = 96 << 10;
/// With its guard page.
const BYTES: usize = 1 << 20;
/// Linux maps nothing else this close to the top of the main thread's stack.
const MAIN_STACK_BYTES: usize = 8 << 20;

/// An address near that top, or 0.
static MAIN_STACK: AtomicUsize = AtomicUsize::new(0);

struct Stacks {
    /// The lowest address of the thread's own stack.
    lowest: Cell<usize>,
    /// How many addresses from there on leave too little room: all of them until the thread has been asked.
    short: Cell<usize>,
    side: Cell<Option<NonNull<u8>>>,
}

const UNKNOWN: usize = usize::MAX;

thread_local! {
    static STACKS: Stacks = const { Stacks { lowest: Cell::new(0), short: Cell::new(UNKNOWN), side: Cell::new(None) } };
}

/// Whether the caller is known to be on the main thread's stack, and so never switches. It is the quicker test.
#[inline(always)]
pub fn is_on_main_stack() -> bool {
    MAIN_STACK.load(Relaxed).wrapping_sub(stack_pointer()) < MAIN_STACK_BYTES
}

/// Whether the calling thread has too little room, or has not been through [`learn`].
#[inline]
pub fn may_be_needed() -> bool {
    STACKS.with(|stacks| stack_pointer().wrapping_sub(stacks.lowest.get()) < stacks.short.get())
}

/// Finds the bounds of the calling thread's stack, if they are unknown. glibc then calls `malloc`, so do not call this
/// from a function that an allocator may use.
pub fn learn() {
    STACKS.with(|stacks| {
        if stacks.short.get() == UNKNOWN {
            stacks.short.set(0);
            // SAFETY: the call has no preconditions. Linux puts these bytes just below the arguments.
            MAIN_STACK.store(unsafe { libc::getauxval(libc::AT_RANDOM) } as usize, Relaxed);
            if let Some(lowest) = errno::preserve(lowest_address) {
                stacks.lowest.set(lowest);
                stacks.short.set(ENOUGH);
            }
        }
    });
}

/// Runs `body` on the side stack if the thread has been through [`learn`] and has too little room, and else in place.
#[inline]
pub fn with_room<T>(body: impl FnOnce() -> T) -> T {
    let (mut body, mut result) = (Some(body), None);
    run(&mut || result = body.take().map(|body| body()));
    result.expect("the body has run")
}

type Body<'a> = &'a mut dyn FnMut();

#[inline(never)]
fn run(mut body: Body<'_>) {
    extern "C-unwind" fn call(body: &mut Body<'_>) {
        body();
    }

    let is_needed = may_be_needed() && STACKS.with(|stacks| stacks.short.get() != UNKNOWN);
    match is_needed.then(side_stack).flatten() {
        // SAFETY: the stack is this thread's, and unused, since the thread is on its own.
        Some(stack) => unsafe { switch(&mut body, call, stack.as_ptr().add(BYTES)) },
        None => body(),
    }
}

/// `None` for the main thread, whose stack grows, and for this library's threads.
fn lowest_address() -> Option<usize> {
    if thread::id() == std::process::id() || pages::is_in_zone(stack_pointer()) {
        return None;
    }
    let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the first call initialises the attributes if it succeeds.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0).then_some(())?;
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(lowest.addr())
}

/// The start of the calling thread's, which lasts until the thread ends.
fn side_stack() -> Option<NonNull<u8>> {
    extern "C" fn unmap(_: *mut c_void) {
        if let Some(stack) = STACKS.with(|stacks| stacks.side.take()) {
            // SAFETY: a key's destructor runs on the thread's own stack.
            unsafe { pages::unmap(stack, BYTES) };
        }
    }
    static UNMAP: AtThreadExit = AtThreadExit::new(unmap);

    STACKS.with(|stacks| {
        if stacks.side.get().is_none() {
            stacks.side.set(errno::preserve(|| Area::SideStacks.map_stack(BYTES).ok()));
            UNMAP.request();
        }
        stacks.side.get()
    })
}

#[inline(always)]
fn stack_pointer() -> usize {
    let address;
    // SAFETY: it only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags));
    }
    address
}

/// Calls `call(body)` with the stack pointer at `top`. The frame pointer leads an unwinder back to the first stack.
#[unsafe(naked)]
unsafe extern "C-unwind" fn switch(
    body: &mut Body<'_>,
    call: extern "C-unwind" fn(&mut Body<'_>),
    top: *mut u8,
) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16",
        "mov rbp, rsp; .cfi_def_cfa_register rbp",
        "mov rsp, rdx; call rsi",
        "leave; .cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8",
        "mov x29, sp; .cfi_def_cfa_register x29",
        "mov sp, x2; blr x1",
        "mov sp, x29; .cfi_def_cfa_register sp",
        "ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
        "ret",
        ".cfi_endproc",
    );
}

#[cfg(test)]
mod tests {
    use std::panic::{catch_unwind, resume_unwind};

    use super::*;

    #[test]
    fn only_a_thread_that_is_known_to_be_short_of_room_switches_and_only_once() {
        let places = |bytes| {
            let is_aside = || with_room(|| pages::is_in_zone(stack_pointer()));
            let test = move || {
                let before = is_aside();
                learn();
                assert!(catch_unwind(|| with_room(|| resume_unwind(Box::new(())))).is_err());
                assert!(with_room(|| with_room(stack_pointer) < stack_pointer()));
                (before, is_aside())
            };
            std::thread::Builder::new().stack_size(bytes).spawn(test).unwrap().join().unwrap()
        };
        assert_eq!(places(1 << 20), (false, false));
        // The smallest stack of aarch64 is large enough.
        assert_eq!(places(64 << 10), (false, libc::PTHREAD_STACK_MIN < ENOUGH));
    }
}
