//! The process's mappings, as they would be with no tracer.
//!
//! The tracer's journal is a shared mapping of a file. No other process has it, and the program must not notice it: HIP and
//! its compiler copy each line of the list onto the heap, so one more moves their later blocks, and with them the streams.

use std::ffi::CStr;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr;

use hsalab_formats::trace::JOURNAL_EXTENSION;
use hsalab_os::file::write_within_limit;

pub(crate) const PATH: &CStr = c"/proc/self/maps";

/// The kernel's list without the journal, and whether that was in it.
pub(super) fn list() -> (Vec<u8>, bool) {
    let all = fs::read(PATH.to_str().unwrap_or_default()).unwrap_or_default();
    let lines = all.split_inclusive(|&byte| byte == b'\n');
    let rest = Vec::from_iter(lines.filter(|line| !is_journal(line)).flatten().copied());
    let has_journal = rest.len() < all.len();
    (rest, has_journal)
}

fn is_journal(line: &[u8]) -> bool {
    let line = line.trim_ascii_end();
    let line = line.strip_suffix(b" (deleted)").unwrap_or(line);
    line.strip_suffix(JOURNAL_EXTENSION.as_bytes()).is_some_and(|rest| rest.ends_with(b"."))
}

/// Has a stream give that list, if it differs from the kernel's.
///
/// # Safety
/// The stream must have just been opened on [`PATH`].
pub(crate) unsafe fn hide_journal(stream: *mut libc::FILE) {
    // The buffer's size follows the file, so the stream gets it now, with and without a journal.
    // SAFETY: the caller's promise.
    unsafe { libc::setvbuf(stream, ptr::null_mut(), libc::_IOFBF, 0) };
    let (text, true) = list() else { return };
    // SAFETY: the name is a C string. The new descriptor is the file's alone, and the stream's has not been read.
    unsafe {
        let copy @ 0.. = libc::memfd_create(c"hsalab".as_ptr(), libc::MFD_CLOEXEC) else { return };
        let (copy, own) = (File::from_raw_fd(copy), libc::fileno(stream));
        let flags = if libc::fcntl(own, libc::F_GETFD) & libc::FD_CLOEXEC == 0 { 0 } else { libc::O_CLOEXEC };
        if write_within_limit(&copy, 0, &text).is_ok() {
            libc::dup3(copy.as_raw_fd(), own, flags);
        }
    }
}
