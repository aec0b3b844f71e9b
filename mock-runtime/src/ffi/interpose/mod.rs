//! The C library's functions through which threads wait for each other and for the time. Under the seeded scheduler they
//! block there, and not in the kernel. In any other process or mode they go straight to the C library.
//!
//! # Safety
//! Each function has the contract of the one that it stands in for. Many are cancellation points or run the program's code,
//! so a thread may unwind through them.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "each function is the C library's")]

mod c11;
mod clocks;
mod conditions;
mod locks;
mod sleeps;
mod system_calls;
mod threads;
mod timeout;
mod waiters;

pub use c11::*;
pub use clocks::*;
pub use conditions::*;
use hsalab_mock_model::CallerKind;
pub use locks::*;
pub use sleeps::*;
pub use system_calls::*;
pub use threads::*;

use crate::process::calling_thread::CallingThread;
use crate::runtime::steps;

/// The calling thread, if it is to wait in the scheduler.
#[inline]
fn scheduled() -> Option<&'static CallingThread> {
    // The program's code runs behind a closed gate only in a signal handler that has interrupted the runtime.
    let is_ready =
        |thread: &&CallingThread| !thread.is_exempt.get() && (!thread.gate.is_closed() || is_tools(thread));
    steps::is_seeded().then(CallingThread::current).filter(is_ready)
}

#[inline]
fn is_tools(thread: &CallingThread) -> bool {
    thread.scope.get().kind == CallerKind::Tool
}

/// Takes a step, unless the thread is in a tool's wrapper or the like, whose steps would change the program's order.
#[inline]
fn step(thread: &CallingThread) {
    if thread.counts_steps() {
        steps::take(thread);
    }
}

/// Exports the functions of this module under their C names. They stand in for the C library's, so they carry no version.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_interposed {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
                // SAFETY: the caller keeps the function's contract in POSIX.
                unsafe { $crate::__private::interpose::$name($($argument),*) }
            }
        )*

        #[used]
        #[unsafe(link_section = ".init_array")]
        static LOOK_UP_ALL: extern "C" fn() = $crate::__private::look_up_all;

        // The mock's own locks come here too, and must reach the kernel. Their return address tells them apart.
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn syscall() {
            #[cfg(target_arch = "x86_64")]
            ::core::arch::naked_asm!(
                ".hidden __ehdr_start; .hidden _etext",
                "lea r11, [rip + __ehdr_start]; cmp [rsp], r11; jb {theirs}",
                "lea r11, [rip + _etext]; cmp [rsp], r11; jae {theirs}",
                "jmp {own}",
                theirs = sym programs_syscall,
                own = sym own_syscall,
            );
            #[cfg(target_arch = "aarch64")]
            ::core::arch::naked_asm!(
                ".hidden __ehdr_start; .hidden _etext",
                "adrp x9, __ehdr_start; cmp x30, x9; b.lo 2f",
                "adrp x9, _etext; add x9, x9, :lo12:_etext; cmp x30, x9; b.hs 2f",
                "b {own}",
                "2: b {theirs}",
                theirs = sym programs_syscall,
                own = sym own_syscall,
            );
        }

        $crate::__export_interposed!(@syscall programs_syscall own_syscall);
    };
    (@syscall $($name:ident)*) => {$(
        unsafe extern "C-unwind" fn $name(number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long {
            // SAFETY: the caller keeps the system call's contract.
            unsafe { $crate::__private::interpose::$name(number, [a, b, c, d, e, f]) }
        }
    )*};
}
