//! Hooks: functions that go into the table to follow a call's effects, and not to report the call.
//!
//! Each passes the caller's arguments on to the function that its slot held before. In a forked child no tool is
//! configured, and a hook does nothing else.

/// Defines hooks, and `hook` to find them. A body gets what `$current` holds, and a closure that makes the call unchanged.
macro_rules! hooks {
    (with $current:path; $(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $ret:ty)? = |$state:ident, $forward:pat_param| $body:expr;)*) => {
        // They may unwind, since a deallocation callback may throw.
        $(unsafe extern "C-unwind" fn $name($($arg: $ty),*) $(-> $ret)? {
            // SAFETY: the link is set, and the arguments are the caller's.
            let forward = || unsafe { crate::core::functions::BELOW_HOOKS.$name($($arg),*) };
            let Some($state) = $current.get() else { return forward() };
            let $forward = forward;
            $body
        })*

        pub(crate) fn hook(operation: crate::abi::Operation) -> Option<*mut std::ffi::c_void> {
            // Going by `Functions` holds each signature against the API list.
            static HOOKS: crate::abi::Functions = {
                let mut hooks = crate::abi::Functions::NONE;
                $(
                    // SAFETY: the two types differ only in whether Rust expects unwinding.
                    hooks.$name = Some(unsafe {
                        std::mem::transmute::<unsafe extern "C-unwind" fn($($ty),*) $(-> $ret)?, unsafe extern "C" fn($($ty),*) $(-> $ret)?>($name)
                    });
                )*
                hooks
            };
            Some(HOOKS.address(operation)).filter(|address| !address.is_null())
        }
    };
}

pub(crate) use hooks;
