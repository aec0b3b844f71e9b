//! Everything that a trace file lacks, in words.

use std::collections::BTreeMap;

use super::left_out::LeftOut;
use super::{Abandonment, Activity, CallDetails, Catalogue, Loss, LossCause, Record, Runtime, Unfinished};
use crate::container::Condition;
use crate::{Flaw, Name};

/// How much unfinished work is named. The rest is counted.
const NAMED: usize = 8;
/// Ends the line about ranges that were never closed.
pub(crate) const LEFT_OPEN: &str = "left open by the program, and ended with it";

/// Gathers a file's losses and flaws as its records go by, so every consumer says the same of them.
#[derive(Debug, Clone, Default)]
pub struct Gaps {
    /// How often each was met, in the order of the first meetings.
    blind_spots: Vec<(Name, u64)>,
    unnamed_blind_spots: u64,
    lost: BTreeMap<LossCause, u64>,
    flawed: BTreeMap<Flaw, u64>,
    unfinished: Vec<Unfinished>,
    unnamed: u64,
    reported: Vec<Name>,
    open_ranges: u64,
    abandoned: BTreeMap<Abandonment, u64>,
    newer_runtime: Option<Runtime>,
    /// Whether anything was enabled that a runtime's functions submit.
    records_work: bool,
    left_out: LeftOut,
}

impl Gaps {
    /// Takes note of one record.
    pub fn observe(&mut self, record: &Record) {
        match record {
            Record::Loss(loss) if loss.cause == LossCause::Reported && self.reported.len() < 4 * NAMED => {
                self.reported.push(loss.detail.clone())
            }
            Record::Loss(loss) if loss.cause == LossCause::BlindSpot => self.add_blind_spot(loss),
            Record::Loss(loss) => {
                let total = self.lost.entry(loss.cause).or_default();
                *total = total.saturating_add(loss.records);
            }
            Record::Unfinished(work) if self.unfinished.len() < NAMED => self.unfinished.push(*work),
            Record::Unfinished(_) => self.unnamed += 1,
            Record::EnablementChange(_) | Record::Limits(_) | Record::OmittedKernel(_) | Record::Note(_) => {
                self.left_out.observe(record)
            }
            Record::Enablement(enablement) => {
                self.left_out.observe(record);
                self.records_work |=
                    enablement.activities.iter().any(|&activity| activity != Activity::Marker)
            }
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

    fn add_blind_spot(&mut self, Loss { detail, records, .. }: &Loss) {
        let known = self.blind_spots.iter().position(|(known, _)| known == detail);
        match known {
            Some(index) => self.blind_spots[index].1 = self.blind_spots[index].1.saturating_add(*records),
            None if self.blind_spots.len() < NAMED => self.blind_spots.push((detail.clone(), *records)),
            None => self.unnamed_blind_spots = self.unnamed_blind_spots.saturating_add(*records),
        }
    }

    /// One line for each thing that the tracer could not follow, and through which work may be missing.
    pub fn blind_spots(&self) -> Vec<String> {
        let newer = self.newer_runtime.iter().filter(|runtime| self.records_work && runtime.may_hide_work());
        let spots = self.blind_spots.iter().map(|(what, times)| match times {
            1 => format!("the tracer could not follow {what}"),
            _ => format!("the tracer could not follow {what}, {times} times"),
        });
        let more = (self.unnamed_blind_spots > 0)
            .then(|| format!("the tracer could not follow {} more", self.unnamed_blind_spots));
        newer
            .map(describe_newer)
            .chain(spots)
            .chain(more)
            .map(|line| format!("work may be missing: {line}"))
            .collect()
    }

    /// One printable line for each gap, the gravest first; none if the file is whole.
    pub fn describe(&self, condition: Condition, catalogue: &Catalogue) -> Vec<String> {
        [self.missing(condition, catalogue), self.flaws()].concat()
    }

    /// One printable line for each thing that is left out because the user or the program asked for it, and for
    /// each limit that matched nothing. These are no gaps: the file is whole without them.
    pub fn left_out(&self, catalogue: &Catalogue) -> Vec<String> {
        self.left_out.describe(catalogue)
    }

    /// The lines about records that are not there.
    pub(crate) fn missing(&self, condition: Condition, catalogue: &Catalogue) -> Vec<String> {
        let mut lines = self.blind_spots();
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
        let newer =
            self.newer_runtime.iter().filter(|runtime| !(self.records_work && runtime.may_hide_work()));
        lines.extend(newer.map(describe_newer));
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

fn describe_newer(runtime: &Runtime) -> String {
    let functions = counted(runtime.unknown_functions.into(), "function");
    format!("the runtime is newer than the tracer, which could not trace {functions}")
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
