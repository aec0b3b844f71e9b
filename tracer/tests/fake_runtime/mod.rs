//! A runtime's table with only the functions that a test gives it.

use std::ffi::c_void;
use std::ptr::{self, NonNull};

use hsalab_tracer::abi::layout::Layout;
use hsalab_tracer::abi::sys::{ApiTableVersion, hsa_status_t};
use hsalab_tracer::abi::{HsaApiTable, Operation as Function, Release, Table};

pub(crate) extern "C" fn refuse() -> hsa_status_t {
    hsa_status_t::HSA_STATUS_ERROR
}

/// A leaked table in which every other function fails.
pub(crate) fn table(functions: &[(Function, *mut c_void)]) -> NonNull<HsaApiTable> {
    #[repr(C)]
    struct Core(ApiTableVersion, [*mut c_void; Function::COUNT]);

    let layout = Layout::of(Release::NEWEST);
    let mut core = Box::new(Core(layout.version(Table::Core).unwrap(), [refuse as *mut c_void; _]));
    functions.iter().for_each(|&(function, address)| core.1[layout.slot(function).unwrap()] = address);
    let mut root = HsaApiTable { version: layout.root_version(), tables: [ptr::null_mut(); _] };
    root.tables[0] = Box::into_raw(core).cast();
    NonNull::from(Box::leak(Box::new(root)))
}
