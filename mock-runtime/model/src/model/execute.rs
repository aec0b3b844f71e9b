//! The model's side of executing a kernel. Its owner runs the interpreter between these steps.

use hsalab_abi::aql::{Body, Packet};
use hsalab_isa::{Dispatch, Fault, Overrun, Progress, Scramble};
use hsalab_mock_config::Chaos;
use hsalab_mock_config::Kernels;

use super::Model;
use crate::events::SignalId;
use crate::host_memory::HostMemory;
use crate::job::Job;
use crate::kernels::errors::{self, ErrorReport, Sequel};
use crate::kernels::{Execution, GpuMemoryView, KernelKey};
use crate::packet::fields::decode;
use crate::platform::Agent;
use crate::seed::mix;
use crate::time::Nanos;

impl<M: HostMemory> Model<M> {
    /// The kernel that the next event would end, if it is to be executed first.
    ///
    /// If it runs to its end, go on with [`run_event`](Self::run_event). If not, call
    /// [`prolong_kernel`](Self::prolong_kernel) in place of that.
    #[inline]
    pub fn due_kernel(&mut self, can_interpret: impl FnOnce(&Agent) -> bool) -> Option<Execution> {
        if self.kernels.are_skipped { None } else { self.find_due_kernel(can_interpret) }
    }

    fn find_due_kernel(&mut self, can_interpret: impl FnOnce(&Agent) -> bool) -> Option<Execution> {
        let (run, Job::Packet(job)) = self.events.next_to_end()? else { return None };
        let Body::Dispatch(dispatch) = decode(&job.packet, self.platform.release) else { return None };
        let (key, index) = (KernelKey::of(job), job.index);
        if let Some(execution) = self.kernels.resumed.remove(&key) {
            return Some(execution);
        }
        let queue = self.queues.active(job.queue)?;
        let (agent, mode) = (queue.agent, self.process.machine.kernels);
        let why_skipped = if mode == Kernels::Skip {
            "as --kernels skip asks".to_owned()
        } else if !can_interpret(&agent) && mode == Kernels::Auto {
            format!("since {} has no interpreter; --kernels skip accepts this", agent.name())
        } else {
            let (packet, queue) = (Box::new(dispatch.into()), queue.reference());
            return Some(Execution {
                agent,
                packet,
                progress: Progress::Busy,
                dispatch: None,
                resumes_at: None,
                polled: Default::default(),
                key,
                run,
                queue,
                index,
            });
        };
        // All of a machine's GPUs are of one model, so the same holds for every later kernel.
        self.kernels.are_skipped = true;
        let message = format_args!("kernels take time but do not execute, {why_skipped}");
        self.process.say_once(&self.process.has_mentioned_skipping, message);
        None
    }

    /// The kinds of overrun that the configuration lets a kernel go on after.
    pub fn tolerated_overruns(&self) -> Vec<Overrun> {
        errors::tolerated(&self.process.machine.config)
    }

    /// What picks a kernel's order and its LDS, if the seed is to. Tracing does not change a packet's index.
    pub fn scramble(&self, kernel: &Execution) -> Option<Scramble> {
        let machine = &self.process.machine;
        (machine.chaos == Chaos::On).then(|| Scramble(mix(mix(machine.seed) ^ kernel.index)))
    }

    /// The memory that a kernel on `gpu` may touch, given the packet of its [`Execution`].
    pub fn gpu_memory_view<'a>(&'a self, gpu: &Agent, packet: &'a Packet) -> GpuMemoryView<'a, M> {
        GpuMemoryView::new(&self.signals.memory, &self.platform.memory, gpu.handle, packet)
    }

    /// Notes how one slice of a kernel has ended, and lets others see the signals that it has changed.
    pub fn end_slice(
        &mut self,
        kernel: &mut Execution,
        progress: Result<Progress, Fault>,
        changed: &[SignalId],
    ) -> Result<(), Fault> {
        changed.iter().for_each(|&signal| self.events.signal_changed(signal));
        for fault in kernel.dispatch.as_mut().map(Dispatch::take_tolerated).unwrap_or_default() {
            self.error_report().warn(kernel, &fault, Sequel::GoesOn);
        }
        kernel.progress = match progress {
            Err(fault) if !errors::stops_queue(&self.process.machine.config, &fault) => {
                self.error_report().warn(kernel, &fault, Sequel::Ends);
                Progress::Done
            }
            progress => progress?,
        };
        let reached = kernel.dispatch.as_ref().map_or(0, Dispatch::time_reached);
        let lead = reached.saturating_sub(self.process.truth.shown(self.now()).0);
        kernel.resumes_at = (lead > 0 && kernel.progress != Progress::Busy).then(|| self.now() + Nanos(lead));
        Ok(())
    }

    /// Uses up the event of the [due kernel](Self::due_kernel), which has not ended. Then [resume](Self::resume_kernel),
    /// [suspend](crate::kernels::Executions::suspend) or [fail](Self::fail_kernel) it.
    pub fn prolong_kernel(&mut self) {
        self.events.prolong();
    }

    /// Makes a kernel that has no event due again, after the other events of the present time or of its own.
    pub fn resume_kernel(&mut self, execution: Execution) {
        self.events.end_at(execution.run, execution.resumes_at.unwrap_or(self.now()));
        self.kernels.resumed.insert(execution.key, execution);
    }

    /// Stops the queue of a kernel that cannot go on, and has the program told as ROCr would.
    pub fn fail_kernel(&mut self, execution: &Execution, fault: &Fault) {
        let (failure, message) = self.error_report().write(execution, fault, self.now());
        self.fail_queue(execution.queue.id, failure, &message);
    }

    fn error_report(&self) -> ErrorReport<'_, M> {
        ErrorReport { platform: &self.platform, process: &self.process, signals: &self.signals.memory }
    }

    /// Has the kernels that wait for memory look again, since other work has just written some.
    pub(super) fn wake_kernels(&mut self) {
        let waiting = self.kernels.suspended.extract_if(.., |_, it| it.progress != Progress::Busy);
        Vec::from_iter(waiting).into_iter().for_each(|(_, execution)| self.resume_kernel(execution));
    }
}
