//! The packed encoding of dispatches. Each is a byte of flags, the groups of fields that differ from the dispatch
//! before it, and the steps of those that always do.

use super::packed::{advance, put_frame};
use super::{Dispatch, Writer};
use crate::WriteError;
use crate::container::Storage;
use crate::wire::{self, Field, Malformed, Window, put_varint_at, take_delta};
use crate::{CorrelationId, Span};

pub(super) const CODE: u8 = 20;

const NEW_SUBMITTER: u8 = 1 << 0;
const NEW_QUEUE: u8 = 1 << 1;
const NEW_ORDINAL: u8 = 1 << 2;
const NEW_KERNEL: u8 = 1 << 3;
const NEW_SIZES: u8 = 1 << 4;
const HAS_PARENT: u8 = 1 << 5;
/// Sized bytes come last: room for fields that a later writer adds.
const HAS_MORE: u8 = 1 << 6;
const RESERVED: u8 = 1 << 7;

/// Five steps of ten bytes, and then some.
const LONGEST_STEPS: usize = 64;

/// Calls `$action!` with each flag and the fields that it announces.
macro_rules! groups {
    ($action:ident) => {
        $action!(NEW_SUBMITTER: work.thread, work.external, work.stream);
        $action!(NEW_QUEUE: packet.agent, packet.queue);
        $action!(NEW_ORDINAL: packet.batch_ordinal);
        $action!(NEW_KERNEL: kernel, lds_size, scratch_size);
        $action!(NEW_SIZES: grid, workgroup);
    };
}

/// The values that the next dispatch is relative to.
#[derive(Debug, Default)]
pub(super) struct Previous {
    dispatch: Dispatch,
    parent: u64,
}

impl Previous {
    #[inline(always)]
    fn put(&mut self, dispatch: &Dispatch, steps: &mut Window, out: &mut Vec<u8>) {
        let (last, flags_at, mut flags) = (&mut self.dispatch, out.len(), 0);
        out.push(0);
        macro_rules! put_if_new {
            ($flag:ident: $($($field:ident).+),*) => {
                if $(dispatch.$($field).+ != last.$($field).+)||* {
                    flags |= $flag;
                    $(last.$($field).+ = dispatch.$($field).+; last.$($field).+.put(out);)*
                }
            };
        }
        groups!(put_if_new);
        let mut length = 0;
        let mut step = |last: &mut u64, value| length = put_varint_at(steps, length, advance(last, value));
        if let Some(CorrelationId(parent)) = dispatch.work.parent {
            flags |= HAS_PARENT;
            step(&mut self.parent, parent);
        }
        step(&mut last.work.id.0, dispatch.work.id.0);
        step(&mut last.packet.index, dispatch.packet.index);
        step(&mut last.work.span.end.0, dispatch.work.span.start.0);
        step(&mut last.work.span.end.0, dispatch.work.span.end.0);
        // A fixed length takes a few stores to append, where the true one would take a call.
        let end = out.len() + usize::from(length);
        out.extend_from_slice(&steps[..LONGEST_STEPS]);
        out.truncate(end);
        out[flags_at] = flags;
    }

    pub(super) fn take(&mut self, input: &mut &[u8]) -> Result<Dispatch, Malformed> {
        let flags = *input.split_off_first().ok_or(Malformed("a run holds no dispatches"))?;
        if flags & RESERVED != 0 {
            return Err(Malformed("a dispatch has a reserved flag set"));
        }
        let last = &mut self.dispatch;
        macro_rules! take_if_new {
            ($flag:ident: $($($field:ident).+),*) => {
                if flags & $flag != 0 {
                    $(last.$($field).+ = Field::take(input)?;)*
                }
            };
        }
        groups!(take_if_new);
        let mut follow = |last: &mut u64| take_delta(input, *last).inspect(|&value| *last = value);
        last.work.parent =
            (flags & HAS_PARENT != 0).then(|| follow(&mut self.parent)).transpose()?.map(CorrelationId);
        follow(&mut last.work.id.0)?;
        follow(&mut last.packet.index)?;
        last.work.span = Span::new(follow(&mut last.work.span.end.0)?, follow(&mut last.work.span.end.0)?);
        if flags & HAS_MORE != 0 {
            wire::take_sized(input)?;
        }
        Ok(*last)
    }
}

fn put_run(
    first: Dispatch,
    rest: &mut impl Iterator<Item = Dispatch>,
    out: &mut Vec<u8>,
    full_at: usize,
) -> u64 {
    let (mut previous, mut steps, mut count) = (Previous::default(), [0; _], 1);
    put_frame(CODE, out, |out| {
        previous.put(&first, &mut steps, out);
        // Stopping early is no failure.
        let _: Option<()> = rest.try_for_each(
            #[inline(always)]
            |dispatch| {
                previous.put(&dispatch, &mut steps, out);
                count += 1;
                (out.len() < full_at).then_some(())
            },
        );
    });
    count
}

impl<S: Storage> Writer<S> {
    /// Adds dispatches, packed and without allocating. They pack best when neighbours are alike. All of them are
    /// consumed, even if a write fails on the way.
    pub fn write_dispatches(
        &mut self,
        dispatches: impl IntoIterator<Item = Dispatch>,
    ) -> Result<(), WriteError> {
        self.write_runs(dispatches.into_iter().fuse(), put_run)
    }
}
