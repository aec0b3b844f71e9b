//! The dynamic loader: opening libraries, asking about loaded ones, and finding the function behind an interposed one.
//!
//! Every function here takes the loader's lock, except a [`Next`] that has been looked up before. Do not call them
//! in a signal handler, or under a lock that a library's constructor may need.

mod imports;
mod library;
mod loaded;
mod next;

pub use imports::rebind_own_imports;
pub use library::{Binding, Library, forget_error, global_symbol, optional_symbol};
pub use loaded::{
    LoadedLibrary, code_segments, file_holding, is_needed, is_sdk, loaded_names, segment_holding,
};
pub use next::{Dlsym, Next, next_dlsym};
