//! The speed targets, and how each is measured.

mod kernels;
mod tracer;

use std::time::Duration;

pub use self::tracer::{Cores, Tracing};
use crate::callgrind::Counts;
use crate::programs::Race;
use crate::rig::{Rig, Run, Setting, Workload};
use crate::table::{Limit, Reading};
use crate::{Fallible, SHARED_ROUNDS};

/// One row of the table.
pub struct Target {
    /// What filters match. It starts with the number of its group.
    pub name: &'static str,
    /// What is measured, in words.
    pub what: &'static str,
    /// What it may come to.
    pub limit: Limit,
    /// How it is measured.
    pub method: Method,
}

/// How a target is measured.
#[derive(Clone, Copy)]
pub enum Method {
    /// The first's time for each call, dispatch or run, over the second's.
    Time(Run, Run),
    /// The time for each repetition of a run, in microseconds.
    Microseconds(Run),
    /// The time of a kernel, over that of the same work on the host.
    Kernel(Race),
    /// The time of a kernel, over that with these options of `hsalab run`.
    SpeedUp(Race, &'static [&'static str]),
    /// The time of all of `speed` with these options of `hsalab run`, over that with none.
    Speed(&'static [&'static str]),
    /// The calling thread's instructions for each call, with the program's loop and the runtime's function.
    Instructions(Setting),
    /// The same, less those of an untraced call.
    ExtraInstructions(Setting),
    /// One of the comparisons that only the tracer's rows make.
    Tracing(Tracing),
    /// The size of the trace, for each call.
    Bytes,
    /// The tracer's instructions for each dispatch, on every thread.
    DispatchInstructions(Run),
    /// The tracer's allocations for each dispatch, on every thread.
    DispatchAllocations,
    /// The peak resident memory of a run's largest process.
    Megabytes(Run),
}

const CALLS: Workload = Workload::Calls { threads: 1 };
const TRACED: Setting = Setting::Traced(&[]);
const SKIPPING: Setting = Setting::Mock(&["--kernels", "skip"]);
const FLOOR: Run = Run(CALLS, Setting::Floor);
const BASIC: Run = Run(Workload::Basic, Setting::Mock(&[]));
/// Dispatches, and nothing else, traced to a file.
const TRACED_DISPATCHES: Run = Run(Workload::Many, Setting::Traced(&["--kernel-trace"]));

const fn crowded(queues: u64, signals: u64) -> Run {
    Run(Workload::Crowded { queues, signals }, SKIPPING)
}

/// "No dearer", with room for the noise between two runs.
const NO_DEARER: Limit = Limit::Times(1.1);

/// Every target, in the order of the table.
pub fn all() -> Vec<&'static Target> {
    let mut all = Vec::from_iter(ROWS.iter().chain(tracer::ROWS).chain(kernels::ROWS));
    all.sort_by_key(|target| target.name.split('-').next());
    all
}

const ROWS: &[Target] = &[
    Target {
        name: "2-callbacks",
        what: "Instructions for a call with callbacks that do nothing",
        limit: Limit::AtMost(130.0),
        method: Method::Instructions(Setting::Idle("started")),
    },
    Target {
        name: "2-sdk",
        what: "A buffered call through rocprofiler-sdk's interface, over one through the Rust API",
        limit: Limit::Times(1.3),
        method: Method::Time(Run(CALLS, Setting::Profiled), Run(CALLS, Setting::Idle("buffered"))),
    },
    Target {
        name: "2-stopped",
        what: "Extra instructions for a call that is configured but stopped",
        limit: Limit::AtMost(15.0),
        method: Method::ExtraInstructions(Setting::Idle("stopped")),
    },
    Target {
        name: "2-unswapped",
        what: "Extra instructions for a call whose slot is not swapped",
        limit: Limit::AtMost(0.0),
        method: Method::ExtraInstructions(Setting::Idle("elsewhere")),
    },
    Target {
        name: "4-load",
        what: "The mock: a signal load, over the real ROCr's",
        limit: Limit::Times(10.0),
        method: Method::Time(Run(CALLS, Setting::Mock(&[])), Run(CALLS, Setting::Untraced)),
    },
    Target {
        name: "4-dispatch",
        what: "The mock: a dispatch with `--kernels skip`, over the floor's call",
        limit: Limit::Times(30.0),
        method: Method::Time(Run(Workload::Many, SKIPPING), FLOOR),
    },
    Target {
        name: "4-queues",
        what: "The mock: a dispatch on 1,000 queues in turn, over one on 4",
        limit: NO_DEARER,
        // Four bursts are pending at a time, so both sides have as much work overlap.
        method: Method::Time(crowded(1000, 1), crowded(4, 1)),
    },
    Target {
        name: "4-signals",
        what: "The mock: a dispatch among 100,000 live signals, over one among few",
        limit: NO_DEARER,
        method: Method::Time(crowded(1, 100_000), crowded(1, 1)),
    },
    Target {
        name: "4-basic",
        what: "`hsalab run -- workloads basic`, over the program on the real ROCr",
        limit: Limit::Times(1.0),
        method: Method::Time(BASIC, Run(Workload::Basic, Setting::Untraced)),
    },
    Target {
        name: "4-memory",
        what: "`hsalab run -- workloads basic`: peak resident MB",
        limit: Limit::AtMost(30.0),
        method: Method::Megabytes(BASIC),
    },
    Target {
        name: "6-hand-over",
        what: "The mock: processor microseconds for a hand-over among 4 threads",
        limit: Limit::AtMost(20.0),
        method: Method::Microseconds(Run(Workload::Token { threads: 4 }, Setting::Mock(&[]))),
    },
    Target {
        name: "6-hand-over-256",
        what: "The same among 256 threads",
        limit: Limit::AtMost(20.0),
        method: Method::Microseconds(Run(Workload::Token { threads: 256 }, Setting::Mock(&[]))),
    },
    Target {
        name: "6-waiters",
        what: "`hsalab trace --mock`: processor time for a dispatch with 128 waiting threads, over that with 2",
        limit: Limit::Times(3.0),
        method: Method::Time(
            Run(Workload::Waiters { threads: 128 }, Setting::TracedMock),
            Run(Workload::Waiters { threads: 2 }, Setting::TracedMock),
        ),
    },
    Target {
        name: "6-queues",
        what: "The same with 8,000 busy queues, over that with 250",
        limit: Limit::Times(3.0),
        method: Method::Time(
            Run(Workload::BusyQueues { queues: 8000 }, Setting::TracedMock),
            Run(Workload::BusyQueues { queues: 250 }, Setting::TracedMock),
        ),
    },
];

/// How long to measure for.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How often each side of a ratio runs. The sides take turns.
    pub rounds: usize,
    /// What the usual numbers of calls and dispatches are divided by.
    shrink: u64,
}

impl Effort {
    /// For figures worth quoting.
    pub const FULL: Self = Self { rounds: 15, shrink: 1 };
    /// For seeing that everything runs.
    pub const QUICK: Self = Self { rounds: 1, shrink: 32 };

    fn timed(self, workload: Workload) -> u64 {
        match workload {
            Workload::Calls { .. } | Workload::MixedCalls => 4_000_000 / self.shrink,
            Workload::Many | Workload::Varied | Workload::Crowded { .. } => 1_024_000 / self.shrink,
            Workload::Token { .. } | Workload::Waiters { .. } | Workload::BusyQueues { .. } => SHARED_ROUNDS,
            Workload::Basic => 5,
        }
    }

    fn counted(self, workload: Workload) -> u64 {
        if let Workload::Calls { .. } = workload { 400_000 / self.shrink } else { 8192 / self.shrink }
    }
}

impl Method {
    /// Takes the measurement.
    pub fn measure(self, rig: &Rig, effort: Effort) -> Fallible<Reading> {
        let each = |run, pick: fn(Counts) -> u64| slope(rig, run, effort, pick);
        let per_call = |setting| each(Run(CALLS, setting), |counts| counts.instructions);
        match self {
            Self::Time(subject, base) => median_of(effort.rounds, || {
                let [subject, base] = [subject, base].map(|run| {
                    let count = effort.timed(run.0);
                    rig.time(run, count).map(|time| nanoseconds(time) / count as f64)
                });
                Ok([subject?, base?])
            }),
            Self::Microseconds(run) => {
                let count = effort.timed(run.0);
                let round = |_| Ok(nanoseconds(rig.time(run, count)?) / count as f64 / 1e3);
                let mut times = (0..effort.rounds).map(round).collect::<Fallible<Vec<_>>>()?;
                times.sort_by(f64::total_cmp);
                let (least, most) = (times[0], times[times.len() - 1]);
                Ok(Reading::new(times[times.len() / 2], format!("rounds from {least:.2} to {most:.2}")))
            }
            Self::Kernel(race) => median_of(effort.rounds, || Ok(rig.race(race, &[])?.map(nanoseconds))),
            Self::SpeedUp(race, options) => median_of(effort.rounds, || {
                Ok([rig.race(race, &[])?[0], rig.race(race, options)?[0]].map(nanoseconds))
            }),
            Self::Speed(options) => median_of(effort.rounds, || {
                Ok([rig.time_speed(options)?, rig.time_speed(&[])?].map(nanoseconds))
            }),
            Self::Instructions(setting) => {
                let (untraced, floor) = (per_call(Setting::Untraced)?, per_call(Setting::Floor)?);
                Ok(Reading::new(per_call(setting)?, format!("untraced {untraced:.0}, the floor {floor:.0}")))
            }
            Self::ExtraInstructions(setting) => {
                let (total, untraced) = (per_call(setting)?, per_call(Setting::Untraced)?);
                Ok(Reading::new(total - untraced, format!("{total:.0} against {untraced:.0}")))
            }
            Self::Bytes => {
                let calls = effort.timed(CALLS);
                let bytes = rig.sample(Run(CALLS, TRACED), calls, &[])?.bytes;
                Ok(Reading::new(bytes as f64 / calls as f64, format!("{bytes} bytes for {calls} calls")))
            }
            Self::Tracing(method) => method.measure(rig, effort),
            Self::DispatchInstructions(run) => Ok(Reading::new(each(run, |it| it.in_tracer)?, "")),
            Self::DispatchAllocations => {
                Ok(Reading::new(each(TRACED_DISPATCHES, |it| it.tracers_allocations)?, ""))
            }
            Self::Megabytes(run) => Ok(Reading::new(rig.sample(run, 1, &[])?.finished.peak_megabytes, "")),
        }
    }
}

fn nanoseconds(time: Duration) -> f64 {
    time.as_nanos() as f64
}

/// What one more call or dispatch adds. The difference between two runs leaves out the start and the end.
fn slope(rig: &Rig, run: Run, effort: Effort, pick: fn(Counts) -> u64) -> Fallible<f64> {
    let count = effort.counted(run.0);
    let (few, many) = (pick(rig.count(run, count)?), pick(rig.count(run, 3 * count)?));
    Ok((many as f64 - few as f64) / (2 * count) as f64)
}

/// The round with the median ratio of its two times, in nanoseconds. A shared machine's speed changes from second to
/// second, so only times that were taken together are compared.
fn median_of(rounds: usize, mut round: impl FnMut() -> Fallible<[f64; 2]>) -> Fallible<Reading> {
    let mut rounds = (0..rounds).map(|_| round()).collect::<Fallible<Vec<_>>>()?;
    let ratio = |[subject, base]: [f64; 2]| subject / base;
    rounds.sort_by(|a, b| ratio(*a).total_cmp(&ratio(*b)));
    let ([subject, base], [least, most]) =
        (rounds[rounds.len() / 2], [rounds[0], rounds[rounds.len() - 1]].map(ratio));
    let show = |time: f64| if time < 1e5 { format!("{time:.1} ns") } else { format!("{:.1} ms", time / 1e6) };
    Ok(Reading::new(
        subject / base,
        format!("{} against {}; rounds from {least:.2}x to {most:.2}x", show(subject), show(base)),
    ))
}

/// The targets whose names start with one of the filters, or all if there is none.
pub fn select(filters: &[String]) -> Fallible<Vec<&'static Target>> {
    if let Some(filter) = filters.iter().find(|&filter| !all().iter().any(|it| it.name.starts_with(filter))) {
        let names = Vec::from_iter(all().iter().map(|target| target.name)).join(", ");
        return Err(format!("no row starts with {filter:?}; the rows are {names}").into());
    }
    let is_chosen =
        |it: &&Target| filters.is_empty() || filters.iter().any(|filter| it.name.starts_with(filter));
    Ok(all().into_iter().filter(is_chosen).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_is_the_median_rounds() {
        let mut rounds = [[90.0, 20.0], [30.0, 50.0], [40.0, 25.0]].into_iter();
        let reading = median_of(3, || Ok(rounds.next().unwrap())).unwrap();
        assert_eq!(reading, Reading::new(1.6, "40.0 ns against 25.0 ns; rounds from 0.60x to 4.50x"));
    }

    #[test]
    fn filters_pick_rows_and_one_that_picks_none_is_refused() {
        let chosen = select(&["4-b".into(), "2".into()]).unwrap();
        assert_eq!(
            Vec::from_iter(chosen.iter().map(|it| it.name)),
            ["2-callbacks", "2-sdk", "2-stopped", "2-unswapped", "4-basic"]
        );
        assert_eq!(select(&[]).unwrap().len(), all().len());
        assert!(select(&["3".into(), "9".into()]).is_err());
    }
}
