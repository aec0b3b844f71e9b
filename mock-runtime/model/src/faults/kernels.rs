//! The faults that stop a dispatch: `endless-kernel`, `queue-error` and `memory-fault`.

use hsalab_mock_config::Fault;

use super::{Faults, Injection};
use crate::Status;

/// The address that an injected memory fault says that the kernel touched.
const WILD_ADDRESS: u64 = 0xdead_0000;

/// How a packet stops its queue, whether through an injected fault or a mistake in the packet.
pub(crate) enum Failure {
    /// The packet processor refuses the packet, and ROCr reports that with this status.
    Refused(Status),
    /// The packet makes the GPU touch this address, where nothing is mapped.
    Unmapped(u64),
    /// The kernel writes to this address, which its GPU may only read.
    ReadOnly(u64),
    /// The kernel starts and never ends.
    Endless,
}

impl Faults {
    /// Counts one of the application's dispatches, and gives the first fault that stops it. Every fault counts it.
    pub(crate) fn hit_kernel(&self, symbol: &[u8]) -> Option<(&Injection, Failure)> {
        let hits = self.iter().filter_map(|injection| {
            let (kernels, when, failure) = match &injection.fault {
                Fault::EndlessKernel { kernel, when } => (kernel, when, Failure::Endless),
                Fault::QueueError { kernel, status, when } => (kernel, when, Failure::Refused(*status)),
                Fault::MemoryFault { kernel, when } => (kernel, when, Failure::Unmapped(WILD_ADDRESS)),
                _ => return None,
            };
            injection.hits_kernel(kernels, *when, symbol).then_some((injection, failure))
        });
        hits.reduce(|first, _| first)
    }
}
