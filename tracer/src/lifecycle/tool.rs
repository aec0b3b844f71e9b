//! What a tool implements.

use std::fmt;

use super::setup::Setup;
use crate::core::failure::PanicGuard;
use crate::sources::roctx::interposers::EarlyMarkers;
use crate::{Hip, OperationSet, Runtime};

/// An HSA tool. [`export_tool!`](crate::export_tool) makes a library of it.
///
/// No method may call `hsa_init` or `hsa_shut_down`: the runtime is inside one of them. They may make other
/// HSA calls, which are not traced, and flush, start or stop anything. Once the runtime has shut down it refuses
/// calls with a status. A method that panics is reported and never called again; the others still are.
pub trait Tool: Sized + Send + Sync + 'static {
    /// Why the tool cannot start. It is said on stderr, and the program runs without the tool.
    type Error: fmt::Display;

    /// Creates the tool's buffers and contexts. Runs once in a process, in the first `OnLoad`.
    fn configure(setup: &mut Setup) -> Result<Self, Self::Error>;

    /// The kinds of marker to keep from before the first `hsa_init`, with [`export_markers!`](crate::export_markers).
    /// They go to the contexts that have them enabled when [`attached`](Self::attached) first returns, whose
    /// callbacks then run on the thread that is in `hsa_init`.
    fn early_markers() -> OperationSet {
        OperationSet::new()
    }

    /// Runs at the end of every `OnLoad`, when the slots have been swapped.
    fn attached(&self, _runtime: &Runtime) {}

    /// Follows [`attached`](Self::attached) once HIP's calls can be traced, if some context is configured with
    /// any. HIP may be initialising, and must not be called.
    fn hip_attached(&self, _hip: &Hip) {}

    /// Runs in every `OnUnload`, after all buffers have been flushed. The runtime may no longer answer, and
    /// the `hsa_shut_down` in progress is yet to be reported.
    fn detached(&self) {}

    /// Runs once when the process exits, with or without `hsa_shut_down`, after the last delivery.
    fn finished(&self) {}

    /// Runs just before the library starts a thread of its own, on the thread that does so. A tool that wraps
    /// `pthread_create` can thus tell it from the program's. `name` is the one that the thread will take.
    fn thread_starting(&self, _name: &str) {}

    /// Follows each [`thread_starting`](Self::thread_starting), when `pthread_create` has returned.
    fn thread_started(&self, _name: &str) {}
}

impl<T: Tool> EarlyMarkers for T {
    fn early_markers() -> OperationSet {
        <T as Tool>::early_markers()
    }
}

/// A [`Tool`] of any type, once it is configured.
pub(crate) trait Lifecycle: Send + Sync {
    fn attached(&self, runtime: &Runtime);
    fn hip_attached(&self, hip: &Hip);
    fn detached(&self);
    fn finished(&self);
    fn thread_starting(&self, name: &str);
    fn thread_started(&self, name: &str);
}

/// Defines [`Guarded`], with a panic guard for each of these methods.
macro_rules! guarded {
    ($($method:ident($($argument:ident: $type:ty),*)),*) => {
        /// A tool whose methods cannot unwind.
        pub(crate) struct Guarded<T> {
            tool: T,
            $($method: PanicGuard,)*
        }

        impl<T> Guarded<T> {
            pub(crate) fn new(tool: T) -> Self {
                Self { tool, $($method: PanicGuard::default(),)* }
            }
        }

        impl<T: Tool> Lifecycle for Guarded<T> {$(
            fn $method(&self, $($argument: $type),*) {
                let consequence = concat!("the tool's `", stringify!($method), "` panicked and is disabled");
                self.$method.run(consequence, || self.tool.$method($($argument),*));
            }
        )*}
    };
}

guarded!(attached(runtime: &Runtime), hip_attached(hip: &Hip), detached(), finished(), thread_starting(name: &str), thread_started(name: &str));
