//! The report of a kernel that cannot go on: its name, its words, and how the program hears of it.

use std::ops::Range;

use hsalab_abi::sys::hsa_access_permission_t as Permission;
use hsalab_formats::QueueId;
use hsalab_formats::truth::KernelError;
use hsalab_isa::{Access, Cause, Fault, Overrun};
use hsalab_mock_config::settings::{INSTRUCTION_LIMIT, KernelCheck};
use hsalab_mock_config::{Config, Response};

use super::Execution;
use super::gpu_memory_view::permission_for;
use crate::Status;
use crate::faults::kernels::Failure;
use crate::host_memory::SignalMemory;
use crate::platform::loader::NAME_COLUMNS;
use crate::platform::memory::Block;
use crate::platform::svm::Span;
use crate::platform::{Agent, Platform};
use crate::process::Process;
use crate::source::Source;
use crate::time::Nanos;

/// An address this close to a block, or to null, is taken to have been derived from it.
const NEAR: usize = 64 << 10;

/// The check that finds each kind of overrun.
const CHECKS: [(Overrun, KernelCheck); 5] = [
    (Overrun::FarLds, KernelCheck::LdsFarAccess),
    (Overrun::LdsRead, KernelCheck::LdsOverRead),
    (Overrun::Lds, KernelCheck::LdsOverrun),
    (Overrun::Stack, KernelCheck::StackOverrun),
    (Overrun::Global, KernelCheck::MemoryFault),
];

fn check_of(cause: &Cause) -> KernelCheck {
    match (CHECKS.iter().find(|&&(kind, _)| Some(kind) == Overrun::of(cause)), cause) {
        (Some(&(_, check)), _) => check,
        (_, Cause::Misaligned { .. }) => KernelCheck::MisalignedAtomic,
        (_, Cause::Trap) => KernelCheck::Trap,
        (_, Cause::Limit(_)) => KernelCheck::InstructionLimit,
        _ => KernelCheck::Unsupported,
    }
}

/// The kinds of overrun that a kernel goes on after.
pub(crate) fn tolerated(config: &Config) -> Vec<Overrun> {
    let checks = CHECKS.iter().filter(|&&(_, check)| config.kernel_response(check) != Response::Fail);
    checks.map(|&(kind, _)| kind).collect()
}

/// Whether the configuration has the fault stop its queue.
pub(crate) fn stops_queue(config: &Config, fault: &Fault) -> bool {
    config.kernel_response(check_of(&fault.cause)) == Response::Fail
}

/// How a fault stops the queue.
fn failure_of(cause: &Cause) -> Failure {
    Failure::Refused(match *cause {
        Cause::Memory { address, .. } => return Failure::Unmapped(address),
        Cause::Lds { .. } | Cause::Scratch { .. } | Cause::Misaligned { .. } => {
            Status::HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION
        }
        Cause::Trap => Status::HSA_STATUS_ERROR_EXCEPTION,
        Cause::Limit(_) => Status::HSA_STATUS_ERROR,
        _ => Status::HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION,
    })
}

/// What becomes of a kernel after a fault that does not stop its queue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sequel {
    GoesOn,
    Ends,
}

/// What a report looks at, to say where a bad address lies.
pub(crate) struct ErrorReport<'a, M> {
    pub(crate) platform: &'a Platform,
    pub(crate) process: &'a Process,
    pub(crate) signals: &'a M,
}

impl<M: SignalMemory> ErrorReport<'_, M> {
    /// Logs a kernel's error, and gives how it stops the queue and the message for that.
    pub(crate) fn write(&self, execution: &Execution, fault: &Fault, now: Nanos) -> (Failure, String) {
        let (queue, index, truth) = (execution.queue.id, execution.index, &self.process.truth);
        let symbol = self.platform.loader.kernel_name(execution.kernel_object());
        let message = self.message(execution, fault);
        let name = check_of(&fault.cause).name();
        let failure = match failure_of(&fault.cause) {
            Failure::Unmapped(address) if self.is_write_protected(execution.agent, &fault.cause) => {
                Failure::ReadOnly(address)
            }
            other => other,
        };
        truth.record(|| {
            KernelError::default()
                .time(truth.shown(now))
                .queue(QueueId(queue))
                .index(index)
                .kernel(symbol.into())
                .name(name.into())
                .message(message.as_str().into())
        });
        // The program is likely to abort.
        truth.log.flush();
        (failure, message)
    }

    /// Warns of a fault that does not stop the queue, if the configuration asks for that.
    pub(crate) fn warn(&self, execution: &Execution, fault: &Fault, sequel: Sequel) {
        let check = check_of(&fault.cause);
        if self.process.machine.config.kernel_response(check) == Response::Warn {
            let end =
                if sequel == Sequel::Ends { "; the kernel ends there, and its queue goes on" } else { "" };
            let place = (execution.kernel_object(), fault.instruction.map(|(_, address)| address));
            self.process.misuse.warn_of_kernel(
                check,
                place,
                &format_args!("{}{end}", self.message(execution, fault)),
            );
        }
    }

    fn message(&self, execution: &Execution, fault: &Fault) -> String {
        let (queue, index) = (execution.queue.id, execution.index);
        let kernel = self.platform.loader.readable_kernel_name(execution.kernel_object(), NAME_COLUMNS);
        let remark =
            self.remark(execution.agent, &fault.cause).map(|it| format!("; {it}")).unwrap_or_default();
        let source = fault.instruction.map(|(_, address)| Source::in_kernel(&self.platform.loader, address));
        let source = source.filter(|it| it.line.is_some()).map(|it| it.after(" in")).unwrap_or_default();
        format!("kernel {kernel} (packet {index} of queue {queue}): {fault}{source}{remark}")
    }

    fn remark(&self, gpu: Agent, cause: &Cause) -> Option<String> {
        match *cause {
            Cause::Memory { address, bytes, access } => {
                let (address, bytes) = (address as usize, bytes as usize);
                let place = match (
                    self.closed_block(gpu, address, bytes, access),
                    self.closed_span(gpu, address, bytes, access),
                ) {
                    (Some(block), _) => {
                        let name = self.platform.describe(block, &self.process.misuse);
                        format!("in {name}, {}", block.refusal(&gpu))
                    }
                    (None, Some(span)) => {
                        format!("in {}, {}", span.name(), span.refusal(gpu.handle, gpu.node))
                    }
                    (None, None) => self.whereabouts(address),
                };
                Some(format!("that is {place}"))
            }
            Cause::Limit(_) => Some(format!(
                "if it needs more, raise {INSTRUCTION_LIMIT}, or instruction-limit under [kernels] in the configuration"
            )),
            Cause::Scratch { .. } => Some("if it needs more stack, raise HIP's hipLimitStackSize".to_owned()),
            Cause::Unsupported(_) => Some("--kernels skip keeps the timing and executes nothing".to_owned()),
            _ => None,
        }
    }

    /// The block under an access that the GPU may not use in that way.
    fn closed_block(&self, gpu: Agent, address: usize, bytes: usize, access: Access) -> Option<&Block> {
        let mut blocks = self.platform.memory.blocks_under(address, bytes);
        blocks.find(|block| !block.allows(gpu.handle, permission_for(access)))
    }

    /// The same for shared virtual memory.
    fn closed_span(&self, gpu: Agent, address: usize, bytes: usize, access: Access) -> Option<&Span> {
        let mut spans = self.platform.memory.svm.overlapping(address..address.saturating_add(bytes));
        spans.find(|span| !span.attributes.allows(gpu.handle, permission_for(access)))
    }

    /// Whether the fault is a write to memory that the GPU may only read.
    fn is_write_protected(&self, gpu: Agent, cause: &Cause) -> bool {
        const READ: Permission = Permission::HSA_ACCESS_PERMISSION_RO;
        let Cause::Memory { address, bytes, access } = *cause else { return false };
        let (address, bytes) = (address as usize, bytes as usize);
        self.closed_block(gpu, address, bytes, access).is_some_and(|it| it.allows(gpu.handle, READ))
            || self
                .closed_span(gpu, address, bytes, access)
                .is_some_and(|it| it.attributes.allows(gpu.handle, READ))
    }

    /// What lies where a GPU found no memory.
    fn whereabouts(&self, address: usize) -> String {
        let memory = &self.platform.memory;
        if let Some(freed) = self.process.misuse.describe_freed(address) {
            return format!("freed memory: {freed}");
        }
        let unmapped = match memory.svm.holding(address) {
            Some(span) => (!memory.can_be_svm(&span.pages)).then(|| span.name()),
            None => memory.svm.describe_unmapped(address),
        };
        if let Some(name) = unmapped {
            return format!("freed memory: {name}, which the program has unmapped");
        }
        let blocks = memory.neighbours(address).map(|(start, block)| {
            beside(
                &self.platform.describe(block, &self.process.misuse),
                start..start + block.requested,
                address,
            )
        });
        let places = blocks
            .chain(memory.svm.at_or_below(address).map(|it| beside(&it.name(), it.named.clone(), address)));
        let nearest = places.filter(|&(distance, _)| distance < NEAR).min_by_key(|&(distance, _)| distance);
        match nearest
            .map(|(_, place)| place)
            .or_else(|| self.platform.describe_unmapped(address, &self.process.misuse))
        {
            Some(place) => place,
            None if address < NEAR => "a null pointer, or an offset from one".to_owned(),
            None if memory.is_in_address_space(address) => "outside every allocation".to_owned(),
            None if self.signals.signal_around(address).is_some() => {
                "a read-only part of a signal".to_owned()
            }
            None => "no memory of the GPU's, nor host memory that is locked or registered".to_owned(),
        }
    }
}

/// How far an access is from the bytes of something with a name, and the words for that.
fn beside(name: &str, Range { start, end }: Range<usize>, address: usize) -> (usize, String) {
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
