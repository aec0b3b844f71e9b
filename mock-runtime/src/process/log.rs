//! Where the model's records and messages go: the ground truth's file, and stderr.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_formats::truth::Record;
use hsalab_mock_model::{Log, Nanos};

use super::{clock, truth_file};
use crate::message;

/// Whether any thread has failed a check. Every call asks, and this is quicker to read than a thread's own flag.
static ANY_HAS_FAILED: AtomicBool = AtomicBool::new(false);

thread_local!(static HAS_FAILED: Cell<bool> = const { Cell::new(false) });

pub(super) struct ProcessLog;

impl Log for ProcessLog {
    fn wants_records(&self) -> bool {
        truth_file::is_kept()
    }

    fn record(&self, record: &Record) {
        truth_file::write(record);
    }

    fn flush(&self) {
        truth_file::flush();
    }

    fn say(&self, message: &dyn Display) {
        message::say(message);
    }

    fn now(&self) -> Nanos {
        clock::now()
    }

    fn fail_call(&self) {
        HAS_FAILED.set(true);
        ANY_HAS_FAILED.store(true, Ordering::Relaxed);
    }

    fn has_call_failed(&self) -> bool {
        HAS_FAILED.get()
    }
}

#[inline]
pub(super) fn has_any_thread_failed() -> bool {
    ANY_HAS_FAILED.load(Ordering::Relaxed)
}

pub(super) fn has_this_thread_failed() -> bool {
    HAS_FAILED.get()
}

/// Whether the calling thread has failed a misuse check since it last asked.
pub(super) fn take_failure() -> bool {
    HAS_FAILED.take()
}
