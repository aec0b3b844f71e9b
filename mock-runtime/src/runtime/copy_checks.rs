//! The misuse checks on copies and fills.

use super::Runtime;
use super::copies::{Carrier, Ordered, Request, Transfer};
use super::in_flight::{Submitted, Ticket, Work};
use crate::Misuse;
use crate::misuse::{self, Object, Site, handles};
use crate::os::signal_block::{self, block};
use crate::platform::Agent;
use crate::platform::handle::Kind;
use crate::platform::memory::Block;

/// The bytes that the current call reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    verb: &'static str,
    address: usize,
    bytes: usize,
}

impl Access {
    pub(crate) fn read(address: usize, bytes: usize) -> Self {
        Self { verb: "reads", address, bytes }
    }

    pub(crate) fn write(address: usize, bytes: usize) -> Self {
        Self { verb: "writes", address, bytes }
    }
}

impl Runtime {
    /// Checks the async copy that the current call submits, and holds what it needs.
    pub(super) fn hold_for_copy(
        &mut self,
        id: u64,
        Transfer { source, destination, shape }: &Transfer,
        carrier: Carrier,
        signals: &Ordered,
        request: Option<&Request>,
    ) -> Ticket {
        let given = signals.after.iter().chain([&signals.completion]).map(|&signal| block(signal).handle());
        // A tool that swaps the completion signal completes the original later.
        let original = request.map(|it| it.completion).filter(|&signal| signal_block::find(signal).is_ok());
        let mut objects = self.in_flight.new_list();
        objects.extend(given.chain(original).map(|it| Kind::Signal.object(it.handle)));
        for access in [
            Access::read(source.address, source.extent(shape)),
            Access::write(destination.address, destination.extent(shape)),
        ] {
            self.check_bounds(access);
            let memory = self.platform.memory.block(access.address);
            if let Carrier::Kernel(gpu) | Carrier::Engine(gpu, _) = carrier {
                self.check_reach(gpu, access, memory);
            }
            objects.extend(memory.and_then(|memory| self.owner_of(memory)));
        }
        self.in_flight.hold(Submitted { work: Work::Copy(id), by: Site::current() }, objects)
    }

    /// Checks that bytes in the runtime's memory lie within the size that was asked for.
    pub(crate) fn check_bounds(&self, Access { verb, address, bytes }: Access) {
        let site = Site::current();
        let place = match self.platform.memory.reachable(address) {
            Some(memory) if memory.host_range(address, bytes).is_some() => return,
            Some(memory) => {
                let offset = address - memory.address;
                format!("offset {offset} of {}", self.describe(memory))
            }
            None if self.platform.host_address(address, bytes).is_some() => return,
            None if handles::report_if_freed(address, site, format_args!("{site} {verb}")) => return,
            None => format!("{address:#x}, outside every allocation"),
        };
        misuse::report(Misuse::CopyOutOfBounds, site, format_args!("{site} {verb} {bytes} bytes at {place}"));
    }

    fn check_reach(&self, gpu: Agent, Access { verb, address, .. }: Access, memory: Option<&Block>) {
        let (memory, remedy) = match memory {
            Some(memory) if memory.gpus.contains(&gpu.handle) => return,
            Some(memory) if memory.is_locked() => (self.describe(memory), "lock it for that GPU too"),
            Some(memory) => (self.describe(memory), "call hsa_amd_agents_allow_access"),
            // What is wrong with it has been said.
            None if self.platform.memory.is_in_address_space(address) => return,
            None => ("the program's own memory".to_owned(), "call hsa_amd_memory_lock"),
        };
        let (site, node) = (Site::current(), gpu.node);
        let what = format_args!("{site} {verb} {memory}, to which GPU node {node} has no access; {remedy}");
        misuse::report(Misuse::CopyWithoutAccess, site, what);
    }

    /// The object that a block lasts as long as.
    fn owner_of(&self, memory: &Block) -> Option<Object> {
        let code = || self.platform.loader.code_at(memory.address);
        memory.object().or_else(|| Some(Kind::Executable.object(code()?.executable)))
    }

    pub(super) fn describe(&self, memory: &Block) -> String {
        self.owner_of(memory).map_or_else(|| "a loaded code object".to_owned(), |object| object.to_string())
    }
}
