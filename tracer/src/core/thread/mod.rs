//! Each thread's own state: its ids, its calls in progress, and its part of each context.

mod cached_route;
mod cause;
mod context_state;
mod fast_tls;
mod frame;
mod poll;
mod registry;
mod scope;
mod state;

pub(crate) use cached_route::CachedRoute;
pub(crate) use cause::Cause;
pub(crate) use context_state::ContextState;
pub(crate) use fast_tls::{fast_local, fast_word};
pub(crate) use frame::{Frame, ScopedFrame};
pub(crate) use registry::Registry;
pub(crate) use scope::{Scope, ScopeKind};
pub use state::as_tool;
pub(crate) use state::{ThreadState, gate, known, with};
