//! The one thread-local that the hot path reads.
//!
//! It has a constant initialiser and no destructor, and is found through [`fast_local`]. A pthread key frees what it
//! keeps on the heap, which also works for calls made by other thread-local destructors.

use std::cell::Cell;
use std::ffi::c_void;
use std::hint::cold_path;
use std::num::NonZeroU64;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use hsalab_os::signal_gate::Gate;
use hsalab_os::thread_exit::AtThreadExit;

use super::cached_route::CachedRoute;
use super::cause::Cause;
use super::context_state::ContextState;
use super::fast_tls::fast_local;
use super::frame::Frame;
use super::poll::Poll;
use super::registry::{Registered, Registry};
use super::scope::{Scope, ScopeKind, Scopes};
use crate::core::journal::JournalWriter;
use crate::core::route::MAX_CONTEXTS;
use crate::{CorrelationId, ThreadId, abi};

/// How many ids a thread takes from the shared counter at once.
const ID_BLOCK: u64 = 4096;

static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

fast_local! {
    static thread_state: ThreadState =
        ThreadState {
            frame: AtomicPtr::new(ptr::null_mut()),
            gate: Gate::new(),
            registered: Cell::new(None),
            is_ending: Cell::new(false),
            scopes: Scopes::new(),
            cause: Cell::new(Cause::NONE),
            recording: CachedRoute::new(),
            listening: CachedRoute::new(),
            polling: CachedRoute::new(),
            in_tool: Cell::new(false),
            last_load: Cell::new((0, abi::Operation::hsa_init)),
            in_doorbell: Cell::new(false),
            next_id: Cell::new(0),
            thread: Cell::new(0),
            contexts: Cell::new(None),
        };
}

pub(crate) struct ThreadState {
    /// The innermost traced call in progress, or null.
    frame: AtomicPtr<Frame>,
    /// Closed while a signal handler of the program's would find a lock held or a record half made.
    pub(crate) gate: Gate,
    /// Its entry in the [`Registry`].
    registered: Cell<Option<NonNull<Registered>>>,
    /// Whether its destructor has run. Nothing would take it out of the registry again.
    is_ending: Cell<bool>,
    pub(crate) scopes: Scopes,
    pub(crate) cause: Cell<Cause>,
    /// The last route that only one context recorded, and the thread's state for that context.
    pub(crate) recording: CachedRoute<NonNull<ContextState>>,
    /// The last route for which only one context had a callback. The source that calls it knows the pointer's type.
    pub(crate) listening: CachedRoute<NonNull<()>>,
    /// The route [with the function](crate::core::route::Route::with_function) that the thread keeps calling, and the
    /// state whose [`Poll`] is that call's. It is forgotten when the parent or an external id changes with no new id.
    pub(crate) polling: CachedRoute<NonNull<ContextState>>,
    /// What `next_id` was after the last call of a function that programs poll, and that function.
    pub(crate) last_load: Cell<(u64, abi::Operation)>,
    /// Whether the thread is running the tool's code, whose HSA calls are not traced.
    pub(crate) in_tool: Cell<bool>,
    /// Whether the thread is inside a store to a doorbell.
    pub(crate) in_doorbell: Cell<bool>,
    /// A multiple of [`ID_BLOCK`] when the block is used up.
    next_id: Cell<u64>,
    /// 0 until it is first asked for.
    thread: Cell<u32>,
    /// An owned box, from the first use of a context to the thread's end.
    contexts: Cell<Option<NonNull<[ContextState; MAX_CONTEXTS]>>>,
}

/// The calling thread's state, if [`with`] has run on it. It lives as long as the thread.
#[inline(always)]
pub(crate) fn known() -> Option<NonNull<ThreadState>> {
    thread_state::known()
}

/// Gives `use_it` the calling thread's state.
#[inline(always)]
pub(crate) fn with<T>(use_it: impl FnOnce(&ThreadState) -> T) -> T {
    thread_state::with(use_it)
}

/// The calling thread's gate for signal handlers.
#[inline(always)]
pub(crate) fn gate() -> &'static Gate {
    // SAFETY: the state lives as long as this thread, which a reference to a gate cannot leave.
    with(|local| unsafe { &*ptr::from_ref(&local.gate) })
}

/// Runs a tool's code, so that its HSA calls are not traced.
pub fn as_tool<T>(code: impl FnOnce() -> T) -> T {
    let _closed = gate().close();
    let before = with(|local| local.in_tool.replace(true));
    let result = code();
    with(|local| local.in_tool.set(before));
    result
}

impl ThreadState {
    /// The innermost traced HSA call in progress.
    #[inline(always)]
    pub(crate) fn frame(&self) -> Option<&Frame> {
        // SAFETY: the innermost frame lies further up this thread's stack.
        unsafe { self.frame.load(Ordering::Relaxed).as_ref() }
    }

    /// A frame for a call that begins now, as yet untimed.
    #[inline(always)]
    pub(crate) fn new_frame(&self, id: CorrelationId, function: abi::Operation) -> Frame {
        let (parent, enclosing) = (self.parent(), self.frame.load(Ordering::Relaxed));
        Frame { id, parent, start: Cell::new(Frame::UNTIMED), enclosing, function }
    }

    /// Makes a frame the innermost. It must stay in place until it is left.
    #[inline(always)]
    pub(crate) fn enter(&self, frame: &Frame) {
        self.frame.store(ptr::from_ref(frame).cast_mut(), Ordering::Release);
    }

    #[inline(always)]
    pub(crate) fn leave(&self, frame: &Frame) {
        self.frame.store(frame.enclosing.cast_mut(), Ordering::Release);
    }

    /// Begins a scope, which [`close_scope`](Self::close_scope) ends.
    #[inline]
    pub(crate) fn open_scope(&self, kind: ScopeKind) -> Scope {
        let parent = self.parent();
        self.scopes.open(kind, self.new_id(), parent)
    }

    #[inline]
    pub(crate) fn close_scope(&self, scope: Scope) {
        self.polling.forget();
        self.scopes.close(scope);
    }

    /// A poll whose next round is the thread's next call. No call may be in progress.
    #[inline(always)]
    pub(crate) fn new_poll(&self, function: abi::Operation, result: u64) -> Poll {
        let frame = self.new_frame(CorrelationId(NonZeroU64::MAX), function);
        Poll { frame, next_id: self.next_id(), result, innermost: NonNull::from(&self.frame) }
    }

    /// The id that the thread would take next, unless its block is used up.
    #[inline(always)]
    pub(crate) fn next_id(&self) -> u64 {
        self.next_id.get()
    }

    /// The id of the call that is submitting work on this thread: its traced frame's if it is one of
    /// `submitters`. An untraced call leads nowhere, so the innermost scope takes its place, or else a new id.
    #[inline]
    pub(crate) fn submitting_id(&self, submitters: &[abi::Operation]) -> CorrelationId {
        let traced = self.frame().filter(|frame| submitters.contains(&frame.function)).map(|frame| frame.id);
        traced.or(self.scopes.innermost()).unwrap_or_else(|| self.new_id())
    }

    /// Lets other threads see this one's calls in progress, and gives the place for those that are scopes.
    #[inline(always)]
    pub(crate) fn register(&self, registry: &'static Registry) -> Option<&Registered> {
        if self.registered.get().is_none() && !self.is_ending.get() {
            cold_path();
            FREE_AT_EXIT.request();
            self.registered.set(Some(registry.add(self.thread(), &self.frame)));
        }
        // SAFETY: only this thread removes its entry.
        self.registered.get().map(|entry| unsafe { entry.as_ref() })
    }

    #[inline(always)]
    pub(crate) fn new_id(&self) -> CorrelationId {
        self.id_at_hand().unwrap_or_else(|| self.first_id_of_new_block())
    }

    /// A new id, unless the thread's block is used up.
    #[inline(always)]
    pub(crate) fn id_at_hand(&self) -> Option<CorrelationId> {
        let id = Some(self.next_id.get()).filter(|id| !id.is_multiple_of(ID_BLOCK))?;
        self.next_id.set(id + 1);
        // SAFETY: the id is not a multiple of the block's size, so it is not 0.
        Some(CorrelationId(unsafe { NonZeroU64::new_unchecked(id) }))
    }

    #[cold]
    #[inline(never)]
    fn first_id_of_new_block(&self) -> CorrelationId {
        let id = NonZeroU64::MIN.saturating_add(NEXT_BLOCK.fetch_add(ID_BLOCK, Ordering::Relaxed));
        self.next_id.set(id.get() + 1);
        CorrelationId(id)
    }

    /// The parent of whatever begins now: the innermost traced call or [`Scope`].
    #[inline(always)]
    pub(crate) fn parent(&self) -> Option<CorrelationId> {
        let Some(frame) = self.frame() else { return self.scopes.innermost() };
        cold_path();
        Some(self.scopes.innermost().map_or(frame.id, |scope| scope.max(frame.id)))
    }

    #[inline]
    pub(crate) fn thread(&self) -> ThreadId {
        if self.thread.get() == 0 {
            self.thread.set(hsalab_os::thread::id());
        }
        ThreadId(self.thread.get())
    }

    #[inline]
    pub(crate) fn external(&self, context: usize) -> u64 {
        // SAFETY: the box is live, and the state is not borrowed.
        self.contexts.get().map_or(0, |contexts| unsafe { (*contexts.as_ptr())[context].external() })
    }

    pub(crate) fn push_external(&self, context: usize, id: u64) {
        self.polling.forget();
        self.with_context(context, |state| state.push_external(id));
    }

    pub(crate) fn pop_external(&self, context: usize) -> Option<u64> {
        self.polling.forget();
        self.with_context(context, ContextState::pop_external)
    }

    /// Ends the thread's rings. What they hold is still delivered.
    pub(crate) fn close_call_writers(&self) {
        if self.contexts.get().is_some() {
            (0..MAX_CONTEXTS).for_each(|context| self.with_context(context, ContextState::close_call_writer));
        }
    }

    /// Forgets what a forked child inherited. Its rings lead to a delivery thread that is not there.
    pub(crate) fn forget_parent(&self) {
        self.thread.set(0);
        self.registered.set(None);
        self.scopes.forget();
        self.forget_routes();
        // A call in progress still points into them.
        let contexts = self.contexts.take().map(|mut contexts| {
            // SAFETY: the box is live, and no method of a state forks.
            unsafe { contexts.as_mut() }
        });
        contexts.into_iter().flatten().flat_map(|state| &mut state.journal).for_each(JournalWriter::disable);
    }

    fn forget_routes(&self) {
        self.recording.forget();
        self.listening.forget();
        self.polling.forget();
    }

    /// The thread's state for a context, which stays in its place until the thread ends.
    #[inline]
    pub(crate) fn context(&self, context: usize) -> NonNull<ContextState> {
        let contexts = self.contexts.get().unwrap_or_else(|| self.make_contexts());
        // SAFETY: the box is live, so its elements are not at null.
        unsafe { NonNull::new_unchecked(&raw mut (*contexts.as_ptr())[context]) }
    }

    #[inline]
    pub(crate) fn with_context<T>(&self, context: usize, use_it: impl FnOnce(&mut ContextState) -> T) -> T {
        // SAFETY: the state is live and not borrowed.
        use_it(unsafe { self.context(context).as_mut() })
    }

    #[cold]
    fn make_contexts(&self) -> NonNull<[ContextState; MAX_CONTEXTS]> {
        FREE_AT_EXIT.request();
        let contexts = NonNull::from(Box::leak(Box::new(std::array::from_fn(ContextState::new))));
        self.contexts.set(Some(contexts));
        contexts
    }
}

/// If it cannot be requested, the contexts' states outlive their thread. Their records are still delivered.
static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);

extern "C" fn free(_: *mut c_void) {
    with(|local| {
        let _closed = local.gate.close();
        local.is_ending.set(true);
        if let Some(entry) = local.registered.take() {
            // SAFETY: the registry gave it, and the thread has forgotten it.
            unsafe { Registry::remove(entry) };
        }
        local.forget_routes();
        if let Some(contexts) = local.contexts.take() {
            // SAFETY: the pointer came from a box, and nothing leads there any longer.
            drop(unsafe { Box::from_raw(contexts.as_ptr()) });
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parent_is_whatever_began_last_and_is_still_open() {
        with(|local| {
            let outer = local.open_scope(ScopeKind::Range);
            let call = local.open_scope(ScopeKind::Call);
            assert_eq!((outer.parent, call.parent), (None, Some(outer.id)));
            assert_eq!(local.submitting_id(&[]), call.id);

            let frame = local.new_frame(local.new_id(), abi::Operation::hsa_iterate_agents);
            local.enter(&frame);
            let straddling = local.open_scope(ScopeKind::Range);
            assert!(straddling.parent > Some(call.id));
            local.leave(&frame);
            local.close_scope(call);
            assert_eq!(local.parent(), Some(straddling.id));

            local.close_scope(straddling);
            assert_eq!(local.parent(), Some(outer.id));
            local.close_scope(outer);
            assert_eq!(local.parent(), None);
        });
    }
}
