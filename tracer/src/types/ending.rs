//! The ways in which a process ends without running its exit handlers.

/// How a program ends without running its exit handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// SIGHUP, SIGINT or SIGTERM kills it.
    Signal(i32),
    /// It calls an `exec` function, which may fail.
    Exec,
    /// It calls `_exit`.
    Exit,
}
