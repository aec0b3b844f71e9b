//! What a callback learns about a HIP call.

mod call;
mod parameter;
mod signature;

pub use call::HipCall;
pub(crate) use signature::{Role, Signature};
