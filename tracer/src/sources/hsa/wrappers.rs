//! The wrapper of every function.
//!
//! They are `C-unwind` because ROCr lets an exception that an application's callback throws pass through.

use std::ffi::*;
use std::hint::unreachable_unchecked;

use super::polling::{self, Round};
use super::{Wrapped, fast_path, general_path};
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

/// Calls `$path` with a function's arguments gathered, and gives its result's bits.
macro_rules! gathered {
    ($path:expr, $name:ident($($arg:ident),*), $route:ident) => {{
        unsafe fn forward(arguments: &Arguments) -> u64 {
            // SAFETY: these are the arguments that were gathered below.
            unsafe {
                let Arguments::$name { $($arg),* } = *arguments else { unreachable_unchecked() };
                BELOW_WRAPPERS.$name($($arg),*).to_bits()
            }
        }

        static WRAPPED: Wrapped = Wrapped { function: Operation::$name, forward };
        $path(&Arguments::$name { $($arg),* }, $route, &WRAPPED)
    }};
}

/// The way through a call whose route is not empty.
type Path = unsafe fn(&Arguments, Route, &Wrapped) -> u64;

/// For a route with no listeners, and for any other.
const fn paths(function: Operation) -> [Path; 2] {
    if function.may_be_left() {
        [fast_path::recorded::<true>, general_path::make]
    } else {
        [fast_path::recorded::<false>, fast_path::listened]
    }
}

macro_rules! wrappers {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $(
            #[allow(clippy::too_many_arguments, clippy::unused_unit, reason = "the signatures are HSA's")]
            unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
                let route = Route::of(crate::Operation::Hsa(Operation::$name));
                // SAFETY: the link was set before the wrapper went in, and the arguments are the caller's.
                unsafe {
                    if route.is_empty() {
                        return BELOW_WRAPPERS.$name($($arg),*);
                    }
                    let [recorded, listened] = const { paths(Operation::$name) };
                    let path = if route.listeners().is_empty() { recorded } else { listened };
                    Returned::from_bits(gathered!(path, $name($($arg),*), route))
                }
            }
        )*

        /// The address of an operation's wrapper.
        pub(crate) fn wrapper(operation: Operation) -> Option<*mut c_void> {
            loads::wrapper(operation).or(match operation {
                $(Operation::$name => Some($name as *mut c_void),)*
                _ => None,
            })
        }
    };
}

hsalab_abi::for_each_function!(wrappers);

/// The functions that programs poll have wrappers of their own.
mod loads {
    use super::*;

    macro_rules! wrappers {
        ($($($name:ident),*: fn($arg:ident: $ty:ty) -> $ret:ty;)*) => {
            $($(
                unsafe extern "C-unwind" fn $name($arg: $ty) -> $ret {
                    // The parts are kept apart, so that none pays for another's stack frame.
                    #[inline(never)]
                    unsafe extern "C-unwind" fn polled($arg: $ty, route: Route) -> $ret {
                        // SAFETY: as below.
                        unsafe {
                            let Some(round) = Round::begin(Operation::$name, route) else { return recorded($arg, route) };
                            Returned::from_bits(round.make(|| BELOW_WRAPPERS.$name($arg).to_bits()))
                        }
                    }

                    #[inline(never)]
                    unsafe extern "C-unwind" fn recorded($arg: $ty, route: Route) -> $ret {
                        // SAFETY: as below.
                        let result = unsafe { gathered!(fast_path::recorded::<false>, $name($arg), route) };
                        Returned::from_bits(polling::expect_more(result, Operation::$name, route))
                    }

                    #[inline(never)]
                    unsafe extern "C-unwind" fn listened($arg: $ty, route: Route) -> $ret {
                        // SAFETY: as below.
                        Returned::from_bits(unsafe { gathered!(fast_path::listened, $name($arg), route) })
                    }

                    let route = Route::of(crate::Operation::Hsa(Operation::$name));
                    // SAFETY: the link was set before the wrapper went in, and the argument is the caller's.
                    unsafe {
                        if !route.listeners().is_empty() {
                            listened($arg, route)
                        } else if !route.is_empty() {
                            polled($arg, route)
                        } else {
                            BELOW_WRAPPERS.$name($arg)
                        }
                    }
                }
            )*)*

            pub(super) fn wrapper(operation: Operation) -> Option<*mut c_void> {
                match operation {
                    $($(Operation::$name => Some($name as *mut c_void),)*)*
                    _ => None,
                }
            }
        };
    }

    wrappers! {
        hsa_signal_load_relaxed, hsa_signal_load_scacquire: fn(signal: hsa_signal_t) -> hsa_signal_value_t;
        hsa_queue_load_read_index_relaxed, hsa_queue_load_read_index_scacquire: fn(queue: *const hsa_queue_t) -> u64;
    }
}
