//! Editing the variables that list libraries and folders.

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use hsalab_mock_config::tool_lists::{split, split_at_colons};

pub(super) fn path_of(entry: &[u8]) -> &Path {
    OsStr::from_bytes(entry).as_ref()
}

/// Puts `path` first in a list that colons separate, and drops a later mention of it.
pub(super) fn prepend(path: &Path, list: &OsStr) -> OsString {
    let first = path.as_os_str().as_bytes();
    let others =
        list.as_bytes().split(|&byte| byte == b':').filter(|&entry| entry != first && !list.is_empty());
    OsString::from_vec([first].into_iter().chain(others).collect::<Vec<_>>().join(&b':'))
}

/// Extends a list in the syntax of `HSA_TOOLS_LIB`. ROCr 5.2 loads a tool twice if it is named twice.
pub(super) fn append_tools(list: &OsStr, tools: &[PathBuf]) -> OsString {
    let mut list = list.as_bytes().trim_ascii_end().to_vec();
    for tool in tools {
        let mut entry = vec![b' '];
        for &byte in tool.as_os_str().as_bytes() {
            if b" \"\\".contains(&byte) {
                entry.push(b'\\');
            }
            entry.push(byte);
        }
        let padded = [b" ", &list[..], b" "].concat();
        if !padded.windows(entry.len() + 1).any(|window| window.strip_suffix(b" ") == Some(&entry)) {
            list.extend(entry);
        }
    }
    OsString::from_vec(list.trim_ascii_start().to_vec())
}

/// Puts `path` last in a list that colons separate, unless it is there.
pub(super) fn append(list: &OsStr, path: &Path) -> OsString {
    match split_at_colons(list.as_bytes()).any(|entry| path_of(entry) == path) {
        true => list.into(),
        false if list.is_empty() => path.into(),
        false => [list, path.as_os_str()].join(":".as_ref()),
    }
}

/// A list that colons separate, without some entries.
pub(super) fn without(list: &OsStr, is_dropped: impl Fn(&[u8]) -> bool) -> OsString {
    let kept = list.as_bytes().split(|&byte| byte == b':').filter(|entry| !is_dropped(entry));
    OsString::from_vec(Vec::from_iter(kept).join(&b':'))
}

/// Takes some tools out of a list in the syntax of `HSA_TOOLS_LIB`. A list that has none of them keeps its spelling.
pub(super) fn take_tools(list: &mut OsString, is_taken: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let names = split(list.as_bytes()).into_iter().map(CString::into_bytes).filter(|name| !name.is_empty());
    let (taken, kept): (Vec<PathBuf>, Vec<_>) =
        names.map(|name| path_of(&name).to_owned()).partition(|tool| is_taken(tool));
    if !taken.is_empty() {
        *list = append_tools("".as_ref(), &kept);
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_search_path_gains_no_empty_entry() {
        // An empty entry would mean the working folder.
        assert_eq!(prepend(Path::new("/a"), OsStr::new("")), "/a");
    }

    #[test]
    fn spaces_quotes_and_backslashes_in_a_tool_path_are_escaped() {
        let tools = [r#"/my tools/"a"\b.so"#.into(), "/c.so".into(), "/c.so".into(), "/c.so.1".into()];
        assert_eq!(append_tools(OsStr::new(""), &tools), r#"/my\ tools/\"a\"\\b.so /c.so /c.so.1"#);
    }
}
