//! The part of the mock's cdylib that keeps the program's addresses the same from run to run.

/// Gives the library a private heap, and exports `malloc` and `__libc_start_main`. It is apart from
/// [`export_runtime!`](crate::export_runtime), whose caller may have an allocator of its own.
#[doc(hidden)]
#[macro_export]
macro_rules! keep_addresses_fixed {
    () => {
        $crate::__private::private_heap!();
        $crate::__export_malloc!();
        $crate::__export_start_main!();
    };
}
