//! The wrapper of every function.
//!
//! They are `C-unwind` because ROCr lets an exception that an application's callback throws pass through.

use std::ffi::*;
use std::hint::unreachable_unchecked;

use super::fast_path::{self, Recording};
use super::{Wrapped, general_path};
use crate::Arguments;
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::core::functions::BELOW_WRAPPERS;
use crate::core::route::Route;

/// A return type, which records keep as 64 bits.
trait Returned {
    fn to_bits(&self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! returned {
    ($($type:ty: |$value:pat_param| $to:expr, |$bits:pat_param| $from:expr;)*) => {$(
        impl Returned for $type {
            #[inline(always)]
            fn to_bits(&self) -> u64 {
                let $value = *self;
                $to
            }

            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }
        }
    )*};
}

returned! {
    (): |()| 0, |_| {};
    u32: |value| value.into(), |bits| bits as u32;
    u64: |value| value, |bits| bits;
    i64: |value| value as u64, |bits| bits as i64;
    hsa_status_t: |status| status.0.into(), |bits| Self(bits as u32);
}

/// Makes a call that is no [`Recording`], and gives its result's bits.
///
/// # Safety
/// As for [`general_path::make`], and the function must not be one that programs jump out of.
#[inline(never)]
unsafe fn make(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        fast_path::listened(arguments, route, wrapped)
            .unwrap_or_else(|| general_path::make(arguments, route, wrapped))
    }
}

macro_rules! wrappers {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $(
            #[allow(clippy::too_many_arguments, clippy::unused_unit, reason = "the signatures are HSA's")]
            unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
                // The parts are kept apart, so that none pays for another's stack frame, and a stopped operation
                // is a check and a jump. Each takes the wrapper's arguments and a route that is not empty.
                #[inline(never)]
                unsafe extern "C-unwind" fn recorded($($arg: $ty,)* route: Route) -> $ret {
                    // SAFETY: as below.
                    unsafe {
                        let Some(call) = Recording::prepare(Operation::$name, route) else { return described($($arg,)* route) };
                        Returned::from_bits(call.make(Operation::$name, &|| BELOW_WRAPPERS.$name($($arg),*).to_bits()))
                    }
                }

                #[inline(never)]
                unsafe extern "C-unwind" fn described($($arg: $ty,)* route: Route) -> $ret {
                    static WRAPPED: Wrapped = Wrapped { function: Operation::$name, forward };
                    let make = if const { Operation::$name.may_be_left() } { general_path::make } else { make };
                    // SAFETY: as below.
                    Returned::from_bits(unsafe { make(&Arguments::$name { $($arg),* }, route, &WRAPPED) })
                }

                unsafe fn forward(arguments: &Arguments) -> u64 {
                    // SAFETY: these are the arguments that `described` was given.
                    unsafe {
                        let Arguments::$name { $($arg),* } = *arguments else { unreachable_unchecked() };
                        BELOW_WRAPPERS.$name($($arg),*).to_bits()
                    }
                }

                let route = Route::of(crate::Operation::Hsa(Operation::$name));
                // SAFETY: the link was set before the wrapper went in, and the arguments are the caller's.
                unsafe {
                    if !route.listeners().is_empty() {
                        described($($arg,)* route)
                    } else if !route.is_empty() {
                        recorded($($arg,)* route)
                    } else {
                        BELOW_WRAPPERS.$name($($arg),*)
                    }
                }
            }
        )*

        /// The address of an operation's wrapper.
        pub(crate) fn wrapper(operation: Operation) -> Option<*mut c_void> {
            match operation {
                $(Operation::$name => Some($name as *mut c_void),)*
                _ => None,
            }
        }
    };
}

hsalab_abi::for_each_function!(wrappers);
