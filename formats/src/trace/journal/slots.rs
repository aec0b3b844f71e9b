//! Hands out slots, and copies what they hold into the trace.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use hsalab_os::file::{MappedFile, Pages, PrivateFile};
use hsalab_os::pages;

use super::slot::{Fill, Half, LARGEST, Memory};
use super::{JOURNAL_EXTENSION, Packer};
use crate::container::{Schema, Writer};
use crate::trace::call::Call;
use crate::trace::packed_calls::Previous;
use crate::{CorrelationId, Nanos, ThreadId, WriteError};

/// The size of a thread's first slot. Each that it fills is followed by a larger one, so idle threads cost little.
const SMALLEST: usize = 8 << 10;
const GROWTH: usize = 4;

/// How many slots of threads that have ended may wait to be saved together.
const MAX_RETURNED: usize = 16;

/// The writer's end of all slots. Each method that takes the trace's writer leaves it flushed.
#[derive(Debug)]
pub struct Journal {
    /// `None` if the slots are plain memory.
    file: Option<MappedFile>,
    /// What ties the slots to their trace.
    trace: u64,
    taken: Vec<Slot>,
    free: Vec<Arc<Memory>>,
    latest: Nanos,
    /// The first failure to write since [`take_failure`](Self::take_failure).
    failure: Option<WriteError>,
}

/// A slot that has been handed out.
#[derive(Debug)]
struct Slot {
    memory: Arc<Memory>,
    thread: ThreadId,
    /// What has been saved of each half.
    calls: Fill,
    details: Fill,
    /// The state of its run after those calls.
    previous: Previous,
    /// Whether it lies in a file that has been removed.
    is_orphan: bool,
    /// Whether all of it is saved, and its thread adds no more.
    is_spent: bool,
}

impl Slot {
    fn is_returned(&self) -> bool {
        self.memory.head().is_returned.load(Ordering::Acquire)
    }

    /// Appends what is new to a chunk, and tells how many records that is. `see` gets each call. Without it, those of
    /// a slot that has been returned are not even unpacked.
    fn save(&mut self, chunk: u32, out: &mut Vec<u8>, see: Option<&mut dyn FnMut(&Call)>) -> io::Result<u64> {
        self.is_spent = self.is_returned();
        // In this order, so that each call has its details.
        let (calls, run) = self.memory.filled(Half::Calls);
        let (details, frames) = self.memory.filled(Half::Details);
        let before =
            [std::mem::replace(&mut self.calls, calls), std::mem::replace(&mut self.details, details)];
        let (head, start) = (self.memory.head(), out.len());
        head.marks(Half::Calls).announce(before[0].bytes()..calls.bytes(), chunk);
        head.marks(Half::Details).announce(before[1].bytes()..details.bytes(), chunk);
        // Only a child that was cloned without `fork` can have spoilt the slot.
        let spoilt = || io::Error::other("another process has written into its journal");
        let (run, frames) =
            run.get(before[0].bytes()..).zip(frames.get(before[1].bytes()..)).ok_or_else(spoilt)?;
        out.extend_from_slice(frames);
        let copied = match see {
            None if self.is_spent => self.previous.put_rest_of_run(run, out, None),
            None => self.previous.put_rest_of_run(run, out, Some(&mut |_| {})),
            see => self.previous.put_rest_of_run(run, out, see),
        };
        copied.map_err(|_| spoilt()).inspect_err(|_| out.truncate(start))?;
        Ok((calls.records() + details.records()).saturating_sub(before[0].records() + before[1].records()))
    }

    fn latest(&self) -> Nanos {
        self.previous.end().max(Nanos(self.memory.head().latest.load(Ordering::Relaxed)))
    }
}

impl Journal {
    /// The journal of a trace that has just been created. Its file exists from the first slot on.
    pub fn new<R: Schema>(writer: &mut Writer<R, PrivateFile>) -> Self {
        let (file, trace) = (Some(MappedFile::beside(writer.file(), JOURNAL_EXTENSION)), writer.created());
        Self { file, trace, taken: Vec::new(), free: Vec::new(), latest: Nanos(0), failure: None }
    }

    /// Gives a thread a slot. `last` is the size of the one that it has filled and dropped, if any.
    pub fn open<R: Schema>(
        &mut self,
        writer: &mut Writer<R, PrivateFile>,
        thread: ThreadId,
        last: Option<usize>,
    ) -> io::Result<Packer> {
        let size = last.map_or(SMALLEST.max(pages::size()), |size| (size * GROWTH).min(LARGEST));
        let returned = || self.taken.iter().filter(|slot| slot.is_returned());
        // A thread has its calls in one slot at a time, which keeps them in order.
        if returned().any(|slot| slot.thread == thread) || returned().count() >= MAX_RETURNED {
            self.save_where(writer, Slot::is_returned, None);
        }
        let memory = match self.free.iter().position(|memory| memory.size == size) {
            Some(index) => self.free.swap_remove(index),
            None => {
                let pages = self.file.as_mut().map(|file| file.grow(writer.file(), size));
                Arc::new(Memory::new(pages.unwrap_or_else(|| Pages::anonymous(size))?, size, self.trace))
            }
        };
        let (calls, details, previous, is_orphan, is_spent) = Default::default();
        self.taken.push(Slot {
            memory: memory.clone(),
            thread,
            calls,
            details,
            previous,
            is_orphan,
            is_spent,
        });
        Ok(Packer::new(memory))
    }

    /// Writes every call that has been packed.
    pub fn save<R: Schema>(&mut self, writer: &mut Writer<R, PrivateFile>) {
        self.save_where(writer, |_| true, None);
    }

    /// Saves for the last time. `see` gets the id of each call that is written now, and of each thread's last before.
    pub fn close<R: Schema>(
        &mut self,
        writer: &mut Writer<R, PrivateFile>,
        see: &mut dyn FnMut(CorrelationId),
    ) {
        self.taken.iter().for_each(|slot| see(slot.previous.id()));
        self.save_where(writer, |_| true, Some(&mut |call| see(call.id)));
        self.remove_file();
        self.taken.clear();
    }

    /// Removes the file, as the process is about to end. If it goes on after all, each thread moves to a new one.
    pub fn remove_file(&mut self) {
        self.file.iter_mut().for_each(MappedFile::remove);
        self.free.clear();
        for slot in &mut self.taken {
            slot.is_orphan = true;
            slot.memory.head().limit.store(0, Ordering::Relaxed);
        }
    }

    /// The latest end of a call that has been saved.
    pub fn latest(&self) -> Nanos {
        self.latest
    }

    /// Why records were lost, if any were since the last time. The trace has counted them.
    pub fn take_failure(&mut self) -> Option<WriteError> {
        self.failure.take()
    }

    fn save_where<R: Schema>(
        &mut self,
        writer: &mut Writer<R, PrivateFile>,
        is_chosen: fn(&Slot) -> bool,
        mut see: Option<&mut dyn FnMut(&Call)>,
    ) {
        let mut note = |outcome: Result<(), WriteError>| self.failure = self.failure.take().or(outcome.err());
        for slot in self.taken.iter_mut().filter(|slot| is_chosen(slot)) {
            let (chunk, mut spoilt) = (writer.next_chunk(), None);
            let see = see.as_mut().map(|see| &mut **see as &mut dyn FnMut(&Call));
            note(writer.write_packed(|out, _| {
                slot.save(chunk, out, see).map_err(|cause| spoilt = Some(cause)).unwrap_or(0)
            }));
            note(spoilt.map_or(Ok(()), |cause| Err(writer.count_loss(1, cause))));
            self.latest = self.latest.max(slot.latest());
        }
        note(writer.flush());
        for Slot { memory, is_orphan, .. } in self.taken.extract_if(.., |slot| slot.is_spent) {
            [Half::Calls, Half::Details].into_iter().for_each(|half| memory.head().marks(half).clear());
            memory.head().is_returned.store(false, Ordering::Relaxed);
            self.free.extend((!is_orphan).then_some(memory));
        }
    }
}
