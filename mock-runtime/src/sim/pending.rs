//! A view of the work that has not ended, for saying why it does not.

use super::{Dependency, Lane, Need, Order, SignalValues, Simulator};

/// Work that has been submitted and has not ended.
pub(crate) struct Pending<'a, J> {
    pub(crate) lane: Lane,
    pub(crate) job: &'a J,
    pub(crate) order: Order,
    pub(crate) stage: Stage,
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
        let launched = self.running.values().map(|running| {
            let unmet = running.gate.and_then(|gate| self.gates.unmet(gate));
            let stage = unmet.map_or(Stage::Started, |(dependencies, need)| Stage::Gated(dependencies, need));
            Pending { lane: running.lane, job: &running.job, order: running.order, stage }
        });
        let queued = self.lanes.iter().flat_map(|(&lane, state)| {
            state.queued().map(move |work| Pending {
                lane,
                job: &work.job,
                order: work.order,
                stage: Stage::Queued,
            })
        });
        launched.chain(queued)
    }

    /// What a watch still waits for, unless it has ended.
    pub(crate) fn unmet(&self, watch: super::GateId) -> Option<(Vec<Dependency>, Need)> {
        self.gates.unmet(watch)
    }
}
