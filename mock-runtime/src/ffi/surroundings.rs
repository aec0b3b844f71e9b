//! What a call needs on some threads before it can [`enter`]: a larger stack, or a word to ThreadSanitizer.

use std::ffi::c_void;

use hsalab_abi::Operation;
use hsalab_os::sanitizers::ThreadSanitizer;
use hsalab_os::side_stack;

use super::enter::enter;

/// Whether the calling thread needs neither.
#[inline(always)]
pub(super) fn are_ordinary() -> bool {
    #[cold]
    #[inline(never)]
    fn on_any_thread() -> bool {
        !side_stack::may_be_needed() && ThreadSanitizer::get().is_none()
    }

    side_stack::is_on_main_stack() && ThreadSanitizer::get().is_none() || on_any_thread()
}

/// As [`enter`], on any thread.
#[inline(never)]
pub(super) fn enter_from_anywhere<R>(
    operation: Operation,
    arguments: &[u64],
    call: &dyn Fn(*mut c_void) -> R,
) -> R {
    if are_ordinary() {
        enter(operation, arguments, call)
    } else {
        enter_with_care(operation, arguments, call)
    }
}

/// ThreadSanitizer cannot see that signals order the program's threads. A device passes that order on from one signal to
/// another, so it is told that every store happens before every later acquiring load or wait, whatever their signals.
#[cold]
fn enter_with_care<R>(operation: Operation, arguments: &[u64], call: &dyn Fn(*mut c_void) -> R) -> R {
    let sanitizer_if_named = |words: &[&str]| {
        ThreadSanitizer::get().filter(|_| words.iter().any(|word| operation.name().contains(word)))
    };
    sanitizer_if_named(&["_store", "_screl", "_release", "_acq_rel", "_async"]).inspect(|it| it.release());
    side_stack::learn();
    let result = side_stack::with_room(|| enter(operation, arguments, call));
    sanitizer_if_named(&["_scacq", "_acq", "_wait"]).inspect(|it| it.acquire());
    result
}
