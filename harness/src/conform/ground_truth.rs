//! What the mock saw of one run, read from its ground truth.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hsalab_formats::truth::{self, CallRef, Census, EndReason, Overrun, Record, ToolOutcome};
use hsalab_formats::{Name, Nanos, ThreadId};

use super::check::{Check, Finding};
use super::work::{Work, WorkTracker};
use crate::Outcome;
use crate::{Error, Folder};

pub(super) const WAIT: hsalab_abi::Operation = hsalab_abi::Operation::hsa_signal_wait_scacquire;
const COPY: hsalab_abi::Operation = hsalab_abi::Operation::hsa_amd_memory_async_copy;

/// It is empty for a process that died before it wrote any ground truth.
#[derive(Default)]
pub(super) struct GroundTruth {
    /// What became of each library at the first `hsa_init`.
    pub(super) tools: Vec<LoadedTool>,
    pub(super) overruns: Vec<Overrun>,
    /// The last one.
    pub(super) census: Option<Census>,
    /// The program's packets and copies, in the order of submission.
    pub(super) work: Vec<Work>,
    /// The program's calls that came back.
    pub(super) returned: BTreeSet<CallRef>,
    /// When each thread's waits came back.
    pub(super) wakings: BTreeMap<ThreadId, Vec<Nanos>>,
    /// The program destroyed something that pending work needed.
    pub(super) cut_work_short: bool,
    /// The first report of each defect of ROCr.
    pub(super) exposures: Vec<Finding>,
    /// The mock diagnosed a deadlock.
    pub(super) stalled: bool,
}

#[derive(Clone, Debug)]
pub(super) struct LoadedTool {
    pub(super) path: Name,
    pub(super) outcome: ToolOutcome,
    pub(super) reason: Name,
    pub(super) swapped: Vec<Name>,
}

/// Says why it did not load.
impl fmt::Display for LoadedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the tool {:?} did not load: {}", self.path, self.reason)
    }
}

impl GroundTruth {
    pub(super) fn of(outcome: &Outcome) -> Result<Self, Error> {
        let mut ground_truth = Self::default();
        // The main thread's id is the process's. A tool may start other processes that use HSA.
        let pid = outcome.report().events.first().map(|event| event.thread);
        let folder = match Folder::open_truth(outcome.path()) {
            Err(_) if !outcome.is_success() => return Ok(ground_truth),
            // Without its ground truth, a run that ended well would pass every check.
            opened => opened?,
        };
        let mut own = folder.processes().iter().filter(|process| Some(process.header.pid) == pid);
        let Some(path) = own.find_map(|process| process.truth.as_ref()) else { return Ok(ground_truth) };

        let (mut reader, mut tracker) = (truth::Reader::open(path)?, WorkTracker::default());
        while let Some(record) = reader.next() {
            ground_truth.add(record?, reader.catalogue(), &mut tracker);
        }
        ground_truth.work = tracker.settle();
        Ok(ground_truth)
    }

    fn add(&mut self, record: Record, catalogue: &truth::Catalogue, tracker: &mut WorkTracker) {
        match record {
            Record::Tool(tool) if self.tools.iter().all(|known| known.path != tool.path) => {
                let swapped = tool.swapped.iter().map(|&id| catalogue.operation_name(id)).collect();
                let truth::Tool { path, outcome, reason, .. } = tool;
                self.tools.push(LoadedTool { path, outcome, reason, swapped });
            }
            Record::Overrun(overrun) => self.overruns.push(overrun),
            Record::Census(census) => self.census = Some(census),
            Record::Call(call) => {
                self.returned.insert(call.reference());
                let name = catalogue.operation_name(call.operation);
                if name == WAIT.name() && call.enclosing.is_none() {
                    self.wakings.entry(call.thread).or_default().push(call.outer.end);
                } else if name == COPY.name() && call.result == 0 {
                    tracker.copy_accepted(call.reference());
                }
            }
            Record::Queue(queue) => tracker.queue_created(queue.id),
            Record::PacketSubmitted(packet) => tracker.packet_submitted(packet),
            Record::PacketExecuted(packet) => tracker.packet_executed(packet),
            Record::CopySubmitted(copy) => tracker.copy_submitted(copy),
            Record::CopyExecuted(copy) => tracker.copy_executed(copy),
            Record::Misuse(misuse) => self.add_misuse(&misuse),
            Record::End(end) => self.stalled = end.reason == EndReason::Stall,
            _ => {}
        }
    }

    fn add_misuse(&mut self, misuse: &truth::Misuse) {
        self.cut_work_short |= misuse.check.as_bytes().ends_with(b"-in-flight");
        let defect = Check::ALL.iter().find(|check| check.defect().is_some() && misuse.check == check.name());
        if let Some(&check) = defect.filter(|&&check| self.exposures.iter().all(|known| known.check != check))
        {
            self.exposures.push(check.failed(misuse.message.to_string()));
        }
    }
}
