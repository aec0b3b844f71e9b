//! What hsalab's libraries need from Linux and glibc while they run inside another program.
//!
//! The mock and the tracer are preloaded. Their code can run in a library's constructor, where the dynamic loader's
//! lock is held, in a signal handler, and after `fork`. `std` and general-purpose crates may lock or allocate there, or
//! call a function that another preloaded library has replaced. So this crate depends only on `libc`, and on
//! `dlmalloc` and `percent-encoding`, which call nothing, and each function says if it takes a lock.
//!
//! The crate is linked statically, so each library has its own copy of the statics here, and "this library" means the
//! shared library that holds the copy. Any release may change the interface.

pub mod attach_log;
pub mod cancellation;
pub mod errno;
pub mod exit_hooks;
pub mod file;
pub mod heap;
pub mod loader;
pub mod long_jump;
pub mod pages;
pub mod process;
pub mod sanitizers;
pub mod shell;
pub mod side_stack;
pub mod signal;
pub mod signal_gate;
pub mod thread;
pub mod thread_exit;
pub mod time;
pub mod unwinder;
pub mod uri;
