//! The threads on which clients get their buffers' records.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex};

use hsalab_tracer::__export::layer::{as_tool, lock, report};

use crate::abi::{Opaque, RecordHeader, Status, THIS_LIBRARY, ThreadCallback};
use crate::list::List;
use crate::per_process::PerProcess;

const NAME: &CStr = c"hsalab-callback";

/// The most blocks whose memory is kept for use again.
const SPARE_BLOCKS: usize = 256;

static DEFAULT: LazyLock<CallbackThread> = LazyLock::new(CallbackThread::default);
static CREATED: List<CallbackThread, 64> = List::new();
static WATCHERS: List<Watcher, 64> = List::new();

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Records that are delivered together, one after the other.
pub(crate) type Block = Vec<u64>;

/// What takes a block's records.
pub(crate) trait Receiver: Sync {
    fn receive(&self, headers: &mut [*mut RecordHeader]);
}

#[derive(Default)]
pub(crate) struct CallbackThread(PerProcess<Shared>);

#[derive(Default)]
struct Shared {
    is_started: AtomicBool,
    queue: Mutex<Queue>,
    /// The bytes in the queue and in the block that is being delivered. It changes only under the queue's lock.
    backlog: AtomicUsize,
    posted: Condvar,
    served: Condvar,
}

#[derive(Default)]
struct Queue {
    blocks: VecDeque<(&'static dyn Receiver, Block)>,
    spare: Vec<Block>,
    posted: u64,
    served: u64,
    is_idle: bool,
    /// How many threads wait for deliveries.
    waiters: usize,
}

/// A client's wish to hear of the library's threads.
pub(crate) struct Watcher {
    pub(crate) before: Option<ThreadCallback>,
    pub(crate) after: Option<ThreadCallback>,
    pub(crate) data: Opaque,
}

pub(crate) fn watch(watcher: Watcher) -> Result<(), Status> {
    WATCHERS.add(|_| watcher).map(drop)
}

/// Runs the callback that `which` picks, of each watcher.
pub(crate) fn tell_watchers(which: fn(&Watcher) -> Option<ThreadCallback>) {
    for watcher in WATCHERS.iter() {
        // SAFETY: the client gave the function and its pointer.
        which(watcher).into_iter().for_each(|callback| unsafe { callback(THIS_LIBRARY, watcher.data) });
    }
}

pub(crate) fn create() -> Result<u64, Status> {
    CREATED.add(|_| CallbackThread::default())
}

/// Handle 0 is that of the thread which every buffer has at first.
pub(crate) fn find(handle: u64) -> Option<&'static CallbackThread> {
    if handle == 0 { Some(&DEFAULT) } else { CREATED.get(handle) }
}

/// Whether this is one of the threads, which must not wait for any of them.
pub(crate) fn is_one() -> bool {
    IS_CALLBACK_THREAD.get()
}

impl CallbackThread {
    /// Starts the thread, unless this process has done so.
    pub(crate) fn start(&'static self) {
        let shared: &'static Shared = &self.0;
        if shared.is_started.load(Ordering::Relaxed) || shared.is_started.swap(true, Ordering::Relaxed) {
            return;
        }
        as_tool(|| tell_watchers(|watcher| watcher.before));
        if let Err(error) = hsalab_os::thread::spawn(NAME, Box::new(|| as_tool(|| shared.serve()))) {
            // Nothing could be delivered, and a lossless buffer would hold the program up for ever.
            report(format_args!("cannot start a thread for a profiler's records: {error}"));
            std::process::abort();
        }
        as_tool(|| tell_watchers(|watcher| watcher.after));
    }

    /// Queues a block, and gives an empty one. The thread hears of it at the next [`wake`](Self::wake).
    pub(crate) fn post(&self, receiver: &'static dyn Receiver, block: Block) -> Block {
        let mut queue = lock(&self.0.queue);
        self.0.backlog.fetch_add(size_of_val(&*block), Ordering::Relaxed);
        queue.posted += 1;
        queue.blocks.push_back((receiver, block));
        queue.spare.pop().unwrap_or_default()
    }

    pub(crate) fn wake(&'static self) {
        self.start();
        if std::mem::take(&mut lock(&self.0.queue).is_idle) {
            self.0.posted.notify_one();
        }
    }

    /// How many bytes wait for delivery.
    pub(crate) fn backlog(&self) -> usize {
        self.0.backlog.load(Ordering::Relaxed)
    }

    pub(crate) fn wait_for_backlog_of(&'static self, bytes: usize) {
        self.wait_while(&|_| self.backlog() > bytes);
    }

    /// Waits until all that has been posted so far is delivered.
    pub(crate) fn drain(&'static self) {
        let posted = lock(&self.0.queue).posted;
        self.wait_while(&|queue| queue.served < posted);
    }

    fn wait_while(&'static self, is_behind: &dyn Fn(&Queue) -> bool) {
        if !is_behind(&lock(&self.0.queue)) {
            return;
        }
        self.wake();
        let mut queue = lock(&self.0.queue);
        queue.waiters += 1;
        if let Ok(mut queue) = self.0.served.wait_while(queue, |queue| is_behind(queue) && !is_one()) {
            queue.waiters -= 1;
        }
    }
}

impl Shared {
    fn serve(&self) {
        IS_CALLBACK_THREAD.set(true);
        let (mut headers, mut pointers) = (Vec::new(), Vec::new());
        let mut queue = lock(&self.queue);
        loop {
            let Some((receiver, mut block)) = queue.blocks.pop_front() else {
                queue.is_idle = true;
                queue = self.posted.wait(queue).unwrap_or_else(|poisoned| poisoned.into_inner());
                continue;
            };
            drop(queue);
            let mut rest = &mut *block;
            while !rest.is_empty() {
                let (header, length) = RecordHeader::of(rest);
                headers.push(header);
                rest = &mut rest[length..];
            }
            pointers.extend(headers.iter_mut().map(std::ptr::from_mut));
            receiver.receive(&mut pointers);
            pointers.clear();
            headers.clear();

            queue = lock(&self.queue);
            queue.served += 1;
            self.backlog.fetch_sub(size_of_val(&*block), Ordering::Relaxed);
            if queue.spare.len() < SPARE_BLOCKS {
                block.clear();
                queue.spare.push(block);
            }
            if queue.waiters > 0 {
                self.served.notify_all();
            }
        }
    }
}
