//! What the library says on stderr.

use std::fmt::Display;
use std::io::Write;

/// Writes one line, in one piece so that threads and processes do not mix theirs.
pub(crate) fn say(message: impl Display) {
    // There is nowhere to report a closed stderr, and `eprintln!` would panic.
    let _ = std::io::stderr().write_all(format!("hsalab: {message}\n").as_bytes());
}

/// Ends a program that cannot go on. It aborts, as ROCr does, so that a debugger stops at the cause.
pub(crate) fn stop(message: impl Display) -> ! {
    say(message);
    std::process::abort()
}
