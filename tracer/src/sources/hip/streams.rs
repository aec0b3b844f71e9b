//! Gives each HIP stream an identity of its own.
//!
//! A handle does not serve: HIP gives a destroyed stream's to the next, the null handle means another stream on
//! each device, and `hipStreamPerThread` another on each device and thread.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_os::thread_exit::AtThreadExit;

use super::library;
use crate::core::failure::lock;
use crate::core::thread;
use crate::types::stream::IdentifiedStream;
use crate::{Stream, StreamId, StreamKind};

static PROCESS: Mutex<ProcessStreams> = Mutex::new(ProcessStreams::new());

/// How often a handle has lost its meaning. It changes only under the lock.
static REMOVALS: AtomicU64 = AtomicU64::new(0);

struct ProcessStreams {
    latest: StreamId,
    /// The streams that the program has made and not destroyed.
    created: BTreeMap<Stream, StreamId>,
    /// By device, but for device 0.
    null: BTreeMap<u32, StreamId>,
    /// How often each device has been reset, which destroys its per-thread streams.
    resets: BTreeMap<u32, u64>,
}

struct ThreadStreams {
    /// The thread's current device and its null stream, unless a call may have changed the device.
    current: Option<(u32, StreamId)>,
    /// The last created stream that the thread has named, with [`REMOVALS`] at that time.
    last: Option<(Stream, u64, StreamId)>,
    /// By device, each with the device's count of resets when it was first used.
    own: BTreeMap<u32, (u64, StreamId)>,
}

thread::fast_local! {
    /// It has no destructor, since other destructors call HIP.
    static hip_streams: Cell<ManuallyDrop<Option<Box<ThreadStreams>>>> = Cell::new(ManuallyDrop::new(None));
}

/// The stream that a `hipStream_t` means on this thread at this moment. The signal gate must be closed.
pub(crate) fn identify(handle: u64) -> IdentifiedStream {
    let stream = Stream::meant_by(handle, thread::with(|local| local.thread().0));
    let id = match stream.kind() {
        StreamKind::Null => with_thread(|streams| streams.current().1),
        StreamKind::PerThread(_) => with_thread(ThreadStreams::own),
        StreamKind::Created => with_thread(|streams| streams.created(stream)),
    };
    IdentifiedStream { stream, id }
}

/// Gives a new identity to the handle of a stream that has just been made.
pub(super) fn created(handle: u64) -> IdentifiedStream {
    lock(&PROCESS).remove(Stream(handle));
    identify(handle)
}

pub(super) fn destroyed(IdentifiedStream { stream, id }: IdentifiedStream) {
    let mut process = lock(&PROCESS);
    // Another thread may have been given the handle already.
    if process.created.get(&stream) == Some(&id) {
        process.remove(stream);
    }
}

/// Notes that the thread's current device may have changed.
pub(super) fn forget_device() {
    with_thread(|streams| streams.current = None);
}

/// Notes that the thread's current device has been reset.
pub(super) fn device_reset() {
    let (device, _) = with_thread(ThreadStreams::current);
    *lock(&PROCESS).resets.entry(device).or_default() += 1;
}

impl ProcessStreams {
    const fn new() -> Self {
        let latest = StreamId::FIRST_NULL;
        Self { latest, created: BTreeMap::new(), null: BTreeMap::new(), resets: BTreeMap::new() }
    }

    fn remove(&mut self, stream: Stream) {
        self.created.remove(&stream);
        REMOVALS.fetch_add(1, Ordering::Release);
    }

    fn null(&mut self, device: u32) -> StreamId {
        match device {
            0 => StreamId::FIRST_NULL,
            _ => *self.null.entry(device).or_insert_with(|| self.latest.advance()),
        }
    }
}

impl ThreadStreams {
    fn current(&mut self) -> (u32, StreamId) {
        *self.current.get_or_insert_with(|| {
            let device = library::examined().map_or(0, library::Hip::current_device);
            (device, lock(&PROCESS).null(device))
        })
    }

    #[inline]
    fn created(&mut self, stream: Stream) -> StreamId {
        match self.last {
            Some((last, removals, id)) if last == stream && removals == REMOVALS.load(Ordering::Acquire) => {
                id
            }
            _ => self.look_up(stream),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, stream: Stream) -> StreamId {
        let ProcessStreams { latest, created, .. } = &mut *lock(&PROCESS);
        let id = *created.entry(stream).or_insert_with(|| latest.advance());
        self.last = Some((stream, REMOVALS.load(Ordering::Acquire), id));
        id
    }

    #[inline(never)]
    fn own(&mut self) -> StreamId {
        let (device, _) = self.current();
        let mut process = lock(&PROCESS);
        let resets = process.resets.get(&device).copied().unwrap_or(0);
        let known = self.own.get(&device).filter(|&&(then, _)| then == resets);
        let id = known.map_or_else(|| process.latest.advance(), |&(_, id)| id);
        self.own.insert(device, (resets, id));
        id
    }
}

#[inline(always)]
fn with_thread<T>(use_them: impl FnOnce(&mut ThreadStreams) -> T) -> T {
    static FREE_AT_EXIT: AtThreadExit = AtThreadExit::new(free);
    extern "C" fn free(_: *mut c_void) {
        let _closed = thread::gate().close();
        drop(ManuallyDrop::into_inner(hip_streams::with(Cell::take)));
    }

    let mut streams = hip_streams::with(Cell::take);
    let result = use_them(streams.get_or_insert_with(|| {
        std::hint::cold_path();
        FREE_AT_EXIT.request();
        // Every thread starts on device 0, and a hook reports each call that could change that. Asking would have HIP set up
        // its thread-locals early, which moves the program's heap.
        let is_known = library::examined().is_some_and(|hip| hip.registration.is_some());
        Box::new(ThreadStreams {
            current: is_known.then_some((0, StreamId::FIRST_NULL)),
            last: None,
            own: BTreeMap::new(),
        })
    }));
    hip_streams::with(|place| place.set(streams));
    result
}
