//! Waiting for signals. A packet, copy, handler or thread that waits has a watch on them, until their conditions are met.

use std::collections::{BTreeMap, VecDeque};

use hsalab_abi::sys::hsa_signal_condition_t;
use rustc_hash::FxHashMap;

/// A signal's index. A destroyed signal's is given out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SignalId(pub u32);

/// Where signals' values are kept. The simulator only reads them.
pub trait SignalValues {
    fn value(&self, signal: SignalId) -> i64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtLeast,
    /// What a code that HSA does not define means.
    Never,
}

impl From<hsa_signal_condition_t> for Comparison {
    fn from(condition: hsa_signal_condition_t) -> Self {
        match condition {
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_EQ => Self::Equal,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_NE => Self::NotEqual,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT => Self::Less,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_GTE => Self::AtLeast,
            _ => Self::Never,
        }
    }
}

/// A test of a signal's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub comparison: Comparison,
    pub value: i64,
    /// The bits of the signal's value that count.
    pub mask: i64,
}

impl Condition {
    /// What barriers and copies wait for. A signal that has gone below zero does not meet it.
    pub const ZERO: Self = Self::new(Comparison::Equal, 0);

    pub const fn new(comparison: Comparison, value: i64) -> Self {
        Self { comparison, value, mask: -1 }
    }

    pub fn is_met_by(self, value: i64) -> bool {
        let value = value & self.mask;
        match self.comparison {
            Comparison::Equal => value == self.value,
            Comparison::NotEqual => value != self.value,
            Comparison::Less => value < self.value,
            Comparison::AtLeast => value >= self.value,
            Comparison::Never => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub signal: SignalId,
    pub condition: Condition,
}

/// How many dependencies must be met. They need not be met at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    All,
    Any,
}

impl Need {
    pub fn is_met_by(self, seen: &[Option<i64>]) -> bool {
        match self {
            Self::All => seen.iter().all(Option::is_some),
            Self::Any => seen.iter().any(Option::is_some),
        }
    }
}

/// For each dependency, the value that met it.
pub type Observed = Vec<Option<i64>>;

/// Names a watch. It is never given out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchId(u64);

struct Watch<O> {
    owner: O,
    dependencies: Vec<Dependency>,
    need: Need,
    seen: Observed,
}

impl<O> Watch<O> {
    /// Notes the dependencies that are met now, and tells whether that is enough.
    fn is_met(&mut self, signals: &impl SignalValues) -> bool {
        for (dependency, seen) in self.dependencies.iter().zip(&mut self.seen) {
            let value = signals.value(dependency.signal);
            *seen = seen.or(dependency.condition.is_met_by(value).then_some(value));
        }
        self.need.is_met_by(&self.seen)
    }
}

pub(super) struct Met<O> {
    pub(super) id: WatchId,
    pub(super) owner: O,
    pub(super) seen: Observed,
}

/// The watches that are not met yet, indexed so that a signal's change visits only those that wait for it.
pub(super) struct Watches<O> {
    waiting: BTreeMap<WatchId, Watch<O>>,
    /// Oldest watch first. No list is empty.
    by_signal: FxHashMap<SignalId, Vec<WatchId>>,
    met: VecDeque<Met<O>>,
    added: u64,
}

impl<O> Default for Watches<O> {
    fn default() -> Self {
        Self { waiting: BTreeMap::new(), by_signal: FxHashMap::default(), met: VecDeque::new(), added: 0 }
    }
}

impl<O> Watches<O> {
    pub(super) fn add(
        &mut self,
        owner: O,
        dependencies: Vec<Dependency>,
        need: Need,
        signals: &impl SignalValues,
    ) -> WatchId {
        let id = WatchId(self.added);
        self.added += 1;
        let mut watch = Watch { owner, seen: vec![None; dependencies.len()], dependencies, need };
        if watch.is_met(signals) {
            self.met.push_back(Met { id, owner: watch.owner, seen: watch.seen });
        } else {
            for dependency in &watch.dependencies {
                self.by_signal.entry(dependency.signal).or_default().push(id);
            }
            self.waiting.insert(id, watch);
        }
        id
    }

    pub(super) fn remove(&mut self, id: WatchId) {
        self.take(id);
    }

    pub(super) fn on(&self, signal: SignalId) -> &[WatchId] {
        self.by_signal.get(&signal).map_or(&[], Vec::as_slice)
    }

    /// The dependencies of a watch that have not been met.
    pub(super) fn unmet(&self, id: WatchId) -> Option<(Vec<Dependency>, Need)> {
        let watch = self.waiting.get(&id)?;
        let unmet = watch.dependencies.iter().zip(&watch.seen).filter(|(_, seen)| seen.is_none());
        Some((unmet.map(|(&dependency, _)| dependency).collect(), watch.need))
    }

    pub(super) fn look_at(&mut self, signal: SignalId, signals: &impl SignalValues) {
        for id in self.on(signal).to_owned() {
            self.check(id, signals);
        }
    }

    pub(super) fn look_at_all(&mut self, signals: &impl SignalValues) {
        for id in Vec::from_iter(self.waiting.keys().copied()) {
            self.check(id, signals);
        }
    }

    pub(super) fn take_met(&mut self) -> Option<Met<O>> {
        self.met.pop_front()
    }

    fn check(&mut self, id: WatchId, signals: &impl SignalValues) {
        if self.waiting.get_mut(&id).is_some_and(|watch| watch.is_met(signals))
            && let Some(Watch { owner, seen, .. }) = self.take(id)
        {
            self.met.push_back(Met { id, owner, seen });
        }
    }

    fn take(&mut self, id: WatchId) -> Option<Watch<O>> {
        let watch = self.waiting.remove(&id)?;
        for Dependency { signal, .. } in &watch.dependencies {
            let Some(watches) = self.by_signal.get_mut(signal) else { continue };
            watches.retain(|&other| other != id);
            if watches.is_empty() {
                self.by_signal.remove(signal);
            }
        }
        Some(watch)
    }
}
