//! Each thread's own state: its ids, its call in progress, and its part of each context.
//!
//! The state is one thread-local with a constant initialiser and no destructor, which is found through a [`fast_tls`].
//! A pthread key frees what it keeps on the heap, which also works for calls made by other thread-local
//! destructors.

mod context_state;
mod fast_tls;
mod registry;
pub(crate) mod scope;

use std::cell::Cell;
use std::ffi::c_void;
use std::hint::cold_path;
use std::num::NonZeroU64;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

pub(crate) use context_state::ContextState;
use hsalab_os::signal_gate::Gate;
use registry::Registered;
pub(crate) use registry::Registry;

use crate::core::route::{MAX_CONTEXTS, Route};
use crate::core::thread::scope::Scopes;
use crate::lifecycle::session::Session;
use crate::sources::hip;
use crate::sources::hsa::{Frame, RawCall, Shortcuts};
use crate::{CorrelationId, ThreadId};

/// How many ids a thread takes from the shared counter at once.
const ID_BLOCK: u64 = 4096;

static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LOCAL: ThreadState = const {
        ThreadState {
            frame: AtomicPtr::new(ptr::null_mut()),
            gate: Gate::new(),
            registered: Cell::new(None),
            is_ending: Cell::new(false),
            scopes: Scopes::new(),
            hip: hip::Stack::new(),
            shortcuts: Shortcuts::new(),
            in_tool: Cell::new(false),
            in_doorbell: Cell::new(false),
            next_id: Cell::new(0),
            thread: Cell::new(0),
            shares: Cell::new(None),
        }
    };
}

pub(crate) struct ThreadState {
    /// The innermost traced call in progress, or null.
    frame: AtomicPtr<Frame>,
    /// Closed while a signal handler of the program's would find a lock held or a record half made.
    pub(crate) gate: Gate,
    /// Its entry in the session's [`Registry`].
    registered: Cell<Option<NonNull<Registered>>>,
    /// Whether its destructor has run. Nothing would take it out of the registry again.
    is_ending: Cell<bool>,
    pub(crate) scopes: Scopes,
    pub(crate) hip: hip::Stack,
    pub(crate) shortcuts: Shortcuts,
    /// Whether the thread is running the tool's code, whose HSA calls are not traced.
    pub(crate) in_tool: Cell<bool>,
    /// Whether the thread is inside a store to a doorbell.
    pub(crate) in_doorbell: Cell<bool>,
    /// A multiple of [`ID_BLOCK`] when the block is used up.
    next_id: Cell<u64>,
    /// 0 until it is first asked for.
    thread: Cell<u32>,
    /// An owned box, from the first use of a share to the thread's end.
    shares: Cell<Option<NonNull<[ContextState; MAX_CONTEXTS]>>>,
}

/// The calling thread's state, if [`with`] has run on it. It lives as long as the thread.
#[inline(always)]
pub(crate) fn known() -> Option<NonNull<ThreadState>> {
    NonNull::new(fast_tls::get().cast::<ThreadState>().cast_mut())
}

/// Gives `use_it` the calling thread's state.
#[inline(always)]
pub(crate) fn with<T>(use_it: impl FnOnce(&ThreadState) -> T) -> T {
    #[cold]
    #[inline(never)]
    fn find() -> NonNull<ThreadState> {
        let local = LOCAL.with(|local| NonNull::from(local));
        fast_tls::set(local.as_ptr().cast());
        local
    }

    // SAFETY: the state has no destructor, so it lives as long as this thread.
    use_it(unsafe { known().unwrap_or_else(find).as_ref() })
}

/// The calling thread's gate for signal handlers.
#[inline(always)]
pub(crate) fn gate() -> &'static Gate {
    // SAFETY: the state lives as long as this thread, which a reference to a gate cannot leave.
    with(|local| unsafe { &*ptr::from_ref(&local.gate) })
}

/// Runs a tool's code, so that its HSA calls are not traced.
pub(crate) fn as_tool<T>(code: impl FnOnce() -> T) -> T {
    let _closed = gate().close();
    let before = with(|local| local.in_tool.replace(true));
    let result = code();
    with(|local| local.in_tool.set(before));
    result
}

impl ThreadState {
    #[inline(always)]
    pub(crate) fn frame(&self) -> *const Frame {
        self.frame.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set_frame(&self, frame: *const Frame) {
        self.frame.store(frame.cast_mut(), Ordering::Release);
    }

    /// Lets other threads see this one's calls in progress, and gives the place for those of HIP.
    #[inline]
    pub(crate) fn register(&self, session: &Session) -> Option<&Registered> {
        if self.registered.get().is_none() && !self.is_ending.get() {
            free_at_thread_exit();
            self.registered.set(Some(session.threads.add(self.thread(), &self.frame)));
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

    /// The parent of whatever begins now: the innermost traced call or [scope](crate::core::thread::scope).
    #[inline(always)]
    pub(crate) fn parent(&self) -> Option<CorrelationId> {
        // SAFETY: the innermost frame lies further up this thread's stack.
        let Some(frame) = (unsafe { self.frame().as_ref() }) else { return self.scopes.innermost() };
        cold_path();
        Some(self.scopes.innermost().map_or(frame.id, |scope| scope.max(frame.id)))
    }

    #[inline]
    pub(crate) fn thread(&self) -> ThreadId {
        if self.thread.get() == 0 {
            // SAFETY: the system call takes no arguments and cannot fail.
            self.thread.set(unsafe { libc::syscall(libc::SYS_gettid) } as u32);
        }
        ThreadId(self.thread.get())
    }

    #[inline]
    pub(crate) fn external(&self, context: usize) -> u64 {
        // SAFETY: the box is live, and the share is not borrowed.
        self.shares.get().map_or(0, |shares| unsafe { (*shares.as_ptr())[context].external() })
    }

    pub(crate) fn push_external(&self, context: usize, id: u64) {
        self.with_share(context, |share| share.push_external(id));
    }

    pub(crate) fn pop_external(&self, context: usize) -> Option<u64> {
        self.with_share(context, ContextState::pop_external)
    }

    /// Adds a call to the thread's lane of a context, which may mean waiting for room.
    #[inline]
    pub(crate) fn record(&self, context: usize, call: RawCall) {
        if !self.with_share(context, |share| share.try_record(call)) {
            self.record_slowly(context, call);
        }
    }

    #[cold]
    #[inline(never)]
    fn record_slowly(&self, context: usize, call: RawCall) {
        let Some(session) = Session::current() else { return };
        self.with_share(context, |share| share.record(call, session, self.thread()));
        session.flush_if_detached();
    }

    /// Hands the route's contexts a call that this thread is leaving without a return.
    pub(crate) fn record_unwound(&self, route: Route, call: RawCall) {
        let Some(session) = Session::current() else { return };
        for context in route.recorders() {
            session.add_unwound(
                context,
                RawCall { thread: self.thread(), external: self.external(context), ..call },
            );
        }
    }

    /// Ends the thread's lanes. What they hold is still delivered.
    pub(crate) fn close_call_writers(&self) {
        if self.shares.get().is_some() {
            (0..MAX_CONTEXTS).for_each(|context| self.with_share(context, ContextState::close_call_writer));
        }
    }

    /// Forgets what a forked child inherited. Its lanes lead to a delivery thread that is not there.
    pub(crate) fn forget_parent(&self) {
        self.thread.set(0);
        self.registered.set(None);
        self.scopes.forget();
        self.shortcuts.forget();
        self.shares.set(None);
    }

    /// The thread's share of a context, which stays in its place until the thread ends.
    #[inline]
    pub(crate) fn share(&self, context: usize) -> NonNull<ContextState> {
        let shares = self.shares.get().unwrap_or_else(|| self.make_shares());
        // SAFETY: the box is live, so its elements are not at null.
        unsafe { NonNull::new_unchecked(&raw mut (*shares.as_ptr())[context]) }
    }

    #[inline]
    fn with_share<T>(&self, context: usize, use_it: impl FnOnce(&mut ContextState) -> T) -> T {
        // SAFETY: the share is live and not borrowed.
        use_it(unsafe { self.share(context).as_mut() })
    }

    #[cold]
    fn make_shares(&self) -> NonNull<[ContextState; MAX_CONTEXTS]> {
        free_at_thread_exit();
        let shares = NonNull::from(Box::leak(Box::new(std::array::from_fn(ContextState::new))));
        self.shares.set(Some(shares));
        shares
    }
}

pub(crate) fn free_at_thread_exit() {
    extern "C" fn free_shares(_: *mut c_void) {
        with(|local| {
            let _closed = local.gate.close();
            local.is_ending.set(true);
            if let Some((entry, session)) = local.registered.take().zip(Session::current()) {
                session.threads.remove(entry);
            }
            local.hip.free();
            local.shortcuts.forget();
            if let Some(shares) = local.shares.take() {
                // SAFETY: the pointer came from a box, and nothing leads there any longer.
                drop(unsafe { Box::from_raw(shares.as_ptr()) });
            }
        });
    }

    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: the key is writable, and the library is never unmapped.
        (unsafe { libc::pthread_key_create(&mut key, Some(free_shares)) } == 0).then_some(key)
    });
    // Without a key the shares outlive their thread, but their records are still delivered.
    if let Some(key) = *key {
        // SAFETY: the key is valid. The value is never read; it only has to be non-null.
        unsafe { libc::pthread_setspecific(key, ptr::dangling()) };
    }
}
