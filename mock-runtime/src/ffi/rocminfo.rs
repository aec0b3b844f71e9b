//! Answers for `rocminfo`, which looks for the kernel driver before it calls the runtime.
//!
//! Release 5 runs `lsmod`, later ones read the module's state, and all then open `/dev/kfd`. Those three
//! requests are answered only in a program named `rocminfo`. Everything else goes on, unchanged, to the
//! next library. The functions may unwind, because a thread can be cancelled inside them.

use std::ffi::{CStr, c_char, c_int, c_void};

use hsalab_os::loader::Next;
use libc::{FILE, mode_t};

type Open = unsafe extern "C-unwind" fn(*const c_char, c_int, ...) -> c_int;
type OpenStream = unsafe extern "C-unwind" fn(*const c_char, *const c_char) -> *mut FILE;

/// The function of a name in the libraries after this one.
macro_rules! next {
    ($name:literal as $type:ty) => {{
        static NEXT: Next = Next::new($name);
        std::mem::transmute::<*mut c_void, $type>(NEXT.address())
    }};
}

/// Whether this is `rocminfo` asking for `wanted`. No other program's argument is even read.
unsafe fn rocminfo_asks(request: *const c_char, wanted: &CStr) -> bool {
    unsafe extern "C" {
        static program_invocation_short_name: *const c_char;
    }
    // SAFETY: each is null or a C string, and the C library sets the program's name before any other code runs.
    let is = |text: *const c_char, expected| !text.is_null() && unsafe { CStr::from_ptr(text) } == expected;
    // SAFETY: as above.
    is(unsafe { program_invocation_short_name }, c"rocminfo") && is(request, wanted)
}

/// `open`, with `/dev/null` standing in for the driver's device.
///
/// # Safety
/// As for `open`.
pub unsafe fn open(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
    // SAFETY: the caller keeps the contract of `open`, which has this type.
    unsafe {
        let path = if rocminfo_asks(path, c"/dev/kfd") { c"/dev/null".as_ptr() } else { path };
        next!(c"open" as Open)(path, flags, mode)
    }
}

/// `popen`, with a list of modules that has the driver.
///
/// # Safety
/// As for `popen`.
pub unsafe fn popen(command: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller keeps the contract of `popen`, which has this type.
    unsafe {
        let command =
            if rocminfo_asks(command, c"lsmod | grep amdgpu") { c"echo amdgpu".as_ptr() } else { command };
        next!(c"popen" as OpenStream)(command, mode)
    }
}

/// `fopen64`, which C++ streams use, with a driver that is live.
///
/// # Safety
/// As for `fopen`.
pub unsafe fn fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the caller keeps the contract of `fopen64`, which has this type.
    unsafe {
        if rocminfo_asks(path, c"/sys/module/amdgpu/initstate") {
            stream_of(c"live\n")
        } else {
            next!(c"fopen64" as OpenStream)(path, mode)
        }
    }
}

/// A stream with a real file behind it, because C++ streams read the descriptor directly.
fn stream_of(text: &CStr) -> *mut FILE {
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

/// Exports this module's functions under their C names. `open` is variadic in C, but on x86-64 and
/// AArch64 Linux its third argument arrives where a fixed one would.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_rocminfo_answers {
    () => {
        $crate::__export_rocminfo_answers! {
            open(path: *const c_char, flags: c_int, mode: c_uint) -> c_int;
            popen(command: *const c_char, mode: *const c_char) -> *mut $crate::__private::rocminfo::FILE;
            fopen64(path: *const c_char, mode: *const c_char) -> *mut $crate::__private::rocminfo::FILE;
        }
    };
    ($($name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)+) => {$(
        #[cfg(not(test))]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
            // SAFETY: the caller keeps the C library's contract.
            unsafe { $crate::__private::rocminfo::$name($($arg),*) }
        }
    )+};
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::fs::File;
    use std::io::read_to_string;
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn another_program_gets_no_answers_and_its_mode_reaches_open() {
        // SAFETY: it is a C string.
        assert!(!unsafe { rocminfo_asks(c"/dev/kfd".as_ptr(), c"/dev/kfd") });

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("made");
        let c_path = CString::new(path.to_str().unwrap()).unwrap();
        // SAFETY: the path is a C string, and the descriptor is fresh.
        drop(unsafe { File::from_raw_fd(open(c_path.as_ptr(), libc::O_CREAT | libc::O_WRONLY, 0o500)) });
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o500);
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
