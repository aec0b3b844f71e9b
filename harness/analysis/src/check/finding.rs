//! What a check found.

use std::collections::BTreeMap;
use std::fmt;

use anstyle::{AnsiColor, Style};

use hsalab_formats::Origin;

use super::plural::counted;
use super::records_summary::Summary;

/// The most findings of one rule that a [`Verdict`] spells out. It counts them all.
const KEPT_PER_RULE: u64 = 20;

macro_rules! rules {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A way in which a trace can be wrong.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Rule {
            $($(#[$doc])* $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The rule's stable name.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

rules! {
    /// A file was cut short, or its process never ended it.
    Incomplete = "incomplete",
    /// A file says that records were lost.
    Lost = "lost",
    /// Something happened while it was enabled, and has no record.
    Missing = "missing",
    /// A record stands for nothing that happened.
    Unexpected = "unexpected",
    /// Two records have one id, or stand for one packet.
    Duplicate = "duplicate",
    /// A record's id is zero.
    ZeroId = "zero-id",
    /// A record refers to an operation, kernel or agent that the file does not define.
    Undefined = "undefined",
    /// A record is of something that was not enabled.
    NotEnabled = "not-enabled",
    /// A record names another function or kernel than the one that ran.
    WrongName = "wrong-name",
    /// A record's times are not those of what happened.
    WrongTime = "wrong-time",
    /// A record's parent did not cause it.
    WrongParent = "wrong-parent",
    /// A record's result, thread, device, size or shape is not what it was.
    WrongDetail = "wrong-detail",
    /// Times contradict the order in which things must have happened.
    OutOfOrder = "out-of-order",
    /// The tracer met something that it cannot follow, so work may be missing.
    BlindSpot = "blind-spot",
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One thing that is wrong with a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule that is broken.
    pub rule: Rule,
    /// The process, file or line concerned.
    pub subject: String,
    /// The records concerned, and what is wrong with them.
    pub message: String,
}

/// The outcome of a [`check`](fn@super::check). Displays as the findings and a summary, in ANSI colours
/// under `{:#}`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Verdict {
    findings: Vec<Finding>,
    counts: BTreeMap<Rule, u64>,
    subject: String,
    pub(super) tally: Tally,
    /// Replaces the tally when the records are another tool's.
    pub(super) records: Option<Summary>,
}

/// How much was checked.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub(super) processes: u64,
    pub(super) with_truth: u64,
    pub(super) calls: u64,
    pub(super) dispatches: u64,
    pub(super) memsets: u64,
    pub(super) copies: u64,
    pub(super) barriers: u64,
    pub(super) unfinished: u64,
    /// Records of any kind that have times.
    pub(super) timed: u64,
    /// The format that the trace was imported from.
    pub(super) origin: Option<Origin>,
    /// How many processes have pauses, limits or omitted kernels.
    pub(super) limited: u64,
}

impl Verdict {
    /// For another tool's records: the kinds that had rows to judge, each with how those were timed.
    #[doc(hidden)]
    pub fn timings(&self) -> &[String] {
        self.records.as_ref().map_or(&[], |summary| &summary.timings)
    }

    /// Whether nothing was found.
    pub fn is_clean(&self) -> bool {
        self.counts.is_empty()
    }

    /// Whether another tool's records were clean only because there was nothing to judge: no work of the
    /// chosen kinds ran and no row says that any did, or its trace holds no records.
    pub fn is_vacuous(&self) -> bool {
        let is_empty_import = self.tally.origin.is_some() && self.tally.timed == 0;
        self.is_clean() && self.records.as_ref().map_or(is_empty_import, Summary::is_empty)
    }

    /// The findings, up to 20 of each rule.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// How many times a rule is broken.
    pub fn count(&self, rule: Rule) -> u64 {
        self.counts.get(&rule).copied().unwrap_or(0)
    }

    /// Whether every process was compared with its ground truth.
    pub fn used_truth(&self) -> bool {
        self.tally.with_truth == self.tally.processes
    }

    /// Sets the process or file that the following findings are about.
    pub(super) fn about(&mut self, subject: String) {
        self.subject = subject;
    }

    pub(super) fn note(&mut self, rule: Rule, message: impl FnOnce() -> String) {
        if self.count_one(rule) <= KEPT_PER_RULE {
            self.keep(rule, message());
        }
    }

    #[cold]
    fn count_one(&mut self, rule: Rule) -> u64 {
        let count = self.counts.entry(rule).or_default();
        *count += 1;
        *count
    }

    #[cold]
    fn keep(&mut self, rule: Rule, message: String) {
        let place = self.findings.partition_point(|earlier| earlier.rule <= rule);
        self.findings.insert(place, Finding { rule, subject: self.subject.clone(), message });
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let styled = |color: AnsiColor| if f.alternate() { color.on_default().bold() } else { Style::new() };
        let (bad, good) = (styled(AnsiColor::Red), styled(AnsiColor::Green));
        for (&rule, &count) in &self.counts {
            for Finding { subject, message, .. } in self.findings.iter().filter(|found| found.rule == rule) {
                writeln!(f, "{bad}{rule}{bad:#}: {subject}: {message}")?;
            }
            if count > KEPT_PER_RULE {
                writeln!(f, "{bad}{rule}{bad:#}: and {} more", count - KEPT_PER_RULE)?;
            }
        }
        match self.counts.values().sum() {
            0 if self.is_vacuous() => write!(f, "{bad}nothing to check{bad:#}: ")?,
            0 => write!(f, "{good}check passed{good:#}: ")?,
            count => write!(f, "{bad}check failed{bad:#}: {} in ", counted(count, "finding", "findings"))?,
        }
        if let Some(summary) = &self.records {
            return summary.fmt(f);
        }
        if let (Some(origin), 0) = (self.tally.origin, self.tally.with_truth) {
            write!(f, "{}, imported from {origin}, against the invariants of timing", self.tally)?;
            return write!(f, "\nnot checked: {}", self.tally.unknowable(origin).join("; "));
        }
        let standard = match self.tally.with_truth {
            0 => "the invariants alone (no ground truth was matched to it)",
            _ => "the invariants and the ground truth",
        };
        write!(f, "{}, against {standard}", self.tally)?;
        match self.tally.limited {
            0 => Ok(()),
            _ => write!(f, "\nnot required: what was left out on request, which hsalab report lists"),
        }
    }
}

impl Tally {
    /// What a trace in another tool's format cannot show.
    fn unknowable(&self, origin: Origin) -> Vec<&'static str> {
        let mut things = vec!["whether records were lost", "whether all work has its call"];
        things.extend(
            (self.calls == 0).then_some("whether work starts after its call, since there are no calls"),
        );
        things
            .extend((origin == Origin::Kineto).then_some("the order of a queue, unless hsalab exported it"));
        let numbers_no_packets =
            [Origin::Rpd, Origin::RocprofV1Database, Origin::RocprofV1Json].contains(&origin);
        things.extend(numbers_no_packets.then_some("the order of a queue"));
        things
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, ", counted(self.calls, "call", "calls"))?;
        write!(f, "{}, ", counted(self.dispatches, "dispatch", "dispatches"))?;
        if self.memsets > 0 {
            write!(f, "{}, ", counted(self.memsets, "memset", "memsets"))?;
        }
        write!(f, "{} and ", counted(self.copies, "copy", "copies"))?;
        write!(f, "{} ", counted(self.barriers, "barrier", "barriers"))?;
        if self.unfinished > 0 {
            write!(f, "(and {} unfinished) ", self.unfinished)?;
        }
        write!(f, "of {}", counted(self.processes, "process", "processes"))
    }
}
