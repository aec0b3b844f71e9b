//! Waiting for signals. Packets, copies, handlers and threads all wait at a gate.

use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SignalId(pub(crate) u32);

/// Where signals' values are kept. The model only reads them.
pub(crate) trait SignalValues {
    fn value(&self, signal: SignalId) -> i64;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtLeast,
    /// What a code that HSA does not define means.
    Never,
}

/// A test of a signal's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Condition {
    pub(crate) comparison: Comparison,
    pub(crate) value: i64,
    /// The bits of the signal's value that count.
    pub(crate) mask: i64,
}

impl Condition {
    /// What barriers and copies wait for. A signal that has gone below zero does not meet it.
    pub(crate) const ZERO: Self = Self::new(Comparison::Equal, 0);

    pub(crate) const fn new(comparison: Comparison, value: i64) -> Self {
        Self { comparison, value, mask: -1 }
    }

    pub(crate) fn is_met_by(self, value: i64) -> bool {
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
pub(crate) struct Dependency {
    pub(crate) signal: SignalId,
    pub(crate) condition: Condition,
}

/// How many dependencies must be met. They need not be met at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    All,
    Any,
}

impl Need {
    pub(crate) fn is_met_by(self, seen: &[Option<i64>]) -> bool {
        match self {
            Self::All => seen.iter().all(Option::is_some),
            Self::Any => seen.iter().any(Option::is_some),
        }
    }
}

/// For each dependency, the value that met it.
pub(crate) type Seen = Vec<Option<i64>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GateId(u64);

struct Gate<O> {
    owner: O,
    dependencies: Vec<Dependency>,
    need: Need,
    seen: Seen,
}

impl<O> Gate<O> {
    /// Notes the dependencies that are met now, and tells whether that is enough.
    fn opens(&mut self, signals: &impl SignalValues) -> bool {
        for (dependency, seen) in self.dependencies.iter().zip(&mut self.seen) {
            let value = signals.value(dependency.signal);
            *seen = seen.or(dependency.condition.is_met_by(value).then_some(value));
        }
        self.need.is_met_by(&self.seen)
    }
}

pub(super) struct Opened<O> {
    pub(super) id: GateId,
    pub(super) owner: O,
    pub(super) seen: Seen,
}

/// The closed gates, indexed so that a signal's change visits only those that wait for it.
pub(super) struct Gates<O> {
    closed: BTreeMap<GateId, Gate<O>>,
    /// Oldest gate first. No list is empty.
    by_signal: BTreeMap<SignalId, Vec<GateId>>,
    opened: VecDeque<Opened<O>>,
    added: u64,
}

impl<O> Default for Gates<O> {
    fn default() -> Self {
        Self { closed: BTreeMap::new(), by_signal: BTreeMap::new(), opened: VecDeque::new(), added: 0 }
    }
}

impl<O> Gates<O> {
    pub(super) fn add(
        &mut self,
        owner: O,
        dependencies: Vec<Dependency>,
        need: Need,
        signals: &impl SignalValues,
    ) -> GateId {
        let id = GateId(self.added);
        self.added += 1;
        let mut gate = Gate { owner, seen: vec![None; dependencies.len()], dependencies, need };
        if gate.opens(signals) {
            self.opened.push_back(Opened { id, owner: gate.owner, seen: gate.seen });
        } else {
            for dependency in &gate.dependencies {
                self.by_signal.entry(dependency.signal).or_default().push(id);
            }
            self.closed.insert(id, gate);
        }
        id
    }

    pub(super) fn remove(&mut self, id: GateId) {
        self.take(id);
    }

    pub(super) fn on(&self, signal: SignalId) -> &[GateId] {
        self.by_signal.get(&signal).map_or(&[], Vec::as_slice)
    }

    /// The dependencies of a closed gate that have not been met.
    pub(super) fn unmet(&self, id: GateId) -> Option<(Vec<Dependency>, Need)> {
        let gate = self.closed.get(&id)?;
        let unmet = gate.dependencies.iter().zip(&gate.seen).filter(|(_, seen)| seen.is_none());
        Some((unmet.map(|(&dependency, _)| dependency).collect(), gate.need))
    }

    pub(super) fn look_at(&mut self, signal: SignalId, signals: &impl SignalValues) {
        for id in self.on(signal).to_owned() {
            self.try_to_open(id, signals);
        }
    }

    pub(super) fn look_at_all(&mut self, signals: &impl SignalValues) {
        for id in Vec::from_iter(self.closed.keys().copied()) {
            self.try_to_open(id, signals);
        }
    }

    pub(super) fn take_opened(&mut self) -> Option<Opened<O>> {
        self.opened.pop_front()
    }

    fn try_to_open(&mut self, id: GateId, signals: &impl SignalValues) {
        if self.closed.get_mut(&id).is_some_and(|gate| gate.opens(signals))
            && let Some(Gate { owner, seen, .. }) = self.take(id)
        {
            self.opened.push_back(Opened { id, owner, seen });
        }
    }

    fn take(&mut self, id: GateId) -> Option<Gate<O>> {
        let gate = self.closed.remove(&id)?;
        for Dependency { signal, .. } in &gate.dependencies {
            let Some(gates) = self.by_signal.get_mut(signal) else { continue };
            gates.retain(|&other| other != id);
            if gates.is_empty() {
                self.by_signal.remove(signal);
            }
        }
        Some(gate)
    }
}
