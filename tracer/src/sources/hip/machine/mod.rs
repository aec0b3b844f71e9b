//! Steps into calls and returns of functions whose types are not known at compile time.
//!
//! One Rust wrapper for each of HIP's 500 functions would be slow to compile, and could not serve a new one. This
//! takes machine code, which exists for x86-64, where AMD builds HIP. Elsewhere the hook reports all calls, and their
//! results are unknown.

#[cfg(not(target_arch = "x86_64"))]
mod absent;
#[cfg(target_arch = "x86_64")]
mod returns;
#[cfg(target_arch = "x86_64")]
mod trampolines;

#[cfg(not(target_arch = "x86_64"))]
pub(super) use absent::{Arguments, Handler, Intercepted, Observer, StackFrame, TRAMPOLINES, trampoline};
#[cfg(target_arch = "x86_64")]
pub(super) use {
    returns::{Observer, StackFrame},
    trampolines::{Arguments, Handler, Intercepted, TRAMPOLINES, trampoline},
};

pub(super) const IS_SUPPORTED: bool = cfg!(target_arch = "x86_64");
