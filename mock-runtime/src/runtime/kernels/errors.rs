//! What becomes of a kernel that cannot go on, and the words for it.

use hsalab_formats::truth::KernelError;
use hsalab_formats::{Name, QueueId, demangle};
use hsalab_isa::{Cause, Fault};

use super::execution::Execution;
use crate::api::Status;
use crate::misuse::handles;
use crate::os::signal_block;
use crate::platform::Agent;
use crate::platform::memory::Block;
use crate::runtime::{Locked, Runtime};
use crate::truth;
use hsalab_mock_config::settings::INSTRUCTION_LIMIT;

/// An address this close to a block, or to null, is taken to have been derived from it.
const NEAR: usize = 64 << 10;

/// How the program hears of an error.
enum Delivery {
    MemoryFault(u64),
    QueueError(Status),
}

/// The error's stable name, and its delivery.
fn classify(cause: &Cause) -> (&'static str, Delivery) {
    let violation = Delivery::QueueError(Status::HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION);
    match *cause {
        Cause::Memory { address, .. } => ("memory-fault", Delivery::MemoryFault(address)),
        Cause::Lds { .. } => ("lds-overrun", violation),
        Cause::Scratch { .. } => ("stack-overrun", violation),
        Cause::Misaligned { .. } => ("misaligned-atomic", violation),
        Cause::Trap => ("trap", Delivery::QueueError(Status::HSA_STATUS_ERROR_EXCEPTION)),
        Cause::Limit(_) => ("instruction-limit", Delivery::QueueError(Status::HSA_STATUS_ERROR)),
        _ => ("unsupported", Delivery::QueueError(Status::HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION)),
    }
}

impl Locked {
    /// Stops the kernel's queue, and tells the program as ROCr would.
    pub(super) fn fail_kernel(&mut self, execution: &Execution, fault: &Fault) {
        let (queue, index) = (execution.queue.id(), execution.index);
        let symbol = self.kernel_name(&execution.fields());
        let kernel = demangle(symbol).map_or_else(|| Name::from(symbol), Name::from);
        let remark =
            self.remark(execution.agent, &fault.cause).map(|it| format!("; {it}")).unwrap_or_default();
        let message = format!("kernel {kernel} (packet {index} of queue {queue}): {fault}{remark}");
        let (name, delivery) = classify(&fault.cause);
        truth::record(|| {
            KernelError::default()
                .time(self.sim.now().into())
                .queue(QueueId(queue))
                .index(index)
                .kernel(symbol.into())
                .name(name.into())
                .message(message.as_str().into())
        });
        // The program is likely to abort, which would lose these and what the kernel has printed.
        truth::flush();
        hsalab_os::process::flush_stdout();
        match delivery {
            Delivery::QueueError(status) => self.fail_queue(queue, status, message),
            Delivery::MemoryFault(address) => self.fail_queue_at_address(queue, address, message),
        }
    }
}

impl Runtime {
    fn remark(&self, gpu: Agent, cause: &Cause) -> Option<String> {
        match *cause {
            Cause::Memory { address, .. } => {
                Some(format!("that is {}", self.whereabouts(gpu, address as usize)))
            }
            Cause::Limit(_) => Some(format!(
                "if it needs more, raise {INSTRUCTION_LIMIT}, or instruction-limit under [kernels] in the configuration"
            )),
            Cause::Scratch { .. } => Some("if it needs more stack, raise HIP's hipLimitStackSize".to_owned()),
            Cause::Unsupported(_) => Some("--kernels skip keeps the timing and executes nothing".to_owned()),
            _ => None,
        }
    }

    /// What lies where a GPU could not go.
    fn whereabouts(&self, gpu: Agent, address: usize) -> String {
        let memory = &self.platform.memory;
        if let Some(block) = memory.block(address).filter(|block| !block.gpus.contains(&gpu.handle)) {
            return format!("in {}, to which GPU node {} has no access", self.describe(block), gpu.node);
        }
        if let Some(freed) = handles::describe_freed(address) {
            return format!("freed memory: {freed}");
        }
        let places = memory.neighbours(address).map(|(start, block)| self.beside(block, start, address));
        match places.filter(|&(distance, _)| distance < NEAR).min_by_key(|&(distance, _)| distance) {
            Some((_, place)) => place,
            None if address < NEAR => "a null pointer, or an offset from one".to_owned(),
            None if memory.is_in_address_space(address) => "outside every allocation".to_owned(),
            None if signal_block::containing(address).is_some() => "a read-only part of a signal".to_owned(),
            None => "no memory of the GPU's, nor host memory that is locked or registered".to_owned(),
        }
    }

    /// How far an access is from a block that is seen at `start`, and the words for that.
    fn beside(&self, block: &Block, start: usize, address: usize) -> (usize, String) {
        let (end, name) = (start + block.requested, self.describe(block));
        if address < start {
            (start - address, format!("{} bytes before the start of {name}", start - address))
        } else if address < end {
            (0, format!("partly past the end of {name}"))
        } else if address == end {
            (0, format!("just past the end of {name}"))
        } else {
            (address - end, format!("{} bytes past the end of {name}", address - end))
        }
    }
}
