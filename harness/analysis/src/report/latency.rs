//! How long after the call that launched it each kernel began.

use std::collections::BTreeMap;

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{Catalogue, Domain, Record};
use hsalab_formats::{Error, Name, OperationId};

use super::SORT_BUDGET;

/// The percentiles that are given: 0 is the minimum, and 100 the maximum.
const PERCENTS: [u64; 5] = [0, 50, 90, 99, 100];

/// The launch latencies of one function's kernels.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Latency {
    pub(super) measured: u64,
    /// Kernels that are timed before their call, as happens when two clocks disagree.
    pub(super) early: u64,
    /// In nanoseconds, for each of [`PERCENTS`], by nearest rank.
    pub(super) percentiles: [Option<u64>; 5],
}

const CALL: u64 = 0;
const KERNEL: u64 = 1;

/// Joins one process's kernels to their calls, which may be anywhere in its file.
pub(super) struct Launches {
    /// The call's id, [`CALL`] or [`KERNEL`], the start, and a call's operation, thread and parent.
    starts: Sorter<6>,
    has_kernels: bool,
}

#[derive(Clone, Copy)]
struct Caller {
    id: u64,
    start: u64,
    operation: OperationId,
}

impl Launches {
    pub(super) fn new() -> Self {
        Self { starts: Sorter::with_budget(SORT_BUDGET), has_kernels: false }
    }

    pub(super) fn observe(&mut self, record: &Record) -> Result<(), Error> {
        let key = match record {
            Record::Call(call) if call.span.flaw().is_none() => {
                let parent = call.parent.map_or(0, |parent| parent.0);
                [call.id.0, CALL, call.span.start.0, call.operation.0.into(), call.thread.0.into(), parent]
            }
            Record::Dispatch(dispatch) if dispatch.work.span.flaw().is_none() => {
                let Some(call) = dispatch.work.parent else { return Ok(()) };
                self.has_kernels = true;
                [call.0, KERNEL, dispatch.work.span.start.0, 0, 0, 0]
            }
            _ => return Ok(()),
        };
        self.starts.push(key, &())
    }

    pub(super) fn finish(self, catalogue: &Catalogue, latencies: &mut Latencies) -> Result<(), Error> {
        if !self.has_kernels {
            return Ok(());
        }
        // A thread's ids rise with time, so a doorbell comes soon after the HIP call that rang it.
        let (mut latest_hip, mut latest) = (BTreeMap::<u64, Caller>::new(), None);
        for entry in self.starts.finish()? {
            let ([id, role, start, operation, thread, parent], ()) = entry?;
            if role == CALL {
                let call = Caller { id, start, operation: OperationId(operation as u32) };
                if catalogue.operation(call.operation).is_some_and(|found| found.domain == Domain::Hip) {
                    latest_hip.insert(thread, call);
                }
                let enclosing = latest_hip.get(&thread).filter(|hip| hip.id == parent);
                latest = Some((id, enclosing.copied().unwrap_or(call)));
            } else if let Some((_, caller)) = latest.filter(|&(call, _)| call == id) {
                latencies.add(catalogue.operation_name(caller.operation), start.checked_sub(caller.start))?;
            }
        }
        Ok(())
    }
}

/// Every latency of every process, since percentiles cannot be merged.
pub(super) struct Latencies {
    /// Each function's place in `rows`.
    functions: BTreeMap<Name, usize>,
    rows: Vec<Latency>,
    /// A place in `rows`, and nanoseconds.
    values: Sorter<2>,
}

impl Latencies {
    pub(super) fn new() -> Self {
        Self { functions: BTreeMap::new(), rows: Vec::new(), values: Sorter::with_budget(SORT_BUDGET) }
    }

    fn add(&mut self, function: Name, nanos: Option<u64>) -> Result<(), Error> {
        let row = *self.functions.entry(function).or_insert(self.rows.len());
        self.rows.resize(self.functions.len(), Latency::default());
        let Some(nanos) = nanos else {
            self.rows[row].early += 1;
            return Ok(());
        };
        self.rows[row].measured += 1;
        self.values.push([row as u64, nanos], &())
    }

    pub(super) fn finish(mut self) -> Result<BTreeMap<Name, Latency>, Error> {
        let mut values = self.values.finish()?;
        for row in &mut self.rows {
            let ranks = PERCENTS.map(|percent| (row.measured * percent).div_ceil(100).max(1));
            for (rank, entry) in (1..=row.measured).zip(&mut values) {
                let ([_, nanos], ()) = entry?;
                for (percentile, _) in row.percentiles.iter_mut().zip(ranks).filter(|&(_, at)| at == rank) {
                    *percentile = Some(nanos);
                }
            }
        }
        Ok(self.functions.into_iter().map(|(name, row)| (name, self.rows[row])).collect())
    }
}
