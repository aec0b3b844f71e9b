//! Runs a client's code so that a C++ exception which leaves it ends the process with its text.
//!
//! Rust's own catch aborts without the text. So a frame in between ends the search for a handler, and C++ calls `std::terminate`.

use std::ffi::c_int;

use hsalab_os::unwinder::{CONTINUE_UNWINDING, FATAL_SEARCH_ERROR, SEARCH_PHASE};

type Code<'a> = &'a mut dyn FnMut();

pub(crate) fn run<T>(code: impl FnOnce() -> T) -> T {
    let (mut code, mut result) = (Some(code), None);
    let mut once = || result = code.take().map(|code| code());
    // SAFETY: it only calls `invoke` with its argument.
    unsafe { barrier(&mut (&mut once as Code<'_>)) };
    result.expect("the code has run")
}

extern "C-unwind" fn invoke(code: &mut Code<'_>) {
    code();
}

/// The barrier's personality routine. A backtrace never asks it, and a thread's cancellation does not search.
extern "C" fn refuse(_version: c_int, actions: c_int) -> c_int {
    if actions & SEARCH_PHASE != 0 { FATAL_SEARCH_ERROR } else { CONTINUE_UNWINDING }
}

// SAFETY: it keeps the stack aligned, and changes no register itself.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn barrier(code: &mut Code<'_>) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {refuse}",
        "sub rsp, 8",
        ".cfi_def_cfa_offset 16",
        "call {invoke}",
        "add rsp, 8",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        refuse = sym refuse,
        invoke = sym invoke,
    )
}

// SAFETY: as above.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C-unwind" fn barrier(code: &mut Code<'_>) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {refuse}",
        "stp x29, x30, [sp, -16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        "bl {invoke}",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        refuse = sym refuse,
        invoke = sym invoke,
    )
}
