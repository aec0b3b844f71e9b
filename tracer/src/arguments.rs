//! The typed arguments of every function.

use std::ffi::*;
use std::fmt;

use crate::abi::sys::*;
use crate::table::{NEXT, Returned};

macro_rules! arguments {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// A call's arguments, as the application passed them. Pointers among them may be null or invalid.
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        #[allow(non_camel_case_types, missing_docs, reason = "spelt as the C functions and parameters are")]
        pub enum Arguments {
            $($name { $($arg: $ty),* },)*
        }

        impl Arguments {
            /// Makes the call, and gives its result's bits.
            ///
            /// # Safety
            /// The function must be wrapped, and these must be the arguments that its wrapper was given.
            pub(crate) unsafe fn forward(&self) -> u64 {
                match *self {
                    // SAFETY: the caller passes on the application's call.
                    $(Self::$name { $($arg),* } => unsafe { NEXT.$name($($arg),*) }.to_bits(),)*
                }
            }
        }
    };
}

hsalab_abi::for_each_function!(arguments);

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").finish_non_exhaustive()
    }
}
