//! Answers for `rocminfo`, which looks for the kernel driver before it calls the runtime.
//!
//! Release 5 runs `lsmod`, later ones read the module's state, and all then open `/dev/kfd`. Those three
//! requests are answered only in a program named `rocminfo`.

use std::ffi::{CStr, c_char, c_void};

/// Whether this is `rocminfo` asking for `wanted`.
///
/// # Safety
/// The request is a C string or null.
unsafe fn rocminfo_asks(request: *const c_char, wanted: &CStr) -> bool {
    unsafe extern "C" {
        static program_invocation_short_name: *const c_char;
    }
    // SAFETY: each is null or a C string, and the C library sets the program's name before any other code runs.
    let is = |text: *const c_char, expected| !text.is_null() && unsafe { CStr::from_ptr(text) } == expected;
    // SAFETY: as above.
    is(unsafe { program_invocation_short_name }, c"rocminfo") && is(request, wanted)
}

/// What stands in for the driver's device, if that is the path.
pub(super) fn device(path: &CStr) -> Option<&'static CStr> {
    // SAFETY: it is a C string.
    unsafe { rocminfo_asks(path.as_ptr(), c"/dev/kfd") }.then_some(c"/dev/null")
}

/// The command for `popen` to run, so that the list of modules has the driver.
///
/// # Safety
/// The command is a C string or null.
pub(super) unsafe fn command(command: *const c_char) -> *const c_char {
    // SAFETY: the caller's promise.
    if unsafe { rocminfo_asks(command, c"lsmod | grep amdgpu") } { c"echo amdgpu".as_ptr() } else { command }
}

/// A stream that says that the driver is live, if the path is that of its state.
///
/// # Safety
/// The path is a C string or null.
pub(super) unsafe fn driver_state(path: *const c_char) -> Option<*mut c_void> {
    // SAFETY: the caller's promise.
    unsafe { rocminfo_asks(path, c"/sys/module/amdgpu/initstate") }.then(|| stream_of(c"live\n").cast())
}

/// A stream with a real file behind it, because C++ streams read the descriptor directly.
fn stream_of(text: &CStr) -> *mut libc::FILE {
    // SAFETY: the stream is fresh, and is used only if it opened.
    unsafe {
        let stream = libc::fdopen(libc::memfd_create(c"hsalab".as_ptr(), libc::MFD_CLOEXEC), c"r+".as_ptr());
        if !stream.is_null() {
            libc::fputs(text.as_ptr(), stream);
            libc::rewind(stream);
        }
        stream
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::read_to_string;
    use std::os::fd::FromRawFd;

    use super::*;

    #[test]
    fn another_program_gets_no_answers() {
        assert_eq!(device(c"/dev/kfd"), None);
    }

    #[test]
    fn a_made_up_stream_can_be_read_through_its_descriptor() {
        let stream = stream_of(c"live\n");
        // SAFETY: the stream is open, and the file owns a duplicate of its descriptor.
        let file = unsafe {
            let file = File::from_raw_fd(libc::dup(libc::fileno(stream)));
            libc::fclose(stream);
            file
        };
        assert_eq!(read_to_string(file).unwrap(), "live\n");
    }
}
