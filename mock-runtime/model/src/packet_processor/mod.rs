//! What a queue does with its packets, from the doorbell to their completion.
//!
//! 1. `fetch` takes the published packets from the ring, and logs the application's as submitted.
//! 2. `intercept` holds an intercept queue's packets for its handlers, and takes what those write.
//! 3. `launch` checks each packet that reaches the device, and makes it work for the simulator.
//! 4. `complete` gives it its times and decrements its signal, when the simulator says that it has ended.
//!
//! `misuse_checks` reports the program's mistakes along the way.

mod complete;
mod fetch;
mod intercept;
mod launch;
mod misuse_checks;

use hsalab_abi::Release;
pub use intercept::{HandlerCall, Marker};

use crate::costs::Costs;
use crate::events::{Channel, Simulator};
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::misuse::in_flight::InFlight;
use crate::platform::Platform;
use crate::process::Process;
use crate::queues::Queue;
use crate::sanitize::Sanitizing;
use crate::signals::Signals;

/// One active queue, and the other parts of the model that its packets touch.
pub struct PacketProcessor<'a, M: HostMemory> {
    pub(crate) queue: &'a mut Queue<M::Ring>,
    /// How many queues the application has used.
    pub(crate) queues_used: &'a mut u64,
    pub(crate) signals: &'a mut Signals<M>,
    pub(crate) events: &'a mut Simulator<Job, M>,
    pub(crate) in_flight: &'a mut InFlight,
    pub(crate) sanitizing: &'a mut Option<Box<Sanitizing>>,
    pub(crate) platform: &'a Platform,
    pub(crate) costs: &'a Costs,
    pub(crate) process: &'a Process,
}

impl<M: HostMemory> PacketProcessor<'_, M> {
    #[inline]
    fn release(&self) -> Release {
        self.platform.release
    }

    #[inline]
    fn channel(&self) -> Channel {
        Channel::Queue(self.queue.id)
    }
}
