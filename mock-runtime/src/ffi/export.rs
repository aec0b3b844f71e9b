//! The library's entry points. [`export_runtime!`](crate::export_runtime) gives them their C names.

use std::ffi::*;
use std::sync::atomic::AtomicBool;

use hsalab_abi::Operation;
use hsalab_abi::sys::*;

use super::enter::bits;
use super::serve::{Answer, serve_directly};
use super::surroundings::{are_ordinary, enter_from_anywhere};
use crate::api::registry::{route, say_unsupported};

macro_rules! entry_points {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {$(
        /// Calls the function of this name through the API table.
        ///
        /// # Safety
        /// As in the HSA specification.
        #[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
        pub unsafe fn $name($($arg: $ty),*) -> $ret {
            #[inline(never)]
            unsafe fn through_table($($arg: $ty),*) -> $ret {
                type Function = unsafe extern "C-unwind" fn($($ty),*) -> $ret;
                // SAFETY: a slot holds a function with its operation's signature, and the caller keeps the contract.
                let call = |address| unsafe { std::mem::transmute::<*mut c_void, Function>(address)($($arg),*) };
                enter_from_anywhere(Operation::$name, &[$(bits(&$arg)),*], &call)
            }
            // SAFETY: the caller keeps the contract.
            unsafe {
                if const { !<$ret>::IS_STATUS }
                    && are_ordinary()
                    && let Some(answer) =
                        serve_directly(Operation::$name, &[$(bits(&$arg)),*], |call| route!($name, call $(, $arg)*))
                {
                    return answer;
                }
                through_table($($arg),*)
            }
        }
    )*};
}

hsalab_abi::for_each_function!(entry_points);

/// Answers an image attribute of an agent. ROCr exports this beside the table, for its own use.
///
/// # Safety
/// As for `hsa_agent_get_info`.
pub unsafe fn image_get_info_max_dim(
    agent: hsa_agent_t,
    attribute: hsa_agent_info_t,
    value: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the caller keeps the contract.
    unsafe { super::serve::hsa_agent_get_info(agent, attribute, value) }
}

/// Defines the functions of images that ROCm 10 exports without a slot in the table. They fail as those with one do.
macro_rules! image_functions {
    ($(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        /// Fails, since the mock has no images.
        ///
        /// # Safety
        /// As in AMD's headers.
        pub unsafe fn $name($(_: $ty),*) -> hsa_status_t {
            static SAID: AtomicBool = AtomicBool::new(false);
            say_unsupported(&SAID, stringify!($name), "the mock has no images or samplers");
            hsa_status_t::HSA_STATUS_ERROR_NOT_INITIALIZED
        }
    )*};
}

crate::__for_each_image_function!(image_functions);

/// The `r_debug` through which a debugger finds loaded code objects. The mock lists none.
#[repr(C)]
pub struct DebugRendezvous {
    version: c_int,
    fields: [usize; 4],
}

impl DebugRendezvous {
    /// An empty list. Version 0 tells a debugger that the runtime does not support it.
    pub const EMPTY: Self = Self { version: 0, fields: [0; 4] };
}

/// Exports every symbol of ROCr from the cdylib that calls it, under the symbol version `ROCR_1`.
///
/// The crate must use this package's `link.rs` as its build script, which defines that version.
#[macro_export]
macro_rules! export_runtime {
    () => {
        mod hsa_exports {
            use ::std::ffi::*;
            use $crate::__private::abi::sys::*;
            use $crate::__private::{ThreadBody, timespec};
            use $crate::{__export_aliases, __export_functions, __export_image_functions};

            $crate::__private::abi::for_each_function!(__export_functions);
            $crate::__private::abi::for_each_alias!(__export_aliases);
            $crate::__for_each_image_function!(__export_image_functions);
            $crate::__export!(exported hsa_amd_image_get_info_max_dim(
                agent: hsa_agent_t, attribute: hsa_agent_info_t, value: *mut c_void
            ) -> hsa_status_t = image_get_info_max_dim);

            #[unsafe(no_mangle)]
            static mut _amdgpu_r_debug: $crate::__private::DebugRendezvous =
                $crate::__private::DebugRendezvous::EMPTY;
            $crate::__export!(version _amdgpu_r_debug);

            $crate::__for_each_interposed!($crate::__export_interposed);

            #[unsafe(no_mangle)]
            unsafe extern "C" fn munmap(start: *mut c_void, size: usize) -> c_int {
                // SAFETY: the caller keeps the function's contract in POSIX.
                unsafe { $crate::__private::munmap(start, size) }
            }

            #[used]
            #[unsafe(link_section = ".fini_array")]
            static AT_EXIT: extern "C" fn() = $crate::__private::at_exit;

            $crate::__private::export_exit_hooks!($crate::__private::on_exit_call);
            $crate::__private::export_signal_functions!($crate::__private::sanitizer_hooks);

            #[unsafe(no_mangle)]
            static hsalab_sanitizer_hooks: $crate::__private::sanitizer_hooks::Hooks =
                $crate::__private::sanitizer_hooks::Hooks::OURS;

            $crate::__for_each_path_function!($crate::__export_path_functions);
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_functions {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $($crate::__export!($linkage $name($($arg: $ty),*) -> $ret = $name);)*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_image_function {
    ($callback:ident) => {
        $callback! {
            fn hsa_ext_image_data_get_info_v2(agent: hsa_agent_t, descriptor: *const hsa_ext_image_descriptor_v2_t,
                access: hsa_access_permission_t, info: *mut hsa_ext_image_data_info_t);
            fn hsa_ext_image_create_v2(agent: hsa_agent_t, descriptor: *const hsa_ext_image_descriptor_v2_t,
                data: *const c_void, access: hsa_access_permission_t, image: *mut hsa_ext_image_t);
            fn hsa_ext_image_destroy_v2(agent: hsa_agent_t, image: hsa_ext_image_t);
            fn hsa_ext_image_mipmap_array_get_level(agent: hsa_agent_t, array: *const hsa_ext_image_t, level: u32,
                descriptor: *const hsa_ext_image_descriptor_v2_t, image: *mut hsa_ext_image_t);
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_image_functions {
    ($(fn $name:ident($($arg:ident: $ty:ty),*);)*) => {
        $($crate::__export!(exported $name($($arg: $ty),*) -> hsa_status_t = $name);)*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_aliases {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty = $target:ident;)*) => {
        $($crate::__export!(exported $name($($arg: $ty),*) -> $ret = $target);)*
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    (table_only $($row:tt)*) => {};
    (exported $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty = $target:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
            // SAFETY: the caller keeps the function's contract in the HSA specification.
            unsafe { $crate::__private::$target($($arg),*) }
        }
        $crate::__export!(version $name);
    };
    (version $name:ident) => {
        #[cfg(not(test))]
        ::core::arch::global_asm!(concat!(
            ".symver ", stringify!($name), ", ", stringify!($name), "@@@ROCR_1"
        ));
    };
}
