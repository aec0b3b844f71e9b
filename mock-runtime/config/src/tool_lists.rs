//! The variables that name tools and rocprofiler-sdk, and their syntax. The command writes them, and the mock reads them.

use std::ffi::CString;

pub use hsalab_os::loader::is_sdk;

/// Lists rocprofiler-sdk's tools, with colons between.
pub const SDK_TOOLS_VARIABLE: &str = "ROCP_TOOL_LIBRARIES";
/// Names the rocprofiler-sdk that a runtime opens if none is loaded.
pub const REGISTER_LIBRARY_VARIABLE: &str = "ROCPROFILER_REGISTER_LIBRARY";
/// Holds the value of `--sdk`.
pub const SDK_VARIABLE: &str = "HSALAB_SDK";

/// The entries of a list that colons divide, without the empty ones.
pub fn split_at_colons(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b':').filter(|entry| !entry.is_empty())
}

/// Splits a list in the syntax of `HSA_TOOLS_LIB`: at spaces, with double quotes and backslashes to escape.
///
/// ROCr's quirks are kept, so that a list which fails there fails here. Every space and every closing quote
/// ends a name, even an empty one. An opening quote discards the unescaped text just before it.
pub fn split(list: &[u8]) -> Vec<CString> {
    let (mut names, mut name) = (Vec::new(), Vec::new());
    let mut quoted = false;
    let mut up_to_last_escape = 0;
    let mut bytes = list.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quoted) {
            (b'\\', _) => {
                name.extend(bytes.next());
                up_to_last_escape = name.len();
            }
            (b'"', false) => {
                quoted = true;
                name.truncate(up_to_last_escape);
            }
            (b'"', true) | (b' ', false) => {
                (quoted, up_to_last_escape) = (false, 0);
                names.push(std::mem::take(&mut name));
            }
            _ => name.push(byte),
        }
    }
    names.extend((!name.is_empty()).then_some(name));
    names.into_iter().filter_map(|name| CString::new(name).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_backslash_is_dropped_where_rocr_would_loop_for_ever() {
        assert_eq!(split(br"a.so b\"), [c"a.so", c"b"].map(CString::from));
    }
}
