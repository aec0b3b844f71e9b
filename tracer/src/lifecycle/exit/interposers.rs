//! What a preloaded tool puts in front of `exec`, `_exit`, `raise`, `sigaction` and `signal`.

use std::ffi::c_int;
use std::mem;
use std::sync::atomic::Ordering::SeqCst;

use hsalab_os::exit_hooks::ExitCall;
use hsalab_os::signal_gate;
use libc::{SIG_DFL, sighandler_t};

use super::request::{EXEC, EXIT, REQUEST, SAVED, TIME_LIMIT, WITHDRAWN, ask, is_watched, wait_until};
use super::signals::{guard, ours};

/// The hook of the interposers for `exec`, `_exit` and `raise`.
pub fn on_exit_call(call: ExitCall, proceed: &mut dyn FnMut()) {
    let request = match call {
        _ if !is_watched() => return proceed(),
        ExitCall::Exec => EXEC,
        ExitCall::Exit => EXIT,
        ExitCall::Raise(signal) => {
            // `SA_RESETHAND` restores the default behind the C library's back.
            guard(signal);
            return proceed();
        }
    };
    if !wait_until(TIME_LIMIT, || ask(request)) {
        return proceed();
    }
    wait_until(TIME_LIMIT, || SAVED.load(SeqCst));
    proceed();
    REQUEST.store(WITHDRAWN, SeqCst);
    wait_until(TIME_LIMIT, || REQUEST.load(SeqCst) != WITHDRAWN);
}

/// The program's `sigaction`, to which our handler is the default action.
///
/// # Safety
/// As for the C library's.
pub unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the caller's promise. A call that succeeds has written `old`.
    unsafe {
        let result = signal_gate::sigaction(signal, new, old);
        if result == 0 && !old.is_null() && (*old).sa_sigaction == ours() {
            old.write(mem::zeroed());
        }
        if result == 0 && !new.is_null() {
            guard(signal);
        }
        result
    }
}

/// The program's `signal`, likewise.
///
/// # Safety
/// As for the C library's.
pub unsafe fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller's promise.
    let old = unsafe { signal_gate::signal(signal, handler) };
    guard(signal);
    if old == ours() { SIG_DFL } else { old }
}

/// Exports interposers for `exec`, `_exit`, `raise`, `signal` and `sigaction` from a tool's library.
///
/// With the library in `LD_PRELOAD`, they show [`Setup::on_ending`](crate::Setup::on_ending) every [`Ending`](crate::Ending),
/// hide its signal handlers from the program, and keep the program's from interrupting the tool. They only forward in a process that has not loaded the tool.
#[macro_export]
macro_rules! export_endings {
    () => {
        $crate::__export::export_exit_hooks!($crate::__export::on_exit_call);
        $crate::__export::export_signal_functions!($crate::__export);
    };
}
