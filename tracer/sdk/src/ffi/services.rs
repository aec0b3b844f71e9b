//! Buffers, their threads, and the services of a context.

use std::ffi::{CStr, c_int};
use std::sync::Mutex;

use hsalab_tracer::__export::layer::{as_tool, lock, report};

use super::answer::{Out, give, given, status};
use crate::abi::*;
use crate::buffer::{self, Settings};
use crate::callback_thread::{self, Watcher};
use crate::clients::{self, FINALIZATION, Progress};
use crate::context::{self, Operations, Service};
use crate::kind::Kind;
use crate::retirement;

/// AMD's library takes whole pages for a buffer.
const PAGE: usize = 4096;

/// # Safety
/// `first` must point to `count` values, unless that is 0.
unsafe fn listed<'a>(first: *const i32, count: usize) -> Result<&'a [i32], Status> {
    match count {
        0 => Ok(&[]),
        // SAFETY: the caller's promise.
        _ => given((!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, count) })),
    }
}

/// Clients treat a refusal as fatal, and AMD's library too gives nothing when the traced library does not tell it.
fn warn_of_silence(service: &str, kind: &'static CStr) {
    static SAID: Mutex<Vec<&CStr>> = Mutex::new(Vec::new());
    let mut said = lock(&SAID);
    if !said.contains(&kind) {
        said.push(kind);
        let kind = kind.to_string_lossy();
        report(format_args!(
            "a profiler asks for {service} of {kind}, of which this librocprofiler-sdk reports nothing"
        ));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_configure_callback_tracing_service(
    context: u64,
    kind: u32,
    operations: *const i32,
    count: usize,
    callback: Option<Callback>,
    data: Opaque,
) -> Status {
    status(|| {
        clients::configuring()?;
        let context = context::find(context)?;
        let kind =
            CallbackKind::new(kind).filter(|&kind| kind != CallbackKind::None).ok_or(Status::KindNotFound)?;
        // SAFETY: the client's promise.
        let operations = Operations::new(unsafe { listed(operations, count) }?)?;
        context.add_callback(kind, Service { operations, target: (given(callback)?, data) })?;
        if Kind::of_callback(kind).is_none() {
            warn_of_silence("callbacks", kind.name());
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_configure_buffer_tracing_service(
    context: u64,
    kind: u32,
    operations: *const i32,
    count: usize,
    buffer: u64,
) -> Status {
    status(|| {
        clients::configuring()?;
        let context = context::find(context)?;
        let kind =
            BufferKind::new(kind).filter(|&kind| kind != BufferKind::None).ok_or(Status::KindNotFound)?;
        // SAFETY: the client's promise.
        let operations = Operations::new(unsafe { listed(operations, count) }?)?;
        context.add_buffer(kind, Service { operations, target: buffer::find(buffer)? })?;
        match Kind::of_buffer(kind) {
            Some(Kind::RETIREMENT) => retirement::want(),
            Some(_) => {}
            None => warn_of_silence("buffered records", kind.name()),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rocprofiler_configure_external_correlation_id_request_service(
    context: u64,
    kinds: *const i32,
    count: usize,
    callback: Option<RequestCallback>,
    data: Opaque,
) -> Status {
    status(|| {
        clients::configuring()?;
        // SAFETY: the client's promise.
        let (context, kinds) = (context::find(context)?, unsafe { listed(kinds, count) }?);
        if kinds
            .iter()
            .any(|&kind| RequestKind::new(kind as u32).is_none_or(|kind| kind == RequestKind::None))
        {
            return Err(Status::KindNotFound);
        }
        context.add_request(Service { operations: Operations::new(kinds)?, target: (given(callback)?, data) })
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_buffer(
    context: u64,
    size: usize,
    watermark: usize,
    policy: u32,
    callback: Option<BufferCallback>,
    data: Opaque,
    handle: Out<u64>,
) -> Status {
    status(|| {
        let (client, handle) = (clients::configuring()?, given(handle)?);
        let size = given(size.max(1).checked_next_multiple_of(PAGE))?;
        // As in AMD's library, a buffer that is not lossless discards.
        let policy =
            if given(Policy::new(policy))? == Policy::Lossless { Policy::Lossless } else { Policy::Discard };
        handle.write(buffer::create(Settings {
            client,
            context,
            size,
            watermark,
            policy,
            callback: given(callback)?,
            data,
        })?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_flush_buffer(handle: u64) -> Status {
    status(|| match FINALIZATION.progress() {
        Progress::Done => Err(Status::Finalized),
        _ => as_tool(|| buffer::find(handle)?.flush()),
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_destroy_buffer(handle: u64) -> Status {
    status(|| match buffer::find(handle)? {
        _ if callback_thread::is_one() => Err(Status::BufferBusy),
        buffer => {
            as_tool(|| clients::close_buffer(buffer));
            Ok(())
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_callback_thread(handle: Out<u64>) -> Status {
    status(|| clients::configuring().and_then(|_| give(handle, callback_thread::create()?)))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_assign_callback_thread(buffer: u64, thread: u64) -> Status {
    status(|| clients::configuring().and_then(|_| buffer::find(buffer)?.assign(thread)))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_at_internal_thread_create(
    before: Option<ThreadCallback>,
    after: Option<ThreadCallback>,
    libraries: c_int,
    data: Opaque,
) -> Status {
    // No other library tells of its threads.
    let is_wanted = libraries as u32 & THIS_LIBRARY != 0;
    status(|| if is_wanted { callback_thread::watch(Watcher { before, after, data }) } else { Ok(()) })
}
