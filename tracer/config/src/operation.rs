//! What can be traced: domains, their operations, and sets of operations.

use std::fmt;

use crate::{HipFunction, abi};

/// A family of operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// Calls of the HSA API.
    Hsa,
    /// Work that devices do.
    Activity,
    /// Calls of the HIP API.
    Hip,
    /// The instants and ranges that a program names through ROCTx.
    Marker,
}

impl Domain {
    /// The domain's operations, each of which has a [name](Operation::name) and an [id](Operation::id).
    pub fn operations(self) -> impl Iterator<Item = Operation> {
        Operation::all().filter(move |operation| operation.domain() == self)
    }
}

/// A kind of work that devices do, or that the host does for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u16)]
pub enum ActivityKind {
    /// A kernel dispatch packet.
    KernelDispatch,
    /// An asynchronous copy: plain, on an engine, or of a rectangle. It also selects each dispatch with which HIP
    /// copies, whose `Dispatch::transfer` has the copy.
    MemoryCopy,
    /// A barrier-AND, barrier-OR or barrier-value packet.
    Barrier,
    /// An allocation or a free, in a pool or a region.
    MemoryAllocation,
    /// A load or an unload of a code object.
    CodeObject,
}

impl ActivityKind {
    /// Every kind.
    pub const ALL: &[Self] =
        &[Self::KernelDispatch, Self::MemoryCopy, Self::Barrier, Self::MemoryAllocation, Self::CodeObject];

    /// The name by which users select the kind.
    pub const fn name(self) -> &'static str {
        match self {
            Self::KernelDispatch => "kernel_dispatch",
            Self::MemoryCopy => "memory_copy",
            Self::Barrier => "barrier",
            Self::MemoryAllocation => "memory_allocation",
            Self::CodeObject => "code_object",
        }
    }
}

impl fmt::Display for ActivityKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// How a program made a marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u16)]
pub enum MarkerKind {
    /// An instant: `roctxMarkA`.
    Mark,
    /// From `roctxRangePushA` to `roctxRangePop` on one thread.
    ThreadRange,
    /// From `roctxRangeStartA` to `roctxRangeStop`, on any threads.
    ProcessRange,
}

impl MarkerKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Mark, Self::ThreadRange, Self::ProcessRange];

    /// The name by which users select the kind.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Mark => "roctx_mark",
            Self::ThreadRange => "roctx_thread_range",
            Self::ProcessRange => "roctx_process_range",
        }
    }
}

/// One thing that can be enabled on its own.
///
/// ```
/// use hsalab_tracer::{Domain, Operation};
///
/// let operation = Operation::from_name("kernel_dispatch").unwrap();
/// assert_eq!(operation.domain(), Domain::Activity);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// A function of the HSA API.
    Hsa(abi::Operation),
    /// A kind of device work.
    Activity(ActivityKind),
    /// A kind of marker.
    Marker(MarkerKind),
    /// A function of the HIP API.
    Hip(HipFunction),
}

impl Operation {
    const FIRST_MARKER: usize = abi::Operation::COUNT + ActivityKind::ALL.len();
    const FIRST_HIP: usize = Self::FIRST_MARKER + MarkerKind::ALL.len();
    #[doc(hidden)]
    pub const COUNT: usize = Self::FIRST_HIP + HipFunction::COUNT;

    /// Every operation, domain by domain.
    pub fn all() -> impl Iterator<Item = Self> {
        let functions = abi::Operation::ALL.iter().copied().map(Self::Hsa);
        let activities = ActivityKind::ALL.iter().copied().map(Self::Activity);
        let markers = MarkerKind::ALL.iter().copied().map(Self::Marker);
        functions.chain(activities).chain(markers).chain(HipFunction::all().map(Self::Hip))
    }

    /// Every operation that has a route: [`all`](Self::all), and the HIP functions that may yet be found.
    #[doc(hidden)]
    pub fn routed() -> impl Iterator<Item = Self> {
        let known =
            Self::all().filter(|operation| !matches!(operation, Self::Hip(function) if function.is_new()));
        known.chain(HipFunction::spare().map(Self::Hip))
    }

    /// The operation with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|operation| operation.name() == name)
    }

    /// The operation with this [id](Self::id) in a domain.
    pub fn from_id(domain: Domain, id: u16) -> Option<Self> {
        match domain {
            Domain::Hsa => abi::Operation::from_id(id).map(Self::Hsa),
            _ => domain.operations().find(|operation| operation.id() == id),
        }
    }

    /// The name, which no other operation of any domain has.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hsa(function) => function.name(),
            Self::Activity(kind) => kind.name(),
            Self::Marker(kind) => kind.name(),
            Self::Hip(function) => function.name(),
        }
    }

    /// The domain.
    #[inline]
    pub const fn domain(self) -> Domain {
        match self {
            Self::Hsa(_) => Domain::Hsa,
            Self::Activity(_) => Domain::Activity,
            Self::Marker(_) => Domain::Marker,
            Self::Hip(_) => Domain::Hip,
        }
    }

    /// The id within the domain, which is the same in every ROCm release and every version of hsalab.
    #[inline]
    pub const fn id(self) -> u16 {
        match self {
            Self::Hsa(function) => function.id(),
            Self::Activity(kind) => kind as u16,
            Self::Marker(kind) => kind as u16,
            Self::Hip(function) => function.id(),
        }
    }

    /// A dense index below [`COUNT`](Self::COUNT), for the tracer's tables.
    #[inline]
    #[doc(hidden)]
    pub const fn index(self) -> usize {
        match self {
            Self::Hsa(function) => function.index(),
            Self::Activity(kind) => abi::Operation::COUNT + kind as usize,
            Self::Marker(kind) => Self::FIRST_MARKER + kind as usize,
            Self::Hip(function) => Self::FIRST_HIP + function.id() as usize,
        }
    }
}

impl From<abi::Operation> for Operation {
    #[inline]
    fn from(function: abi::Operation) -> Self {
        Self::Hsa(function)
    }
}

impl From<ActivityKind> for Operation {
    #[inline]
    fn from(kind: ActivityKind) -> Self {
        Self::Activity(kind)
    }
}

impl From<MarkerKind> for Operation {
    #[inline]
    fn from(kind: MarkerKind) -> Self {
        Self::Marker(kind)
    }
}

impl From<HipFunction> for Operation {
    #[inline]
    fn from(function: HipFunction) -> Self {
        Self::Hip(function)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of operations.
///
/// ```
/// use hsalab_tracer::{Domain, OperationSet, abi};
///
/// let mut calls = OperationSet::of(Domain::Hsa);
/// calls.remove(abi::Operation::hsa_signal_load_relaxed);
/// assert!(calls.contains(abi::Operation::hsa_queue_create));
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OperationSet([u64; Operation::COUNT.div_ceil(64)]);

impl OperationSet {
    /// The empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every operation of a domain.
    pub fn of(domain: Domain) -> Self {
        domain.operations().collect()
    }

    /// Adds an operation.
    pub fn insert(&mut self, operation: impl Into<Operation>) {
        let (word, bit) = position(operation.into());
        self.0[word] |= bit;
    }

    /// Takes an operation out.
    pub fn remove(&mut self, operation: impl Into<Operation>) {
        let (word, bit) = position(operation.into());
        self.0[word] &= !bit;
    }

    /// Whether the set holds an operation.
    #[inline]
    pub fn contains(&self, operation: impl Into<Operation>) -> bool {
        let (word, bit) = position(operation.into());
        self.0[word] & bit != 0
    }

    /// Whether the set holds nothing.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    /// The operations, in the order of [`Operation::all`].
    pub fn iter(&self) -> impl Iterator<Item = Operation> {
        Operation::all().filter(|&operation| self.contains(operation))
    }
}

#[inline]
fn position(operation: Operation) -> (usize, u64) {
    (operation.index() / 64, 1 << (operation.index() % 64))
}

impl<O: Into<Operation>> Extend<O> for OperationSet {
    fn extend<I: IntoIterator<Item = O>>(&mut self, operations: I) {
        operations.into_iter().for_each(|operation| self.insert(operation));
    }
}

impl<O: Into<Operation>> FromIterator<O> for OperationSet {
    fn from_iter<I: IntoIterator<Item = O>>(operations: I) -> Self {
        let mut set = Self::new();
        set.extend(operations);
        set
    }
}

impl fmt::Debug for OperationSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(Operation::name)).finish()
    }
}
