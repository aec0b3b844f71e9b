//! The path through a load that repeats the thread's last call, for a context with a journal.
//!
//! A program that polls calls faster than any other, and each round has the last one's parent and result. So after two like
//! loads in a row the thread keeps their frame, and a round only takes an id, reads the counter twice and adds two bytes.

use std::hint::{black_box, cold_path};
use std::ptr::NonNull;

use hsalab_os::long_jump;

use super::{fast_path, unwinding};
use crate::core::clock;
use crate::core::route::Route;
use crate::core::thread::{self, ContextState, ThreadState};
use crate::{CorrelationId, Operation, abi};

/// A call in progress that is expected to be a repeat. Its frame is that of the state's poll.
pub(super) struct Round(NonNull<ContextState>);

impl Round {
    /// Starts a call, if the thread has done nothing else since the last of its kind. This calls nothing, so its
    /// arguments stay in place.
    ///
    /// # Safety
    /// `route` must have recorders and no listeners, and the round must be made at once.
    #[inline(always)]
    pub(super) unsafe fn begin(function: abi::Operation, route: Route) -> Option<Self> {
        // SAFETY: a round cannot leave its thread.
        let local = unsafe { thread::known()?.as_ref() };
        if !local.polling.is_for(route.with_function(function)) || local.in_tool.get() {
            return None;
        }
        // A signal handler that is not delayed must find the id and the frame taken together, or nearly so.
        let start = clock::counter();
        // SAFETY: the route is not empty, and `expect_more` has made the poll.
        let (state, poll) = unsafe {
            let state = local.polling.target();
            (state, (*state.as_ptr()).poll.assume_init_mut())
        };
        if poll.next_id != local.next_id() {
            cold_path();
            return None;
        }
        poll.frame.id = local.id_at_hand()?;
        poll.frame.start.set(start);
        local.enter(&poll.frame);
        Some(Self(state))
    }

    /// Makes the call through `forward`, records it, and gives its result's bits.
    #[inline(always)]
    pub(super) fn make(self, forward: impl FnOnce() -> u64) -> u64 {
        let state = self.0.as_ptr();
        // SAFETY: the state has a poll and a journal, lives as long as the thread, and is not borrowed.
        unsafe {
            let abandon = move || {
                thread::with(move |local| unwinding::abandon(&(*state).poll.assume_init_ref().frame, local))
            };
            let (result, end) = (long_jump::watch_unwinding(abandon, forward), clock::counter());
            let (poll, journal) =
                ((*state).poll.assume_init_mut(), (*state).journal.as_mut().unwrap_unchecked());
            if result != poll.result || !journal.try_repeat(poll.frame.start.get(), end) {
                cold_path();
                return self.finish_apart(result, end);
            }
            poll.end_round();
            result
        }
    }

    /// Records a round that has turned out to be no repeat. It gives `result` back opaquely, so that its caller keeps no copy.
    #[inline(never)]
    fn finish_apart(self, result: u64, end: u64) -> u64 {
        thread::with(|local| {
            // SAFETY: as above. The frame is copied, because the state is about to be borrowed.
            unsafe {
                let frame = (&raw const (*self.0.as_ptr()).poll.assume_init_ref().frame).read();
                fast_path::finish(&frame, result, end, local, self.0);
                // A load whose result has changed is likely to be made again.
                let state = &mut *self.0.as_ptr();
                let (poll, journal) =
                    (state.poll.assume_init_mut(), state.journal.as_mut().unwrap_unchecked());
                if poll.frame.id == frame.id && journal.last().is_some_and(|last| last.id.0 == frame.id.get())
                {
                    (poll.next_id, poll.result) = (frame.id.get() + 1, result);
                    journal.allow_repeats();
                }
            }
        });
        black_box(result)
    }
}

/// Takes note of a load that was no round, and has just been recorded by this route. Gives its result back.
#[inline(always)]
pub(super) fn expect_more(result: u64, function: abi::Operation, route: Route) -> u64 {
    // SAFETY: the state is used only during this call.
    let Some(local) = thread::known().map(|local| unsafe { local.as_ref() }) else { return result };
    local.polling.forget();
    let (id, last_function) = local.last_load.replace((local.next_id(), function));
    if last_function == function && id + 1 == local.next_id() {
        begin_poll(result, function, route)
    } else {
        result
    }
}

/// As [`expect_more`], for the second call in a row of one function.
#[inline(never)]
fn begin_poll(result: u64, function: abi::Operation, route: Route) -> u64 {
    thread::with(|local| {
        if local.recording.is_for(route) && !route.is_empty() {
            // SAFETY: the route is not empty, and a context's state lives as long as its thread.
            unsafe {
                let state = local.recording.target();
                if follow_last_call(function, local, state) {
                    local.polling.set(route.with_function(function), state);
                }
            }
        }
    });
    result
}

/// Makes the state's poll repeat the last call in its journal, if the thread's next call of this function would be like
/// that, and says whether it would.
///
/// # Safety
/// `state` must be one of the thread's, and not borrowed.
unsafe fn follow_last_call(
    function: abi::Operation,
    local: &ThreadState,
    mut state: NonNull<ContextState>,
) -> bool {
    // SAFETY: the caller's promise.
    let state = unsafe { state.as_mut() };
    let has_external = state.external() != 0;
    let Some(journal) = &mut state.journal else { return false };
    let Some(last) = journal.last() else { return false };
    let is_like_next = local.frame().is_none()
        && last.id.0 + 1 == local.next_id()
        && last.operation == Operation::Hsa(function).id_in_file()
        && last.parent.map(|parent| parent.0) == local.parent().map(CorrelationId::get)
        && last.external.is_none()
        && !has_external;
    if is_like_next {
        state.poll.write(local.new_poll(function, last.result));
        journal.allow_repeats();
    }
    is_like_next
}
