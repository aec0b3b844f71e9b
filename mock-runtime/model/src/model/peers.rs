//! What other processes can change, and whether anything here waits for that. They announce nothing.

use std::ops::Range;

use super::Model;
use crate::host_memory::HostMemory;
use crate::kernels::{Execution, KernelKey};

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
        let (memory, start) = (&self.platform.memory, window.start);
        if let Some((signal, _)) = self.signals.memory.signal_around(start) {
            return self.signals.shared().any(|shared| shared == signal);
        }
        match memory.block(start) {
            Some(block) if block.is_locked() => is_shared(block.host_address),
            Some(_) => memory.blocks_under(start, window.len()).any(|block| self.platform.is_shared(block)),
            None => memory.svm.holding(start).is_some() && is_shared(start),
        }
    }
}
