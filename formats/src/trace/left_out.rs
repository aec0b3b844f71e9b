//! What a trace leaves out on request, in words.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Catalogue, ChangeCause, EnablementChange, Limits, Record, Window};
use crate::name::is_unprintable;
use crate::{KernelId, Name, ThreadId};

/// How many kernels are named. The rest are counted.
const NAMED: usize = 8;
/// How many notes are kept.
const MAX_NOTES: usize = 32;
/// Starts each line about something that is left out.
const LEFT_OUT: &str = "left out on request: ";

/// Whether this is one of the lines that [`LeftOut`] gives. One about an unused limit starts with its option.
#[cfg(feature = "convert")]
pub(crate) fn is_about_limits(line: &[u8]) -> bool {
    line.starts_with(LEFT_OUT.as_bytes()) || line.starts_with(b"--")
}

/// Gathers a file's limits, pauses and omitted kernels as its records go by.
#[derive(Debug, Clone, Default)]
pub(super) struct LeftOut {
    limits: Limits,
    is_paused: bool,
    pauses: u64,
    paused_threads: BTreeSet<ThreadId>,
    kernels: BTreeMap<KernelId, u64>,
    notes: Vec<Name>,
}

impl LeftOut {
    pub(super) fn observe(&mut self, record: &Record) {
        match record {
            Record::Limits(limits) => self.limits = limits.clone(),
            Record::OmittedKernel(omitted) => {
                let total = self.kernels.entry(omitted.kernel).or_default();
                *total = total.saturating_add(omitted.dispatches);
            }
            Record::Note(note) if self.notes.len() < MAX_NOTES => self.notes.push(note.message.clone()),
            other => other.enablement_change().into_iter().for_each(|change| self.change(change)),
        }
    }

    fn change(&mut self, change: &EnablementChange) {
        match (change.cause, change.thread) {
            (ChangeCause::Pause, None) => {
                self.pauses += u64::from(!std::mem::replace(&mut self.is_paused, true))
            }
            (ChangeCause::Resume, None) => self.is_paused = false,
            (ChangeCause::Pause, Some(thread)) if !self.is_paused => _ = self.paused_threads.insert(thread),
            _ => {}
        }
    }

    pub(super) fn describe(&self, catalogue: &Catalogue) -> Vec<String> {
        let Limits { windows, ranges, .. } = &self.limits;
        let mut things = Vec::new();
        if !windows.is_empty() {
            let windows = Vec::from_iter(windows.iter().map(|window| self.describe_window(window)));
            things.push(format!("all but {}, counted from hsa_init", windows.join(" and ")));
        }
        if !ranges.is_empty() {
            let globs = Vec::from_iter(ranges.iter().map(|glob| format!("{glob:?}")));
            things.push(format!("all outside the marker ranges that match {}", globs.join(" or ")));
        }
        if self.pauses > 0 {
            let end = if self.is_paused { " (still paused at the end)" } else { "" };
            things.push(format!("{}{end}", counted(self.pauses, "paused span", "paused spans")));
        }
        if !self.paused_threads.is_empty() {
            things.push(format!(
                "the pauses of {}",
                counted(self.paused_threads.len() as u64, "thread", "threads")
            ));
        }
        let mut by_name = BTreeMap::<_, u64>::new();
        for (&id, &dispatches) in &self.kernels {
            let total = by_name.entry(kernel_name(catalogue, id)).or_default();
            *total = total.saturating_add(dispatches);
        }
        let dispatches = |count| counted(count, "dispatch", "dispatches");
        things.extend(
            by_name.iter().take(NAMED).map(|(name, &count)| format!("{} of {name}", dispatches(count))),
        );
        if by_name.len() > NAMED {
            let count = by_name.values().skip(NAMED).fold(0, |sum, &count| count.saturating_add(sum));
            let kernels = counted((by_name.len() - NAMED) as u64, "more kernel", "more kernels");
            things.push(format!("{} of {kernels}", dispatches(count)));
        }
        let things = things.into_iter().map(|thing| format!("{LEFT_OUT}{thing}"));
        things.chain(self.notes.iter().map(printable)).collect()
    }

    fn describe_window(&self, window: &Window) -> String {
        let start = Duration::from_nanos(window.start.0.saturating_sub(self.limits.origin.0));
        let Some(duration) = window.duration.map(Duration::from_nanos) else {
            return format!("the time from {start:?} on");
        };
        let interval = Duration::from_nanos(window.interval);
        match window.count {
            Some(1) => format!("{duration:?} from {start:?}"),
            Some(count) => format!("{duration:?} from {start:?} (every {interval:?}, {count} times)"),
            None => format!("{duration:?} from {start:?} (every {interval:?})"),
        }
    }
}

/// The note's own quotes and escapes stay as they are, unless it could disturb a terminal.
fn printable(note: &Name) -> String {
    let text = note.to_text();
    if text.contains(is_unprintable) { note.to_string() } else { text.into_owned() }
}

fn kernel_name(catalogue: &Catalogue, id: KernelId) -> Name {
    #[cfg(feature = "demangle")]
    return catalogue.demangled_name(id);
    #[cfg(not(feature = "demangle"))]
    catalogue.kernel_name(id)
}

fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}
