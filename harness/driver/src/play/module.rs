//! Loads the test kernels on one GPU.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ptr::{null, null_mut};

use hsalab_abi::sys::*;

use super::agents::Agent;
use super::code_object::{Naming, code_object};
use crate::failure::Failure;
use crate::runtime::{Runtime, checked};
use crate::scenario::Kernel;

/// What a dispatch packet needs to know of a loaded kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) object: u64,
    pub(super) group_bytes: u32,
    pub(super) private_bytes: u32,
}

pub(super) struct Module {
    /// The runtime reads this for as long as the reader exists.
    image: Cow<'static, [u8]>,
    naming: Naming,
    reader: hsa_code_object_reader_t,
    executable: hsa_executable_t,
    pub(super) entries: BTreeMap<Kernel, Entry>,
}

impl Module {
    pub(super) fn load(
        runtime: &Runtime,
        gpu: Agent,
        naming: Naming,
        kernels: impl IntoIterator<Item = Kernel>,
    ) -> Result<Self, Failure> {
        let image = naming.apply(code_object(&gpu.name(runtime)?)?);
        let (mut reader, mut executable) = Default::default();
        let profile = hsa_profile_t::HSA_PROFILE_FULL;
        let rounding = hsa_default_float_rounding_mode_t::HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT;
        let (start, size) = (image.as_ptr().cast(), image.len());
        // SAFETY: the image outlives the reader, each handle comes from the call before, and options may be
        // null.
        unsafe {
            checked!(runtime, hsa_code_object_reader_create_from_memory(start, size, &mut reader))?;
            checked!(runtime, hsa_executable_create_alt(profile, rounding, null(), &mut executable))?;
            checked!(
                runtime,
                hsa_executable_load_agent_code_object(executable, gpu.handle, reader, null(), null_mut())
            )?;
            checked!(runtime, hsa_executable_freeze(executable, null()))?;
        }
        let entries = kernels.into_iter().map(|kernel| Ok((kernel, find(runtime, executable, gpu, kernel)?)));
        Ok(Self { image, naming, reader, executable, entries: entries.collect::<Result<_, Failure>>()? })
    }

    /// Puts the same kernels in its place, under the other naming.
    pub(super) fn reload(self, runtime: &Runtime, gpu: Agent) -> Result<Self, Failure> {
        let (naming, kernels) = (self.naming.other(), Vec::from_iter(self.entries.keys().copied()));
        self.unload(runtime)?;
        Self::load(runtime, gpu, naming, kernels)
    }

    pub(super) fn unload(self, runtime: &Runtime) -> Result<(), Failure> {
        // SAFETY: the handles are live, and a valid scenario has no kernel running at its end.
        unsafe {
            checked!(runtime, hsa_executable_destroy(self.executable))?;
            checked!(runtime, hsa_code_object_reader_destroy(self.reader))?;
        }
        drop(self.image);
        Ok(())
    }
}

fn find(
    runtime: &Runtime,
    executable: hsa_executable_t,
    gpu: Agent,
    kernel: Kernel,
) -> Result<Entry, Failure> {
    use hsa_executable_symbol_info_t as Info;

    let (mut symbol, mut entry) = (hsa_executable_symbol_t::default(), Entry::default());
    let name = kernel.descriptor().as_ptr();
    // SAFETY: the executable is frozen, and the name is a C string.
    unsafe {
        checked!(runtime, hsa_executable_get_symbol_by_name(executable, name, &gpu.handle, &mut symbol))
    }?;
    for (attribute, field) in [
        (Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, (&raw mut entry.object).cast()),
        (Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, (&raw mut entry.group_bytes).cast()),
        (Info::HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, (&raw mut entry.private_bytes).cast()),
    ] {
        // SAFETY: each field has its attribute's type.
        unsafe { checked!(runtime, hsa_executable_symbol_get_info(symbol, attribute, field)) }?;
    }
    Ok(entry)
}
