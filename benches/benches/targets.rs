//! The times behind each row of `ratios`, with what it is held against. They need a real ROCr.

mod sampling;

use hsalab_benches::rig::{Rig, Run, Setting, Workload};
use hsalab_benches::targets::{self, Cores, Method, Target, Tracing};
use hsalab_benches::{CALLS, DISPATCHES, Fallible, SHARED_ROUNDS, programs};
use sampling::Sampler;

fn main() -> Fallible<()> {
    let mut sampler = Sampler::from_arguments();
    let rig = match Rig::new() {
        Ok(rig) => rig,
        Err(error) => {
            eprintln!("These rows need a real ROCr, and were not run: {error}");
            targets::all().into_iter().for_each(|Target { name, what, .. }| eprintln!("  {name}: {what}"));
            eprintln!(
                "`benches/ratios` installs one. The benches `overhead` and `simulator` run on the mock alone."
            );
            return Ok(());
        }
    };
    programs::command()?;
    eprintln!("The real runtime is {}.", rig.runtime());
    targets::all().into_iter().for_each(|target| bench(&mut sampler, &rig, target));
    Ok(())
}

fn bench(sampler: &mut Sampler, rig: &Rig, &Target { name, method, .. }: &Target) {
    if let Method::Kernel(kernel) = method {
        if let Err(error) = kernel.program() {
            return eprintln!("{name} needs HIP, and was not run: {error}");
        }
        for (side, label) in ["mock", "host"].into_iter().enumerate() {
            sampler.bench(name, label, 1, |count| (0..count).map(|_| Ok(rig.race(kernel, &[])?[side])).sum());
        }
    }
    for run in timed_runs(method) {
        let batch = match run.0 {
            Workload::Calls { .. } | Workload::MixedCalls => CALLS,
            Workload::Many | Workload::Varied | Workload::Crowded { .. } => DISPATCHES,
            Workload::Token { .. } | Workload::Waiters { .. } | Workload::BusyQueues { .. } => SHARED_ROUNDS,
            Workload::Basic => 1,
        };
        sampler.bench(name, &label(run), batch, |count| rig.time(run, count * batch));
    }
}

/// Criterion measures time alone, so a count is shown by the time that it stands for, unless another row has that.
fn timed_runs(method: Method) -> Vec<Run> {
    let calls = |setting| Run(Workload::Calls { threads: 1 }, setting);
    match method {
        Method::Time(subject, base) => vec![subject, base],
        Method::Microseconds(run) => vec![run],
        Method::Instructions(setting @ Setting::Idle(_)) => vec![calls(setting), calls(Setting::Floor)],
        Method::ExtraInstructions(setting) => vec![calls(setting), calls(Setting::Untraced)],
        Method::DispatchInstructions(run) => vec![run, Run(run.0, Setting::Untraced)],
        Method::Tracing(Tracing::Calls(Rig::USUAL_RELEASE, cores @ (Cores::Spare | Cores::Busy))) => {
            let calls = Workload::Calls { threads: if cores == Cores::Busy { 2 } else { 1 } };
            vec![Run(calls, Setting::Traced(&[])), Run(calls, Setting::Floor)]
        }
        _ => Vec::new(),
    }
}

fn label(Run(workload, setting): Run) -> String {
    match (workload, setting) {
        (Workload::Crowded { queues, signals }, _) => format!("{queues}-queues-{signals}-signals"),
        (Workload::Token { threads } | Workload::Waiters { threads }, _) => format!("{threads}-threads"),
        (Workload::BusyQueues { queues }, _) => format!("{queues}-queues"),
        (_, Setting::Untraced) => "untraced".to_owned(),
        (_, Setting::Floor) => "floor".to_owned(),
        (_, Setting::Profiled) => "sdk".to_owned(),
        (_, Setting::Idle(mode)) => mode.to_owned(),
        (_, Setting::Traced(_) | Setting::TracedMock) => "traced".to_owned(),
        (_, Setting::Mock(_)) => "mock".to_owned(),
    }
}
