//! The C library's functions that take a path. They lead to the simulated machine's files in `/sys`, give `rocminfo`
//! its answers, and keep the tracer's journal out of the list of mappings.
//! Every other path goes on, unchanged, to the next library.
//!
//! # Safety
//! Each function has the contract of the one that it stands in for. Many are cancellation points, so a thread may unwind
//! through them.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "each function is the C library's")]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::NonNull;

use hsalab_os::loader::Next;
use hsalab_os::{cancellation, errno};
use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW};

use super::rocminfo;
use crate::host::{c_library, mappings};
use crate::process::sysfs;

/// Calls a macro with the signature of every function of this module. `open` and its like are variadic in C, but on x86-64
/// and AArch64 Linux their last argument arrives where a fixed one would.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_path_function {
    ($($callback:tt)*) => {
        $($callback)*! {
            forwarded {
                fn open(; path, flags: c_int, mode: c_uint) -> c_int;
                fn open64(; path, flags: c_int, mode: c_uint) -> c_int;
                fn __open_2(; path, flags: c_int) -> c_int;
                fn __open64_2(; path, flags: c_int) -> c_int;
                fn openat(folder: c_int; path, flags: c_int, mode: c_uint) -> c_int;
                fn openat64(folder: c_int; path, flags: c_int, mode: c_uint) -> c_int;
                fn __openat_2(folder: c_int; path, flags: c_int) -> c_int;
                fn __openat64_2(folder: c_int; path, flags: c_int) -> c_int;
                fn opendir(; path) -> *mut c_void;
                fn scandir(; path, list: *mut c_void, filter: *mut c_void, order: *mut c_void) -> c_int;
                fn scandir64(; path, list: *mut c_void, filter: *mut c_void, order: *mut c_void) -> c_int;
                fn chdir(; path) -> c_int;
                fn access(; path, mode: c_int) -> c_int;
                fn eaccess(; path, mode: c_int) -> c_int;
                fn euidaccess(; path, mode: c_int) -> c_int;
                fn faccessat(folder: c_int; path, mode: c_int, flags: c_int) -> c_int;
                fn readlink(; path, target: *mut c_char, size: usize) -> isize;
                fn readlinkat(folder: c_int; path, target: *mut c_char, size: usize) -> isize;
                fn getxattr(; path, name: *const c_char, value: *mut c_void, size: usize) -> isize;
                fn lgetxattr(; path, name: *const c_char, value: *mut c_void, size: usize) -> isize;
                fn listxattr(; path, list: *mut c_char, size: usize) -> isize;
                fn llistxattr(; path, list: *mut c_char, size: usize) -> isize;
            }
            // Each with the arguments of the system call that does its job.
            status {
                fn stat(; path, status: *mut c_void) = (AT_FDCWD, status, 0);
                fn stat64(; path, status: *mut c_void) = (AT_FDCWD, status, 0);
                fn lstat(; path, status: *mut c_void) = (AT_FDCWD, status, AT_SYMLINK_NOFOLLOW);
                fn lstat64(; path, status: *mut c_void) = (AT_FDCWD, status, AT_SYMLINK_NOFOLLOW);
                fn fstatat(folder: c_int; path, status: *mut c_void, flags: c_int) = (folder, status, flags);
                fn fstatat64(folder: c_int; path, status: *mut c_void, flags: c_int) = (folder, status, flags);
                fn __xstat(version: c_int; path, status: *mut c_void) = (AT_FDCWD, status, 0);
                fn __xstat64(version: c_int; path, status: *mut c_void) = (AT_FDCWD, status, 0);
                fn __lxstat(version: c_int; path, status: *mut c_void) = (AT_FDCWD, status, AT_SYMLINK_NOFOLLOW);
                fn __lxstat64(version: c_int; path, status: *mut c_void) = (AT_FDCWD, status, AT_SYMLINK_NOFOLLOW);
                fn __fxstatat(version: c_int, folder: c_int; path, status: *mut c_void, flags: c_int) = (folder, status, flags);
                fn __fxstatat64(version: c_int, folder: c_int; path, status: *mut c_void, flags: c_int) = (folder, status, flags);
            }
            written_out {
                fn statx(folder: c_int, path: *const c_char, flags: c_int, mask: c_uint, status: *mut c_void) -> c_int;
                fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void;
                fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void;
                fn popen(command: *const c_char, mode: *const c_char) -> *mut c_void;
                fn realpath(path: *const c_char, buffer: *mut c_char) -> *mut c_char;
                fn __realpath_chk(path: *const c_char, buffer: *mut c_char, size: usize) -> *mut c_char;
                fn canonicalize_file_name(path: *const c_char) -> *mut c_char;
            }
        }
    };
}

/// Calls the function of a name in the libraries after this one.
macro_rules! call_next {
    ($name:ident($($argument:ident),*)) => {
        transmute::<*mut c_void, unsafe extern "C-unwind" fn($(call_next!(@infer $argument)),*) -> _>(
            FOLLOWING.$name.address(),
        )($($argument),*)
    };
    (@infer $argument:ident) => { _ };
}

macro_rules! path_functions {
    (
        forwarded { $(fn $name:ident($($before:ident: $before_type:ty),*; path $(, $after:ident: $after_type:ty)*) -> $result:ty;)* }
        status { $(fn $stat:ident($($left:ident: $left_type:ty),*; path $(, $right:ident: $right_type:ty)*)
            = ($folder:expr, $status:expr, $flags:expr);)* }
        written_out { $(fn $other:ident($($argument:ident: $type:ty),*) -> $other_result:ty;)* }
    ) => {
        struct Following {
            $($name: Next,)*
            $($stat: Next,)*
            $($other: Next,)*
        }

        static FOLLOWING: Following = Following {
            $($name: Next::named(concat!(stringify!($name), "\0")),)*
            $($stat: Next::named(concat!(stringify!($stat), "\0")),)*
            $($other: Next::named(concat!(stringify!($other), "\0")),)*
        };

        /// A constructor of the library. A signal handler may call these functions, and must not enter the dynamic loader.
        pub extern "C" fn look_up_all() {
            $(FOLLOWING.$name.prepare();)*
            $(FOLLOWING.$stat.prepare();)*
            $(FOLLOWING.$other.prepare();)*
            hsalab_os::loader::forget_error();
        }

        $(
            #[inline]
            pub unsafe fn $name($($before: $before_type,)* path: *const c_char $(, $after: $after_type)*) -> $result {
                // SAFETY: this is the function's signature, and the caller keeps its contract.
                unsafe { with_path(path, |path| call_next!($name($($before,)* path $(, $after)*))) }
            }
        )*

        $(
            // glibc lets `dlsym` find one half of these before 2.33, and the other half from then on.
            #[inline]
            pub unsafe fn $stat($($left: $left_type,)* path: *const c_char $(, $right: $right_type)*) -> c_int {
                // SAFETY: this is the function's signature, and the caller keeps its contract.
                unsafe {
                    with_path(path, |path| match FOLLOWING.$stat.is_found() {
                        true => call_next!($stat($($left,)* path $(, $right)*)),
                        false => ask_kernel_for_status($folder, path, $status, $flags),
                    })
                }
            }
        )*
    };
}

__for_each_path_function!(path_functions);

/// Calls a function with the path that stands for the program's.
#[inline]
unsafe fn with_path<T>(path: *const c_char, function: impl FnOnce(*const c_char) -> T) -> T {
    // SAFETY: the caller gives a C string or null.
    let substitute = unsafe { substitute(path) };
    function(substitute.as_deref().map_or(path, CStr::as_ptr))
}

#[inline(never)]
unsafe fn substitute(path: *const c_char) -> Option<std::ffi::CString> {
    // SAFETY: the caller gives a C string or null.
    let path = unsafe { CStr::from_ptr(NonNull::new(path.cast_mut())?.as_ptr()) };
    if !path.to_bytes().starts_with(b"/sys/") {
        return rocminfo::device(path).map(CStr::to_owned);
    }
    cancellation::put_off(|| sysfs::redirect(path.to_bytes()))
}

/// The kernel's `struct stat` is the C library's on x86-64 and AArch64.
unsafe fn ask_kernel_for_status(
    folder: c_int,
    path: *const c_char,
    status: *mut c_void,
    flags: c_int,
) -> c_int {
    let arguments =
        [folder as usize, path.expose_provenance(), status.expose_provenance(), flags as usize, 0, 0];
    // SAFETY: the caller keeps the contract of `fstatat`.
    unsafe { c_library::syscall(libc::SYS_newfstatat, arguments) as c_int }
}

/// glibc has it from 2.28 on, and Rust's standard library calls it wherever it finds the name.
pub unsafe fn statx(
    folder: c_int,
    path: *const c_char,
    flags: c_int,
    mask: c_uint,
    status: *mut c_void,
) -> c_int {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe {
        with_path(path, |path| match FOLLOWING.statx.is_found() {
            true => call_next!(statx(folder, path, flags, mask, status)),
            false => {
                let (path, status) = (path.expose_provenance(), status.expose_provenance());
                c_library::syscall(
                    libc::SYS_statx,
                    [folder as usize, path, flags as usize, mask as usize, status, 0],
                ) as c_int
            }
        })
    }
}

/// Opens a stream through one of the two functions for that.
unsafe fn open_stream(path: *const c_char, open: &dyn Fn(*const c_char) -> *mut c_void) -> *mut c_void {
    // SAFETY: the caller gives a C string or null, and no stream opens on null.
    unsafe {
        let stream = with_path(path, open);
        if !stream.is_null() && CStr::from_ptr(path) == mappings::PATH {
            errno::preserve(|| cancellation::put_off(|| mappings::hide_journal(stream.cast())));
        }
        stream
    }
}

pub unsafe fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe { open_stream(path, &|path| call_next!(fopen(path, mode))) }
}

pub unsafe fn fopen64(path: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe {
        rocminfo::driver_state(path)
            .unwrap_or_else(|| open_stream(path, &|path| call_next!(fopen64(path, mode))))
    }
}

pub unsafe fn popen(command: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe {
        let command = rocminfo::command(command);
        call_next!(popen(command, mode))
    }
}

pub unsafe fn realpath(path: *const c_char, buffer: *mut c_char) -> *mut c_char {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe {
        // Before 2.36, glibc's `dlsym` gives an obsolete `realpath`, which needs a buffer.
        if buffer.is_null() {
            return canonicalize_file_name(path);
        }
        resolve(path, |path| call_next!(realpath(path, buffer)))
    }
}

pub unsafe fn __realpath_chk(path: *const c_char, buffer: *mut c_char, size: usize) -> *mut c_char {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe { resolve(path, |path| call_next!(__realpath_chk(path, buffer, size))) }
}

pub unsafe fn canonicalize_file_name(path: *const c_char) -> *mut c_char {
    // SAFETY: this is the function's signature, and the caller keeps its contract.
    unsafe { resolve(path, |path| call_next!(canonicalize_file_name(path))) }
}

/// Has a function resolve a path, and turns a result among the simulated files back into a path in `/sys`.
unsafe fn resolve(path: *const c_char, function: impl FnOnce(*const c_char) -> *mut c_char) -> *mut c_char {
    // SAFETY: the caller gives a C string or null, and the function gives a writable one or null. The folder's name alone
    // is longer than `/sys`, so the new path fits.
    unsafe {
        let (real, is_redirected) = with_path(path, |used| (function(used), used != path));
        if is_redirected
            && !real.is_null()
            && let Some(shown) = sysfs::shown_path(CStr::from_ptr(real).to_bytes())
        {
            real.copy_from_nonoverlapping(shown.as_ptr().cast(), shown.len());
            real.add(shown.len()).write(0);
        }
        real
    }
}

/// Exports this module's functions under their C names.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_path_functions {
    (
        forwarded { $(fn $name:ident($($before:ident: $before_type:ty),*; path $(, $after:ident: $after_type:ty)*) -> $result:ty;)* }
        status { $(fn $stat:ident($($left:ident: $left_type:ty),*; path $(, $right:ident: $right_type:ty)*) = $call:tt;)* }
        written_out { $($others:tt)* }
    ) => {
        $crate::__export_path_functions! {
            $(fn $name($($before: $before_type,)* path: *const c_char $(, $after: $after_type)*) -> $result;)*
            $(fn $stat($($left: $left_type,)* path: *const c_char $(, $right: $right_type)*) -> c_int;)*
            $($others)*
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static LOOK_UP_PATH_FUNCTIONS: extern "C" fn() = $crate::__private::paths::look_up_all;
    };
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        #[cfg(not(test))]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the C library's contract.
            unsafe { $crate::__private::paths::$name($($argument),*) }
        }
    )*};
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;
    use std::fs::File;
    use std::mem::MaybeUninit;
    use std::os::fd::FromRawFd;

    use super::*;

    #[test]
    fn the_mode_reaches_open_and_the_kernel_reports_it_where_the_c_library_has_no_such_function() {
        let folder = tempfile::tempdir().unwrap();
        let path = CString::new(folder.path().join("made").to_str().unwrap()).unwrap();
        let mut status = MaybeUninit::<libc::stat>::zeroed();
        // SAFETY: the path is a C string, the descriptor is fresh, and zeros are a valid status.
        let status = unsafe {
            drop(File::from_raw_fd(open(path.as_ptr(), libc::O_CREAT | libc::O_WRONLY, 0o500)));
            assert_eq!(__xstat(1, path.as_ptr(), status.as_mut_ptr().cast()), 0);
            status.assume_init()
        };
        assert_eq!(status.st_mode, libc::S_IFREG | 0o500);
    }
}
