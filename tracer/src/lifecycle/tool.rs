//! What a tool implements, and how it is configured and exported.

use std::ffi::CStr;
use std::fmt;
use std::sync::Arc;

use crate::core::buffer::Store;
use crate::core::failure::PanicGuard;
use crate::core::route::MAX_CONTEXTS;
use crate::core::thread;
use crate::lifecycle::exit;
use crate::lifecycle::session::Session;
use crate::{Buffer, BufferOptions, Context, Ending, Hip, Operation, Runtime, Services, Sink, Timestamp};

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
    /// They go to the contexts that have them enabled when [`attached`](Self::attached) first returns.
    fn early_markers() -> crate::OperationSet {
        crate::OperationSet::new()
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

/// Collects a tool's buffers and contexts in [`Tool::configure`].
///
/// ```
/// use hsalab_tracer::{Batch, BufferOptions, Context, Domain, OperationSet, Services, Setup, SetupError};
///
/// fn count_calls(setup: &mut Setup) -> Result<Context, SetupError> {
///     let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| eprintln!("{}", batch.calls.len()))?;
///     setup.context(Services::new().buffered(OperationSet::of(Domain::Hsa), buffer))
/// }
/// ```
pub struct Setup {
    pub(crate) session: &'static Session,
    pub(crate) services: Vec<Services>,
    pub(crate) contexts: Vec<Context>,
    pub(crate) buffers: Vec<(Arc<Store>, Box<dyn Sink>)>,
    pub(crate) on_ending: Option<exit::Handler>,
}

impl Setup {
    /// Creates a buffer whose records go to `sink`. Several contexts may share it.
    pub fn buffer(&mut self, options: BufferOptions, sink: impl Sink) -> Result<Buffer, SetupError> {
        self.buffers.push((Arc::new(Store::new(options.validate()?)), Box::new(sink)));
        Ok(Buffer { session: self.session, index: self.buffers.len() - 1 })
    }

    /// Creates a stopped context.
    pub fn context(&mut self, services: Services) -> Result<Context, SetupError> {
        services.validate()?;
        if services.buffers().any(|buffer| !std::ptr::eq(buffer.session, self.session)) {
            return Err(SetupError::ForeignBuffer);
        }
        if self.services.len() == MAX_CONTEXTS {
            return Err(SetupError::TooManyContexts);
        }
        let context = Context::new(self.session, self.services.len());
        self.services.push(services);
        self.contexts.push(context);
        Ok(context)
    }

    /// Sets what runs in place of [`Tool::finished`] at an [`Ending`], on a thread of its own and after the last
    /// delivery. Only one tool in a process gets the signals, and the other endings take
    /// [`export_endings!`](crate::export_endings).
    ///
    /// The handler gets the ending, the time at which it began unless the runtime is shut down, and a function
    /// that lets it go ahead. That returns only if an `exec` fails, and tracing then goes on.
    pub fn on_ending(
        &mut self,
        handler: impl FnMut(Ending, Option<Timestamp>, &mut dyn FnMut()) + Send + 'static,
    ) {
        self.on_ending = Some(Box::new(handler));
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup").field("contexts", &self.services).finish_non_exhaustive()
    }
}

/// A mistake in a tool's configuration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum SetupError {
    #[error("a tool can have at most {MAX_CONTEXTS} contexts")]
    TooManyContexts,
    #[error("a context has two {service} services; give each its own context")]
    #[non_exhaustive]
    RepeatedService { service: &'static str },
    #[error("a buffer is from an earlier configuration or a parent process; create it in this one")]
    ForeignBuffer,
    #[error("the {service} service cannot trace {operation}")]
    #[non_exhaustive]
    WrongDomain { service: &'static str, operation: Operation },
    #[error(
        "a buffer has size {size} and watermark {watermark}; it needs 1 <= watermark <= size <= {}",
        BufferOptions::MAX_SIZE
    )]
    #[non_exhaustive]
    BufferSize { size: usize, watermark: usize },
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

impl dyn Lifecycle {
    /// Tells the tool of a thread, around the code that starts it.
    pub(crate) fn announce<T>(&self, name: &CStr, start: impl FnOnce() -> T) -> T {
        let name = name.to_string_lossy();
        thread::as_tool(|| self.thread_starting(&name));
        let started = start();
        thread::as_tool(|| self.thread_started(&name));
        started
    }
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

/// Exports a [`Tool`] as `OnLoad` and `OnUnload`, so that `HSA_TOOLS_LIB` can name the library.
///
/// Use it once, in a `cdylib` crate. The library keeps itself loaded until the process ends.
///
/// ```standalone_crate
/// struct Idle;
///
/// impl hsalab_tracer::Tool for Idle {
///     type Error = std::convert::Infallible;
///
///     fn configure(_: &mut hsalab_tracer::Setup) -> Result<Self, Self::Error> {
///         Ok(Self)
///     }
/// }
///
/// hsalab_tracer::export_tool!(Idle);
/// ```
#[macro_export]
macro_rules! export_tool {
    ($tool:ty) => {
        const _: () = {
            use ::core::ffi::{c_char, c_void};

            #[unsafe(no_mangle)]
            unsafe extern "C" fn OnLoad(
                table: *mut $crate::abi::HsaApiTable,
                _runtime_version: u64,
                _failed_tool_count: u64,
                _failed_tool_names: *const *const c_char,
            ) -> bool {
                // SAFETY: the runtime passes its table.
                unsafe { $crate::__export::on_load::<$tool>(table) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn OnUnload() {
                $crate::__export::on_unload();
            }

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_tool_link_v1(
                operation: u16,
                function: *const c_void,
            ) -> ::core::option::Option<&'static ::core::sync::atomic::AtomicPtr<c_void>> {
                $crate::__export::link_below(operation, function)
            }

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_tool_hip_v1() -> ::core::option::Option<&'static $crate::__export::Listener>
            {
                $crate::__export::listener()
            }

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static LIBRARY_END: extern "C" fn() = $crate::__export::on_library_end;
        };
    };
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    use super::*;
    use crate::{Batch, Domain, OperationSet};

    #[test]
    fn a_buffer_that_would_deliver_to_nobody_is_refused() {
        static FIRST: OnceLock<Buffer> = OnceLock::new();
        let configure = |setup: &mut Setup| {
            let buffer =
                *FIRST.get_or_init(|| setup.buffer(BufferOptions::default(), |_: &Batch<'_>| {}).unwrap());
            let context = setup.context(Services::new().buffered(OperationSet::of(Domain::Hsa), buffer));
            Err(format!("{:?}", context.err()))
        };
        let refusals = [(); 2].map(|()| Session::start(configure).err().unwrap());
        assert_eq!(refusals, ["None", "Some(ForeignBuffer)"]);
    }
}
