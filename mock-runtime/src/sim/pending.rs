//! A view of the work that has not ended, for saying why it does not.

use super::{Dependency, Lane, Need, Order, SignalValues, Simulator, Task};

/// Work that has been submitted and has not ended.
pub(crate) struct Pending<'a, J> {
    pub(crate) lane: Lane,
    pub(crate) job: &'a J,
    pub(crate) order: Order,
    pub(crate) stage: Stage,
}

impl<'a, J> Pending<'a, J> {
    fn new(task: &'a Task<J>, stage: Stage) -> Self {
        Self { lane: task.lane, job: &task.work.job, order: task.work.order, stage }
    }
}

pub(crate) enum Stage {
    /// It has not left its lane.
    Queued,
    /// It waits for these dependencies, which have not been met.
    Gated(Vec<Dependency>, Need),
    Started,
}

impl<J, S: SignalValues> Simulator<J, S> {
    /// The work that has been launched, oldest first, and then each lane's queued work in its order.
    pub(crate) fn pending(&self) -> impl Iterator<Item = Pending<'_, J>> {
        let mut launched =
            Vec::from_iter(self.tasks.iter().filter_map(|(_, task)| Some((task.run()?, task))));
        launched.sort_by_key(|(run, _)| run.serial);
        let launched = launched.into_iter().map(|(run, task)| {
            let unmet = run.gate.and_then(|gate| self.gates.unmet(gate));
            Pending::new(
                task,
                unmet.map_or(Stage::Started, |(dependencies, need)| Stage::Gated(dependencies, need)),
            )
        });
        let queued = self.lanes.values().flat_map(|state| state.queued(&self.tasks));
        launched.chain(queued.map(|task| Pending::new(task, Stage::Queued)))
    }

    /// What a watch still waits for, unless it has ended.
    pub(crate) fn unmet(&self, watch: super::GateId) -> Option<(Vec<Dependency>, Need)> {
        self.gates.unmet(watch)
    }
}
