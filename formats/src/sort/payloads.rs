//! Records and their parts as payloads.
//!
//! The kinds that a trace has millions of go as words, of which a run keeps only those that change. The others go as
//! they are in a file.

use super::entry::{Entry, Payload, Stored};
use crate::container::Schema;
use crate::trace::{
    Abandonment, Barrier, BarrierKind, Call, Copy, Direction, Dispatch, Packet, Record, Work,
};
use crate::truth::{self, CallRef};
use crate::wire::{self, Field};
use crate::{
    AgentId, CorrelationId, ExternalId, Handle, KernelId, Nanos, OperationId, QueueId, Span, ThreadId,
};

const FRAMED: u64 = 0;
const CALL: u64 = 1;
const DISPATCH: u64 = 2;
const BARRIER: u64 = 3;
const COPY: u64 = 4;

/// Reads a record that `Schema::encode` has written.
pub(crate) fn take_frame(bytes: &mut &[u8]) -> Option<Record> {
    let code = u64::take(bytes).ok()?;
    Record::decode(code, &mut wire::take_sized(bytes).ok()?, &mut Default::default()).ok()?
}

#[inline(always)]
fn joined(low: u32, high: u32) -> u64 {
    low as u64 | (high as u64) << 32
}

#[inline(always)]
fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// One bit for each of up to three options, which says whether it has a value.
#[inline(always)]
fn flags(first: bool, second: bool, third: bool) -> u32 {
    first as u32 | (second as u32) << 1 | (third as u32) << 2
}

#[inline(always)]
fn optional<T>(flags: u32, place: u32, value: T) -> Option<T> {
    if flags >> place & 1 != 0 { Some(value) } else { None }
}

impl Payload for Record {
    fn store(&self, entry: &mut Entry) {
        match self {
            Self::Call(call) => {
                entry.put([CALL]);
                call.store(entry);
            }
            &Self::Dispatch(Dispatch { work, packet, kernel, grid, workgroup, lds_size, scratch_size }) => {
                entry.put([DISPATCH]);
                work.store(entry);
                packet.store(entry);
                let size = |axis: usize| joined(grid[axis], workgroup[axis]);
                entry.put([kernel.0, size(0), size(1), size(2), joined(lds_size, scratch_size)]);
            }
            &Self::Barrier(Barrier { work, packet, kind }) => {
                entry.put([BARRIER]);
                work.store(entry);
                packet.store(entry);
                entry.put([kind as u64]);
            }
            &Self::Copy(Copy {
                work,
                direction,
                source,
                destination,
                bytes,
                engine,
                rectangle: None,
                packet,
            }) => {
                entry.put([COPY]);
                work.store(entry);
                let engine = joined(engine.unwrap_or(0), engine.is_some().into());
                entry.put([direction as u64, joined(source.0, destination.0), bytes, engine]);
                packet.store(entry);
            }
            _ => {
                entry.put([FRAMED]);
                self.encode(&mut entry.bytes);
            }
        }
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        let [kind] = stored.take()?;
        match kind {
            FRAMED => return take_frame(&mut stored.bytes),
            CALL => return Call::load(stored).map(Self::Call),
            _ => {}
        }
        let work = Work::load(stored)?;
        Some(match kind {
            DISPATCH => {
                let (packet, [kernel, x, y, z, memory]) = (Packet::load(stored)?, stored.take()?);
                let (x, y, z, (lds_size, scratch_size)) = (halves(x), halves(y), halves(z), halves(memory));
                let (kernel, grid, workgroup) = (KernelId(kernel), [x.0, y.0, z.0], [x.1, y.1, z.1]);
                Self::Dispatch(Dispatch { work, packet, kernel, grid, workgroup, lds_size, scratch_size })
            }
            BARRIER => {
                let (packet, [kind]) = (Packet::load(stored)?, stored.take()?);
                Self::Barrier(Barrier { work, packet, kind: BarrierKind::of_code(kind) })
            }
            _ => {
                let [direction, agents, bytes, engine] = stored.take()?;
                let ((source, destination), (engine, flags)) = (halves(agents), halves(engine));
                Self::Copy(Copy {
                    work,
                    direction: Direction::of_code(direction),
                    source: AgentId(source),
                    destination: AgentId(destination),
                    bytes,
                    engine: optional(flags, 0, engine),
                    rectangle: None,
                    packet: Payload::load(stored)?,
                })
            }
        })
    }
}

impl Payload for Call {
    #[inline]
    fn store(&self, entry: &mut Entry) {
        let Self { id, parent, external, thread, operation, span, result } = *self;
        let head = joined(thread.0, flags(parent.is_some(), external.is_some(), false));
        let (parent, external) = (parent.unwrap_or_default().0, external.unwrap_or_default().0);
        entry.put([head, id.0, parent, external, span.start.0, span.end.0, result, operation.0.into()]);
    }

    #[inline]
    fn load(stored: &mut Stored) -> Option<Self> {
        let [head, id, parent, external, start, end, result, operation] = stored.take()?;
        let (thread, flags) = halves(head);
        Some(Self {
            id: CorrelationId(id),
            parent: optional(flags, 0, CorrelationId(parent)),
            external: optional(flags, 1, ExternalId(external)),
            thread: ThreadId(thread),
            operation: OperationId(operation as u32),
            span: Span::new(start, end),
            result,
        })
    }
}

impl Payload for Work {
    #[inline]
    fn store(&self, entry: &mut Entry) {
        let Self { id, parent, external, thread, span, stream } = *self;
        let head = joined(thread.0, flags(parent.is_some(), external.is_some(), stream.is_some()));
        let (parent, external) = (parent.unwrap_or_default().0, external.unwrap_or_default().0);
        entry.put([head, id.0, parent, external, span.start.0, span.end.0, stream.unwrap_or_default().0]);
    }

    #[inline]
    fn load(stored: &mut Stored) -> Option<Self> {
        let [head, id, parent, external, start, end, stream] = stored.take()?;
        let (thread, flags) = halves(head);
        Some(Self {
            id: CorrelationId(id),
            parent: optional(flags, 0, CorrelationId(parent)),
            external: optional(flags, 1, ExternalId(external)),
            thread: ThreadId(thread),
            span: Span::new(start, end),
            stream: optional(flags, 2, Handle(stream)),
        })
    }
}

impl Payload for Packet {
    #[inline]
    fn store(&self, entry: &mut Entry) {
        let Self { agent, queue, index, batch_ordinal } = *self;
        entry.put([joined(batch_ordinal, agent.0), queue.0, index]);
    }

    #[inline]
    fn load(stored: &mut Stored) -> Option<Self> {
        let [head, queue, index] = stored.take()?;
        let (batch_ordinal, agent) = halves(head);
        Some(Self { agent: AgentId(agent), queue: QueueId(queue), index, batch_ordinal })
    }
}

impl Payload for truth::Call {
    fn store(&self, entry: &mut Entry) {
        let Self { thread, ordinal, enclosing, operation, result, outer, inner, tools_loaded, abandoned } =
            *self;
        let flags = flags(enclosing.is_some(), abandoned.is_some(), tools_loaded);
        let (head, what) =
            (joined(thread.0, flags), joined(operation.0, abandoned.unwrap_or_default() as u32));
        entry.put([head, what, ordinal, enclosing.unwrap_or(0), result, outer.start.0, outer.end.0]);
        inner.store(entry);
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        let [head, what, ordinal, enclosing, result, start, end] = stored.take()?;
        let ((thread, flags), (operation, abandoned)) = (halves(head), halves(what));
        Some(Self {
            thread: ThreadId(thread),
            ordinal,
            enclosing: optional(flags, 0, enclosing),
            operation: OperationId(operation),
            result,
            outer: Span::new(start, end),
            inner: Payload::load(stored)?,
            tools_loaded: optional(flags, 2, ()).is_some(),
            abandoned: optional(flags, 1, Abandonment::of_code(abandoned.into())),
        })
    }
}

macro_rules! as_in_a_file {
    ($($type:ty),*) => {$(
        impl Payload for $type {
            fn store(&self, entry: &mut Entry) {
                self.put(&mut entry.bytes);
            }

            fn load(stored: &mut Stored) -> Option<Self> {
                Self::take(&mut stored.bytes).ok()
            }
        }
    )*};
}

as_in_a_file!(truth::PacketSubmitted, truth::CopySubmitted);

macro_rules! as_words {
    ($($type:ty: $value:pat => $words:expr, $pattern:pat => $rebuilt:expr;)*) => {$(
        impl Payload for $type {
            #[inline]
            fn store(&self, entry: &mut Entry) {
                let $value = *self;
                entry.put($words);
            }

            #[inline]
            fn load(stored: &mut Stored) -> Option<Self> {
                let $pattern = stored.take()?;
                Some($rebuilt)
            }
        }
    )*};
}

as_words! {
    bool: flag => [flag.into()], [flag] => flag != 0;
    CorrelationId: id => [id.0], [id] => Self(id);
    Nanos: time => [time.0], [time] => Self(time);
    Span: span => [span.start.0, span.end.0], [start, end] => Self::new(start, end);
    CallRef: call => [call.thread.0.into(), call.ordinal],
        [thread, ordinal] => Self { thread: ThreadId(thread as u32), ordinal };
}
