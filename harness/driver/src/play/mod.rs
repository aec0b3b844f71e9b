//! Plays a valid scenario through the runtime's C ABI. This module and those below it are the boundary.

mod agents;
mod calls;
mod child;
mod code_object;
mod memory;
mod module;
mod resources;
mod ring;
mod signal;
mod work;

use std::thread;

use hsalab_os::time::host_now;

use self::resources::Resources;
use crate::failure::Failure;
use crate::report::{Actor, Fact, Observation};
use crate::runtime::{Runtime, checked};
use crate::scenario::{Ending, Scenario, Step, Steps};
use crate::{report_writer, resource_usage, tool};

pub(crate) fn play(scenario: &Scenario) -> Result<(), Failure> {
    scenario.validate()?;
    // Handlers may use the runtime until the process ends.
    let runtime = Box::leak(Box::new(Runtime::open()?));
    tool::prepare(&scenario.contexts, runtime);
    report_writer::note(|| Fact::Opened(runtime.file.clone()));
    (0..scenario.ending.rounds()).try_for_each(|_| play_round(runtime, scenario))
}

fn play_round(runtime: &'static Runtime, scenario: &Scenario) -> Result<(), Failure> {
    // SAFETY: the call takes no argument.
    unsafe { checked!(runtime, hsa_init()) }.map_err(|failure| match failure {
        Failure::Call { status, .. } => Failure::NoDriver { library: runtime.file.clone(), status },
        other => other,
    })?;
    // Work in flight uses the resources, so only `tear_down` may free any of it.
    let mut resources = std::mem::ManuallyDrop::new(Resources::set_up(runtime, scenario)?);
    for (index, step) in scenario.steps.iter().enumerate() {
        report_writer::note(|| Fact::Step(index + 1));
        match step {
            Step::ReloadKernels => resources.reload_kernels()?,
            _ => resources.take(step)?,
        }
    }
    report_writer::note(|| Fact::StepsTaken);
    if scenario.ending == Ending::Exit {
        return Ok(());
    }
    std::mem::ManuallyDrop::into_inner(resources).tear_down()?;
    // SAFETY: nothing of the runtime's is used again before the next `hsa_init`.
    unsafe { checked!(runtime, hsa_shut_down()) }
}

impl Resources<'_> {
    fn take_all(&self, steps: &Steps) -> Result<(), Failure> {
        steps.iter().try_for_each(|step| self.take(step))
    }

    fn take(&self, step: &Step) -> Result<(), Failure> {
        match *step {
            Step::Submit { queue, ref packets } => self.submit(queue, packets)?,
            Step::Copy { from, to, ref after, done } => self.copy(from, to, after, done)?,
            Step::Fill { buffer, pattern } => self.fill(buffer, pattern),
            Step::Verify { buffer, pattern } => self.verify(buffer, pattern)?,
            Step::Wait { signal, value } => {
                report_writer::observe(Observation::Value(signal, self.signals[signal.0].wait_until(value)?));
            }
            Step::Release { signal } => self.signals[signal.0].count_down()?,
            Step::Reset { signal, value } => self.signals[signal.0].store(value)?,
            Step::Handle { signal, done } => self.signals[signal.0].forward(signal, self.signals[done.0])?,
            Step::ReadDispatchTimes { queue, signal } => self.read_dispatch_times(queue, signal)?,
            Step::ReadCopyTimes { signal } => self.read_copy_times(signal)?,
            Step::Call { call, times } => (0..times).try_for_each(|_| self.call(call))?,
            Step::Control { context, control } => tool::control(context, control)?,
            Step::Label { context, id, ref steps } => tool::labelled(context, id, || self.take_all(steps))?,
            Step::Threads(ref threads) => self.fork_and_join(threads)?,
            Step::Repeat { times, ref steps } => (0..times).try_for_each(|_| self.take_all(steps))?,
            Step::UseNewQueue => self.use_new_queue()?,
            Step::Measure => {
                resource_usage::measure().map(|usage| report_writer::note(|| Fact::Measured(usage)))?
            }
            Step::Fork(ending) => child::fork(ending)?,
            Step::ReloadKernels => unreachable!("a valid scenario reloads only between its outermost steps"),
            Step::Timed(ref steps) => {
                // On the mock, `Instant` reads virtual time.
                let start = host_now();
                let elapsed = report_writer::muted(|| self.take_all(steps).map(|()| host_now() - start))?;
                report_writer::note(|| Fact::Elapsed(elapsed));
            }
        }
        Ok(())
    }

    fn fork_and_join(&self, threads: &[Steps]) -> Result<(), Failure> {
        thread::scope(|scope| {
            let start = |(index, steps)| {
                let body = move || report_writer::acting_as(Actor::Thread(index), || self.take_all(steps));
                thread::Builder::new().name(format!("scenario-{index}")).spawn_scoped(scope, body)
            };
            let started: Result<Vec<_>, _> = threads.iter().enumerate().map(start).collect();
            let mut started = started.map_err(Failure::Thread)?.into_iter();
            started.try_for_each(|thread| thread.join().unwrap_or(Err(Failure::Panicked)))
        })
    }
}
