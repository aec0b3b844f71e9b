//! The ring's memory as loom sees it, with a way to weaken one atomic access.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ops::Range;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use loom::cell::UnsafeCell;

/// An atomic access in the ring's source.
pub(crate) type Site = &'static Location<'static>;

// Loom runs all of a model's threads on the test's own, so they share these.
thread_local! {
    /// Every access that has been made with more than `Relaxed`.
    pub(crate) static ORDERED: RefCell<BTreeSet<Site>> = RefCell::default();
    /// The access that is `Relaxed`, whatever the source says.
    pub(crate) static WEAKENED: Cell<Option<Site>> = Cell::default();
}

#[track_caller]
fn in_effect(ordering: Ordering) -> Ordering {
    let site = Location::caller();
    if ordering != Ordering::Relaxed {
        ORDERED.with_borrow_mut(|sites| sites.insert(site));
    }
    if WEAKENED.get() == Some(site) { Ordering::Relaxed } else { ordering }
}

macro_rules! atomics {
    ($($name:ident: $value:ty),*) => {$(
        #[derive(Default)]
        pub(crate) struct $name(loom::sync::atomic::$name);

        impl $name {
            #[track_caller]
            pub(crate) fn load(&self, ordering: Ordering) -> $value {
                self.0.load(in_effect(ordering))
            }

            #[track_caller]
            pub(crate) fn store(&self, value: $value, ordering: Ordering) {
                // A writer stores when it is dropped, and a model that has failed would panic again.
                if !std::thread::panicking() {
                    self.0.store(value, in_effect(ordering));
                }
            }
        }
    )*};
}

atomics!(AtomicBool: bool, AtomicUsize: usize);

/// Slots that panic on a data race, or on a read of nothing.
#[derive(Clone)]
pub(crate) struct Slots<T>(Arc<[UnsafeCell<Option<T>>]>);

impl<T: Copy> Slots<T> {
    pub(crate) fn new(capacity: usize) -> Self {
        Self((0..capacity.next_power_of_two()).map(|_| UnsafeCell::new(None)).collect())
    }

    pub(crate) unsafe fn write(&self, position: usize, value: T) {
        // SAFETY: loom gives out the pointer only if no other access races with this one.
        self.0[position % self.0.len()].with_mut(|slot| unsafe { *slot = Some(value) });
    }

    pub(crate) unsafe fn read(&self, positions: Range<usize>, mut visit: impl FnMut(&[T])) {
        // SAFETY: as above.
        let read = |position: usize| self.0[position % self.0.len()].with(|slot| unsafe { *slot });
        positions.for_each(|position| visit(&[read(position).expect("the slot was never written")]));
    }
}
