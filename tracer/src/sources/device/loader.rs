//! What the runtime's loader extension tells about an executable.

use std::ffi::c_void;
use std::ptr;

use super::SUCCESS;
use super::agents::Agents;
use super::registers::Descriptor;
use crate::abi::Operation;
use crate::abi::sys::hsa_ven_amd_loader_loaded_code_object_info_e as Info;
use crate::abi::sys::*;
use crate::core::functions::DIRECT;
use crate::{CodeObject, Storage};

/// The functions that this module calls.
pub(super) const FUNCTIONS: &[Operation] = &[Operation::hsa_system_get_major_extension_table];

/// `HSA_EXTENSION_AMD_LOADER`.
const EXTENSION: u16 = 0x201;

/// The extension's functions. Those that the runtime lacks are null.
pub(super) struct Loader(hsa_ven_amd_loader_1_01_pfn_t);

impl Loader {
    pub(super) fn new() -> Self {
        let mut table = hsa_ven_amd_loader_1_01_pfn_t::default();
        if DIRECT.has(Operation::hsa_system_get_major_extension_table) {
            let size = size_of_val(&table);
            // SAFETY: the runtime has the function, and writes no more than `size` bytes.
            unsafe {
                DIRECT.hsa_system_get_major_extension_table(EXTENSION, 1, size, (&raw mut table).cast())
            };
        }
        Self(table)
    }

    /// The descriptor that a live kernel's object points to.
    pub(super) fn descriptor(&self, kernel_object: u64) -> Option<Descriptor> {
        // SAFETY: the loader's copy of the descriptor lives as long as the executable.
        self.host_copy(kernel_object).map(|host| unsafe { host.cast::<Descriptor>().read_unaligned() })
    }

    /// The host's copy of a code object, as it is loaded.
    ///
    /// # Safety
    /// Its executable must outlive the result.
    pub(super) unsafe fn image<'a>(&self, code: &CodeObject) -> Option<&'a [u8]> {
        // SAFETY: the loader keeps the whole copy in one block, and the caller vouches for its life.
        self.host_copy(code.address)
            .map(|host| unsafe { std::slice::from_raw_parts(host, code.bytes as usize) })
    }

    fn host_copy(&self, loaded: u64) -> Option<*const u8> {
        let (query, mut host) = (self.0.hsa_ven_amd_loader_query_host_address?, ptr::null());
        // SAFETY: `host` is writable.
        let status = unsafe { query(loaded as *const c_void, &mut host) };
        (status == SUCCESS && !host.is_null()).then_some(host.cast())
    }

    /// The code objects of an executable that has just been frozen.
    pub(super) fn code_objects(&self, executable: hsa_executable_t, agents: &Agents) -> Vec<CodeObject> {
        unsafe extern "C" fn add(
            _: hsa_executable_t,
            object: hsa_loaded_code_object_t,
            objects: *mut c_void,
        ) -> hsa_status_t {
            // SAFETY: the pointer is the one passed below.
            unsafe { &mut *objects.cast::<Vec<hsa_loaded_code_object_t>>() }.push(object);
            SUCCESS
        }

        let mut objects = Vec::<hsa_loaded_code_object_t>::new();
        if let Some(iterate) = self.0.hsa_ven_amd_loader_executable_iterate_loaded_code_objects {
            // SAFETY: the vector outlives the iteration.
            unsafe { iterate(executable, Some(add), (&raw mut objects).cast()) };
        }
        objects.into_iter().map(|object| self.describe(object, agents)).collect()
    }

    /// What the loader does not tell is left zero or empty.
    fn describe(&self, object: hsa_loaded_code_object_t, agents: &Agents) -> CodeObject {
        let read = |info, value: *mut c_void| {
            if let Some(get) = self.0.hsa_ven_amd_loader_loaded_code_object_get_info {
                // SAFETY: the object is live, and each value below has the size of its attribute.
                unsafe { get(object, info, value) };
            }
        };
        let (mut agent, mut address, mut bytes, mut length) = (hsa_agent_t::default(), 0u64, 0u64, 0u32);
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT, (&raw mut agent).cast());
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE, (&raw mut address).cast());
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE, (&raw mut bytes).cast());
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH, (&raw mut length).cast());
        // One byte more, in case a runtime ends it with a NUL.
        let mut uri = vec![0u8; length as usize + 1];
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, uri.as_mut_ptr().cast());
        let uri = String::from_utf8_lossy(&uri).trim_end_matches('\0').into();
        let agent = agents.by_handle(agent).map(|(node, _)| node);
        let mut load_delta = 0i64;
        read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA, (&raw mut load_delta).cast());
        let (handle, storage, kernels) = (object.handle, storage(&read), Default::default());
        CodeObject { handle, agent, uri, address, bytes, load_delta, storage, kernels }
    }
}

/// `read` stores one of a code object's attributes, if it can.
fn storage(read: &dyn Fn(Info, *mut c_void)) -> Option<Storage> {
    use hsa_ven_amd_loader_code_object_storage_type_t as Type;
    let mut kind = Type::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_NONE;
    let (mut file, mut address, mut bytes) = (-1i32, 0u64, 0u64);
    read(Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_TYPE, (&raw mut kind).cast());
    match kind {
        Type::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_FILE => {
            read(
                Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_FILE,
                (&raw mut file).cast(),
            );
            Some(Storage::File(file))
        }
        Type::HSA_VEN_AMD_LOADER_CODE_OBJECT_STORAGE_TYPE_MEMORY => {
            let base = Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE;
            let size = Info::HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE;
            read(base, (&raw mut address).cast());
            read(size, (&raw mut bytes).cast());
            Some(Storage::Memory { address, bytes })
        }
        _ => None,
    }
}
