//! The packed encoding of calls, which are nearly all of a trace.
//!
//! A run is one frame of calls. Each is a byte of flags, the fields that the flags announce, and
//! two times, all relative to the call before it.

use std::mem;

use super::packed::{advance, put_frame};
use super::{Call, Writer};
use crate::container::Storage;
use crate::wire::{self, Field, Malformed, Window, delta, put_varint_at, take_delta};
use crate::{CorrelationId, ExternalId, Nanos, OperationId, Span, ThreadId, WriteError};

pub(super) const CODE: u8 = 1;

const NEW_THREAD: u8 = 1 << 0;
const NEW_OPERATION: u8 = 1 << 1;
const ID_JUMP: u8 = 1 << 2;
const HAS_PARENT: u8 = 1 << 3;
const HAS_EXTERNAL: u8 = 1 << 4;
const HAS_RESULT: u8 = 1 << 5;
/// Sized bytes follow the times: room for fields that a later writer adds.
const HAS_MORE: u8 = 1 << 6;
const RESERVED: u8 = 1 << 7;

/// A block's last call starts within this many bytes.
const BLOCK: usize = 1536;

/// Calls are packed on the stack, a block at a time, which spares a capacity check per byte.
struct Block {
    bytes: [u8; BLOCK - 1 + size_of::<Window>()],
    used: usize,
    /// How many calls the run has had.
    calls: u64,
}

/// Where the next call goes, unless `used` has reached [`BLOCK`].
#[inline(always)]
fn window(bytes: &mut [u8], used: usize) -> Option<&mut Window> {
    bytes.get_mut(used..)?.first_chunk_mut()
}

/// The values that the next call is relative to. A run starts from zeros.
#[derive(Debug, Default)]
pub(super) struct Previous {
    thread: ThreadId,
    operation: OperationId,
    id: u64,
    parent: u64,
    external: u64,
    result: u64,
    end: u64,
}

impl Previous {
    /// Writes `call` at the start of `out` and returns its size.
    #[inline(always)]
    fn put_call(&mut self, call: &Call, out: &mut Window) -> usize {
        let (mut flags, mut at) = (0, 1);
        let mut put = |flag, value| {
            flags |= flag;
            at = put_varint_at(out, at, value);
        };
        if call.thread != self.thread {
            self.thread = call.thread;
            put(NEW_THREAD, call.thread.0.into());
        }
        if call.operation != self.operation {
            self.operation = call.operation;
            put(NEW_OPERATION, call.operation.0.into());
        }
        if call.id.0 != self.id.wrapping_add(1) {
            put(ID_JUMP, delta(self.id, call.id.0));
        }
        if let Some(CorrelationId(parent)) = call.parent {
            put(HAS_PARENT, advance(&mut self.parent, parent));
        }
        if let Some(ExternalId(external)) = call.external {
            put(HAS_EXTERNAL, advance(&mut self.external, external));
        }
        if call.result != 0 {
            put(HAS_RESULT, advance(&mut self.result, call.result));
        }
        put(0, advance(&mut self.end, call.span.start.0));
        put(0, advance(&mut self.end, call.span.end.0));
        self.id = call.id.0;
        out[0] = flags;
        at.into()
    }

    /// Packs `first` and then more calls, until they or the block's room run out.
    #[inline(never)]
    fn put_calls(&mut self, first: Call, rest: &mut impl Iterator<Item = Call>, block: &mut Block) {
        let mut call = first;
        while let Some(window) = window(&mut block.bytes, block.used) {
            let size = self.put_call(&call, window);
            let may_repeat = window[0] & !HAS_RESULT == 0;
            (block.used, block.calls) = (block.used + size, block.calls + 1);
            let next = match block.used {
                BLOCK.. => None,
                _ if may_repeat => self.put_repeats(call.result, rest, block),
                _ => rest.next(),
            };
            let Some(next) = next else { return };
            call = next;
        }
    }

    /// Packs the calls that differ from the last only in their times, and returns the next if there is room for it.
    ///
    /// Polling makes such calls, and faster than anything else. This loop keeps up with it.
    #[inline(never)]
    fn put_repeats(
        &mut self,
        result: u64,
        calls: &mut impl Iterator<Item = Call>,
        block: &mut Block,
    ) -> Option<Call> {
        let Self { thread, operation, mut id, mut end, .. } = *self;
        let (flags, times_at) = if result == 0 { (0, 1) } else { (HAS_RESULT, 2) };
        let mut used = block.used;
        let other = loop {
            let Some(out) = window(&mut block.bytes, used) else { break None };
            let Some(call) = calls.next() else { break None };
            let is_plain =
                call.parent.is_none() && call.external.is_none() && call.id.0 == id.wrapping_add(1);
            if !is_plain || (call.thread, call.operation, call.result) != (thread, operation, result) {
                break Some(call);
            }
            let Span { start: Nanos(start), end: Nanos(next_end) } = call.span;
            let (gap, length) = (start.wrapping_sub(end), next_end.wrapping_sub(start));
            // After the flags comes the result's step, which is 0, or else the times at once.
            used += if gap | length < 0x40 {
                // A step forwards folds to its double, and these take a byte each.
                let times = ((gap | length << 8) * 2) as u32;
                out[..4].copy_from_slice(&(u32::from(flags) | times << (times_at * 8)).to_le_bytes());
                usize::from(times_at) + 2
            } else {
                out[..2].copy_from_slice(&[flags, 0]);
                let at = put_varint_at(out, times_at, delta(end, start));
                put_varint_at(out, at, delta(start, next_end)).into()
            };
            (id, end) = (call.id.0, next_end);
        };
        (block.used, block.calls) = (used, block.calls + id.wrapping_sub(self.id));
        (self.id, self.end) = (id, end);
        other
    }

    pub(super) fn take_call(&mut self, input: &mut &[u8]) -> Result<Call, Malformed> {
        let flags = *input.split_off_first().ok_or(Malformed("a run holds no calls"))?;
        let has = |flag| flags & flag != 0;
        if has(RESERVED) {
            return Err(Malformed("a call has a reserved flag set"));
        }
        if has(NEW_THREAD) {
            self.thread = Field::take(input)?;
        }
        if has(NEW_OPERATION) {
            self.operation = Field::take(input)?;
        }
        self.id = if has(ID_JUMP) { take_delta(input, self.id)? } else { self.id.wrapping_add(1) };
        let mut follow = |last: &mut u64| take_delta(input, *last).inspect(|&value| *last = value);
        let call = Call {
            id: CorrelationId(self.id),
            thread: self.thread,
            operation: self.operation,
            parent: has(HAS_PARENT).then(|| follow(&mut self.parent)).transpose()?.map(CorrelationId),
            external: has(HAS_EXTERNAL).then(|| follow(&mut self.external)).transpose()?.map(ExternalId),
            result: if has(HAS_RESULT) { follow(&mut self.result)? } else { 0 },
            span: Span::new(follow(&mut self.end)?, follow(&mut self.end)?),
        };
        if has(HAS_MORE) {
            wire::take_sized(input)?;
        }
        Ok(call)
    }
}

/// Appends one run of calls, stopping once `out` has `full_at` bytes, and returns their number.
fn put_run(first: Call, rest: &mut impl Iterator<Item = Call>, out: &mut Vec<u8>, full_at: usize) -> u64 {
    let (mut previous, mut block) = (Previous::default(), Block { bytes: [0; _], used: 0, calls: 0 });
    put_frame(CODE, out, |out| {
        let mut next = Some(first);
        while let Some(first) = next {
            previous.put_calls(first, rest, &mut block);
            out.extend_from_slice(&block.bytes[..mem::take(&mut block.used)]);
            next = if out.len() < full_at { rest.next() } else { None };
        }
    });
    block.calls
}

impl Call {
    pub(super) fn put_framed(&self, out: &mut Vec<u8>) {
        let mut window = [0; _];
        let size = Previous::default().put_call(self, &mut window);
        put_frame(CODE, out, |out| out.extend_from_slice(&window[..size]));
    }
}

impl<S: Storage> Writer<S> {
    /// Adds calls, packed to a few bytes each and without allocating. They pack best when they
    /// are one thread's. All of them are consumed, even if a write fails on the way.
    pub fn write_calls(&mut self, calls: impl IntoIterator<Item = Call>) -> Result<(), WriteError> {
        self.write_runs(calls.into_iter().fuse(), put_run)
    }
}
