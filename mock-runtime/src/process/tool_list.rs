//! The tools that the environment lists.

use std::env;
use std::ffi::{CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use hsalab_mock_config::tool_lists::{SDK_TOOLS_VARIABLE, is_sdk, split, split_at_colons};

/// The variables that list tools, in load order.
const VARIABLES: [&str; 2] = ["HSA_TOOLS_LIB", "HSALAB_TOOL"];

/// The tools that a replay needs: those listed, but for hsalab's tracer, which changes no schedule, and its
/// rocprofiler-sdk, which the command adds.
pub(crate) fn for_replay() -> Vec<OsString> {
    let names = listed_names().map(CString::into_bytes);
    let names = names.filter(|name| !name.is_empty() && !is_tracer(name) && !is_sdk(name));
    names.chain(sdk_tools().into_iter().map(CString::into_bytes)).map(OsString::from_vec).collect()
}

/// The tools that are listed for rocprofiler-sdk to load.
pub(crate) fn sdk_tools() -> Vec<CString> {
    let list = env::var_os(SDK_TOOLS_VARIABLE).unwrap_or_default();
    split_at_colons(list.as_bytes()).filter_map(|name| CString::new(name).ok()).collect()
}

/// Whether hsalab's tracer is listed.
pub(crate) fn has_tracer() -> bool {
    listed_names().any(|name| is_tracer(name.as_bytes()))
}

fn is_tracer(name: &[u8]) -> bool {
    name.rsplit(|&byte| byte == b'/').next().is_some_and(|file| file.starts_with(b"libhsalab_tracer"))
}

pub(crate) fn listed_names() -> impl Iterator<Item = CString> {
    VARIABLES.iter().filter_map(env::var_os).flat_map(|list| split(list.as_bytes()))
}
