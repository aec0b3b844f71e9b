//! HSA tools, such as tracers: loading them, the API table that they rewrite, and the hooks that they set.

mod handshake;
pub(crate) mod loading;
mod overrun;
pub(crate) mod scratch_hooks;
pub(crate) mod table;
mod witness;
