//! Scenarios as data, and the driver that plays them through the HSA C ABI.
//!
//! This crate is internal to hsalab. Use it through `hsalab::scenario`, which embeds the driver and starts it.
//!
//! - A [`scenario`] runs in a process of its own, because tools and the runtime are global to a process.
//! - The driver is one library with two roles. As the application it opens the runtime at run time and calls
//!   its exports, so it plays the same on the mock and on ROCr. As a tool, named in `HSA_TOOLS_LIB`, it
//!   configures the scenario's contexts, so steps can start and stop them.
//! - It judges nothing but its own data. All else goes into a [`report`], for the parent to judge.

#[cfg(feature = "play")]
mod failure;
#[cfg(feature = "play")]
#[doc(hidden)]
pub mod launcher;
#[cfg(feature = "play")]
mod play;
pub mod report;
#[cfg(feature = "play")]
mod report_writer;
#[cfg(feature = "play")]
mod resource_usage;
#[cfg(feature = "play")]
mod runtime;
#[forbid(unsafe_code)]
pub mod scenario;
#[cfg(feature = "play")]
mod sdk_trial;
#[cfg(feature = "play")]
mod tool;

/// What [`export_driver!`] expands to. Not part of the API.
#[cfg(feature = "play")]
#[doc(hidden)]
pub mod __export {
    pub use hsalab_tracer::export_tool;

    pub use crate::tool::Driver;
}

/// Makes a `cdylib` the driver: exports `OnLoad`, `OnUnload` and the entry point that the launcher calls.
#[doc(hidden)]
#[macro_export]
macro_rules! export_driver {
    () => {
        $crate::__export::export_tool!($crate::__export::Driver);

        /// Plays a scenario.
        ///
        /// # Safety
        /// Both paths must be C strings.
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn hsalab_driver_main(
            scenario: *const ::std::ffi::c_char,
            report: *const ::std::ffi::c_char,
        ) -> u8 {
            // SAFETY: the caller vouches for the paths.
            unsafe { $crate::launcher::entry(scenario, report) }
        }
    };
}

/// Makes a `no_main` program the launcher. Rust's own start-up code would catch what a tool throws.
#[doc(hidden)]
#[macro_export]
macro_rules! export_launcher {
    () => {
        #[unsafe(no_mangle)]
        extern "C-unwind" fn main() -> ::std::ffi::c_int {
            $crate::launcher::main().into()
        }
    };
}
