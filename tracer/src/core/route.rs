//! Which contexts want each operation now: the one word that a wrapper checks.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Operation, abi};

/// How many contexts a tool may have.
pub(crate) const MAX_CONTEXTS: usize = 32;

static ROUTES: [AtomicU64; Operation::COUNT] = [const { AtomicU64::new(0) }; Operation::COUNT];

/// What the routes would be if no context were [held back](crate::Admission).
static ENABLED: [AtomicU64; Operation::COUNT] = [const { AtomicU64::new(0) }; Operation::COUNT];

/// The contexts that admit nothing, and those that are filtered, packed as a route is.
static HELD_BACK: AtomicU64 = AtomicU64::new(0);

/// A set of contexts, by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ContextSet(u32);

impl ContextSet {
    pub(crate) const EMPTY: Self = Self(0);

    pub(crate) fn of(context: usize) -> Self {
        Self(1 << context)
    }

    pub(crate) fn insert(&mut self, context: usize) {
        self.0 |= 1 << context;
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The one context, if there is exactly one.
    #[inline(always)]
    pub(crate) fn only(self) -> Option<usize> {
        self.0.is_power_of_two().then(|| self.0.trailing_zeros() as usize % MAX_CONTEXTS)
    }

    #[inline(always)]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Iterator for ContextSet {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let first = NonZeroU32::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(first as usize % MAX_CONTEXTS)
    }
}

impl DoubleEndedIterator for ContextSet {
    #[inline]
    fn next_back(&mut self) -> Option<usize> {
        let last = self.0.checked_ilog2()?;
        self.0 ^= 1 << last;
        Some(last as usize)
    }
}

/// The contexts that want an operation: those that have a callback for it in the low half, and those that
/// record it in the high half. A call reads it once, so a stop never parts an enter from its exit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Route(u64);

impl Route {
    pub(crate) const EMPTY: Self = Self(0);

    /// Published while a filter has a say: the true route is for [`admission`](super::admission) to work out. No fast
    /// path takes a route with several contexts, so none has to test for this.
    pub(crate) const ASK: Self = Self(u64::MAX);

    pub(crate) fn new(recorders: ContextSet, listeners: ContextSet) -> Self {
        Self(u64::from(recorders.0) << MAX_CONTEXTS | u64::from(listeners.0))
    }

    #[inline(always)]
    pub(crate) fn of(operation: Operation) -> Self {
        Self(ROUTES[operation.index()].load(Ordering::Acquire))
    }

    /// The route that the operation has while no context is held back. A call in progress may have begun with it.
    pub(crate) fn enabled(operation: Operation) -> Self {
        Self(ENABLED[operation.index()].load(Ordering::Acquire))
    }

    /// The contexts that admit nothing, and those that are filtered.
    pub(crate) fn held_back() -> (ContextSet, ContextSet) {
        let both = Self(HELD_BACK.load(Ordering::Acquire));
        (both.recorders(), both.listeners())
    }

    /// Sets what [`held_back`](Self::held_back) gives, and what later routes are published with.
    pub(crate) fn hold_back(closed: ContextSet, filtered: ContextSet) {
        HELD_BACK.store(Self::new(closed, filtered).0, Ordering::Release);
    }

    /// Makes this the operation's [enabled](Self::enabled) route, and gives the wrappers what follows from it.
    pub(crate) fn publish(self, operation: Operation) {
        let (closed, filtered) = Self::held_back();
        let route = self.without(closed);
        let route = if route.without(filtered) == route { route } else { Self::ASK };
        ENABLED[operation.index()].store(self.0, Ordering::Release);
        ROUTES[operation.index()].store(route.0, Ordering::Release);
    }

    pub(crate) fn without(self, contexts: ContextSet) -> Self {
        Self(self.0 & !Self::new(contexts, contexts).0)
    }

    /// A key for a route with no listeners together with a function, which takes their bits.
    #[inline(always)]
    pub(crate) fn with_function(self, function: abi::Operation) -> Self {
        Self(self.0 | u64::from(function.id()))
    }

    /// Stops all tracing. It takes no lock, so a forked child may call it.
    pub(crate) fn clear_all() {
        Operation::routed().for_each(|operation| Self::EMPTY.publish(operation));
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(crate) fn recorders(self) -> ContextSet {
        ContextSet((self.0 >> MAX_CONTEXTS) as u32)
    }

    #[inline(always)]
    pub(crate) fn listeners(self) -> ContextSet {
        ContextSet(self.0 as u32)
    }
}
