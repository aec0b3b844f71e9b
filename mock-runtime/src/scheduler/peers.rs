//! Other processes that share signals or GPU memory with this one. They change those at any moment, and tell nobody.

use hsalab_formats::truth::EscapeReason;
use hsalab_mock_model::kernels::KernelKey;

use super::Scheduler;
use super::host::Host;
use super::threads::Role;

impl<H: Host> Scheduler<H> {
    /// Notes that the calling thread has exported or imported something.
    pub(crate) fn note_sharing(&mut self) {
        let me = self.claim();
        self.note_escape(me, EscapeReason::SharedMemory);
    }

    /// Whether a wait or a kernel could be ended by another process.
    pub(super) fn waits_for_peer(&self) -> bool {
        self.state().model.as_ref().is_some_and(|model| model.waits_for_shared_signal())
            || !self.kernels_waiting_for_peers().is_empty()
    }

    pub(super) fn kernels_waiting_for_peers(&self) -> Vec<KernelKey> {
        let model = self.state().model.as_ref();
        model
            .map_or(Vec::new(), |it| it.kernels_polling_shared_memory(|address| self.host.is_shared(address)))
    }

    /// The watchdog's look, which a program that is never idle needs to hear of a shared signal.
    pub(super) fn look_at_peers(&mut self) {
        let Some(model) = &mut self.state_mut().model else { return };
        if model.waits_for_shared_signal() {
            model.reread_shared_signals();
            self.wake_threads();
        }
        // Another process may take any time, and a kernel that counts its polls would run into its limit.
        let kernels = self.kernels_waiting_for_peers();
        kernels.iter().for_each(|&kernel| self.kernels.restart_count(kernel));
        // Memory that the program has shared by itself, and then locked, shows only here.
        if !kernels.is_empty()
            && let Some(thread) = self.threads().find(|thread| thread.role == Role::Application)
        {
            self.note_escape(thread, EscapeReason::SharedMemory);
        }
    }
}
