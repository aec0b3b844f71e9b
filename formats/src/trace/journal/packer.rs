//! A thread's end of its slot.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::slot::{DETAILS, Fill, Half, Head, Memory};
use crate::Span;
use crate::trace::call::{Call, CallDetails};
use crate::trace::packed_calls::Previous;
use crate::wire::{Field, Window, put_varint_at};

/// Packs one thread's calls into its slot, which goes back to the [`Journal`](super::Journal) when this is dropped.
/// Nothing here takes a lock or makes a system call.
#[derive(Debug)]
pub struct Packer {
    /// The start of `memory`, one load nearer.
    head: NonNull<Head>,
    previous: Previous,
    memory: Arc<Memory>,
    frame: Vec<u8>,
}

impl Packer {
    /// The slot must be empty, and no other packer's.
    pub(super) fn new(memory: Arc<Memory>) -> Self {
        let limit = Half::Calls.extent(memory.size).len() - size_of::<Window>();
        memory.head().limit.store(limit as u32, Ordering::Relaxed);
        let (previous, frame) = Default::default();
        Self { head: memory.start().cast(), previous, memory, frame }
    }

    /// The bytes in its slot.
    pub fn size(&self) -> usize {
        self.memory.size
    }

    /// The last call that it has added, without its start. Before the first, all fields are 0.
    #[inline(always)]
    pub fn last(&self) -> Call {
        self.previous.call()
    }

    /// Adds the [`last`](Self::last) call again with the next id, if there is room and `span` follows it closely.
    #[inline(always)]
    pub fn try_repeat(&mut self, span: Span) -> bool {
        self.pack(
            #[inline(always)]
            |previous, window| previous.put_repeat(span, window),
        )
    }

    /// Adds a call, if there is room.
    #[inline(always)]
    pub fn try_call(&mut self, call: &Call) -> bool {
        self.pack(
            #[inline(always)]
            |previous, window| Some(previous.put_call(call, window)),
        )
    }

    #[inline(always)]
    fn pack(&mut self, put: impl FnOnce(&mut Previous, &mut Window) -> Option<usize>) -> bool {
        // SAFETY: `memory` keeps the head alive.
        let head = unsafe { self.head.as_ref() };
        let filled = &head.marks(Half::Calls).filled;
        let fill = Fill(filled.load(Ordering::Relaxed));
        if fill.bytes() as u32 >= head.limit.load(Ordering::Relaxed) {
            return false;
        }
        // SAFETY: a window that begins below the limit lies in the half, where nobody else looks past what is filled.
        let window = unsafe { self.head.add(1).cast::<u8>().add(fill.bytes()).cast().as_mut() };
        let Some(size) = put(&mut self.previous, window) else { return false };
        filled.store(fill.with_record(size).0, Ordering::Release);
        true
    }

    /// Adds the details of a call that is yet to be added, if there is room.
    #[inline(always)]
    pub fn try_details(&mut self, details: &CallDetails) -> bool {
        let (head, extent) = (self.memory.head(), Half::Details.extent(self.memory.size));
        let filled = &head.marks(Half::Details).filled;
        let fill = Fill(filled.load(Ordering::Relaxed));
        if fill.bytes() + size_of::<Window>() <= extent.len() {
            // SAFETY: the window lies in the half, where nobody else looks past what is filled.
            let window = unsafe { self.memory.start().add(extent.start + fill.bytes()).cast().as_mut() };
            if let Some(size) = put_short_details(details, window) {
                filled.store(fill.with_record(size).0, Ordering::Release);
                return true;
            }
        }
        self.try_any_details(details)
    }

    fn try_any_details(&mut self, details: &CallDetails) -> bool {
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

/// Writes a frame of details in its place, if they hold only numbers, as those of a launch do. Gives its size.
#[inline(always)]
fn put_short_details(details: &CallDetails, out: &mut Window) -> Option<usize> {
    let CallDetails {
        call,
        ref arguments,
        bytes,
        source: None,
        destination: None,
        stream,
        kernel,
        abandoned: None,
    } = *details
    else {
        return None;
    };
    if !arguments.is_empty() {
        return None;
    }
    let mut at = put_varint_at(out, 2, call.0);
    let mut put = |field: Option<u64>| {
        at = put_varint_at(out, at, field.is_some().into());
        if let Some(value) = field {
            at = put_varint_at(out, at, value);
        }
    };
    // No arguments are a count of 0, as an absent field is a flag of 0.
    put(None);
    put(bytes);
    put(None);
    put(None);
    put(stream.map(|it| it.0));
    put(kernel.map(|it| it.0));
    put(None);
    (out[0], out[1]) = (DETAILS, at - 2);
    Some(at.into())
}

impl Drop for Packer {
    fn drop(&mut self) {
        self.memory.head().latest.store(self.previous.end().0, Ordering::Relaxed);
        self.memory.head().is_returned.store(true, Ordering::Release);
    }
}
