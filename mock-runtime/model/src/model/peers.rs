//! What other processes can change, and whether anything here waits for that. They announce nothing.

use std::ops::Range;

use super::Model;
use crate::host_memory::HostMemory;
use crate::kernels::{Execution, KernelKey};
use crate::platform::sharing::Backing;

impl<M: HostMemory> Model<M> {
    /// Lets whatever waits for a shared signal see its present value.
    pub fn reread_shared_signals(&mut self) {
        self.signals.shared().for_each(|signal| self.events.signal_changed(signal));
    }

    /// Whether a thread, a handler or work waits for a shared signal.
    pub fn waits_for_shared_signal(&self) -> bool {
        self.signals.shared().any(|signal| !self.events.watches_on(signal).is_empty())
    }

    /// The suspended kernels that poll shared memory. `is_shared` answers for an address in the program's own memory.
    pub fn kernels_polling_shared_memory(&self, is_shared: impl Fn(usize) -> bool) -> Vec<KernelKey> {
        let polls_shared = |kernel: &&Execution| {
            kernel.polled.iter().any(|(&start, &end)| self.can_others_write(start..end, &is_shared))
        };
        self.kernels.suspended.values().filter(polls_shared).map(|kernel| kernel.key).collect()
    }

    fn can_others_write(&self, window: Range<usize>, is_shared: impl Fn(usize) -> bool) -> bool {
        if let Some((signal, _)) = self.signals.memory.signal_around(window.start) {
            return self.signals.shared().any(|shared| shared == signal);
        }
        let mut can_write = false;
        self.platform.visit_backing(window, |backing| match backing {
            Backing::Exported(_) => can_write = true,
            Backing::Programs { host, .. } => can_write |= is_shared(host),
        });
        can_write
    }
}
