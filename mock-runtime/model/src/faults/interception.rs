//! The fault `batched-interception`, which changes how many packets an intercept handler gets in one call.

use std::ops::Range;

use hsalab_formats::truth::CallRef;
use hsalab_mock_config::Fault;

use super::Faults;

impl Faults {
    /// How many of the application's `waiting` packets come in the next call, where the release would give `usual`.
    pub(crate) fn packets_per_call(
        &self,
        queue: u64,
        waiting: Range<u64>,
        usual: usize,
        call: Option<CallRef>,
    ) -> usize {
        let batching = self.iter().find_map(|injection| match injection.fault {
            Fault::BatchedInterception { packets } => Some((injection, u64::from(packets))),
            _ => None,
        });
        let Some((injection, most)) = batching else { return usual };
        let (first, count) = (waiting.start, most.min(waiting.end - waiting.start));
        if count > 1 {
            let last = first + count - 1;
            injection
                .record(format_args!("packets {first} to {last} of queue {queue} come in one call"), call);
        } else if usual > 1 {
            injection.record_once("packets come one at a time");
        }
        count as usize
    }
}
