//! The discrete-event model of the devices.
//!
//! It has no threads, no host clock and no raw memory, so the same inputs always give the same events.
//! [`Work`] goes into a [`Lane`], waits for its turn and its dependencies, and comes out of
//! [`Simulator::step`] as an [`Effect`]. What the work does to memory and signals is the caller's business.

#![forbid(unsafe_code)]

mod cost;
mod gate;
mod lane;
#[cfg(test)]
mod legality;
mod pending;
#[cfg(test)]
mod tests;
mod time;

use std::collections::VecDeque;

pub(crate) use cost::{Costs, Draw, Route, Timing, mix};
pub(crate) use gate::{Comparison, Condition, Dependency, GateId, Need, Seen, SignalId, SignalValues};
use gate::{Gates, Opened};
pub(crate) use lane::{Lane, Order, Work};
use lane::{LaneState, Progress, Run, Task};
pub(crate) use pending::Stage;
use slab::Slab;
use time::Agenda;
pub(crate) use time::Nanos;

use crate::id_map::IdMap;

/// What an event did.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Effect<J> {
    /// A lane is done with the slots up to this [`Work::slot`].
    Freed { lane: Lane, slot: u64 },
    /// The time given to [`Simulator::set_alarm`] has come.
    Alarm,
    /// Work is complete.
    Finished { job: J, times: Times },
}

/// When a piece of work happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Times {
    /// It left its lane and began to wait for its dependencies.
    pub(crate) launched: Nanos,
    /// Its dependencies were met.
    pub(crate) started: Nanos,
    pub(crate) ended: Nanos,
}

/// Work that has been launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunId {
    /// Counts launches. Unlike the key, it is never used again.
    serial: u64,
    key: usize,
}

enum Event {
    Launch(Lane),
    Finish(RunId),
    Free(Lane, u64),
    Alarm,
}

enum Owner {
    Work(RunId),
    Host,
}

/// The clock, and all work in flight. `J` is what the caller wants back when a piece of work ends.
pub(crate) struct Simulator<J, S> {
    signals: S,
    agenda: Agenda<Event>,
    /// By [`Lane::id`].
    lanes: IdMap<LaneState>,
    tasks: Slab<Task<J>>,
    launches: u64,
    /// How long a queue keeps a slot after its work has ended. Without it, a slot is free at launch.
    slot_delay: Option<Nanos>,
    gates: Gates<Owner>,
    woken: VecDeque<(GateId, Seen)>,
}

impl<J, S: SignalValues> Simulator<J, S> {
    pub(crate) fn new(start: Nanos, signals: S) -> Self {
        Self {
            signals,
            agenda: Agenda::new(start),
            lanes: IdMap::default(),
            tasks: Slab::new(),
            launches: 0,
            slot_delay: None,
            gates: Gates::default(),
            woken: VecDeque::new(),
        }
    }

    /// With a delay, queues keep each slot for that long after its work, and all earlier work, has ended.
    pub(crate) fn with_slot_delay(self, slot_delay: Option<Nanos>) -> Self {
        Self { slot_delay, ..self }
    }

    pub(crate) fn now(&self) -> Nanos {
        self.agenda.now()
    }

    /// When the next event is due. With none, only the host can make anything happen.
    pub(crate) fn next_event(&self) -> Option<Nanos> {
        self.agenda.next()
    }

    /// Moves the clock towards `time`, but never past an event.
    pub(crate) fn idle_until(&mut self, time: Nanos) {
        self.agenda.idle_until(time);
    }

    /// Puts work at the back of a lane. Nothing happens to it until the next [`step`](Self::step).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn submit(&mut self, lane: Lane, work: Work<J>) {
        let progress = Progress::Queued { visible: self.now() + work.timing.latency, next: None };
        let key = self.tasks.insert(Task { lane, work, progress });
        let state = self.lanes.get_or_insert_with(lane.id(), LaneState::default);
        state.push(key, &mut self.tasks);
        plan_launch(lane, state, &self.tasks, &mut self.agenda);
    }

    /// Asks for an [`Effect::Alarm`].
    pub(crate) fn set_alarm(&mut self, time: Nanos) {
        self.agenda.schedule(time, Event::Alarm);
    }

    /// Abandons the work of a lane that will not be used again.
    pub(crate) fn close(&mut self, lane: Lane) {
        if self.lanes.remove(lane.id()).is_none_or(|state| state.is_empty()) {
            return;
        }
        let closed = || self.tasks.iter().filter(|(_, task)| task.lane == lane);
        closed().filter_map(|(_, task)| task.run()?.gate).for_each(|gate| self.gates.remove(gate));
        self.tasks.retain(|_, task| task.lane != lane);
    }

    /// Jumps to the next event and runs it. An event of abandoned work has no effect.
    #[inline]
    pub(crate) fn step(&mut self) -> Option<Effect<J>> {
        match self.agenda.pop()? {
            Event::Launch(lane) => self.launch(lane),
            Event::Finish(id) => self.finish(id),
            Event::Free(lane, slot) => Some(Effect::Freed { lane, slot }),
            Event::Alarm => Some(Effect::Alarm),
        }
    }

    /// The work that the next event would end.
    pub(crate) fn next_to_end(&self) -> Option<(RunId, &J)> {
        let &Event::Finish(id) = self.agenda.peek()? else { return None };
        Some((id, &running(&self.tasks, id)?.work.job))
    }

    /// Takes the place of a step. The work that is [next to end](Self::next_to_end) goes on instead, until
    /// [`end_now`](Self::end_now).
    pub(crate) fn prolong(&mut self) {
        debug_assert!(self.next_to_end().is_some());
        self.agenda.pop();
    }

    /// Has prolonged work end, after the other events of the present time.
    pub(crate) fn end_now(&mut self, run: RunId) {
        self.agenda.schedule(self.now(), Event::Finish(run));
    }

    /// Watches signals for the host. Once they have met their conditions, the watch ends and
    /// [`take_woken`](Self::take_woken) reports it.
    pub(crate) fn watch(&mut self, dependencies: Vec<Dependency>, need: Need) -> GateId {
        let id = self.gates.add(Owner::Host, dependencies, need, &self.signals);
        self.pass_open_gates();
        id
    }

    pub(crate) fn unwatch(&mut self, id: GateId) {
        self.gates.remove(id);
    }

    /// The watches and the work that wait for a signal.
    pub(crate) fn gates_on(&self, signal: SignalId) -> Vec<GateId> {
        self.gates.on(signal).to_vec()
    }

    pub(crate) fn has_woken(&self) -> bool {
        !self.woken.is_empty()
    }

    /// The oldest watch that has been satisfied.
    pub(crate) fn take_woken(&mut self) -> Option<(GateId, Seen)> {
        self.woken.pop_front()
    }

    /// Lets whatever waits for a signal see its new value.
    pub(crate) fn signal_changed(&mut self, signal: SignalId) {
        self.gates.look_at(signal, &self.signals);
        self.pass_open_gates();
    }

    /// Looks again at every awaited signal, since a program can write to their memory with no call.
    pub(crate) fn reread_signals(&mut self) {
        self.gates.look_at_all(&self.signals);
        self.pass_open_gates();
    }

    #[inline]
    fn launch(&mut self, lane: Lane) -> Option<Effect<J>> {
        let key = self.lanes.get_mut(lane.id())?.launch(&self.tasks)?;
        let (id, now) = (RunId { serial: self.launches, key }, self.now());
        self.launches += 1;
        let Task { work, progress, .. } = &mut self.tasks[key];
        let gate = (!work.dependencies.is_empty() || work.need == Need::Any).then(|| {
            self.gates.add(Owner::Work(id), std::mem::take(&mut work.dependencies), work.need, &self.signals)
        });
        *progress = Progress::Launched(Run { serial: id.serial, launched: now, started: now, gate });
        let slot = work.slot;
        match gate {
            Some(_) => self.pass_open_gates(),
            None => self.agenda.schedule(now + work.timing.duration, Event::Finish(id)),
        }
        let state = self.lanes.get_mut(lane.id())?;
        plan_launch(lane, state, &self.tasks, &mut self.agenda);
        if self.slot_delay.is_some() && matches!(lane, Lane::Queue(_)) {
            state.keep_slot(id, slot);
            return None;
        }
        Some(Effect::Freed { lane, slot })
    }

    #[inline]
    fn finish(&mut self, id: RunId) -> Option<Effect<J>> {
        let task = running(&self.tasks, id)?;
        let (lane, &Run { launched, started, .. }, ended) = (task.lane, task.run()?, self.now());
        let state = self.lanes.get_mut(lane.id())?;
        state.finish(task.work.order);
        if let Some(delay) = self.slot_delay
            && let Some(slot) = state.release_slots(|run| run == id || running(&self.tasks, run).is_none())
        {
            self.agenda.schedule(ended + delay, Event::Free(lane, slot));
        }
        plan_launch(lane, state, &self.tasks, &mut self.agenda);
        // Only a queue's lane is ever closed.
        if !matches!(lane, Lane::Queue(_)) && state.is_empty() {
            self.lanes.remove(lane.id());
        }
        let job = self.tasks.remove(id.key).work.job;
        Some(Effect::Finished { job, times: Times { launched, started, ended } })
    }

    fn pass_open_gates(&mut self) {
        while let Some(Opened { id, owner, seen }) = self.gates.take_opened() {
            match owner {
                Owner::Host => self.woken.push_back((id, seen)),
                Owner::Work(run) => self.start(run),
            }
        }
    }

    /// Starts work whose gate has opened.
    fn start(&mut self, id: RunId) {
        if let Some(Task { work, progress: Progress::Launched(run), .. }) = self.tasks.get_mut(id.key) {
            (run.gate, run.started) = (None, self.agenda.now());
            self.agenda.schedule(run.started + work.timing.duration, Event::Finish(id));
        }
    }
}

/// The task of a run, unless that has ended or was abandoned.
#[inline]
fn running<J>(tasks: &Slab<Task<J>>, id: RunId) -> Option<&Task<J>> {
    tasks.get(id.key).filter(|task| task.run().is_some_and(|run| run.serial == id.serial))
}

#[inline]
fn plan_launch<J>(lane: Lane, state: &mut LaneState, tasks: &Slab<Task<J>>, agenda: &mut Agenda<Event>) {
    if let Some(time) = state.plan_launch(agenda.now(), tasks) {
        agenda.schedule(time, Event::Launch(lane));
    }
}
