//! The packed encoding of calls, which are nearly all of a trace.
//!
//! A run is one frame of calls. Each is a byte of flags, the fields that the flags announce, and
//! two times, all relative to the call before it. A *repeat* differs from that only by a little time, and takes two bytes.

use std::mem;

use super::packed::{advance, put_frame};
use super::{Call, Writer};
use crate::container::Storage;
use crate::wire::{self, Field, Malformed, Window, delta, put_varint_at, take_delta};
use crate::{CorrelationId, ExternalId, Nanos, OperationId, Span, ThreadId, WriteError};

pub(super) const CODE: u8 = 1;
/// That of a run which may hold repeats. The first readers know none, and skip such a frame.
pub(super) const CODE_WITH_REPEATS: u8 = 22;

const NEW_THREAD: u8 = 1 << 0;
const NEW_OPERATION: u8 = 1 << 1;
const ID_JUMP: u8 = 1 << 2;
const HAS_PARENT: u8 = 1 << 3;
const HAS_EXTERNAL: u8 = 1 << 4;
const HAS_RESULT: u8 = 1 << 5;
const OPTIONAL: u8 = HAS_PARENT | HAS_EXTERNAL | HAS_RESULT;
/// Sized bytes follow the times: room for fields that a later writer adds.
const HAS_MORE: u8 = 1 << 6;
/// The other bits are then the step to the start, and the next byte the step to the end.
const IS_REPEAT: u8 = 1 << 7;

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
#[derive(Debug, Default, PartialEq)]
pub(super) struct Previous {
    thread: ThreadId,
    operation: OperationId,
    id: u64,
    parent: u64,
    external: u64,
    result: u64,
    end: u64,
    /// Which of the parent, the external id and the result the call has, as flags.
    present: u8,
}

impl Previous {
    pub(super) fn id(&self) -> CorrelationId {
        CorrelationId(self.id)
    }

    pub(super) fn end(&self) -> Nanos {
        Nanos(self.end)
    }

    /// The call itself, as a moment at its end.
    #[inline(always)]
    pub(super) fn call(&self) -> Call {
        let has = |flag| self.present & flag != 0;
        Call {
            id: CorrelationId(self.id),
            thread: self.thread,
            operation: self.operation,
            parent: has(HAS_PARENT).then_some(CorrelationId(self.parent)),
            external: has(HAS_EXTERNAL).then_some(ExternalId(self.external)),
            result: if has(HAS_RESULT) { self.result } else { 0 },
            span: Span::new(self.end, self.end),
        }
    }

    /// As [`put_call`](Self::put_call) for the same call with the next id, if its steps of time are short enough.
    #[inline(always)]
    pub(super) fn put_repeat(&mut self, span: Span, out: &mut Window) -> Option<usize> {
        let Span { start: Nanos(start), end: Nanos(end) } = span;
        let (gap, length) = (start.wrapping_sub(self.end), end.wrapping_sub(start));
        if gap >= IS_REPEAT.into() {
            return None;
        }
        (out[1], out[0]) = (u8::try_from(length).ok()?, IS_REPEAT | gap as u8);
        (self.id, self.end) = (self.id.wrapping_add(1), end);
        Some(2)
    }

    fn take_repeat(&mut self, gap: u8, input: &mut &[u8]) -> Result<Call, Malformed> {
        let length = *input.split_off_first().ok_or(Malformed("a record ends inside a field"))?;
        let start = self.end.wrapping_add(gap.into());
        (self.id, self.end) = (self.id.wrapping_add(1), start.wrapping_add(length.into()));
        Ok(Call { span: Span::new(start, self.end), ..self.call() })
    }

    /// Writes `call` at the start of `out` and returns its size.
    #[inline(always)]
    pub(super) fn put_call(&mut self, call: &Call, out: &mut Window) -> usize {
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
        (out[0], self.present) = (flags, flags & OPTIONAL);
        at.into()
    }

    /// Packs `first` and then more calls, until they or the block's room run out.
    #[inline(never)]
    fn put_calls(&mut self, first: Call, rest: &mut impl Iterator<Item = Call>, block: &mut Block) {
        let mut call = first;
        while let Some(window) = window(&mut block.bytes, block.used) {
            let size = self.put_call(&call, window);
            (block.used, block.calls) = (block.used + size, block.calls + 1);
            let next = if block.used < BLOCK { rest.next() } else { None };
            let Some(next) = next else { return };
            call = next;
        }
    }

    /// Appends a frame with the calls that follow this state in a run. With `see`, which gets each of them, the state
    /// moves to their end. Without it they are unpacked only until the new run can go on with the same bytes.
    pub(super) fn put_rest_of_run(
        &mut self,
        mut rest: &[u8],
        out: &mut Vec<u8>,
        mut see: Option<&mut dyn FnMut(&Call)>,
    ) -> Result<(), Malformed> {
        if rest.is_empty() {
            return Ok(());
        }
        let (mut new, mut window, mut outcome) = (Self::default(), [0; _], Ok(()));
        let mut put_all = |out: &mut Vec<u8>| {
            while !rest.is_empty() && new != *self {
                let call = self.take_call(&mut rest)?;
                see.iter_mut().for_each(|see| see(&call));
                let size = new.put_call(&call, &mut window);
                out.extend_from_slice(&window[..size]);
            }
            out.extend_from_slice(rest);
            while let Some(see) = see.as_mut().filter(|_| !rest.is_empty()) {
                see(&self.take_call(&mut rest)?);
            }
            Ok(())
        };
        put_frame(CODE_WITH_REPEATS, out, |out| outcome = put_all(out));
        outcome
    }

    pub(super) fn take_call(&mut self, input: &mut &[u8]) -> Result<Call, Malformed> {
        let flags = *input.split_off_first().ok_or(Malformed("a run holds no calls"))?;
        let has = |flag| flags & flag != 0;
        if has(IS_REPEAT) {
            return self.take_repeat(flags & !IS_REPEAT, input);
        }
        self.present = flags & OPTIONAL;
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
