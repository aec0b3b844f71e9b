//! The API as typed function pointers.

use std::ffi::*;

use crate::Operation;
use crate::sys::*;

macro_rules! functions {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        /// A typed pointer for each function of the API list, or `None` where a runtime lacks it.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub struct Functions {
            $(
                #[doc = concat!("`", stringify!($name), "`.")]
                pub $name: Option<unsafe extern "C" fn($($ty),*) -> $ret>,
            )*
        }

        impl Functions {
            /// No function at all.
            pub const NONE: Self = Self { $($name: None),* };

            /// Collects the functions from a table, from `dlsym`, or from anywhere else.
            ///
            /// # Safety
            /// `address` must give null, or a function with the operation's signature.
            pub unsafe fn from_addresses(mut address: impl FnMut(Operation) -> *mut c_void) -> Self {
                // A loop, so that the compiler does not make a copy of `address` for each function.
                let mut addresses = [std::ptr::null_mut(); Operation::COUNT];
                for &operation in Operation::ALL {
                    addresses[operation.index()] = address(operation);
                }
                Self {
                    // SAFETY: the caller vouches for the signature, and null is `None`.
                    $($name: unsafe {
                        std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($ty),*) -> $ret>>(
                            addresses[Operation::$name.index()],
                        )
                    },)*
                }
            }

            /// The address of an operation's function, or null.
            pub fn address(&self, operation: Operation) -> *mut c_void {
                match operation {
                    $(Operation::$name => self.$name.map_or(std::ptr::null_mut(), |f| f as *mut c_void),)*
                }
            }
        }
    };
}

crate::for_each_function!(functions);

impl Default for Functions {
    fn default() -> Self {
        Self::NONE
    }
}
