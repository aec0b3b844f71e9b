//! The plain data of the public API: what can be traced, and the records of it.
//! The only state here is the names of HIP's new functions.

pub(crate) mod arguments;
pub(crate) mod blind_spot;
pub(crate) mod ending;
pub(crate) mod hip_call;
pub(crate) mod hip_function;
pub(crate) mod marker;
pub(crate) mod operation;
pub(crate) mod record;
pub(crate) mod request;
pub(crate) mod runtime;
pub(crate) mod stream;
pub(crate) mod thread;
