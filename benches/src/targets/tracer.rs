//! The targets for tracing to a file, and for reading it.

use std::process::{Command, Stdio};

use super::{Effort, Method, TRACED, TRACED_DISPATCHES, Target, median_of, nanoseconds};
use crate::rig::{Rig, Run, Setting, Workload};
use crate::synthetic::{self, Shape};
use crate::table::{Limit, Reading};
use crate::{Fallible, process, programs};

/// The newest release that runs over the stand-in, and that of HIP 7.
const NEWEST: &str = "7.2.4";
const OLDER: &str = Rig::USUAL_RELEASE;

/// How one of these targets is measured.
#[derive(Clone, Copy)]
pub enum Tracing {
    /// A traced call over the floor's on this release, in wall time or in that of all threads, whichever is worse.
    Calls(&'static str, Cores),
    /// The same on the newest release with a core to spare, for calls that do not repeat the one before.
    MixedCalls,
    /// The launching thread's time for a traced kernel over an untraced one, in this mode of `launches`.
    Launches(&'static str),
    /// The time from a kernel's end until the program sees its signal, traced over untraced.
    RoundTrip,
    /// The processor microseconds that this command takes for each record, on the worse of two kinds of trace.
    Reading(&'static str),
}

/// Who calls, and where.
#[derive(Clone, Copy, PartialEq)]
pub enum Cores {
    /// One thread, with a core to spare.
    Spare,
    /// Two threads on two cores.
    Busy,
    /// One thread, pinned to one core.
    Pinned,
}

const fn calls(name: &'static str, what: &'static str, release: &'static str, cores: Cores) -> Target {
    Target { name, what, limit: Limit::Times(1.3), method: Method::Tracing(Tracing::Calls(release, cores)) }
}

pub(super) const ROWS: &[Target] = &[
    calls("1-time", "`hsalab trace`: a call, over the floor's, on ROCr 7.2.4", NEWEST, Cores::Spare),
    calls("1-threads", "The same with two threads on two cores", NEWEST, Cores::Busy),
    calls("1-pinned", "The same with one thread, pinned to one core", NEWEST, Cores::Pinned),
    calls("1-time-6.3", "One thread on ROCr 6.3.3", OLDER, Cores::Spare),
    calls("1-threads-6.3", "Two threads on ROCr 6.3.3", OLDER, Cores::Busy),
    calls("1-pinned-6.3", "One pinned thread on ROCr 6.3.3", OLDER, Cores::Pinned),
    Target {
        name: "1-mixed",
        what: "One thread on ROCr 7.2.4 that calls two functions in turn",
        limit: Limit::Times(1.3),
        method: Method::Tracing(Tracing::MixedCalls),
    },
    Target {
        name: "1-bytes",
        what: "`hsalab trace`: bytes on disk for a call",
        limit: Limit::AtMost(12.0),
        method: Method::Bytes,
    },
    Target {
        name: "3-instructions",
        what: "The tracer's instructions for a dispatch, on all threads",
        limit: Limit::AtMost(1500.0),
        method: Method::DispatchInstructions(TRACED_DISPATCHES),
    },
    Target {
        name: "3-varied",
        what: "The same when eight kernels take turns",
        limit: Limit::AtMost(1500.0),
        method: Method::DispatchInstructions(Run(Workload::Varied, TRACED_DISPATCHES.1)),
    },
    Target {
        name: "3-allocations",
        what: "The tracer's allocations for a dispatch, on all threads",
        limit: Limit::AtMost(0.0),
        method: Method::DispatchAllocations,
    },
    Target {
        name: "3-launch",
        what: "A traced HIP 7.2 launch over an untraced one, on the calling thread",
        limit: Limit::Times(1.15),
        method: Method::Tracing(Tracing::Launches("stream")),
    },
    Target {
        name: "3-graph",
        what: "The same for a kernel of a graph",
        limit: Limit::Times(1.15),
        method: Method::Tracing(Tracing::Launches("graph")),
    },
    Target {
        name: "3-round-trip",
        what: "From a kernel's end until the program sees its signal, traced over untraced",
        limit: Limit::Times(1.1),
        method: Method::Tracing(Tracing::RoundTrip),
    },
    Target {
        name: "7-check",
        what: "`check`: processor microseconds for a record",
        limit: Limit::AtMost(1.0),
        method: Method::Tracing(Tracing::Reading("check")),
    },
    Target {
        name: "7-perfetto",
        what: "`export -f perfetto`: the same",
        limit: Limit::AtMost(1.0),
        method: Method::Tracing(Tracing::Reading("export -f perfetto")),
    },
];

impl Tracing {
    pub(super) fn measure(self, rig: &Rig, effort: Effort) -> Fallible<Reading> {
        let against_untraced = |time: &dyn Fn(Setting) -> Fallible<f64>| {
            median_of(effort.rounds, || Ok([time(TRACED)?, time(Setting::Untraced)?]))
        };
        match self {
            Self::Calls(release, cores) => {
                let threads = if cores == Cores::Busy { 2 } else { 1 };
                compare_calls(&rig.on(release), Workload::Calls { threads }, cores, effort)
            }
            Self::MixedCalls => compare_calls(&rig.on(NEWEST), Workload::MixedCalls, Cores::Spare, effort),
            Self::Launches(mode) => {
                let rig = rig.on(NEWEST);
                against_untraced(&|setting| rig.time_launches(setting, mode, 16_384 / effort.shrink))
            }
            Self::RoundTrip => {
                let rig = rig.on(NEWEST);
                against_untraced(&|setting| rig.time_round_trip(setting))
            }
            Self::Reading(words) => read(words, effort),
        }
    }
}

fn compare_calls(rig: &Rig, workload: Workload, cores: Cores, effort: Effort) -> Fallible<Reading> {
    let pinning = if cores == Cores::Pinned { process::pinning()? } else { Vec::new() };
    let times = |setting| -> Fallible<[f64; 2]> {
        let finished = rig.sample(Run(workload, setting), effort.timed(workload), &pinning)?.finished;
        let ([wall], [processor]) =
            (finished.numbers_after("ns_per_call")?, finished.numbers_after("processor_ns_per_call")?);
        Ok([wall, processor])
    };
    let round = |_| Ok([times(TRACED)?, times(Setting::Floor)?]);
    let rounds = (0..effort.rounds).map(round).collect::<Fallible<Vec<_>>>()?;
    let by_clock = |clock: usize| {
        let mut rounds = rounds.iter().map(|sides| Ok(sides.map(|times| times[clock])));
        median_of(effort.rounds, || rounds.next().expect("there are that many"))
    };
    Ok(Reading::worst([("wall", by_clock(0)?), ("processor", by_clock(1)?)]))
}

fn read(words: &str, effort: Effort) -> Fallible<Reading> {
    let (records, hsalab) = (2_000_000 / effort.shrink, programs::command()?);
    let of = |shape| -> Fallible<Reading> {
        let trace = tempfile::tempdir()?;
        synthetic::write(trace.path(), shape, records)?;
        let round = |_| {
            let mut command = Command::new(&hsalab);
            let finished =
                process::measure_into(command.args(words.split(' ')).arg(trace.path()), Stdio::null())?;
            Ok(nanoseconds(finished.processor_time) / records as f64 / 1e3)
        };
        let mut times = (0..effort.rounds.min(3)).map(round).collect::<Fallible<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        Ok(Reading::new(times[times.len() / 2], ""))
    };
    Ok(Reading::worst([
        ("calls, kernels and copies", of(Shape::Mixed)?),
        ("kernels alone", of(Shape::Kernels)?),
    ]))
}
