//! The checks that a tool can fail.

use std::fmt;

use crate::Misuse;
use crate::check::Rule;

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
    Records "records" "The tool's records cannot be read; as an expected failure, any fault in them"
    WaitAnyOverrun "wait-any-overrun" "A wait for any signal is met by another than the first"
    WaitAnyTimeout "wait-any-timeout" "A wait for any signal times out"
    StagingBufferOverrun "staging-buffer-overrun" "More than 256 packets cross an intercept queue's end at once"
    FullRingAbort "full-ring-abort" "One doorbell overfills the ring behind an intercept queue"
    FullRingHang "full-ring-hang" "A write does not fit in that ring before it has gone round once"
    FullRingSecondWrite "full-ring-second-write" "An intercept handler writes again when that ring is full"
    OversizedWrite "oversized-write" "An intercept handler writes a whole ring of packets at once"
    StrandedOverflow "stranded-overflow" "That ring is full while the device's read index lags"
    Fence "fence" "A packet ran with a narrower fence scope than the program gave it"
    Output "output" "A program printed something else than without the tool"
    LostRecord "lost-record" "Work finished, and the tool has no record of it"
    DuplicateRecord "duplicate-record" "The tool recorded one piece of work more than once"
    InventedRecord "invented-record" "A record stands for nothing that the program did"
    WrongName "wrong-name" "A record has another name than its work"
    WrongTime "wrong-time" "A record has other times than its work"
    WrongDevice "wrong-device" "The records confuse GPUs or queues"
}

const RECORD_RULES: [(Rule, Check); 6] = [
    (Rule::Missing, Check::LostRecord),
    (Rule::Duplicate, Check::DuplicateRecord),
    (Rule::Unexpected, Check::InventedRecord),
    (Rule::WrongName, Check::WrongName),
    (Rule::WrongTime, Check::WrongTime),
    (Rule::WrongDetail, Check::WrongDevice),
];

impl Check {
    /// The defect of ROCr that it stands for, if it is one that only a suite that
    /// [denies defects](super::Suite::deny_defects) fails a tool for.
    pub fn defect(self) -> Option<Misuse> {
        let mut defects = Misuse::ALL.iter().copied().filter(|misuse| misuse.defective_releases().is_some());
        defects.find(|defect| defect.name() == self.name())
    }

    /// The check that a broken rule for records fails.
    pub(super) fn of_rule(rule: Rule) -> Self {
        let mut named = RECORD_RULES.iter();
        named.find(|(known, _)| *known == rule).map_or(Self::Records, |&(_, check)| check)
    }

    /// Whether other work than the program's ran, if it fails.
    pub(super) fn upsets_work(self) -> bool {
        matches!(self, Self::LostWork | Self::DuplicateWork)
    }

    /// Whether an expected failure of this name accepts its failure.
    pub(super) fn answers_to(self, name: &str) -> bool {
        let is_of_records = RECORD_RULES.iter().any(|&(_, check)| check == self);
        name == self.name() || (is_of_records && name == Self::Records.name())
    }

    pub(super) fn failed(self, message: impl Into<String>) -> Finding {
        Finding { check: self, message: message.into(), cause: String::new() }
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
    /// Tells faults of one check apart. It is the same in every scenario that meets the fault.
    cause: String,
}

impl Finding {
    pub(super) fn because(self, cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), ..self }
    }

    pub(super) fn has_cause_of(&self, other: &Self) -> bool {
        (self.check, &self.cause) == (other.check, &other.cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_defect_that_the_mock_knows_has_its_check_and_no_other_misuse_has_one() {
        let defects = Misuse::ALL.iter().copied().filter(|misuse| misuse.defective_releases().is_some());
        assert_eq!(
            Vec::from_iter(Check::ALL.iter().filter_map(|check| check.defect())),
            Vec::from_iter(defects)
        );
    }
}
