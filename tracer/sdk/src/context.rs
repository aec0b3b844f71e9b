//! A client's context: services that start and stop together.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_tracer::__export::layer::{innermost_call, this_thread};

use crate::abi::*;
use crate::buffer::Buffer;
use crate::external::ExternalIds;
use crate::kind::Kind;
use crate::list::List;
use crate::per_process::PerProcess;
use crate::uncaught;

/// Each takes one of the tracer's 32, and device work takes the last.
static CONTEXTS: List<Context, 31> = List::new();

/// Some of a kind's operations.
pub(crate) struct Operations([u64; 32]);

impl Operations {
    /// None listed means all. An id that a later release has is taken, and never met.
    pub(crate) fn new(listed: &[i32]) -> Result<Self, Status> {
        let mut set = Self([if listed.is_empty() { u64::MAX } else { 0 }; _]);
        for &operation in listed {
            let word = set.0.get_mut(operation as usize / 64).ok_or(Status::OperationNotFound)?;
            *word |= 1 << (operation % 64);
        }
        Ok(set)
    }

    fn has(&self, operation: i32) -> bool {
        self.0[operation as usize / 64] >> (operation % 64) & 1 != 0
    }
}

/// Where some operations are reported to.
pub(crate) struct Service<Target> {
    pub(crate) operations: Operations,
    pub(crate) target: Target,
}

/// Something that has happened, the same for every context.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) kind: Kind,
    pub(crate) operation: i32,
    pub(crate) thread: u64,
    /// Its internal correlation id, or 0.
    pub(crate) id: u64,
    /// That of the call in which it happened, or 0.
    pub(crate) ancestor: u64,
}

impl Event {
    /// One on the calling thread, inside its call in progress. An event without an id has no ancestor either.
    pub(crate) fn here(kind: Kind, operation: i32, id: u64) -> Self {
        let ancestor = innermost_call().map(|call| call.get()).filter(|&call| id != 0 && id != call);
        Self { kind, operation, thread: this_thread().0.into(), id, ancestor: ancestor.unwrap_or(0) }
    }

    pub(crate) fn correlation(&self, external: u64) -> CorrelationId {
        CorrelationId { internal: self.id, external, ancestor: self.ancestor }
    }
}

pub(crate) struct Context {
    pub(crate) handle: u64,
    pub(crate) client: u32,
    is_started: AtomicBool,
    /// Whether its client has been finalised, and must not be called again.
    is_closed: AtomicBool,
    /// By kind.
    callbacks: [OnceLock<Service<(Callback, Opaque)>>; CallbackKind::ALL.len()],
    buffers: [OnceLock<Service<&'static Buffer>>; BufferKind::ALL.len()],
    /// Its operations are kinds of request.
    request: OnceLock<Service<(RequestCallback, Opaque)>>,
    pub(crate) externals: PerProcess<ExternalIds>,
}

pub(crate) fn create(client: u32) -> Result<u64, Status> {
    let (is_started, is_closed, request, externals) = Default::default();
    let (callbacks, buffers) = ([const { OnceLock::new() }; _], [const { OnceLock::new() }; _]);
    CONTEXTS.add(|handle| Context {
        handle,
        client,
        is_started,
        is_closed,
        callbacks,
        buffers,
        request,
        externals,
    })
}

pub(crate) fn find(handle: u64) -> Result<&'static Context, Status> {
    CONTEXTS.get(handle).ok_or(Status::ContextNotFound)
}

pub(crate) fn all() -> impl Iterator<Item = &'static Context> {
    CONTEXTS.iter()
}

pub(crate) fn started() -> impl Iterator<Item = &'static Context> {
    all().filter(|context| context.is_started())
}

fn configure<T>(place: &OnceLock<T>, service: T) -> Result<(), Status> {
    place.set(service).map_err(|_| Status::ServiceAlreadyConfigured)
}

impl Context {
    pub(crate) fn add_callback(
        &self,
        kind: CallbackKind,
        service: Service<(Callback, Opaque)>,
    ) -> Result<(), Status> {
        configure(&self.callbacks[kind as usize], service)
    }

    pub(crate) fn add_buffer(
        &self,
        kind: BufferKind,
        service: Service<&'static Buffer>,
    ) -> Result<(), Status> {
        configure(&self.buffers[kind as usize], service)
    }

    pub(crate) fn add_request(&self, service: Service<(RequestCallback, Opaque)>) -> Result<(), Status> {
        configure(&self.request, service)
    }

    pub(crate) fn is_started(&self) -> bool {
        self.is_started.load(Ordering::Acquire)
    }

    /// The tracer follows at the next `bridge::update`.
    pub(crate) fn start(&self) {
        self.is_started.store(true, Ordering::Release);
    }

    pub(crate) fn stop(&self) {
        self.is_started.store(false, Ordering::Release);
    }

    pub(crate) fn close(&self) {
        self.stop();
        self.is_closed.store(true, Ordering::Release);
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Acquire)
    }

    /// Whether it has a service for any of the kind's operations.
    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.has_callback(kind) || self.buffer_of(kind).is_some()
    }

    pub(crate) fn has_callback(&self, kind: Kind) -> bool {
        self.callbacks[kind.callback as usize].get().is_some()
    }

    /// Whether it has a service for this one.
    pub(crate) fn wants(&self, kind: Kind, operation: i32) -> bool {
        self.calls_back(kind, operation) || self.records(kind, operation)
    }

    pub(crate) fn calls_back(&self, kind: Kind, operation: i32) -> bool {
        self.callbacks[kind.callback as usize].get().is_some_and(|service| service.operations.has(operation))
    }

    pub(crate) fn records(&self, kind: Kind, operation: i32) -> bool {
        self.buffer(kind.buffer, operation).or(self.buffer(kind.extended, operation)).is_some()
    }

    pub(crate) fn buffer(&self, kind: BufferKind, operation: i32) -> Option<&'static Buffer> {
        let service = self.buffers[kind as usize].get()?;
        service.operations.has(operation).then_some(service.target)
    }

    pub(crate) fn buffer_of(&self, kind: Kind) -> Option<&'static Buffer> {
        [kind.buffer, kind.extended].iter().find_map(|&kind| Some(self.buffers[kind as usize].get()?.target))
    }

    /// Whether the client is asked for the external ids of this kind.
    pub(crate) fn requests(&self, kind: Kind) -> bool {
        let has_it = |service: &Service<_>| service.operations.has(kind.request as i32);
        kind.request != RequestKind::None && self.request.get().is_some_and(has_it)
    }

    /// The external id that the client gives an event on request, if it does.
    pub(crate) fn request_external(&self, event: &Event) -> Option<u64> {
        let (callback, data) =
            self.request.get().filter(|_| self.requests(event.kind) && !self.is_closed())?.target;
        let (Event { kind, operation, thread, id, .. }, mut external) = (*event, 0);
        // SAFETY: the client gave the function and its pointer.
        let status = uncaught::run(|| unsafe {
            callback(thread, self.handle, kind.request, operation, id, &mut external, data)
        });
        (status == 0).then_some(external)
    }

    /// Runs its callback for an event, if it has one. The caller runs as the tool.
    pub(crate) fn call_back<T: ?Sized>(
        &self,
        event: &Event,
        phase: Phase,
        external: u64,
        payload: &mut T,
        user_data: &mut u64,
    ) {
        let service = self.callbacks[event.kind.callback as usize].get();
        let Some(service) =
            service.filter(|service| service.operations.has(event.operation) && !self.is_closed())
        else {
            return;
        };
        let record = CallbackRecord {
            context_id: self.handle,
            thread_id: event.thread,
            correlation_id: event.correlation(external),
            kind: event.kind.callback as u32,
            operation: event.operation,
            phase: phase as u32,
            payload: std::ptr::from_mut(payload).cast(),
        };
        let (callback, data) = service.target;
        // SAFETY: the client gave the function and its pointer, and each kind's source passes that kind's payload.
        uncaught::run(|| unsafe { callback(record, user_data, data) });
    }
}
