//! Stand-ins for the C library's ways out of a program that run no exit handler.
//!
//! A preloaded library that writes a file exports them, so that it can end the file first. Each goes on to the
//! next library's, and may be called from a signal handler or after `vfork`. No part of the public interface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

/// What the program is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Departure {
    /// `_exit` or `_Exit`.
    Exit,
    /// Any `exec` function.
    Exec,
    /// `raise`, with this signal.
    Raise(c_int),
}

/// Sees a departure, and must run it exactly once. It returns if the process lives on.
pub type Hook = fn(Departure, &mut dyn FnMut());

/// A null-terminated array of C strings.
pub type Strings = *const *const c_char;

/// The definition of a function that follows this library's.
#[derive(Debug)]
pub struct Next(&'static CStr, AtomicPtr<c_void>);

impl Next {
    /// Names the function.
    pub const fn new(name: &'static CStr) -> Self {
        Self(name, AtomicPtr::new(ptr::null_mut()))
    }

    /// The address. Only the first call takes the loader's lock.
    pub fn address(&self) -> *mut c_void {
        if self.1.load(Ordering::Relaxed).is_null() {
            // SAFETY: the name is a C string.
            self.1.store(unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) }, Ordering::Relaxed);
        }
        self.1.load(Ordering::Relaxed)
    }
}

/// The `sigaction` that follows this library's.
pub static SIGACTION: Next = Next::new(c"sigaction");

/// Calls [`SIGACTION`].
///
/// # Safety
/// As for `sigaction`.
pub unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    type Sigaction = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: the C library has the function, with this type. The rest is the caller's promise.
    unsafe { std::mem::transmute::<*mut c_void, Sigaction>(SIGACTION.address())(signal, new, old) }
}

/// A signal's action, as [`SIGACTION`] gives it. If that fails, its handler is `SIG_ERR`.
pub fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and it is writable.
    unsafe {
        let mut action = libc::sigaction { sa_sigaction: libc::SIG_ERR, ..std::mem::zeroed() };
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// The handler of a signal's [`action`].
pub fn handler(signal: c_int) -> libc::sighandler_t {
    action(signal).sa_sigaction
}

/// Has a signal with this value sent to the calling thread in less than a second, and gives the kernel's timer. The
/// C library's `timer_create` may allocate.
pub fn interrupt_after(delay: std::time::Duration, signal: c_int, value: *mut c_void) -> Option<c_int> {
    // SAFETY: zeros are valid for both structures, and every pointer that is followed is to a local.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = signal;
        event.sigev_value.sival_ptr = value;
        event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
        let mut setting: libc::itimerspec = std::mem::zeroed();
        setting.it_value.tv_nsec = delay.subsec_nanos().into();
        let mut timer: c_int = 0;
        (libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw mut event, &raw mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const setting, ptr::null::<c_void>())
                == 0)
            .then_some(timer)
    }
}

/// Runs code, and leaves `errno` as it was.
pub fn keeping_errno(code: impl FnOnce()) {
    // SAFETY: the location is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    code();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// Sleeps briefly by a bare system call. A preloaded library's stand-in for the C library's sleep may do what a
/// signal handler must not, or take the sleep for the program's own.
pub fn pause(span: std::time::Duration) {
    let span = libc::timespec { tv_sec: span.as_secs() as libc::time_t, tv_nsec: span.subsec_nanos().into() };
    // SAFETY: the span is readable, and the remainder is not asked for.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const span, ptr::null_mut::<libc::timespec>()) };
}

/// Runs `call` inside `hook`, and gives its result and its `errno`.
pub fn through(hook: Hook, departure: Departure, call: impl Fn() -> c_int) -> c_int {
    let (mut result, mut errno) = (-1, 0);
    // SAFETY: the location is this thread's own.
    hook(departure, &mut || (result, errno) = (call(), unsafe { *libc::__errno_location() }));
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}

/// The environment that follows the arguments of `execle`.
///
/// # Safety
/// `arguments` must be those of a call to it.
pub unsafe fn environment_after(mut arguments: Strings) -> Strings {
    // SAFETY: the list ends with a null, and one more pointer follows.
    unsafe {
        while !(*arguments).is_null() {
            arguments = arguments.add(1);
        }
        (*arguments.add(1)).cast()
    }
}

/// Exports the stand-ins, which call the given [`Hook`].
#[doc(hidden)]
#[macro_export]
macro_rules! export_departures {
    ($hook:path) => {
        const _: () = {
            use ::core::ffi::{c_char, c_int};

            use $crate::departure::{Departure, Strings};

            $crate::export_departures! { @forward $hook;
                _exit(status: c_int) = Departure::Exit;
                _Exit(status: c_int) = Departure::Exit;
                raise(signal: c_int) = Departure::Raise(signal);
                execv(path: *const c_char, arguments: Strings) = Departure::Exec;
                execvp(path: *const c_char, arguments: Strings) = Departure::Exec;
                execve(path: *const c_char, arguments: Strings, environment: Strings) = Departure::Exec;
                execvpe(path: *const c_char, arguments: Strings, environment: Strings) = Departure::Exec;
                fexecve(file: c_int, arguments: Strings, environment: Strings) = Departure::Exec;
            }

            unsafe extern "C" fn execv_with_environment(path: *const c_char, arguments: Strings) -> c_int {
                // SAFETY: these are the arguments of `execle`.
                unsafe { execve(path, arguments, $crate::departure::environment_after(arguments)) }
            }

            $crate::export_departures!(@list execl = execv);
            $crate::export_departures!(@list execlp = execvp);
            $crate::export_departures!(@list execle = execv_with_environment);
        };
    };
    (@forward $hook:path; $($name:ident($($argument:ident: $type:ty),*) = $departure:expr;)*) => {
        #[allow(non_snake_case, reason = "the fields have the C library's names")]
        struct Following {
            $($name: $crate::departure::Next,)*
        }

        static FOLLOWING: Following = Following {
            $($name: $crate::departure::Next::new(
                match ::core::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                },
            ),)*
        };

        /// Looks everything up now, since a signal handler or a forked child cannot.
        extern "C" fn look_up() {
            $(FOLLOWING.$name.address();)*
            $crate::departure::SIGACTION.address();
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static LOOK_UP: extern "C" fn() = look_up;

        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
                // SAFETY: the C library has the function with these arguments, and the caller keeps its contract.
                unsafe {
                    let next: unsafe extern "C" fn($($type),*) -> c_int =
                        ::core::mem::transmute(FOLLOWING.$name.address());
                    $crate::departure::through($hook, $departure, || next($($argument),*))
                }
            }
        )*
    };
    // Stable Rust cannot define a variadic function. This puts the arguments that came in registers right below
    // those on the stack, which makes them all one array.
    (@list $name:ident = $with_array:ident) => {
        const _: () = {
            unsafe extern "C" fn local(path: *const c_char, arguments: Strings) -> c_int {
                // SAFETY: the caller keeps the function's contract.
                unsafe { $with_array(path, arguments) }
            }

            #[unsafe(no_mangle)]
            #[unsafe(naked)]
            unsafe extern "C" fn $name() {
                #[cfg(target_arch = "x86_64")]
                ::core::arch::naked_asm!(
                    "pop r11; push r9; push r8; push rcx; push rdx; push rsi; mov rsi, rsp; push r11",
                    "call {}",
                    "pop r11; add rsp, 40; push r11; ret",
                    sym local,
                );
                #[cfg(target_arch = "aarch64")]
                ::core::arch::naked_asm!(
                    "stp x29, x30, [sp, #-80]!; str x1, [sp, #24]; stp x2, x3, [sp, #32]",
                    "stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]; add x1, sp, #24",
                    "bl {}",
                    "ldp x29, x30, [sp], #80; ret",
                    sym local,
                );
            }
        };
    };
}
