//! Peak memory and processor time of the commands that read a trace, at two sizes.
//!
//! It builds `hsalab`, unless `HSALAB_BENCH_COMMAND` names one, and fails if a command passes 300 MB or
//! takes over twice as long per record on the larger trace.

use std::error::Error;
use std::mem::MaybeUninit;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use hsalab_formats::trace::*;
use hsalab_formats::{AgentId, CorrelationId, Header, KernelId, Nanos, OperationId, QueueId, Span, ThreadId};

type Fallible<T> = Result<T, Box<dyn Error>>;

const SIZES: [u64; 2] = [1_000_000, 10_000_000];
const MAX_MEGABYTES: f64 = 300.0;
const MAX_SLOWDOWN: f64 = 2.0;
const COMMANDS: [&str; 6] =
    ["report", "check", "export -f chrome", "export -f perfetto", "export -f atp", "export -f csv -o tables"];

const KERNELS: u64 = 100;
const QUEUES: u64 = 4;
const CPU: AgentId = AgentId(1);
const GPU: AgentId = AgentId(2);
const LAUNCH: OperationId = OperationId(1);
const COPY: OperationId = OperationId(2);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// Half calls, and of the work that they submit four kernels to each copy.
    Mixed,
    Kernels,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

fn main() -> Fallible<()> {
    let hsalab = env::var_os("HSALAB_BENCH_COMMAND").map_or_else(build, |path| Ok(path::absolute(path)?))?;
    println!("| Records | Command | 1 million | 10 million | Time per record |\n|---|---|---|---|---|");
    let mut is_within_bounds = true;
    for shape in [Shape::Mixed, Shape::Kernels] {
        let scratch = [tempfile::tempdir()?, tempfile::tempdir()?];
        scratch.iter().zip(SIZES).try_for_each(|(folder, size)| generate(folder.path(), shape, size))?;
        for words in COMMANDS {
            let [small, large] = scratch.each_ref().map(|folder| measure(&hsalab, words, folder.path()));
            let (small, large) = (small?, large?);
            let slowdown = (large.seconds / SIZES[1] as f64) / (small.seconds / SIZES[0] as f64);
            let cell = |cost: Cost| format!("{:.1} s, {:.0} MB", cost.seconds, cost.megabytes);
            println!("| {shape:?} | `{words}` | {} | {} | {slowdown:.2}x |", cell(small), cell(large));
            is_within_bounds &= large.megabytes < MAX_MEGABYTES && slowdown < MAX_SLOWDOWN;
        }
    }
    if is_within_bounds { Ok(()) } else { Err("a command is out of bounds".into()) }
}

fn build() -> Fallible<PathBuf> {
    let cargo = env::var_os("CARGO").ok_or("run this with `cargo bench`")?;
    if !Command::new(cargo).args(["build", "--release", "-p", "hsalab"]).status()?.success() {
        return Err("the command did not build".into());
    }
    Ok(env::current_exe()?.ancestors().nth(2).ok_or("no profile folder")?.join("hsalab"))
}

/// Runs a command on the trace in `folder`, with its output thrown away.
fn measure(hsalab: &Path, words: &str, folder: &Path) -> Fallible<Cost> {
    let mut command = Command::new(hsalab);
    let child =
        command.args(words.split(' ')).arg("trace").current_dir(folder).stdout(Stdio::null()).spawn()?;
    let (mut status, mut usage) = (0, MaybeUninit::<libc::rusage>::uninit());
    // SAFETY: both pointers are valid, and a call that succeeds fills `usage`.
    let usage = unsafe {
        if libc::wait4(child.id() as libc::pid_t, &mut status, 0, usage.as_mut_ptr()) < 0 {
            return Err(io::Error::last_os_error().into());
        }
        usage.assume_init()
    };
    if status != 0 {
        return Err(format!("`hsalab {words}` failed").into());
    }
    let seconds = [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    Ok(Cost { seconds: seconds.iter().sum(), megabytes: usage.ru_maxrss as f64 * 1024.0 / 1e6 })
}

/// Writes a trace of one process, with about `records` records.
fn generate(folder: &Path, shape: Shape, records: u64) -> Fallible<()> {
    let mut writer =
        Writer::create_for(&folder.join("trace"), &Header::default().host("node".into()).pid(7))?;
    definitions(shape).try_for_each(|record| writer.write(&record))?;
    let steps = if shape == Shape::Mixed { records / 2 } else { records };
    for step in 0..steps {
        let (call, work) = submission(shape, step);
        writer.write_calls((shape == Shape::Mixed).then_some(call))?;
        writer.write(&work)?;
    }
    writer.write(&End::default().time(Nanos(5000 * (steps + 10))).reason(EndReason::Exit).into())?;
    Ok(writer.finish()?)
}

fn definitions(shape: Shape) -> impl Iterator<Item = Record> {
    let operation = |id, name: &str| Operation::default().id(id).name(name.into()).domain(Domain::Hip).into();
    let operations = if shape == Shape::Mixed { vec![LAUNCH, COPY] } else { Vec::new() };
    let fixed = [
        Agent::default().id(CPU).kind(AgentKind::Cpu).into(),
        Agent::default().id(GPU).kind(AgentKind::Gpu).name("gfx90a".into()).into(),
        operation(LAUNCH, "hipLaunchKernel"),
        operation(COPY, "hipMemcpyAsync"),
        Enablement::default()
            .operations(operations)
            .activities(vec![Activity::Dispatch, Activity::Copy])
            .into(),
    ];
    let queue = |id| Queue::default().id(QueueId(id)).agent(GPU).size(1024).into();
    let kernel =
        |id| Kernel::default().id(KernelId(id)).name(format!("void gemm<{id}>(float*)").into()).into();
    fixed.into_iter().chain((0..QUEUES).map(queue)).chain((0..KERNELS).map(kernel))
}

/// A call and its work. Latencies and durations vary, and work on different queues overlaps.
fn submission(shape: Shape, step: u64) -> (Call, Record) {
    let (time, noise) = (5000 * (step + 1), step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52);
    let call =
        Call::default().id(CorrelationId(2 * step + 1)).thread(ThreadId(7)).span(Span::new(time, time + 900));
    let work = Work::default().id(CorrelationId(2 * step + 2)).parent(Some(call.id)).thread(call.thread);
    let work = work.span(Span::new(time + 2000 + noise, time + 7000 + 2 * noise));
    if shape == Shape::Mixed && step % 5 == 4 {
        let copy = Copy::default().work(work).direction(Direction::HostToDevice).bytes(1 << 16);
        return (call.operation(COPY), copy.source(CPU).destination(GPU).into());
    }
    let ordinal = if shape == Shape::Mixed { step - step / 5 } else { step };
    let packet = Packet::default().agent(GPU).queue(QueueId(ordinal % QUEUES)).index(ordinal / QUEUES);
    let dispatch = Dispatch::default().work(work).packet(packet).kernel(KernelId(noise % KERNELS));
    (call.operation(LAUNCH), dispatch.grid([4096, 1, 1]).workgroup([256, 1, 1]).into())
}
