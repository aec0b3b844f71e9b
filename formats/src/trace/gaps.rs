//! Everything that a trace file lacks, in words.

use std::collections::BTreeMap;

use super::{Abandonment, CallDetails, Catalogue, LossCause, Record, Runtime, Unfinished};
use crate::container::Condition;
use crate::{Flaw, Name};

/// How much unfinished work is named. The rest is counted.
const NAMED: usize = 8;
/// Ends the line about ranges that were never closed.
pub(crate) const LEFT_OPEN: &str = "left open by the program, and ended with it";

/// Gathers a file's losses and flaws as its records go by, so every consumer says the same of them.
#[derive(Debug, Clone, Default)]
pub struct Gaps {
    lost: BTreeMap<LossCause, u64>,
    flawed: BTreeMap<Flaw, u64>,
    unfinished: Vec<Unfinished>,
    unnamed: u64,
    reported: Vec<Name>,
    open_ranges: u64,
    abandoned: BTreeMap<Abandonment, u64>,
    newer_runtime: Option<Runtime>,
}

impl Gaps {
    /// Takes note of one record.
    pub fn observe(&mut self, record: &Record) {
        match record {
            Record::Loss(loss) if loss.cause == LossCause::Reported && self.reported.len() < 4 * NAMED => {
                self.reported.push(loss.detail.clone())
            }
            Record::Loss(loss) => {
                let total = self.lost.entry(loss.cause).or_default();
                *total = total.saturating_add(loss.records);
            }
            Record::Unfinished(work) if self.unfinished.len() < NAMED => self.unfinished.push(*work),
            Record::Unfinished(_) => self.unnamed += 1,
            Record::Marker(marker) if marker.left_open => self.open_ranges += 1,
            Record::CallDetails(CallDetails { abandoned: Some(cause), .. }) => {
                *self.abandoned.entry(*cause).or_default() += 1
            }
            Record::Runtime(runtime) if runtime.newer_than_known => {
                self.newer_runtime = Some(runtime.clone())
            }
            _ => {
                if let Some(flaw) = record.span().and_then(|span| span.flaw()) {
                    *self.flawed.entry(flaw).or_default() += 1;
                }
            }
        }
    }

    /// One printable line for each gap, the gravest first; none if the file is whole.
    pub fn describe(&self, condition: Condition, catalogue: &Catalogue) -> Vec<String> {
        [self.missing(condition, catalogue), self.flaws()].concat()
    }

    /// The lines about records that are not there.
    pub(crate) fn missing(&self, condition: Condition, catalogue: &Catalogue) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(bytes) = condition.truncated {
            lines.push(format!("incomplete: the file is truncated, {} into a chunk", counted(bytes, "byte")));
        } else if !condition.ended {
            lines.push("incomplete: the process was killed, crashed or is still running".to_owned());
        }
        lines.extend(self.lost.iter().map(|(cause, &lost)| match cause {
            LossCause::SourceTruncated => "incomplete: the file is truncated".to_owned(),
            _ => format!("{} lost: {cause}", counted(lost, "record")),
        }));
        lines.extend(self.reported.iter().map(Name::to_string));
        lines.extend(self.unfinished.iter().map(|work| describe_unfinished(work, catalogue)));
        if self.unnamed > 0 {
            lines.push(format!("never finished: {} more", self.unnamed));
        }
        if self.open_ranges > 0 {
            lines.push(format!("{} {LEFT_OPEN}", counted(self.open_ranges, "range")));
        }
        lines.extend(self.abandoned.iter().map(|(cause, &calls)| {
            let how = match cause {
                Abandonment::ProcessEnded => "in progress when the process ended",
                _ => "left by longjmp, an exception or pthread_exit",
            };
            format!("never returned: {} {how}", counted(calls, "call"))
        }));
        if let Some(Runtime { unknown_functions, .. }) = self.newer_runtime {
            let functions = counted(unknown_functions.into(), "function");
            lines.push(format!("the runtime is newer than the tracer, which could not trace {functions}"));
        }
        if condition.unknown_records > 0 {
            lines.push(format!(
                "{} from a newer hsalab skipped",
                counted(condition.unknown_records, "record")
            ));
        }
        lines
    }

    /// The lines about records whose times cannot be used.
    pub(crate) fn flaws(&self) -> Vec<String> {
        let line =
            |(flaw, &count)| format!("{} with {flaw} times and so no duration", counted(count, "record"));
        self.flawed.iter().map(line).collect()
    }
}

fn describe_unfinished(work: &Unfinished, catalogue: &Catalogue) -> String {
    let mut line = format!("never finished: {}", work.activity);
    line.extend(work.kernel.map(|kernel| format!(" of {}", catalogue.kernel_name(kernel))));
    line.extend(work.bytes.map(|bytes| format!(" of {}", counted(bytes, "byte"))));
    line.extend(work.packet.map(|packet| format!(" (packet {} of queue {})", packet.index, packet.queue)));
    line
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
