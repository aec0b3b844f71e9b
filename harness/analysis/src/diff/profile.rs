//! Adds up one trace, by measure, name and marker range.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use hsalab_formats::ranges::{Places, Scope};
use hsalab_formats::trace::{
    AllocationKind, Call, Catalogue, Direction, Domain, Gaps, LossCause, MarkerKind, Reader, Record,
};
use hsalab_formats::{AgentId, CorrelationId, Error, Folder, KernelId, Name, OperationId, Origin, ThreadId};

use super::measure::Measure;
use super::range_names::RangeNames;
use crate::calls::{Role, Roles};
use crate::report::memory::AllocationLog;

/// How many sums a file has before further ones are no longer kept apart by range.
const MAX_SUMS: usize = 200_000;

#[derive(Debug, Default)]
pub(super) struct Profile {
    /// By measure, name and range.
    pub(super) amounts: BTreeMap<(Measure, Name, Name), u64>,
    pub(super) warnings: Vec<String>,
    pub(super) notes: BTreeSet<String>,
    /// Records are known to be missing.
    pub(super) is_incomplete: bool,
    pub(super) is_simulated: bool,
    origin: Option<Origin>,
}

/// What a sum is named after, by the ids that mean something only in one file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Kernel(KernelId),
    Direction(Direction),
    Memset,
    Device(Option<AgentId>),
    Function(OperationId),
}

/// What must be known of a file before its records can be counted.
#[derive(Default)]
struct Survey {
    has_ranges: bool,
    has_hip: bool,
    has_allocations: bool,
}

#[derive(Default)]
struct Tally {
    survey: Survey,
    sums: HashMap<(Measure, Subject, Scope), u64>,
    roles: Roles,
    /// Each thread's latest call, if it is a wait that ended with its signal still positive.
    unsatisfied: HashMap<ThreadId, OperationId>,
    /// The threads whose latest call is one of HSA's polls.
    polling: HashSet<ThreadId>,
    /// The sizes of calls that are about to follow, if calls stand in for allocation records.
    sizes: HashMap<CorrelationId, u64>,
    has_hidden_calls: bool,
}

impl Profile {
    pub(super) fn of(trace: &Folder) -> Result<Self, Error> {
        let mut profile = Self {
            warnings: trace.warnings(),
            notes: trace.notes().iter().cloned().collect(),
            is_incomplete: !trace.headerless().is_empty(),
            is_simulated: trace.processes().iter().any(|process| process.is_simulated()),
            origin: trace.processes().iter().find_map(|process| process.header.origin),
            ..Self::default()
        };
        let mut ranges = RangeNames::default();
        for file in trace.trace_files()? {
            profile.add_file(file, &Name::from(trace.source_of(file)), &mut ranges)?;
        }
        Ok(profile)
    }

    pub(super) fn has(&self, measures: &[Measure]) -> bool {
        self.amounts.keys().any(|(measure, ..)| measures.contains(measure))
    }

    pub(super) fn is_comparable(&self, other: &Self, measure: Measure) -> bool {
        let lacking = [self, other].into_iter().filter(|profile| profile.lacks(measure)).count();
        let is_one_format = self.origin == other.origin;
        match measure {
            Measure::KernelTime => self.is_simulated == other.is_simulated,
            Measure::WorkItems | Measure::CopyBytes | Measure::AllocatedBytes | Measure::PeakMemory => {
                lacking == 0
            }
            Measure::Memsets => {
                lacking != 1 || is_one_format || !(self.has(&[measure]) || other.has(&[measure]))
            }
            // If one trace of a format has calls, the other could have had them.
            _ => lacking == 0 || (lacking == 1 && is_one_format),
        }
    }

    /// Whether an amount of 0 means that the trace cannot tell, and not that the program did nothing of the kind.
    fn lacks(&self, measure: Measure) -> bool {
        let has_calls = || {
            self.has(&[Measure::CopyCalls, Measure::Synchronisations, Measure::Calls, Measure::Allocations])
        };
        !self.has(&[measure])
            && match measure {
                Measure::Kernels | Measure::KernelTime | Measure::Copies => false,
                Measure::WorkItems => self.origin.is_some() && self.has(&[Measure::Kernels]),
                Measure::CopyBytes => self.origin.is_some() && self.has(&[Measure::Copies]),
                // rocprofv3 and RCP record a fill as a kernel, if at all.
                Measure::Memsets => matches!(
                    self.origin,
                    Some(
                        Origin::Rocpd
                            | Origin::RocprofJson
                            | Origin::RocprofCsv
                            | Origin::RocprofV1Csv
                            | Origin::Atp
                    )
                ),
                Measure::AllocatedBytes | Measure::PeakMemory => {
                    self.has(&[Measure::Allocations]) || (self.origin.is_some() && !has_calls())
                }
                Measure::Allocations => !has_calls(),
                Measure::CopyCalls | Measure::Synchronisations | Measure::Calls => {
                    !self.has(&[Measure::CopyCalls, Measure::Synchronisations, Measure::Calls])
                }
            }
    }

    fn add_file(&mut self, file: &Path, source: &Name, ranges: &mut RangeNames) -> Result<(), Error> {
        let mut tally = Tally { survey: self.survey(file, source)?, ..Tally::default() };
        let mut places = tally.survey.has_ranges.then(|| Places::of(file, ranges)).transpose()?;
        let (mut reader, mut ledger) = (Reader::open(file)?, AllocationLog::new());
        while let Some(record) = reader.next().transpose()? {
            let place = places.as_mut().map(Places::advance).transpose()?.flatten();
            tally.record(&record, place.map_or(0, |place| place.scope), reader.catalogue());
            ledger.observe(&record)?;
        }
        for (agent, memory) in ledger.finish()? {
            tally.add(
                Measure::PeakMemory,
                Subject::Device(agent),
                0,
                memory.peak.try_into().unwrap_or(u64::MAX),
            );
        }
        if tally.has_hidden_calls {
            self.notes.insert(
                "HSA calls beside HIP's are taken for its runtime's, and are not compared".to_owned(),
            );
        }
        let (catalogue, mut names, mut paths) = (reader.catalogue(), HashMap::new(), HashMap::new());
        for ((measure, subject, scope), amount) in tally.sums {
            let name = names.entry(subject).or_insert_with(|| subject.name(catalogue)).clone();
            let path = paths.entry(scope).or_insert_with(|| ranges.name(scope)).clone();
            let total = self.amounts.entry((measure, name, path)).or_default();
            *total = total.saturating_add(amount);
        }
        Ok(())
    }

    /// Also notes what the file lacks.
    fn survey(&mut self, file: &Path, source: &Name) -> Result<Survey, Error> {
        let (mut reader, mut survey, mut gaps, mut roles) =
            (Reader::open(file)?, Survey::default(), Gaps::default(), Roles::default());
        while let Some(record) = reader.next().transpose()? {
            gaps.observe(&record);
            match record {
                Record::Marker(marker) => {
                    survey.has_ranges |= marker.kind != MarkerKind::Mark && !marker.is_operator
                }
                Record::Call(call) => {
                    survey.has_hip =
                        survey.has_hip || roles.of(call.operation, reader.catalogue()).1 == Domain::Hip
                }
                Record::Allocation(_) => survey.has_allocations = true,
                // An export hands on all its warnings as text.
                Record::Loss(loss) if loss.cause == LossCause::Reported => {
                    self.is_incomplete |=
                        ["incomplete:", " lost:"].iter().any(|word| loss.detail.to_text().contains(word))
                }
                Record::Loss(loss) => self.is_incomplete |= loss.cause != LossCause::BlindSpot,
                _ => {}
            }
        }
        self.is_incomplete |= !reader.condition().is_complete();
        self.warnings.extend(
            gaps.describe(reader.condition(), reader.catalogue())
                .iter()
                .map(|gap| format!("{source}: {gap}")),
        );
        self.notes.extend(gaps.left_out(reader.catalogue()));
        Ok(survey)
    }
}

impl Tally {
    fn add(&mut self, measure: Measure, subject: Subject, scope: Scope, amount: u64) {
        let has_room = self.sums.len() < MAX_SUMS || self.sums.contains_key(&(measure, subject, scope));
        if amount > 0 {
            let sum = self.sums.entry((measure, subject, if has_room { scope } else { 0 })).or_default();
            *sum = sum.saturating_add(amount);
        }
    }

    fn record(&mut self, record: &Record, scope: Scope, catalogue: &Catalogue) {
        match record {
            Record::Dispatch(run) => {
                let (kernel, span) = (Subject::Kernel(run.kernel), run.work.span);
                self.add(Measure::Kernels, kernel, scope, 1);
                self.add(
                    Measure::WorkItems,
                    kernel,
                    scope,
                    run.grid.iter().fold(1, |all: u64, &size| all.saturating_mul(size.into())),
                );
                self.add(
                    Measure::KernelTime,
                    kernel,
                    scope,
                    span.duration().filter(|_| span.flaw().is_none()).unwrap_or(0),
                );
            }
            Record::Copy(copy) => {
                self.add(Measure::Copies, Subject::Direction(copy.direction), scope, 1);
                self.add(Measure::CopyBytes, Subject::Direction(copy.direction), scope, copy.bytes);
            }
            Record::Memset(_) => self.add(Measure::Memsets, Subject::Memset, scope, 1),
            Record::Allocation(block) if block.kind == AllocationKind::Allocate => {
                self.add(Measure::Allocations, Subject::Device(block.agent), scope, 1);
                self.add(Measure::AllocatedBytes, Subject::Device(block.agent), scope, block.bytes);
            }
            Record::CallDetails(details) if !self.survey.has_allocations => {
                self.sizes.extend(details.bytes.map(|bytes| (details.call, bytes)))
            }
            Record::Call(call) => self.call(call, scope, catalogue),
            _ => {}
        }
    }

    fn call(&mut self, call: &Call, scope: Scope, catalogue: &Catalogue) {
        let ((role, domain), function) =
            (self.roles.of(call.operation, catalogue), Subject::Function(call.operation));
        let size = self.sizes.remove(&call.id);
        if domain == Domain::Hsa && self.survey.has_hip {
            self.has_hidden_calls = true;
            return;
        }
        if role == Role::Poll {
            self.polling.extend((domain == Domain::Hsa).then_some(call.thread));
            return;
        }
        // A runtime such as OpenMP's waits only if a poll has found the work unfinished.
        let follows_poll = self.polling.remove(&call.thread);
        // HSA's waits may return early, and so stand in loops. One such loop is one synchronisation.
        let is_unsatisfied = domain == Domain::Hsa && role.is_sync() && call.result as i64 > 0;
        let previous = match is_unsatisfied {
            true => self.unsatisfied.insert(call.thread, call.operation),
            false => self.unsatisfied.remove(&call.thread),
        };
        match role {
            _ if previous == Some(call.operation) => {}
            Role::Sync | Role::DeviceSync if !follows_poll => {
                self.add(Measure::Synchronisations, function, scope, 1)
            }
            Role::Copy | Role::AsyncCopy => self.add(Measure::CopyCalls, function, scope, 1),
            Role::Allocate | Role::Pin if !self.survey.has_allocations => {
                self.add(Measure::Allocations, function, scope, 1);
                self.add(Measure::AllocatedBytes, function, scope, size.unwrap_or(0));
            }
            _ => self.add(Measure::Calls, function, scope, 1),
        }
    }
}

impl Subject {
    fn name(self, catalogue: &Catalogue) -> Name {
        match self {
            Self::Kernel(id) => catalogue.demangled_name(id),
            Self::Direction(direction) => direction.to_string().into(),
            Self::Memset => "memset".into(),
            Self::Device(agent) => {
                agent.map_or_else(|| "unknown".into(), |id| catalogue.agent_name(id).into())
            }
            Self::Function(id) => catalogue.operation_name(id),
        }
    }
}
