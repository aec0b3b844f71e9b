//! The packed encoding of calls, which are nearly all of a trace.
//!
//! A run is one frame of calls. Each is a byte of flags, the fields that the flags announce, and
//! two times, all relative to the call before it.

use std::iter;

use super::{Call, Writer};
use crate::container::Storage;
use crate::wire::{self, Field, MAX_VARINT, Malformed, delta, put_varint_at, take_delta};
use crate::{CorrelationId, ExternalId, OperationId, Span, ThreadId, WriteError};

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

const MAX_CALL: usize = 1 + 8 * MAX_VARINT;
/// Calls are packed on the stack, a block at a time, which spares a capacity check per byte.
const BLOCK: usize = 1024;
/// A run's length is known last, so it is padded to a fixed width. This one holds 2 MiB.
const LENGTH_WIDTH: usize = 3;

/// The values that the next call is relative to. A run starts from zeros.
#[derive(Debug, Default)]
pub struct Previous {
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
    fn put_call(&mut self, call: &Call, out: &mut [u8]) -> usize {
        let (mut flags, mut at) = (0, 1);
        let mut put = |flag, value| {
            flags |= flag;
            at = put_varint_at(out, at, value);
        };
        if call.thread != self.thread {
            put(NEW_THREAD, call.thread.0.into());
        }
        if call.operation != self.operation {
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
        (self.thread, self.operation, self.id) = (call.thread, call.operation, call.id.0);
        out[0] = flags;
        at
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

#[inline(always)]
fn advance(last: &mut u64, value: u64) -> u64 {
    delta(std::mem::replace(last, value), value)
}

/// Appends one run of calls, stopping once `out` has `full_at` bytes, and returns their number.
fn put_run(first: Call, rest: impl Iterator<Item = Call>, out: &mut Vec<u8>, full_at: usize) -> u64 {
    out.extend_from_slice(&[CODE, 0, 0, 0]);
    let body_at = out.len();
    let (mut previous, mut count) = (Previous::default(), 1);
    let mut block = [0; BLOCK];
    let mut used = previous.put_call(&first, &mut block);
    for call in rest {
        used += previous.put_call(&call, &mut block[used..used + MAX_CALL]);
        count += 1;
        if used > BLOCK - MAX_CALL {
            out.extend_from_slice(&block[..used]);
            used = 0;
            if out.len() >= full_at {
                break;
            }
        }
    }
    out.extend_from_slice(&block[..used]);
    let length = out.len() - body_at;
    let padded = [length as u8 | 0x80, (length >> 7) as u8 | 0x80, (length >> 14) as u8];
    out[body_at - LENGTH_WIDTH..body_at].copy_from_slice(&padded);
    count
}

impl Call {
    pub(super) fn put_framed(&self, out: &mut Vec<u8>) {
        put_run(*self, iter::empty(), out, usize::MAX);
    }
}

impl<S: Storage> Writer<S> {
    /// Adds calls, packed to a few bytes each and without allocating. They pack best when they
    /// are one thread's. All of them are consumed, even if a write fails on the way.
    pub fn write_calls(&mut self, calls: impl IntoIterator<Item = Call>) -> Result<(), WriteError> {
        let mut calls = calls.into_iter().fuse();
        let mut failure: Option<WriteError> = None;
        while let Some(first) = calls.next() {
            if let Err(error) = self.write_packed(|out, full_at| put_run(first, &mut calls, out, full_at)) {
                let lost = error.lost + failure.map_or(0, |earlier| earlier.lost);
                failure = Some(WriteError { lost, ..error });
            }
        }
        failure.map_or(Ok(()), Err)
    }
}
