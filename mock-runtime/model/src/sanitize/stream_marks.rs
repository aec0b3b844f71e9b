//! Places in a stream what HIP does without telling HSA. A thread says what its next dispatch stands for, and makes one.

use hsalab_formats::ThreadId;
use hsalab_sanitizer::Activity;

use super::Sanitizing;
use crate::events::SignalId;

/// What a call of HIP's does once its stream has come to it.
pub enum StreamEvent {
    Allocate {
        address: u64,
        bytes: u64,
    },
    Free {
        address: u64,
    },
    /// It waits for what the thread has [found done](Sanitizing::begin_for_stream).
    Wait,
}

impl Sanitizing {
    /// Has the thread's next dispatch stand for an event, and tells whether it is wanted.
    pub fn expect_mark(&mut self, thread: ThreadId, event: StreamEvent) -> bool {
        let activity = match event {
            StreamEvent::Allocate { address, bytes } => {
                let bytes = address..address.saturating_add(bytes);
                self.pooled.extract_if(bytes.clone(), |_, _| true).for_each(drop);
                self.pooled.insert(address, (bytes.end, self.inspector.stack()));
                Some(Activity::Allocate(bytes))
            }
            StreamEvent::Free { address } => match self.pooled.get(&address) {
                Some(&(end, _)) => Some(Activity::Free(address..end)),
                None => return false,
            },
            StreamEvent::Wait => {
                let mut read = self.read_for_stream.get(&thread).into_iter().flatten();
                if !read.any(|signal| self.checker.order.is_news(signal.0)) {
                    return false;
                }
                None
            }
        };
        self.marks.insert(thread, activity);
        true
    }

    /// Tells whether the thread has made the dispatch that was expected.
    pub fn end_mark(&mut self, thread: ThreadId) -> bool {
        self.marks.remove(&thread).is_none()
    }

    /// From now on, what the thread finds done orders only its dispatches. HIP drops a stream's wait for an event that is
    /// done, and that must not order other streams too.
    pub fn begin_for_stream(&mut self, thread: ThreadId) {
        self.read_for_stream.insert(thread, Vec::new());
    }

    /// Unless a dispatch has carried the order into the stream, it goes to the host after all.
    pub fn end_for_stream(&mut self, thread: ThreadId, is_carried: bool) {
        let read = self.read_for_stream.remove(&thread).filter(|_| !is_carried);
        read.into_iter().flatten().for_each(|signal| self.host_sees(signal));
    }

    /// A thread begins or ends the launch of a graph that runs none of the program's functions.
    pub fn note_graph_launch(&mut self, thread: ThreadId, is_beginning: bool) {
        if is_beginning {
            self.launching_graphs.insert(thread);
        } else {
            self.launching_graphs.remove(&thread);
        }
    }

    /// A thread has asked for a handler. One that it asks for on behalf of a stream or such a graph only keeps HIP's books.
    pub fn note_handler(&mut self, thread: ThreadId, signal: SignalId) {
        if self.read_for_stream.contains_key(&thread) || self.launching_graphs.contains(&thread) {
            self.bookkeeping.insert(signal);
        } else {
            self.bookkeeping.remove(&signal);
        }
    }

    /// A thread is about to run a handler of the application's. Gives true if it then acts [for a stream](Self::begin_for_stream).
    pub fn begin_handler(&mut self, thread: ThreadId, signal: SignalId) -> bool {
        let is_for_stream = self.bookkeeping.remove(&signal);
        if is_for_stream {
            self.begin_for_stream(thread);
        }
        self.thread_sees(thread, signal);
        is_for_stream
    }

    /// HIP is about to free something, which it may do for what it has seen on a stream's behalf.
    pub(super) fn give_readings_to_host(&mut self) {
        self.read_for_stream.values().flatten().for_each(|signal| self.checker.order.host_sees(signal.0));
    }

    /// A thread of the application has read a signal, or waited for it.
    pub fn thread_sees(&mut self, thread: ThreadId, signal: SignalId) {
        match self.read_for_stream.get_mut(&thread) {
            Some(read) => read.push(signal),
            None => self.host_sees(signal),
        }
    }
}
