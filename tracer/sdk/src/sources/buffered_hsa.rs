//! The buffered HSA calls that the tracer records itself, at no more cost to the caller than under its own API.

use hsalab_tracer::{Batch, Call, CorrelationId, OperationSet, Sink, abi};

use super::operations;
use crate::abi::{self as sdk, BufferKind, CallRecord, Record, size};
use crate::buffer::{Buffer, Writer};
use crate::context::Context;
use crate::kind::Kind;
use crate::retirement;

/// Whether a context's records of this kind go that way. A request for an external id, and the counting of ids for
/// their retirement, must happen during the call.
pub(super) fn serves(context: &Context, kind: Kind) -> bool {
    Kind::HSA.contains(&kind) && !context.requests(kind) && !retirement::is_wanted()
}

/// The tracer's sink for one context.
#[derive(Default)]
pub(crate) struct Converter {
    pub(crate) operations: OperationSet,
    targets: Vec<Target>,
}

/// A buffer, and the kind and id of each function that is recorded there.
struct Target {
    buffer: &'static Buffer,
    by_function: [Option<(BufferKind, i32)>; abi::Operation::COUNT],
}

impl Converter {
    /// `None` if the context has no such records.
    pub(crate) fn new(context: &Context) -> Option<Self> {
        Kind::HSA.iter().find_map(|&kind| context.buffer_of(kind))?;
        let mut converter = Self::default();
        for known in operations::hsa().filter(|known| serves(context, known.kind)) {
            let Some(buffer) = context.buffer(known.kind.buffer, known.operation) else { continue };
            converter.operations.insert(known.traced);
            converter.target(buffer).by_function[known.traced.index()] =
                Some((known.kind.buffer, known.operation));
        }
        (!converter.targets.is_empty()).then_some(converter)
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = &'static Buffer> {
        self.targets.iter().map(|target| target.buffer)
    }

    fn target(&mut self, buffer: &'static Buffer) -> &mut Target {
        let position = self.buffers().position(|known| known.handle == buffer.handle);
        match position {
            Some(index) => &mut self.targets[index],
            None => self.targets.push_mut(Target { buffer, by_function: [None; _] }),
        }
    }
}

impl Target {
    #[inline(always)]
    fn add(&self, call: &Call, writer: &mut Writer<'_>) {
        let Some(&Some((kind, operation))) = self.by_function.get(call.operation.index()) else { return };
        let ancestor = call.parent.map_or(0, CorrelationId::get);
        let record = CallRecord {
            size: size::<CallRecord>(),
            kind,
            operation,
            correlation_id: sdk::CorrelationId { internal: call.id.get(), external: call.external, ancestor },
            start_timestamp: call.times.start.0,
            end_timestamp: call.times.end.0,
            thread_id: call.thread.0.into(),
        };
        writer.add(&[record.words()]);
    }
}

impl Sink for Converter {
    fn deliver(&mut self, batch: &Batch<'_>) {
        for target in &self.targets {
            target.buffer.count_drops(batch.dropped);
            target.buffer.write(|writer| {
                batch.calls.iter().for_each(|call| target.add(call, writer));
                batch.abandoned.iter().for_each(|abandoned| target.add(&abandoned.call, writer));
            });
        }
    }
}
