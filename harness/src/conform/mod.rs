//! Judges any HSA or rocprofiler-sdk tool library from outside, by what happens to programs that run under it.
//!
//! A [`Suite`] plays each [`Entry`] of a catalogue on the mock, under several seeds and ROCm releases, with
//! intercepted packets delivered singly and in batches. Each run is held to every [`Check`].
//!
//! ```
//! use hsalab::conform::Suite;
//!
//! // For a library of your own: `.tool("build/libmy_tool.so")`.
//! let summary = Suite::new().tracer().scenarios("wrapped-ring")?.seeds(0, 1).run()?;
//! assert!(summary.is_success(), "{summary}");
//! # Ok::<(), hsalab::conform::SuiteError>(())
//! ```

mod case;
mod catalogue;
mod check;
mod error;
mod ground_truth;
mod judge;
mod launcher;
mod output;
mod programs;
mod records_command;
mod replay;
mod result;
mod runner;
mod session;
mod suite;
mod summary;
mod user_program;
mod work;

pub use self::case::Delivery;
pub use self::catalogue::Entry;
pub use self::check::Check;
pub use self::error::SuiteError;
pub use self::session::Session;
pub use self::suite::Suite;
pub use self::summary::Summary;
