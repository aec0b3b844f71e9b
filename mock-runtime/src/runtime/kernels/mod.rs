//! Executing kernels.
//!
//! A kernel runs when its simulated time is up. Nearly all end there and then. One that waits for memory, or goes
//! on for very long, is suspended: it keeps its place in its queue and has no event on the agenda, so the clock,
//! the host and other queues go on. `resumption` says when it runs again, `reach` what memory it may touch, and
//! `errors` what becomes of one that fails.

mod errors;
mod execution;
mod reach;
mod resumption;

use std::collections::BTreeMap;
use std::sync::Once;

use hsalab_abi::aql::Body;
use hsalab_isa::{Program, Progress};

use self::execution::{Allowance, Execution, Stint};
pub(super) use self::resumption::RETRY_EVERY;
use super::extended_dispatch::Decode;
use super::packets::PacketJob;
use super::{Job, Locked, Runtime};
use crate::sim::SignalId;
use crate::{Kernels, message};
use hsalab_isa::Simd;
use hsalab_mock_config::settings::Interpreter;

/// A dispatch's queue, and how many packets reached that before it.
type Key = (u64, u64);

pub(crate) struct Executor {
    interpreter: Interpreter,
    /// All GPUs are of one model and load code at different addresses, so they share it.
    program: Option<Program>,
    /// Kernels that have begun, and have no event on the agenda.
    suspended: BTreeMap<Key, Execution>,
    /// Kernels that have begun, and go on at the present time.
    resumed: BTreeMap<Key, Execution>,
    /// A signal that a waiting kernel changed while no thread waited for it.
    unheard: Option<SignalId>,
    /// How many stints have got a kernel any further.
    advances: u64,
}

impl Executor {
    pub(super) fn new(interpreter: Interpreter) -> Self {
        let (suspended, resumed) = Default::default();
        Self { interpreter, program: None, suspended, resumed, unheard: None, advances: 0 }
    }

    /// Forgets decoded code, because some has been unloaded.
    pub(crate) fn forget_code(&mut self) {
        self.program.iter_mut().for_each(Program::forget);
    }

    pub(super) fn abandon(&mut self, queue: u64) {
        self.suspended.retain(|&(other, _), _| other != queue);
        self.resumed.retain(|&(other, _), _| other != queue);
    }

    pub(super) fn any_is_suspended(&self) -> bool {
        !self.suspended.is_empty()
    }

    pub(super) fn is_suspended(&self, job: &PacketJob) -> bool {
        self.suspended.contains_key(&key(job))
    }

    /// Whether no kernel can get any further until someone else writes to memory.
    pub(super) fn all_are_stuck(&self) -> bool {
        self.suspended.values().all(|execution| execution.progress == Progress::Stuck)
    }

    pub(super) fn advances(&self) -> u64 {
        self.advances
    }
}

fn key(job: &PacketJob) -> Key {
    (job.block.id(), job.arrival)
}

impl Runtime {
    /// The kernel that the next event would end, if it is to be executed.
    fn due_kernel(&mut self) -> Option<Execution> {
        let (run, Job::Packet(job)) = self.sim.next_to_end()? else { return None };
        let Body::Dispatch(dispatch) = job.packet.decode() else { return None };
        if let Some(execution) = self.executor.resumed.remove(&key(job)) {
            return Some(execution);
        }
        let agent = self.queues.active(job.block.id())?.agent;
        if self.machine.kernels == Kernels::Skip {
            return skip("as --kernels skip asks");
        }
        if self.executor.program.is_none() {
            let chosen = self.executor.interpreter.simd;
            let simd = Simd::available().find(|simd| simd.to_string() == chosen).unwrap_or_default();
            self.executor.program = Program::new(agent.gpu()?.target).map(|program| program.with_simd(simd));
        }
        if self.executor.program.is_none() && self.machine.kernels == Kernels::Auto {
            return skip(&format!("since {} has no interpreter; --kernels skip accepts this", agent.name()));
        }
        Some(Execution::new(run, job, dispatch, agent))
    }
}

fn skip(why: &str) -> Option<Execution> {
    static SAID: Once = Once::new();
    SAID.call_once(|| message::say(format_args!("kernels take time but do not execute, {why}")));
    None
}

impl Locked {
    /// Executes the kernel that the next event would end, if there is one. If it does not end, that event is
    /// used up, and this tells so.
    pub(super) fn kernel_outlasts_event(&mut self) -> bool {
        let Some(mut execution) = self.due_kernel() else { return false };
        self.reach_next_event();
        let allowance = if execution.has_begun() { Allowance::BRIEF } else { Allowance::FULL };
        let stint = self.execute(&mut execution, allowance);
        if stint.is_ok() && execution.progress == Progress::Done {
            return false;
        }
        self.sim.prolong();
        self.put_back(execution, stint);
        true
    }

    /// Decides what comes next for a kernel that has had a stint, and has no event on the agenda.
    fn put_back(&mut self, execution: Execution, stint: Result<Stint, hsalab_isa::Fault>) {
        match stint {
            Err(fault) => self.fail_kernel(&execution, &fault),
            // The thread that the signal woke has its turn before the next event.
            Ok(stint) if stint == Stint::Signalled || execution.progress == Progress::Done => {
                self.schedule(execution);
            }
            Ok(_) => {
                self.executor.suspended.insert(execution.key, execution);
                self.alert_pacer_to_kernels();
            }
        }
    }

    fn schedule(&mut self, execution: Execution) {
        self.sim.end_now(execution.run);
        self.executor.resumed.insert(execution.key, execution);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_settings_offer_the_vector_instructions_that_the_interpreter_has() {
        let names = Vec::from_iter(super::Simd::available().map(|simd| simd.to_string()));
        assert_eq!(hsalab_mock_config::settings::available_simd(), names);
    }
}
