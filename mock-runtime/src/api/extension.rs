//! Which extensions exist, and their function tables.
//!
//! ROCr's `*_supported` functions answer from fixed lists, whatever is installed, and so do these. What
//! really works is in the `EXTENSIONS` attribute and in whether a table can be had.

use std::ffi::{CStr, c_char, c_void};

use hsalab_abi::sys::{hsa_extension_t as Extension, *};

use super::arguments::{give, require, required};
use super::releases::VERSION;
use super::{Call, Result, Status, amd_loader, releases};

/// The `EXTENSIONS` attribute of the system and of each GPU. Images are listed, as in AMD's builds of ROCr, because
/// HIP otherwise knows no alignment for pitched memory.
pub(super) fn mask() -> [u8; 128] {
    let mut mask = [0; 128];
    for extension in [Extension::HSA_EXTENSION_IMAGES, Extension::HSA_EXTENSION_AMD_PROFILER] {
        let bit = extension.0 as usize;
        mask[bit / 8] |= 1 << (bit % 8);
    }
    mask
}

fn name(extension: u16) -> Option<&'static CStr> {
    Some(match Extension(extension.into()) {
        Extension::HSA_EXTENSION_FINALIZER => c"HSA_EXTENSION_FINALIZER",
        Extension::HSA_EXTENSION_IMAGES => c"HSA_EXTENSION_IMAGES",
        Extension::HSA_EXTENSION_PERFORMANCE_COUNTERS => c"HSA_EXTENSION_PERFORMANCE_COUNTERS",
        Extension::HSA_EXTENSION_PROFILING_EVENTS => c"HSA_EXTENSION_PROFILING_EVENTS",
        Extension::HSA_EXTENSION_AMD_PROFILER => c"HSA_EXTENSION_AMD_PROFILER",
        Extension::HSA_EXTENSION_AMD_LOADER => c"HSA_EXTENSION_AMD_LOADER",
        Extension::HSA_EXTENSION_AMD_AQLPROFILE => c"HSA_EXTENSION_AMD_AQLPROFILE",
        _ => return None,
    })
}

fn known(call: &Call, extension: u16) -> Result<Extension> {
    let known = Extension(extension.into());
    require(call.lock()?.platform.release >= releases::extension(known))?;
    require(name(extension).is_some() || known == Extension::HSA_EXTENSION_AMD_PC_SAMPLING).map(|()| known)
}

pub(crate) unsafe fn get_name(_: &Call, extension: u16, out: *mut *const c_char) -> Result {
    let name = name(extension);
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, || Ok(name.unwrap_or(c"HSA_EXTENSION_INVALID").as_ptr())) }?;
    require(name.is_some())
}

pub(crate) unsafe fn system_supports(
    call: &Call,
    extension: u16,
    major: u16,
    minor: u16,
    out: *mut bool,
) -> Result {
    let is_missing = matches!(
        known(call, extension)?,
        Extension::HSA_EXTENSION_PERFORMANCE_COUNTERS | Extension::HSA_EXTENSION_PROFILING_EVENTS
    );
    // SAFETY: the caller has room for a flag.
    unsafe { give(out, || Ok(!is_missing && major <= VERSION.0 && minor == 0)) }
}

pub(crate) unsafe fn system_supports_major(
    _: &Call,
    extension: u16,
    major: u16,
    minor: *mut u16,
    out: *mut bool,
) -> Result {
    required(minor)?;
    let is_listed = matches!(
        Extension(extension.into()),
        Extension::HSA_EXTENSION_FINALIZER
            | Extension::HSA_EXTENSION_IMAGES
            | Extension::HSA_EXTENSION_AMD_LOADER
            | Extension::HSA_EXTENSION_AMD_AQLPROFILE
    );
    // SAFETY: the caller has room for both.
    unsafe { give(out, || report_minor(is_listed && major == 1, minor)) }
}

pub(crate) unsafe fn agent_supports(
    call: &Call,
    extension: u16,
    agent: hsa_agent_t,
    major: u16,
    minor: u16,
    out: *mut bool,
) -> Result {
    known(call, extension)?;
    // SAFETY: the caller has room for a flag.
    unsafe { give(out, || Ok(false)) }?;
    // SAFETY: the caller has room for a flag.
    unsafe { give(out, || Ok(agent_has(call, agent, major)? && minor == 0)) }
}

pub(crate) unsafe fn agent_supports_major(
    call: &Call,
    extension: u16,
    agent: hsa_agent_t,
    major: u16,
    minor: *mut u16,
    out: *mut bool,
) -> Result {
    known(call, extension)?;
    // SAFETY: the caller has room for a flag.
    unsafe { give(out, || Ok(false)) }?;
    // SAFETY: the caller has room for both.
    unsafe { give(out, || report_minor(agent_has(call, agent, major)?, minor)) }
}

fn agent_has(call: &Call, agent: hsa_agent_t, major: u16) -> Result<bool> {
    Ok(call.lock()?.platform.agent(call, agent)?.is_gpu() && major <= VERSION.0)
}

/// Writes the minor version of a supported extension, which ROCr always gives as 0.
unsafe fn report_minor(is_supported: bool, minor: *mut u16) -> Result<bool> {
    if is_supported {
        // SAFETY: the caller has room for it.
        unsafe { give(minor, || Ok(0)) }?;
    }
    Ok(is_supported)
}

pub(crate) unsafe fn get_table(
    call: &Call,
    extension: u16,
    major: u16,
    minor: u16,
    table: *mut c_void,
) -> Result {
    let size = match (Extension(extension.into()), major, minor) {
        (Extension::HSA_EXTENSION_FINALIZER, 1, 0) => size_of::<hsa_ext_finalizer_1_00_pfn_t>(),
        (Extension::HSA_EXTENSION_IMAGES, 1, 0) => size_of::<hsa_ext_images_1_00_pfn_t>(),
        (Extension::HSA_EXTENSION_AMD_PC_SAMPLING, 1, 0) => size_of::<hsa_ven_amd_pc_sampling_1_00_pfn_t>(),
        (Extension::HSA_EXTENSION_AMD_LOADER, 1, 0) => size_of::<hsa_ven_amd_loader_1_00_pfn_t>(),
        (Extension::HSA_EXTENSION_AMD_LOADER, 1, 1) => size_of::<hsa_ven_amd_loader_1_01_pfn_t>(),
        (Extension::HSA_EXTENSION_AMD_LOADER, 1, 2) => size_of::<hsa_ven_amd_loader_1_02_pfn_t>(),
        (Extension::HSA_EXTENSION_AMD_LOADER, 1, 3) => size_of::<hsa_ven_amd_loader_1_03_pfn_t>(),
        _ => 0,
    };
    // SAFETY: the caller has room for the version that it names.
    unsafe { get_major_table(call, extension, major, size, table) }
}

pub(crate) unsafe fn get_major_table(
    _: &Call,
    extension: u16,
    major: u16,
    size: usize,
    table: *mut c_void,
) -> Result {
    require(!table.is_null() && size != 0)?;
    if (Extension(extension.into()), major) != (Extension::HSA_EXTENSION_AMD_LOADER, 1) {
        return Err(Status::HSA_STATUS_ERROR);
    }
    let functions = &amd_loader::TABLE;
    // SAFETY: the caller has room for `size` bytes, and no more are read than the table has.
    unsafe {
        table.copy_from_nonoverlapping(std::ptr::from_ref(functions).cast(), size.min(size_of_val(functions)))
    };
    Ok(())
}
