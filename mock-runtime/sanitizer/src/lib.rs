//! Finds races and uses of unwritten memory, from what the simulator tells it.
//!
//! Two accesses race if they share a byte, one of them writes, and nothing orders them. [`Order`] keeps a vector clock for
//! the host and for each piece of work, so it does not matter which came first in this run. The shadow keeps, for every 256
//! bytes, the accesses that a later one could still race with, and which bytes nobody has written.
//!
//! | Module | Job |
//! |---|---|
//! | `order`, `clock`, `work` | What happens before what, between kernels, copies and the host |
//! | `shadow`, `line`, `byte_mask` | The history of memory |
//! | `rules` | Which pairs of accesses are races, and which are the ways in which kernels synchronise |
//! | `ranges` | The accesses of copies and the host, and freeing |
//! | `kernel` | The observer of a kernel: its accesses, its `s_waitcnt`, and unwritten values in its registers |
//! | `finding` | What is reported, once for each pair of places |
//!
//! It knows nothing of HSA, and reaches memory only through [`Memory`]. In doubt it reports nothing.

#![forbid(unsafe_code)]

mod byte_mask;
mod clock;
mod finding;
mod kernel;
mod line;
mod order;
mod ranges;
mod rules;
mod sanitizer;
mod shadow;
mod work;

pub use finding::{Finding, Party, Problem, Use, Worker};
pub use kernel::{KernelObserver, KernelRun, Workspace};
pub use order::{Order, Signal, Ticket, WorkKey};
pub use ranges::Direction;
pub use rules::Kind;
pub use sanitizer::Sanitizer;
pub use shadow::{Located, Memory, PAGE};
pub use work::{Activity, Kernel, Origin, Work};
