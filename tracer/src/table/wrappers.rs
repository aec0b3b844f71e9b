//! The wrapper of every function.
//!
//! They are `C-unwind` because ROCr lets an exception that an application's callback throws pass through.

use std::ffi::*;
use std::mem::MaybeUninit;

use super::NEXT;
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::route::Route;
use crate::{Arguments, call};

/// A return type, which records keep as 64 bits.
pub(crate) trait Returned {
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

macro_rules! wrappers {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $(
            #[allow(clippy::too_many_arguments, clippy::unused_unit, reason = "the signatures are HSA's")]
            unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
                // Apart, so that a stopped operation is a check and a jump, with no stack frame.
                #[inline(never)]
                unsafe extern "C-unwind" fn traced($($arg: $ty,)* route: Route) -> $ret {
                    if !route.listeners().is_empty() {
                        let arguments = Arguments::$name { $($arg),* };
                        // SAFETY: these are the wrapper's arguments.
                        let bits = unsafe { call::with_callbacks(Operation::$name, route, &arguments) };
                        return Returned::from_bits(bits);
                    }
                    let mut frame = MaybeUninit::uninit();
                    let entered = call::begin(&mut frame, Operation::$name, route.recorders());
                    // SAFETY: as below.
                    let result = unsafe { NEXT.$name($($arg),*) };
                    if let Some(entered) = entered {
                        entered.end(result.to_bits());
                    }
                    result
                }

                let route = Route::of(crate::Operation::Hsa(Operation::$name));
                // SAFETY: the link was set before the wrapper went in, and the arguments are the caller's.
                unsafe { if route.is_empty() { NEXT.$name($($arg),*) } else { traced($($arg,)* route) } }
            }
        )*

        /// The address of an operation's wrapper.
        pub(super) fn wrapper(operation: Operation) -> Option<*mut c_void> {
            match operation {
                $(Operation::$name => Some($name as *mut c_void),)*
                _ => None,
            }
        }
    };
}

hsalab_abi::for_each_function!(wrappers);
