//! The way through a call for any set of contexts, on any clock.

use super::{Frame, RawCall, Wrapped, fast_path, raw};
use crate::abi::sys::hsa_status_t;
use crate::core::clock;
use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::{self, ThreadState};
use crate::lifecycle::session::Session;
use crate::{Arguments, CallInfo, Callback};

/// The result that exit callbacks get for a call that has none.
pub(crate) const ABANDONED: u64 = hsa_status_t::HSA_STATUS_ERROR.0 as u64;

/// Makes a call, and gives its result's bits.
///
/// # Safety
/// `route` must not be empty, and `arguments` must be those that the function's wrapper was given.
#[inline(never)]
pub(crate) unsafe fn make(arguments: &Arguments, route: Route, wrapped: &Wrapped) -> u64 {
    // SAFETY: the caller's promise.
    let forward = || unsafe { (wrapped.forward)(arguments) };
    thread::with(|local| {
        let Some(session) = Session::current().filter(|_| !local.in_tool.get()) else { return forward() };
        let _closed = local.gate.close();
        local.register(session);
        fast_path::learn(local, session, route);
        let frame = Frame::new(local, local.new_id(), wrapped.function);
        let (id, parent, operation) = (frame.id, frame.parent, wrapped.function.into());
        frame.enter(local);
        let timed = |on_leave: &dyn Fn()| {
            let read_clock = || if route.recorders().is_empty() { Frame::UNTIMED } else { clock::read() };
            let start = read_clock();
            frame.start.set(start);
            let result = Frame::watch(wrapped.function, on_leave, || {
                let _open = local.gate.open();
                forward()
            });
            raw(id, parent, operation, [start, read_clock()], result)
        };
        if route.listeners().is_empty() {
            let made = timed(&|| frame.abandon(local));
            for context in route.recorders() {
                local.record(context, RawCall { external: local.external(context), ..made });
            }
            frame.leave(local);
            return made.result;
        }

        let info = |index, result| {
            let context = session.context(index);
            CallInfo { context, id, parent, operation, arguments, hip: None, result }
        };
        let mut user_data = [0; MAX_CONTEXTS];
        run_callbacks(local, session, route.listeners(), |index, callback| {
            callback.enter(&info(index, None), &mut user_data[index]);
        });
        let made = timed(&|| {
            let _closed = local.gate.close();
            run_callbacks(local, session, route.listeners().rev(), |index, callback| {
                callback.exit(&info(index, None), ABANDONED, user_data[index]);
            });
            frame.abandon(local);
        });
        conclude(local, session, route, made, |index, callback| {
            callback.exit(&info(index, Some(made.result)), made.result, user_data[index]);
        });
        frame.leave(local);
        made.result
    })
}

/// Runs one phase of the callbacks of these contexts, as the tool.
#[inline(always)]
pub(crate) fn run_callbacks(
    local: &ThreadState,
    session: &Session,
    contexts: impl Iterator<Item = usize>,
    mut phase: impl FnMut(usize, &dyn Callback),
) {
    let services = session.services();
    local.in_tool.set(true);
    for index in contexts {
        if let Some(service) = &services[index].callback {
            service.run(|callback| phase(index, callback));
        }
    }
    local.in_tool.set(false);
}

/// Runs a call's exit callbacks, and only then records it. So what they note about the call is there when its
/// record is delivered.
#[inline(always)]
pub(crate) fn conclude(
    local: &ThreadState,
    session: &Session,
    route: Route,
    call: RawCall,
    exit: impl FnMut(usize, &dyn Callback),
) {
    // The call keeps the external ids that it ran with, which an exit callback may pop.
    let mut externals = [0; MAX_CONTEXTS];
    route.recorders().for_each(|context| externals[context] = local.external(context));
    run_callbacks(local, session, route.listeners().rev(), exit);
    for context in route.recorders() {
        local.record(context, RawCall { external: externals[context], ..call });
    }
}
