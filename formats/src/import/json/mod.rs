//! Reads JSON of any size: a [`Stream`] walks the outer arrays and objects, and hands each record in
//! them to `serde_json` as a [`Value`].
//!
//! `serde_json` could stream by itself, but it would buffer a string of any length, and refuse the
//! invalid UTF-8 and bare control characters that profilers copy from a kernel's name.

mod decimal;
mod stream;
mod value;

pub(super) use stream::{Ending, Stream};
pub(super) use value::{Object, Value};
