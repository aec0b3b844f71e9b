//! Bad usage and unreadable input, as one line.

use std::fmt;

use clap::error::ErrorKind;

/// Why the command could not do its job. It exits with 2.
pub(super) struct Failure(String);

impl Failure {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Folds clap's paragraphs into a line. A request for help or the version ends here instead.
    pub(super) fn from_usage(error: clap::Error) -> Self {
        if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
            error.exit();
        }
        let text = error.to_string();
        let is_boilerplate =
            |paragraph: &&str| paragraph.starts_with("Usage:") || paragraph.starts_with("For more");
        let paragraphs =
            text.trim_start_matches("error: ").split("\n\n").filter(|paragraph| !is_boilerplate(paragraph));
        let line = |paragraph: &str| paragraph.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Self(paragraphs.map(line).collect::<Vec<_>>().join("; "))
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

/// Escapes control characters, because messages quote what the user typed.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character.is_control() {
            true => write!(f, "{}", character.escape_debug()),
            false => write!(f, "{character}"),
        })
    }
}
