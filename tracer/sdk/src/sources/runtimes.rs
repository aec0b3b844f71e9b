//! Tells clients that HSA or HIP has started.

use hsalab_tracer::__export::layer::{new_id, time};

use crate::abi::{Phase, Record, RuntimeData, RuntimeOperation, RuntimeRecord, size};
use crate::context::{self, Event};
use crate::kind::Kind;

/// `instance` counts that runtime's earlier starts. The caller runs as the tool.
pub(crate) fn announce(runtime: RuntimeOperation, version: u64, instance: u64) {
    let (kind, operation) = (Kind::RUNTIME, runtime as i32);
    let event = Event::here(kind, operation, new_id().get());
    for context in context::started().filter(|context| context.wants(kind, operation)) {
        let external = context.externals.of(event.thread);
        let mut data = RuntimeData { size: size::<RuntimeData>(), version, instance };
        context.call_back(&event, Phase::None, external, &mut data, &mut 0);
        let Some(buffer) = context.buffer(kind.buffer, operation) else { continue };
        let record = RuntimeRecord {
            size: size::<RuntimeRecord>(),
            kind: kind.buffer,
            operation,
            correlation_id: event.correlation(external),
            thread_id: event.thread,
            timestamp: time().0,
            version,
            instance,
        };
        buffer.add(&[record.words()]);
    }
}
