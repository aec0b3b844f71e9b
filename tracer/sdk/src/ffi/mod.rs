//! The library's exports. Each takes what AMD's headers say that it does, and gives a status for a null pointer.
//!
//! A structure of one word, such as an id, is passed as that word is.

mod answer;
mod arguments;
mod contexts;
mod names;
pub(crate) mod runtime;
mod services;
mod unimplemented;
