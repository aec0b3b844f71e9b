//! The times behind each row of `ratios`, with what it is held against. They need a real ROCr.

mod sampling;

use hsalab_benches::rig::{Rig, Run, Setting, Workload};
use hsalab_benches::targets::{self, Method, Target};
use hsalab_benches::{CALLS, DISPATCHES, Fallible, programs};
use sampling::Sampler;

fn main() -> Fallible<()> {
    let mut sampler = Sampler::from_arguments();
    let rig = match Rig::new() {
        Ok(rig) => rig,
        Err(error) => {
            eprintln!("These rows need a real ROCr, and were not run: {error}");
            targets::ALL.iter().for_each(|Target { name, what, .. }| eprintln!("  {name}: {what}"));
            eprintln!(
                "`benches/ratios` installs one. The benches `overhead` and `simulator` run on the mock alone."
            );
            return Ok(());
        }
    };
    programs::command()?;
    eprintln!("The real runtime is {}.", rig.runtime());
    targets::ALL.iter().for_each(|target| bench(&mut sampler, &rig, target));
    Ok(())
}

fn bench(sampler: &mut Sampler, rig: &Rig, &Target { name, method, .. }: &Target) {
    if let Method::Kernel(kernel) = method {
        if let Err(error) = programs::speed() {
            return eprintln!("{name} needs HIP, and was not run: {error}");
        }
        for (side, label) in ["mock", "host"].into_iter().enumerate() {
            sampler.bench(name, label, 1, |count| (0..count).map(|_| Ok(rig.race(kernel)?[side])).sum());
        }
    }
    for run in timed_runs(method).into_iter().flatten() {
        let batch = match run.0 {
            Workload::Calls { .. } => CALLS,
            Workload::Many | Workload::Crowded { .. } => DISPATCHES,
            Workload::Basic => 1,
        };
        sampler.bench(name, &label(run), batch, |count| rig.time(run, count * batch));
    }
}

/// Criterion measures time alone, so a count is shown by the time that it stands for, unless another row has that.
fn timed_runs(method: Method) -> Option<[Run; 2]> {
    let calls = |setting| Run(Workload::Calls { threads: 1 }, setting);
    match method {
        Method::Time(subject, base) => Some([subject, base]),
        Method::Instructions(setting @ Setting::Idle(_)) => Some([setting, Setting::Floor].map(calls)),
        Method::ExtraInstructions(setting) => Some([setting, Setting::Untraced].map(calls)),
        Method::DispatchInstructions => {
            Some([targets::TRACED_DISPATCHES, Run(Workload::Many, Setting::Untraced)])
        }
        _ => None,
    }
}

fn label(Run(workload, setting): Run) -> String {
    match (workload, setting) {
        (Workload::Crowded { queues, signals }, _) => format!("{queues}-queues-{signals}-signals"),
        (_, Setting::Untraced) => "untraced".to_owned(),
        (_, Setting::Floor) => "floor".to_owned(),
        (_, Setting::Idle(mode)) => mode.to_owned(),
        (_, Setting::Traced(_)) => "traced".to_owned(),
        (_, Setting::Mock(_)) => "mock".to_owned(),
    }
}
