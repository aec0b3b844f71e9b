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
    /// A library cannot be opened, has no `OnLoad`, or its `OnLoad` refuses.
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
