//! The text of a diagnosis, which follows each waiting thread's signal to the work that holds it.

use hsalab_abi::sys::hsa_signal_t;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stuck_work::{Hold, Stuck};
use super::{BlockedThread, Blocker, Deadlock, NO_HEADLINE};
use crate::events::{Comparison, Dependency, Need, SignalId};
use crate::host_memory::HostMemory;

/// How many of the packets and copies that share a signal, or that nobody waits for, are followed.
const MOST_FOLLOWED: usize = 4;
/// How many links of one chain are followed. Each takes stack.
const LONGEST_CHAIN: usize = 2000;
/// How many lines are kept at each end of a long explanation.
const KEPT_LINES: usize = 12;

impl<M: HostMemory> Deadlock<'_, M> {
    pub(crate) fn has_work(&self) -> bool {
        !self.stuck_work().is_empty()
    }

    /// The diagnosis, whose lines after the first are indented.
    pub(crate) fn diagnose(&self, threads: &[BlockedThread]) -> String {
        let stuck = self.stuck_work();
        let mut chain = Chain::new(self, &stuck);
        let mut headline = None;
        let mut lines = Vec::new();
        for BlockedThread { name: who, blocker } in threads {
            match blocker {
                Blocker::Wait(watch) => {
                    let Some((unmet, need)) = self.events.unmet(*watch) else { continue };
                    let signals = chain.names(unmet.iter().map(|dependency| dependency.signal));
                    headline
                        .get_or_insert_with(|| format!("{who} waits for {signals}, and nothing can go on"));
                    lines.push(format!("  {who} {}", chain.waits(&unmet, need)));
                    unmet.iter().for_each(|dependency| chain.follow_signal(dependency.signal));
                }
                Blocker::TimedWaits(signals) => {
                    lines.push(format!(
                        "  {who} repeats timed waits for {}",
                        chain.names(signals.iter().copied())
                    ));
                    signals.iter().for_each(|&signal| chain.follow_signal(signal));
                }
                Blocker::Poll(handle) => match self.signals.find(hsa_signal_t { handle: *handle }) {
                    Some(signal) => {
                        let value = self.signals.memory.value(signal);
                        lines.push(format!("  {who} polls {} (it is {value})", chain.name(signal)));
                        chain.follow_signal(signal);
                    }
                    None => lines.push(format!("  {who} polls an index of a queue")),
                },
                Blocker::Other(what) => lines.push(format!("  {who} {what}")),
            }
            lines.extend(chain.take_lines());
        }
        chain.follow_the_rest();
        if !chain.lines.is_empty() {
            lines.push("  other work is stuck too".to_owned());
            lines.extend(chain.take_lines());
        }
        format!("deadlock: {}\n{}", headline.as_deref().unwrap_or(NO_HEADLINE), lines.join("\n"))
    }
}

/// A walk from signals to the work that would change them, and on to the signals that hold that work.
struct Chain<'a, M: HostMemory> {
    deadlock: &'a Deadlock<'a, M>,
    stuck: &'a [Stuck],
    changers: FxHashMap<SignalId, Vec<usize>>,
    followers: FxHashSet<usize>,
    /// The work that leads to the present point. Meeting any of it again closes a cycle.
    path: Vec<usize>,
    explained: FxHashSet<usize>,
    dead_ends: FxHashSet<SignalId>,
    lines: Vec<String>,
}

impl<'a, M: HostMemory> Chain<'a, M> {
    fn new(deadlock: &'a Deadlock<'a, M>, stuck: &'a [Stuck]) -> Self {
        let mut changers = FxHashMap::<_, Vec<_>>::default();
        for (position, work) in stuck.iter().enumerate() {
            work.changes.iter().for_each(|&signal| changers.entry(signal).or_default().push(position));
        }
        // A tool's work that only follows the program's, to pass on or to note its end, explains nothing.
        let is_programs = |work: &usize| !stuck[*work].is_tools;
        let follows = |work: &Stuck| match &work.hold {
            Hold::Signals(unmet, _) if work.is_tools => {
                unmet.iter().all(|it| changers.get(&it.signal).is_some_and(|all| all.iter().any(is_programs)))
            }
            _ => false,
        };
        let followers = FxHashSet::from_iter((0..stuck.len()).filter(|&work| follows(&stuck[work])));
        for all in changers.values_mut().filter(|all| all.iter().any(is_programs)) {
            all.retain(is_programs);
        }
        let (path, explained, dead_ends, lines) = Default::default();
        Self { deadlock, stuck, changers, followers, path, explained, dead_ends, lines }
    }

    fn follow_signal(&mut self, signal: SignalId) {
        let name = self.name(signal);
        let Some(changers) = self.changers.get(&signal).cloned() else {
            if self.dead_ends.insert(signal) {
                self.lines.push(self.dead_end(signal, &name));
            }
            return;
        };
        for &work in changers.iter().take(MOST_FOLLOWED) {
            self.lines.push(format!("{name} is to be changed by {}", self.stuck[work].name));
            self.follow_work(work);
        }
        if changers.len() > MOST_FOLLOWED {
            self.lines.push(format!("{name} is to be changed by {} more", changers.len() - MOST_FOLLOWED));
        }
    }

    fn follow_work(&mut self, work: usize) {
        let Stuck { name, hold, .. } = &self.stuck[work];
        if self.path.contains(&work) {
            return self.lines.push(format!("that is a cycle: {name} waits for itself"));
        }
        if self.path.len() == LONGEST_CHAIN {
            return self.lines.push("the chain goes on".to_owned());
        }
        if !self.explained.insert(work) {
            return;
        }
        self.path.push(work);
        match hold {
            Hold::Signals(unmet, need) => {
                self.lines.push(format!("{name} {}", self.waits(unmet, *need)));
                unmet.iter().for_each(|dependency| self.follow_signal(dependency.signal));
            }
            Hold::Behind(holder) => {
                self.lines.push(format!("{name} is behind {}", self.stuck[*holder].name));
                self.follow_work(*holder);
            }
            Hold::Because(reason) => self.lines.push(format!("{name} {reason}")),
        }
        self.path.pop();
    }

    /// A handler may stand between a thread and the work that it really waits for, and no chain leads there.
    fn follow_the_rest(&mut self) {
        let heads = (0..self.stuck.len()).filter(|&work| !matches!(self.stuck[work].hold, Hold::Behind(_)));
        let heads = heads.filter(|work| !self.followers.contains(work));
        let unexplained = Vec::from_iter(heads.filter(|work| !self.explained.contains(work)));
        unexplained.iter().take(MOST_FOLLOWED).for_each(|&work| self.follow_work(work));
        match unexplained.iter().filter(|work| !self.explained.contains(work)).count() {
            0 => {}
            more => self.lines.push(format!("and {more} more")),
        }
    }

    /// Why no pending work would change a signal.
    fn dead_end(&self, signal: SignalId, name: &str) -> String {
        let history = &self.deadlock.signals[signal].history;
        match history.given_to {
            None => format!("no packet or copy was given {name}, so only the host could change it"),
            Some(work) if history.has_completed => {
                format!("{name} was last given to {work}, which has completed")
            }
            Some(work) => format!("{name} was given to {work}, which {}", self.deadlock.fate(work)),
        }
    }

    fn waits(&self, unmet: &[Dependency], need: Need) -> String {
        let clause = |&Dependency { signal, condition }: &Dependency| {
            let masked =
                if condition.mask == -1 { String::new() } else { format!(" & {:#x}", condition.mask) };
            let test = match condition.comparison {
                Comparison::Equal => format!("is {}", condition.value),
                Comparison::NotEqual => format!("is not {}", condition.value),
                Comparison::Less => format!("is below {}", condition.value),
                Comparison::AtLeast => format!("is at least {}", condition.value),
                Comparison::Never => "meets a condition that HSA does not define".to_owned(),
            };
            format!(
                "{}{masked} {test} (it is {})",
                self.name(signal),
                self.deadlock.signals.memory.value(signal) & condition.mask
            )
        };
        let conjunction = if need == Need::All { " and " } else { " or " };
        format!("waits until {}", Vec::from_iter(unmet.iter().map(clause)).join(conjunction))
    }

    fn names(&self, signals: impl Iterator<Item = SignalId>) -> String {
        Vec::from_iter(signals.map(|signal| self.name(signal))).join(", ")
    }

    fn name(&self, id: SignalId) -> String {
        let (signals, signal) = (self.deadlock.signals, &self.deadlock.signals[id]);
        match (signal.history.ordinal, signal.doorbell_of) {
            (Some(ordinal), _) => format!("signal {ordinal}"),
            (None, Some(queue)) => format!("the doorbell of queue {queue}"),
            (None, None) if signals.find(signals.memory.signal_handle(id)).is_none() => {
                "a destroyed signal".to_owned()
            }
            (None, None) => "a tool's signal".to_owned(),
        }
    }

    /// The lines since the last call. A long chain loses its middle, since its cause is at its end.
    fn take_lines(&mut self) -> impl Iterator<Item = String> + use<M> {
        let mut lines = std::mem::take(&mut self.lines);
        if lines.len() > 3 * KEPT_LINES {
            let middle = KEPT_LINES..lines.len() - KEPT_LINES;
            let note = format!("({} lines left out)", middle.len());
            lines.splice(middle, [note]);
        }
        lines.into_iter().map(|line| format!("    {line}"))
    }
}
