//! What a change added to a program's use of the GPU, or removed from it.
//!
//! ```
//! use hsalab::diff::{Diff, Limits};
//! use hsalab::{Machine, Player, Selection};
//!
//! let play = |seed| Player::mock(Machine::default()).gpus(2).seed(seed).trace(Selection::default()).play(&hsalab::scenario::demo());
//! let (old, new) = (play(1)?, play(2)?);
//!
//! let limits = Limits::default().with("peak-memory=10%")?;
//! Diff::between(&old.folder()?, &new.folder()?)?.with_limits(limits).assert_within_limits();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(inline)]
pub use hsalab_analysis::diff::*;
