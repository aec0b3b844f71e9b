//! Tells each library that traces HIP of every call.
//!
//! HIP has room for one hook. So the first library built on this crate takes it and the tables, and exports a [`Hub`]
//! to which any others subscribe. What passes between them is plain C data, since they are built apart.

use std::cell::Cell;
use std::sync::OnceLock;

use hsalab_os::loader::LoadedLibrary;

use super::library::export;
use super::report::{Entry, Outcome};
use super::stack;
use crate::core::failure::contain;
use crate::core::thread;

/// What a library does at the entry and the exit of each HIP call.
#[derive(Debug)]
#[repr(C)]
struct Listener {
    enter: unsafe extern "C" fn(Entry),
    exit: extern "C" fn(Outcome),
    /// Counts a call that cannot be reported.
    lose: extern "C" fn(),
}

static OURS: Listener = {
    unsafe extern "C" fn enter(entry: Entry) {
        // SAFETY: the promise of `tell_entry`'s caller.
        contain("the tracer panicked entering a HIP call", || unsafe { stack::enter(entry) });
    }

    extern "C" fn exit(outcome: Outcome) {
        contain("the tracer panicked leaving a HIP call", || stack::exit(outcome));
    }

    extern "C" fn lose() {
        if !thread::with(|local| local.in_tool.get()) {
            contain("the tracer panicked counting a HIP call", stack::lose);
        }
    }

    Listener { enter, exit, lose }
};

/// The library that watches HIP for all.
#[derive(Debug)]
#[repr(C)]
pub struct Hub {
    subscribe: extern "C" fn(&'static Listener),
}

/// This library's hub, if it is the one that watches HIP.
pub fn hub() -> Option<&'static Hub> {
    static HUB: Hub = Hub { subscribe };
    FIRST.get().map(|_| &HUB)
}

struct Subscription {
    listener: &'static Listener,
    next: OnceLock<Box<Subscription>>,
}

static FIRST: OnceLock<Box<Subscription>> = OnceLock::new();

extern "C" fn subscribe(listener: &'static Listener) {
    let (mut place, mut new) = (&FIRST, Box::new(Subscription { listener, next: OnceLock::new() }));
    while let Err(refused) = place.set(new) {
        (place, new) = (&place.wait().next, refused);
    }
}

/// Has this library told of calls. Gives whether it is the first, and so has to watch HIP.
pub(super) fn join() -> bool {
    type Export = extern "C" fn() -> Option<&'static Hub>;
    // SAFETY: `export_tool!` gives it this signature, and a library that watches stays loaded.
    let of = |library: &LoadedLibrary| unsafe { export::<Export>(library, c"hsalab_tool_hip_v2") }?();
    let other = LoadedLibrary::all().iter().find_map(of);
    other.map_or(subscribe as extern "C" fn(_), |hub| hub.subscribe)(&OURS);
    other.is_none()
}

thread::fast_local! {
    static hip_is_telling: Cell<bool> = Cell::new(false);
}

/// Whether listeners are running on this thread. Their own HIP calls are not reported.
#[inline]
pub(super) fn is_telling() -> bool {
    hip_is_telling::with(Cell::get)
}

/// # Safety
/// The entry's arguments must be where it says.
pub(super) unsafe fn tell_entry(entry: Entry) {
    // SAFETY: the caller's promise.
    tell(|| listeners().for_each(|listener| unsafe { (listener.enter)(entry) }));
}

/// Ends the thread's innermost call, for the listeners in reverse order.
pub(super) fn tell_exit(outcome: Outcome) {
    fn from_last(place: &OnceLock<Box<Subscription>>, outcome: Outcome) {
        if let Some(subscription) = place.get() {
            if subscription.next.get().is_some() {
                from_last(&subscription.next, outcome);
            }
            (subscription.listener.exit)(outcome);
        }
    }

    tell(|| from_last(&FIRST, outcome));
}

pub(super) fn tell_loss() {
    tell(|| listeners().for_each(|listener| (listener.lose)()));
}

fn listeners() -> impl Iterator<Item = &'static Listener> {
    std::iter::successors(FIRST.get(), |each| each.next.get()).map(|each| each.listener)
}

#[inline(always)]
fn tell(all: impl FnOnce()) {
    // A signal handler that jumps out must not leave the flag set.
    let _closed = thread::gate().close();
    hip_is_telling::with(|is_telling| {
        is_telling.set(true);
        all();
        is_telling.set(false);
    });
}
