//! Test and trace AMD GPU software without a GPU.
//!
//! This crate carries a mock HSA runtime and a tracer inside it. In a test, a [`Player`] runs a command or a
//! [`scenario`] on them, and its [`Outcome`] has the exit status, the output, the trace and the ground truth.
//!
//! ```
//! use hsalab::{Machine, Player, Selection};
//!
//! let player = Player::mock(Machine::default()).gpus(2).seed(7).trace(Selection::default());
//! player.play(&hsalab::scenario::demo())?.assert_success().assert_consistent();
//! # Ok::<(), hsalab::PlayError>(())
//! ```
//!
//! Beneath that, [`Launch`] prepares a `Command` for you to start, and [`check`](check()) judges any trace.
//! [`formats`], [`insta`] and [`proptest`] are re-exported, so a test needs no other dependency.

pub mod check;
// The command needs it. It is no part of the API.
#[doc(hidden)]
pub mod child;
pub mod conform;
pub mod diff;
mod error;
mod launch;
mod libraries;
mod player;
pub mod report;
pub mod scenario;
mod spacer;

pub use check::check;
#[doc(inline)]
pub use child::Cancel;
pub use error::Error;
pub use hsalab_abi::sys::hsa_status_t;
pub use hsalab_abi::{Operation, Release, UnknownRelease};
pub use hsalab_formats::export::Detail;
pub use hsalab_formats::{Excerpt, Folder};
pub use hsalab_mock_config::{
    Chaos, Clock, Config, Fault, Gpu, GpuCount, InvalidConfig, InvalidSetting, KernelPattern,
    KernelThreadCount, Kernels, Machine, Misuse, Response, Sanitize, Suppressions, Threads, When,
};
pub use hsalab_tracer_config::{CollectionPeriod, InvalidSelection, Pattern, RangePattern, Selection};
pub use launch::Launch;
// The command needs it. It is no part of the API.
#[doc(hidden)]
pub use launch::Sdk;
pub use libraries::Libraries;
pub use player::{Outcome, PlayError, Player, Trace, Truth};
pub use {hsalab_formats as formats, insta, proptest};
