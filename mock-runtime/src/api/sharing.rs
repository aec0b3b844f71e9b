//! Sharing with other processes: IPC memory, IPC signals, and dmabufs of allocations and memory handles.

use std::ffi::{c_int, c_void};
use std::io;
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_abi::sys::*;
use hsalab_mock_model::CallerKind;
use hsalab_mock_model::host_memory::IpcHandle;
use hsalab_mock_model::platform::memory::Attachment;

use super::arguments::{INVALID_ARGUMENT, array, give, output, require, required};
use super::memory::gpus_among;
use super::{Call, Result, Status, signal};
use crate::host::shared_file::SharedFile;
use crate::host::signal_block::block;
use crate::host::watched_pages;
use crate::message;
use crate::runtime::lock::Locked;

/// Runs an export or an import. If that succeeds, other processes have a say in the run from now on.
fn share<T>(call: &Call, operation: impl FnOnce(&mut Locked) -> Result<T>) -> Result<T> {
    let mut runtime = call.lock()?;
    // An export replaces an allocation's pages, and another process's accesses are not seen.
    watched_pages::unwatch(0..usize::MAX);
    operation(&mut runtime).inspect(|_| runtime.note_sharing())
}

/// Says why a handle or a descriptor leads to nothing, which the status cannot.
fn opened(call: &Call, what: &str, file: io::Result<SharedFile>, status: Status) -> Result<SharedFile> {
    file.map_err(|error| {
        message::say(format_args!("{} cannot use the {what}: {error}", call.operation));
        status
    })
}

/// # Safety
/// The handle is null or readable.
unsafe fn open_handle(call: &Call, handle: *const hsa_amd_ipc_memory_t) -> Result<SharedFile> {
    // SAFETY: the caller's promise.
    let handle = IpcHandle(unsafe { required(handle)?.read_unaligned() }.handle);
    opened(call, "IPC handle", SharedFile::open(handle), INVALID_ARGUMENT)
}

/// A new descriptor, for the program to close.
fn descriptor_of(call: &Call, handle: IpcHandle) -> Result<c_int> {
    opened(call, "memory", SharedFile::open(handle), Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        .map(SharedFile::into_descriptor)
}

pub(crate) unsafe fn export_memory(
    call: &Call,
    memory: *mut c_void,
    size: usize,
    out: *mut hsa_amd_ipc_memory_t,
) -> Result {
    required(memory)?;
    let export = || share(call, |runtime| runtime.platform.export_allocation(call, memory.addr(), size));
    // SAFETY: the caller has room for a handle.
    unsafe { give(out, || export().map(|IpcHandle(handle)| hsa_amd_ipc_memory_t { handle })) }
}

/// As in ROCr, the size is the exporter's whatever the caller says.
pub(crate) unsafe fn attach_memory(
    call: &Call,
    handle: *const hsa_amd_ipc_memory_t,
    _size: usize,
    count: u32,
    agents: *const hsa_agent_t,
    out: *mut *mut c_void,
) -> Result {
    // SAFETY: the caller gives a place for the address, that many agents and a handle.
    let (out, agents, file) = unsafe { (output(out)?, array(agents, count)?, open_handle(call, handle)?) };
    out.write(pointer(attach(call, &file, Attachment::Ipc, agents)?.0));
    Ok(())
}

fn attach(
    call: &Call,
    file: &SharedFile,
    attachment: Attachment,
    agents: &[hsa_agent_t],
) -> Result<(usize, usize)> {
    share(call, |runtime| {
        let gpus = gpus_among(call, &runtime.platform, agents)?.into_iter().collect();
        runtime.platform.attach(call, file.export(), attachment, gpus)
    })
}

pub(crate) fn detach_memory(call: &Call, memory: *mut c_void) -> Result {
    required(memory)?;
    call.lock()?.detach_memory(call, memory.addr())
}

pub(crate) unsafe fn export_signal(
    call: &Call,
    signal: hsa_signal_t,
    out: *mut hsa_amd_ipc_signal_t,
) -> Result {
    let export = || share(call, |runtime| runtime.signals.export(signal::find(call, signal)?));
    // SAFETY: the caller has room for a handle.
    unsafe { give(out, || export().map(|IpcHandle(handle)| hsa_amd_ipc_signal_t { handle })) }
}

pub(crate) unsafe fn attach_signal(
    call: &Call,
    handle: *const hsa_amd_ipc_signal_t,
    out: *mut hsa_signal_t,
) -> Result {
    // SAFETY: the caller gives a place for the signal, and a handle.
    let (out, file) = unsafe { (output(out)?, open_handle(call, handle)?) };
    share(call, |runtime| {
        let id = runtime.signals.attach(call, file.export())?;
        if call.kind() == CallerKind::Application {
            runtime.signals.number(id);
        }
        out.write(block(id).handle());
        Ok(())
    })
}

pub(crate) unsafe fn export_dmabuf(
    call: &Call,
    memory: *const c_void,
    size: usize,
    descriptor: *mut c_int,
    offset: *mut u64,
) -> Result {
    require(!memory.is_null() && size != 0)?;
    // SAFETY: the caller gives places for both.
    let (descriptor, offset) = unsafe { (output(descriptor)?, output(offset)?) };
    share(call, |runtime| {
        let (handle, start) = runtime.platform.export_around(call, memory.addr(), size)?;
        descriptor.write(descriptor_of(call, handle)?);
        offset.write(start as u64);
        Ok(())
    })
}

/// The flags can ask for memory that PCIe reaches, as it does all of these GPUs'.
pub(crate) unsafe fn export_dmabuf_with_flags(
    call: &Call,
    memory: *const c_void,
    size: usize,
    descriptor: *mut c_int,
    offset: *mut u64,
    _flags: u64,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { export_dmabuf(call, memory, size, descriptor, offset) }
}

pub(crate) unsafe fn close_dmabuf(_: &Call, descriptor: c_int) -> Result {
    // SAFETY: the caller gives the descriptor up.
    if unsafe { libc::close(descriptor) } == 0 { Ok(()) } else { Err(Status::HSA_STATUS_ERROR_RESOURCE_FREE) }
}

#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn map_dmabuf(
    call: &Call,
    count: u32,
    agents: *mut hsa_agent_t,
    descriptor: hsa_handle_t,
    flags: u32,
    size: *mut usize,
    out: *mut *mut c_void,
    metadata_size: *mut usize,
    metadata: *mut *const c_void,
) -> Result {
    require(count != 0 && flags == 0)?;
    // SAFETY: the caller gives that many agents, and places for the size and the address.
    let (agents, size, out) = unsafe { (array(agents, count)?, output(size)?, output(out)?) };
    let file = opened(call, "descriptor", SharedFile::of_descriptor(descriptor), Status::HSA_STATUS_ERROR)?;
    let (address, bytes) = attach(call, &file, Attachment::Dmabuf, agents)?;
    out.write(pointer(address));
    size.write(bytes);
    // SAFETY: each is null or has room. Only a graphics driver gives a buffer metadata.
    let _ = unsafe { (give(metadata_size, || Ok(0)), give(metadata, || Ok(std::ptr::null()))) };
    Ok(())
}

/// The hint is for systems on which a handle does not tell its size.
#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn map_dmabuf_with_size(
    call: &Call,
    count: u32,
    agents: *mut hsa_agent_t,
    descriptor: hsa_handle_t,
    flags: u32,
    _size_hint: usize,
    size: *mut usize,
    out: *mut *mut c_void,
    metadata_size: *mut usize,
    metadata: *mut *const c_void,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { map_dmabuf(call, count, agents, descriptor, flags, size, out, metadata_size, metadata) }
}

/// ROCr reports success for any address.
pub(crate) fn unmap_dmabuf(call: &Call, memory: *mut c_void) -> Result {
    if !memory.is_null() {
        let _ = call.lock()?.detach_memory(call, memory.addr());
    }
    Ok(())
}

pub(crate) unsafe fn export_handle(
    call: &Call,
    descriptor: *mut c_int,
    handle: hsa_amd_vmem_alloc_handle_t,
    _flags: u64,
) -> Result {
    // SAFETY: the caller gives a place for the descriptor.
    let descriptor = unsafe { output(descriptor) }?.write(-1);
    share(call, |runtime| {
        *descriptor =
            descriptor_of(call, runtime.platform.virtual_memory().export_handle(call, handle.handle)?)?;
        Ok(())
    })
}

pub(crate) unsafe fn import_handle(
    call: &Call,
    descriptor: c_int,
    out: *mut hsa_amd_vmem_alloc_handle_t,
) -> Result {
    const INCOMPATIBLE: Status = Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
    require(descriptor >= 0)?;
    let import = || {
        let file = opened(call, "descriptor", SharedFile::of_descriptor(descriptor), INCOMPATIBLE)?;
        share(call, |runtime| {
            let (pool, size) = runtime.platform.origin_of(file.export()).ok_or(INCOMPATIBLE)?;
            runtime.platform.virtual_memory().import_handle(call, file.export().handle, &pool, size)
        })
    };
    // SAFETY: the caller has room for a handle, which is one number.
    unsafe { give(out.cast::<u64>(), import) }
}
