//! Starts `main` at one stack address, however long the arguments and the environment are.
//!
//! Those lie at the top of the stack, so the output folder's name would move every local variable, and with it each
//! pointer to one that a trace records.

use std::ffi::c_void;

use hsalab_os::errno;
use hsalab_os::loader::Next;
use hsalab_os::process::addresses_are_random;

/// The stack pointer is rounded down to a multiple of this. The arguments and the environment are seldom as long.
const ROUND: usize = 128 << 10;

/// A smaller stack has no room to spare.
const SMALLEST_STACK: libc::rlim_t = 4 << 20;

/// What the exported `__libc_start_main` needs. It is returned in two registers.
#[repr(C)]
pub struct Start {
    next: *mut c_void,
    /// The bits of the stack pointer to keep.
    mask: usize,
}

/// Leaves the stack as it is if addresses are random anyway.
pub extern "C" fn prepare() -> Start {
    errno::preserve(|| {
        let alignment = if addresses_are_random() || stack_limit() < SMALLEST_STACK { 16 } else { ROUND };
        Start { next: Next::new(c"__libc_start_main").address(), mask: !(alignment - 1) }
    })
}

fn stack_limit() -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) };
    limit.rlim_cur
}

/// Exports `__libc_start_main`, which never returns. It lowers the stack pointer and jumps to the C library's, with the
/// return address and all seven arguments as they came, so a backtrace does not show it.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_start_main {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C" fn __libc_start_main() {
                #[cfg(target_arch = "x86_64")]
                ::core::arch::naked_asm!(
                    "push rdi; push rsi; push rdx; push rcx; push r8; push r9; push rax",
                    "call {}",
                    "mov r11, rdx",
                    "pop r9; pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
                    "mov r10, rsp; and rsp, r11; sub rsp, 8; push qword ptr [r10 + 8]; push qword ptr [r10]",
                    "jmp rax",
                    sym $crate::__private::prepare_main_stack,
                );
                #[cfg(target_arch = "aarch64")]
                ::core::arch::naked_asm!(
                    "stp x0, x1, [sp, #-64]!; stp x2, x3, [sp, #16]; stp x4, x5, [sp, #32]; stp x6, x30, [sp, #48]",
                    "bl {}",
                    "mov x16, x0; mov x9, x1",
                    "ldp x6, x30, [sp, #48]; ldp x4, x5, [sp, #32]; ldp x2, x3, [sp, #16]; ldp x0, x1, [sp], #64",
                    "mov x10, sp; and x10, x10, x9; mov sp, x10; br x16",
                    sym $crate::__private::prepare_main_stack,
                );
            }
        };
    };
}
