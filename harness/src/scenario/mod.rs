//! Scenarios: HSA programs as data, played through the real C ABI on the mock or on an installed runtime.
//!
//! Build a [`Scenario`] by hand or take one from a [`strategy`], give it to a [`Player`], and look at the
//! [`Outcome`].
//!
//! ```
//! use hsalab::scenario::{Gpu, Kernel, Packet, Player, Scenario};
//! use hsalab::{Machine, Selection};
//!
//! let mut scenario = Scenario::new();
//! let queue = scenario.queue(Gpu(0));
//! let done = scenario.signal(1);
//! scenario.steps.submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]).wait(done);
//!
//! let outcome = Player::mock(Machine::default()).trace(Selection::default()).play(&scenario)?;
//! outcome.assert_success().assert_consistent();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod demo;
pub mod strategy;

pub use hsalab_abi::Operation;
pub use hsalab_driver::report;
pub use hsalab_driver::scenario::*;

pub use self::demo::demo;
// With these, `use hsalab::scenario::*` is enough to play one.
pub use crate::{Outcome, PlayError, Player};
