//! The plain data of the public API: what can be traced, and the records of it. Nothing here holds state.

pub(crate) mod arguments;
pub(crate) mod blind_spot;
pub(crate) mod operation;
pub(crate) mod record;
