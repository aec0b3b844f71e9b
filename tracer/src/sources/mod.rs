//! Where records come from.

pub(crate) mod callback;
pub(crate) mod device;
pub(crate) mod hip;
pub(crate) mod hsa;
pub(crate) mod roctx;
