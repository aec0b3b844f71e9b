//! How other threads reach the delivery thread, and wait for it.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use super::call_reader::CallReader;
use crate::core::failure::lock;
use crate::core::raw::RawCall;

/// Bounds the rings of short-lived threads that can wait for a slow sink.
const CAPACITY: usize = 64;

thread_local! {
    static IS_DELIVERY_THREAD: Cell<bool> = const { Cell::new(false) };
}

pub(crate) enum Message {
    /// A thread has begun to record.
    Opened(CallReader),
    /// Deliver what waits for this buffer.
    Deliver(usize),
    /// Deliver what waits for this buffer, and flush its sink.
    Flush(usize),
    /// Deliver what waits for this buffer, and then a call that its thread has left without returning.
    Unwound(usize, RawCall),
    /// The same for the calls in progress, which the function lists. The process is ending.
    EndCalls(usize, Box<dyn Fn() -> Vec<RawCall> + Send>),
}

#[derive(Default)]
struct Counts {
    posted: u64,
    served: u64,
}

pub(crate) struct Mailbox {
    sender: Sender<Message>,
    receiver: Receiver<Message>,
    counts: Mutex<Counts>,
    posted: Condvar,
    served: Condvar,
}

impl Mailbox {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(CAPACITY);
        Self { sender, receiver, counts: Mutex::default(), posted: Condvar::new(), served: Condvar::new() }
    }

    /// Sends a message, waiting for room if need be, and gives its number.
    pub(crate) fn post(&self, message: Message) -> u64 {
        // The mailbox holds the receiver, so the channel is never disconnected.
        let _ = self.sender.send(message);
        self.announce()
    }

    /// Sends a message if there is room. Without it, the periodic delivery does the same a little later.
    pub(crate) fn hint(&self, message: Message) {
        self.try_post(message);
    }

    /// Sends a message if there is room, and says whether there was.
    pub(crate) fn try_post(&self, message: Message) -> bool {
        self.sender.try_send(message).map(|()| self.announce()).is_ok()
    }

    /// Flushes a buffer and says so, unless its caller is a sink. That gets only a delivery, afterwards: a
    /// sink that asked for a flush whenever it was flushed would never let the thread rest.
    pub(crate) fn flush(&self, buffer: usize) -> bool {
        let can_wait = !IS_DELIVERY_THREAD.get();
        self.request(if can_wait { Message::Flush(buffer) } else { Message::Deliver(buffer) });
        can_wait
    }

    /// Sends a message and waits until it has been acted on. The delivery thread cannot wait for itself.
    pub(crate) fn request(&self, message: Message) {
        if IS_DELIVERY_THREAD.get() {
            return self.hint(message);
        }
        let number = self.post(message);
        drop(self.served.wait_while(lock(&self.counts), |counts| counts.served < number));
    }

    /// Waits for messages for at most `timeout`, and lets `act` handle those that have come, if any.
    pub(super) fn serve(&self, timeout: Duration, act: impl FnOnce(&mut dyn Iterator<Item = Message>)) {
        IS_DELIVERY_THREAD.set(true);
        let mut counts = lock(&self.counts);
        if counts.served == counts.posted {
            counts = self.posted.wait_timeout(counts, timeout).unwrap_or_else(PoisonError::into_inner).0;
        }
        let posted = counts.posted;
        drop(counts);
        act(&mut self.receiver.try_iter().take(CAPACITY));
        lock(&self.counts).served = posted;
        self.served.notify_all();
    }

    fn announce(&self) -> u64 {
        let mut counts = lock(&self.counts);
        counts.posted += 1;
        let number = counts.posted;
        drop(counts);
        self.posted.notify_one();
        number
    }
}
