//! What lasts as long as the process, with or without an initialised runtime.

pub(crate) mod audit;
pub(crate) mod calling_thread;
pub(crate) mod clock;
pub(crate) mod end;
pub(crate) mod entry;
pub(crate) mod host_clocks;
mod log;
pub(crate) mod sdk;
pub(crate) mod state;
pub(crate) mod sysfs;
pub(crate) mod tool_list;
pub(crate) mod truth_file;
