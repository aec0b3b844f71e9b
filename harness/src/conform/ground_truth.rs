//! What the mock saw of one run, read from its ground truth.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use hsalab_formats::folder::Process;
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
    /// The process came to an end of its own.
    pub(super) has_ended: bool,
    /// The last of the program's calls to come back.
    pub(super) last_call: Option<Name>,
    /// The program that the process ran.
    pub(super) program: Name,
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
    /// That of a scenario's own process.
    pub(super) fn of(outcome: &Outcome) -> Result<Self, Error> {
        scenarios_process(outcome)?.map_or(Ok(Self::default()), |(path, program)| Self::read(&path, program))
    }

    /// The same as the `census` of [`of`](Self::of), for less work.
    pub(super) fn last_census(outcome: &Outcome) -> Result<Option<Census>, Error> {
        let Some((path, _)) = scenarios_process(outcome)? else { return Ok(None) };
        truth::Reader::open(path)?.try_fold(None, |last, record| match record? {
            Record::Census(census) => Ok(Some(census)),
            _ => Ok(last),
        })
    }

    /// One for each process that used HSA.
    pub(super) fn of_each_process(outcome: &Outcome) -> Result<Vec<Self>, Error> {
        let files = processes(outcome)?.into_iter().filter_map(file_and_program);
        files.map(|(path, program)| Self::read(&path, program)).collect()
    }

    fn read(path: &Path, program: Name) -> Result<Self, Error> {
        let mut ground_truth = Self { program, ..Self::default() };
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
            Record::Call(call) if call.abandoned.is_none() => {
                self.returned.insert(call.reference());
                let name = catalogue.operation_name(call.operation);
                if name == WAIT.name() && call.enclosing.is_none() {
                    self.wakings.entry(call.thread).or_default().push(call.outer.end);
                } else if name == COPY.name() && call.result == 0 {
                    tracker.copy_accepted(call.reference());
                }
                self.last_call = Some(name);
            }
            Record::Queue(queue) => tracker.queue_created(queue.id),
            Record::PacketSubmitted(packet) => tracker.packet_submitted(packet),
            Record::PacketExecuted(packet) => tracker.packet_executed(packet),
            Record::CopySubmitted(copy) => tracker.copy_submitted(copy),
            Record::CopyExecuted(copy) => tracker.copy_executed(copy),
            Record::Misuse(misuse) => self.add_misuse(&misuse),
            Record::End(end) => (self.has_ended, self.stalled) = (true, end.reason == EndReason::Stall),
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

fn processes(outcome: &Outcome) -> Result<Vec<Process>, Error> {
    match Folder::open_truth(outcome.path()) {
        Err(_) if !outcome.is_success() => Ok(Vec::new()),
        // Without its ground truth, a run that ended well would pass every check.
        opened => Ok(opened?.processes().to_vec()),
    }
}

/// The main thread's id is the process's. A tool may start other processes that use HSA.
fn scenarios_process(outcome: &Outcome) -> Result<Option<(PathBuf, Name)>, Error> {
    let pid = outcome.report().events.first().map(|event| event.thread);
    Ok(processes(outcome)?
        .into_iter()
        .filter(|process| Some(process.header.pid) == pid)
        .find_map(file_and_program))
}

fn file_and_program(process: Process) -> Option<(PathBuf, Name)> {
    Some((process.truth?, process.header.command.into_iter().next().unwrap_or_default()))
}
