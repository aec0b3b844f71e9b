//! The callbacks that say which stream a HIP call is for, and when one is made or destroyed.

use hsalab_tracer::HipCall;

use super::operations::Known;
use crate::abi::{Phase, StreamData, StreamOperation, size};
use crate::context::{Context, Event};
use crate::functions::Payload;
use crate::kind::Kind;

/// What a function does with a stream, and the offset of its argument for that.
fn role(known: &Known) -> Option<(StreamOperation, usize)> {
    let name = known.function.name.to_bytes();
    known.function.parameters.iter().find_map(|parameter| {
        let operation = match parameter.type_name.to_bytes() {
            b"PP12ihipStream_t" => StreamOperation::Create,
            b"P12ihipStream_t" if name == b"hipStreamDestroy" => StreamOperation::Destroy,
            b"P12ihipStream_t" => StreamOperation::Set,
            _ => return None,
        };
        Some((operation, parameter.offset))
    })
}

pub(super) fn is_wanted(context: &Context, known: &Known) -> bool {
    wanted_role(context, known).is_some()
}

fn wanted_role(context: &Context, known: &Known) -> Option<(StreamOperation, usize)> {
    let role = (known.kind == Kind::HIP_RUNTIME && context.has(Kind::HIP_STREAM)).then(|| role(known))?;
    role.filter(|&(operation, _)| context.calls_back(Kind::HIP_STREAM, operation as i32))
}

/// A call in progress that concerns a stream.
pub(super) struct StreamUse {
    context: &'static Context,
    operation: StreamOperation,
    data: StreamData,
    user_data: u64,
}

impl StreamUse {
    pub(super) fn enter(
        context: &'static Context,
        known: &Known,
        call: &HipCall,
        payload: &Payload,
    ) -> Option<Self> {
        let (operation, offset) = wanted_role(context, known)?;
        let mut used = Self { context, operation, data: describe(call, payload.word(offset)), user_data: 0 };
        if operation == StreamOperation::Set {
            used.call_back(Phase::Enter);
        }
        Some(used)
    }

    pub(super) fn exit(mut self, call: &HipCall, result: u64) {
        match (self.operation, call.stream()) {
            (StreamOperation::Set, _) => self.call_back(Phase::Exit),
            (StreamOperation::Create, Some(made)) => {
                self.data = describe(call, made.0);
                self.call_back(Phase::None);
            }
            (StreamOperation::Destroy, _) if result == 0 => self.call_back(Phase::None),
            _ => {}
        }
    }

    fn call_back(&mut self, phase: Phase) {
        let event = Event::here(Kind::HIP_STREAM, self.operation as i32, 0);
        let external = self.context.externals.of(event.thread);
        self.context.call_back(&event, phase, external, &mut self.data, &mut self.user_data);
    }
}

fn describe(call: &HipCall, stream_value: u64) -> StreamData {
    StreamData {
        size: size::<StreamData>(),
        stream_id: call.stream_id().map_or(0, |id| id.get()),
        stream_value,
    }
}
