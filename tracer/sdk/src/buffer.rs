//! A client's buffer: where records wait for its watermark or a flush.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use hsalab_tracer::__export::layer::lock;

use crate::abi::{BufferCallback, Opaque, Policy, RecordHeader, Status};
use crate::callback_thread::{self, Block, CallbackThread, Receiver};
use crate::list::List;
use crate::per_process::PerProcess;

/// How many bytes may wait for a callback, if the buffer is smaller. The tracer hands records over in bursts.
const LEAST_BACKLOG: usize = 1 << 20;

static BUFFERS: List<Buffer, 256> = List::new();

/// What a client asks for.
pub(crate) struct Settings {
    pub(crate) client: u32,
    pub(crate) context: u64,
    /// In bytes, as the watermark is.
    pub(crate) size: usize,
    pub(crate) watermark: usize,
    pub(crate) policy: Policy,
    pub(crate) callback: BufferCallback,
    pub(crate) data: Opaque,
}

pub(crate) struct Buffer {
    pub(crate) handle: u64,
    pub(crate) settings: Settings,
    thread: AtomicU64,
    /// Whether it has been destroyed, or its client has been finalised.
    is_closed: AtomicBool,
    open: PerProcess<Mutex<Open>>,
    dropped: PerProcess<AtomicU64>,
    /// The tracer's buffers in which records for this one may wait.
    pub(crate) feeders: PerProcess<OnceLock<Vec<hsalab_tracer::Buffer>>>,
}

/// The records that have not been handed to the thread yet.
#[derive(Default)]
struct Open {
    block: Block,
    records: u64,
}

pub(crate) fn create(settings: Settings) -> Result<u64, Status> {
    let (thread, is_closed, open, dropped, feeders) = Default::default();
    BUFFERS.add(|handle| Buffer { handle, settings, thread, is_closed, open, dropped, feeders })
}

pub(crate) fn find(handle: u64) -> Result<&'static Buffer, Status> {
    BUFFERS.get(handle).filter(|buffer| !buffer.is_closed()).ok_or(Status::BufferNotFound)
}

pub(crate) fn all() -> impl Iterator<Item = &'static Buffer> {
    BUFFERS.iter().filter(|buffer| !buffer.is_closed())
}

impl Buffer {
    pub(crate) fn assign(&self, thread: u64) -> Result<(), Status> {
        callback_thread::find(thread).ok_or(Status::ThreadNotFound)?;
        self.thread.store(thread, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn thread(&self) -> &'static CallbackThread {
        callback_thread::find(self.thread.load(Ordering::Relaxed))
            .expect("only a thread that exists is assigned")
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    /// Adds one record, which comes in pieces.
    pub(crate) fn add(&'static self, record: &[&[u64]]) {
        self.write(|writer| writer.add(record));
    }

    /// Lets `fill` add records. If the buffer is lossless, this then waits until its client has caught up.
    #[inline]
    pub(crate) fn write(&'static self, fill: impl FnOnce(&mut Writer<'_>)) {
        if self.is_closed() {
            return;
        }
        let (thread, limit) = (self.thread(), self.settings.size.max(LEAST_BACKLOG));
        let discards = self.settings.policy == Policy::Discard;
        let is_full = discards && thread.backlog() > limit;
        let mut writer =
            Writer { buffer: self, open: lock(&self.open), discards, is_full, has_posted: false };
        fill(&mut writer);
        let has_posted = writer.has_posted;
        drop(writer);
        if has_posted {
            thread.wake();
            if !discards && thread.backlog() > limit {
                thread.wait_for_backlog_of(limit / 2);
            }
        }
    }

    pub(crate) fn count_drops(&self, records: u64) {
        self.dropped.fetch_add(records, Ordering::Relaxed);
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }

    /// Takes in every call that has returned, and all work that has completed.
    pub(crate) fn collect(&self) {
        // The tracer's thread may be waiting for a callback thread.
        let feeders = self.feeders.get().filter(|_| !callback_thread::is_one());
        feeders.into_iter().flatten().for_each(|buffer| _ = buffer.flush());
    }

    /// Returns once the client has had all records. A buffer's callback cannot wait for that, and is told so.
    pub(crate) fn flush(&'static self) -> Result<(), Status> {
        self.collect();
        self.post(&mut lock(&self.open));
        self.thread().drain();
        if callback_thread::is_one() { Err(Status::BufferBusy) } else { Ok(()) }
    }

    /// Ends deliveries, after those that are due. Gives how many records are left over.
    pub(crate) fn close(&'static self) -> u64 {
        self.thread().drain();
        self.is_closed.store(true, Ordering::Relaxed);
        std::mem::take(&mut *lock(&self.open)).records
    }

    fn post(&'static self, open: &mut Open) {
        if std::mem::take(&mut open.records) > 0 {
            open.block = self.thread().post(self, std::mem::take(&mut open.block));
        }
    }
}

impl Receiver for Buffer {
    fn receive(&self, headers: &mut [*mut RecordHeader]) {
        let Settings { context, callback, data, .. } = self.settings;
        if !self.is_closed() {
            // SAFETY: the client gave the function and its pointer, and the headers lead to whole records.
            unsafe {
                callback(context, self.handle, headers.as_mut_ptr(), headers.len(), data, self.dropped())
            };
        }
    }
}

/// A locked buffer.
pub(crate) struct Writer<'a> {
    buffer: &'static Buffer,
    open: MutexGuard<'a, Open>,
    discards: bool,
    /// Whether the client is so far behind that records are dropped.
    is_full: bool,
    has_posted: bool,
}

impl Writer<'_> {
    /// See [`Buffer::add`].
    #[inline(always)]
    pub(crate) fn add(&mut self, record: &[&[u64]]) {
        let Settings { size, watermark, .. } = self.buffer.settings;
        let bytes: usize = record.iter().map(|&piece| size_of_val(piece)).sum();
        let fits = size_of_val(&*self.open.block) + bytes <= size;
        // Only a flush makes room in a buffer that discards and never reaches its watermark.
        if self.is_full || (!fits && self.discards && watermark > size) {
            return self.buffer.count_drops(1);
        }
        if !fits {
            self.post();
        }
        record.iter().for_each(|piece| self.open.block.extend_from_slice(piece));
        self.open.records += 1;
        if size_of_val(&*self.open.block) >= watermark {
            self.post();
        }
    }

    #[inline(never)]
    fn post(&mut self) {
        self.buffer.post(&mut self.open);
        self.has_posted = true;
    }
}
