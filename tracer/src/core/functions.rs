//! Tables of the functions that lie below this library.

use std::ffi::*;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::abi::Operation;
use crate::abi::sys::*;

/// What each wrapper forwards to.
pub(crate) static BELOW_WRAPPERS: FunctionTable = FunctionTable::new();

/// What each hook forwards to.
pub(crate) static BELOW_HOOKS: FunctionTable = FunctionTable::new();

/// What lies below every library built on this crate. The services' own calls go here, unseen.
pub(crate) static DIRECT: FunctionTable = FunctionTable::new();

/// A function pointer for each operation. Each method calls the function of its name.
pub(crate) struct FunctionTable([AtomicPtr<c_void>; Operation::COUNT]);

impl FunctionTable {
    const fn new() -> Self {
        Self([const { AtomicPtr::new(ptr::null_mut()) }; Operation::COUNT])
    }

    #[inline(always)]
    pub(crate) fn link(&self, operation: Operation) -> &AtomicPtr<c_void> {
        &self.0[operation.index()]
    }

    pub(crate) fn address(&self, operation: Operation) -> *mut c_void {
        self.link(operation).load(Ordering::Acquire)
    }

    pub(crate) fn has(&self, operation: Operation) -> bool {
        !self.address(operation).is_null()
    }
}

macro_rules! calls {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        #[allow(clippy::too_many_arguments, clippy::unused_unit, reason = "the signatures are HSA's")]
        impl FunctionTable {$(
            /// # Safety
            /// The link must be set, and the arguments must be as the function requires.
            #[inline(always)]
            pub(crate) unsafe fn $name(&self, $($arg: $ty),*) -> $ret {
                type Function = unsafe extern "C-unwind" fn($($ty),*) -> $ret;
                let address = self.link(Operation::$name).load(Ordering::Acquire);
                // SAFETY: a link that is set holds the operation's function.
                unsafe { std::mem::transmute::<*mut c_void, Function>(address)($($arg),*) }
            }
        )*}
    };
}

hsalab_abi::for_each_function!(calls);
