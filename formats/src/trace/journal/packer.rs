//! A thread's end of its slot.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};

use super::slot::{DETAILS, Fill, Half, Head, Memory};
use crate::Span;
use crate::trace::call::{Call, CallDetails};
use crate::trace::packed_calls::{Previous, Repeat};
use crate::wire::{Field, Window};

/// Packs one thread's calls into its slot, which goes back to the [`Journal`](super::Journal) when this is dropped.
/// Nothing here takes a lock or makes a system call.
#[derive(Debug)]
pub struct Packer {
    /// The start of `memory`, one load nearer.
    head: NonNull<Head>,
    previous: Previous,
    repeat: Repeat,
    memory: Arc<Memory>,
    frame: Vec<u8>,
}

impl Packer {
    /// The slot must be empty, and no other packer's.
    pub(super) fn new(memory: Arc<Memory>) -> Self {
        let limit = Half::Calls.extent(memory.size).len() - size_of::<Window>();
        memory.head().limit.store(limit as u32, Ordering::Relaxed);
        let (previous, repeat, frame) = Default::default();
        Self { head: memory.start().cast(), previous, repeat, memory, frame }
    }

    /// The bytes in its slot.
    pub fn size(&self) -> usize {
        self.memory.size
    }

    /// Adds a call, if there is room and it differs from the last only by a little time. Polling makes such calls, and
    /// faster than anything else. Its times are those of `span`, which is asked last so that few registers are needed.
    #[inline(always)]
    pub fn try_repeat(&mut self, call: &Call, span: impl FnOnce() -> Option<Span>) -> bool {
        let is_alike = self.repeat.is(call, &self.previous);
        compiler_fence(Ordering::SeqCst);
        let Some(span) = is_alike.then(span).flatten() else { return false };
        self.pack(|previous, repeat, window| repeat.put(span, previous, window))
    }

    /// Adds a call, if there is room.
    #[inline(always)]
    pub fn try_call(&mut self, call: &Call) -> bool {
        self.pack(
            #[inline(always)]
            |previous, repeat, window| {
                *repeat = Repeat::of(call);
                Some(previous.put_call(call, window))
            },
        )
    }

    #[inline(always)]
    fn pack(&mut self, put: impl FnOnce(&mut Previous, &mut Repeat, &mut Window) -> Option<usize>) -> bool {
        // SAFETY: `memory` keeps the head alive.
        let head = unsafe { self.head.as_ref() };
        let filled = &head.marks(Half::Calls).filled;
        let fill = Fill(filled.load(Ordering::Relaxed));
        if fill.bytes() as u32 >= head.limit.load(Ordering::Relaxed) {
            return false;
        }
        // SAFETY: a window that begins below the limit lies in the half, where nobody else looks past what is filled.
        let window = unsafe { self.head.add(1).cast::<u8>().add(fill.bytes()).cast().as_mut() };
        let Some(size) = put(&mut self.previous, &mut self.repeat, window) else { return false };
        filled.store(fill.with_record(size).0, Ordering::Release);
        true
    }

    /// Adds the details of a call that is yet to be added, if there is room.
    pub fn try_details(&mut self, details: &CallDetails) -> bool {
        self.frame.clear();
        self.frame.push(DETAILS);
        details.put(&mut self.frame);
        let (head, extent) = (self.memory.head(), Half::Details.extent(self.memory.size));
        let filled = &head.marks(Half::Details).filled;
        let fill = Fill(filled.load(Ordering::Relaxed));
        let has_room = fill.bytes() + self.frame.len() <= extent.len();
        if has_room {
            // SAFETY: the place lies in the half, where nobody else looks past what is filled.
            unsafe {
                let place = self.memory.start().add(extent.start + fill.bytes());
                place.as_ptr().copy_from_nonoverlapping(self.frame.as_ptr(), self.frame.len());
            }
            filled.store(fill.with_record(self.frame.len()).0, Ordering::Release);
        }
        has_room
    }
}

impl Drop for Packer {
    fn drop(&mut self) {
        self.memory.head().latest.store(self.previous.end().0, Ordering::Relaxed);
        self.memory.head().is_returned.store(true, Ordering::Release);
    }
}
