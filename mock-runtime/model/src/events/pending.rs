//! A view of the work that has not ended, for saying why it does not.

use super::{Channel, Dependency, Need, Order, SignalValues, Simulator, Task};

/// Work that has been submitted and has not ended.
pub(crate) struct Pending<'a, J> {
    pub(crate) channel: Channel,
    pub(crate) job: &'a J,
    pub(crate) order: Order,
    pub(crate) stage: Stage,
}

impl<'a, J> Pending<'a, J> {
    fn new(task: &'a Task<J>, stage: Stage) -> Self {
        Self { channel: task.channel, job: &task.work.job, order: task.work.order, stage }
    }
}

pub(crate) enum Stage {
    /// It has not left its channel.
    Queued,
    /// It waits for these dependencies, which have not been met.
    Waiting(Vec<Dependency>, Need),
    Started,
}

impl<J, S: SignalValues> Simulator<J, S> {
    /// The work that has been launched, oldest first, and then each channel's queued work in its order.
    pub(crate) fn pending(&self) -> impl Iterator<Item = Pending<'_, J>> {
        let mut launched =
            Vec::from_iter(self.tasks.iter().filter_map(|(_, task)| Some((task.run()?, task))));
        launched.sort_by_key(|(run, _)| run.serial);
        let launched = launched.into_iter().map(|(run, task)| {
            let unmet = run.watch.and_then(|watch| self.watches.unmet(watch));
            Pending::new(
                task,
                unmet.map_or(Stage::Started, |(dependencies, need)| Stage::Waiting(dependencies, need)),
            )
        });
        let queued = self.channels.values().flat_map(|state| state.queued(&self.tasks));
        launched.chain(queued.map(|task| Pending::new(task, Stage::Queued)))
    }

    /// What a watch still waits for, unless it has ended.
    pub(crate) fn unmet(&self, watch: super::WatchId) -> Option<(Vec<Dependency>, Need)> {
        self.watches.unmet(watch)
    }
}
