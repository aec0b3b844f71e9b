//! What the runtime knows of signals beyond their memory.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::atomic::Ordering::SeqCst;

use hsalab_abi::sys::hsa_signal_t;

use super::deadlock::Story;
use super::{Locked, Runtime};
use crate::api::{Result, Status};
use crate::misuse::Object;
use crate::os::signal_block::{self, NotASignal, block};
use crate::platform::handle::Kind;
use crate::sim::SignalId;

/// Who changed a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Application,
    /// A device, or a tool that passes on what a device did.
    Device,
}

#[derive(Default)]
pub(crate) struct Signal {
    /// How many signals had this handle before.
    pub(super) generation: u32,
    /// The id of the queue whose doorbell it is.
    pub(crate) doorbell_of: Option<u64>,
    /// Whether a profiled copy was given this signal. ROCr keeps the copying agent where no tool can
    /// write it, and has no copy times for a signal without one.
    pub(crate) has_copy_agent: bool,
    /// Whether a fault gave it times of zero, which are not those of a signal that never had any.
    pub(crate) has_zero_times: bool,
    pub(super) story: Story,
}

pub(crate) struct Signals {
    by_id: Vec<Signal>,
    /// The last one freed is the first reused, as in ROCr.
    free: Vec<SignalId>,
    /// How many the application has created.
    pub(super) numbered: u64,
    /// Signal groups, by handle.
    pub(crate) groups: BTreeMap<u64, Vec<hsa_signal_t>>,
}

pub(super) fn object(id: SignalId) -> Object {
    Kind::Signal.object(block(id).handle().handle)
}

impl Signals {
    pub(super) fn new() -> Self {
        // An earlier runtime's signals were left usable, for threads that it was shut down under.
        let blocks = (0..signal_block::CAPACITY).map(|index| block(SignalId(index)));
        let used = blocks.take_while(|block| signal_block::find(block.handle()) != Err(NotASignal::Unknown));
        used.for_each(|block| block.destroy());
        Self { by_id: Vec::new(), free: Vec::new(), numbered: 0, groups: BTreeMap::new() }
    }

    pub(crate) fn create(&mut self, value: i64) -> Result<SignalId> {
        let id = self.free.pop().unwrap_or(SignalId(self.by_id.len() as u32));
        if id.0 == signal_block::CAPACITY {
            return Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        }
        if id.0 as usize == self.by_id.len() {
            self.by_id.push(Signal::default());
        }
        block(id).create(value);
        object(id).created();
        Ok(id)
    }
}

impl Index<SignalId> for Signals {
    type Output = Signal;

    fn index(&self, id: SignalId) -> &Signal {
        &self.by_id[id.0 as usize]
    }
}

impl IndexMut<SignalId> for Signals {
    fn index_mut(&mut self, id: SignalId) -> &mut Signal {
        &mut self.by_id[id.0 as usize]
    }
}

impl Runtime {
    /// Destroys a live signal, with its handlers.
    pub(crate) fn destroy_signal(&mut self, id: SignalId) {
        self.in_flight.check_unused(object(id));
        object(id).destroyed();
        self.drop_handlers_of(id);
        block(id).destroy();
        self.signals[id] =
            Signal { generation: self.signals[id].generation.wrapping_add(1), ..Signal::default() };
        self.signals.free.push(id);
    }

    /// Does what a device does to a completion signal.
    pub(super) fn complete(&mut self, signal: SignalId) {
        block(signal).value().fetch_sub(1, SeqCst);
        self.sim.signal_changed(signal);
    }
}

impl Locked {
    pub(crate) fn signal_changed(&mut self, signal: SignalId, cause: Cause) {
        self.sim.signal_changed(signal);
        self.wake(cause);
    }
}
