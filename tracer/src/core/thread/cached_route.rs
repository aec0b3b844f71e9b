//! The last route that a thread has seen, with what a source has looked up for it.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::core::route::Route;

/// Invariant: the target is set unless the route is empty.
pub(crate) struct CachedRoute<T> {
    route: Cell<Route>,
    target: Cell<MaybeUninit<T>>,
}

impl<T: Copy> CachedRoute<T> {
    pub(super) const fn new() -> Self {
        Self { route: Cell::new(Route::EMPTY), target: Cell::new(MaybeUninit::uninit()) }
    }

    pub(crate) fn set(&self, route: Route, target: T) {
        self.target.set(MaybeUninit::new(target));
        self.route.set(route);
    }

    #[inline(always)]
    pub(crate) fn is_for(&self, route: Route) -> bool {
        self.route.get() == route
    }

    /// # Safety
    /// It must be [for](Self::is_for) a route that is not empty.
    #[inline(always)]
    pub(crate) unsafe fn target(&self) -> T {
        // SAFETY: the invariant, and the caller's promise.
        unsafe { self.target.get().assume_init() }
    }

    #[inline(always)]
    pub(crate) fn forget(&self) {
        self.route.set(Route::EMPTY);
    }
}
