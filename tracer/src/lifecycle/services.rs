//! The services that a tool gives a context.

use std::fmt;

use crate::core::admission::Filter;
use crate::core::submission::SubmissionCallback;
use crate::{Buffer, Callback, Domain, HipFunction, Operation, OperationSet, SetupError, ThreadId};

/// What a context does while it is started. It has at most one service of each kind.
///
/// ```
/// use hsalab_tracer::{ActivityKind, Buffer, Domain, OperationSet, Services};
///
/// fn calls_and_kernels(buffer: Buffer) -> Services {
///     Services::new()
///         .buffered(OperationSet::of(Domain::Hsa), buffer)
///         .activity(OperationSet::from_iter([ActivityKind::KernelDispatch]), buffer)
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Services {
    pub(super) callback: Option<CallbackService>,
    pub(super) calls: Option<BufferService>,
    pub(super) activity: Option<BufferService>,
    pub(super) submission: Option<SubmissionCallback>,
    pub(super) filter: Option<Filter>,
    wants_new_hip_functions: bool,
    repeated: Option<&'static str>,
}

pub(super) struct CallbackService {
    pub(super) operations: OperationSet,
    pub(super) callback: Box<dyn Callback>,
}

pub(super) struct BufferService {
    pub(super) operations: OperationSet,
    pub(super) buffer: Buffer,
}

impl Services {
    /// No service yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `callback` at the entry and exit of these calls, and at the beginning and end of these kinds of marker.
    pub fn callback(mut self, calls: OperationSet, callback: impl Callback) -> Self {
        let service = CallbackService { operations: calls, callback: Box::new(callback) };
        self.repeated = self.callback.replace(service).map_or(self.repeated, |_| Some("callback"));
        self
    }

    /// Records these calls in `buffer` when they return, and these kinds of [`Marker`](crate::Marker) when they end.
    pub fn buffered(mut self, calls: OperationSet, buffer: Buffer) -> Self {
        let service = BufferService { operations: calls, buffer };
        self.repeated = self.calls.replace(service).map_or(self.repeated, |_| Some("buffered"));
        self
    }

    /// Records these kinds of device work in `buffer` when they complete. Whether a piece of work is
    /// recorded is settled at its submission.
    pub fn activity(mut self, kinds: OperationSet, buffer: Buffer) -> Self {
        let service = BufferService { operations: kinds, buffer };
        self.repeated = self.activity.replace(service).map_or(self.repeated, |_| Some("activity"));
        self
    }

    /// Runs `callback` on the submitting thread for each piece of work that [`activity`](Self::activity) will
    /// record. A device's work has no times yet. The callback must not submit to the same queue, which is locked.
    pub fn on_submission(mut self, callback: impl Fn(&crate::Activity) + Send + Sync + 'static) -> Self {
        let service = SubmissionCallback::new(callback);
        self.repeated = self.submission.replace(service).map_or(self.repeated, |_| Some("submission"));
        self
    }

    /// Sets what decides, while the context is [filtered](crate::Admission::Filtered), whether it takes a call or a
    /// marker that begins now on a thread, or work that the thread submits. The filter may read [the time](crate::now).
    /// It must be quick and must not wait for the sink, since a queue may be locked.
    pub fn filter(mut self, accepts: impl Fn(ThreadId) -> bool + Send + Sync + 'static) -> Self {
        self.repeated = self.filter.replace(Filter::new(accepts)).map_or(self.repeated, |_| Some("filter"));
        self
    }

    /// Gives HIP's [new](HipFunction::is_new) functions to each service that has any HIP function. Otherwise only
    /// those that have all the known ones get them.
    pub fn new_hip_functions(self) -> Self {
        Self { wants_new_hip_functions: true, ..self }
    }

    /// Adds to a service's operations the HIP functions that are yet to be found, if it is to have them.
    pub(super) fn widener(&self) -> impl Fn(OperationSet) -> OperationSet + use<> {
        let needed = if self.wants_new_hip_functions { 1 } else { HipFunction::known().count() };
        move |mut operations| {
            if HipFunction::known().filter(|&function| operations.contains(function)).count() >= needed {
                operations.extend(HipFunction::spare());
            }
            operations
        }
    }

    pub(super) fn validate(&self) -> Result<(), SetupError> {
        if let Some(service) = self.repeated {
            return Err(SetupError::RepeatedService { service });
        }
        for (service, operations) in self.named() {
            let fits =
                |operation: &Operation| (operation.domain() == Domain::Activity) == (service == "activity");
            if let Some(operation) = operations.iter().find(|operation| !fits(operation)) {
                return Err(SetupError::WrongDomain { service, operation });
            }
        }
        Ok(())
    }

    /// Every operation that some service has.
    pub(super) fn operations(&self) -> impl Iterator<Item = Operation> {
        self.named().flat_map(|(_, operations)| operations.iter())
    }

    pub(super) fn buffers(&self) -> impl Iterator<Item = Buffer> {
        [&self.calls, &self.activity].into_iter().flatten().map(|service| service.buffer)
    }

    fn named(&self) -> impl Iterator<Item = (&'static str, &OperationSet)> {
        let services = [
            self.callback.as_ref().map(|service| ("callback", &service.operations)),
            self.calls.as_ref().map(|service| ("buffered", &service.operations)),
            self.activity.as_ref().map(|service| ("activity", &service.operations)),
        ];
        services.into_iter().flatten()
    }
}

impl fmt::Debug for Services {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.named()).finish()
    }
}
