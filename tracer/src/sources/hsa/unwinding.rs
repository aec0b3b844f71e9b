//! HSA calls that their thread leaves by `longjmp`, an exception or `pthread_exit`.

use hsalab_os::long_jump;

use crate::abi;
use crate::core::route::Route;
use crate::core::thread::{Frame, ThreadState};
use crate::core::{clock, recorder};

/// Runs `forward`, and `on_leave` if that does not return. Only functions that programs jump out of pay for it.
#[inline(always)]
pub(super) fn watch(function: abi::Operation, on_leave: impl FnOnce(), forward: impl FnOnce() -> u64) -> u64 {
    if function.may_be_left() {
        long_jump::watch(on_leave, forward)
    } else {
        long_jump::watch_unwinding(on_leave, forward)
    }
}

/// Records a call as unwound, once, and leaves it.
#[cold]
#[inline(never)]
pub(super) fn abandon(frame: &Frame, local: &ThreadState) {
    let _closed = local.gate.close();
    if frame.start.get() != Frame::UNTIMED {
        let call = frame.call(clock::read(), 0);
        recorder::record_unwound_call(local, Route::enabled(call.operation), call);
        frame.start.set(Frame::UNTIMED);
    }
    local.leave(frame);
}

/// Abandons the calls that a signal handler had interrupted, as the thread jumps out of the handler.
///
/// The jump's target is in the program's code. So only a call whose callback is running can outlast it.
pub(crate) fn abandon_interrupted(local: &ThreadState) {
    while let Some(frame) = local.frame().filter(|frame| !frame.function.calls_back()) {
        abandon(frame, local);
    }
}
