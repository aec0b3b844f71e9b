//! What the mock needs from Linux: memory that programs read directly, and a view of threads.
//!
//! Nothing here knows of the runtime's state or its lock.

mod address_space;
pub(crate) mod arena;
pub(crate) mod c_library;
pub(crate) mod doorbell_stores;
pub(crate) mod futex;
pub(crate) mod heap;
pub(crate) mod heap_start;
pub(crate) mod inspector;
pub(crate) mod interpreter;
pub(crate) mod lacks;
pub(crate) mod mappings;
pub(crate) mod memory;
pub(crate) mod outside_wakers;
pub(crate) mod own_core;
pub(crate) mod program_log;
mod progress_line;
pub(crate) mod queue_block;
pub(crate) mod ring;
pub(crate) mod same_core;
pub(crate) mod sampling;
pub(crate) mod shared_file;
pub(crate) mod shared_pages;
pub(crate) mod signal_block;
mod signal_page;
mod slice_locks;
pub(crate) mod sysfs_folder;
pub(crate) mod threads;
pub(crate) mod watched_pages;
