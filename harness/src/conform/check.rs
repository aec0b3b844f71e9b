//! What a tool can be found guilty of.

use std::fmt;

macro_rules! checks {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        /// One of the things that must hold under a tool. It displays as its stable name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Check {
            $(#[doc = $meaning] $variant,)*
        }

        impl Check {
            /// Every check.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in tables, in JUnit files and for `--expect-fail`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// What a failure means, in a line.
            pub const fn meaning(self) -> &'static str {
                match self {
                    $(Self::$variant => $meaning,)*
                }
            }
        }
    };
}

checks! {
    Crash "crash" "The process died, or exited before the program's end"
    Hang "hang" "The process deadlocked, or outlasted its time limit"
    LostWork "lost-work" "A packet or copy never ran"
    DuplicateWork "duplicate-work" "A packet or copy ran more than once"
    Order "order" "Work ran before something that it had to wait for"
    Data "data" "A packet, a buffer or a call's status was changed"
    SignalValue "signal-value" "A signal had another value than without the tool, or fell too early"
    Times "times" "The program did not get its own work's times from its own signal"
    Leak "leak" "What the tool holds grows with the amount of work"
    TableOverrun "table-overrun" "The tool reached past the end of an API table"
    Records "records" "The tool's records disagree with what happened"
}

impl Check {
    pub(super) fn failed(self, message: impl Into<String>) -> Finding {
        Finding { check: self, message: message.into() }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A check that failed in one run.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub(super) check: Check,
    /// A line, which details may follow.
    pub(super) message: String,
}
