//! Fragments: the pieces that generated scenarios are made of. Each is valid after any others.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::scenario::{Call, Kernel, Order};

/// Chooses among whatever exists when the fragment is added, modulo their number.
pub(super) type Pick = usize;

/// How many queues with the smallest ring a scenario may use.
const QUEUES: usize = 4;
pub(super) const SLOTS: u32 = 64;
/// One more queue is for batches of more than 256 packets, which ROCr 7.2 cannot take across an intercept queue's end.
pub(super) const LONG_QUEUE: Pick = QUEUES;
pub(super) const LONG_SLOTS: u32 = 512;

#[derive(Clone, Debug)]
pub(super) enum Fragment {
    Call(Call),
    /// Loads a signal that never changes.
    Load,
    /// Kernels, with a signal on the last or on none.
    Dispatch {
        queue: Pick,
        kernels: Vec<(Kernel, Order)>,
        doorbells: Doorbells,
        signalled: bool,
    },
    /// Enough kernels on one doorbell to cross the end of the ring soon.
    Graph {
        queue: Pick,
        length: usize,
    },
    /// More kernels than the ring holds, with no wait between them.
    Flood {
        queue: Pick,
        length: usize,
        doorbells: Doorbells,
    },
    /// A barrier on earlier work.
    Barrier {
        queue: Pick,
        after: Vec<Pick>,
        any: bool,
    },
    /// A chain of copies from the host through these GPUs and back, checked at the end. There is at least one
    /// GPU, because ROCr 5.2 cannot time a copy from host to host.
    RoundTrip {
        via: Vec<Pick>,
        bytes: usize,
        after: Option<Pick>,
    },
    /// One completion signal for a dispatch on each of these queues and for some copies.
    Share {
        queues: Vec<Pick>,
        copies: usize,
    },
    /// Dispatches that each reuse the signal of the one before, as soon as it is done.
    Reuse {
        queue: Pick,
        rounds: u64,
    },
    /// A dispatch whose times the program reads.
    ProfileDispatch {
        queue: Pick,
    },
    /// A copy whose times the program reads.
    ProfileCopy {
        gpu: Pick,
    },
    Wait(Pick),
    Handle(Pick),
    /// Dispatches that are held behind a barrier until the host has made a call. They may fill the ring.
    Gate {
        queue: Pick,
        held: usize,
        meanwhile: Call,
    },
    Switch {
        context: Pick,
        switch: Switch,
    },
    /// Fragments during which a context is stopped, or has one of its subjects disabled.
    Pause {
        context: Pick,
        subject: Option<Pick>,
        fragments: Vec<Fragment>,
    },
    Label {
        context: Pick,
        id: u64,
        fragments: Vec<Fragment>,
    },
    Threads(Vec<Vec<Fragment>>),
    /// What is left of a pause, a label or threads that did not matter.
    Sequence(Vec<Fragment>),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Doorbells {
    Each,
    /// One for all, or for each ring of them.
    One,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Switch {
    Stop,
    Start,
    Disable(Pick),
    Enable(Pick),
    Flush,
}

/// Gates would hold up other threads, and what a switch does to another thread's calls is a race.
pub(super) fn on_main_thread() -> impl Strategy<Value = Fragment> {
    prop_oneof![
        12 => on_any_thread(),
        1 => (0..QUEUES, select(&[1, SLOTS as usize - 1][..]), call())
            .prop_map(|(queue, held, meanwhile)| Fragment::Gate { queue, held, meanwhile }),
        1 => prop_oneof![2 => flood(0..QUEUES), 1 => long_graphs()],
        4 => (pick(), switch()).prop_map(|(context, switch)| Fragment::Switch { context, switch }),
        2 => dissolving((pick(), proptest::option::of(pick()), vec(simple(), 0..4))
            .prop_map(|(context, subject, fragments)| Fragment::Pause { context, subject, fragments })),
        2 => dissolving(vec(vec(prop_oneof![6 => on_any_thread(), 1 => flood(0..1)], 1..4), 1..4).prop_map(Fragment::Threads)),
    ]
}

fn on_any_thread() -> BoxedStrategy<Fragment> {
    let label = |(context, id, fragments)| Fragment::Label { context, id, fragments };
    simple()
        .prop_recursive(2, 4, 2, move |inner| {
            dissolving((pick(), 1..100u64, vec(inner, 1..3)).prop_map(label))
        })
        .boxed()
}

/// Lets a fragment that holds others shrink to just those.
fn dissolving(holder: impl Strategy<Value = Fragment>) -> impl Strategy<Value = Fragment> {
    (proptest::bool::weighted(1.0), holder).prop_map(|(is_whole, holder)| match holder {
        Fragment::Pause { fragments, .. } | Fragment::Label { fragments, .. } if !is_whole => {
            Fragment::Sequence(fragments)
        }
        Fragment::Threads(threads) if !is_whole => Fragment::Sequence(threads.concat()),
        whole => whole,
    })
}

fn simple() -> impl Strategy<Value = Fragment> {
    prop_oneof![
        3 => call().prop_map(Fragment::Call),
        1 => Just(Fragment::Load),
        5 => dispatch(),
        2 => pick().prop_map(Fragment::Wait),
        2 => pick().prop_map(Fragment::Handle),
        3 => (0..QUEUES, vec(pick(), 1..=5), any::<bool>())
            .prop_map(|(queue, after, any)| Fragment::Barrier { queue, after, any }),
        3 => (vec(pick(), 1..=3), 1..20_000usize, any::<Option<u8>>()).prop_map(|(via, bytes, after)| {
            Fragment::RoundTrip { via, bytes, after: after.map(Pick::from) }
        }),
        1 => (vec(0..QUEUES, 1..=3), 0..3usize).prop_map(|(queues, copies)| Fragment::Share { queues, copies }),
        1 => (0..QUEUES, 1..5u64).prop_map(|(queue, rounds)| Fragment::Reuse { queue, rounds }),
        1 => (0..QUEUES).prop_map(|queue| Fragment::ProfileDispatch { queue }),
        1 => pick().prop_map(|gpu| Fragment::ProfileCopy { gpu }),
        1 => (0..QUEUES, 1..=SLOTS as usize).prop_map(|(queue, length)| Fragment::Graph { queue, length }),
    ]
}

/// Threads that flood the first queue are its producers together.
fn flood(queues: Range<Pick>) -> impl Strategy<Value = Fragment> {
    let lengths = SLOTS as usize + 1..=2 * SLOTS as usize;
    (queues, lengths, doorbells()).prop_map(|(queue, length, doorbells)| Fragment::Flood {
        queue,
        length,
        doorbells,
    })
}

/// Two batches of more than half a ring, of which one must cross its end.
fn long_graphs() -> impl Strategy<Value = Fragment> {
    let half = LONG_SLOTS as usize / 2;
    (half + 1..half + 40)
        .prop_map(|length| Fragment::Sequence(vec![Fragment::Graph { queue: LONG_QUEUE, length }; 2]))
}

fn doorbells() -> impl Strategy<Value = Doorbells> {
    select(&[Doorbells::Each, Doorbells::One][..])
}

fn dispatch() -> impl Strategy<Value = Fragment> {
    let kernel = (select(Kernel::ALL), select(&[Order::Ordered, Order::Unordered][..]));
    (0..QUEUES, vec(kernel, 1..5), doorbells(), any::<bool>()).prop_map(
        |(queue, kernels, doorbells, signalled)| Fragment::Dispatch { queue, kernels, doorbells, signalled },
    )
}

fn call() -> impl Strategy<Value = Call> {
    use Call::*;
    select(&[SystemInfo, AgentInfo, UnknownAttribute, IterateAgents, CreateSignal, Allocate][..])
}

fn switch() -> impl Strategy<Value = Switch> {
    prop_oneof![
        Just(Switch::Stop),
        Just(Switch::Start),
        pick().prop_map(Switch::Disable),
        pick().prop_map(Switch::Enable),
        Just(Switch::Flush),
    ]
}

fn pick() -> impl Strategy<Value = Pick> {
    0..12usize
}
