//! Prefetches of shared virtual memory. They take the time of a copy, and no byte moves.

use std::ops::Range;

use hsalab_sanitizer::{Ticket, WorkKey};

use super::Model;
use crate::costs::{CostKey, Route};
use crate::events::{Channel, Condition, Dependency, Need, Order, SignalId, Timing, Work};
use crate::host_memory::HostMemory;
use crate::job::{Job, PrefetchJob};
use crate::misuse::Caller;
use crate::misuse::in_flight::{Submitted, WorkName};
use crate::platform::Agent;
use crate::platform::svm::pages_around;
use crate::work_id::WorkId;

/// What a call of `hsa_amd_svm_prefetch_async` asks for.
pub struct Prefetch {
    pub bytes: Range<usize>,
    pub destination: Agent,
    pub after: Vec<SignalId>,
    pub completion: Option<SignalId>,
}

impl<M: HostMemory> Model<M> {
    /// Schedules a prefetch. Of memory that cannot be SVM, it moves nothing and still completes.
    pub fn submit_prefetch(&mut self, caller: &Caller, prefetch: Prefetch) {
        let Prefetch { bytes, destination, after, completion } = prefetch;
        // The driver knows all of the host's memory as the first CPU's.
        let destination = if destination.is_gpu() { destination } else { self.platform.agents()[0] };
        let pages = pages_around(bytes.start, bytes.len()).filter(|it| self.platform.memory.can_be_svm(it));
        let moves = pages.clone().map(|pages| self.moves(pages, destination)).unwrap_or_default();
        if pages.is_some() {
            self.platform.memory.svm.change(bytes, |it| it.prefetched = Some(destination.handle));
        }

        let is_tools = caller.site.is_tool();
        let count = &mut self.prefetches[usize::from(is_tools)];
        *count += 1;
        let id = *count;
        let timing = if is_tools { Timing::default() } else { self.costs.copy(CostKey::Prefetch(id), moves) };
        let mut objects = self.in_flight.new_list();
        objects.extend(after.iter().chain(&completion).map(|&signal| self.signals.object(signal)));
        let hold = self.in_flight.hold(Submitted { work: WorkName::Prefetch(id), by: caller.site }, objects);
        if let Some(signal) = completion {
            self.signals.note_submitted(WorkId::Prefetch(id), self.signals.memory.signal_handle(signal));
        }
        if let Some(sanitizing) = self.sanitizing.as_mut().filter(|_| !is_tools) {
            let [awaits, completes] =
                [&after[..], completion.as_slice()].map(|all| all.iter().map(|it| it.0).collect());
            sanitizing.submit(WorkKey::Prefetch(id), Ticket { awaits, completes, ..Ticket::default() });
        }
        let job = Job::Prefetch(PrefetchJob { id, completion, hold, is_tools });
        let dependencies =
            after.iter().map(|&signal| Dependency { signal, condition: Condition::ZERO }).collect();
        let work = Work { job, slot: 0, order: Order::ALONE, dependencies, need: Need::All, timing };
        self.events.submit(Channel::Prefetch(id << 1 | u64::from(is_tools)), work);
    }

    /// How many bytes would take each route. Pages are on the host until a prefetch takes them elsewhere.
    fn moves(&self, pages: Range<usize>, destination: Agent) -> Vec<(Route, u64)> {
        let host = self.platform.agents()[0].handle;
        let (mut on_gpus, mut in_place) = (0, 0);
        for span in self.platform.memory.svm.overlapping(pages.clone()) {
            let Some(gpu) = span.attributes.prefetched.filter(|&agent| agent != host) else { continue };
            let bytes = (span.pages.end.min(pages.end) - span.pages.start.max(pages.start)) as u64;
            *(if gpu == destination.handle { &mut in_place } else { &mut on_gpus }) += bytes;
        }
        if destination.is_gpu() {
            let on_host = pages.len() as u64 - on_gpus - in_place;
            vec![(Route::HostAndDevice, on_host), (Route::BetweenDevices, on_gpus)]
        } else {
            vec![(Route::HostAndDevice, on_gpus)]
        }
    }

    pub(super) fn finish_prefetch(&mut self, job: &PrefetchJob) {
        self.in_flight.release(job.hold);
        if let Some(sanitizing) = self.sanitizing.as_mut().filter(|_| !job.is_tools) {
            sanitizing.end(WorkKey::Prefetch(job.id), &self.platform);
        }
        let Some(signal) = job.completion else { return };
        self.signals.note_completed(WorkId::Prefetch(job.id), self.signals.memory.signal_handle(signal));
        self.signals.memory.decrement(signal);
        self.events.signal_changed(signal);
        self.wake_kernels();
    }
}
