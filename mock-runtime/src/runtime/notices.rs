//! What ROCr does by itself about a queue error, a memory fault, scratch memory or a full ring.

use hsalab_abi::sys::hsa_amd_gpu_memory_fault_info_t;
use hsalab_mock_model::queues::MemoryFault;
use hsalab_mock_model::{CallerKind, Handler, Notice};

use super::callback::{SystemEvent, SystemEventHandler};
use super::intercept;
use super::lock::{self, Locked, lock};
use crate::message;
use crate::process::truth_file;
use crate::scheduler::limits::ABORT_DELAY;
use crate::tools::{loading, scratch_hooks};

/// Gives what the handler thread is to do about a notice. As ROCr does, it aborts a program that has not asked to be
/// told of an error.
pub(super) fn act_on(runtime: &mut Locked, notice: Notice) -> Option<Handler> {
    match notice {
        Notice::QueueError { queue, status, callback: Some(callback) } => {
            Some(Handler::once(callback.owner, move || {
                // An earlier handler may have destroyed the queue.
                let queue = lock().ok().and_then(|runtime| Some(runtime.queues.get(queue)?.reference()));
                queue.into_iter().for_each(|queue| (callback.function)(status, queue.handle));
            }))
        }
        Notice::QueueError { callback: None, .. } => {
            if aborts_on_queue_errors() {
                abort_once_traced(runtime);
            }
            None
        }
        Notice::MemoryFault { fault: MemoryFault { agent, address, reason }, report } => {
            let handlers = runtime.host.runtime().system_event_handlers.clone();
            let event = SystemEvent::MemoryFault(hsa_amd_gpu_memory_fault_info_t {
                agent: agent.handle,
                virtual_address: address,
                fault_reason_mask: reason.0,
            });
            Some(Handler::once(CallerKind::Application, move || {
                // This comes first, since a handler may end the program, as OpenMP's does.
                message::say(&report);
                if SystemEventHandler::offer(&handlers, event).is_err() {
                    abort_once_traced(&mut lock::scheduler());
                }
            }))
        }
        Notice::HostCopyOverrun(cause) => message::stop(cause),
        Notice::Scratch(queue, event) => scratch_hooks::are_any_set()
            .then(|| Handler::once(CallerKind::Tool, move || scratch_hooks::announce(event, queue))),
        Notice::RingDoorbell(queue, reason) => Some(intercept::ringing_handler(queue, reason)),
    }
}

/// Aborts after time for a tracer's periodic flush, which makes calls.
fn abort_once_traced(scheduler: &mut Locked) -> ! {
    scheduler.prepare_to_abort();
    scheduler.host.without_lock(|| {
        if loading::are_loaded() {
            hsalab_os::time::pause(ABORT_DELAY);
        }
        truth_file::flush();
    });
    std::process::abort()
}

/// With its message turned off, ROCr's default handler does not abort either.
fn aborts_on_queue_errors() -> bool {
    std::env::var_os("HSA_ENABLE_QUEUE_FAULT_MESSAGE").is_none_or(|value| value != "0")
}
