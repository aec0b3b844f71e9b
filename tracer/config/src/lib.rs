//! What hsalab's tracer can trace, and the settings that select among it.
//!
//! This is all that the harness needs of the tracer, which is therefore compiled only into the library that the harness
//! embeds. Use these types through `hsalab-tracer` or `hsalab`. Their hidden items are the tracer's, and are not stable.

mod hip_function;
mod in_file;
mod invalid_selection;
mod list;
mod operation;
mod pattern;
mod period;
mod selection;

pub use hip_function::HipFunction;
use hsalab_abi as abi;
pub use invalid_selection::InvalidSelection;
pub use list::parse_list;
pub use operation::{ActivityKind, Domain, MarkerKind, Operation, OperationSet};
pub use pattern::{Pattern, RangePattern};
pub use period::CollectionPeriod;
pub use selection::Selection;

/// The most records that a buffer can hold.
pub const MAX_BUFFER_SIZE: usize = 1 << 24;
