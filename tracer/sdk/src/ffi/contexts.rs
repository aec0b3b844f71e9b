//! Contexts, their external ids, and what a client asks about the process.

use std::ffi::{c_int, c_void};

use hsalab_tracer::__export::layer::{this_thread, time};

use super::answer::{Out, give, given, status};
use crate::abi::{self, Agent, Opaque, Status};
use crate::clients::{self, FINALIZATION, Progress};
use crate::{agents, bridge, context};

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_context(handle: Option<&mut u64>) -> Status {
    status(|| match given(handle)? {
        handle if *handle == 0 => context::create(clients::configuring()?).map(|made| *handle = made),
        _ => Err(Status::ContextIdNotZero),
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_start_context(handle: u64) -> Status {
    status(|| {
        let context = context::find(handle)?;
        if context.is_closed() || FINALIZATION.progress() != Progress::NotBegun {
            return Err(Status::ConfigurationLocked);
        }
        context.start();
        bridge::update();
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_stop_context(handle: u64) -> Status {
    status(|| context::find(handle).map(context::Context::stop).map(|()| bridge::update()))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_context_is_active(handle: u64, answer: Out<c_int>) -> Status {
    let context = context::find(handle);
    status(|| give(answer, context.is_ok_and(context::Context::is_started).into()).and(context.map(drop)))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_context_is_valid(handle: u64, answer: Out<c_int>) -> Status {
    let context = context::find(handle);
    status(|| give(answer, context.is_ok().into()).and(context.map(drop)))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_push_external_correlation_id(handle: u64, thread: u64, id: u64) -> Status {
    status(|| {
        let context = context::find(handle)?;
        let is_first = !context.externals.is_used();
        context.externals.push(thread_id(thread)?, id);
        if is_first {
            bridge::update();
        }
        bridge::share_external(context);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_pop_external_correlation_id(handle: u64, thread: u64, id: Out<u64>) -> Status {
    status(|| {
        let context = context::find(handle)?;
        let popped = context.externals.pop(thread_id(thread)?);
        bridge::share_external(context);
        give(id, popped).or(Ok(()))
    })
}

/// Refuses what cannot be the kernel's id for a thread, such as 0 or a `pthread_t`.
fn thread_id(thread: u64) -> Result<u64, Status> {
    given(Some(thread).filter(|thread| (1..=i32::MAX as u64).contains(thread)))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_thread_id(thread: Out<u64>) -> Status {
    status(|| give(thread, this_thread().0.into()))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_timestamp(nanoseconds: Out<u64>) -> Status {
    status(|| give(nanoseconds, time().0))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_version(major: Out<u32>, minor: Out<u32>, patch: Out<u32>) -> Status {
    [major, minor, patch].into_iter().zip(abi::VERSION).for_each(|(place, number)| _ = give(place, number));
    Status::Success
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_get_version_triplet(version: Out<[u32; 3]>) -> Status {
    status(|| give(version, abi::VERSION))
}

/// `ROCPROFILER_AGENT_INFO_VERSION_0`.
const AGENT_VERSION: u32 = 1;

type AgentsCallback = unsafe extern "C-unwind" fn(u32, *mut *const c_void, usize, Opaque) -> u32;

/// It gives the callback's own status, which may be any number.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn rocprofiler_query_available_agents(
    version: u32,
    callback: Option<AgentsCallback>,
    agent_size: usize,
    data: Opaque,
) -> u32 {
    let Some(callback) = callback.filter(|_| version == AGENT_VERSION) else {
        return Status::InvalidArgument as u32;
    };
    if agent_size > size_of::<Agent>() {
        return Status::IncompatibleAbi as u32;
    }
    let mut agents = Vec::from_iter(agents::all().iter().map(|agent| std::ptr::from_ref(agent).cast()));
    // SAFETY: the client gave the function and its pointer.
    unsafe { callback(version, agents.as_mut_ptr(), agents.len(), data) }
}
