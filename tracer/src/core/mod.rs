//! Takes records from any source to the sinks that want them.
//!
//! A source asks the [`route`] of an operation which contexts want it. It takes ids and parents from its
//! [`thread`]'s state and times from the [`clock`], and gives its record to the [`recorder`]. The [`delivery`] thread
//! empties the [`buffer`]s into the tool's sinks, unless a buffer has a [`journal`] for its calls. No module here knows what sources there are.

pub(crate) mod admission;
pub(crate) mod buffer;
pub(crate) mod clock;
pub(crate) mod context;
pub(crate) mod current;
pub(crate) mod delivery;
pub(crate) mod failure;
pub(crate) mod flush;
pub(crate) mod functions;
pub(crate) mod journal;
pub(crate) mod prefetch;
pub(crate) mod raw;
pub(crate) mod recorder;
mod ring;
pub(crate) mod route;
pub(crate) mod router;
mod store;
pub(crate) mod submission;
pub(crate) mod thread;

pub(crate) use store::Store;
