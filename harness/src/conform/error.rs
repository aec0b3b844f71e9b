//! Why a suite cannot reach a verdict.

use std::io;

use crate::PlayError;

/// The tool could not be judged. Displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SuiteError {
    /// A name or a pattern matches nothing.
    #[error("no {what} is called {name:?}; choose from {choices}")]
    Unknown {
        /// What was to be named.
        what: &'static str,
        /// The name or pattern.
        name: String,
        /// The names that there are.
        choices: String,
    },
    /// The suite has no library.
    #[error("there is no tool to judge")]
    NoTool,
    /// A library cannot be opened, is no tool, or refuses to run.
    #[error("{0}")]
    Load(String),
    /// The shell could not start the records' adapter.
    #[error(
        "cannot run the records command (it starts in each run's own folder, so use absolute paths): {0}"
    )]
    Adapter(String),
    /// A scenario fails even without a tool.
    #[error("the scenario {scenario} fails without any tool: {account}")]
    Standard {
        /// Its name.
        scenario: &'static str,
        /// How it ended.
        account: String,
    },
    /// A program's command cannot be split into words, or has none.
    #[error("{0:?} is not a command: it is empty, or has an open quote")]
    Command(String),
    /// One of the user's programs fails even without a tool, or does not use HSA.
    #[error("the program {name} cannot be judged: without any tool {account}")]
    Program {
        /// Its name.
        name: &'static str,
        /// What it did.
        account: String,
    },
    /// A run could not be started.
    #[error(transparent)]
    Play(#[from] PlayError),
}

impl From<crate::Error> for SuiteError {
    fn from(error: crate::Error) -> Self {
        PlayError::from(error).into()
    }
}

impl From<io::Error> for SuiteError {
    fn from(error: io::Error) -> Self {
        PlayError::from(error).into()
    }
}

impl SuiteError {
    pub(super) fn unknown<'a>(
        what: &'static str,
        name: &str,
        choices: impl Iterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown { what, name: name.to_owned(), choices: Vec::from_iter(choices).join(", ") }
    }
}
