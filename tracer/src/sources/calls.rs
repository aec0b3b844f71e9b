//! What the sources of calls have in common: running the contexts' callbacks, and recording afterwards.

use std::mem::MaybeUninit;

use super::callback::Callback;
use super::handlers::Handlers;
use crate::Context;
use crate::abi::sys::hsa_status_t;
use crate::core::context::ContextData;
use crate::core::current::Current;
use crate::core::raw::RawCall;
use crate::core::recorder::{self, Recorder};
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::ThreadState;

pub(crate) static CURRENT: Current<Calls> = Current::none();

/// The result that exit callbacks get for a call that has none.
pub(crate) const ABANDONED: u64 = hsa_status_t::HSA_STATUS_ERROR.0 as u64;

/// A context that has a callback. The context comes first, so that one pointer leads to both.
#[repr(C)]
pub(crate) struct Listener {
    pub(crate) context: ContextData,
    pub(crate) callback: Box<dyn Callback>,
}

impl Listener {
    #[inline(always)]
    pub(crate) fn context(&'static self) -> Context {
        Context(&self.context)
    }

    #[inline(always)]
    pub(crate) fn run(&self, phase: impl FnOnce(&dyn Callback)) {
        self.context.panic_guard.run("a callback panicked and is disabled", || phase(&*self.callback));
    }
}

/// Where calls are reported.
pub(crate) struct Calls {
    pub(crate) recorder: &'static Recorder,
    /// By context.
    pub(crate) listeners: [Option<&'static Listener>; MAX_CONTEXTS],
    pub(crate) handlers: Handlers,
}

impl Calls {
    /// Runs one phase of the callbacks of these contexts, as the tool.
    #[inline(always)]
    pub(crate) fn run_callbacks(
        &self,
        local: &ThreadState,
        contexts: impl Iterator<Item = usize>,
        mut phase: impl FnMut(Context, &dyn Callback),
    ) {
        local.in_tool.set(true);
        for listener in contexts.filter_map(|context| self.listeners[context]) {
            listener.run(|callback| phase(listener.context(), callback));
        }
        local.in_tool.set(false);
    }

    /// Runs a call's exit callbacks, and only then records it. So what they note about the call is there when its
    /// record is delivered.
    #[inline(always)]
    pub(crate) fn finish(
        &self,
        local: &ThreadState,
        route: Route,
        call: RawCall,
        exit: impl FnMut(Context, &dyn Callback),
    ) {
        // The call keeps the external ids that it ran with, which an exit callback may pop.
        let mut externals = [MaybeUninit::uninit(); MAX_CONTEXTS];
        route.recorders().for_each(|context| _ = externals[context].write(local.external(context)));
        self.run_callbacks(local, route.listeners().rev(), exit);
        for context in route.recorders() {
            // SAFETY: it was written above.
            let external = unsafe { externals[context].assume_init() };
            recorder::record_call(local, context, RawCall { external, ..call });
        }
    }

    /// How many enters and exits the callbacks have lost by panicking.
    pub(crate) fn missed_callbacks(&self) -> u64 {
        self.listeners.iter().flatten().map(|listener| listener.context.panic_guard.missed()).sum()
    }
}
