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

use std::collections::{BTreeMap, VecDeque};

pub(crate) use cost::{Costs, Draw, Route, Timing, mix};
pub(crate) use gate::{Comparison, Condition, Dependency, GateId, Need, Seen, SignalId, SignalValues};
use gate::{Gates, Opened};
use lane::LaneState;
pub(crate) use lane::{Lane, Order, Work};
pub(crate) use pending::Stage;
use time::Agenda;
pub(crate) use time::Nanos;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RunId(u64);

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

/// Work between its launch and its end.
struct Running<J> {
    lane: Lane,
    job: J,
    order: Order,
    duration: Nanos,
    launched: Nanos,
    /// Known once its gate has opened.
    started: Nanos,
    gate: Option<GateId>,
}

/// The clock, and all work in flight. `J` is what the caller wants back when a piece of work ends.
pub(crate) struct Simulator<J, S> {
    signals: S,
    agenda: Agenda<Event>,
    /// Only lanes with work in them, so that an idle queue costs nothing.
    lanes: BTreeMap<Lane, LaneState<J>>,
    running: BTreeMap<RunId, Running<J>>,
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
            lanes: BTreeMap::new(),
            running: BTreeMap::new(),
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
    pub(crate) fn submit(&mut self, lane: Lane, work: Work<J>) {
        let now = self.now();
        self.lanes.entry(lane).or_default().push(now, work);
        self.plan_launch(lane);
    }

    /// Asks for an [`Effect::Alarm`].
    pub(crate) fn set_alarm(&mut self, time: Nanos) {
        self.agenda.schedule(time, Event::Alarm);
    }

    /// Abandons the work of a lane that will not be used again.
    pub(crate) fn close(&mut self, lane: Lane) {
        self.lanes.remove(&lane);
        for (_, running) in self.running.extract_if(.., |_, running| running.lane == lane) {
            running.gate.into_iter().for_each(|gate| self.gates.remove(gate));
        }
    }

    /// Jumps to the next event and runs it. An event of abandoned work has no effect.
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
        Some((id, &self.running.get(&id)?.job))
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

    fn plan_launch(&mut self, lane: Lane) {
        let Some(state) = self.lanes.get_mut(&lane) else { return };
        if let Some(time) = state.plan_launch(self.agenda.now()) {
            self.agenda.schedule(time, Event::Launch(lane));
        } else if state.is_empty() {
            self.lanes.remove(&lane);
        }
    }

    fn launch(&mut self, lane: Lane) -> Option<Effect<J>> {
        let Work { job, slot, order, dependencies, need, timing } = self.lanes.get_mut(&lane)?.launch()?;
        let id = RunId(self.launches);
        self.launches += 1;
        let gate = self.gates.add(Owner::Work(id), dependencies, need, &self.signals);
        let (duration, now) = (timing.duration, self.now());
        let running = Running { lane, job, order, duration, launched: now, started: now, gate: Some(gate) };
        self.running.insert(id, running);
        self.pass_open_gates();
        self.plan_launch(lane);
        if self.slot_delay.is_some() && matches!(lane, Lane::Queue(_)) {
            self.lanes.get_mut(&lane)?.keep_slot(id, slot);
            return None;
        }
        Some(Effect::Freed { lane, slot })
    }

    fn finish(&mut self, id: RunId) -> Option<Effect<J>> {
        let Running { lane, job, order, launched, started, .. } = self.running.remove(&id)?;
        let ended = self.now();
        let state = self.lanes.get_mut(&lane)?;
        state.finish(order);
        if let Some((slot, delay)) =
            state.release_slots(|run| !self.running.contains_key(&run)).zip(self.slot_delay)
        {
            self.agenda.schedule(ended + delay, Event::Free(lane, slot));
        }
        self.plan_launch(lane);
        Some(Effect::Finished { job, times: Times { launched, started, ended } })
    }

    fn pass_open_gates(&mut self) {
        while let Some(Opened { id, owner, seen }) = self.gates.take_opened() {
            match owner {
                Owner::Host => self.woken.push_back((id, seen)),
                Owner::Work(run) => {
                    let Some(running) = self.running.get_mut(&run) else { continue };
                    (running.gate, running.started) = (None, self.agenda.now());
                    self.agenda.schedule(self.agenda.now() + running.duration, Event::Finish(run));
                }
            }
        }
    }
}
