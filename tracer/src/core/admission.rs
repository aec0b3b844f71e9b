//! Holding a started context back for a while, on all threads or case by case.

use super::current::Current;
use super::failure::PanicGuard;
use super::route::{ContextSet, MAX_CONTEXTS, Route};
use super::thread;
use crate::{Operation, ThreadId};

pub(crate) static CURRENT: Current<Filters> = Current::none();

/// How much a started context takes of the calls and markers that begin, and the work that is submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// All that it has enabled.
    #[default]
    All,
    /// Nothing.
    Nothing,
    /// What its [filter](crate::Services::filter) accepts. The operations that it has enabled then take a slower path.
    Filtered,
}

/// A context's filter.
pub(crate) struct Filter {
    accepts: Box<dyn Fn(ThreadId) -> bool + Send + Sync>,
    panic_guard: PanicGuard,
}

impl Filter {
    pub(crate) fn new(accepts: impl Fn(ThreadId) -> bool + Send + Sync + 'static) -> Self {
        Self { accepts: Box::new(accepts), panic_guard: PanicGuard::default() }
    }

    fn accepts(&self, thread: ThreadId) -> bool {
        let mut answer = true;
        thread::as_tool(|| {
            self.panic_guard.run("a filter panicked, and now accepts all", || answer = (self.accepts)(thread))
        });
        answer
    }
}

/// By context.
#[derive(Default)]
pub(crate) struct Filters(pub(crate) [Option<Filter>; MAX_CONTEXTS]);

/// The contexts that take nothing of a thread at this moment.
pub(crate) fn refusing(thread: ThreadId) -> ContextSet {
    let (mut refusing, filtered) = Route::held_back();
    let filter = |context: usize| CURRENT.get()?.0[context].as_ref();
    for context in filtered.filter(|&context| filter(context).is_some_and(|filter| !filter.accepts(thread))) {
        refusing.insert(context);
    }
    refusing
}

/// The route of an operation that begins on a thread now.
#[inline(always)]
pub(crate) fn route_for(operation: Operation, thread: ThreadId) -> Route {
    match Route::of(operation) {
        Route::ASK => ask(operation, thread),
        route => route,
    }
}

/// Works out what [`Route::ASK`] stands for.
#[cold]
#[inline(never)]
pub(crate) fn ask(operation: Operation, thread: ThreadId) -> Route {
    Route::enabled(operation).without(refusing(thread))
}
