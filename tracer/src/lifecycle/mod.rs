//! A tool's life in a process, from `OnLoad` to the exit. This layer joins the sources to the core.

pub(crate) mod exit;
pub(crate) mod hooks;
pub mod layer;
pub(crate) mod process;
mod runtime_info;
pub(crate) mod services;
mod session;
pub(crate) mod setup;
pub(crate) mod setup_error;
mod table;
pub(crate) mod tool;
mod worker;
