//! The plain data of the public API: records, and the arguments of calls. Nothing here holds state.

pub(crate) mod arguments;
pub(crate) mod blind_spot;
pub(crate) mod ending;
pub(crate) mod hip_call;
pub(crate) mod marker;
pub(crate) mod record;
pub(crate) mod request;
pub(crate) mod runtime;
pub(crate) mod stream;
pub(crate) mod thread;
