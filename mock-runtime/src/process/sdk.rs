//! The rocprofiler-sdk in the process, and whether anything asks for one.

use std::env;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;

use hsalab_mock_config::tool_lists::{REGISTER_LIBRARY_VARIABLE, is_sdk};
use hsalab_os::loader::{self, Library, LoadedLibrary};

use super::tool_list;

pub(crate) const SET_API_TABLE: &CStr = c"rocprofiler_set_api_table";

/// The library that takes API tables, if one is loaded. One that a program has opened privately counts too.
pub(crate) fn loaded() -> Option<LoadedLibrary> {
    let by_name = || {
        let names = loader::loaded_names().into_iter().filter(|name| is_sdk(name.to_bytes()));
        names.filter_map(|name| Library::loaded(&name)).find_map(|library| library.symbol(SET_API_TABLE))
    };
    LoadedLibrary::holding(loader::optional_symbol(SET_API_TABLE).or_else(by_name)?.as_ptr())
}

/// Whether an SDK attaches as an HSA tool, as hsalab's does. AMD's does not.
pub(crate) fn is_hsa_tool(sdk: &LoadedLibrary) -> bool {
    !sdk.symbol(c"HSA_AMD_TOOL_PRIORITY").is_null()
}

/// Whether a tool counts as present, by rocprofiler-register's rules.
pub(crate) fn is_wanted() -> bool {
    let is_implied = || !tool_list::sdk_tools().is_empty() || named().is_some();
    switch("ROCPROFILER_REGISTER_FORCE_LOAD").unwrap_or_else(is_implied)
        || loader::optional_symbol(c"rocprofiler_configure").is_some()
}

/// Whether an SDK is in the process or will be. Profilers compare its times with `CLOCK_BOOTTIME`, and so does AMD's SDK.
pub(crate) fn may_read_boot_clock() -> bool {
    loaded().is_some() || is_wanted()
}

/// The library to open if none is loaded, where the environment names one.
pub(crate) fn named() -> Option<CString> {
    CString::new(env::var_os(REGISTER_LIBRARY_VARIABLE)?.into_vec()).ok().filter(|name| !name.is_empty())
}

/// Reads a switch as ROCr and rocprofiler-register do: it is on unless it is zero or a word for off.
pub(crate) fn switch(name: &str) -> Option<bool> {
    let value = env::var_os(name)?.to_string_lossy().to_ascii_lowercase();
    let is_zero = !value.is_empty() && value.bytes().all(|digit| digit == b'0');
    Some(!is_zero && !["off", "false", "no", "n", "f"].contains(&&value[..]))
}
