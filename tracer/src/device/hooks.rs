//! The functions that the activity service and HIP tracing put into the table.
//!
//! Each passes the caller's arguments on to the link that was set before it went in. In a forked child there
//! is no session, and they do nothing else.

use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::Once;

use super::queue::Queues;
use super::signals::{self, Engine};
use super::{SUCCESS, allocations, code_objects, copy, kernels, loader, queue};
use crate::abi::sys::*;
use crate::abi::{Functions, Operation};
use crate::failure::report;
use crate::hip::stream_callbacks;
use crate::library::Library;
use crate::session::Session;
use crate::table::{BELOW, DIRECT};
use crate::{ActivityKind, MemoryCopy};

const FOR_ALL_WORK: &[Operation] =
    &[Operation::hsa_init, Operation::hsa_shut_down, Operation::hsa_signal_destroy];

const FOR_QUEUES: &[Operation] = &[
    Operation::hsa_queue_create,
    Operation::hsa_queue_destroy,
    Operation::hsa_amd_queue_intercept_create,
    Operation::hsa_amd_profiling_set_profiler_enabled,
    Operation::hsa_amd_profiling_get_dispatch_time,
];

/// The functions to hook for a kind of work.
pub(super) fn needed_for(kind: ActivityKind) -> Vec<Operation> {
    match kind {
        ActivityKind::KernelDispatch => {
            [FOR_ALL_WORK, FOR_QUEUES, queue::DOORBELL_STORES, code_objects::SUBMITTERS].concat()
        }
        ActivityKind::Barrier => [FOR_ALL_WORK, FOR_QUEUES, queue::DOORBELL_STORES].concat(),
        ActivityKind::MemoryCopy => [FOR_ALL_WORK, copy::SUBMITTERS, copy::FUNCTIONS].concat(),
        ActivityKind::MemoryAllocation => [FOR_ALL_WORK, allocations::SUBMITTERS].concat(),
        ActivityKind::CodeObject => [FOR_ALL_WORK, code_objects::SUBMITTERS].concat(),
    }
}

/// A function that tracing a kind of work would call, and that the runtime lacks.
pub(super) fn missing_function(kind: ActivityKind) -> Option<Operation> {
    let called = match kind {
        ActivityKind::KernelDispatch => [signals::FUNCTIONS, queue::FUNCTIONS, kernels::FUNCTIONS].concat(),
        ActivityKind::Barrier => [signals::FUNCTIONS, queue::FUNCTIONS].concat(),
        ActivityKind::MemoryCopy => [signals::FUNCTIONS, copy::FUNCTIONS].concat(),
        ActivityKind::MemoryAllocation => signals::FUNCTIONS.to_vec(),
        ActivityKind::CodeObject => [signals::FUNCTIONS, kernels::FUNCTIONS, loader::FUNCTIONS].concat(),
    };
    called.into_iter().find(|&function| !DIRECT.has(function))
}

/// A tool beneath this one that watches `hsa_queue_create`, and would not hear of an intercept queue that is made
/// in its place.
fn queue_watcher_beneath() -> Option<PathBuf> {
    let owner = |function| Library::holding(DIRECT.address(function)).map(|library| library.path());
    let runtime = owner(Operation::hsa_amd_queue_intercept_create)?;
    owner(Operation::hsa_queue_create).filter(|tool| *tool != runtime)
}

fn warn_of_bypass(tool: &Path) {
    static SAID: Once = Once::new();
    SAID.call_once(|| {
        report(format_args!(
            "{tool:?} sees each queue destroyed as soon as it is created, because tracing packets needs an \
             intercept queue in its place; put it after the tracer in HSA_TOOLS_LIB, or trace only calls and copies"
        ));
    });
}

/// Defines the hooks and [`hook`]. A body gets the session, and a closure that makes the call unchanged.
macro_rules! hooks {
    (stores: $($store:ident),*;
     $(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)? = |$session:ident, $forward:pat_param| $body:expr;)*) => {
        $(unsafe extern "C" fn $name($($arg: $ty),*) $(-> $ret)? {
            // SAFETY: the link is set, and the arguments are the caller's.
            let forward = || unsafe { BELOW.$name($($arg),*) };
            let Some($session) = Session::current() else { return forward() };
            let $forward = forward;
            $body
        })*

        // These may unwind, as what they forward to may, so a store to any other signal is a check and a jump.
        $(unsafe extern "C-unwind" fn $store(signal: hsa_signal_t, value: i64) {
            #[inline(never)]
            unsafe extern "C" fn ring(signal: hsa_signal_t, value: i64) {
                // SAFETY: as below.
                let forward = || unsafe { BELOW.$store(signal, value) };
                let Some(session) = Session::current() else { return forward() };
                session.devices.queues.ring(signal, session, forward);
            }

            // SAFETY: the link is set, and the arguments are the caller's.
            unsafe { if Queues::may_be_doorbell(signal) { ring(signal, value) } else { BELOW.$store(signal, value) } }
        })*

        /// The address of a function's hook, if it has one.
        pub(crate) fn hook(operation: Operation) -> Option<*mut c_void> {
            // Going by `Functions` holds each signature against the API list.
            static HOOKS: Functions = {
                let mut hooks = Functions::NONE;
                $(hooks.$name = Some($name);)*
                hooks
            };
            match operation {
                $(Operation::$store => Some($store as *mut c_void),)*
                _ => Some(HOOKS.address(operation)).filter(|address| !address.is_null()),
            }
        }
    };
}

type ErrorCallback = Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

hooks! {
    stores: hsa_signal_store_relaxed, hsa_signal_store_screlease, hsa_signal_silent_store_relaxed,
        hsa_signal_silent_store_screlease;

    fn hsa_init() -> hsa_status_t = |session, forward| {
        let status = session.devices.init(forward);
        session.look_for_hip();
        status
    };

    fn hsa_shut_down() -> hsa_status_t = |session, forward| session.devices.shut_down(session, forward);

    fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t = |session, forward| {
        session.devices.completions.release(signal);
        forward()
    };

    fn hsa_signal_load_relaxed(signal: hsa_signal_t) -> i64 =
        |_session, forward| stream_callbacks::loaded(signal, forward());

    fn hsa_amd_signal_async_handler(
        signal: hsa_signal_t, condition: hsa_signal_condition_t, value: i64, handler: hsa_amd_signal_handler,
        argument: *mut c_void
    ) -> hsa_status_t = |_session, _| {
        // SAFETY: the handler and its argument are the caller's, or stand in for them.
        stream_callbacks::register((signal, condition, value), handler, argument, |handler, argument| unsafe {
            BELOW.hsa_amd_signal_async_handler(signal, condition, value, handler, argument)
        })
    };

    fn hsa_queue_create(
        agent: hsa_agent_t, size: u32, kind: u32, callback: ErrorCallback, data: *mut c_void,
        private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t
    ) -> hsa_status_t = |session, forward| {
        // An intercept queue frees the queue that it wraps, and the runtime shares the cooperative one.
        let can_intercept = kind != hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0;
        if can_intercept && let Some(tool) = queue_watcher_beneath() {
            // If that tool makes an intercept queue, we share it.
            let status = forward();
            // SAFETY: the runtime has just made the queue.
            if status != SUCCESS || unsafe { session.devices.queues.try_add(*queue, agent, session) } {
                return status;
            }
            warn_of_bypass(&tool);
            // SAFETY: nobody has used the queue.
            unsafe { BELOW.hsa_queue_destroy(*queue) };
        }
        // SAFETY: the two functions take the same arguments, and are hooked together.
        if can_intercept && unsafe {
            hsa_amd_queue_intercept_create(agent, size, kind, callback, data, private_size, group_size, queue)
        } == SUCCESS {
            return SUCCESS;
        }
        let status = forward();
        if status == SUCCESS {
            // SAFETY: the runtime has just made the queue.
            unsafe { session.devices.queues.add_untraced(*queue) };
        }
        status
    };

    fn hsa_amd_queue_intercept_create(
        agent: hsa_agent_t, size: u32, kind: u32, callback: ErrorCallback, data: *mut c_void,
        private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t
    ) -> hsa_status_t = |session, forward| {
        let status = forward();
        // SAFETY: the runtime has just made the queue.
        unsafe {
            if status == SUCCESS && !session.devices.queues.try_add(*queue, agent, session) {
                session.devices.queues.add_untraced(*queue);
            }
        }
        status
    };

    fn hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t =
        |session, forward| session.devices.queues.destroy(queue, session, forward);

    fn hsa_amd_profiling_set_profiler_enabled(queue: *mut hsa_queue_t, enable: c_int) -> hsa_status_t =
        |session, _| {
            let enable = if session.devices.queues.contains(queue) { 1 } else { enable };
            // SAFETY: the queue is the caller's.
            unsafe { BELOW.hsa_amd_profiling_set_profiler_enabled(queue, enable) }
        };

    fn hsa_amd_profiling_get_dispatch_time(
        agent: hsa_agent_t, signal: hsa_signal_t, time: *mut hsa_amd_profiling_dispatch_time_t
    ) -> hsa_status_t = |session, forward| {
        let status = forward();
        if status == SUCCESS
            && let Some((Engine::PacketProcessor(_), [start, end])) = session.devices.completions.times(signal)
        {
            // SAFETY: the runtime has just written there.
            unsafe { time.write(hsa_amd_profiling_dispatch_time_t { start, end }) };
        }
        status
    };

    fn hsa_executable_freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t =
        |session, forward| session.devices.code_objects.freeze(executable, session, forward);

    fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t = |session, forward| {
        let destroy = || session.devices.code_objects.destroy(executable, session, forward);
        session.devices.kernels.remove(executable, destroy)
    };

    fn hsa_memory_allocate(region: hsa_region_t, size: usize, address: *mut *mut c_void) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |session, forward| unsafe { session.devices.allocations.allocate(size, address, session, forward) };

    fn hsa_amd_memory_pool_allocate(
        pool: hsa_amd_memory_pool_t, size: usize, flags: u32, address: *mut *mut c_void
    ) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |session, forward| unsafe { session.devices.allocations.allocate(size, address, session, forward) };

    fn hsa_memory_free(address: *mut c_void) -> hsa_status_t =
        |session, forward| session.devices.allocations.free(address, session, forward);

    fn hsa_amd_memory_pool_free(address: *mut c_void) -> hsa_status_t =
        |session, forward| session.devices.allocations.free(address, session, forward);

    fn hsa_amd_profiling_async_copy_enable(enable: bool) -> hsa_status_t = |session, _| {
        // SAFETY: the link is set.
        unsafe { BELOW.hsa_amd_profiling_async_copy_enable(session.devices.copy_profiling.wish(enable)) }
    };

    fn hsa_amd_profiling_get_async_copy_time(
        signal: hsa_signal_t, time: *mut hsa_amd_profiling_async_copy_time_t
    ) -> hsa_status_t = |session, forward| {
        // The runtime answers with a plain error for a good signal that no timed copy has used.
        let status = forward();
        if matches!(status, SUCCESS | hsa_status_t::HSA_STATUS_ERROR)
            && let Some((Engine::Copier { profiled: true }, [start, end])) = session.devices.completions.times(signal)
        {
            // SAFETY: the runtime has checked the pointer.
            unsafe { time.write(hsa_amd_profiling_async_copy_time_t { start, end }) };
            return SUCCESS;
        }
        status
    };

    fn hsa_amd_memory_async_copy(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, size: usize,
        count: u32, after: *const hsa_signal_t, done: hsa_signal_t
    ) -> hsa_status_t = |session, _| {
        let copy = copy::linear(&session.devices, from_agent, to_agent, size);
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, done, session, |done| unsafe {
            BELOW.hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, count, after, done)
        })
    };

    fn hsa_amd_memory_async_copy_on_engine(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, size: usize,
        count: u32, after: *const hsa_signal_t, done: hsa_signal_t, engine: hsa_amd_sdma_engine_id_t, force: bool
    ) -> hsa_status_t = |session, _| {
        let copy = copy::linear(&session.devices, from_agent, to_agent, size);
        let copy = copy.map(|copy| MemoryCopy { engine: Some(engine.0), ..copy });
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, done, session, |done| unsafe {
            BELOW.hsa_amd_memory_async_copy_on_engine(
                to, to_agent, from, from_agent, size, count, after, done, engine, force,
            )
        })
    };

    fn hsa_amd_memory_async_copy_rect(
        to: *const hsa_pitched_ptr_t, to_offset: *const hsa_dim3_t, from: *const hsa_pitched_ptr_t,
        from_offset: *const hsa_dim3_t, range: *const hsa_dim3_t, agent: hsa_agent_t,
        direction: hsa_amd_copy_direction_t, count: u32, after: *const hsa_signal_t, done: hsa_signal_t
    ) -> hsa_status_t = |session, _| {
        // SAFETY: each is null, which the runtime refuses, or readable.
        let shape = unsafe { range.as_ref().zip(from.as_ref().zip(to.as_ref())) };
        let copy = shape.and_then(|(range, (from, to))| {
            copy::rectangular(&session.devices, agent, direction, range, [from, to])
        });
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, done, session, |done| unsafe {
            BELOW.hsa_amd_memory_async_copy_rect(
                to, to_offset, from, from_offset, range, agent, direction, count, after, done,
            )
        })
    };
}
