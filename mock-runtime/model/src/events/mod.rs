//! The discrete-event simulator that orders the devices' work in virtual time.
//!
//! [`Work`] goes into a [`Channel`], waits for the work ahead of it and for its signals, and comes out of
//! [`Simulator::step`] as an [`Outcome`]. The simulator does not know what the work is. Its owner applies the result to
//! memory and signals.

mod channel;
mod event_queue;
#[cfg(test)]
mod legality;
mod pending;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::VecDeque;

pub(crate) use channel::{Channel, Order, Timing, Work};
use channel::{ChannelState, Progress, Run, Task};
use event_queue::EventQueue;
pub(crate) use pending::Stage;
use slab::Slab;
pub use watch::{Comparison, Condition, Dependency, Need, Observed, SignalId, SignalValues, WatchId};
use watch::{Met, Watches};

use crate::id_map::IdMap;
use crate::time::Nanos;

/// What an event did.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Outcome<J> {
    /// A channel is done with the slots before this [`Work::slot`].
    Freed { channel: Channel, slot: u64 },
    /// The time given to [`Simulator::set_alarm`] has come.
    Alarm,
    /// Work is complete.
    Finished { job: J, times: Times },
}

/// When a piece of work happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Times {
    /// It left its channel and began to wait for its dependencies.
    pub launched: Nanos,
    /// Its dependencies were met.
    pub started: Nanos,
    pub ended: Nanos,
}

/// Work that has been launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunId {
    /// Counts launches. Unlike the key, it is never used again.
    serial: u64,
    key: usize,
}

enum Event {
    Launch(Channel),
    Finish(RunId),
    Free(Channel, u64),
    Alarm,
}

enum Owner {
    Work(RunId),
    Host,
}

/// The clock, and all work in flight. `J` is what the caller wants back when a piece of work ends.
pub(crate) struct Simulator<J, S> {
    signals: S,
    upcoming: EventQueue<Event>,
    /// By [`Channel::id`].
    channels: IdMap<ChannelState>,
    tasks: Slab<Task<J>>,
    launches: u64,
    /// How long a queue keeps a slot after its work has ended. Without it, a slot is free at launch.
    slot_delay: Option<Nanos>,
    watches: Watches<Owner>,
    woken: VecDeque<(WatchId, Observed)>,
}

impl<J, S: SignalValues> Simulator<J, S> {
    pub(crate) fn new(start: Nanos, signals: S) -> Self {
        Self {
            signals,
            upcoming: EventQueue::new(start),
            channels: IdMap::default(),
            tasks: Slab::new(),
            launches: 0,
            slot_delay: None,
            watches: Watches::default(),
            woken: VecDeque::new(),
        }
    }

    /// With a delay, queues keep each slot for that long after its work, and all earlier work, has ended.
    pub(crate) fn with_slot_delay(self, slot_delay: Option<Nanos>) -> Self {
        Self { slot_delay, ..self }
    }

    pub(crate) fn now(&self) -> Nanos {
        self.upcoming.now()
    }

    /// When the next event is due. With none, only the host can make anything happen.
    pub(crate) fn next_event(&self) -> Option<Nanos> {
        self.upcoming.next()
    }

    /// Moves the clock towards `time`, but never past an event.
    pub(crate) fn idle_until(&mut self, time: Nanos) {
        self.upcoming.idle_until(time);
    }

    /// Puts work at the back of a channel. Nothing happens to it until the next [`step`](Self::step).
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn submit(&mut self, channel: Channel, work: Work<J>) {
        let progress = Progress::Queued { visible: self.now() + work.timing.latency, next: None };
        let key = self.tasks.insert(Task { channel, work, progress });
        let state = self.channels.get_or_insert_with(channel.id(), ChannelState::default);
        state.push(key, &mut self.tasks);
        plan_launch(channel, state, &self.tasks, &mut self.upcoming);
    }

    /// Asks for an [`Outcome::Alarm`].
    pub(crate) fn set_alarm(&mut self, time: Nanos) {
        self.upcoming.schedule(time, Event::Alarm);
    }

    /// Abandons the work of a channel that will not be used again.
    pub(crate) fn close(&mut self, channel: Channel) {
        if self.channels.remove(channel.id()).is_none_or(|state| state.is_empty()) {
            return;
        }
        let closed = || self.tasks.iter().filter(|(_, task)| task.channel == channel);
        closed().filter_map(|(_, task)| task.run()?.watch).for_each(|watch| self.watches.remove(watch));
        self.tasks.retain(|_, task| task.channel != channel);
    }

    /// Jumps to the next event and runs it. An event of abandoned work has no effect.
    #[inline]
    pub(crate) fn step(&mut self) -> Option<Outcome<J>> {
        match self.upcoming.pop()? {
            Event::Launch(channel) => self.launch(channel),
            Event::Finish(id) => self.finish(id),
            Event::Free(channel, slot) => Some(Outcome::Freed { channel, slot }),
            Event::Alarm => Some(Outcome::Alarm),
        }
    }

    /// The work that the next event would end.
    pub(crate) fn next_to_end(&self) -> Option<(RunId, &J)> {
        let &Event::Finish(id) = self.upcoming.peek()? else { return None };
        Some((id, &running(&self.tasks, id)?.work.job))
    }

    /// Takes the place of a step. The work that is [next to end](Self::next_to_end) goes on instead, until
    /// [`end_at`](Self::end_at).
    pub(crate) fn prolong(&mut self) {
        debug_assert!(self.next_to_end().is_some());
        self.upcoming.pop();
    }

    /// Has prolonged work end, after the other events of that time or of the present, whichever is later.
    pub(crate) fn end_at(&mut self, run: RunId, time: Nanos) {
        self.upcoming.schedule(time.max(self.now()), Event::Finish(run));
    }

    /// Watches signals for the host. Once they have met their conditions, the watch ends and
    /// [`take_woken`](Self::take_woken) reports it.
    pub(crate) fn watch(&mut self, dependencies: Vec<Dependency>, need: Need) -> WatchId {
        let id = self.watches.add(Owner::Host, dependencies, need, &self.signals);
        self.pass_met_watches();
        id
    }

    pub(crate) fn unwatch(&mut self, id: WatchId) {
        self.watches.remove(id);
    }

    /// The watches and the work that wait for a signal.
    pub(crate) fn watches_on(&self, signal: SignalId) -> Vec<WatchId> {
        self.watches.on(signal).to_vec()
    }

    pub(crate) fn has_woken(&self) -> bool {
        !self.woken.is_empty()
    }

    /// The oldest watch that has been satisfied.
    pub(crate) fn take_woken(&mut self) -> Option<(WatchId, Observed)> {
        self.woken.pop_front()
    }

    /// Lets whatever waits for a signal see its new value.
    pub(crate) fn signal_changed(&mut self, signal: SignalId) {
        self.watches.look_at(signal, &self.signals);
        self.pass_met_watches();
    }

    /// Looks again at every awaited signal, since a program can write to their memory with no call.
    pub(crate) fn reread_signals(&mut self) {
        self.watches.look_at_all(&self.signals);
        self.pass_met_watches();
    }

    #[inline]
    fn launch(&mut self, channel: Channel) -> Option<Outcome<J>> {
        let key = self.channels.get_mut(channel.id())?.launch(&self.tasks)?;
        let (id, now) = (RunId { serial: self.launches, key }, self.now());
        self.launches += 1;
        let Task { work, progress, .. } = &mut self.tasks[key];
        let watch = (!work.dependencies.is_empty() || work.need == Need::Any).then(|| {
            self.watches.add(
                Owner::Work(id),
                std::mem::take(&mut work.dependencies),
                work.need,
                &self.signals,
            )
        });
        *progress = Progress::Launched(Run { serial: id.serial, launched: now, started: now, watch });
        let slot = work.slot;
        match watch {
            Some(_) => self.pass_met_watches(),
            None => self.upcoming.schedule(now + work.timing.duration, Event::Finish(id)),
        }
        let state = self.channels.get_mut(channel.id())?;
        plan_launch(channel, state, &self.tasks, &mut self.upcoming);
        if self.slot_delay.is_some() && matches!(channel, Channel::Queue(_)) {
            state.keep_slot(id, slot);
            return None;
        }
        Some(Outcome::Freed { channel, slot })
    }

    #[inline]
    fn finish(&mut self, id: RunId) -> Option<Outcome<J>> {
        let task = running(&self.tasks, id)?;
        let (channel, &Run { launched, started, .. }, ended) = (task.channel, task.run()?, self.now());
        let state = self.channels.get_mut(channel.id())?;
        state.finish(task.work.order);
        if let Some(delay) = self.slot_delay
            && let Some(slot) = state.release_slots(|run| run == id || running(&self.tasks, run).is_none())
        {
            self.upcoming.schedule(ended + delay, Event::Free(channel, slot));
        }
        plan_launch(channel, state, &self.tasks, &mut self.upcoming);
        // Only a queue's channel is ever closed.
        if !matches!(channel, Channel::Queue(_)) && state.is_empty() {
            self.channels.remove(channel.id());
        }
        let job = self.tasks.remove(id.key).work.job;
        Some(Outcome::Finished { job, times: Times { launched, started, ended } })
    }

    fn pass_met_watches(&mut self) {
        while let Some(Met { id, owner, seen }) = self.watches.take_met() {
            match owner {
                Owner::Host => self.woken.push_back((id, seen)),
                Owner::Work(run) => self.start(run),
            }
        }
    }

    /// Starts work whose signals have met their conditions.
    fn start(&mut self, id: RunId) {
        if let Some(Task { work, progress: Progress::Launched(run), .. }) = self.tasks.get_mut(id.key) {
            (run.watch, run.started) = (None, self.upcoming.now());
            self.upcoming.schedule(run.started + work.timing.duration, Event::Finish(id));
        }
    }
}

/// The task of a run, unless that has ended or was abandoned.
#[inline]
fn running<J>(tasks: &Slab<Task<J>>, id: RunId) -> Option<&Task<J>> {
    tasks.get(id.key).filter(|task| task.run().is_some_and(|run| run.serial == id.serial))
}

#[inline]
fn plan_launch<J>(
    channel: Channel,
    state: &mut ChannelState,
    tasks: &Slab<Task<J>>,
    upcoming: &mut EventQueue<Event>,
) {
    if let Some(time) = state.plan_launch(upcoming.now(), tasks) {
        upcoming.schedule(time, Event::Launch(channel));
    }
}
