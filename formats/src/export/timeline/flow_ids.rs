//! Gives each arrow its id.
//!
//! Kineto's readers, such as TraceLens, find a call's work by the flow whose id is the call's `correlation`. Viewers
//! need each id only once in a file. So a call's id goes to its first work, and only in the file's first process.

use rustc_hash::FxHashMap;

use crate::ThreadId;
use crate::trace::Record;

/// The other flows are numbered from here. JavaScript still counts exactly in this range.
const FIRST_INVENTED: u64 = 1 << 48;

#[derive(Default)]
pub(super) struct FlowIds {
    invented: u64,
    is_past_first_process: bool,
    /// The latest call of each thread whose id is taken. Work comes in the order of its calls.
    taken: FxHashMap<ThreadId, u64>,
}

impl FlowIds {
    pub(super) fn next(&mut self, call: u64, thread: ThreadId, work: &Record) -> u64 {
        // A barrier often precedes the kernel that the call is there for.
        let is_wanted = !self.is_past_first_process && !matches!(work, Record::Barrier(_));
        if is_wanted && call < FIRST_INVENTED {
            let taken = self.taken.entry(thread).or_default();
            if call > *taken {
                *taken = call;
                return call;
            }
        }
        self.invented += 1;
        FIRST_INVENTED + self.invented
    }

    pub(super) fn end_process(&mut self) {
        self.is_past_first_process = true;
    }
}
