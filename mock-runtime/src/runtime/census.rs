//! The ground truth's census records, which tell what tools hold as a runtime or a process ends.

use hsalab_formats::truth::{Census, Occasion};

use super::lock::{self, Locked};
use crate::host::heap;
use crate::process::state::process;
use crate::process::{calling_thread, truth_file};

/// Logs the census of a process that is exiting, with or without a runtime.
pub(crate) fn take_at_exit() {
    if !truth_file::is_kept() {
        return;
    }
    // A signal handler may call `exit` while its thread holds the lock.
    match lock::lock_unless_held() {
        Some(mut runtime) => runtime.take_census(Occasion::Exit),
        None => process().truth.record(|| of_process(Occasion::Exit)),
    }
}

impl Locked {
    pub(crate) fn take_census(&mut self, occasion: Occasion) {
        self.process
            .truth
            .record(|| self.count_tools_objects(of_process(occasion), self.ready_tool_handlers()));
    }
}

/// The part of a census that outlasts a runtime.
fn of_process(occasion: Occasion) -> Census {
    // A handler that calls `exit` may have interrupted `malloc`, whose locks `mallinfo2` takes.
    let is_in_handler = occasion == Occasion::Exit && calling_thread::gate().may_be_in_handler();
    let heap_bytes = if is_in_handler { None } else { heap::bytes_in_use() };
    process().tool_usage.census().time(process().truth.now()).occasion(occasion).heap_bytes(heap_bytes)
}
