//! Functions that a program leaves with the runtime, to hear of errors and events. Each runs as whoever
//! registered it, and must be called without the lock.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::Arc;

use hsalab_abi::sys::*;
use hsalab_mock_model::host_memory::QueueRef;
use hsalab_mock_model::queues::ErrorCallback;
use hsalab_mock_model::{CallerKind, Result, Status};

use crate::process::calling_thread::{act_as, gate};

/// A C function and the data that it is to be given.
#[derive(Clone, Copy)]
pub(crate) struct Callback<F> {
    function: F,
    data: usize,
    owner: CallerKind,
}

pub(crate) type QueueErrorFunction = unsafe extern "C" fn(Status, *mut hsa_queue_t, *mut c_void);
pub(crate) type QueueNotifier = Callback<unsafe extern "C" fn(*const hsa_queue_t, hsa_agent_t, *mut c_void)>;
pub(crate) type SystemEventHandler =
    Callback<unsafe extern "C" fn(*const hsa_amd_event_t, *mut c_void) -> Status>;

#[derive(Clone, Copy)]
pub(crate) enum SystemEvent {
    MemoryFault(hsa_amd_gpu_memory_fault_info_t),
    Shutdown,
}

impl<F: Copy> Callback<F> {
    /// # Safety
    /// `function` may be called with `data` on any thread, for as long as the runtime keeps it.
    pub(crate) unsafe fn new(function: F, data: *mut c_void, owner: CallerKind) -> Self {
        Self { function, data: data.expose_provenance(), owner }
    }

    fn enter<T>(&self, call: impl FnOnce(F, *mut c_void) -> T) -> T {
        let _open = gate().open();
        act_as(self.owner, || call(self.function, pointer(self.data)))
    }
}

impl From<Callback<QueueErrorFunction>> for ErrorCallback {
    fn from(callback: Callback<QueueErrorFunction>) -> Self {
        let call = move |status, queue: u64| {
            // SAFETY: `new` was promised this.
            callback.enter(|function, data| unsafe { function(status, pointer(queue as usize), data) });
        };
        Self { owner: callback.owner, function: Arc::new(call) }
    }
}

impl QueueNotifier {
    pub(crate) fn call(&self, queue: QueueRef, agent: hsa_agent_t) {
        // SAFETY: `new` was promised this.
        self.enter(|function, data| unsafe { function(pointer(queue.handle as usize), agent, data) });
    }
}

impl SystemEventHandler {
    /// Calls every handler, and succeeds if any of them did.
    pub(crate) fn offer(handlers: &[Self], event: SystemEvent) -> Result {
        let mut raw = hsa_amd_event_t::default();
        raw.event_type = match event {
            SystemEvent::MemoryFault(fault) => {
                raw.__bindgen_anon_1.memory_fault = fault;
                hsa_amd_event_type_t::HSA_AMD_GPU_MEMORY_FAULT_EVENT
            }
            SystemEvent::Shutdown => hsa_amd_event_type_t::HSA_AMD_SYSTEM_SHUTDOWN_EVENT,
        };
        // SAFETY: `new` was promised this, and the event outlives the call.
        let call = |handler: &Self| handler.enter(|function, data| unsafe { function(&raw, data) }).result();
        handlers.iter().map(call).fold(Err(Status::HSA_STATUS_ERROR), Result::or)
    }
}

/// A function of the program's that may throw an exception, call `longjmp`, or run for long.
pub(crate) trait ProgramFunction<Arguments, R> {
    /// Calls it, and lets signal handlers run meanwhile.
    ///
    /// # Safety
    /// The function may be called with these arguments.
    unsafe fn call_back(self, arguments: Arguments) -> R;
}

macro_rules! program_functions {
    ($(($($name:ident: $type:ident),*);)*) => {$(
        impl<$($type,)* R> ProgramFunction<($($type,)*), R> for unsafe extern "C" fn($($type),*) -> R {
            unsafe fn call_back(self, ($($name,)*): ($($type,)*)) -> R {
                let _open = gate().open();
                // SAFETY: the two types differ only in whether Rust expects unwinding. The rest is the caller's promise.
                unsafe { std::mem::transmute::<Self, unsafe extern "C-unwind" fn($($type),*) -> R>(self)($($name),*) }
            }
        }
    )*};
}

program_functions! {
    (a: A);
    (a: A, b: B);
    (a: A, b: B, c: C);
    (a: A, b: B, c: C, d: D);
}
