//! Interposes the C library's ways out of a program that run no exit handler: `_exit`, `exec*` and `raise`.
//!
//! A preloaded library that writes a file exports them with [`export_exit_hooks!`](crate::export_exit_hooks), so that it
//! can finish the file first. Each goes on to the next library's, and may be called in a signal handler or after `vfork`.

use std::ffi::{c_char, c_int};

use crate::errno;

/// What the program is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitCall {
    /// `_exit` or `_Exit`.
    Exit,
    /// Any `exec` function.
    Exec,
    /// `raise`, with this signal.
    Raise(c_int),
}

/// Is given the call and a closure that makes it, and must run that exactly once. It returns if the process lives on.
pub type Hook = fn(ExitCall, &mut dyn FnMut());

/// A null-terminated array of C strings.
pub type Strings = *const *const c_char;

/// Runs `call` inside `hook`, and gives its result and its `errno`.
pub fn through(hook: Hook, exit: ExitCall, call: impl Fn() -> c_int) -> c_int {
    let (mut result, mut error) = (-1, 0);
    hook(exit, &mut || (result, error) = (call(), errno::get()));
    errno::set(error);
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

/// Exports the interposed functions, which call the given [`Hook`].
#[macro_export]
macro_rules! export_exit_hooks {
    ($hook:path) => {
        const _: () = {
            use ::core::ffi::{c_char, c_int};

            use $crate::exit_hooks::{ExitCall, Strings};

            $crate::export_exit_hooks! { @forward $hook;
                _exit(status: c_int) = ExitCall::Exit;
                _Exit(status: c_int) = ExitCall::Exit;
                raise(signal: c_int) = ExitCall::Raise(signal);
                execv(path: *const c_char, arguments: Strings) = ExitCall::Exec;
                execvp(path: *const c_char, arguments: Strings) = ExitCall::Exec;
                execve(path: *const c_char, arguments: Strings, environment: Strings) = ExitCall::Exec;
                execvpe(path: *const c_char, arguments: Strings, environment: Strings) = ExitCall::Exec;
                fexecve(file: c_int, arguments: Strings, environment: Strings) = ExitCall::Exec;
            }

            unsafe extern "C" fn execv_with_environment(path: *const c_char, arguments: Strings) -> c_int {
                // SAFETY: these are the arguments of `execle`.
                unsafe { execve(path, arguments, $crate::exit_hooks::environment_after(arguments)) }
            }

            $crate::export_exit_hooks!(@list execl = execv);
            $crate::export_exit_hooks!(@list execlp = execvp);
            $crate::export_exit_hooks!(@list execle = execv_with_environment);
        };
    };
    (@forward $hook:path; $($name:ident($($argument:ident: $type:ty),*) = $exit:expr;)*) => {
        #[allow(non_snake_case, reason = "the fields have the C library's names")]
        struct Following {
            $($name: $crate::loader::Next,)*
        }

        static FOLLOWING: Following = Following {
            $($name: $crate::loader::Next::named(concat!(stringify!($name), "\0")),)*
        };

        /// Looks everything up now, since a signal handler or a forked child cannot.
        extern "C" fn look_up() {
            $(FOLLOWING.$name.address();)*
            $crate::signal::prepare();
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
                    $crate::exit_hooks::through($hook, $exit, || next($($argument),*))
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
