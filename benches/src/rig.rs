//! Runs `workloads` and `speed` as a user would, and makes sure that each run was what it is called.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use hsalab_formats::Folder;
use hsalab_formats::trace::{Reader, Record};

use crate::Fallible;
use crate::callgrind::{self, Counts};
use crate::process::{self, Finished};
use crate::programs::{self, MOCK_TARGET, Race};
use crate::rocr::Rocr;

/// What a program does a number of times.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    /// Each thread calls `hsa_signal_load_relaxed`. The program times the calls.
    Calls {
        /// How many threads do so at once.
        threads: u64,
    },
    /// The same on one thread, with `hsa_signal_load_scacquire` for every other call.
    MixedCalls,
    /// Dispatches on one queue. The whole process is timed.
    Many,
    /// The same with eight kernels that take turns.
    Varied,
    /// Dispatches on queues that take turns. The program times the dispatches.
    Crowded {
        /// How many take turns.
        queues: u64,
        /// How many are alive meanwhile.
        signals: u64,
    },
    /// Hand-overs in a ring of threads that pass a token. The program takes its processor time, as in the next two.
    Token {
        /// How many are in the ring.
        threads: u64,
    },
    /// Threads dispatch on their own queues, and wait for each dispatch.
    Waiters {
        /// How many share the dispatches.
        threads: u64,
    },
    /// Rounds of a dispatch on each queue, and then a wait for each.
    BusyQueues {
        /// How many have work at once.
        queues: u64,
    },
    /// A short program, timed from the command's start to its end.
    Basic,
}

/// Where it runs, and who watches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    /// On the real ROCr alone.
    Untraced,
    /// On the real ROCr, under the floor.
    Floor,
    /// On the real ROCr, under the tool whose callbacks do nothing, with this as its `IDLE_TOOL`.
    Idle(&'static str),
    /// On the real ROCr, under a tool on our rocprofiler-sdk that buffers calls and adds up their times.
    Profiled,
    /// On the real ROCr, under `hsalab trace` with these options.
    Traced(&'static [&'static str]),
    /// Under `hsalab run` with these options.
    Mock(&'static [&'static str]),
    /// Under `hsalab trace --mock --kernels skip`.
    TracedMock,
}

/// A way to run `workloads`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run(pub Workload, pub Setting);

/// One process's figures.
pub(crate) struct Sample {
    pub(crate) finished: Finished,
    /// The size of its trace, if it wrote one.
    pub(crate) bytes: u64,
}

/// A real ROCr, and the programs that were built for it.
pub struct Rig {
    rocr: Rocr,
    workloads: PathBuf,
}

impl Rig {
    /// The release that runs over the stand-in, unless a row names another.
    pub const USUAL_RELEASE: &str = crate::rocr::STAND_IN_RELEASE;

    /// Fails on a machine that has no real ROCr.
    pub fn new() -> Fallible<Self> {
        let rocr = Rocr::find()?;
        Ok(Self { workloads: programs::workloads([&rocr.target, MOCK_TARGET])?, rocr })
    }

    /// The same on another release over the stand-in.
    pub(crate) fn on(&self, release: &str) -> Self {
        Self { rocr: self.rocr.of_release(release), workloads: self.workloads.clone() }
    }

    /// Which real ROCr it is.
    pub fn runtime(&self) -> &str {
        &self.rocr.description
    }

    /// The time that `count` calls of each thread, dispatches or runs take.
    pub fn time(&self, run: Run, count: u64) -> Fallible<Duration> {
        let reported = |label| {
            let [each] = self.sample(run, count, &[])?.finished.numbers_after(label)?;
            Ok(Duration::from_secs_f64(each * count as f64 / 1e9))
        };
        match run.0 {
            Workload::Calls { .. } | Workload::MixedCalls => reported("ns_per_call"),
            Workload::Crowded { .. } => reported("ns_per_dispatch"),
            Workload::Token { .. } | Workload::Waiters { .. } | Workload::BusyQueues { .. } => {
                reported("processor_ns_each")
            }
            Workload::Many | Workload::Varied => Ok(self.sample(run, count, &[])?.finished.wall_time),
            Workload::Basic => (0..count).map(|_| Ok(self.sample(run, 1, &[])?.finished.wall_time)).sum(),
        }
    }

    /// The times of a kernel on the mock, with these options, and of the same work on the host.
    pub fn race(&self, race: Race, options: &[&str]) -> Fallible<[Duration; 2]> {
        let mut command = clean(&programs::command()?);
        command.env("OPENBLAS_NUM_THREADS", "1");
        let finished = process::measure(
            command.arg("run").args(options).arg("--").arg(race.program()?).arg(race.case()),
        )?;
        let [device, host, _] = finished.numbers_after(race.case())?;
        Ok([device, host].map(|milliseconds| Duration::from_secs_f64(milliseconds / 1e3)))
    }

    /// The time that all of `speed` takes on the mock, with these options.
    pub fn time_speed(&self, options: &[&str]) -> Fallible<Duration> {
        let mut command = clean(&programs::command()?);
        Ok(process::measure(command.arg("run").args(options).arg("--").arg(programs::speed()?))?.wall_time)
    }

    /// The nanoseconds that a kernel costs the thread that launches it, in one of the modes of `launches`.
    pub(crate) fn time_launches(&self, setting: Setting, mode: &str, count: u64) -> Fallible<f64> {
        let program = programs::launches(self.rocr.is_installed.then_some(&self.rocr.target))?;
        let words = [program.into(), mode.into(), count.to_string().into()];
        Ok(self
            .run(Run(Workload::Many, setting), count, &words)?
            .finished
            .numbers_after::<1>("ns_per_kernel")?[0])
    }

    /// The median nanoseconds from a kernel's end until `pressure` sees its signal.
    pub(crate) fn time_round_trip(&self, setting: Setting) -> Fallible<f64> {
        const DISPATCHES: u64 = 2000;
        let words = [programs::pressure()?.into(), "round-trip".into()];
        Ok(self
            .run(Run(Workload::Many, setting), DISPATCHES, &words)?
            .finished
            .numbers_after::<1>("median_us")?[0]
            * 1e3)
    }

    /// Runs under callgrind. Of [`Workload::Calls`], only the calling threads' loops are counted.
    pub(crate) fn count(&self, run: Run, count: u64) -> Fallible<Counts> {
        process::output_of(Command::new("valgrind").arg("--version"))?;
        let profile = tempfile::NamedTempFile::new()?;
        let mut out = OsString::from("--callgrind-out-file=");
        out.push(profile.path());
        let mut words = Vec::from_iter(["valgrind"].into_iter().chain(callgrind::FLAGS).map(OsString::from));
        words.extend(matches!(run.0, Workload::Calls { .. }).then(|| "--toggle-collect=make_calls".into()));
        words.push(out);
        self.sample(run, count, &words)?;
        Counts::parse(&String::from_utf8_lossy(&fs::read(profile.path())?))
    }

    /// Runs one process, with `wrapper` before the program's name.
    pub(crate) fn sample(&self, run: Run, count: u64, wrapper: &[OsString]) -> Fallible<Sample> {
        let mut words = [wrapper, &[self.workloads.clone().into()]].concat();
        words.extend(run.0.arguments(count).split(' ').map(OsString::from));
        self.run(run, count, &words)
    }

    /// Runs a program that leaves the records of `count` rounds of the workload.
    fn run(&self, Run(workload, setting): Run, count: u64, program: &[OsString]) -> Fallible<Sample> {
        let output = tempfile::tempdir_in(programs::folder()?)?;
        let words = [&self.rocr.launcher[..], &setting.launcher(output.path())?, program].concat();
        let mut command = clean(words[0].as_ref());
        command.args(&words[1..]);
        if !matches!(setting, Setting::Mock(_) | Setting::TracedMock) {
            command.envs(self.rocr.variables.iter().cloned());
        }
        let proof = setting.attach_tool(&mut command)?;
        let finished = process::measure(&mut command)?;
        if !finished.output.contains(proof) {
            return Err(format!("the tool did not attach: {}", finished.output.trim()).into());
        }
        let is_traced = matches!(setting, Setting::Traced(_) | Setting::TracedMock);
        let bytes = if is_traced { verify(output.path(), workload, count)? } else { 0 };
        Ok(Sample { finished, bytes })
    }
}

impl Workload {
    fn arguments(self, count: u64) -> String {
        match self {
            Self::Calls { threads } => format!("calls {count} {threads}"),
            Self::MixedCalls => format!("mixed-calls {count}"),
            Self::Many => format!("many {count}"),
            Self::Varied => format!("many {count} 8"),
            Self::Crowded { queues, signals } => format!("crowded {count} {queues} {signals}"),
            Self::Token { threads } => format!("token {count} {threads}"),
            Self::Waiters { threads } => format!("waiters {count} {threads}"),
            Self::BusyQueues { queues } => format!("busy-queues {count} {queues}"),
            Self::Basic => "basic".to_owned(),
        }
    }
}

impl Setting {
    /// The words before the program's.
    fn launcher(self, output: &Path) -> Fallible<Vec<OsString>> {
        let (subcommand, options): (&[&Path], _) = match self {
            Self::Traced(options) => (&["trace".as_ref(), "-o".as_ref(), output], options),
            Self::TracedMock => {
                (&["trace".as_ref(), "-o".as_ref(), output], &["--mock", "--kernels", "skip"])
            }
            Self::Mock(options) => (&["run".as_ref()], options),
            Self::Untraced | Self::Floor | Self::Idle(_) | Self::Profiled => return Ok(Vec::new()),
        };
        let words =
            subcommand.iter().map(OsString::from).chain(options.iter().chain(&["--"]).map(OsString::from));
        Ok([programs::command()?.into()].into_iter().chain(words).collect())
    }

    /// Names the tool, if there is one, and gives what it prints to show that it was at work.
    fn attach_tool(self, command: &mut Command) -> Fallible<&'static str> {
        let (tool, variable, proof) = match self {
            Self::Floor => (programs::floor()?, Some(("FLOOR_REPORT", "1")), "threads wrote records"),
            Self::Idle(mode) => (programs::idle_tool()?, Some(("IDLE_TOOL", mode)), "idle tool attached"),
            Self::Profiled => (programs::summing_profiler()?, None, "the profiler got"),
            Self::Untraced | Self::Traced(_) | Self::Mock(_) | Self::TracedMock => return Ok(""),
        };
        for (name, mut value) in hsalab::Launch::new().tool(tool).variables()? {
            // The stand-in is in the loader's lists too.
            if let Some((_, Some(rest))) = command.get_envs().find(|(known, _)| **known == *name) {
                value.extend([":".as_ref(), rest]);
            }
            command.env(name, value);
        }
        command.envs(variable);
        Ok(proof)
    }
}

/// A command that none of the user's settings and tools reach.
fn clean(program: &Path) -> Command {
    let mut command = Command::new(program);
    let names = env::vars_os().map(|(name, _)| name);
    for name in
        names.filter(|name| name.as_encoded_bytes().starts_with(b"HSALAB_") || name == "HSA_TOOLS_LIB")
    {
        command.env_remove(name);
    }
    command
}

/// Makes sure that a trace has a record of each call or dispatch, and gives its size.
fn verify(output: &Path, workload: Workload, count: u64) -> Fallible<u64> {
    let (mut functions, mut loads, mut dispatches, mut bytes) = (Vec::new(), 0, 0, 0);
    for path in Folder::open(output)?.trace_files()? {
        bytes += fs::metadata(path)?.len();
        for record in Reader::open(path)? {
            match record? {
                Record::Operation(it) if it.name == "hsa_signal_load_relaxed" => functions.push(it.id),
                Record::Operation(it)
                    if it.name == "hsa_signal_load_scacquire" && workload == Workload::MixedCalls =>
                {
                    functions.push(it.id)
                }
                Record::Call(call) if functions.contains(&call.operation) => loads += 1,
                Record::Dispatch(_) => dispatches += 1,
                Record::Loss(loss) => return Err(format!("the trace has lost records: {loss:?}").into()),
                _ => {}
            }
        }
    }
    let (found, expected) = match workload {
        Workload::Calls { threads } => (loads, threads * count),
        Workload::MixedCalls => (loads, count),
        Workload::Many
        | Workload::Varied
        | Workload::Crowded { .. }
        | Workload::Waiters { .. }
        | Workload::BusyQueues { .. } => (dispatches, count),
        Workload::Token { .. } => (dispatches, 0),
        Workload::Basic => (dispatches, 3),
    };
    if found == expected {
        Ok(bytes)
    } else {
        Err(format!("the trace has {found} of {expected} records").into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::synthetic::{self, Shape};

    #[test]
    fn a_trace_that_lacks_a_record_gives_no_figure() {
        let output = tempfile::tempdir().unwrap();
        synthetic::write(output.path(), Shape::Kernels, 10).unwrap();
        assert!(verify(output.path(), Workload::Many, 10).unwrap() > 0);
        let failure = |workload| verify(output.path(), workload, 11).unwrap_err().to_string();
        assert_eq!(failure(Workload::Many), "the trace has 10 of 11 records");
        assert_eq!(failure(Workload::Calls { threads: 2 }), "the trace has 0 of 22 records");
    }
}
