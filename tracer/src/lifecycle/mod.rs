//! A tool's life in a process, from `OnLoad` to the exit.

pub(crate) mod exit;
pub(crate) mod process;
pub(crate) mod runtime_info;
pub(crate) mod session;
pub(crate) mod table;
pub(crate) mod tool;
pub(crate) mod worker;
