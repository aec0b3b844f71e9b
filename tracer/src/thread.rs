//! Each thread's own state: its ids, its call in progress, and its part of each context.
//!
//! The state is one thread-local with a constant initialiser and no destructor. In a library that was opened
//! at run time every access costs a call to `__tls_get_addr`, so a traced call makes only one. A pthread key
//! frees the rest, which also works for calls made by other thread-local destructors.

use std::cell::Cell;
use std::ffi::c_void;
use std::num::NonZeroU64;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::call::{Frame, RawCall};
use crate::delivery::LaneWriter;
use crate::route::MAX_CONTEXTS;
use crate::scope::Scopes;
use crate::session::Session;
use crate::{CorrelationId, ThreadId, hip};

/// How many ids a thread takes from the shared counter at once.
const ID_BLOCK: u64 = 4096;

static NEXT_BLOCK: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LOCAL: Local = const {
        Local {
            frame: Cell::new(ptr::null()),
            scopes: Scopes::new(),
 hip: hip::Stack::new(),
            in_tool: Cell::new(false),
            next_id: Cell::new(0),
            thread: Cell::new(0),
            shares: [const { Cell::new(None) }; MAX_CONTEXTS],
        }
    };
}

pub(crate) struct Local {
    /// The innermost traced call in progress, or null.
    pub(crate) frame: Cell<*const Frame>,
    pub(crate) scopes: Scopes,
    pub(crate) hip: hip::Stack,
    /// Whether the thread is running the tool's code, whose HSA calls are not traced.
    pub(crate) in_tool: Cell<bool>,
    /// A multiple of [`ID_BLOCK`] when the block is used up.
    next_id: Cell<u64>,
    /// 0 until it is first asked for.
    thread: Cell<u32>,
    /// Owned boxes. No method runs a tool's code, so none is entered while another has one borrowed.
    shares: [Cell<Option<NonNull<Share>>>; MAX_CONTEXTS],
}

/// A thread's share of one context.
#[derive(Default)]
struct Share {
    external: u64,
    covered_externals: Vec<u64>,
    lane: Option<LaneWriter>,
}

/// Gives `use_it` the calling thread's state.
#[inline(always)]
pub(crate) fn with<T>(use_it: impl FnOnce(&Local) -> T) -> T {
    // SAFETY: the state has no destructor, so it lives as long as this thread.
    use_it(unsafe { &*LOCAL.with(ptr::from_ref) })
}

/// Runs a tool's code, so that its HSA calls are not traced.
pub(crate) fn as_tool<T>(code: impl FnOnce() -> T) -> T {
    let before = with(|local| local.in_tool.replace(true));
    let result = code();
    with(|local| local.in_tool.set(before));
    result
}

impl Local {
    #[inline(always)]
    pub(crate) fn new_id(&self) -> CorrelationId {
        let id = match self.next_id.get() {
            used_up if used_up.is_multiple_of(ID_BLOCK) => first_id_of_new_block(),
            id => id,
        };
        self.next_id.set(id + 1);
        // SAFETY: the id is not a multiple of the block's size, so it is not 0.
        CorrelationId(unsafe { NonZeroU64::new_unchecked(id) })
    }

    /// The parent of whatever begins now: the innermost traced call or [scope](crate::scope).
    #[inline(always)]
    pub(crate) fn parent(&self) -> Option<CorrelationId> {
        // SAFETY: the innermost frame lies further up this thread's stack.
        let frame = unsafe { self.frame.get().as_ref() };
        frame.map(|frame| frame.id).max(self.scopes.innermost())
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
        // SAFETY: the box is live and not borrowed.
        self.shares[context].get().map_or(0, |share| unsafe { share.as_ref() }.external)
    }

    pub(crate) fn push_external(&self, context: usize, id: u64) {
        self.with_share(context, |share| {
            share.covered_externals.push(std::mem::replace(&mut share.external, id));
        });
    }

    pub(crate) fn pop_external(&self, context: usize) -> Option<u64> {
        self.with_share(context, |share| {
            share.covered_externals.pop().map(|covered| std::mem::replace(&mut share.external, covered))
        })
    }

    /// Adds a call to the thread's lane of a context, if that takes no more than writing it.
    #[inline(always)]
    pub(crate) fn try_record(&self, context: usize, call: RawCall) -> bool {
        // SAFETY: the box is live and not borrowed.
        let share = self.shares[context].get().map(|mut share| unsafe { share.as_mut() });
        match share {
            Some(Share { lane: Some(lane), external, .. }) => {
                lane.try_push(RawCall { external: *external, ..call })
            }
            _ => false,
        }
    }

    /// Adds a call that [`try_record`](Self::try_record) would not take.
    #[cold]
    pub(crate) fn record(&self, context: usize, call: RawCall) {
        let Some(session) = Session::current() else { return };
        self.with_share(context, |share| {
            if share.lane.is_none() {
                share.lane = session.open_lane(context, self.thread());
            }
            if let Some(lane) = &mut share.lane {
                lane.push(RawCall { external: share.external, ..call });
            }
        });
        session.flush_if_detached();
    }

    /// Ends the thread's lanes. What they hold is still delivered.
    pub(crate) fn close_lanes(&self) {
        for context in (0..MAX_CONTEXTS).filter(|&context| self.shares[context].get().is_some()) {
            self.with_share(context, |share| share.lane = None);
        }
    }

    /// Forgets what a forked child inherited. Its lanes lead to a delivery thread that is not there.
    pub(crate) fn forget_parent(&self) {
        self.thread.set(0);
        self.scopes.forget();
        self.shares.iter().for_each(|share| share.set(None));
    }

    fn with_share<T>(&self, context: usize, use_it: impl FnOnce(&mut Share) -> T) -> T {
        let mut share = self.shares[context].get().unwrap_or_else(|| {
            free_at_thread_exit();
            NonNull::from(Box::leak(Box::default()))
        });
        self.shares[context].set(Some(share));
        // SAFETY: the box is live and not borrowed.
        use_it(unsafe { share.as_mut() })
    }
}

#[cold]
fn first_id_of_new_block() -> u64 {
    NEXT_BLOCK.fetch_add(ID_BLOCK, Ordering::Relaxed) + 1
}

pub(crate) fn free_at_thread_exit() {
    extern "C" fn free_shares(_: *mut c_void) {
        with(|local| {
            local.hip.free();
            for share in local.shares.iter().filter_map(Cell::take) {
                // SAFETY: the pointer came from a box, and has just left its only cell.
                drop(unsafe { Box::from_raw(share.as_ptr()) });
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
