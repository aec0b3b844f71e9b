//! A thread's end of the ring that carries its calls to one buffer.

use std::sync::Arc;

use super::call_reader::CallReader;
use super::{Mailbox, Message};
use crate::core::Store;
use crate::core::raw::RawCall;
use crate::core::ring;
use crate::{Policy, ThreadId};

pub(crate) struct CallWriter {
    calls: ring::Writer<RawCall>,
    buffer: usize,
    store: Arc<Store>,
    mailbox: Arc<Mailbox>,
    /// Whether calls are being discarded, and the delivery thread knows that the ring is full.
    overflowing: bool,
}

impl CallWriter {
    /// Opens a ring for a call. If that would wait for the sink, a discarding buffer drops the call instead.
    pub(crate) fn open(
        buffer: usize,
        store: Arc<Store>,
        mailbox: Arc<Mailbox>,
        thread: ThreadId,
    ) -> Option<Self> {
        let (mut calls, reader) = ring::ring(store.options.size);
        calls.grant(store.options.watermark - 1);
        let opened = Message::Opened(CallReader { calls: reader, buffer, thread, last: None });
        if store.options.policy == Policy::Lossless {
            mailbox.post(opened);
        } else if !mailbox.try_post(opened) {
            store.count_drop();
            return None;
        }
        Some(Self { calls, buffer, store, mailbox, overflowing: false })
    }

    /// Adds a call, unless it would reach the watermark or the ring may be full.
    #[inline(always)]
    pub(crate) fn try_push(&mut self, call: RawCall) -> bool {
        self.calls.push(call)
    }

    /// Adds a call, or applies the buffer's policy to it.
    pub(crate) fn push(&mut self, call: RawCall) {
        if self.try_push(call) {
            return;
        }
        while !self.push_if_room(call) {
            match self.store.options.policy {
                Policy::Lossless => self.mailbox.request(Message::Deliver(self.buffer)),
                Policy::Discard => return self.discard(),
            }
        }
        self.overflowing = false;
        self.calls.grant(self.store.options.watermark - 1);
        self.ask_for_delivery();
    }

    /// Asks once for all rings, so that a slow sink does not fill the mailbox.
    fn ask_for_delivery(&self) {
        if self.store.want_delivery() {
            self.mailbox.hint(Message::Deliver(self.buffer));
        }
    }

    fn push_if_room(&mut self, call: RawCall) -> bool {
        self.calls.grant(1);
        self.calls.push(call)
    }

    fn discard(&mut self) {
        self.store.count_drop();
        if !std::mem::replace(&mut self.overflowing, true) {
            self.ask_for_delivery();
        }
    }
}
