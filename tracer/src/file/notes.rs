//! Records that the program's threads make, on their way to the thread that writes the file.

use std::sync::{Mutex, OnceLock};

use hsalab_formats::trace::Record;

use crate::Buffer;
use crate::core::failure::lock;

/// How many may wait before a thread that adds more is held up.
const MAX_WAITING: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Notes {
    waiting: Mutex<Vec<Record>>,
    /// A buffer whose sink takes the notes when it is flushed.
    pub(super) buffer: OnceLock<Buffer>,
}

impl Notes {
    pub(super) fn add(&self, record: impl Into<Record>) {
        lock(&self.waiting).push(record.into());
    }

    /// May wait for the delivery thread, so its caller must hold no lock.
    pub(super) fn wait_for_room(&self) {
        if lock(&self.waiting).len() >= MAX_WAITING {
            self.buffer.get().map(|buffer| buffer.flush());
        }
    }

    pub(super) fn take(&self) -> Vec<Record> {
        std::mem::take(&mut lock(&self.waiting))
    }
}
