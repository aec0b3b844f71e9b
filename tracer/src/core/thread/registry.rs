//! The threads that have made calls, so that the end of the process can name the calls that they are still in.

use std::cmp::Reverse;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::frame::{self, Frame, ScopedFrame};
use crate::core::clock;
use crate::core::failure::lock;
use crate::core::raw::RawCall;
use crate::{Operation, OperationSet, ThreadId, Timestamp, abi};

/// How often a thread is looked at that changes its calls meanwhile.
const ATTEMPTS: usize = 100;

#[derive(Default)]
pub(crate) struct Registry(Mutex<Vec<Arc<Registered>>>);

/// What other threads can see of one thread's calls.
pub(crate) struct Registered {
    registry: &'static Registry,
    thread: ThreadId,
    /// The thread's pointer to its innermost frame.
    frame: NonNull<AtomicPtr<Frame>>,
    /// The innermost of its traced calls in progress that are [scopes](super::Scope), or null.
    scoped: AtomicPtr<ScopedFrame>,
}

// SAFETY: `frame` is atomic, and is read only under the registry's lock, which its thread needs in order to end.
unsafe impl Send for Registered {}
// SAFETY: as above.
unsafe impl Sync for Registered {}

impl Registry {
    /// Adds the calling thread, which must [`remove`](Self::remove) itself before it ends.
    pub(super) fn add(&'static self, thread: ThreadId, frame: &AtomicPtr<Frame>) -> NonNull<Registered> {
        let entry = Arc::new(Registered {
            registry: self,
            thread,
            frame: frame.into(),
            scoped: AtomicPtr::default(),
        });
        let address = NonNull::from(&*entry);
        lock(&self.0).push(entry);
        address
    }

    /// # Safety
    /// The entry must be one that [`add`](Self::add) gave, and must not be used again.
    pub(super) unsafe fn remove(entry: NonNull<Registered>) {
        // SAFETY: the registry still holds the entry.
        let registry = unsafe { entry.as_ref() }.registry;
        lock(&registry.0).retain(|other| NonNull::from(&**other) != entry);
    }

    /// The calls of these functions that are in progress, ended now. Of each thread's, the innermost comes first.
    pub(crate) fn calls_in_progress(&self, functions: &OperationSet) -> Vec<RawCall> {
        let mut calls = Vec::new();
        for entry in lock(&self.0).iter() {
            let pause = || hsalab_os::time::pause(Duration::from_micros(100));
            let own = (0..ATTEMPTS).find_map(|_| entry.try_list().ok_or_else(pause).ok()).unwrap_or_default();
            calls.extend(own.into_iter().map(|call| RawCall { thread: entry.thread, ..call }));
        }
        calls.retain(|call| functions.contains(call.operation));
        calls.sort_by_key(|call| Reverse(call.id));
        if !calls.is_empty() {
            let now = Timestamp(clock::read());
            let end = calls.iter().map(|call| call.times.start).fold(now, Ord::max);
            calls.iter_mut().for_each(|call| call.times.end = end);
        }
        calls
    }
}

impl Registered {
    /// Shows a call that is a scope as the thread's innermost. `frame` must stay in place until it is left.
    #[inline(always)]
    pub(crate) fn enter(&self, frame: &mut ScopedFrame, call: RawCall) {
        let (start, enclosing) = (call.times.start.0.into(), self.scoped.load(Ordering::Relaxed));
        *frame = Frame {
            id: call.id,
            parent: call.parent,
            start,
            enclosing,
            function: call.operation.index() as u16,
        };
        self.scoped.store(frame, Ordering::Release);
    }

    #[inline(always)]
    pub(crate) fn leave(&self, frame: &ScopedFrame) {
        // A forked child has not entered its parent's calls.
        if ptr::eq(self.scoped.load(Ordering::Relaxed), frame) {
            self.scoped.store(frame.enclosing.cast_mut(), Ordering::Release);
        }
    }

    /// Fails if the thread has entered or left a call meanwhile.
    fn try_list(&self) -> Option<Vec<RawCall>> {
        let operations: [fn(u16) -> _; 2] = [
            |id| abi::Operation::from_id(id).map(Operation::Hsa),
            |index| Operation::routed().find(|operation| operation.index() == usize::from(index)),
        ];
        let innermost = || {
            // SAFETY: the thread is registered, so it has not ended.
            let on_stack = unsafe { self.frame.as_ref() }.load(Ordering::Acquire);
            let frames: [*const (); 2] = [on_stack.cast(), self.scoped.load(Ordering::Acquire).cast()];
            [0, 1].map(|kind| (frames[kind], frame::peek(frames[kind], operations[kind]).map(|(id, ..)| id)))
        };
        let (before, mut calls) = (innermost(), Vec::new());
        for ((mut frame, _), operation) in before.into_iter().zip(operations) {
            let mut inner = None;
            // A thread's ids rise with time, so this ends even on frames that are being overwritten.
            while let Some((id, call, enclosing)) =
                frame::peek(frame, operation).filter(|(id, ..)| inner.is_none_or(|it| *id < it))
            {
                calls.extend(call);
                (frame, inner) = (enclosing, Some(id));
            }
        }
        (innermost() == before).then_some(calls)
    }
}
