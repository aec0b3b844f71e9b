//! The tools that the environment lists.

use std::env;
use std::ffi::{CString, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The variables that list tools, in load order.
const VARIABLES: [&str; 2] = ["HSA_TOOLS_LIB", "HSALAB_TOOL"];

/// The tools that a replay needs: those listed, but for hsalab's tracer, which changes no schedule.
pub(crate) fn for_replay() -> Vec<OsString> {
    let names = listed_names().map(CString::into_bytes);
    names.filter(|name| !name.is_empty() && !is_tracer(name)).map(OsString::from_vec).collect()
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

/// Splits a list at spaces, with double quotes and backslashes to escape.
///
/// ROCr's quirks are kept, so that a list which fails there fails here. Every space and every closing quote
/// ends a name, even an empty one. An opening quote discards the unescaped text just before it.
fn split(list: &[u8]) -> Vec<CString> {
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
